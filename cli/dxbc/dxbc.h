/* The parts of `weft dxbc`. */
#ifndef CLI_DXBC_DXBC_H
#define CLI_DXBC_DXBC_H

#include "base/arena.h"
#include "base/text.h"
#include "weft/dxbc.h"

/* One translation: a shader, or a vertex and a pixel shader. */
typedef struct dxbc_job {
    const char *path, *pixel_path;
    const char *name; /* of its output files, in the output folder */
    bool found;       /* in a folder, so it need not be a shader */
} dxbc_job;

typedef struct dxbc_jobs {
    WF_LIST(dxbc_job) list;
    uint64_t identity; /* the same each time that the batch is run */
} dxbc_jobs;

/* job.c */
weft_status dxbc_translate(const dxbc_job *job, const weft_dxbc_options *options,
                           weft_dxbc **shader);
weft_status dxbc_disassemble(const char *path, char **listing);

/* lists.c: the files of overrides and of pairs. */
weft_status dxbc_read_overrides(wf_arena *arena, const char *path, weft_dxbc_options *options);
weft_status dxbc_read_pairs(wf_arena *arena, const char *path, dxbc_jobs *jobs);

/* batch.c. `folder` is NULL to write nothing; `options` is NULL to disassemble. */
bool dxbc_is_result(const char *name);
weft_status dxbc_find_jobs(wf_arena *arena, char **paths, int count, dxbc_jobs *jobs);
int dxbc_run_batch(wf_arena *arena, dxbc_jobs *jobs, const weft_dxbc_options *options,
                   const char *folder);

#endif

/* A run's folder is whole at every moment. Each file but the log is replaced by a rename, and the
 * checkpoint comes last: whatever a killed run wrote after it is written again on resuming.
 *
 * A new run starts in the staging folder of a swap, and takes the folder with its first checkpoint.
 * Where it replaces other weights, that is its first checkpoint of trained weights. */
#ifndef WF_IO_CHECKPOINTS_FOLDER_H
#define WF_IO_CHECKPOINTS_FOLDER_H

#include "base/text.h"
#include "io/checkpoints/log.h"
#include "io/load/lm_folder.h"
#include "io/load/lm_published.h"
#include "io/os/swap.h"

typedef struct wf_run_folder {
    wf_arena arena;
    const char *name;
    wf_lm_paths paths; /* where the run's files are now */
    wf_names foreign;  /* the files of another model, which a new run has to remove */
    bool has_weights;  /* before a new run takes it */
    wf_lock lock;
    wf_swap swap; /* until a new run has taken the folder */
    wf_run_log log;
} wf_run_folder;

/* The small files that describe a run. All but the first two may be empty. */
typedef struct wf_run_descriptions {
    wf_text config, tokenizer, tokenizer_config, notes, origin;
} wf_run_descriptions;

/* Fills in a zeroed one, and changes nothing on the disk. */
weft_status wf_run_folder_find(wf_run_folder *folder, const char *name);
void wf_run_folder_close(wf_run_folder *folder);

/* Finds what a new run would replace. `tokenizer_file` is that of the run, or NULL. */
weft_status wf_run_folder_survey(wf_run_folder *folder, const char *tokenizer_file);

/* Each fails with WEFT_ERROR_EXISTS: the first if the folder holds a published model, and the
 * second also if it holds a run or a foreign file. */
weft_status wf_run_folder_refuse_model(const char *name);
weft_status wf_run_folder_check_free(wf_run_folder *folder);

/* Fails if a run would replace a file of its own data. */
weft_status wf_run_folder_check_inputs(wf_run_folder *folder, const weft_corpus *corpus);

weft_status wf_run_folder_lock(wf_run_folder *folder);

/* Each opens the log. A resumed run writes its notes again, and its config if a checkpoint was
 * brought without one. */
weft_status wf_run_folder_resume(wf_run_folder *folder, const wf_run_descriptions *texts,
                                 int64_t step);
weft_status wf_run_folder_stage(wf_run_folder *folder, const wf_run_descriptions *texts,
                                bool overwrite);

static inline bool wf_run_folder_is_staged(const wf_run_folder *folder) {
    return folder->swap.staging != NULL;
}

/* Puts a staged run, whose checkpoint is of this step, in the place of what the folder held. */
weft_status wf_run_folder_commit(wf_run_folder *folder, int64_t step);

#endif

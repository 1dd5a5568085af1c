/* A folder of results that the next run of the same job makes again. A hidden list there has the
 * checksum of each file that Weft wrote, so that a run removes those of its job that it no longer
 * gives, and nothing that someone else has written or changed. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "base/table.h"
#include "io/os/file.h"

typedef struct cli_result {
    const char *name;
    uint64_t job, checksum;
    bool is_stale;
} cli_result;

typedef struct cli_results {
    wf_arena arena;
    const char *folder; /* NULL unless it is open */
    uint64_t job;
    WF_LIST(cli_result) files;
    wf_table places; /* by name */
} cli_results;

/* Opens a zeroed one. `job` is a hash of what tells this job from others that share the folder.
 * If the run `goes_on` from an earlier opening, none of that one's files is stale. */
weft_status cli_results_open(cli_results *self, const char *folder, uint64_t job, bool goes_on);

/* `name` is a path from the folder. */
weft_status cli_results_write(cli_results *self, const char *name, const char *text);

/* Says that there is no such result any more, whichever job wrote it. */
void cli_results_withdraw(cli_results *self, const char *name);

/* The stale files go if this run's `are_whole`. Gives `status`, or else a failure of its own. */
weft_status cli_results_close(cli_results *self, bool are_whole, weft_status status);

#endif

/* A run's folder is whole at every moment. Each file but the log is replaced by a rename, and the
 * checkpoint comes last: whatever a killed run wrote after it is written again on resuming. */
#ifndef WF_IO_RUN_H
#define WF_IO_RUN_H

#include "io/lm_folder.h"
#include "io/run_log.h"

struct weft_run {
    wf_arena arena;
    wf_lm_paths paths;
    int lock; /* the folder's descriptor, or -1 */
    wf_run_log log;
    weft_corpus *corpus;
    weft_lm *lm;
    weft_lm_recipe recipe;
    weft_lm_trainer *trainer;
    int64_t saved_step;  /* of the checkpoint on disk, or -1 */
    double step_seconds; /* as last measured; 0 before the first step */
    bool broken;         /* a step has failed, so the model must not be saved */
};

#endif

/* A run. open.c starts or resumes it, and run.c stores what its trainer's loop gives. */
#ifndef WF_IO_CHECKPOINTS_RUN_H
#define WF_IO_CHECKPOINTS_RUN_H

#include "io/checkpoints/folder.h"

struct weft_run {
    wf_arena arena;
    wf_run_folder folder;
    weft_corpus *corpus;
    weft_lm *lm, *own_lm; /* the second is NULL if the first is the caller's */
    weft_lm_trainer *trainer;
    int64_t saved_step; /* of the checkpoint on disk, or -1 */
    bool broken;        /* a step has failed, so the model must not be saved */
    weft_lm_team team;
    const char *base_model;
    void (*on_sample)(int64_t step, const char *text, void *user);
    void *user;
};

static inline bool wf_run_writes(const weft_run *run) {
    return run->team.rank == 0;
}

/* Writes the checkpoint of this step, wherever the run's files are now. */
weft_status wf_run_write_checkpoint(weft_run *run);

#endif

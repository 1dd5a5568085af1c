/* A run. open.c starts or resumes it, and run.c is its loop. */
#ifndef WF_IO_CHECKPOINTS_RUN_H
#define WF_IO_CHECKPOINTS_RUN_H

#include "io/checkpoints/folder.h"

struct weft_run {
    wf_arena arena;
    wf_run_folder folder;
    weft_corpus *corpus;
    weft_lm *lm, *own_lm; /* the second is NULL if the first is the caller's */
    weft_lm_recipe recipe;
    weft_lm_trainer *trainer;
    int64_t saved_step;  /* of the checkpoint on disk, or -1 */
    double step_seconds; /* as last measured; 0 before the first step */
    bool broken;         /* a step has failed, so the model must not be saved */
    weft_lm_team team;
    const char *base_model;
    /* The seconds spent in steps since the last line of the log, and the tokens read before it. */
    double unlogged_seconds;
    int64_t logged_tokens;
    weft_tokens prompt; /* of samples */
    int32_t reply_end;
    void (*on_sample)(int64_t step, const char *text, void *user);
    void *user;
};

static inline bool wf_run_writes(const weft_run *run) {
    return run->team.rank == 0;
}

/* Writes the checkpoint of this step, wherever the run's files are now. */
weft_status wf_run_write_checkpoint(weft_run *run);

/* `prompt` may be NULL. */
weft_status wf_run_prepare_samples(weft_run *run, const char *prompt);
weft_status wf_run_sample(weft_run *run, int64_t step, wf_text *text);

#endif

/* A decoder's trainer. training_open.c makes it, with choices.c, programs.c and memory.c.
 * training.c takes its steps, and loop.c decides what is due between them. */
#ifndef WF_LM_TRAIN_TRAINING_H
#define WF_LM_TRAIN_TRAINING_H

#include "base/size.h"
#include "base/text.h"
#include "lm/model/adapter.h"
#include "lm/train/batches.h"
#include "runtime/scratch.h"

/* The step's input that its summed loss is divided by, where batches differ in their targets. */
#define WF_LOSS_DIVISOR "divisor"

typedef struct wf_loop {
    double step_seconds; /* as last measured; 0 before the first step */
    /* The seconds spent in steps since the last line of the log, and the tokens read before it. */
    double unlogged_seconds;
    int64_t logged_tokens;
    const weft_tokenizer *tokenizer; /* NULL unless samples have been prepared */
    weft_tokens prompt;
    wf_text log_line, sample;
} wf_loop;

struct weft_lm_trainer {
    weft_lm *lm;
    wf_adapter *adapter; /* that is trained, or NULL */
    weft_model *model;   /* the adapter's or the decoder's */
    weft_lm_recipe recipe;
    weft_lm_team team;
    weft_lm_progress progress;
    weft_lm_trainer_info info;
    wf_batches batches;
    int64_t rows; /* of one pass */
    bool uneven;  /* the step has a divisor */
    weft_trainer *base;
    weft_program *validation; /* NULL if no tokens are held out */
    wf_scratch scratch;       /* of all those programs */
    wf_loop loop;
};

static inline int64_t wf_sequences_a_step(const weft_lm_recipe *recipe) {
    return recipe->batch * wf_max(recipe->accumulate, 1) * wf_max(recipe->ranks, 1);
}

#endif

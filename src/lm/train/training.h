/* A decoder's trainer. training_open.c makes it, and training.c runs it. */
#ifndef WF_LM_TRAIN_TRAINING_H
#define WF_LM_TRAIN_TRAINING_H

#include "base/size.h"
#include "lm/model/adapter.h"
#include "lm/train/batches.h"

/* The step's input that its summed loss is divided by, where batches differ in their targets. */
#define WF_LOSS_DIVISOR "divisor"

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
};

static inline int64_t wf_sequences_a_step(const weft_lm_recipe *recipe) {
    return recipe->batch * wf_max(recipe->accumulate, 1) * wf_max(recipe->ranks, 1);
}

#endif

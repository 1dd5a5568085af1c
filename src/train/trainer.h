/* What the trainer offers to the rest of the library. */
#ifndef WF_TRAIN_TRAINER_H
#define WF_TRAIN_TRAINER_H

#include "weft/train.h"

/* A step count has this many bits. */
enum {
    WF_STEP_BITS = 40
};

/* Declares a trainer's variables in the loss's model, which needs no device, and gives the memory
 * of its two plans on `target`. */
weft_status wf_trainer_plan(weft_tensor loss, const weft_train_options *options,
                            const weft_device_info *target, uint64_t *bytes);

/* Numbers the batches of each step from `first` on, as if other batches had come before them. That
 * gives processes which share a step different random numbers. */
void wf_trainer_number_batches(weft_trainer *trainer, int64_t first);

#endif

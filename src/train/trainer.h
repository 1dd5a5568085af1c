/* What the trainer offers to the rest of the library. */
#ifndef WF_TRAIN_TRAINER_H
#define WF_TRAIN_TRAINER_H

#include "weft/train.h"

/* A step count has this many bits. */
enum {
    WF_STEP_BITS = 40
};

typedef struct wf_phase_plans {
    weft_plan *gradient, *update;
} wf_phase_plans;

/* Declares a trainer's variables in the loss's model, which has no device, and plans its phases for
 * `target`. After a failure too, the caller destroys the plans. */
weft_status wf_trainer_plan(weft_tensor loss, const weft_train_options *options,
                            const weft_device_info *target, wf_phase_plans *plans);

/* The parameters that are trained, from 0 until NULL. */
const weft_variable *wf_trainer_parameter(const weft_trainer *trainer, int index);

/* weft_trainer_accumulate, but the caller submits the dispatches of its program. */
weft_status wf_trainer_begin_batch(weft_trainer *trainer);

/* Numbers the batches of each step from `first` on, as if other batches had come before them. That
 * gives processes which share a step different random numbers. */
void wf_trainer_number_batches(weft_trainer *trainer, int64_t first);

#endif

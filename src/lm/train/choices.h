/* The parts of a recipe that follow from the data. */
#ifndef WF_LM_TRAIN_CHOICES_H
#define WF_LM_TRAIN_CHOICES_H

#include "lm/train/training.h"

/* Settles the trainer's recipe, all but what depends on memory, and cuts its batches. */
weft_status wf_follow_data(weft_lm_trainer *trainer, const weft_lm_data *data,
                           const weft_lm_trainer_options *options);

#endif

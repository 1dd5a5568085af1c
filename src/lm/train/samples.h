/* The texts that a decoder writes while it trains. */
#ifndef WF_LM_TRAIN_SAMPLES_H
#define WF_LM_TRAIN_SAMPLES_H

#include "lm/train/training.h"

/* Replaces the loop's sample. They must have been prepared. */
weft_status wf_write_sample(weft_lm_trainer *trainer);

#endif

/* The memory that a trainer would take, and making its step fit. Nothing here touches the device.
 */
#ifndef WF_LM_TRAIN_MEMORY_H
#define WF_LM_TRAIN_MEMORY_H

#include "lm/train/training.h"

/* Both take a trainer that has its batches and no programs yet. `target` counts only if its decoder
 * has no device. The second changes the recipe's batch, accumulate and recompute. */
weft_status wf_plan_training(const weft_lm_trainer *trainer, const weft_device_info *target,
                             weft_lm_memory *memory);
weft_status wf_fit_memory(weft_lm_trainer *trainer, const weft_device_info *target);

#endif

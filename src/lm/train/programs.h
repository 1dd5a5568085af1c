/* From a trainer's recipe and batches to its programs. */
#ifndef WF_LM_TRAIN_PROGRAMS_H
#define WF_LM_TRAIN_PROGRAMS_H

#include "lm/train/training.h"

/* Attaches the recipe's adapter, builds the programs and fills in the trainer's info. For a decoder
 * with no device it only plans them, for `target`. After a failure too, the caller releases them.
 */
weft_status wf_build_programs(weft_lm_trainer *trainer, const weft_device_info *target);
void wf_release_programs(weft_lm_trainer *trainer);

/* The device memory that a variable takes. */
uint64_t wf_variable_bytes(const weft_variable *variable);

#endif

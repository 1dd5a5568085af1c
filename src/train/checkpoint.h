/* weft_checkpoint_save and weft_checkpoint_load for a model's variables from index `first` on. */
#ifndef WF_TRAIN_CHECKPOINT_H
#define WF_TRAIN_CHECKPOINT_H

#include "weft/checkpoint.h"

weft_status wf_checkpoint_save_from(weft_model *model, int first,
                                    const weft_checkpoint_options *options, weft_writer writer);
weft_status wf_checkpoint_load_from(weft_model *model, int first, weft_trainer *trainer,
                                    const weft_safetensors *file);

#endif

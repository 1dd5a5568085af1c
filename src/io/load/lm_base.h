/* Finding the base of a LoRA run again. */
#ifndef WF_IO_LOAD_LM_BASE_H
#define WF_IO_LOAD_LM_BASE_H

#include "weft/io.h"

/* Loads it as it was trained on, from its own place or from the options' `base`. Whether it has
 * changed shows when a checkpoint is applied. After a failure the caller destroys the decoder. */
weft_status wf_lm_load_base(weft_device *device, const weft_lm_base *base,
                            const weft_lm_load_options *options, weft_lm **lm);

#endif

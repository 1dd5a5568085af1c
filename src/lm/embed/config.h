#ifndef WF_LM_EMBED_CONFIG_H
#define WF_LM_EMBED_CONFIG_H

#include "weft/embed.h"

/* Fails, naming the field, unless an encoder can be made of it. */
weft_status wf_encoder_check(const weft_encoder_config *config);

#endif

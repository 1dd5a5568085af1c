#ifndef WF_LM_LM_H
#define WF_LM_LM_H

#include "weft/lm.h"

struct weft_lm {
    weft_lm_config config;
    weft_model *model;
    weft_program *next_logits; /* generation's, compiled on first use */
};

#endif

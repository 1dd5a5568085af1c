#ifndef WF_LM_GENERATE_BEAMS_H
#define WF_LM_GENERATE_BEAMS_H

#include "lm/generate/generation.h"

/* Finds the likeliest text that goes on from the prompt, and delivers its tokens. */
weft_status wf_search_beams(wf_generation *state);

#endif

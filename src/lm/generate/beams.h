#ifndef WF_LM_GENERATE_BEAMS_H
#define WF_LM_GENERATE_BEAMS_H

#include "weft/context.h"

/* Finds the likeliest text that goes on from the options' prompt, and delivers its tokens. The
 * context has no sequence before it, and may have some after it. */
weft_status wf_search_beams(weft_lm_context *context, const weft_generate_options *options);

#endif

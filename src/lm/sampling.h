#ifndef WF_LM_SAMPLING_H
#define WF_LM_SAMPLING_H

#include "base/random.h"

typedef struct wf_candidate {
    float logit;
    int32_t id;
} wf_candidate;

/* Draws from softmax(logits / temperature) over the `top_k` likeliest candidates, or over all if
 * that is 0. The logits are finite. It may reorder the candidates. */
int32_t wf_sample(wf_candidate *candidates, int32_t count, double temperature, int64_t top_k,
                  wf_random *random);

#endif

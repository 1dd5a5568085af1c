/* How a token is drawn from logits: the settings, and the draw in plain C. sampler.wgsl makes the
 * same draw on a GPU.
 *
 * A draw is a race: each token's weight is divided by an exponential random number, and the
 * greatest wins. That needs no running sum. Top-k, top-p and min-p each become a bound on how far a
 * token's score may lie below the best, so nothing is sorted, and tokens that tie are kept alike.
 */
#ifndef WF_LM_GENERATE_SAMPLING_H
#define WF_LM_GENERATE_SAMPLING_H

#include <math.h>

#include "lm/model/origin.h"

#define WF_IN_PROMPT 0.5f

enum {
    WF_MASK_BITS = 32
};

/* Laid out as in sampler.wgsl. */
typedef struct wf_sampling {
    float inverse_temperature;
    uint32_t top_k;    /* 0 for none */
    float top_p;       /* 1 for none */
    float min_p_reach; /* minus its logarithm */
    float repetition_penalty, presence_penalty, frequency_penalty;
    uint32_t key[2], drawn; /* these alone make the random numbers */
} wf_sampling;

/* What one sequence's draws depend on, beside the logits. */
typedef struct wf_draw_request {
    wf_sampling sampling;
    /* For penalties, or else NULL: how often each token has been drawn, and WF_IN_PROMPT more if
     * the prompt has it. */
    const float *counts;
    uint64_t counts_id;   /* not 0, and the same while only draws change the counts */
    const uint32_t *mask; /* the allowed tokens, or NULL */
} wf_draw_request;

/* Laid out as in sampler.wgsl. */
typedef struct wf_draw {
    int32_t id;
    float log_probability;
    float highest_logit, log_total; /* the logit less both is a token's log-probability */
} wf_draw;

static inline bool wf_draw_is_finite(const wf_draw *draw) {
    return isfinite(draw->highest_logit) && isfinite(draw->log_total);
}

weft_status wf_check_sampling(const weft_generate_options *options);
bool wf_has_penalties(const weft_generate_options *options);

/* Fills in from a model's defaults what the caller has left out. */
void wf_add_sampling_defaults(const wf_generation_defaults *defaults,
                              weft_generate_options *options);

wf_sampling wf_sampling_of(const weft_generate_options *options);

/* `gaps` is room for `count` numbers. */
wf_draw wf_sample(const wf_draw_request *request, const float *logits, int32_t count, float *gaps);

/* The `most` likeliest tokens of that draw, the best first. */
void wf_find_likeliest(const wf_draw *draw, const float *logits, int32_t count,
                       weft_lm_candidate *likeliest, int most);

#endif

/* A draw is a race: each token's weight is divided by an exponential random number, and the
 * greatest wins. That takes one reduction, and no running sum. */
#include "lm/generate/sampling.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "graph/ops/compose.h"

#define LEAST_TEMPERATURE 1e-20
#define LEAST_EXPONENTIAL 0x1p-25 /* half the step between uniform numbers */
#define MOST_PENALTY 1e6          /* keeps the logits finite */

/* How often each token has been drawn, and a half more if it is in the prompt. */
#define COUNTS "generation.counts"
#define IN_PROMPT 0.5f

#define SETTING(sampling, name)                                                                    \
    wf_slice(sampling, 0, (int64_t)(offsetof(wf_sampling, name) / sizeof(float)), 1)

/* ---- Options ---- */

static weft_status check_range(const char *name, double value, double least, double most) {
    if (value == 0 || (value >= least && value <= most))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "%s must be from %g to %g, not %g", name, least, most,
                   value);
}

static bool has_penalties(const weft_generate_options *options) {
    return (options->repetition_penalty != 0 && options->repetition_penalty != 1) ||
           options->presence_penalty != 0 || options->frequency_penalty != 0;
}

weft_status wf_check_sampling(const weft_generate_options *options) {
    WF_TRY(check_range("top_p", options->top_p, 0, 1));
    WF_TRY(check_range("min_p", options->min_p, 0, 1));
    WF_TRY(check_range("repetition_penalty", options->repetition_penalty, 1 / MOST_PENALTY,
                       MOST_PENALTY));
    WF_TRY(check_range("presence_penalty", options->presence_penalty, -MOST_PENALTY, MOST_PENALTY));
    WF_TRY(
        check_range("frequency_penalty", options->frequency_penalty, -MOST_PENALTY, MOST_PENALTY));
    if (options->beams > 1 && has_penalties(options))
        return wf_fail(WEFT_ERROR_ARGUMENT, "beam search takes no penalties");
    return WEFT_OK;
}

/* Any option of a draw shows that the caller wants one, even of a model that is greedy. */
void wf_add_sampling_defaults(const wf_generation_defaults *defaults,
                              weft_generate_options *options) {
    bool draws = options->temperature > 0 || options->top_p > 0 || options->min_p > 0;
    if (options->top_k == 0)
        options->top_k = defaults->greedy && !draws ? 1 : (int64_t)defaults->top_k;
    if (options->temperature == 0)
        options->temperature = defaults->temperature;
    if (options->top_p == 0)
        options->top_p = defaults->top_p;
    if (options->min_p == 0)
        options->min_p = defaults->min_p;
    if (options->repetition_penalty == 0)
        options->repetition_penalty = defaults->repetition_penalty;
}

wf_sampler wf_choose_sampler(const weft_generate_options *options, wf_sampling *sampling) {
    double temperature = options->temperature > 0 ? options->temperature : 1;
    bool has_top_k = options->top_k > 0 && options->top_k < INT32_MAX;
    bool has_top_p = options->top_p > 0 && options->top_p < 1;
    *sampling =
        (wf_sampling){(float)(1 / fmax(temperature, LEAST_TEMPERATURE)),
                      has_top_k ? (float)options->top_k : FLT_MAX,
                      has_top_p ? (float)options->top_p : 1,
                      options->min_p > 0 ? (float)log(options->min_p) : -FLT_MAX,
                      options->repetition_penalty > 0 ? (float)options->repetition_penalty : 1,
                      (float)options->presence_penalty,
                      (float)options->frequency_penalty};
    wf_sampler sampler = has_top_k || has_top_p ? WF_SAMPLE_LIKELIEST : WF_SAMPLE_ALL;
    if (options->top_k == 1)
        sampler = WF_SAMPLE_GREEDY;
    return has_penalties(options) ? sampler | WF_SAMPLE_PENALIZED : sampler;
}

/* ---- Penalties ---- */

weft_status wf_sampler_start(weft_model *model, wf_sampler sampler, const int32_t *prompt,
                             int64_t length) {
    if (!(sampler & WF_SAMPLE_PENALIZED))
        return WEFT_OK;
    int64_t choices = weft_model_find(model, COUNTS)->shape.dims[0];
    float *counts = calloc((size_t)choices, sizeof *counts);
    if (!counts)
        return wf_fail_memory();
    for (int64_t i = 0; i < length; i++)
        if (prompt[i] < choices)
            counts[prompt[i]] = IN_PROMPT;
    weft_status status = weft_model_write(model, COUNTS, counts, (size_t)choices * sizeof *counts);
    free(counts);
    return status;
}

/* The repetition penalty is that of Transformers, and counts the prompt. The other two are those of
 * OpenAI's API, and count only what was drawn. */
static weft_tensor penalize(weft_tensor logits, weft_tensor counts, weft_tensor sampling) {
    weft_tensor zero = weft_full_like(logits, 0), factor = SETTING(sampling, repetition_penalty);
    weft_tensor repeated =
        weft_where(weft_less(logits, zero), weft_mul(logits, factor), weft_div(logits, factor));
    weft_tensor drawn = weft_floor(counts), present = weft_minimum(drawn, weft_full_like(drawn, 1));
    return weft_sub(weft_where(weft_less(zero, counts), repeated, logits),
                    weft_add(weft_mul(drawn, SETTING(sampling, frequency_penalty)),
                             weft_mul(present, SETTING(sampling, presence_penalty))));
}

static void count_token(weft_tensor counts, weft_tensor id) {
    weft_tensor ids = weft_arange(weft_graph_of(counts), weft_dim(counts, 0));
    weft_assign(counts, weft_add(counts, weft_cast(weft_equal(ids, id), WEFT_F32)));
}

/* ---- Draws ---- */

static weft_tensor add_noise(weft_tensor log_weights) {
    weft_tensor uniform =
        weft_random_uniform(weft_graph_of(log_weights), weft_shape_of(log_weights));
    weft_tensor exponential = weft_neg(weft_log1p(weft_neg(uniform)));
    weft_tensor least = weft_full_like(exponential, LEAST_EXPONENTIAL);
    return weft_sub(log_weights, weft_log(weft_maximum(exponential, least)));
}

/* The likeliest token's log-weight is 0, so min-p is a bound on the others'. */
static weft_tensor run_race(weft_tensor log_weights, weft_tensor sampling) {
    return weft_where(weft_less(log_weights, SETTING(sampling, log_min_p)),
                      weft_full_like(log_weights, -FLT_MAX), add_noise(log_weights));
}

static weft_tensor draw_among_likeliest(weft_tensor log_weights, weft_tensor sampling) {
    int64_t count = weft_dim(log_weights, 0);
    weft_tensor order = weft_argsort(log_weights, 0, true);
    weft_tensor sorted = weft_gather(log_weights, 0, order);
    weft_tensor rank = weft_cast(weft_arange(weft_graph_of(sorted), count), WEFT_F32);
    weft_tensor in_top_k = weft_less(rank, SETTING(sampling, top_k));
    weft_tensor weights = weft_where(in_top_k, weft_exp(sorted), weft_full_like(sorted, 0));
    weft_tensor sums = weft_cumulative_sum(weights, 0, NULL);
    weft_tensor enough = weft_mul(wf_slice(sums, 0, count - 1, 1), SETTING(sampling, top_p));
    weft_tensor kept = weft_logical_and(in_top_k, weft_less(weft_sub(sums, weights), enough));
    weft_tensor race =
        weft_where(kept, run_race(sorted, sampling), weft_full_like(sorted, -FLT_MAX));
    return weft_gather(order, 0, weft_argmax(race, 0, true));
}

static weft_tensor choose(weft_tensor logits, wf_sampler sampler, weft_tensor sampling) {
    if (sampler == WF_SAMPLE_GREEDY)
        return weft_argmax(logits, 0, true);
    weft_tensor below = weft_sub(logits, weft_max(logits, WEFT_AXES(0), true));
    weft_tensor log_weights = weft_mul(below, SETTING(sampling, inverse_temperature));
    if (sampler == WF_SAMPLE_LIKELIEST)
        return draw_among_likeliest(log_weights, sampling);
    return weft_argmax(run_race(log_weights, sampling), 0, true);
}

static weft_tensor choose_penalized(weft_tensor logits, wf_sampler sampler, weft_tensor sampling) {
    weft_tensor counts =
        weft_state(weft_graph_of(logits), COUNTS, WEFT_F32, weft_shape_of(logits), NULL);
    weft_tensor id =
        choose(penalize(logits, counts, sampling), sampler & ~WF_SAMPLE_PENALIZED, sampling);
    count_token(counts, id);
    return id;
}

weft_tensor wf_sample(weft_tensor logits, wf_sampler sampler, weft_tensor sampling,
                      weft_tensor *draw) {
    weft_tensor highest = weft_max(logits, WEFT_AXES(0), true);
    weft_tensor below = weft_sub(logits, highest);
    weft_tensor id = sampler & WF_SAMPLE_PENALIZED ? choose_penalized(logits, sampler, sampling)
                                                   : choose(logits, sampler, sampling);
    weft_tensor log_total = weft_log(weft_sum(weft_exp(below), WEFT_AXES(0), true));
    weft_tensor log_probability =
        weft_sub(weft_sub(weft_gather(logits, 0, id), highest), log_total);
    *draw = weft_concat((weft_tensor[]){weft_cast(id, WEFT_F32), log_probability, highest},
                        WF_DRAW_FLOATS, 0);
    return id;
}

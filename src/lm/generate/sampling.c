/* A draw is a race: each token's weight is divided by an exponential random number, and the
 * greatest wins. That takes one reduction, and no running sum. */
#include "lm/generate/sampling.h"

#include <float.h>
#include <math.h>

#include "graph/ops/compose.h"

#define LEAST_TEMPERATURE 1e-20
#define LEAST_EXPONENTIAL 0x1p-25 /* half the step between uniform numbers */

#define SETTING(sampling, name)                                                                    \
    wf_slice(sampling, 0, (int64_t)(offsetof(wf_sampling, name) / sizeof(float)), 1)

wf_sampler wf_choose_sampler(const weft_generate_options *options, wf_sampling *sampling) {
    double temperature = options->temperature > 0 ? options->temperature : 1;
    bool has_top_p = options->top_p > 0 && options->top_p < 1;
    *sampling = (wf_sampling){(float)(1 / fmax(temperature, LEAST_TEMPERATURE)),
                              options->top_k > 0 ? (float)options->top_k : FLT_MAX,
                              has_top_p ? (float)options->top_p : 1};
    if (options->top_k == 1)
        return WF_SAMPLE_GREEDY;
    return options->top_k > 0 || has_top_p ? WF_SAMPLE_LIKELIEST : WF_SAMPLE_ALL;
}

static weft_tensor add_noise(weft_tensor log_weights) {
    weft_tensor uniform =
        weft_random_uniform(weft_graph_of(log_weights), weft_shape_of(log_weights));
    weft_tensor exponential = weft_neg(weft_log1p(weft_neg(uniform)));
    weft_tensor least = weft_full_like(exponential, LEAST_EXPONENTIAL);
    return weft_sub(log_weights, weft_log(weft_maximum(exponential, least)));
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
    weft_tensor race = weft_where(kept, add_noise(sorted), weft_full_like(sorted, -FLT_MAX));
    return weft_gather(order, 0, weft_argmax(race, 0, true));
}

weft_tensor wf_sample(weft_tensor logits, wf_sampler sampler, weft_tensor sampling,
                      weft_tensor *draw) {
    weft_tensor highest = weft_max(logits, WEFT_AXES(0), true);
    weft_tensor below = weft_sub(logits, highest);
    weft_tensor log_weights = weft_mul(below, SETTING(sampling, inverse_temperature));
    weft_tensor id;
    if (sampler == WF_SAMPLE_LIKELIEST)
        id = draw_among_likeliest(log_weights, sampling);
    else
        id = weft_argmax(sampler == WF_SAMPLE_ALL ? add_noise(log_weights) : logits, 0, true);
    weft_tensor log_total = weft_log(weft_sum(weft_exp(below), WEFT_AXES(0), true));
    weft_tensor log_probability =
        weft_sub(weft_sub(weft_gather(logits, 0, id), highest), log_total);
    *draw = weft_concat((weft_tensor[]){weft_cast(id, WEFT_F32), log_probability, highest},
                        WF_DRAW_FLOATS, 0);
    return id;
}

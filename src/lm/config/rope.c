#include "lm/config/rope.h"

#include <inttypes.h>
#include <math.h>

#include "graph/ops/compose.h"
#include "weft/nn.h"

#define YARN_GAIN_SLOPE 0.1
#define SHORTEST_RAMP 0.001 /* in pairs */

static bool suits_pairs(const weft_lm_rope_factors *factors, int64_t pairs) {
    for (int i = 0; i < factors->count; i++)
        if (!(factors->values[i] > 0 && isfinite(factors->values[i])))
            return false;
    return factors->count == pairs;
}

weft_status wf_rope_check(const weft_lm_config *config) {
    int64_t width = config->rope_width;
    if (config->positions == WEFT_LM_ROPE && width % 2 != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "RoPE needs heads of an even width, not %" PRId64,
                       width);
    if (width > config->head_width)
        return wf_fail(WEFT_ERROR_ARGUMENT, "rope_width is more than a head's width, %" PRId64,
                       config->head_width);
    bool has_factor = config->rope_factor > 0;
    switch (config->rope_scaling) {
    case WEFT_LM_SCALING_LINEAR:
        return has_factor ? WEFT_OK
                          : wf_fail(WEFT_ERROR_ARGUMENT, "linear RoPE scaling needs a factor");
    case WEFT_LM_SCALING_LONGROPE:
        if (config->rope_context > 1 && suits_pairs(&config->rope_short_factors, width / 2) &&
            suits_pairs(&config->rope_long_factors, width / 2))
            return WEFT_OK;
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "LongRoPE needs a context, and %" PRId64 " short and long factors above 0",
                       width / 2);
    case WEFT_LM_SCALING_YARN:
        if (!(config->rope_low_turns > 0 && config->rope_base > 1))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "YaRN needs a low number of turns above 0, and a base above 1");
        break;
    case WEFT_LM_SCALING_LLAMA3:
        if (!has_factor && config->rope_context == 0)
            return WEFT_OK;
    }
    if (has_factor && config->rope_context > 0 && config->rope_low_turns < config->rope_high_turns)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "scaled RoPE needs a factor, a context, and a low "
                                        "number of turns that is below the high one");
}

double wf_yarn_gain(double factor, double strength) {
    return factor > 1 ? 1 + YARN_GAIN_SLOPE * strength * log(factor) : 1;
}

double wf_rope_usual_gain(const weft_lm_config *config) {
    if (config->rope_scaling == WEFT_LM_SCALING_YARN)
        return wf_yarn_gain(config->rope_factor, 1);
    if (config->rope_scaling == WEFT_LM_SCALING_LONGROPE && config->rope_factor > 1)
        return sqrt(1 + log(config->rope_factor) / log((double)config->rope_context));
    return 1;
}

/* ---- Frequencies ---- */

/* The index, not a whole one, of the pair that turns this often in `rope_context` positions. */
static double pair_that_turns(const weft_lm_config *config, double turns) {
    return (double)config->rope_width / 2 *
           log((double)config->rope_context / (2 * WF_PI * turns)) / log(config->rope_base);
}

/* Where a pair lies on the ramp from those that stay, at 0, to those that are slowed, at 1. */
static double place_on_ramp(const weft_lm_config *config, int64_t pair, double frequency) {
    double low = config->rope_low_turns, high = config->rope_high_turns;
    if (config->rope_scaling == WEFT_LM_SCALING_LINEAR)
        return 1;
    if (config->rope_scaling == WEFT_LM_SCALING_LLAMA3)
        return (high - frequency * (double)config->rope_context / (2 * WF_PI)) / (high - low);
    double first = pair_that_turns(config, high), last = pair_that_turns(config, low);
    first = fmax(config->rope_exact_ramp ? first : floor(first), 0);
    last = fmin(config->rope_exact_ramp ? last : ceil(last), (double)config->rope_width - 1);
    return ((double)pair - first) / (last == first ? SHORTEST_RAMP : last - first);
}

static double plain_frequency(const weft_lm_config *config, int64_t pair) {
    return pow(config->rope_base, -2 * (double)pair / (double)config->rope_width);
}

double wf_rope_slowing(const weft_lm_config *config, int64_t pair) {
    if (config->rope_factor == 0)
        return 1;
    double slowed = fmin(fmax(place_on_ramp(config, pair, plain_frequency(config, pair)), 0), 1);
    return 1 / (1 - slowed + slowed / config->rope_factor);
}

/* With `factors`, those scale them in place of the config's ramp. */
static weft_tensor frequencies_of(const weft_lm_config *config, weft_graph *graph,
                                  const weft_lm_rope_factors *factors) {
    int64_t pairs = config->rope_width / 2;
    float *frequencies = WF_NEW(&graph->arena, float, pairs);
    if (!frequencies)
        return wf_out_of_memory(graph);
    for (int64_t i = 0; i < pairs; i++) {
        double slowing = factors ? factors->values[i] : wf_rope_slowing(config, i);
        frequencies[i] = (float)(plain_frequency(config, i) / slowing);
    }
    return weft_constant(graph, WEFT_F32, WEFT_SHAPE(pairs), frequencies);
}

wf_rotation wf_rotation_of(const weft_lm_config *config, bool windowed, weft_tensor text_length) {
    weft_graph *graph = text_length->graph;
    if (windowed && config->window_rope_base > 0) {
        weft_lm_config plain = {.rope_base = config->window_rope_base,
                                .rope_width = config->rope_width};
        return (wf_rotation){frequencies_of(&plain, graph, NULL), 1};
    }
    if (config->rope_scaling != WEFT_LM_SCALING_LONGROPE)
        return (wf_rotation){frequencies_of(config, graph, NULL), config->rope_gain};
    weft_tensor is_long = wf_above(text_length, (double)wf_rope_short_length(config));
    if (text_length->count > 1)
        is_long = weft_reshape(is_long, WEFT_SHAPE(-1, 1));
    weft_tensor when_short = frequencies_of(config, graph, &config->rope_short_factors);
    weft_tensor when_long = frequencies_of(config, graph, &config->rope_long_factors);
    return (wf_rotation){weft_where(is_long, when_long, when_short), config->rope_gain};
}

weft_tensor wf_rotate(weft_tensor heads, weft_tensor places, wf_rotation rotation) {
    weft_tensor positions = places ? places : weft_arange(weft_graph_of(heads), weft_dim(heads, 1));
    int64_t width = 2 * weft_dim(rotation.frequencies, 0);
    weft_rope_options options = {weft_reshape(positions, WEFT_SHAPE(-1, weft_dim(heads, 1), 1)),
                                 .frequencies = rotation.frequencies, .width = width};
    weft_tensor turned = weft_rope(heads, &options);
    if (rotation.gain == 1)
        return turned;
    weft_tensor features = weft_arange(weft_graph_of(heads), weft_dim(heads, -1));
    return weft_where(wf_below(features, (double)width), weft_mul_scalar(turned, rotation.gain),
                      turned);
}

weft_tensor wf_turns_at(weft_tensor positions, wf_rotation rotation) {
    int64_t rows = weft_dim(positions, 0), pairs = weft_dim(rotation.frequencies, -1);
    weft_tensor places =
        weft_broadcast(weft_reshape(positions, WEFT_SHAPE(rows, 1, 1)), WEFT_SHAPE(rows, 2, pairs));
    weft_tensor angles = weft_mul(weft_cast(places, WEFT_F32),
                                  weft_reshape(rotation.frequencies, WEFT_SHAPE(-1, 1, pairs)));
    weft_tensor is_cosine =
        wf_is(wf_axis_index(weft_graph_of(positions), weft_shape_of(angles), 1), 0);
    return weft_mul_scalar(weft_where(is_cosine, weft_cos(angles), weft_sin(angles)),
                           rotation.gain);
}

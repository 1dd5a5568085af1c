/* Attention, and the ops that language models have around it. */
#include <math.h>

#include "onnx/call.h"
#include "weft/image.h"
#include "weft/nn.h"

/* [batch, heads, positions, width], from that or from [batch, positions, heads * width]. */
static weft_tensor by_head(const wf_call *call, int input, const char *heads) {
    weft_tensor x = wf_call_input(call, input);
    wf_call_check_rank(call, "an input", x, 3, 4);
    return x->shape.rank == 3 ? weft_split_heads(x, wf_call_int(call, heads, 0)) : x;
}

/* Laid out as the first input is. */
static weft_tensor as_given(const wf_call *call, weft_tensor x) {
    return wf_call_input(call, 0)->shape.rank == 3 ? weft_merge_heads(x) : x;
}

/* Repeats each head of keys or values for the queries that share it. */
static weft_tensor for_heads(weft_tensor x, int64_t heads) {
    weft_shape shape = x->shape;
    weft_shape repeated = WEFT_SHAPE(shape.dims[0], shape.dims[1], heads / wf_max(shape.dims[1], 1),
                                     shape.dims[2], shape.dims[3]);
    shape.dims[1] = heads;
    return weft_reshape(weft_broadcast(wf_onnx_unsqueeze(x, 2), repeated), shape);
}

static weft_tensor after(weft_tensor past, weft_tensor x, int axis) {
    return past ? weft_concat((const weft_tensor[]){past, x}, 2, axis) : x;
}

static weft_tensor both(weft_tensor optional, weft_tensor mask) {
    return optional ? weft_logical_and(optional, mask) : mask;
}

/* ---- Attention ---- */

enum {
    MASK = 3,
    PAST_KEY,
    PAST_VALUE,
    KEY_COUNTS,
    SCORES_OUTPUT = 3
};

/* Either may be NULL. Both broadcast to the scores. */
typedef struct masks {
    weft_tensor sees, bias;
} masks;

static masks masks_of(const wf_call *call, int64_t queries, int64_t keys, bool is_causal) {
    weft_tensor given = wf_call_input(call, MASK), counts = wf_call_input(call, KEY_COUNTS);
    weft_tensor past = wf_call_input(call, PAST_KEY), places = weft_arange(call->graph, keys);
    masks result = {0};
    if (given && given->shape.rank > 0 && weft_dim(given, -1) < keys) {
        result.sees = wf_below(places, (double)weft_dim(given, -1));
        given = weft_pad(given, WEFT_SHAPE(0), WEFT_SHAPE(keys - weft_dim(given, -1)), NULL);
    }
    if (given && given->dtype == WEFT_BOOL)
        result.sees = given;
    else if (given)
        result.bias = weft_cast(given, WEFT_F32);
    if (is_causal) {
        weft_tensor last = weft_add_scalar(weft_arange(call->graph, queries),
                                           past ? (double)weft_dim(past, 2) : 0);
        result.sees = both(result.sees, weft_less_equal(places, wf_onnx_along(last, 0, 2)));
    }
    if (counts)
        result.sees = both(result.sees, weft_less(places, wf_onnx_along(counts, 0, 4)));
    return result;
}

/* With the scores in memory, for a bias, a cap, or an output of them. */
static weft_tensor attend_in_steps(wf_call *call, weft_tensor query, weft_tensor key, double scale,
                                   masks mask) {
    enum {
        PRODUCT,
        CAPPED,
        MASKED,
        WEIGHTS,
        STAGES
    };
    weft_tensor stages[STAGES];
    stages[PRODUCT] = weft_mul_scalar(weft_matmul(query, weft_transpose(key, 2, 3)), scale);
    double cap = wf_call_float(call, "softcap", 0);
    stages[CAPPED] = stages[PRODUCT];
    if (cap > 0)
        stages[CAPPED] = weft_mul_scalar(weft_tanh(weft_mul_scalar(stages[PRODUCT], 1 / cap)), cap);
    stages[MASKED] = mask.bias ? weft_add(stages[CAPPED], mask.bias) : stages[CAPPED];
    if (mask.sees)
        stages[MASKED] = wf_fill(stages[MASKED], weft_logical_not(mask.sees), -INFINITY);
    stages[WEIGHTS] = weft_softmax(stages[MASKED], -1);
    int64_t shown = wf_call_int(call, "qk_matmul_output_mode", PRODUCT);
    if (shown >= 0 && shown < STAGES)
        wf_call_give(call, SCORES_OUTPUT, stages[shown], NULL);
    return stages[WEIGHTS];
}

static weft_tensor attention(wf_call *call) {
    weft_tensor query = by_head(call, 0, "q_num_heads");
    weft_tensor key = after(wf_call_input(call, PAST_KEY), by_head(call, 1, "kv_num_heads"), 2);
    weft_tensor value = after(wf_call_input(call, PAST_VALUE), by_head(call, 2, "kv_num_heads"), 2);
    key = for_heads(wf_call_give(call, 1, key, NULL), weft_dim(query, 1));
    value = for_heads(wf_call_give(call, 2, value, wf_call_type(call, 2)), weft_dim(query, 1));
    double scale = wf_call_float(call, "scale", 1 / sqrt((double)weft_dim(query, 3)));
    int64_t queries = weft_dim(query, 2), keys = weft_dim(key, 2);
    bool is_causal = wf_call_int(call, "is_causal", 0);
    masks mask = masks_of(call, queries, keys, is_causal);
    if (mask.bias || scale <= 0 || wf_call_float(call, "softcap", 0) > 0 ||
        wf_call_wants(call, SCORES_OUTPUT))
        return as_given(call, weft_matmul(attend_in_steps(call, query, key, scale, mask), value));
    /* Weft's own causal mask ends at the last key. */
    weft_tensor past = wf_call_input(call, PAST_KEY);
    weft_attention_options options = {is_causal && queries + (past ? weft_dim(past, 2) : 0) == keys,
                                      scale};
    options.mask = options.causal ? masks_of(call, queries, keys, false).sees : mask.sees;
    return as_given(call, weft_attention(query, key, value, &options));
}

/* ---- Around it ---- */

static weft_tensor rotary_embedding(wf_call *call) {
    weft_tensor x = by_head(call, 0, "num_heads"), positions = wf_call_input(call, 3);
    weft_tensor turns[2]; /* the cosines and the sines */
    for (int i = 0; i < 2; i++) {
        turns[i] = wf_call_input(call, 1 + i);
        if (positions)
            turns[i] =
                weft_gather(turns[i], 0, wf_call_indices(call, positions, weft_dim(turns[i], 0)));
        turns[i] = wf_onnx_unsqueeze(turns[i], 1);
    }
    int64_t width = wf_call_int(call, "rotary_embedding_dim", 0);
    width = width > 0 ? width : weft_dim(x, 3);
    bool pairs_neighbours = wf_call_int(call, "interleaved", 0);
    weft_tensor first =
        pairs_neighbours ? weft_slice(x, 3, 0, width, 2) : weft_slice(x, 3, 0, width / 2, 1);
    weft_tensor second =
        pairs_neighbours ? weft_slice(x, 3, 1, width, 2) : weft_slice(x, 3, width / 2, width, 1);
    const weft_tensor halves[] = {weft_sub(weft_mul(first, turns[0]), weft_mul(second, turns[1])),
                                  weft_add(weft_mul(first, turns[1]), weft_mul(second, turns[0]))};
    weft_tensor y = weft_reshape(weft_stack(halves, 2, pairs_neighbours ? 4 : 3),
                                 wf_shape_append(wf_shape_front(&x->shape, 3), width));
    if (width < weft_dim(x, 3))
        y = after(y, weft_slice(x, 3, width, INT64_MAX, 1), 3);
    return as_given(call, y);
}

static weft_tensor causal_conv(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), weight = wf_call_input(call, 1);
    weft_tensor past = wf_call_input(call, 3);
    weft_tensor whole = past
                            ? after(past, x, 2)
                            : weft_pad(x, WEFT_SHAPE(weft_dim(weight, 2) - 1), WEFT_SHAPE(0), NULL);
    wf_call_give(call, 1, weft_slice(whole, 2, weft_dim(x, 2), INT64_MAX, 1), NULL);
    weft_tensor y = weft_convolve(whole, weight, wf_call_input(call, 2),
                                  &(weft_conv_options){.groups = weft_dim(x, 1)});
    return wf_call_choice(call, "activation", "none silu swish") ? weft_silu(y) : y;
}

/* ---- Linear attention, written out step by step ---- */

/* Each is [batch, heads, positions, width], and the last two may be NULL. */
typedef struct recurrence {
    weft_tensor key, value, decay, rate;
} recurrence;

static weft_tensor updated_state(weft_tensor state, const recurrence *given, int64_t time) {
    weft_tensor key = weft_slice(given->key, 2, time, time + 1, 1);
    weft_tensor change = weft_slice(given->value, 2, time, time + 1, 1);
    if (given->decay)
        state =
            weft_mul(state, weft_transpose(weft_slice(given->decay, 2, time, time + 1, 1), 2, 3));
    if (given->rate)
        change = weft_mul(weft_sub(change, weft_matmul(key, state)),
                          weft_slice(given->rate, 2, time, time + 1, 1));
    return weft_add(state, weft_mul(weft_transpose(key, 2, 3), change));
}

static weft_tensor linear_attention(wf_call *call) {
    enum {
        GATED_DELTA,
        GATED,
        DELTA
    };
    int rule = wf_call_choice(call, "update_rule", "gated_delta gated delta linear");
    weft_tensor query = by_head(call, 0, "q_num_heads"), state = wf_call_input(call, 3);
    recurrence given = {by_head(call, 1, "kv_num_heads"), by_head(call, 2, "kv_num_heads")};
    weft_tensor decay = wf_call_input(call, 4), rate = wf_call_input(call, 5);
    bool is_gated = rule == GATED_DELTA || rule == GATED,
         is_delta = rule == GATED_DELTA || rule == DELTA;
    if ((is_gated && !decay) || (is_delta && !rate))
        return wf_call_fail(call, "its update_rule needs the input %s",
                            is_gated && !decay ? "decay" : "beta");
    given.decay = is_gated ? weft_exp(by_head(call, 4, "kv_num_heads")) : NULL;
    given.rate = is_delta ? weft_split_heads(rate, weft_dim(rate, 2)) : NULL;
    if (!state)
        state = weft_full(call->graph, WEFT_F32,
                          WEFT_SHAPE(weft_dim(query, 0), weft_dim(given.key, 1), weft_dim(query, 3),
                                     weft_dim(given.value, 3)),
                          0);
    int64_t length = weft_dim(query, 2);
    weft_tensor *steps = WF_ROOM(call->tracer, weft_tensor, length);
    for (int64_t time = 0; time < length && steps && wf_onnx_step(call->tracer); time++) {
        state = updated_state(state, &given, time);
        steps[time] = weft_matmul(weft_slice(query, 2, time, time + 1, 1),
                                  for_heads(state, weft_dim(query, 1)));
    }
    WF_STOP_IF_FAILED(call);
    wf_call_give(call, 1, state, wf_call_type(call, 3));
    double scale = wf_call_float(call, "scale", 0);
    scale = scale != 0 ? scale : 1 / sqrt((double)weft_dim(query, 3));
    return as_given(call, weft_mul_scalar(weft_concat(steps, (int)length, 2), scale));
}

const wf_onnx_op wf_onnx_attention_ops[] = {
    {"Attention", 3, attention},
    {"RotaryEmbedding", 3, rotary_embedding},
    {"CausalConvWithState", 2, causal_conv},
    {"LinearAttention", 3, linear_attention},
    {0},
};

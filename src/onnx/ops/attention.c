/* Attention, and the ops that language models have around it. */
#include "onnx/ops/attention.h"

#include <math.h>

#include "nn/layers.h"
#include "weft/image.h"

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

/* ---- Attention ---- */

weft_tensor wf_onnx_causal_mask(weft_graph *graph, int64_t queries, int64_t keys, int64_t past) {
    weft_tensor last = weft_add_scalar(weft_arange(graph, queries), (double)past);
    return weft_less_equal(weft_arange(graph, keys), wf_onnx_along(last, 0, 2));
}

/* The weights, with the scores in memory. */
static weft_tensor weigh_in_steps(weft_tensor query, weft_tensor key, wf_onnx_attention how) {
    weft_tensor own[WF_SCORES_STAGES], *stages = how.stages ? how.stages : own;
    weft_tensor x = weft_mul_scalar(weft_matmul(query, weft_transpose(key, 2, 3)), how.scale);
    stages[WF_SCORES_PRODUCT] = x;
    stages[WF_SCORES_CAPPED] = x = wf_soft_cap(x, how.cap);
    x = how.bias ? weft_add(x, how.bias) : x;
    stages[WF_SCORES_MASKED] = x = how.sees ? wf_fill(x, weft_logical_not(how.sees), -INFINITY) : x;
    if (how.sink)
        x = wf_onnx_after(
            x, weft_broadcast(how.sink, wf_shape_append(wf_shape_front(&query->shape, 3), 1)), 3);
    return stages[WF_SCORES_WEIGHTS] = weft_slice(weft_softmax(x, -1), -1, 0, weft_dim(key, 2), 1);
}

weft_tensor wf_onnx_attend(weft_tensor query, weft_tensor key, weft_tensor value,
                           wf_onnx_attention how) {
    WF_OPERANDS("attention", query, key, value);
    key = for_heads(key, weft_dim(query, 1));
    value = for_heads(value, weft_dim(query, 1));
    int64_t queries = weft_dim(query, 2), keys = weft_dim(key, 2);
    bool in_steps = how.sink || how.stages || how.scale <= 0 || how.cap > 0;
    /* Weft's own causal mask ends at the last key. */
    bool is_causal = how.is_causal && !in_steps && how.past + queries == keys;
    if (how.is_causal && !is_causal)
        how.sees =
            wf_onnx_both(how.sees, wf_onnx_causal_mask(query->graph, queries, keys, how.past));
    if (in_steps)
        return weft_matmul(weigh_in_steps(query, key, how), value);
    weft_tensor mask = how.bias ? how.bias : how.sees;
    if (how.bias && how.sees)
        mask = wf_fill(how.bias, weft_logical_not(how.sees), -INFINITY);
    return weft_attention(query, key, value,
                          &(weft_attention_options){is_causal, how.scale, .mask = mask});
}

enum {
    MASK = 3,
    PAST_KEY,
    PAST_VALUE,
    KEY_COUNTS,
    SCORES_OUTPUT = 3
};

static void read_masks(const wf_call *call, int64_t keys, wf_onnx_attention *how) {
    weft_tensor given = wf_call_input(call, MASK), counts = wf_call_input(call, KEY_COUNTS);
    weft_tensor places = weft_arange(call->graph, keys);
    if (given && given->shape.rank > 0 && weft_dim(given, -1) < keys) {
        how->sees = wf_below(places, (double)weft_dim(given, -1));
        given = weft_pad(given, WEFT_SHAPE(0), WEFT_SHAPE(keys - weft_dim(given, -1)), NULL);
    }
    if (given && given->dtype == WEFT_BOOL)
        how->sees = given;
    else if (given)
        how->bias = weft_cast(given, WEFT_F32);
    if (counts)
        how->sees = wf_onnx_both(how->sees, weft_less(places, wf_onnx_along(counts, 0, 4)));
}

static weft_tensor attention(wf_call *call) {
    weft_tensor query = by_head(call, 0, "q_num_heads"), past = wf_call_input(call, PAST_KEY);
    weft_tensor key = wf_onnx_after(past, by_head(call, 1, "kv_num_heads"), 2);
    weft_tensor value =
        wf_onnx_after(wf_call_input(call, PAST_VALUE), by_head(call, 2, "kv_num_heads"), 2);
    wf_call_give(call, 1, key, NULL);
    wf_call_give(call, 2, value, wf_call_type(call, 2));
    weft_tensor stages[WF_SCORES_STAGES] = {0};
    wf_onnx_attention how = {wf_call_float(call, "scale", 1 / sqrt((double)weft_dim(query, 3))),
                             wf_call_float(call, "softcap", 0), wf_call_int(call, "is_causal", 0),
                             past ? weft_dim(past, 2) : 0,
                             .stages = wf_call_wants(call, SCORES_OUTPUT) ? stages : NULL};
    read_masks(call, weft_dim(key, 2), &how);
    weft_tensor y = wf_onnx_attend(query, key, value, how);
    int64_t shown = wf_call_int(call, "qk_matmul_output_mode", WF_SCORES_PRODUCT);
    if (shown >= 0 && shown < WF_SCORES_STAGES)
        wf_call_give(call, SCORES_OUTPUT, stages[shown], NULL);
    return as_given(call, y);
}

/* ---- Around it ---- */

weft_tensor wf_onnx_rotate(weft_tensor x, const weft_tensor turns[2], int64_t width,
                           bool pairs_neighbours) {
    weft_tensor y =
        wf_turn_pairs(weft_slice(x, 3, 0, width, 1), turns[0], turns[1], pairs_neighbours);
    if (width < weft_dim(x, 3))
        y = wf_onnx_after(y, weft_slice(x, 3, width, INT64_MAX, 1), 3);
    return y;
}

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
    return as_given(call, wf_onnx_rotate(x, turns, width, wf_call_int(call, "interleaved", 0)));
}

static weft_tensor causal_conv(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), weight = wf_call_input(call, 1);
    weft_tensor past = wf_call_input(call, 3);
    weft_tensor whole = past
                            ? wf_onnx_after(past, x, 2)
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

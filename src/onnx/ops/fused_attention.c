/* ONNX Runtime's attention ops, and its rotary embedding. */
#include <math.h>

#include "onnx/ops/attention.h"
#include "onnx/ops/quantize.h"

#define FILTER_VALUE (-10000.0)

static double scale_of(const wf_call *call, weft_tensor query) {
    double scale = wf_call_float(call, "scale", 0);
    return scale != 0 ? scale : 1 / sqrt((double)weft_dim(query, 3));
}

static weft_tensor split_heads(const wf_call *call, const char *name, weft_tensor x) {
    wf_call_check_rank(call, name, x, 3, 3);
    return weft_split_heads(x, wf_call_int(call, "num_heads", 0));
}

/* ---- Attention, QAttention and MultiHeadAttention ---- */

/* The keys that are no padding, from their flags or from the ends and starts of the sequences. */
static weft_tensor unpadded(const wf_call *call, weft_tensor given, int64_t batch, int64_t keys) {
    WF_OPERAND("the mask", given, WF_INTEGERS);
    wf_call_check_rank(call, "the mask", given, 1, 3);
    if (given->shape.rank > 1)
        return wf_above(
            wf_onnx_unsqueeze(given->shape.rank == 2 ? wf_onnx_unsqueeze(given, 1) : given, 1), 0);
    if (given->count != batch && given->count != 2 * batch && given->count != 3 * batch + 2)
        return wf_call_fail(call, "the mask %s does not fit the batch",
                            wf_shape_text(&given->shape).text);
    weft_tensor places = weft_arange(call->graph, keys);
    weft_tensor sees = weft_less(places, wf_onnx_along(weft_slice(given, 0, 0, batch, 1), 0, 4));
    if (given->count != 2 * batch)
        return sees;
    weft_tensor starts = wf_onnx_along(weft_slice(given, 0, batch, 2 * batch, 1), 0, 4);
    return weft_logical_and(sees, weft_less_equal(starts, places));
}

/* ONNX Runtime adds mask_filter_value to the scores of padding. One that is low enough hides those
 * keys, except from a query that has no others. */
static void hide_padding(const wf_call *call, weft_tensor sees, int64_t queries, int64_t keys,
                         wf_onnx_attention *how) {
    double filter = wf_call_float(call, "mask_filter_value", FILTER_VALUE);
    if (filter > FILTER_VALUE || how->bias) {
        weft_tensor bias = wf_fill(weft_scalar(call->graph, 0), weft_logical_not(sees), filter);
        how->bias = how->bias ? weft_add(how->bias, bias) : bias;
        return;
    }
    weft_tensor causal =
        how->is_causal ? wf_onnx_causal_mask(call->graph, queries, keys, how->past) : NULL;
    weft_tensor has_any = weft_any(wf_onnx_both(causal, sees), WEFT_AXES(-1), true);
    how->sees = weft_logical_or(sees, weft_logical_not(has_any));
}

/* `heads` are the query, and the key and the value with their `past` positions in front. */
static weft_tensor attend(const wf_call *call, const weft_tensor heads[3], int64_t past,
                          int mask_input, int bias_input) {
    const int64_t queries = weft_dim(heads[0], 2), keys = weft_dim(heads[1], 2);
    wf_onnx_attention how = {scale_of(call, heads[0]),
                             .is_causal = wf_call_int(call, "unidirectional", 0) && queries > 1,
                             .past = past, .bias = wf_call_input(call, bias_input)};
    weft_tensor mask = wf_call_input(call, mask_input);
    if (mask)
        hide_padding(call, unpadded(call, mask, weft_dim(heads[0], 0), keys), queries, keys, &how);
    return weft_merge_heads(wf_onnx_attend(heads[0], heads[1], heads[2], how));
}

/* For the queries, keys and values side by side, and a past that stacks the last two. */
static weft_tensor attend_projected(wf_call *call, weft_tensor all, int mask_input, int past_input,
                                    int bias_input) {
    wf_call_refuse_attribute(call, "do_rotary");
    wf_call_refuse_attribute(call, "past_present_share_buffer");
    all = wf_call_type(call, 2) ? weft_add(all, wf_call_input(call, 2)) : all;
    weft_shape sizes = wf_call_shape(call, "qkv_hidden_sizes", WF_NO_INPUT);
    const int64_t width = weft_dim(all, -1);
    sizes = sizes.rank > 0 ? sizes : WEFT_SHAPE(width / 3, width / 3, width / 3);
    if (sizes.rank != 3 || sizes.dims[0] + sizes.dims[1] + sizes.dims[2] != width)
        return wf_call_fail(call, "the weights do not have the columns of Q, K and V");
    weft_tensor heads[3], past = wf_call_input(call, past_input);
    if (past && wf_call_check_rank(call, "past", past, 5, 5) && weft_dim(past, 0) != 2)
        wf_call_fail(call, "past must stack the keys and the values");
    for (int64_t i = 0, first = 0; i < 3; first += sizes.dims[i++]) {
        heads[i] = split_heads(call, "input", weft_slice(all, -1, first, first + sizes.dims[i], 1));
        if (i > 0 && past)
            heads[i] = wf_onnx_after(wf_onnx_pick(past, 0, i - 1), heads[i], 2);
    }
    if (wf_call_wants(call, 1))
        wf_call_give(call, 1, weft_stack(heads + 1, 2, 0), NULL);
    return attend(call, heads, past ? weft_dim(past, 3) : 0, mask_input, bias_input);
}

static weft_tensor attention(wf_call *call) {
    enum {
        MASK = 3,
        PAST,
        BIAS,
        PAST_LENGTH
    };
    wf_call_refuse_input(call, "past_sequence_length", PAST_LENGTH);
    weft_tensor all = weft_matmul(wf_call_input(call, 0), wf_call_input(call, 1));
    return attend_projected(call, all, MASK, PAST, BIAS);
}

static weft_tensor quantized_attention(wf_call *call) {
    enum {
        X_SCALE = 3,
        WEIGHT_SCALE,
        MASK,
        X_ZERO,
        WEIGHT_ZERO,
        PAST
    };
    weft_tensor all = wf_call_scaled_product(call, (wf_quantized_input){0, X_SCALE, X_ZERO},
                                             (wf_quantized_input){1, WEIGHT_SCALE, WEIGHT_ZERO});
    return attend_projected(call, all, MASK, PAST, WF_NO_INPUT);
}

static weft_tensor multi_head_attention(wf_call *call) {
    enum {
        BIASES = 3,
        MASK,
        BIAS,
        PAST_KEY,
        PAST_VALUE,
        PAST_LENGTH,
        INDIRECTION,
        SCORES_OUTPUT = 3
    };
    static const char *const names[] = {"query", "key", "value"};
    wf_call_refuse_input(call, "past_sequence_length", PAST_LENGTH);
    wf_call_refuse_input(call, "cache_indirection", INDIRECTION);
    if (!wf_call_input(call, 1) || !wf_call_input(call, 2))
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "Weft does not support a packed query or key");
    weft_tensor heads[3], biases = wf_call_input(call, BIASES);
    for (int i = 0; i < 3; i++) {
        weft_tensor x = wf_call_input(call, i);
        int64_t first = i * weft_dim(wf_call_input(call, 0), -1);
        /* Keys and values that come by head are a cross-attention's, with their biases in them. */
        if (i == 0 || x->shape.rank != 4) {
            x = biases ? weft_add(x, weft_slice(biases, 0, first, first + weft_dim(x, -1), 1)) : x;
            x = split_heads(call, names[i], x);
        }
        if (i > 0)
            x = wf_call_give(call, i, wf_onnx_after(wf_call_input(call, PAST_KEY + i - 1), x, 2),
                             NULL);
        heads[i] = x;
    }
    weft_tensor past = wf_call_input(call, PAST_KEY);
    if (wf_call_wants(call, SCORES_OUTPUT))
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "Weft does not support the output qk");
    return attend(call, heads, past ? weft_dim(past, 2) : 0, MASK, BIAS);
}

/* ---- Rotary embeddings ---- */

/* The cosines at that input and the sines after them, for `positions` [batch or 1, length]. */
static void look_up_turns(const wf_call *call, int input, weft_tensor positions,
                          weft_tensor turns[2]) {
    for (int i = 0; i < 2; i++) {
        weft_tensor table = wf_call_input(call, input + i);
        if (!table)
            table = wf_call_fail(call, "cos_cache or sin_cache is missing");
        wf_call_check_rank(call, i == 0 ? "cos_cache" : "sin_cache", table, 2, 2);
        weft_tensor is_bad = weft_logical_or(wf_below(positions, 0),
                                             wf_above(positions, (double)weft_dim(table, 0) - 1));
        turns[i] = wf_call_guard(call, wf_onnx_unsqueeze(weft_gather(table, 0, positions), 1),
                                 is_bad, "a position is outside cos_cache and sin_cache");
    }
}

/* The positions of a sequence that starts at the first of `given`. */
static weft_tensor counted_on(weft_tensor given, int64_t length) {
    weft_tensor first = weft_reshape(weft_slice(wf_flatten(given), 0, 0, 1, 1), WEFT_SHAPE(1, 1));
    return weft_add(first, weft_arange(given->graph, length));
}

static weft_tensor rotary_embedding(wf_call *call) {
    wf_call_refuse_attribute(call, "is_packed_batching");
    if (wf_call_float(call, "scale", 1) != 1)
        wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                   "Weft supports the attribute scale only as 1");
    weft_tensor given = wf_call_input(call, 0), positions = wf_call_input(call, 1), turns[2];
    int64_t width = wf_call_int(call, "rotary_embedding_dim", 0);
    int64_t heads = wf_call_int(call, "num_heads", 0);
    if (heads == 0)
        heads = weft_dim(given, -1) / wf_max(2 * weft_dim(wf_call_input(call, 2), -1), 1);
    wf_call_check_rank(call, "input", given, 3, 4);
    weft_tensor x = given->shape.rank == 3 ? weft_split_heads(given, heads) : given;
    width = width > 0 ? width : weft_dim(x, 3);
    if (positions->shape.rank < 2 && positions->count == 1)
        positions = counted_on(positions, weft_dim(x, 2));
    wf_call_check_rank(call, "position_ids", positions, 2, 2);
    look_up_turns(call, 2, positions, turns);
    for (int i = 0; i < 2; i++)
        turns[i] = weft_slice(turns[i], -1, 0, width / 2, 1);
    x = wf_onnx_rotate(x, turns, width, wf_call_int(call, "interleaved", 0));
    return given->shape.rank == 3 ? weft_merge_heads(x) : x;
}

/* ---- GroupQueryAttention ---- */

enum {
    COSINES = WF_GROUP_TOTAL_LENGTH + 1,
    POSITIONS = COSINES + 2,
    SCORE_BIAS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE
};

static void split_groups(const wf_call *call, weft_tensor heads[3]) {
    const int64_t shared = wf_call_int(call, "kv_num_heads", 0);
    const int64_t counts[] = {wf_call_int(call, "num_heads", 0), shared, shared};
    bool is_packed = !wf_call_input(call, 1);
    if (shared < 1 || counts[0] % shared != 0 || is_packed != !wf_call_input(call, 2))
        wf_call_fail(call, "kv_num_heads must divide num_heads, and key needs value");
    for (int64_t i = 0, first = 0; i < 3; first += counts[i++]) {
        weft_tensor x = wf_call_is_good(call) ? wf_call_input(call, is_packed ? 0 : (int)i)
                                              : &call->graph->failed;
        wf_call_check_rank(call, "an input", x, 3, 3);
        x = weft_split_heads(x, is_packed ? counts[0] + 2 * shared : counts[i]);
        heads[i] = is_packed ? weft_slice(x, 1, first, first + counts[i], 1) : x;
    }
}

/* A cache of `length` places: each sequence's `kept` [batch] places of the past, then `fresh`, and
 * then zeros. */
static weft_tensor appended(weft_tensor past, weft_tensor fresh, weft_tensor kept, int64_t length) {
    WF_OPERANDS("the cache", fresh, kept);
    weft_shape shape = fresh->shape;
    shape.dims[2] = length;
    weft_tensor steps =
        weft_sub(wf_onnx_along(weft_arange(fresh->graph, length), 2, 4), wf_onnx_along(kept, 0, 4));
    weft_tensor placed;
    if (weft_dim(fresh, 2) == 1)
        placed = weft_where(wf_is(steps, 0), fresh, weft_scalar(fresh->graph, 0));
    else
        placed = weft_gather_elements(fresh, 2, weft_broadcast(steps, shape));
    if (!past || weft_dim(past, 2) == 0)
        return placed;
    past = weft_pad(past, WEFT_SHAPE(0, 0), WEFT_SHAPE(length - weft_dim(past, 2), 0), NULL);
    return weft_where(wf_below(steps, 0), past, placed);
}

/* `places` [batch, length] are those of the queries in the cache. */
static wf_onnx_attention rules_of_groups(const wf_call *call, weft_tensor query, weft_tensor places,
                                         int64_t length) {
    wf_onnx_attention how = {scale_of(call, query), wf_call_float(call, "softcap", 0)};
    weft_tensor keys = weft_arange(call->graph, length);
    places = wf_onnx_unsqueeze(wf_onnx_unsqueeze(places, 2), 1);
    weft_tensor last = wf_onnx_along(wf_flatten(wf_call_input(call, WF_GROUP_LAST_PLACES)), 0, 4);
    how.sees = weft_less_equal(keys, weft_minimum(places, last));
    int64_t window = wf_call_int(call, "local_window_size", -1);
    if (window >= 0 && window < length)
        how.sees = weft_logical_and(
            how.sees,
            weft_greater(keys, weft_add_scalar(weft_minimum(places, last), (double)-window)));
    weft_tensor bias = wf_call_input(call, SCORE_BIAS), sinks = wf_call_input(call, SINKS);
    if (bias)
        how.bias = weft_pad(bias, WEFT_SHAPE(0), WEFT_SHAPE(length - weft_dim(bias, -1)), NULL);
    if (sinks)
        how.sink = wf_onnx_along(sinks, 1, 4);
    else if (wf_call_int(call, "smooth_softmax", 0) == 1)
        how.sink = weft_scalar(call->graph, 0);
    return how;
}

static weft_tensor group_query_attention(wf_call *call) {
    wf_call_choice(call, "k_quant_type", "NONE");
    wf_call_choice(call, "v_quant_type", "NONE");
    wf_call_refuse_attribute(call, "kv_cache_bit_width");
    wf_call_refuse_attribute(call, "qk_output");
    wf_call_refuse_input(call, "k_scale", KEY_SCALE);
    wf_call_refuse_input(call, "v_scale", VALUE_SCALE);
    weft_tensor heads[3], past = wf_call_input(call, WF_GROUP_PAST_KEY);
    weft_tensor last = wf_call_input(call, WF_GROUP_LAST_PLACES);
    split_groups(call, heads);
    if (!last || last->count != weft_dim(heads[0], 0) ||
        !wf_call_input(call, WF_GROUP_TOTAL_LENGTH))
        return wf_call_fail(call,
                            "it needs seqlens_k for each sequence, and total_sequence_length");
    const int64_t count = weft_dim(heads[0], 2), room = past ? weft_dim(past, 2) : 0;
    const int64_t total = wf_call_integer(call, NULL, WF_GROUP_TOTAL_LENGTH, 0);
    const int64_t length = wf_max(total, room);
    if (total < count)
        return wf_call_fail(call, "total_sequence_length is less than the length of the query");

    /* Only the first prompt may be padded, and it keeps nothing of the past. */
    last = wf_flatten(last);
    weft_tensor kept =
        total == count ? weft_full_like(last, 0) : weft_add_scalar(last, (double)(1 - count));
    weft_tensor is_bad = weft_logical_or(
        weft_logical_or(wf_below(weft_minimum(kept, last), 0), wf_above(kept, (double)room)),
        wf_above(last, (double)length - 1));
    weft_tensor places = weft_add(wf_onnx_along(kept, 0, 2), weft_arange(call->graph, count));
    if (wf_call_int(call, "do_rotary", 0) == 1) {
        weft_tensor given = wf_call_input(call, POSITIONS), turns[2];
        given = given && total == count ? counted_on(given, count) : given;
        look_up_turns(call, COSINES, given ? given : places, turns);
        for (int i = 0; i < 2; i++)
            heads[i] = wf_onnx_rotate(heads[i], turns, 2 * weft_dim(turns[0], -1),
                                      wf_call_int(call, "rotary_interleaved", 0) == 1);
    }
    for (int i = 1; i < 3; i++) {
        heads[i] = appended(wf_call_input(call, WF_GROUP_PAST_KEY + i - 1), heads[i], kept, length);
        wf_call_give(call, i, heads[i], NULL);
    }
    wf_call_guard(call, heads[1], is_bad, WF_GROUP_BAD_LAST_PLACES);
    return weft_merge_heads(wf_onnx_attend(heads[0], heads[1], heads[2],
                                           rules_of_groups(call, heads[0], places, length)));
}

#define HEADS "mask_filter_value num_heads scale unidirectional"

const wf_onnx_op wf_onnx_fused_attention_ops[] = {
    {WF_CONTRIB("Attention"), 2, attention,
     .attributes = HEADS " do_rotary past_present_share_buffer qkv_hidden_sizes", 7},
    {WF_CONTRIB("QAttention"), 5, quantized_attention, WF_PACKS_WEIGHTS,
     .attributes = HEADS " do_rotary past_present_share_buffer", 9},
    {WF_CONTRIB("MultiHeadAttention"), 1, multi_head_attention, .attributes = HEADS, 10},
    {WF_CONTRIB("RotaryEmbedding"), 4, rotary_embedding,
     .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale", 4},
    {WF_GROUP_QUERY_ATTENTION, 1, group_query_attention,
     .attributes =
         "do_rotary k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
         "num_heads qk_output rotary_interleaved scale smooth_softmax softcap v_quant_type",
     VALUE_SCALE + 1},
    {0},
};

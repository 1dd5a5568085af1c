/* Builders of matrix products and attention. */
#include <math.h>

#include "graph/ops/compose.h"

static weft_shape batch_of(weft_tensor x) {
    return wf_shape_front(&x->shape, x->shape.rank - 2);
}

static weft_shape matrices(weft_shape batch, int64_t rows, int64_t columns) {
    return wf_shape_append(wf_shape_append(batch, rows), columns);
}

static weft_tensor with_batch(weft_tensor x, weft_shape batch) {
    return weft_broadcast(x, matrices(batch, weft_dim(x, -2), weft_dim(x, -1)));
}

weft_tensor wf_matmul(weft_tensor a, weft_tensor b, wf_triangle triangle) {
    WF_OPERANDS("matmul", a, b);
    weft_shape batch = batch_of(a);
    int64_t count = weft_shape_count(batch);
    int64_t m = weft_dim(a, -2);
    int64_t k = weft_dim(a, -1);
    int64_t n = weft_dim(b, -1);
    wf_node node = {.op = WF_MATMUL,
                    .inputs = {weft_reshape(a, WEFT_SHAPE(count, m, k)),
                               weft_reshape(b, WEFT_SHAPE(count, k, n))},
                    .attributes = {.triangle = triangle, .parts = 1}};
    return weft_reshape(wf_add(a->graph, &node), matrices(batch, m, n));
}

weft_tensor weft_matmul(weft_tensor a, weft_tensor b) {
    WF_OPERANDS("matmul", a, b);
    if (!wf_check_dtype("matmul", "a", a, WEFT_F32) || !wf_check_dtype("matmul", "b", b, WEFT_F32))
        return &a->graph->failed;
    weft_tensor left = a->shape.rank == 1 ? weft_reshape(a, WEFT_SHAPE(1, a->count)) : a;
    weft_tensor right = b->shape.rank == 1 ? weft_reshape(b, WEFT_SHAPE(b->count, 1)) : b;
    weft_shape batch;
    bool fit = left->shape.rank >= 2 && right->shape.rank >= 2 &&
               weft_dim(left, -1) == weft_dim(right, -2);
    if (fit) {
        weft_shape left_batch = batch_of(left);
        weft_shape right_batch = batch_of(right);
        fit = wf_shape_broadcast(&left_batch, &right_batch, &batch);
    }
    if (!fit)
        return wf_mistake(a->graph, WEFT_ERROR_SHAPE,
                          "matmul: the shapes %s and %s do not multiply",
                          wf_shape_text(&a->shape).text, wf_shape_text(&b->shape).text);

    weft_shape shape = batch;
    if (a->shape.rank > 1)
        shape = wf_shape_append(shape, weft_dim(a, -2));
    if (b->shape.rank > 1)
        shape = wf_shape_append(shape, weft_dim(b, -1));
    /* One right matrix serves a whole batch as one tall product, whose gradient needs no sum. */
    if (right->shape.rank == 2) {
        int64_t rows = wf_shape_span(&left->shape, 0, left->shape.rank - 1);
        left = weft_reshape(left, WEFT_SHAPE(rows, weft_dim(left, -1)));
        batch = WEFT_SCALAR;
    }
    return weft_reshape(wf_matmul(with_batch(left, batch), with_batch(right, batch), WF_FULL),
                        shape);
}

static bool attention_batch(weft_tensor query, weft_tensor key, weft_tensor value,
                            weft_shape *batch) {
    const weft_tensor operands[] = {query, key, value};
    *batch = WEFT_SCALAR;
    for (int i = 0; i < 3; i++) {
        if (operands[i]->shape.rank < 2)
            return false;
        weft_shape own = batch_of(operands[i]);
        if (!wf_shape_broadcast(batch, &own, batch))
            return false;
    }
    return weft_dim(query, -1) == weft_dim(key, -1) && weft_dim(key, -2) == weft_dim(value, -2);
}

weft_tensor wf_banded_attention(weft_tensor query, weft_tensor key, weft_tensor value,
                                const weft_attention_options *options, weft_tensor first_keys) {
    const weft_attention_options given = options ? *options : (weft_attention_options){0};
    WF_OPERANDS("attention", query, key, value, given.mask ? given.mask : query);
    weft_graph *graph = query->graph;
    if (!wf_check_dtype("attention", "query", query, WEFT_F32) ||
        !wf_check_dtype("attention", "key", key, WEFT_F32) ||
        !wf_check_dtype("attention", "value", value, WEFT_F32) ||
        (given.mask &&
         !wf_check_types("attention", "mask", given.mask, WF_BIT(WEFT_BOOL) | WF_BIT(WEFT_F32))))
        return &graph->failed;
    weft_shape batch;
    if (!attention_batch(query, key, value, &batch))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "attention: query %s, key %s and value %s do not fit",
                          wf_shape_text(&query->shape).text, wf_shape_text(&key->shape).text,
                          wf_shape_text(&value->shape).text);
    weft_shape scores = matrices(batch, weft_dim(query, -2), weft_dim(key, -2));
    if ((given.mask || given.dropout != 0) &&
        !wf_check_type_and_shape(graph, "attention's scores", WEFT_F32, &scores))
        return &graph->failed;
    weft_shape joint;
    if (given.mask && !(wf_shape_broadcast(&given.mask->shape, &scores, &joint) &&
                        wf_shape_equal(&joint, &scores)))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "attention: the mask %s does not broadcast to the scores %s",
                          wf_shape_text(&given.mask->shape).text, wf_shape_text(&scores).text);

    wf_node node = {.op = WF_ATTENTION,
                    .attributes = {.is_causal = given.causal, .value = given.scale}};
    if (given.scale == 0)
        node.attributes.value = 1 / sqrt((double)wf_max(weft_dim(query, -1), 1));
    node.inputs[WF_QUERY] = with_batch(query, batch);
    node.inputs[WF_KEY] = with_batch(key, batch);
    node.inputs[WF_VALUE] = with_batch(value, batch);
    node.inputs[WF_DROPOUT] = wf_dropout_factors(
        graph, "attention", given.dropout != 0 ? scores : WEFT_SCALAR, given.dropout);
    node.inputs[WF_MASK] = given.mask ? weft_broadcast(given.mask, scores)
                                      : weft_full(graph, WEFT_BOOL, WEFT_SCALAR, 1);
    if (first_keys)
        node.inputs[WF_MASK] = weft_broadcast(first_keys, matrices(batch, weft_dim(query, -2), 1));
    return wf_add(graph, &node);
}

weft_tensor weft_attention(weft_tensor query, weft_tensor key, weft_tensor value,
                           const weft_attention_options *options) {
    return wf_banded_attention(query, key, value, options, NULL);
}

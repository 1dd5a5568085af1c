/* Attention as batched products. The scores are scratch memory of one layer at a time: the backward
 * pass works them out again from the log-sum-exp. Fusion puts the scale, the mask and the dropout
 * into the kernels beside them. */
#include <math.h>

#include "compile/passes.h"

enum {
    QUERY,
    KEY,
    VALUE,
    DROPOUT,
    MASK,
    RESULT,
    LOG_SUM,
    UPSTREAM
};

static weft_tensor transposed(weft_tensor x) {
    return weft_transpose(x, -2, -1);
}

/* A product in which causal attention can skip a triangle. */
static weft_tensor product(const wf_node *node, weft_tensor a, weft_tensor b,
                           wf_triangle triangle) {
    bool square = weft_dim(node->inputs[QUERY], -2) == weft_dim(node->inputs[KEY], -2);
    return wf_matmul(a, b, node->attributes.mode && square ? triangle : WF_FULL);
}

static weft_tensor scores_of(const wf_node *node) {
    weft_tensor raw =
        product(node, node->inputs[QUERY], transposed(node->inputs[KEY]), WF_LOWER_RESULT);
    return weft_mul_scalar(raw, node->attributes.value);
}

static weft_tensor where_visible(const wf_node *node, weft_tensor x, double elsewhere) {
    weft_tensor visible = node->inputs[MASK];
    if (node->attributes.mode) {
        weft_shape shape = visible->shape;
        weft_tensor query = wf_axis_index(visible->graph, shape, shape.rank - 2);
        weft_tensor key = wf_axis_index(visible->graph, shape, shape.rank - 1);
        double earlier_keys = (double)(weft_dim(visible, -1) - weft_dim(visible, -2));
        visible =
            weft_logical_and(visible, weft_less_equal(key, weft_add_scalar(query, earlier_keys)));
    }
    return weft_where(visible, x, weft_full_like(x, elsewhere));
}

static void forward(const wf_node *node, weft_tensor *results) {
    weft_tensor scores = where_visible(node, scores_of(node), -INFINITY);
    weft_tensor rows = weft_reshape(scores, WEFT_SHAPE(-1, weft_dim(scores, -1)));
    weft_tensor softmax = wf_add(rows->graph, &(wf_node){.op = WF_SOFTMAX, .inputs = {rows}});
    weft_tensor weights = weft_mul(weft_reshape(softmax, scores->shape), node->inputs[DROPOUT]);
    results[0] = product(node, weights, node->inputs[VALUE], WF_LOWER_A);
    results[1] =
        weft_reshape(wf_result(softmax, 1),
                     wf_shape_append(wf_shape_front(&node->shape, node->shape.rank - 1), 1));
}

static void backward(const wf_node *node, weft_tensor *gradients) {
    const weft_tensor *in = node->inputs;
    /* The mean of the weights' gradient under the weights, for each query. */
    weft_tensor mean = weft_sum(weft_mul(in[UPSTREAM], in[RESULT]), WEFT_AXES(-1), true);
    weft_tensor weights = where_visible(node, weft_exp(weft_sub(scores_of(node), in[LOG_SUM])), 0);
    gradients[VALUE] =
        product(node, transposed(weft_mul(weights, in[DROPOUT])), in[UPSTREAM], WF_UPPER_A);

    weft_tensor of_weights =
        weft_mul(product(node, in[UPSTREAM], transposed(in[VALUE]), WF_LOWER_RESULT), in[DROPOUT]);
    weft_tensor of_scores =
        weft_mul_scalar(weft_mul(weights, weft_sub(of_weights, mean)), node->attributes.value);
    gradients[QUERY] = product(node, of_scores, in[KEY], WF_LOWER_A);
    gradients[KEY] = product(node, transposed(of_scores), in[QUERY], WF_UPPER_A);
}

static void expand_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    if (node->op == WF_ATTENTION)
        forward(node, results);
    else if (node->op == WF_ATTENTION_GRADIENT)
        backward(node, results);
    else
        wf_keep(rewriter, node, results);
}

weft_graph *wf_expand_attention(const weft_graph *graph, const wf_target *target) {
    (void)target;
    return wf_rewrite(graph, expand_node, NULL, NULL);
}

/* Attention becomes flash kernels where those suit the device and the shapes, and batched products
 * elsewhere. The scores of those are scratch memory of one layer at a time: the backward pass works
 * them out again from the normalizer. Fusion puts the scale, the mask and the dropout into the
 * kernels beside them. */
#include <math.h>

#include "compile/passes.h"
#include "cpu/cpu.h"
#include "graph/scores.h"
#include "kernels/attention/flash.h"

static weft_tensor transposed(weft_tensor x) {
    return weft_transpose(x, -2, -1);
}

static weft_tensor softmax_of(const wf_node *node, weft_tensor scores) {
    weft_tensor rows = weft_reshape(wf_where_visible(node, scores, -INFINITY),
                                    WEFT_SHAPE(-1, weft_dim(scores, -1)));
    return wf_add(rows->graph, &(wf_node){.op = WF_SOFTMAX, .inputs = {rows}});
}

static void forward(const wf_node *node, weft_tensor *results) {
    weft_tensor scores = wf_attention_scores(node);
    weft_tensor softmax = softmax_of(node, scores);
    weft_tensor weights = weft_mul(weft_reshape(softmax, scores->shape), node->inputs[WF_DROPOUT]);
    results[0] = wf_causal_product(node, weights, node->inputs[WF_VALUE], WF_LOWER_A);
    results[1] =
        weft_reshape(wf_result(softmax, 1),
                     wf_shape_append(wf_shape_front(&node->shape, node->shape.rank - 1), 2));
}

/* The mean of the weights' gradient under the weights, for each query. */
static weft_tensor mean_of(const wf_node *node) {
    return weft_sum(weft_mul(node->inputs[WF_UPSTREAM], node->inputs[WF_ATTENDED]), WEFT_AXES(-1),
                    true);
}

static weft_tensor weights_again(const wf_node *node) {
    weft_tensor scores = wf_attention_scores(node);
    /* A few queries may have gone forward in a kernel whose scores are rounded otherwise. */
    if (weft_dim(scores, -2) < WF_FEWEST_QUERIES)
        return weft_reshape(softmax_of(node, scores), scores->shape);
    weft_tensor peak = weft_slice(node->inputs[WF_NORMALIZER], -1, 0, 1, 1);
    weft_tensor log_sum = weft_slice(node->inputs[WF_NORMALIZER], -1, 1, 2, 1);
    /* The minimum keeps a driver from fusing the scale into the difference, unrounded. */
    weft_tensor below = weft_sub(weft_minimum(scores, peak), peak);
    return wf_where_visible(node, weft_exp(weft_sub(below, log_sum)), 0);
}

static void backward(const wf_node *node, weft_tensor *gradients) {
    const weft_tensor *in = node->inputs;
    weft_tensor mean = mean_of(node);
    weft_tensor weights = weights_again(node);
    gradients[WF_VALUE] = wf_causal_product(node, transposed(weft_mul(weights, in[WF_DROPOUT])),
                                            in[WF_UPSTREAM], WF_UPPER_A);

    weft_tensor of_weights = weft_mul(
        wf_causal_product(node, in[WF_UPSTREAM], transposed(in[WF_VALUE]), WF_LOWER_RESULT),
        in[WF_DROPOUT]);
    weft_tensor of_scores =
        weft_mul_scalar(weft_mul(weights, weft_sub(of_weights, mean)), node->attributes.value);
    gradients[WF_QUERY] = wf_causal_product(node, of_scores, in[WF_KEY], WF_LOWER_A);
    gradients[WF_KEY] = wf_causal_product(node, transposed(of_scores), in[WF_QUERY], WF_UPPER_A);
}

/* The node as `op`, with one axis for the batch. */
static weft_tensor add_flash(const wf_node *node, wf_op op) {
    wf_node flash = {.op = op, .attributes = node->attributes};
    for (int i = 0; i < node->input_count; i++) {
        weft_tensor x = node->inputs[i];
        flash.inputs[i] = weft_reshape(x, WEFT_SHAPE(-1, weft_dim(x, -2), weft_dim(x, -1)));
    }
    return wf_add(node->inputs[0]->graph, &flash);
}

static void flash(const wf_target *target, const wf_node *original, wf_node *node,
                  weft_tensor *results) {
    if (node->op == WF_ATTENTION_GRADIENT)
        node->inputs[WF_MEAN] = mean_of(node);
    if (node->op == WF_ATTENTION) {
        results[0] = add_flash(node, WF_FLASH);
        results[1] = wf_result(results[0], 1);
    } else if (target->is_host) {
        results[WF_QUERY] = add_flash(node, WF_FLASH_GRADIENTS);
        results[WF_KEY] = wf_result(results[WF_QUERY], WF_KEY);
        results[WF_VALUE] = wf_result(results[WF_QUERY], WF_VALUE);
    } else {
        results[WF_QUERY] = add_flash(node, WF_FLASH_QUERIES);
        results[WF_KEY] = add_flash(node, WF_FLASH_KEYS);
        results[WF_VALUE] = wf_result(results[WF_KEY], 1);
    }
    for (int i = 0; i < node->result_count; i++)
        results[i] =
            weft_reshape(results[i], original->graph->nodes.items[original->id + i]->shape);
}

static void expand_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const wf_target *target = rewriter->context;
    if (node->op != WF_ATTENTION && node->op != WF_ATTENTION_GRADIENT)
        wf_keep(rewriter, node, results);
    else if ((target->is_host ? wf_cpu_suits_flash : wf_suits_flash)(target, node))
        flash(target, rewriter->original, node, results);
    else if (node->op == WF_ATTENTION)
        forward(node, results);
    else
        backward(node, results);
}

weft_graph *wf_expand_attention(const weft_graph *graph, const wf_target *target) {
    wf_target copy = *target;
    return wf_rewrite(graph, expand_node, &copy, NULL);
}

/* A long sum with few results leaves most of a GPU idle. Its parts are summed side by side, and
 * then their results, always in the same order. */
#include "compile/passes.h"
#include "cpu/cpu.h"
#include "kernels/conv/window.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/matvec.h"
#include "kernels/reduction_group.h"

enum {
    FIRST_MERGE = 32, /* single elements, which need no search */
    LATER_MERGE = 8,
    /* Some rows get far more than their share of a scatter, as the commonest tokens do. */
    ENTRIES_IN_A_PART = 8,
    MOST_SCATTER_PARTS = 32
};

/* Adds the node with its sum in `parts` parts, which lead its first axis, and the sum of those. */
static weft_tensor sum_in_parts(weft_graph *graph, wf_node *node, int64_t parts) {
    node->attributes.parts = parts;
    weft_tensor partial = wf_add(graph, node);
    if (parts == 1)
        return partial;
    weft_tensor rows = weft_reshape(partial, WEFT_SHAPE(1, parts, node->count));
    return weft_reshape(wf_reduce(rows, WF_COMBINE_SUM, 1), node->shape);
}

static int64_t reduce_parts(const wf_target *target, const wf_node *x) {
    return target->is_host ? wf_cpu_reduce_parts(&x->shape) : wf_reduce_parts(target, &x->shape);
}

/* Of a matmul or a convolution; 1 for any other node. */
static int64_t product_parts(const wf_target *target, const wf_node *node) {
    if (target->is_host)
        return 1;
    if (node->op != WF_MATMUL || wf_suits_matvec(node))
        return wf_is_conv(node) ? wf_conv_parts(target, node) : 1;
    wf_product product = wf_product_of(node);
    return wf_choose_parts(target, &product);
}

static weft_tensor reduce_in_rounds(const wf_target *target, weft_tensor x, wf_combiner combiner) {
    do
        x = wf_reduce(x, combiner, reduce_parts(target, x));
    while (x->op != WF_FAILED && x->shape.dims[1] > 1);
    return x;
}

static weft_tensor sort(const wf_target *target, weft_tensor keys) {
    wf_node round = {.op = WF_MERGE, .inputs = {keys}};
    round.attributes =
        (wf_attributes){.length = 1, .step = target->is_host ? weft_dim(keys, 1) : FIRST_MERGE};
    for (;;) {
        weft_tensor sorted = wf_add(keys->graph, &round);
        round.attributes.length *= round.attributes.step;
        if (round.attributes.length >= weft_dim(keys, 1))
            return sorted;
        round.attributes.step = LATER_MERGE;
        round.inputs[0] = sorted;
        round.inputs[1] = wf_result(sorted, 1);
    }
}

static weft_tensor scatter_add(const wf_target *target, wf_node *node) {
    weft_tensor indices = node->inputs[1];
    weft_tensor sorted = sort(target, weft_reshape(indices, WEFT_SHAPE(1, indices->count)));
    int64_t parts =
        wf_min(indices->count / node->attributes.length / ENTRIES_IN_A_PART,
               wf_min(MOST_SCATTER_PARTS, target->max_binding_bytes / wf_bytes_of(node)));
    node->op = WF_SEGMENT_SUM;
    node->inputs[1] = sorted;
    node->inputs[2] = wf_result(sorted, 1);
    bool worthwhile = parts > 1 && target->device_class != WF_CLASS_CPU;
    return sum_in_parts(indices->graph, node, worthwhile ? parts : 1);
}

static void parallelize_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const wf_target *target = rewriter->context;
    const int64_t parts = product_parts(target, node);
    if (parts > 1) {
        results[0] = sum_in_parts(rewriter->graph, node, parts);
    } else if (node->op == WF_REDUCE) {
        results[0] = reduce_in_rounds(target, node->inputs[0], node->attributes.combiner);
    } else if (node->op == WF_SCATTER_ADD) {
        results[0] = scatter_add(target, node);
    } else if (node->op == WF_SORT) {
        results[0] = sort(target, node->inputs[0]);
        results[1] = wf_result(results[0], 1);
    } else {
        wf_keep(rewriter, node, results);
    }
}

bool wf_can_parallelize(const wf_node *node, const wf_target *target) {
    if (node->op == WF_REDUCE)
        return reduce_parts(target, node->inputs[0]) > 1;
    return node->op == WF_SCATTER_ADD || node->op == WF_SORT || product_parts(target, node) > 1;
}

weft_graph *wf_parallelize(const weft_graph *graph, const wf_target *target) {
    wf_target copy = *target;
    return wf_rewrite(graph, parallelize_node, &copy, NULL);
}

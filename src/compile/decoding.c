/* Decoding multiplies a few rows by each matrix of weights, and waits for launches as much as for
 * the weights. So such a product takes in the norm before it, and the gate beside it. */
#include "compile/passes.h"
#include "kernels/matmul/matvec.h"

enum {
    MOST_NORMED_ROWS = 2 /* each workgroup repeats the norm, a row at a time */
};

/* The op behind `x`, if that is an `op` whose elements x has in order. */
static const wf_node *made_by(const wf_node *x, wf_op op) {
    x = x ? wf_unshaped(x) : NULL;
    return x && x->op == op ? x : NULL;
}

static weft_tensor add_linear(weft_graph *graph, wf_node *node, wf_linear_fusion fusion) {
    node->op = WF_LINEAR;
    node->attributes.fusion = wf_arena_copy(&graph->arena, &fusion, sizeof fusion);
    return node->attributes.fusion ? wf_add(graph, node) : wf_out_of_memory(graph);
}

/* Inputs that do not count are a constant, which takes no binding. */
static weft_tensor linear_of(weft_graph *graph, wf_node *node) {
    const wf_node *shifted = made_by(node->inputs[0], WF_ADD);
    const wf_node *scaled = made_by(shifted ? shifted->inputs[0] : node->inputs[0], WF_MUL);
    const wf_node *norm = made_by(scaled ? scaled->inputs[0] : NULL, WF_STANDARDIZE);
    int64_t rows = node->shape.dims[1];
    wf_linear_fusion fusion = {norm && norm->shape.dims[0] == rows && rows <= MOST_NORMED_ROWS};
    weft_tensor none = weft_scalar(graph, 0);
    for (int i = WF_LINEAR_GATE; i <= WF_LINEAR_SHIFT; i++)
        node->inputs[i] = none;
    if (fusion.has_norm) {
        fusion.has_shift = shifted != NULL;
        node->attributes = norm->attributes;
        node->inputs[0] = norm->inputs[0];
        node->inputs[WF_LINEAR_SCALE] = scaled->inputs[1];
        node->inputs[WF_LINEAR_SHIFT] = shifted ? shifted->inputs[1] : none;
    }
    return add_linear(graph, node, fusion);
}

/* The product that `x` is GELU's or SiLU's of, or NULL. */
static const wf_node *gate_behind(const wf_node *x, wf_op *activation) {
    const wf_node *gelu = made_by(x, WF_GELU_TANH), *silu = made_by(x, WF_MUL);
    const wf_node *sigmoid = made_by(silu ? silu->inputs[1] : NULL, WF_SIGMOID);
    *activation = gelu ? WF_GELU_TANH : WF_SIGMOID;
    if (gelu)
        return made_by(gelu->inputs[0], WF_LINEAR);
    const wf_node *gate = made_by(sigmoid ? sigmoid->inputs[0] : NULL, WF_LINEAR);
    return gate && gate == wf_unshaped(silu->inputs[0]) ? gate : NULL;
}

static bool is_same_input(const wf_node *a, const wf_node *b) {
    return a == b || (wf_unshaped(a) && wf_unshaped(a) == wf_unshaped(b));
}

/* Whether two products differ only in the values of their weights. */
static bool are_twins(const wf_node *a, const wf_node *b) {
    const wf_linear_fusion *first = a->attributes.fusion, *second = b->attributes.fusion;
    if (first->gate || second->gate || first->has_norm != second->has_norm ||
        first->has_shift != second->has_shift || !wf_shape_equal(&a->shape, &b->shape) ||
        wf_storage_of(a->inputs[1])->storage != wf_storage_of(b->inputs[1])->storage)
        return false;
    return is_same_input(a->inputs[0], b->inputs[0]) &&
           a->attributes.centring == b->attributes.centring &&
           a->attributes.value == b->attributes.value &&
           (!first->has_norm ||
            is_same_input(a->inputs[WF_LINEAR_SCALE], b->inputs[WF_LINEAR_SCALE])) &&
           (!first->has_shift ||
            is_same_input(a->inputs[WF_LINEAR_SHIFT], b->inputs[WF_LINEAR_SHIFT]));
}

/* NULL unless the WF_MUL is activation(gate) * up. */
static weft_tensor gated_of(weft_graph *graph, const wf_node *node) {
    wf_op activation;
    const wf_node *gate = gate_behind(node->inputs[0], &activation);
    const wf_node *up = made_by(node->inputs[1], WF_LINEAR);
    if (!gate || !up || !are_twins(gate, up))
        return NULL;
    wf_node both = *up;
    both.inputs[WF_LINEAR_GATE] = gate->inputs[1];
    wf_linear_fusion fusion = *up->attributes.fusion;
    fusion.gate = activation;
    wf_view dense = wf_view_dense(node->count);
    return wf_add_view(add_linear(graph, &both, fusion), node->shape, &dense);
}

bool wf_is_linear(const wf_node *node, const wf_target *target) {
    return node->op == WF_MATMUL && wf_suits_linear(target, node);
}

static void fuse_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    results[0] = NULL;
    if (wf_is_linear(node, rewriter->context))
        results[0] = linear_of(rewriter->graph, node);
    else if (node->op == WF_MUL)
        results[0] = gated_of(rewriter->graph, node);
    if (!results[0])
        wf_keep(rewriter, node, results);
}

weft_graph *wf_fuse_linears(const weft_graph *graph, const wf_target *target) {
    wf_target copy = *target;
    return wf_rewrite(graph, fuse_node, &copy, NULL);
}

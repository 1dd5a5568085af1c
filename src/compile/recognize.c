/* Puts one op in the place of those that spell it out, as exported models do. A pattern whose
 * inside is used elsewhere, as by a gradient, is left alone. */
#include <math.h>

#include "compile/patterns.h"

/* ---- LayerNorm and RMSNorm ---- */

/* If the node is the mean of each row of a tensor [rows, length], that tensor; or NULL. */
static const wf_node *averaged_by(const wf_node *node) {
    double factor = 1;
    const wf_node *sum = wf_unscaled(node, &factor);
    if (sum->op != WF_REDUCE || sum->attributes.combiner != WF_COMBINE_SUM)
        return NULL;
    const int64_t *dims = sum->inputs[0]->shape.dims;
    return dims[2] == 1 && wf_is_about(factor * (double)dims[1], 1) ? sum->inputs[0] : NULL;
}

/* Whether the node is a broadcast that gives each element `length` times in a row. */
static bool spreads_over_rows(const wf_node *node, int64_t length) {
    if (node->op != WF_BROADCAST || node->inputs[0]->count * length != node->count)
        return false;
    int64_t spanned = 1;
    for (int axis = -1; spanned < length; axis--) {
        if (weft_dim(node->inputs[0], axis) != 1)
            return false;
        spanned *= node->shape.dims[node->shape.rank + axis];
    }
    return spanned == length;
}

static bool is_square(const wf_node *node, const wf_node *x) {
    if (node->op == WF_POW)
        return wf_bare(node->inputs[0]) == x && wf_is_constant(node->inputs[1], 2);
    return node->op == WF_MUL && wf_bare(node->inputs[0]) == x && wf_bare(node->inputs[1]) == x;
}

/* The node under the root, if `factor` is a root that `op` divides by; or NULL. */
static const wf_node *under_root(wf_op op, const wf_node *factor) {
    bool divides = op == WF_DIV;
    if (factor->op == WF_DIV && wf_is_constant(factor->inputs[0], 1)) {
        factor = wf_bare(factor->inputs[1]);
        divides = !divides;
    }
    return factor->op == (divides ? WF_SQRT : WF_RSQRT) ? wf_bare(factor->inputs[0]) : NULL;
}

/* x, if the node is x less the means of its rows; or NULL. */
static const wf_node *centred_by(const wf_node *node, int64_t length) {
    if (node->op != WF_SUB || !spreads_over_rows(wf_bare(node->inputs[1]), length))
        return NULL;
    const wf_node *rows = averaged_by(wf_bare(node->inputs[1])->inputs[0]);
    bool fits = rows && rows->shape.dims[1] == length && wf_bare(rows) == wf_bare(node->inputs[0]);
    return fits ? wf_bare(rows) : NULL;
}

static weft_tensor match_norm(const wf_rewriter *rewriter, const wf_facts *facts) {
    const wf_node *node = rewriter->original;
    if (node->op != WF_DIV && node->op != WF_MUL)
        return NULL;
    int second = node->op == WF_DIV || wf_bare(node->inputs[1])->op == WF_BROADCAST;
    const wf_node *x = wf_bare(node->inputs[!second]);
    const wf_node *spread = wf_bare(node->inputs[second]);
    if (spread->op != WF_BROADCAST || !wf_is_private(facts, node->inputs[second], spread))
        return NULL;
    const wf_node *sum = under_root(node->op, wf_bare(spread->inputs[0]));
    if (!sum || sum->op != WF_ADD || sum->inputs[1]->op != WF_CONSTANT)
        return NULL;
    double epsilon = sum->inputs[1]->attributes.value;
    const wf_node *squares = averaged_by(sum->inputs[0]);
    if (!squares || !is_square(wf_bare(squares), x) || !(epsilon >= 0) ||
        !spreads_over_rows(spread, squares->shape.dims[1]))
        return NULL;
    weft_shape shape = wf_shape_front(&squares->shape, 2);
    const wf_node *uncentred = centred_by(x, shape.dims[1]);
    weft_tensor rows = weft_reshape(wf_replacement(rewriter, uncentred ? uncentred : x), shape);
    wf_attributes given = {.centring = uncentred ? WF_ABOUT_MEAN : WF_ABOUT_ZERO, .value = epsilon};
    return wf_add(rewriter->graph,
                  &(wf_node){.op = WF_STANDARDIZE, .inputs = {rows}, .attributes = given});
}

/* ---- Attention ---- */

static bool is_full_product(const wf_node *node) {
    return node->op == WF_MATMUL && node->attributes.triangle == WF_FULL;
}

/* One operand of the scores, with any factor of it moved to `scale`. */
static weft_tensor unscaled_operand(const wf_rewriter *rewriter, const wf_node *operand,
                                    double *scale) {
    return weft_reshape(wf_replacement(rewriter, wf_unscaled(operand, scale)), operand->shape);
}

/* The scores before a boolean or an additive mask, if they have one. */
static const wf_node *unmasked(const wf_facts *facts, const wf_node *scores, const wf_node **mask) {
    const wf_node *node = wf_bare(scores);
    const bool hides = node->op == WF_WHERE && wf_is_constant(node->inputs[2], -INFINITY);
    *mask = NULL;
    if ((!hides && node->op != WF_ADD) || !wf_is_private(facts, scores, node))
        return scores;
    double scale = 1;
    const bool is_second = hides || !is_full_product(wf_unscaled(node->inputs[0], &scale));
    *mask = node->inputs[!is_second];
    return node->inputs[is_second];
}

static weft_tensor match_attention(const wf_rewriter *rewriter, const wf_facts *facts) {
    const wf_node *node = rewriter->original;
    if (!is_full_product(node))
        return NULL;
    const weft_shape *shape = &node->inputs[0]->shape;
    const wf_node *softmax = wf_bare(node->inputs[0]);
    if (softmax->op != WF_SOFTMAX || softmax->shape.dims[1] != shape->dims[2] ||
        !wf_is_private(facts, node->inputs[0], softmax))
        return NULL;
    const wf_node *mask;
    const wf_node *scores = unmasked(facts, softmax->inputs[0], &mask);
    double scale = 1;
    const wf_node *product = wf_unscaled(scores, &scale);
    if (!is_full_product(product) || !wf_shape_equal(&product->shape, shape) ||
        !wf_is_private(facts, scores, product))
        return NULL;
    weft_tensor query = unscaled_operand(rewriter, product->inputs[0], &scale);
    weft_tensor key = weft_transpose(unscaled_operand(rewriter, product->inputs[1], &scale), 1, 2);
    if (scale < 0 || !isnormal((float)scale))
        return NULL;
    const weft_attention_options options = {
        .scale = scale, .mask = mask ? weft_reshape(wf_replacement(rewriter, mask), *shape) : NULL};
    return weft_attention(query, key, wf_replacement(rewriter, node->inputs[1]), &options);
}

/* ---- Enlarging by a whole factor: a gather that takes each row several times is a view. ---- */

static weft_tensor match_repeats(const wf_rewriter *rewriter, const wf_facts *facts) {
    (void)facts;
    const wf_node *node = rewriter->original;
    if (node->op != WF_GATHER || wf_bare(node->inputs[1])->op != WF_DATA)
        return NULL;
    const int32_t *indices = wf_bare(node->inputs[1])->attributes.elements;
    const int64_t *dims = node->inputs[0]->shape.dims;
    int64_t times = node->inputs[1]->count / dims[1];
    if (times * dims[1] != node->inputs[1]->count)
        return NULL;
    for (int64_t i = 0; i < node->inputs[1]->count; i++)
        if (indices[i] != i / times)
            return NULL;
    weft_tensor rows = weft_reshape(wf_replacement(rewriter, node->inputs[0]),
                                    WEFT_SHAPE(dims[0] * dims[1], 1, dims[2]));
    return weft_broadcast(rows, WEFT_SHAPE(dims[0] * dims[1], times, dims[2]));
}

weft_graph *wf_recognize(const weft_graph *graph, const wf_target *target) {
    static wf_matcher *const matchers[] = {wf_match_activation, match_norm, match_attention,
                                           match_repeats, NULL};
    (void)target;
    return wf_rewrite_matches(graph, matchers);
}

/* The gradient of each primitive, traced with the ops themselves. Where a rule can use the result
 * or the input, it takes the result, which the next op most often keeps alive anyway. */
#include <math.h>

#include "graph/ops/compose.h"
#include "graph/ops/custom.h"
#include "graph/rules.h"
#include "graph/scores.h"

#define RULE(name)                                                                                 \
    weft_tensor wf_grad_##name(weft_tensor node, weft_tensor upstream, int index WF_MAYBE_UNUSED)

static weft_tensor only_where(weft_tensor condition, weft_tensor x) {
    return weft_where(condition, x, weft_full_like(x, 0));
}

weft_tensor wf_no_gradient(weft_tensor node WF_MAYBE_UNUSED, weft_tensor upstream WF_MAYBE_UNUSED,
                           int index WF_MAYBE_UNUSED) {
    return NULL;
}

weft_tensor wf_pass_gradient(weft_tensor node WF_MAYBE_UNUSED, weft_tensor upstream,
                             int index WF_MAYBE_UNUSED) {
    return upstream;
}

RULE(reshape) {
    return weft_reshape(upstream, node->inputs[0]->shape);
}

RULE(permute) {
    weft_axes inverse = {node->shape.rank};
    for (int i = 0; i < inverse.rank; i++)
        inverse.dims[node->attributes.list[i]] = i;
    return weft_permute(upstream, inverse);
}

RULE(slice) {
    const wf_attributes *slice = &node->attributes;
    if (slice->step == -1 && node->count == node->inputs[0]->count)
        return weft_flip(upstream, (int)slice->axis);
    return wf_place(weft_full_like(node->inputs[0], 0), upstream, (int)slice->axis, slice->start,
                    slice->step);
}

RULE(broadcast) {
    const weft_shape *from = &node->inputs[0]->shape;
    int added = node->shape.rank - from->rank;
    weft_axes repeated = {0};
    for (int axis = 0; axis < node->shape.rank; axis++)
        if (axis < added || from->dims[axis - added] == 1)
            repeated = wf_shape_append(repeated, axis);
    return weft_reshape(weft_sum(upstream, repeated, true), *from);
}

RULE(with_slope) {
    return index == 1 ? weft_mul(upstream, node->inputs[2]) : NULL;
}

RULE(neg) {
    (void)node;
    return weft_neg(upstream);
}

RULE(abs) {
    weft_tensor x = node->inputs[0];
    weft_tensor zero = weft_full_like(x, 0);
    return weft_where(weft_less(x, zero), weft_neg(upstream),
                      only_where(weft_greater(x, zero), upstream));
}

RULE(sqrt) {
    return weft_div(upstream, weft_mul_scalar(node, 2));
}

RULE(rsqrt) {
    return weft_mul(upstream, weft_mul(weft_square(node), weft_mul_scalar(node, -0.5)));
}

RULE(exp) {
    return weft_mul(upstream, node);
}

RULE(log) {
    return weft_div(upstream, node->inputs[0]);
}

RULE(expm1) {
    return weft_mul(upstream, weft_exp(node->inputs[0]));
}

RULE(log1p) {
    return weft_div(upstream, weft_add_scalar(node->inputs[0], 1));
}

RULE(erf) {
    weft_tensor bell = weft_exp(weft_neg(weft_square(node->inputs[0])));
    return weft_mul(upstream, weft_mul_scalar(bell, 2 / sqrt(WF_PI)));
}

RULE(sin) {
    return weft_mul(upstream, weft_cos(node->inputs[0]));
}

RULE(cos) {
    return weft_mul(upstream, weft_neg(weft_sin(node->inputs[0])));
}

RULE(tanh) {
    return weft_mul(upstream, wf_one_minus(weft_square(node)));
}

RULE(sigmoid) {
    return weft_mul(upstream, weft_mul(node, wf_one_minus(node)));
}

RULE(relu) {
    return only_where(weft_greater(node, weft_full_like(node, 0)), upstream);
}

RULE(gelu) {
    wf_op slope = node->op == WF_GELU ? WF_GELU_SLOPE : WF_GELU_TANH_SLOPE;
    return weft_mul(upstream, wf_unary(slope, node->inputs[0]));
}

RULE(sub) {
    (void)node;
    return index == 0 ? upstream : weft_neg(upstream);
}

RULE(mul) {
    return weft_mul(upstream, node->inputs[1 - index]);
}

RULE(div) {
    weft_tensor share = weft_div(upstream, node->inputs[1]);
    return index == 0 ? share : weft_neg(weft_mul(share, node));
}

RULE(fmod) {
    if (index == 0)
        return upstream;
    weft_tensor times = weft_round(weft_div(weft_sub(node->inputs[0], node), node->inputs[1]));
    return weft_neg(weft_mul(upstream, times));
}

/* Where the power is constant in one operand, the formula would give 0 times infinity. */
RULE(pow) {
    weft_tensor base = node->inputs[0];
    weft_tensor exponent = node->inputs[1];
    weft_tensor zero = weft_full_like(node, 0);
    weft_tensor flat =
        index == 0 ? weft_equal(exponent, zero)
                   : weft_logical_and(weft_equal(base, zero), weft_greater_equal(exponent, zero));
    weft_tensor slope = index == 0
                            ? weft_mul(exponent, weft_pow(base, weft_add_scalar(exponent, -1)))
                            : weft_mul(node, weft_log(base));
    return weft_where(flat, zero, weft_mul(upstream, slope));
}

RULE(atan2) {
    weft_tensor y = node->inputs[0];
    weft_tensor x = node->inputs[1];
    weft_tensor squares = weft_add(weft_square(x), weft_square(y));
    weft_tensor slope = weft_div(index == 0 ? x : weft_neg(y), squares);
    return weft_where(wf_is(squares, 0), weft_full_like(x, 0), weft_mul(upstream, slope));
}

/* Equal operands of a minimum or a maximum get half each. */
RULE(extreme) {
    return weft_where(weft_equal(node->inputs[0], node->inputs[1]), weft_mul_scalar(upstream, 0.5),
                      only_where(weft_equal(node->inputs[index], node), upstream));
}

RULE(where) {
    weft_tensor zero = weft_full_like(upstream, 0);
    return weft_where(node->inputs[0], index == 1 ? upstream : zero, index == 1 ? zero : upstream);
}

RULE(gather) {
    wf_attributes attributes = {.length = node->inputs[0]->shape.dims[1], .parts = 1};
    return wf_add(node->graph, &(wf_node){.op = WF_SCATTER_ADD,
                                          .inputs = {upstream, node->inputs[1]},
                                          .attributes = attributes});
}

RULE(scatter_add) {
    return weft_gather(upstream, 1, node->inputs[1]);
}

RULE(place) {
    weft_tensor part = node->inputs[1];
    int64_t start = node->attributes.start;
    int64_t step = node->attributes.step;
    /* What goes back to a constant is dropped, so it need not be zeroed first. */
    if (index == 0 && node->attributes.covers_constant)
        return upstream;
    if (index == 0)
        return wf_place(upstream, weft_full_like(part, 0), 1, start, step);
    return wf_add(node->graph, &(wf_node){.op = WF_SLICE,
                                          .shape = part->shape,
                                          .inputs = {upstream},
                                          .attributes = {.axis = 1, .start = start, .step = step}});
}

/* Elements that tie for a minimum or a maximum share its gradient. */
RULE(reduce) {
    weft_tensor x = node->inputs[0];
    if (node->attributes.combiner == WF_COMBINE_SUM)
        return weft_broadcast(upstream, x->shape);
    if (node->attributes.combiner == WF_COMBINE_PRODUCT) {
        weft_tensor before = weft_cumulative_product(x, 1, &(weft_scan_options){.exclusive = true});
        weft_tensor after =
            weft_cumulative_product(x, 1, &(weft_scan_options){.exclusive = true, .reverse = true});
        return weft_mul(upstream, weft_mul(before, after));
    }
    weft_tensor ties = weft_cast(weft_equal(x, node), WEFT_F32);
    return weft_mul(ties, weft_div(upstream, wf_reduce(ties, WF_COMBINE_SUM, 1)));
}

static weft_tensor sums_from_the_end(weft_tensor x) {
    return weft_cumulative_sum(x, 1, &(weft_scan_options){.reverse = true});
}

/* A factor is divided out of the products that it is in. The first zero of a row is replaced by 1
 * instead, and the later ones make no difference. */
RULE(scan) {
    weft_tensor x = node->inputs[0];
    if (node->attributes.combiner == WF_COMBINE_SUM)
        return sums_from_the_end(upstream);
    weft_tensor is_zero = wf_is(x, 0);
    weft_tensor zeros = weft_cumulative_sum(weft_cast(is_zero, WEFT_I32), 1, NULL);
    weft_tensor is_first = weft_logical_and(is_zero, wf_is(zeros, 1));
    weft_tensor without = weft_cumulative_product(wf_fill(x, is_first, 1), 1, NULL);
    weft_tensor shares = sums_from_the_end(weft_mul(upstream, node));
    return weft_where(is_first, sums_from_the_end(weft_mul(upstream, without)),
                      weft_div(shares, wf_fill(x, is_zero, 1)));
}

/* Whether the tensor is the transpose of one in memory, as a linear layer's weight is. */
static bool is_transposed(weft_tensor x) {
    while (x->op == WF_RESHAPE)
        x = x->inputs[0];
    int last = x->shape.rank - 1;
    return x->op == WF_PERMUTE && last > 0 && x->attributes.list[last - 1] == last;
}

RULE(matmul) {
    weft_tensor other = weft_transpose(node->inputs[1 - index], 1, 2);
    weft_tensor left = index == 0 ? upstream : other;
    weft_tensor right = index == 0 ? other : upstream;
    if (!is_transposed(node->inputs[index]))
        return wf_matmul(left, right, WF_FULL);
    /* (L R)^T = R^T L^T is written in the order in which the operand itself is stored. */
    return weft_transpose(
        wf_matmul(weft_transpose(right, 1, 2), weft_transpose(left, 1, 2), WF_FULL), 1, 2);
}

RULE(softmax) {
    weft_tensor mean = weft_sum(weft_mul(upstream, node), WEFT_AXES(1), true);
    return weft_mul(node, weft_sub(upstream, mean));
}

RULE(standardize) {
    return wf_add(node->graph, &(wf_node){.op = WF_STANDARDIZE_GRADIENT,
                                          .inputs = {upstream, node, wf_result(node, 1)},
                                          .attributes.centring = node->attributes.centring});
}

RULE(cross_entropy) {
    weft_tensor logits = node->inputs[0];
    weft_tensor targets = weft_broadcast(node->inputs[1], logits->shape);
    weft_tensor chosen = weft_equal(wf_axis_index(node->graph, logits->shape, 1), targets);
    weft_tensor chances =
        weft_mul(weft_exp(weft_sub(logits, wf_result(node, 1))), wf_result(node, 2));
    return weft_mul(weft_sub(chances, weft_cast(chosen, WEFT_F32)), upstream);
}

/* The gradient of the scores, which only an additive mask that is learned needs in memory. */
static weft_tensor to_scores(weft_tensor node, weft_tensor upstream) {
    weft_tensor weights =
        weft_softmax(wf_where_visible(node, wf_attention_scores(node), -INFINITY), -1);
    weft_tensor to_weights =
        weft_mul(weft_matmul(upstream, weft_transpose(node->inputs[WF_VALUE], -2, -1)),
                 node->inputs[WF_DROPOUT]);
    weft_tensor mean = weft_sum(weft_mul(weights, to_weights), WEFT_AXES(-1), true);
    return weft_mul(weights, weft_sub(to_weights, mean));
}

/* The query, the key and the value trace the same node, and the compiler merges them. */
RULE(attention) {
    if (index > WF_VALUE)
        return index == WF_MASK && wf_adds_mask(node) ? to_scores(node, upstream) : NULL;
    wf_node gradient = *node;
    gradient.op = WF_ATTENTION_GRADIENT;
    gradient.inputs[node->input_count] = node;
    gradient.inputs[node->input_count + 1] = wf_result(node, 1);
    gradient.inputs[node->input_count + 2] = upstream;
    return wf_result(wf_add(node->graph, &gradient), index);
}

RULE(custom) {
    const weft_custom_kernel *kernel = &node->attributes.custom->given;
    if (!kernel->gradient)
        return wf_mistake(node->graph, WEFT_ERROR_UNSUPPORTED,
                          "%s: the loss depends on this kernel, which has no gradient",
                          kernel->name);
    return kernel->gradient(node->inputs, node, upstream, index, kernel->user);
}

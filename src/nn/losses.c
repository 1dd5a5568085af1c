#include "graph/ops/compose.h"
#include "weft/nn.h"

/* PyTorch's bounds, which keep binary cross-entropy and its slope finite at chances of 0 and 1. */
#define LEAST_LOG (-100)
#define LEAST_VARIANCE 1e-12

/* `count` is what a mean divides by. */
static weft_tensor reduce(const char *op, weft_tensor losses, weft_reduction reduction,
                          weft_tensor count) {
    WF_OPERANDS(op, losses, count);
    if ((unsigned)reduction > WEFT_REDUCE_NONE)
        return wf_mistake(losses->graph, WEFT_ERROR_ARGUMENT,
                          "%s: reduction is not a weft_reduction", op);
    if (reduction == WEFT_REDUCE_NONE)
        return losses;
    weft_tensor total = weft_sum(losses, WEFT_ALL_AXES, false);
    if (reduction == WEFT_REDUCE_SUM)
        return total;
    return weft_div(total, weft_maximum(count, weft_scalar(losses->graph, 1)));
}

/* Broadcasting [n, 1] against [n] would give a loss that means nothing. */
static bool check_pair(const char *op, const char *argument, weft_tensor x, weft_tensor target) {
    if (!wf_shape_equal(&x->shape, &target->shape))
        wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: the %s %s and the target %s differ in shape",
                   op, argument, wf_shape_text(&x->shape).text, wf_shape_text(&target->shape).text);
    return x->graph->status == WEFT_OK && wf_check_dtype(op, argument, x, WEFT_F32) &&
           wf_check_dtype(op, "target", target, WEFT_F32);
}

weft_tensor weft_mse(weft_tensor prediction, weft_tensor target) {
    WF_OPERANDS("mse", prediction, target);
    WF_CHECK(target, check_pair("mse", "prediction", prediction, target));
    return weft_mean(weft_square(weft_sub(prediction, target)), WEFT_ALL_AXES, false);
}

/* ---- Cross-entropy ---- */

static bool check_cross_entropy(weft_tensor logits, weft_tensor targets,
                                const weft_cross_entropy_options *options) {
    const char *op = "cross_entropy";
    weft_graph *graph = logits->graph;
    int last = -1;
    if (!wf_check_dtype(op, "logits", logits, WEFT_F32) ||
        !wf_check_dtype(op, "targets", targets, WEFT_I32) || !wf_check_axis(op, logits, &last))
        return false;
    weft_shape positions = wf_shape_front(&logits->shape, last);
    if (!wf_shape_equal(&positions, &targets->shape))
        wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: the logits %s need targets %s, not %s", op,
                   wf_shape_text(&logits->shape).text, wf_shape_text(&positions).text,
                   wf_shape_text(&targets->shape).text);
    else if (!(options->label_smoothing >= 0 && options->label_smoothing <= 1))
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: label_smoothing must be from 0 to 1, not %g",
                   op, options->label_smoothing);
    else if (options->mask && wf_check_dtype(op, "mask", options->mask, WEFT_BOOL))
        wf_check_broadcast(op, "mask", options->mask, positions);
    return graph->status == WEFT_OK;
}

static weft_tensor positions_that_count(weft_tensor targets, int64_t classes,
                                        const weft_cross_entropy_options *options) {
    weft_tensor counts = weft_logical_and(weft_greater_equal(targets, weft_full_like(targets, 0)),
                                          wf_below(targets, (double)classes));
    if (options->has_ignore_index)
        counts = weft_logical_and(counts, weft_logical_not(wf_is(targets, options->ignore_index)));
    return options->mask ? weft_logical_and(counts, options->mask) : counts;
}

/* What a loss against the uniform distribution has more than one against the target: the target's
 * logit less the mean logit, for a WF_CROSS_ENTROPY node. Both are taken from the greatest logit,
 * since large ones would cancel badly. */
static weft_tensor target_above_mean(weft_tensor node) {
    weft_tensor logits = weft_sub(node->inputs[0], weft_stop_gradient(wf_result(node, 1)));
    int64_t classes = weft_dim(node->inputs[0], 1);
    weft_tensor shares = weft_add_scalar(weft_one_hot(wf_flatten(node->inputs[1]), classes),
                                         -1 / (double)wf_max(classes, 1));
    return weft_sum(weft_mul(logits, shares), WEFT_AXES(1), true);
}

weft_tensor weft_cross_entropy(weft_tensor logits, weft_tensor targets,
                               const weft_cross_entropy_options *options) {
    const weft_cross_entropy_options given = options ? *options : (weft_cross_entropy_options){0};
    WF_OPERANDS("cross_entropy", logits, targets, given.mask ? given.mask : targets);
    WF_CHECK(logits, check_cross_entropy(logits, targets, &given));
    wf_node node = {
        .op = WF_CROSS_ENTROPY,
        .inputs = {wf_as_rows(logits), weft_reshape(targets, WEFT_SHAPE(targets->count, 1))}};
    weft_tensor rows = wf_add(logits->graph, &node);
    WF_OPERANDS("cross_entropy", rows);
    if (given.label_smoothing > 0)
        rows = weft_add(rows, weft_mul_scalar(target_above_mean(rows), given.label_smoothing));
    weft_tensor losses = weft_reshape(rows, targets->shape);
    weft_tensor counts = positions_that_count(targets, weft_dim(logits, -1), &given);
    return reduce("cross_entropy", weft_where(counts, losses, weft_full_like(losses, 0)),
                  given.reduction, weft_sum(weft_cast(counts, WEFT_F32), WEFT_ALL_AXES, false));
}

/* ---- Binary cross-entropy ---- */

/* From the logs of the chances of a 1 and of a 0. */
static weft_tensor binary_loss(const char *op, weft_tensor log_yes, weft_tensor log_no,
                               weft_tensor target, const weft_binary_loss_options *options) {
    const weft_binary_loss_options given = options ? *options : (weft_binary_loss_options){0};
    weft_tensor positive_weight = given.positive_weight;
    if (positive_weight) {
        WF_OPERANDS(op, target, positive_weight);
        WF_TYPES(op, positive_weight, WF_FLOATS);
        WF_CHECK(target, wf_check_broadcast(op, "positive_weight", positive_weight, target->shape));
        log_yes = weft_mul(log_yes, positive_weight);
    }
    weft_tensor gains = weft_add(weft_mul(target, log_yes), weft_mul(wf_one_minus(target), log_no));
    return reduce(op, weft_neg(gains), given.reduction,
                  weft_scalar(target->graph, (double)target->count));
}

weft_tensor weft_binary_cross_entropy(weft_tensor chance, weft_tensor target,
                                      const weft_binary_loss_options *options) {
    const char *op = "binary_cross_entropy";
    WF_OPERANDS(op, chance, target);
    WF_CHECK(target, check_pair(op, "chance", chance, target));
    weft_tensor rest = wf_one_minus(chance);
    weft_tensor variance = weft_mul(chance, rest);
    variance = weft_maximum(variance, weft_full_like(chance, LEAST_VARIANCE));
    weft_tensor log_yes = wf_fill(weft_log(chance), wf_is(chance, 0), LEAST_LOG);
    weft_tensor log_no = wf_fill(weft_log1p(weft_neg(chance)), wf_is(chance, 1), LEAST_LOG);
    return binary_loss(op, wf_with_slope(log_yes, chance, weft_div(rest, variance)),
                       wf_with_slope(log_no, chance, weft_div(weft_neg(chance), variance)), target,
                       options);
}

weft_tensor weft_binary_cross_entropy_with_logits(weft_tensor logit, weft_tensor target,
                                                  const weft_binary_loss_options *options) {
    const char *op = "binary_cross_entropy_with_logits";
    WF_OPERANDS(op, logit, target);
    WF_CHECK(target, check_pair(op, "logit", logit, target));
    return binary_loss(op, weft_log_sigmoid(logit), weft_log_sigmoid(weft_neg(logit)), target,
                       options);
}

#include "graph/graph.h"
#include "weft/nn.h"

weft_tensor weft_cross_entropy(weft_tensor logits, weft_tensor targets,
                               const weft_cross_entropy_options *options) {
    WF_OPERANDS("cross_entropy", logits, targets);
    weft_graph *graph = logits->graph;
    int last = -1;
    if (!wf_check_dtype("cross_entropy", "logits", logits, WEFT_F32) ||
        !wf_check_dtype("cross_entropy", "targets", targets, WEFT_I32) ||
        !wf_check_axis("cross_entropy", logits, &last))
        return &graph->failed;
    weft_shape positions = wf_shape_front(&logits->shape, last);
    if (!wf_shape_equal(&positions, &targets->shape))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "cross_entropy: the logits %s need targets %s, not %s",
                          wf_shape_text(&logits->shape).text, wf_shape_text(&positions).text,
                          wf_shape_text(&targets->shape).text);

    int64_t classes = weft_dim(logits, last);
    wf_node node = {.op = WF_CROSS_ENTROPY,
                    .inputs = {weft_reshape(logits, WEFT_SHAPE(targets->count, classes)),
                               weft_reshape(targets, WEFT_SHAPE(targets->count, 1))}};
    weft_tensor losses = weft_reshape(wf_add(graph, &node), positions);
    weft_tensor counts =
        weft_logical_and(weft_greater_equal(targets, weft_full_like(targets, 0)),
                         weft_less(targets, weft_full_like(targets, (double)classes)));
    losses = weft_where(counts, losses, weft_full_like(losses, 0));

    weft_reduction reduction = options ? options->reduction : WEFT_REDUCE_MEAN;
    if (reduction == WEFT_REDUCE_NONE)
        return losses;
    weft_tensor total = weft_sum(losses, WEFT_ALL_AXES, false);
    if (reduction == WEFT_REDUCE_SUM)
        return total;
    weft_tensor counted = weft_sum(weft_cast(counts, WEFT_F32), WEFT_ALL_AXES, false);
    return weft_div(total, weft_maximum(counted, weft_scalar(graph, 1)));
}

weft_tensor weft_mse(weft_tensor prediction, weft_tensor target) {
    WF_OPERANDS("mse", prediction, target);
    /* Broadcasting [n, 1] against [n] would give a loss that means nothing. */
    if (!wf_shape_equal(&prediction->shape, &target->shape))
        return wf_mistake(prediction->graph, WEFT_ERROR_SHAPE,
                          "mse: the prediction %s and the target %s differ in shape",
                          wf_shape_text(&prediction->shape).text,
                          wf_shape_text(&target->shape).text);
    return weft_mean(weft_square(weft_sub(prediction, target)), WEFT_ALL_AXES, false);
}

/* The primitives that slide a window: their builders, shapes and gradients. The three convolutions
 * are the three derivatives of one sum, so the gradients of each are the other two. */
#include "graph/window.h"

#include "graph/rules.h"

bool wf_is_pointwise(const wf_window *window) {
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
        if (window->kernel[axis] != 1 || window->stride[axis] != 1 || window->padding[axis] != 0 ||
            window->input[axis] != window->output[axis])
            return false;
    return true;
}

static weft_tensor add(wf_op op, weft_tensor first, weft_tensor second, const wf_window *window) {
    WF_OPERANDS(wf_ops[op].name, first, second ? second : first);
    wf_window *copy = wf_arena_copy(&first->graph->arena, window, sizeof *window);
    if (!copy)
        return wf_out_of_memory(first->graph);
    /* As one long row, more sizes are whole vectors. */
    if (wf_is_pointwise(window))
        for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
            copy->input[axis] = copy->output[axis] =
                axis == WF_ROW_AXIS ? wf_volume(window->input) : 1;
    wf_node node = {
        .op = op, .inputs = {first, second}, .attributes = {.parts = 1, .window = copy}};
    return wf_add(first->graph, &node);
}

weft_tensor wf_conv(weft_tensor x, weft_tensor weight, const wf_window *window) {
    return add(WF_CONV, x, weight, window);
}

weft_tensor wf_dilate(weft_tensor x, weft_tensor weight, const wf_window *window) {
    return add(WF_DILATE, x, weight, window);
}

/* With no stride it is a convolution with each kernel turned round. */
static weft_tensor transposed_as_conv(weft_tensor y, weft_tensor grouped, const wf_window *window) {
    wf_window back = *window;
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++) {
        back.input[axis] = window->output[axis];
        back.output[axis] = window->input[axis];
        back.padding[axis] =
            (window->kernel[axis] - 1) * window->dilation[axis] - window->padding[axis];
    }
    int64_t channels = weft_dim(grouped, 2);
    weft_tensor turned = weft_slice(weft_transpose(grouped, 1, 2), 3, -1, INT64_MIN, -1);
    turned = weft_reshape(
        turned, WEFT_SHAPE(window->groups * channels, weft_dim(grouped, 1), weft_dim(grouped, 3)));
    return wf_conv(y, channels > 1 ? wf_unary(WF_COPY, turned) : turned, &back);
}

/* Weights are small beside images, so they are copied into the order in which they are read. */
weft_tensor wf_conv_transposed(weft_tensor y, weft_tensor weight, const wf_window *window) {
    WF_OPERANDS("conv_transposed", y, weight);
    const int64_t *dims = weight->shape.dims;
    if (window->stride[0] == 1 && window->stride[1] == 1 && window->stride[2] == 1) {
        weft_shape grouped = WEFT_SHAPE(window->groups, dims[0] / window->groups, dims[1], dims[2]);
        return transposed_as_conv(y, weft_reshape(weight, grouped), window);
    }
    if (dims[1] > 1 && dims[2] > 1)
        weight = weft_transpose(wf_unary(WF_COPY, weft_transpose(weight, 1, 2)), 1, 2);
    return add(WF_CONV_TRANSPOSED, y, weight, window);
}

bool wf_infer_window(wf_node *node) {
    const wf_window *window = node->attributes.window;
    const int64_t *first = node->inputs[0]->shape.dims;
    weft_shape shape = WEFT_SHAPE(first[0], first[1], wf_volume(window->output));
    if (node->op == WF_CONV)
        shape.dims[1] = weft_dim(node->inputs[1], 0);
    if (node->op == WF_CONV_TRANSPOSED)
        shape.dims[1] = weft_dim(node->inputs[1], 1) * window->groups;
    if (node->op == WF_CONV_TRANSPOSED || node->op == WF_DILATE_GRADIENT)
        shape.dims[2] = wf_volume(window->input);
    if (node->op == WF_CONV_WEIGHTS)
        shape = WEFT_SHAPE(first[1], weft_dim(node->inputs[1], 1) / window->groups,
                           wf_volume(window->kernel));
    if (node->attributes.has_channels_last) {
        const int64_t *second = node->inputs[1]->shape.dims;
        shape = node->op == WF_CONV_WEIGHTS ? WEFT_SHAPE(first[2], shape.dims[2], second[2])
                                            : WEFT_SHAPE(first[0], shape.dims[2], second[0]);
    }
    shape.dims[0] *= node->attributes.parts;
    node->dtype = WEFT_F32;
    node->shape = shape;
    return true;
}

weft_tensor wf_grad_conv(weft_tensor node, weft_tensor upstream, int index) {
    const wf_window *window = node->attributes.window;
    weft_tensor other = node->inputs[1 - index];
    if (node->op == WF_CONV)
        return index == 0 ? wf_conv_transposed(upstream, other, window)
                          : add(WF_CONV_WEIGHTS, upstream, other, window);
    if (node->op == WF_CONV_TRANSPOSED)
        return index == 0 ? wf_conv(upstream, other, window)
                          : add(WF_CONV_WEIGHTS, other, upstream, window);
    return index == 0 ? wf_conv(other, upstream, window)
                      : wf_conv_transposed(other, upstream, window);
}

weft_tensor wf_grad_dilate(weft_tensor node, weft_tensor upstream, int index) {
    weft_tensor choices = wf_result(node, 1);
    if (index == 0)
        return add(WF_DILATE_GRADIENT, upstream, choices, node->attributes.window);
    weft_shape spread = WEFT_SHAPE(weft_dim(node, 0), weft_dim(node, 1), 1, weft_dim(node, 2));
    int64_t taps = wf_volume(node->attributes.window->kernel);
    weft_tensor chosen = weft_equal(weft_reshape(choices, spread),
                                    wf_axis_index(node->graph, WEFT_SHAPE(taps, 1), 0));
    weft_tensor shares =
        weft_where(chosen, weft_reshape(upstream, spread), weft_scalar(node->graph, 0));
    return weft_reshape(weft_sum(shares, WEFT_AXES(0, 3), false), node->inputs[1]->shape);
}

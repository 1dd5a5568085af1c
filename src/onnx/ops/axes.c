/* The changes of shape that many builders make. */
#include "onnx/call.h"

weft_axes wf_onnx_axes_between(int first, int end) {
    weft_axes axes = {0};
    for (int axis = first; axis < end; axis++)
        axes = wf_shape_append(axes, axis);
    return axes;
}

weft_shape wf_onnx_sizes_between(weft_shape front, weft_tensor x, int first, int end) {
    for (int axis = first; axis < end; axis++)
        front = wf_shape_append(front, weft_dim(x, axis));
    return front;
}

weft_tensor wf_onnx_unsqueeze(weft_tensor x, int axis) {
    weft_shape front = wf_shape_append(wf_onnx_sizes_between(WEFT_SCALAR, x, 0, axis), 1);
    return weft_reshape(x, wf_onnx_sizes_between(front, x, axis, x->shape.rank));
}

weft_tensor wf_onnx_squeeze(weft_tensor x, int axis) {
    weft_shape front = wf_onnx_sizes_between(WEFT_SCALAR, x, 0, axis);
    return weft_reshape(x, wf_onnx_sizes_between(front, x, axis + 1, x->shape.rank));
}

weft_tensor wf_onnx_pick(weft_tensor x, int axis, int64_t index) {
    return wf_onnx_squeeze(weft_slice(x, axis, index, index + 1, 1), axis);
}

weft_tensor wf_onnx_as_matrix(weft_tensor x, int axis) {
    return weft_reshape(x, WEFT_SHAPE(wf_shape_span(&x->shape, 0, axis),
                                      wf_shape_span(&x->shape, axis, x->shape.rank)));
}

weft_tensor wf_onnx_along(weft_tensor list, int axis, int rank) {
    weft_shape shape = WEFT_SHAPE(list->count);
    while (shape.rank < rank - axis)
        shape = wf_shape_append(shape, 1);
    return weft_reshape(list, shape);
}

weft_tensor wf_onnx_move_axis(weft_tensor x, int from, int to) {
    for (int step = from < to ? 1 : -1; from != to; from += step)
        x = weft_transpose(x, from, from + step);
    return x;
}

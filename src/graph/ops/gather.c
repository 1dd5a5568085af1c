/* Gathers, and the rows that each kind of index picks. */
#include "graph/ops/picks.h"

static wf_picks failed_picks(weft_tensor x) {
    return (wf_picks){.rows = &x->graph->failed};
}

static weft_shape with_axes(weft_shape shape, const weft_shape *from, int first, int end) {
    for (int axis = first; axis < end; axis++)
        shape = wf_shape_append(shape, from->dims[axis]);
    return shape;
}

static weft_tensor is_outside(weft_tensor indices, int64_t size) {
    return weft_logical_or(wf_below(indices, 0), wf_above(indices, (double)size - 1));
}

wf_picks wf_pick_slices(const char *op, weft_tensor x, int axis, weft_tensor indices) {
    if (!wf_check_axis(op, x, &axis) || !wf_check_types(op, "indices", indices, WF_INTEGERS))
        return failed_picks(x);
    weft_shape shape = wf_shape_front(&x->shape, axis);
    shape = with_axes(shape, &indices->shape, 0, indices->shape.rank);
    shape = with_axes(shape, &x->shape, axis + 1, x->shape.rank);
    return (wf_picks){wf_shape_around(&x->shape, axis), wf_flatten(indices), shape};
}

wf_picks wf_pick_elements(const char *op, weft_tensor x, int axis, weft_tensor indices) {
    if (!wf_check_axis(op, x, &axis) || !wf_check_types(op, "indices", indices, WF_INTEGERS))
        return failed_picks(x);
    bool fit = indices->shape.rank == x->shape.rank;
    for (int i = 0; i < x->shape.rank && fit; i++)
        fit = i == axis || indices->shape.dims[i] <= x->shape.dims[i];
    if (!fit) {
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: indices %s must have the rank of x %s, and be no larger but on axis %d", op,
                   wf_shape_text(&indices->shape).text, wf_shape_text(&x->shape).text, axis);
        return failed_picks(x);
    }
    weft_tensor rows = weft_full_like(indices, 0);
    for (int i = 0; i < x->shape.rank; i++)
        rows = weft_add(weft_mul_scalar(rows, (double)x->shape.dims[i]),
                        i == axis ? indices : wf_axis_index(x->graph, indices->shape, i));
    rows = wf_fill(rows, is_outside(indices, x->shape.dims[axis]), -1);
    return (wf_picks){WEFT_SHAPE(1, x->count, 1), wf_flatten(rows), indices->shape};
}

static bool check_coordinates(const char *op, weft_tensor x, weft_tensor indices, int batch_axes) {
    bool fit = batch_axes >= 0 && batch_axes < indices->shape.rank &&
               batch_axes + weft_dim(indices, -1) <= x->shape.rank;
    for (int axis = 0; axis < batch_axes && fit; axis++)
        fit = indices->shape.dims[axis] == x->shape.dims[axis];
    if (!fit)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: indices %s are not coordinates in x %s after %d batch axes", op,
                   wf_shape_text(&indices->shape).text, wf_shape_text(&x->shape).text, batch_axes);
    return fit && wf_check_types(op, "indices", indices, WF_INTEGERS);
}

wf_picks wf_pick_coordinates(const char *op, weft_tensor x, weft_tensor indices, int batch_axes) {
    if (!check_coordinates(op, x, indices, batch_axes))
        return failed_picks(x);
    int last = indices->shape.rank - 1;
    int end = batch_axes + (int)indices->shape.dims[last];
    weft_shape list = WEFT_SHAPE(wf_shape_span(&indices->shape, 0, batch_axes),
                                 wf_shape_span(&indices->shape, batch_axes, last));
    weft_tensor rows = wf_axis_index(x->graph, list, 0);
    weft_tensor outside = weft_full(x->graph, WEFT_BOOL, list, false);
    for (int axis = batch_axes; axis < end; axis++) {
        weft_tensor coordinate = weft_reshape(wf_slice(indices, last, axis - batch_axes, 1), list);
        rows = weft_add(weft_mul_scalar(rows, (double)x->shape.dims[axis]), coordinate);
        outside = weft_logical_or(outside, is_outside(coordinate, x->shape.dims[axis]));
    }
    return (wf_picks){
        WEFT_SHAPE(1, wf_shape_span(&x->shape, 0, end),
                   wf_shape_span(&x->shape, end, x->shape.rank)),
        wf_flatten(wf_fill(rows, outside, -1)),
        with_axes(wf_shape_front(&indices->shape, last), &x->shape, end, x->shape.rank)};
}

static weft_tensor gather(const char *op, weft_tensor x, wf_picks chosen) {
    WF_CHECK(x, wf_check_type_and_shape(x->graph, op, x->dtype, &chosen.shape));
    wf_node node = {.op = WF_GATHER, .inputs = {weft_reshape(x, chosen.table), chosen.rows}};
    return weft_reshape(wf_add(x->graph, &node), chosen.shape);
}

weft_tensor weft_gather(weft_tensor x, int axis, weft_tensor indices) {
    WF_OPERANDS("gather", x, indices);
    return gather("gather", x, wf_pick_slices("gather", x, axis, indices));
}

weft_tensor weft_gather_elements(weft_tensor x, int axis, weft_tensor indices) {
    WF_OPERANDS("gather_elements", x, indices);
    return gather("gather_elements", x, wf_pick_elements("gather_elements", x, axis, indices));
}

weft_tensor weft_gather_nd(weft_tensor x, weft_tensor indices, int batch_axes) {
    WF_OPERANDS("gather_nd", x, indices);
    return gather("gather_nd", x, wf_pick_coordinates("gather_nd", x, indices, batch_axes));
}

/* Builders of the ops that rearrange elements: views, diagonals and triangles. */
#include "graph/ops/compose.h"

static weft_tensor add_view(wf_op op, weft_tensor x, weft_shape shape, wf_attributes attributes) {
    return wf_add(
        x->graph,
        &(wf_node){
            .op = op, .dtype = x->dtype, .shape = shape, .inputs = {x}, .attributes = attributes});
}

weft_tensor weft_reshape(weft_tensor x, weft_shape shape) {
    WF_OPERANDS("reshape", x);
    weft_shape result = shape;
    int open = -1;
    for (int i = 0; i < shape.rank && i < WEFT_MAX_RANK && open < 0; i++)
        if (shape.dims[i] == -1)
            open = i;
    if (open >= 0)
        result.dims[open] = 1;
    if (!wf_check_type_and_shape(x->graph, "reshape", x->dtype, &result))
        return &x->graph->failed;
    if (open >= 0 && weft_shape_count(result) > 0)
        result.dims[open] = x->count / weft_shape_count(result);
    if (weft_shape_count(result) != x->count)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "reshape: %s does not fit in %s",
                          wf_shape_text(&x->shape).text, wf_shape_text(&shape).text);
    if (wf_shape_equal(&x->shape, &result))
        return x;
    return add_view(WF_RESHAPE, x, result, (wf_attributes){0});
}

weft_tensor weft_permute(weft_tensor x, weft_axes order) {
    WF_OPERANDS("permute", x);
    int rank = x->shape.rank;
    weft_shape shape = {rank};
    wf_attributes attributes = {0};
    unsigned seen = 0;
    for (int i = 0; i < rank && order.rank == rank; i++) {
        int64_t axis = order.dims[i] < 0 ? order.dims[i] + rank : order.dims[i];
        if (axis < 0 || axis >= rank)
            break;
        seen |= WF_BIT(axis);
        attributes.list[i] = axis;
        shape.dims[i] = x->shape.dims[axis];
    }
    if (order.rank != rank || seen != WF_BIT(rank) - 1)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "permute: %s does not name each axis of the shape %s once",
                          wf_shape_text(&order).text, wf_shape_text(&x->shape).text);
    return add_view(WF_PERMUTE, x, shape, attributes);
}

weft_tensor weft_transpose(weft_tensor x, int first_axis, int second_axis) {
    WF_OPERANDS("transpose", x);
    if (!wf_check_axis("transpose", x, &first_axis) || !wf_check_axis("transpose", x, &second_axis))
        return &x->graph->failed;
    if (first_axis == second_axis)
        return x;
    weft_axes order = {x->shape.rank};
    for (int i = 0; i < order.rank; i++)
        order.dims[i] = i;
    order.dims[first_axis] = second_axis;
    order.dims[second_axis] = first_axis;
    return weft_permute(x, order);
}

static weft_tensor add_slice(weft_tensor x, int axis, int64_t start, int64_t step, int64_t length) {
    if (step == 1 && length == x->shape.dims[axis])
        return x;
    weft_shape shape = x->shape;
    shape.dims[axis] = length;
    return add_view(WF_SLICE, x, shape,
                    (wf_attributes){.axis = axis, .start = start, .step = step});
}

weft_tensor wf_slice(weft_tensor x, int axis, int64_t start, int64_t length) {
    WF_OPERANDS("slice", x);
    return add_slice(x, axis, start, 1, length);
}

/* One end of a Python slice, as a place on the axis or one step outside it. */
static int64_t clip_end(int64_t end, int64_t size, bool backwards) {
    if (end < 0)
        end = wf_max(end, -size - 1) + size;
    return backwards ? wf_min(end, size - 1) : wf_min(wf_max(end, 0), size);
}

weft_tensor weft_slice(weft_tensor x, int axis, int64_t start, int64_t stop, int64_t step) {
    WF_OPERANDS("slice", x);
    if (!wf_check_axis("slice", x, &axis))
        return &x->graph->failed;
    if (step == 0)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "slice: the step is 0");
    int64_t size = x->shape.dims[axis];
    step = wf_min(wf_max(step, -WF_MAX_ELEMENTS), WF_MAX_ELEMENTS);
    start = clip_end(start, size, step < 0);
    stop = clip_end(stop, size, step < 0);
    int64_t length =
        wf_ceil_div(step > 0 ? stop - start : start - stop, wf_max(wf_max(step, -step), 1));
    return add_slice(x, axis, start, length > 1 ? step : 1, wf_max(length, 0));
}

weft_tensor weft_flip(weft_tensor x, int axis) {
    WF_OPERANDS("flip", x);
    if (!wf_check_axis("flip", x, &axis))
        return &x->graph->failed;
    int64_t size = x->shape.dims[axis];
    return size > 1 ? add_slice(x, axis, size - 1, -1, size) : x;
}

weft_tensor weft_tile(weft_tensor x, weft_shape repeats) {
    WF_OPERANDS("tile", x);
    if (weft_shape_count(repeats) < 0)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "tile: repeats %s are not a shape",
                          wf_shape_text(&repeats).text);
    weft_shape shape = {(int)wf_max(x->shape.rank, repeats.rank)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = weft_dim(x, axis - shape.rank);
    int added = shape.rank - repeats.rank;
    for (int axis = 0; axis < shape.rank && x->op != WF_FAILED; axis++) {
        int64_t times = axis < added ? 1 : repeats.dims[axis - added];
        weft_shape copies =
            WEFT_SHAPE(wf_shape_span(&shape, 0, axis), 1, wf_shape_span(&shape, axis, shape.rank));
        x = weft_reshape(x, copies);
        copies.dims[1] = times;
        shape.dims[axis] *= times;
        x = weft_reshape(weft_broadcast(x, copies), shape);
    }
    return wf_blame("tile", x);
}

/* Also brings a diagonal that is past a corner back to just outside it. */
static bool check_matrices(const char *op, weft_tensor x, int64_t *diagonal) {
    if (x->shape.rank < 2)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: x %s has fewer than two axes", op,
                   wf_shape_text(&x->shape).text);
    *diagonal = wf_min(wf_max(*diagonal, -weft_dim(x, -2)), weft_dim(x, -1));
    return x->shape.rank >= 2;
}

weft_tensor weft_diagonal(weft_tensor x, int64_t diagonal) {
    WF_OPERANDS("diagonal", x);
    WF_CHECK(x, check_matrices("diagonal", x, &diagonal));
    int64_t rows = weft_dim(x, -2);
    int64_t columns = weft_dim(x, -1);
    int64_t row = wf_max(-diagonal, 0);
    int64_t column = wf_max(diagonal, 0);
    int64_t length = wf_min(rows - row, columns - column);
    int axis = x->shape.rank - 2;
    weft_tensor flat =
        weft_reshape(x, wf_shape_append(wf_shape_front(&x->shape, axis), rows * columns));
    return add_slice(flat, axis, row * columns + column, length > 1 ? columns + 1 : 1, length);
}

weft_tensor wf_axis_index(weft_graph *graph, weft_shape shape, int axis) {
    WF_GOOD_GRAPH(graph);
    weft_shape column = {shape.rank};
    for (int i = 0; i < shape.rank; i++)
        column.dims[i] = i == axis ? shape.dims[i] : 1;
    return weft_broadcast(weft_reshape(weft_arange(graph, shape.dims[axis]), column), shape);
}

/* The diagonal that each element is on. */
static weft_tensor diagonals_of(weft_tensor x) {
    return weft_sub(wf_axis_index(x->graph, x->shape, x->shape.rank - 1),
                    wf_axis_index(x->graph, x->shape, x->shape.rank - 2));
}

weft_tensor weft_diagonal_matrix(weft_tensor x) {
    WF_OPERANDS("diagonal_matrix", x);
    if (x->shape.rank == 0)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "diagonal_matrix: x has no axis");
    weft_shape shape = wf_shape_append(x->shape, weft_dim(x, -1));
    WF_CHECK(x, wf_check_type_and_shape(x->graph, "diagonal_matrix", x->dtype, &shape));
    weft_tensor rows = weft_broadcast(weft_reshape(x, wf_shape_append(x->shape, 1)), shape);
    return weft_where(wf_is(diagonals_of(rows), 0), rows, weft_full_like(rows, 0));
}

static weft_tensor triangle(const char *op, weft_tensor x, int64_t diagonal,
                            weft_tensor (*is_cleared)(weft_tensor, double)) {
    WF_OPERANDS(op, x);
    WF_CHECK(x, check_matrices(op, x, &diagonal));
    return wf_fill(x, is_cleared(diagonals_of(x), (double)diagonal), 0);
}

weft_tensor weft_lower_triangle(weft_tensor x, int64_t diagonal) {
    return triangle("lower_triangle", x, diagonal, wf_above);
}

weft_tensor weft_upper_triangle(weft_tensor x, int64_t diagonal) {
    return triangle("upper_triangle", x, diagonal, wf_below);
}

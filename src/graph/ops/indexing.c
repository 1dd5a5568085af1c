/* Gathers and scatters. Each kind comes down to one list of rows of a table [outer, rows, inner],
 * in which -1 stands for an index that is out of range. */
#include "graph/ops/compose.h"

typedef struct picks {
    weft_shape table;
    weft_tensor rows; /* failed if the arguments are wrong */
    weft_shape shape; /* of what a gather gives */
} picks;

static picks failed_picks(weft_tensor x) {
    return (picks){.rows = &x->graph->failed};
}

static weft_shape with_axes(weft_shape shape, const weft_shape *from, int first, int end) {
    for (int axis = first; axis < end; axis++)
        shape = wf_shape_append(shape, from->dims[axis]);
    return shape;
}

static weft_tensor is_outside(weft_tensor indices, int64_t size) {
    return weft_logical_or(wf_below(indices, 0), wf_above(indices, (double)size - 1));
}

static picks pick_slices(const char *op, weft_tensor x, int axis, weft_tensor indices) {
    if (!wf_check_axis(op, x, &axis) || !wf_check_types(op, "indices", indices, WF_INTEGERS))
        return failed_picks(x);
    weft_shape shape = wf_shape_front(&x->shape, axis);
    shape = with_axes(shape, &indices->shape, 0, indices->shape.rank);
    shape = with_axes(shape, &x->shape, axis + 1, x->shape.rank);
    return (picks){wf_shape_around(&x->shape, axis), wf_flatten(indices), shape};
}

static picks pick_elements(const char *op, weft_tensor x, int axis, weft_tensor indices) {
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
    return (picks){WEFT_SHAPE(1, x->count, 1), wf_flatten(rows), indices->shape};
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

static picks pick_coordinates(const char *op, weft_tensor x, weft_tensor indices, int batch_axes) {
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
    return (picks){WEFT_SHAPE(1, wf_shape_span(&x->shape, 0, end),
                              wf_shape_span(&x->shape, end, x->shape.rank)),
                   wf_flatten(wf_fill(rows, outside, -1)),
                   with_axes(wf_shape_front(&indices->shape, last), &x->shape, end, x->shape.rank)};
}

static weft_tensor gather(const char *op, weft_tensor x, picks chosen) {
    WF_CHECK(x, wf_check_type_and_shape(x->graph, op, x->dtype, &chosen.shape));
    wf_node node = {.op = WF_GATHER, .inputs = {weft_reshape(x, chosen.table), chosen.rows}};
    return weft_reshape(wf_add(x->graph, &node), chosen.shape);
}

weft_tensor weft_gather(weft_tensor x, int axis, weft_tensor indices) {
    WF_OPERANDS("gather", x, indices);
    return gather("gather", x, pick_slices("gather", x, axis, indices));
}

weft_tensor weft_gather_elements(weft_tensor x, int axis, weft_tensor indices) {
    WF_OPERANDS("gather_elements", x, indices);
    return gather("gather_elements", x, pick_elements("gather_elements", x, axis, indices));
}

weft_tensor weft_gather_nd(weft_tensor x, weft_tensor indices, int batch_axes) {
    WF_OPERANDS("gather_nd", x, indices);
    return gather("gather_nd", x, pick_coordinates("gather_nd", x, indices, batch_axes));
}

/* For x [outer, n, inner] and rows [n], gives [outer, count, inner]. */
static weft_tensor sum_into_rows(weft_tensor x, weft_tensor rows, int64_t count) {
    return wf_add(x->graph, &(wf_node){.op = WF_SCATTER_ADD,
                                       .inputs = {x, rows},
                                       .attributes = {.length = count, .parts = 1}});
}

/* For each of `count` rows, the last entry of `rows` that names it, or -1. */
static weft_tensor last_entries(weft_tensor rows, int64_t count) {
    weft_tensor sorted = weft_sort(rows, 0, false);
    weft_tensor all = weft_arange(rows->graph, count);
    weft_tensor last = weft_add_scalar(weft_search_sorted(sorted, all, true), -1);
    weft_tensor is_missing =
        weft_logical_or(wf_below(last, 0), weft_not_equal(weft_gather(sorted, 0, last), all));
    return wf_fill(weft_gather(weft_argsort(rows, 0, false), 0, last), is_missing, -1);
}

static weft_tensor scatter(const char *op, weft_tensor x, picks chosen, weft_tensor updates,
                           weft_scatter_mode mode) {
    WF_CHECK(x, wf_check_type_and_shape(x->graph, op, x->dtype, &chosen.shape));
    if ((unsigned)mode > WEFT_SCATTER_ADD)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: mode %d is not a weft_scatter_mode",
                          op, (int)mode);
    WF_TYPES(op, x, mode == WEFT_SCATTER_ADD ? WF_NUMBERS : WF_ANY_TYPE);
    WF_TYPES(op, updates, WF_BIT(x->dtype));
    WF_CHECK(x, wf_check_broadcast(op, "updates", updates, chosen.shape));
    int64_t count = chosen.table.dims[1];
    weft_shape list = chosen.table;
    list.dims[1] = chosen.rows->count;
    updates = weft_reshape(weft_broadcast(updates, chosen.shape), list);
    weft_tensor table = weft_reshape(x, chosen.table);
    if (mode == WEFT_SCATTER_ADD)
        return weft_reshape(weft_add(table, sum_into_rows(updates, chosen.rows, count)), x->shape);
    weft_tensor entries = last_entries(chosen.rows, count);
    weft_tensor is_kept = wf_below(weft_reshape(entries, WEFT_SHAPE(count, 1)), 0);
    return weft_reshape(weft_where(is_kept, table, weft_gather(updates, 1, entries)), x->shape);
}

weft_tensor weft_scatter(weft_tensor x, int axis, weft_tensor indices, weft_tensor updates,
                         weft_scatter_mode mode) {
    WF_OPERANDS("scatter", x, indices, updates);
    return scatter("scatter", x, pick_slices("scatter", x, axis, indices), updates, mode);
}

weft_tensor weft_scatter_elements(weft_tensor x, int axis, weft_tensor indices, weft_tensor updates,
                                  weft_scatter_mode mode) {
    const char *op = "scatter_elements";
    WF_OPERANDS(op, x, indices, updates);
    return scatter(op, x, pick_elements(op, x, axis, indices), updates, mode);
}

weft_tensor weft_scatter_nd(weft_tensor x, weft_tensor indices, weft_tensor updates,
                            weft_scatter_mode mode) {
    WF_OPERANDS("scatter_nd", x, indices, updates);
    return scatter("scatter_nd", x, pick_coordinates("scatter_nd", x, indices, 0), updates, mode);
}

weft_tensor weft_segment_sum(weft_tensor x, weft_tensor segments, int64_t count) {
    WF_OPERANDS("segment_sum", x, segments);
    WF_TYPES("segment_sum", x, WF_NUMBERS);
    WF_TYPES("segment_sum", segments, WF_INTEGERS);
    WF_CHECK(x, wf_check_count(x->graph, "segment_sum", "count", count));
    if (x->shape.rank == 0 || segments->shape.rank != 1 || segments->count != x->shape.dims[0])
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "segment_sum: segments %s must have one entry for each slice of x %s",
                          wf_shape_text(&segments->shape).text, wf_shape_text(&x->shape).text);
    weft_shape shape = x->shape;
    shape.dims[0] = count;
    weft_tensor sums =
        sum_into_rows(weft_reshape(x, wf_shape_around(&x->shape, 0)), segments, count);
    return wf_blame("segment_sum", weft_reshape(sums, shape));
}

weft_tensor weft_bincount(weft_tensor indices, weft_tensor weights, int64_t count) {
    WF_OPERAND("bincount", indices, WF_INTEGERS);
    WF_CHECK(indices, wf_check_count(indices->graph, "bincount", "count", count));
    weft_tensor list = wf_flatten(indices);
    if (!weights) {
        /* Two searches take the same time however full one bin is. */
        weft_tensor sorted = weft_sort(list, 0, false);
        weft_tensor bins = weft_arange(indices->graph, count);
        return weft_sub(weft_search_sorted(sorted, bins, true),
                        weft_search_sorted(sorted, bins, false));
    }
    WF_OPERANDS("bincount", indices, weights);
    WF_TYPES("bincount", weights, WF_NUMBERS);
    WF_CHECK(indices, wf_check_broadcast("bincount", "weights", weights, indices->shape));
    return weft_segment_sum(wf_flatten(weft_broadcast(weights, indices->shape)), list, count);
}

weft_tensor weft_one_hot(weft_tensor indices, int64_t classes) {
    WF_OPERAND("one_hot", indices, WF_INTEGERS);
    WF_CHECK(indices, wf_check_count(indices->graph, "one_hot", "classes", classes));
    weft_shape shape = wf_shape_append(indices->shape, classes);
    WF_CHECK(indices, wf_check_type_and_shape(indices->graph, "one_hot", WEFT_F32, &shape));
    weft_tensor column = weft_reshape(indices, wf_shape_append(indices->shape, 1));
    return weft_cast(weft_equal(column, weft_arange(indices->graph, classes)), WEFT_F32);
}

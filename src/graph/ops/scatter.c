/* Scatters, and the sums that are made of them. */
#include "graph/ops/picks.h"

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

static weft_tensor scatter(const char *op, weft_tensor x, wf_picks chosen, weft_tensor updates,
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
    return scatter("scatter", x, wf_pick_slices("scatter", x, axis, indices), updates, mode);
}

weft_tensor weft_scatter_elements(weft_tensor x, int axis, weft_tensor indices, weft_tensor updates,
                                  weft_scatter_mode mode) {
    const char *op = "scatter_elements";
    WF_OPERANDS(op, x, indices, updates);
    return scatter(op, x, wf_pick_elements(op, x, axis, indices), updates, mode);
}

weft_tensor weft_scatter_nd(weft_tensor x, weft_tensor indices, weft_tensor updates,
                            weft_scatter_mode mode) {
    WF_OPERANDS("scatter_nd", x, indices, updates);
    return scatter("scatter_nd", x, wf_pick_coordinates("scatter_nd", x, indices, 0), updates,
                   mode);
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

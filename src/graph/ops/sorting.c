/* Sorting and searching. Sorted floats are gathered by their order, which gives their gradient. */
#include <inttypes.h>

#include "graph/ops/compose.h"

/* Result `index` of WF_SORT along an axis. A stable descending sort is an ascending one between two
 * flips, and those are views. */
static weft_tensor sort_along(weft_tensor x, int axis, bool descending, int index) {
    weft_tensor moved = weft_transpose(descending ? weft_flip(x, axis) : x, axis, -1);
    weft_tensor sorted = wf_add(x->graph, &(wf_node){.op = WF_SORT, .inputs = {wf_as_rows(moved)}});
    weft_tensor result = weft_reshape(wf_result(sorted, index), moved->shape);
    result = weft_transpose(result, axis, -1);
    return descending ? weft_flip(result, axis) : result;
}

/* The places of the first `count` elements in order. */
static weft_tensor order_of(weft_tensor x, int axis, bool descending, int64_t count) {
    weft_tensor order = wf_slice(sort_along(x, axis, descending, 1), axis, 0, count);
    if (!descending)
        return order;
    return weft_sub(weft_full_like(order, (double)x->shape.dims[axis] - 1), order);
}

weft_tensor weft_argsort(weft_tensor x, int axis, bool descending) {
    WF_OPERAND("argsort", x, WF_NUMBERS);
    WF_AXIS("argsort", x, axis);
    return order_of(x, axis, descending, x->shape.dims[axis]);
}

weft_tensor weft_sort(weft_tensor x, int axis, bool descending) {
    WF_OPERAND("sort", x, WF_NUMBERS);
    WF_AXIS("sort", x, axis);
    if (x->dtype == WEFT_I32)
        return sort_along(x, axis, descending, 0);
    return weft_gather_elements(x, axis, weft_argsort(x, axis, descending));
}

static weft_tensor top_places(weft_tensor x, int axis, int64_t k) {
    WF_OPERAND("top_k", x, WF_NUMBERS);
    WF_AXIS("top_k", x, axis);
    if (k < 0 || k > x->shape.dims[axis])
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "top_k: k, %" PRId64 ", is not from 0 to the size of axis %d of %s", k,
                          axis, wf_shape_text(&x->shape).text);
    return k == 1 ? weft_argmax(x, axis, true) : order_of(x, axis, true, k);
}

weft_tensor weft_top_k(weft_tensor x, int axis, int64_t k, weft_tensor *indices) {
    weft_tensor places = top_places(x, axis, k);
    if (indices)
        *indices = places;
    return weft_gather_elements(x, axis, places);
}

weft_tensor weft_search_sorted(weft_tensor sorted, weft_tensor values, bool right) {
    WF_OPERANDS("search_sorted", sorted, values);
    WF_TYPES("search_sorted", sorted, WF_NUMBERS);
    WF_TYPES("search_sorted", values, WF_BIT(sorted->dtype));
    int rank = sorted->shape.rank;
    bool fit = rank == 1 || (rank > 1 && values->shape.rank == rank);
    for (int axis = 0; axis < rank - 1 && fit; axis++)
        fit = sorted->shape.dims[axis] == values->shape.dims[axis];
    if (!fit)
        return wf_mistake(sorted->graph, WEFT_ERROR_SHAPE,
                          "search_sorted: sorted %s must be one row, or have the rows of values %s",
                          wf_shape_text(&sorted->shape).text, wf_shape_text(&values->shape).text);
    wf_node node = {
        .op = WF_SEARCH,
        .inputs = {wf_as_rows(rank == 1 ? wf_flatten(values) : values), wf_as_rows(sorted)},
        .attributes.counts_equals = right};
    return weft_reshape(wf_add(sorted->graph, &node), values->shape);
}

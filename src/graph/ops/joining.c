/* Joining tensors and cutting them apart. A kernel can bind only a few, and each passes over its
 * whole result, so many parts are joined as a tree. Cutting follows the same tree, for the sake of
 * its gradient. */
#include <inttypes.h>

#include "graph/ops/compose.h"

enum {
    BRANCHES = 7 /* with the result, the eight bindings that every device allows */
};

static weft_tensor place(weft_tensor base, weft_tensor part, int axis, wf_attributes attributes) {
    WF_OPERANDS("place", base, part);
    wf_node node = {.op = WF_PLACE,
                    .inputs = {weft_reshape(base, wf_shape_around(&base->shape, axis)),
                               weft_reshape(part, wf_shape_around(&part->shape, axis))},
                    .attributes = attributes};
    return weft_reshape(wf_add(base->graph, &node), base->shape);
}

weft_tensor wf_place(weft_tensor base, weft_tensor part, int axis, int64_t start, int64_t step) {
    return place(base, part, axis, (wf_attributes){.start = start, .step = step});
}

/* How many of `count` parts go in each branch. */
static int branch_size(int count) {
    int size = 1;
    while (size < wf_ceil_div(count, BRANCHES))
        size *= BRANCHES;
    return size;
}

static weft_tensor join(const weft_tensor *tensors, int count, int axis) {
    if (count == 1)
        return tensors[0];
    weft_shape shape = tensors[0]->shape;
    for (int i = 1; i < count; i++)
        shape.dims[axis] += tensors[i]->shape.dims[axis];
    weft_tensor joined = weft_full(tensors[0]->graph, tensors[0]->dtype, shape, 0);
    wf_attributes where = {.step = 1, .covers_constant = true};
    for (int64_t first = 0, size = branch_size(count); first < count; first += size) {
        weft_tensor part = join(tensors + first, (int)wf_min(size, count - first), axis);
        joined = place(joined, part, axis, where);
        where.start += weft_dim(part, axis);
    }
    return joined;
}

/* Whether all have the type and shape of the first, but for the size of `axis`, which may be -1. */
static bool check_joinable(const char *op, const weft_tensor *tensors, int count, int axis) {
    weft_tensor first = tensors[0];
    weft_shape shape = first->shape;
    for (int i = 1; i < count; i++) {
        if (axis >= 0)
            shape.dims[axis] = weft_dim(tensors[i], axis);
        if (tensors[i]->dtype != first->dtype || !wf_shape_equal(&shape, &tensors[i]->shape)) {
            wf_mistake(first->graph, WEFT_ERROR_SHAPE,
                       "%s: tensors[0], %s %s, and tensors[%d], %s %s, do not join%s", op,
                       weft_dtype_name(first->dtype), wf_shape_text(&first->shape).text, i,
                       weft_dtype_name(tensors[i]->dtype), wf_shape_text(&tensors[i]->shape).text,
                       axis < 0 ? "" : wf_format(&first->graph->arena, " on axis %d", axis));
            return false;
        }
    }
    return true;
}

weft_tensor weft_concat(const weft_tensor *tensors, int count, int axis) {
    WF_LIST_OF_OPERANDS("concat", tensors, count);
    WF_AXIS("concat", tensors[0], axis);
    WF_CHECK(tensors[0], check_joinable("concat", tensors, count, axis));
    return wf_blame("concat", join(tensors, count, axis));
}

weft_tensor weft_stack(const weft_tensor *tensors, int count, int axis) {
    WF_LIST_OF_OPERANDS("stack", tensors, count);
    weft_tensor first = tensors[0];
    WF_CHECK(first, check_joinable("stack", tensors, count, -1));
    int rank = first->shape.rank + 1;
    if (axis < -rank || axis >= rank)
        return wf_mistake(first->graph, WEFT_ERROR_SHAPE, "stack: a stack of %s has no axis %d",
                          wf_shape_text(&first->shape).text, axis);
    axis = axis < 0 ? axis + rank : axis;
    weft_shape shape = wf_shape_append(wf_shape_front(&first->shape, axis), 1);
    for (int i = axis; i < first->shape.rank; i++)
        shape = wf_shape_append(shape, first->shape.dims[i]);
    weft_tensor *slices = WF_NEW(&first->graph->arena, weft_tensor, count);
    if (!slices)
        return wf_out_of_memory(first->graph);
    for (int i = 0; i < count; i++)
        slices[i] = weft_reshape(tensors[i], shape);
    return wf_blame("stack", weft_concat(slices, count, axis));
}

static void cut(weft_tensor x, int axis, const int64_t *sizes, int count, weft_tensor *parts) {
    if (count == 1) {
        parts[0] = x;
        return;
    }
    int64_t start = 0;
    for (int64_t first = 0, size = branch_size(count); first < count; first += size) {
        int taken = (int)wf_min(size, count - first);
        int64_t length = 0;
        for (int i = 0; i < taken; i++)
            length += sizes ? sizes[first + i] : weft_dim(x, axis) / count;
        cut(wf_slice(x, axis, start, length), axis, sizes ? sizes + first : NULL, taken,
            parts + first);
        start += length;
    }
}

static weft_tensor checked_split(weft_tensor x, int axis, const int64_t *sizes, int count,
                                 weft_tensor *parts) {
    WF_OPERANDS("split", x);
    WF_AXIS("split", x, axis);
    if (count < 1 || !parts)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "split: %s",
                          parts ? "count must be at least 1" : "parts is NULL");
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        int64_t size = sizes ? sizes[i] : x->shape.dims[axis] / count;
        WF_CHECK(x, wf_check_count(x->graph, "split", "each of sizes", size));
        total += size;
    }
    if (total != x->shape.dims[axis])
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "split: a count of %d %s comes to %" PRId64 ", not to axis %d of %s",
                          count, sizes ? "sizes" : "equal parts", total, axis,
                          wf_shape_text(&x->shape).text);
    cut(x, axis, sizes, count, parts);
    return parts[0];
}

weft_tensor weft_split(weft_tensor x, int axis, const int64_t *sizes, int count,
                       weft_tensor *parts) {
    weft_tensor first = checked_split(x, axis, sizes, count, parts);
    for (int i = 0; i < count && parts && (!first || first->op == WF_FAILED); i++)
        parts[i] = first;
    return first;
}

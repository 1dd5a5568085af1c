/* Builders of resizing and sampling, which are gathers and weighted sums. */
#include <inttypes.h>

#include "graph/ops/compose.h"
#include "graph/window.h"
#include "weft/image.h"

static bool check_interpolation(const char *op, weft_tensor x, weft_interpolation interpolation) {
    if ((unsigned)interpolation > WEFT_NEAREST)
        wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: interpolation is not a weft_interpolation",
                   op);
    return (unsigned)interpolation <= WEFT_NEAREST;
}

static weft_tensor blend(weft_tensor first, weft_tensor second, weft_tensor share) {
    return weft_add(weft_mul(first, wf_one_minus(share)), weft_mul(second, share));
}

/* Where in the input a result lies. It is exact, so that nearest never picks a neighbour. */
typedef struct fraction {
    int64_t above, below;
} fraction;

static fraction source_of(int64_t index, int64_t from, int64_t to, weft_alignment alignment) {
    if (alignment == WEFT_ALIGN_CORNERS)
        return (fraction){index * (from - 1), wf_max(to - 1, 1)};
    if (alignment == WEFT_ALIGN_ORIGINS)
        return (fraction){index * from, to};
    return (fraction){wf_max((2 * index + 1) * from - to, 0), 2 * to};
}

static weft_tensor resize_axis(weft_tensor x, int axis, int64_t to, weft_resize_options given) {
    WF_OPERANDS("resize", x);
    weft_graph *graph = x->graph;
    int64_t from = weft_dim(x, axis);
    bool nearest = given.interpolation == WEFT_NEAREST;
    int32_t *lower = WF_NEW(&graph->arena, int32_t, to);
    int32_t *upper = WF_NEW(&graph->arena, int32_t, to);
    float *shares = WF_NEW(&graph->arena, float, to);
    if (!lower || !upper || !shares)
        return wf_out_of_memory(graph);
    for (int64_t i = 0; i < to; i++) {
        fraction at = source_of(i, from, to, given.alignment);
        int64_t rest = at.above % at.below;
        bool rounds_up = nearest && given.alignment != WEFT_ALIGN_ORIGINS && 2 * rest >= at.below;
        lower[i] = (int32_t)wf_min(at.above / at.below + rounds_up, from - 1);
        upper[i] = (int32_t)wf_min(lower[i] + 1, from - 1);
        shares[i] = (float)((double)rest / (double)at.below);
    }
    weft_shape column = WEFT_SHAPE(to);
    weft_tensor first = weft_gather(x, axis, weft_constant(graph, WEFT_I32, column, lower));
    if (nearest)
        return first;
    weft_tensor second = weft_gather(x, axis, weft_constant(graph, WEFT_I32, column, upper));
    while (column.rank < x->shape.rank - axis)
        column = wf_shape_append(column, 1);
    return blend(first, second, weft_constant(graph, WEFT_F32, column, shares));
}

weft_tensor weft_resize(weft_tensor x, weft_shape size, const weft_resize_options *options) {
    WF_OPERANDS("resize", x);
    const weft_resize_options given = options ? *options : (weft_resize_options){0};
    int rank = x->shape.rank;
    int64_t extents[WF_WINDOW_RANK] = {0};
    WF_CHECK(x, wf_check_image("resize", x) &&
                    check_interpolation("resize", x, given.interpolation) &&
                    wf_check_per_axis(x->graph, "resize", "size", &size, rank - 2, 1, extents));
    if ((unsigned)given.alignment > WEFT_ALIGN_ORIGINS)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT,
                          "resize: alignment is not a weft_alignment");
    if (size.rank == 0 || wf_shape_span(&x->shape, 2, rank) == 0)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE, "resize: size, or an axis of x %s, is empty",
                          wf_shape_text(&x->shape).text);
    weft_shape shape = x->shape;
    for (int axis = 2; axis < rank; axis++)
        shape.dims[axis] = extents[WF_WINDOW_RANK - rank + axis];
    WF_CHECK(x, wf_check_type_and_shape(x->graph, "resize", WEFT_F32, &shape));
    for (int axis = rank - 1, last = WF_ROW_AXIS; axis >= 2 && last >= 0; axis--, last--)
        if (extents[last] != weft_dim(x, axis))
            x = resize_axis(x, axis, extents[last], given);
    return x;
}

/* ---- Sampling at points ---- */

/* Coordinates count elements, and broadcast to [n, rows, columns] as the i32 `images` does. */
typedef struct points {
    weft_tensor images, down, across;
} points;

static weft_tensor is_within(weft_tensor index, int64_t size) {
    return weft_logical_and(wf_above(index, -1), wf_below(index, (double)size));
}

/* The elements at whole coordinates, as [channels, n, rows, columns]. */
static weft_tensor elements_at(weft_tensor x, weft_tensor images, weft_tensor down,
                               weft_tensor across) {
    const int64_t *dims = x->shape.dims;
    weft_tensor row = weft_cast(down, WEFT_I32);
    weft_tensor column = weft_cast(across, WEFT_I32);
    weft_tensor inside = weft_logical_and(is_within(row, dims[2]), is_within(column, dims[3]));
    inside = weft_logical_and(inside, is_within(images, dims[0]));
    weft_tensor index = weft_add(weft_mul_scalar(images, (double)dims[2]), row);
    index = weft_add(weft_mul_scalar(index, (double)dims[3]), column);
    weft_tensor planes =
        weft_reshape(weft_transpose(x, 0, 1), WEFT_SHAPE(dims[1], dims[0] * dims[2] * dims[3]));
    return weft_gather(planes, 1, wf_fill(index, weft_logical_not(inside), -1));
}

static weft_tensor sample(weft_tensor x, points at, weft_interpolation interpolation) {
    if (interpolation == WEFT_NEAREST)
        return weft_transpose(elements_at(x, at.images, weft_round(at.down), weft_round(at.across)),
                              0, 1);
    weft_tensor top = weft_floor(weft_stop_gradient(at.down));
    weft_tensor left = weft_floor(weft_stop_gradient(at.across));
    weft_tensor rows[2];
    for (int i = 0; i < 2; i++) {
        weft_tensor row = weft_add_scalar(top, i);
        weft_tensor first = elements_at(x, at.images, row, left);
        weft_tensor second = elements_at(x, at.images, row, weft_add_scalar(left, 1));
        rows[i] = blend(first, second, weft_sub(at.across, left));
    }
    return weft_transpose(blend(rows[0], rows[1], weft_sub(at.down, top)), 0, 1);
}

static bool check_planar(const char *op, weft_tensor x) {
    if (x->shape.rank != 4)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: x must be [batch, channels, height, width], not %s", op,
                   wf_shape_text(&x->shape).text);
    return x->shape.rank == 4 && wf_check_dtype(op, "x", x, WEFT_F32);
}

static weft_tensor coordinate_of(weft_tensor grid, int which, int64_t size,
                                 weft_sample_options given) {
    double last = (double)size - 1;
    weft_tensor at = weft_reshape(wf_slice(grid, 3, which, 1), wf_shape_front(&grid->shape, 3));
    at = weft_mul_scalar(at, (given.align_corners ? last : (double)size) / 2);
    at = weft_add_scalar(at, last / 2);
    return given.repeat_border && size > 0 ? weft_clamp(at, 0, last) : at;
}

weft_tensor weft_grid_sample(weft_tensor x, weft_tensor grid, const weft_sample_options *options) {
    const char *op = "grid_sample";
    WF_OPERANDS(op, x, grid);
    const weft_sample_options given = options ? *options : (weft_sample_options){0};
    WF_CHECK(x, check_planar(op, x) && wf_check_dtype(op, "grid", grid, WEFT_F32) &&
                    check_interpolation(op, x, given.interpolation));
    if (grid->shape.rank != 4 || weft_dim(grid, 0) != weft_dim(x, 0) || weft_dim(grid, 3) != 2)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "grid_sample: grid must be [%" PRId64 ", rows, columns, 2], not %s",
                          weft_dim(x, 0), wf_shape_text(&grid->shape).text);
    points at = {wf_axis_index(x->graph, wf_shape_front(&grid->shape, 3), 0)};
    at.down = coordinate_of(grid, 1, weft_dim(x, 2), given);
    at.across = coordinate_of(grid, 0, weft_dim(x, 3), given);
    return wf_blame(op, sample(x, at, given.interpolation));
}

/* Even steps across 0 to 1 along one axis of `shape`. A single one is in the middle. */
static weft_tensor steps(weft_graph *graph, weft_shape shape, int axis, bool align_corners) {
    double count = (double)shape.dims[axis];
    weft_tensor index = weft_cast(wf_axis_index(graph, shape, axis), WEFT_F32);
    if (align_corners && count > 1)
        return weft_div(index, weft_scalar(graph, count - 1));
    return weft_div(weft_add_scalar(index, 0.5), weft_scalar(graph, count));
}

weft_tensor weft_affine_grid(weft_tensor transform, int64_t rows, int64_t columns,
                             bool align_corners) {
    const char *op = "affine_grid";
    WF_OPERANDS(op, transform);
    weft_graph *graph = transform->graph;
    int64_t batch = weft_dim(transform, 0);
    WF_CHECK(transform, wf_check_dtype(op, "transform", transform, WEFT_F32) &&
                            wf_check_count(graph, op, "rows", rows) &&
                            wf_check_count(graph, op, "columns", columns));
    if (!wf_shape_equal(&transform->shape, &WEFT_SHAPE(batch, 2, 3)))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "affine_grid: transform must be [batch, 2, 3], not %s",
                          wf_shape_text(&transform->shape).text);
    weft_shape point = WEFT_SHAPE(batch, 1, 1, 2);
    weft_tensor grid = weft_reshape(wf_slice(transform, 2, 2, 1), point);
    for (int which = 0; which < 2; which++) {
        weft_tensor along = steps(graph, WEFT_SHAPE(rows, columns, 1), 1 - which, align_corners);
        along = weft_add_scalar(weft_mul_scalar(along, 2), -1);
        grid =
            weft_add(grid, weft_mul(along, weft_reshape(wf_slice(transform, 2, which, 1), point)));
    }
    return wf_blame(op, grid);
}

weft_tensor weft_crop_and_resize(weft_tensor x, weft_tensor boxes, weft_tensor images, int64_t rows,
                                 int64_t columns, weft_interpolation interpolation) {
    const char *op = "crop_and_resize";
    WF_OPERANDS(op, x, boxes, images);
    weft_graph *graph = x->graph;
    WF_CHECK(x, check_planar(op, x) && wf_check_dtype(op, "boxes", boxes, WEFT_F32) &&
                    wf_check_dtype(op, "images", images, WEFT_I32) &&
                    check_interpolation(op, x, interpolation) &&
                    wf_check_count(graph, op, "rows", rows) &&
                    wf_check_count(graph, op, "columns", columns));
    if (images->shape.rank != 1 || !wf_shape_equal(&boxes->shape, &WEFT_SHAPE(images->count, 4)))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "crop_and_resize: boxes %s and images %s must be [n, 4] and [n]",
                          wf_shape_text(&boxes->shape).text, wf_shape_text(&images->shape).text);
    weft_shape each = WEFT_SHAPE(images->count, 1, 1);
    weft_tensor at[2];
    for (int axis = 0; axis < 2; axis++) {
        weft_tensor first = weft_reshape(wf_slice(boxes, 1, axis, 1), each);
        weft_tensor last = weft_reshape(wf_slice(boxes, 1, axis + 2, 1), each);
        at[axis] = blend(first, last, steps(graph, WEFT_SHAPE(rows, columns), axis, true));
        at[axis] = weft_mul_scalar(at[axis], (double)weft_dim(x, 2 + axis) - 1);
    }
    return wf_blame(op,
                    sample(x, (points){weft_reshape(images, each), at[0], at[1]}, interpolation));
}

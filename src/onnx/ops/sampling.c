/* Ops that read images between their elements, in any number of axes. */
#include <math.h>

#include "onnx/ops/window.h"

typedef enum filter {
    LINEAR,
    NEAREST,
    CUBIC
} filter;

/* What is outside an image. */
typedef enum border {
    ZEROS,
    REPEATED,
    MIRRORED
} border;

typedef struct method {
    filter filter;
    border border;
    bool align_corners; /* the mirrors are at the end elements' centres, not at their edges */
} method;

/* What each point reads. Both are [points, taps], and a place of -1 reads zero. */
typedef struct taps {
    weft_tensor places, weights;
} taps;

/* Keys' kernel, for distances up to 2. */
static weft_tensor cubic_weight(weft_tensor distance) {
    const double a = -0.75;
    weft_tensor near = weft_add_scalar(weft_mul_scalar(distance, a + 2), -(a + 3));
    near = weft_add_scalar(weft_mul(near, weft_square(distance)), 1);
    weft_tensor far =
        weft_mul(weft_add_scalar(distance, -1), weft_square(weft_add_scalar(distance, -2)));
    return weft_where(wf_above(distance, 1), weft_mul_scalar(far, a), near);
}

static weft_tensor within(weft_tensor places, int64_t size, const method *how) {
    double last = (double)size - 1;
    if (how->border == ZEROS || size == 0)
        return wf_fill(places, weft_logical_or(wf_below(places, 0), wf_above(places, last)), -1);
    if (how->border == REPEATED || size == 1)
        return weft_clamp(places, 0, last);
    double period = 2 * (last + !how->align_corners);
    weft_tensor phase = weft_mod(places, weft_full_like(places, period));
    return weft_minimum(phase,
                        weft_sub(weft_full_like(phase, period - !how->align_corners), phase));
}

static taps taps_along(weft_tensor coordinates, int64_t size, const method *how) {
    weft_tensor at = weft_reshape(coordinates, WEFT_SHAPE(coordinates->count, 1));
    if (how->filter == NEAREST)
        return (taps){within(weft_cast(weft_round(at), WEFT_I32), size, how),
                      weft_full_like(at, 1)};
    int reach = how->filter == CUBIC ? 2 : 1;
    weft_tensor places = weft_add(weft_floor(weft_stop_gradient(at)),
                                  weft_range(at->graph, WEFT_F32, 1 - reach, 1 + reach, 1));
    weft_tensor distance = weft_abs(weft_sub(at, places));
    return (taps){within(weft_cast(places, WEFT_I32), size, how),
                  how->filter == CUBIC ? cubic_weight(distance) : wf_one_minus(distance)};
}

/* Every tap of `outer` with every one of `inner`, which is along an axis of `size`. */
static taps cross(taps outer, taps inner, int64_t size) {
    weft_shape shape = WEFT_SHAPE(weft_dim(outer.places, 0),
                                  weft_dim(outer.places, 1) * weft_dim(inner.places, 1));
    weft_tensor first = wf_onnx_unsqueeze(outer.places, 2);
    weft_tensor second = wf_onnx_unsqueeze(inner.places, 1);
    weft_tensor places = wf_fill(weft_add(weft_mul_scalar(first, (double)size), second),
                                 wf_below(weft_minimum(first, second), 0), -1);
    weft_tensor weights =
        weft_mul(wf_onnx_unsqueeze(outer.weights, 2), wf_onnx_unsqueeze(inner.weights, 1));
    return (taps){weft_reshape(places, shape), weft_reshape(weights, shape)};
}

/* The weighted elements around points of x [batch, channels, ...], as [channels, points, taps].
 * `images` and the coordinates, one for each spatial axis, broadcast to the shape `points`. */
static weft_tensor terms_at(weft_tensor x, weft_shape points, weft_tensor images,
                            const weft_tensor *coordinates, const method *how) {
    images = weft_broadcast(images, points);
    taps all = {weft_reshape(images, WEFT_SHAPE(images->count, 1))};
    all.weights = weft_full(x->graph, WEFT_F32, all.places->shape, 1);
    for (int axis = 2; axis < x->shape.rank; axis++) {
        weft_tensor along = weft_broadcast(coordinates[axis - 2], points);
        all = cross(all, taps_along(along, weft_dim(x, axis), how), weft_dim(x, axis));
    }
    weft_tensor planes = wf_onnx_as_matrix(weft_transpose(weft_cast(x, WEFT_F32), 0, 1), 1);
    return weft_mul(weft_gather(planes, 1, all.places), all.weights);
}

/* [batch, channels, ...] at coordinates of the shape `points`, which is [batch, ...]. */
static weft_tensor sample(weft_tensor x, weft_shape points, const weft_tensor *coordinates,
                          const method *how) {
    weft_tensor images = wf_axis_index(x->graph, points, 0);
    weft_tensor sums = weft_sum(terms_at(x, points, images, coordinates, how), WEFT_AXES(2), false);
    weft_shape shape = wf_onnx_sizes_between(WEFT_SHAPE(weft_dim(x, 1)), images, 0, points.rank);
    return weft_transpose(weft_reshape(sums, shape), 0, 1);
}

/* ---- Grids ---- */

static weft_tensor grid_sample(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), grid = wf_call_input(call, 1);
    int rank = x->shape.rank - 2;
    if (rank < 1 || grid->shape.rank != rank + 2 || weft_dim(grid, -1) != rank ||
        weft_dim(grid, 0) != weft_dim(x, 0))
        return wf_call_fail(call, "the grid %s does not fit X %s", wf_shape_text(&grid->shape).text,
                            wf_shape_text(&x->shape).text);
    static const filter filters[] = {LINEAR, NEAREST, CUBIC, LINEAR, CUBIC};
    const method how = {
        filters[wf_call_choice(call, "mode", "linear nearest cubic bilinear bicubic")],
        (border)wf_call_choice(call, "padding_mode", "zeros border reflection"),
        wf_call_int(call, "align_corners", 0)};
    weft_tensor coordinates[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        double size = (double)weft_dim(x, 2 + axis);
        weft_tensor from_start = weft_add_scalar(wf_onnx_pick(grid, rank + 1, rank - 1 - axis), 1);
        coordinates[axis] =
            weft_add_scalar(weft_mul_scalar(from_start, (size - how.align_corners) / 2),
                            how.align_corners ? 0 : -0.5);
    }
    return weft_cast(sample(x, wf_shape_front(&grid->shape, rank + 1), coordinates, &how),
                     x->dtype);
}

static weft_tensor affine_grid(wf_call *call) {
    weft_tensor theta = wf_call_input(call, 0);
    weft_shape size = wf_call_shape(call, NULL, 1);
    int rank = size.rank - 2;
    if (rank < 1 || !wf_shape_equal(&theta->shape, &WEFT_SHAPE(size.dims[0], rank, rank + 1)))
        return wf_call_fail(call, "theta %s does not fit the size %s",
                            wf_shape_text(&theta->shape).text, wf_shape_text(&size).text);
    weft_shape point = WEFT_SHAPE(size.dims[0]);
    for (int axis = 0; axis <= rank; axis++)
        point = wf_shape_append(point, axis < rank ? 1 : rank);
    weft_tensor grid = weft_reshape(wf_onnx_pick(theta, 2, rank), point);
    for (int axis = 0; axis < rank; axis++) {
        int64_t count = size.dims[2 + axis];
        double end = wf_call_int(call, "align_corners", 0) ? 1 : 1 - 1 / (double)wf_max(count, 1);
        weft_tensor steps =
            wf_onnx_along(weft_linspace(call->graph, -end, end, count), 1 + axis, point.rank);
        grid = weft_add(
            grid, weft_mul(steps, weft_reshape(wf_onnx_pick(theta, 2, rank - 1 - axis), point)));
    }
    return grid;
}

/* ---- RoiAlign ---- */

/* Along one axis of the images. They broadcast to [regions, rows, columns, samples, samples]. */
typedef struct bin_samples {
    weft_tensor coordinates, is_used, count;
} bin_samples;

enum {
    BIN_RANK = 5
};

/* The most samples that a bin has. Where they follow a region's size, so does the plan. */
static int64_t most_samples(const wf_call *call, weft_tensor counts) {
    if (counts->op == WF_CONSTANT || counts->count == 0)
        return counts->count == 0 ? 1 : (int64_t)counts->attributes.value;
    const double *most = wf_onnx_values(call->tracer, weft_max(counts, WEFT_ALL_AXES, false));
    return most ? (int64_t)wf_dtype_round(WEFT_I32, fmax(*most, 1)) : 1;
}

static bin_samples samples_along(const wf_call *call, int axis, int64_t bins) {
    enum {
        OPSET_OF_HALF_PIXEL = 16
    };
    weft_tensor regions =
        weft_mul_scalar(wf_call_input(call, 1), wf_call_float(call, "spatial_scale", 1));
    bool is_shifted =
        call->opset >= OPSET_OF_HALF_PIXEL &&
        wf_call_choice(call, "coordinate_transformation_mode", "half_pixel output_half_pixel") == 0;
    weft_tensor start = wf_onnx_along(wf_onnx_pick(regions, 1, 1 - axis), 0, BIN_RANK);
    weft_tensor length =
        weft_sub(wf_onnx_along(wf_onnx_pick(regions, 1, 3 - axis), 0, BIN_RANK), start);
    start = weft_add_scalar(start, is_shifted ? -0.5 : 0);
    length = is_shifted ? length : weft_clamp(length, 1, INFINITY);
    weft_tensor bin = weft_div(length, weft_full_like(length, (double)bins));
    int64_t fixed = wf_call_int(call, "sampling_ratio", 0);
    weft_tensor count = fixed > 0 ? weft_full_like(bin, (double)fixed) : weft_ceil(bin);

    weft_tensor turns = weft_range(call->graph, WEFT_F32, 0, (double)most_samples(call, count), 1);
    turns = wf_onnx_along(turns, 3 + axis, BIN_RANK);
    weft_tensor places =
        wf_onnx_along(weft_range(call->graph, WEFT_F32, 0, (double)bins, 1), 1 + axis, BIN_RANK);
    weft_tensor divisor = weft_clamp(count, 1, INFINITY);
    places = weft_add(places, weft_div(weft_add_scalar(turns, 0.5), divisor));
    return (bin_samples){weft_add(start, weft_mul(places, bin)), weft_less(turns, count), divisor};
}

static weft_tensor roi_align(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    if (!wf_call_check_rank(call, "X", x, 4, 4) ||
        !wf_call_check_rank(call, "rois", wf_call_input(call, 1), 2, 2))
        return NULL;
    const bin_samples down = samples_along(call, 0, wf_call_int(call, "output_height", 1));
    const bin_samples across = samples_along(call, 1, wf_call_int(call, "output_width", 1));
    const weft_tensor coordinates[] = {down.coordinates, across.coordinates};
    weft_tensor is_used = weft_logical_and(down.is_used, across.is_used);
    weft_tensor images = wf_call_indices(call, wf_call_input(call, 2), weft_dim(x, 0));
    images = wf_onnx_along(images, 0, BIN_RANK);
    /* A point that is more than one element outside reads zero. */
    for (int axis = 0; axis < 2; axis++)
        images =
            wf_fill(images,
                    weft_logical_or(wf_below(coordinates[axis], -1),
                                    wf_above(coordinates[axis], (double)weft_dim(x, 2 + axis))),
                    -1);
    weft_tensor terms =
        terms_at(x, images->shape, images, coordinates, &(method){LINEAR, REPEATED});
    weft_shape shape = wf_onnx_sizes_between(WEFT_SHAPE(weft_dim(x, 1)), images, 0, BIN_RANK);
    terms = weft_reshape(terms, wf_shape_append(shape, weft_dim(terms, 2)));
    weft_tensor is_unused = wf_onnx_unsqueeze(weft_logical_not(is_used), BIN_RANK);
    const weft_axes samples = WEFT_AXES(-3, -2, -1);
    weft_tensor y;
    if (wf_call_choice(call, "mode", "avg max")) {
        y = weft_max(wf_fill(terms, is_unused, -INFINITY), samples, false);
        y = wf_fill(y, wf_is(y, -INFINITY), 0);
    } else {
        y = weft_div(weft_sum(wf_fill(terms, is_unused, 0), samples, false),
                     wf_onnx_along(weft_mul(down.count, across.count), 0, 3));
    }
    return weft_transpose(y, 0, 1);
}

/* ---- DeformConv ---- */

/* What each tap of each window reads, as [batch * offset groups, their channels, taps, outputs]. */
static weft_tensor deformed_columns(const wf_call *call, weft_shape kernel, weft_shape outputs,
                                    int64_t groups) {
    weft_tensor x = wf_call_input(call, 0), mask = wf_call_input(call, 4);
    const weft_conv_options sliding = wf_onnx_sliding(call, kernel.rank);
    weft_shape both = kernel;
    for (int axis = 0; axis < outputs.rank; axis++)
        both = wf_shape_append(both, outputs.dims[axis]);
    int64_t images = weft_dim(x, 0) * groups;
    weft_shape points = WEFT_SHAPE(images, weft_shape_count(kernel), weft_shape_count(outputs));
    weft_tensor offsets = weft_reshape(
        wf_call_input(call, 2), WEFT_SHAPE(images, points.dims[1], kernel.rank, points.dims[2]));
    weft_tensor coordinates[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < kernel.rank; axis++) {
        weft_tensor fixed =
            weft_broadcast(wf_onnx_taps(call->graph, &sliding, kernel, outputs, axis), both);
        fixed = weft_reshape(fixed, WEFT_SHAPE(points.dims[1], points.dims[2]));
        coordinates[axis] = weft_add(wf_onnx_pick(offsets, 2, axis), weft_cast(fixed, WEFT_F32));
    }
    x = weft_reshape(
        x, wf_onnx_sizes_between(WEFT_SHAPE(images, weft_dim(x, 1) / groups), x, 2, x->shape.rank));
    weft_tensor columns = sample(x, points, coordinates, &(method){LINEAR, ZEROS});
    return mask ? weft_mul(columns, wf_onnx_unsqueeze(weft_reshape(mask, points), 1)) : columns;
}

static weft_tensor deformed_conv(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), weight = wf_call_input(call, 1);
    weft_tensor bias = wf_call_input(call, 3);
    const weft_conv_options sliding = wf_onnx_sliding(call, x->shape.rank - 2);
    /* The plain convolution checks the arguments, and has the same shape. */
    weft_tensor plain = weft_convolve(x, weight, bias, &sliding);
    int64_t groups = wf_max(sliding.groups, 1),
            offset_groups = wf_call_int(call, "offset_group", 1);
    if (offset_groups < 1)
        wf_call_fail(call, "offset_group must be 1 or more");
    WF_STOP_IF_FAILED(call);
    weft_shape outputs = wf_onnx_sizes_between(WEFT_SCALAR, plain, 2, x->shape.rank);
    weft_tensor columns = deformed_columns(
        call, wf_onnx_sizes_between(WEFT_SCALAR, weight, 2, x->shape.rank), outputs, offset_groups);
    int64_t depth = wf_shape_span(&weight->shape, 1, weight->shape.rank);
    columns =
        weft_reshape(columns, WEFT_SHAPE(weft_dim(x, 0), groups, depth, weft_shape_count(outputs)));
    weight = weft_reshape(weight, WEFT_SHAPE(groups, weft_dim(weight, 0) / groups, depth));
    weft_tensor y = weft_reshape(weft_matmul(weight, columns), plain->shape);
    return bias ? weft_add(y, wf_onnx_along(bias, 1, x->shape.rank)) : y;
}

const wf_onnx_op wf_onnx_sampling_ops[] = {
    {"GridSample", 2, grid_sample},
    {"AffineGrid", 2, affine_grid},
    {"RoiAlign", 3, roi_align},
    {"DeformConv", 3, deformed_conv},
    {0},
};

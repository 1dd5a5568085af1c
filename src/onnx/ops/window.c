/* Convolutions and pools. */
#include <math.h>

#include "onnx/ops/window.h"

/* One of the `parts` of a list that has that many values for each axis. The default is `least`. */
static weft_shape per_axis(const wf_call *call, const char *name, int rank, int parts, int part,
                           int64_t least) {
    wf_list list = wf_call_list(call, name, WF_NO_INPUT);
    if (list.count != 0 && list.count != parts * rank)
        wf_call_fail(call, "%s has %d entries for %d spatial axes", name, list.count, rank);
    weft_shape values = {0};
    for (int axis = 0; axis < rank; axis++) {
        int64_t value = list.count == parts * rank ? list.items[part * rank + axis] : least;
        if (value < least || value > INT32_MAX / 2)
            wf_call_fail(call, "%s has an entry that is not from %d to 2^30", name, (int)least);
        values = wf_shape_append(values, wf_call_is_good(call) ? value : least);
    }
    return values;
}

weft_conv_options wf_onnx_sliding(const wf_call *call, int rank) {
    static const weft_same_padding kinds[] = {WEFT_PADDING_GIVEN, WEFT_PADDING_SAME,
                                              WEFT_PADDING_SAME_LOWER, WEFT_PADDING_GIVEN};
    int kind = wf_call_choice(call, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
    weft_conv_options options = {per_axis(call, "strides", rank, 1, 0, 1),
                                 per_axis(call, "dilations", rank, 1, 0, 1), .same = kinds[kind],
                                 .groups = wf_call_int(call, "group", 1)};
    if (kind == 0) {
        options.padding = per_axis(call, "pads", rank, 2, 0, 0);
        options.padding_after = per_axis(call, "pads", rank, 2, 1, 0);
    }
    return options;
}

weft_tensor wf_call_channels_first(const wf_call *call, weft_tensor x) {
    return wf_call_int(call, "channels_last", 0) ? wf_onnx_move_axis(x, x->shape.rank - 1, 1) : x;
}

weft_tensor wf_call_channels_back(const wf_call *call, weft_tensor x) {
    return wf_call_int(call, "channels_last", 0) ? wf_onnx_move_axis(x, 1, x->shape.rank - 1) : x;
}

weft_tensor wf_onnx_taps(weft_graph *graph, const weft_conv_options *sliding, weft_shape kernel,
                         weft_shape outputs, int axis) {
    int rank = 2 * kernel.rank;
    weft_tensor taps = wf_onnx_along(weft_arange(graph, kernel.dims[axis]), axis, rank);
    weft_tensor windows =
        wf_onnx_along(weft_arange(graph, outputs.dims[axis]), kernel.rank + axis, rank);
    weft_tensor places = weft_add(weft_mul_scalar(taps, (double)sliding->dilation.dims[axis]),
                                  weft_mul_scalar(windows, (double)sliding->stride.dims[axis]));
    return weft_add_scalar(places, (double)-sliding->padding.dims[axis]);
}

static int64_t span_of(const weft_conv_options *sliding, weft_shape kernel, int axis) {
    return (kernel.dims[axis] - 1) * sliding->dilation.dims[axis] + 1;
}

static weft_shape spatial_sizes(weft_tensor x) {
    return wf_onnx_sizes_between(WEFT_SCALAR, x, 2, x->shape.rank);
}

static weft_shape kernel_of(const wf_call *call, int rank) {
    if (!wf_call_attribute(call, "kernel_shape"))
        wf_call_fail(call, "kernel_shape is missing");
    return per_axis(call, "kernel_shape", rank, 1, 0, 1);
}

/* ---- Convolutions ---- */

static weft_tensor conv(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    const weft_conv_options options = wf_onnx_sliding(call, x->shape.rank - 2);
    return weft_convolve(x, wf_call_input(call, 1), wf_call_input(call, 2), &options);
}

/* Chooses the padding that gives a transposed convolution these `sizes`. */
static void pad_to_sizes(weft_conv_options *options, weft_tensor x, weft_shape kernel,
                         weft_shape sizes) {
    options->padding = options->padding_after = (weft_shape){sizes.rank};
    for (int axis = 0; axis < sizes.rank; axis++) {
        int64_t total = (weft_dim(x, 2 + axis) - 1) * options->stride.dims[axis] +
                        options->output_padding.dims[axis] + span_of(options, kernel, axis) -
                        sizes.dims[axis];
        options->output_padding.dims[axis] += wf_max(-total, 0);
        total = wf_max(total, 0);
        options->padding.dims[axis] =
            options->same == WEFT_PADDING_SAME ? total / 2 : total - total / 2;
        options->padding_after.dims[axis] = total - options->padding.dims[axis];
    }
    options->same = WEFT_PADDING_GIVEN;
}

static weft_tensor conv_transposed(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), weight = wf_call_input(call, 1);
    int rank = x->shape.rank - 2;
    weft_conv_options options = wf_onnx_sliding(call, rank);
    options.output_padding = per_axis(call, "output_padding", rank, 1, 0, 0);
    weft_shape given = wf_call_shape(call, "output_shape", WF_NO_INPUT), sizes = {0};
    /* Some writers put the batch and the channels in front. */
    for (int axis = given.rank - rank; axis >= 0 && axis < given.rank; axis++)
        sizes = wf_shape_append(sizes, given.dims[axis]);
    if (given.rank > 0 && sizes.rank != rank)
        return wf_call_fail(call, "output_shape has too few entries");
    if (sizes.rank > 0)
        pad_to_sizes(&options, x, spatial_sizes(weight), sizes);
    return weft_convolve_transposed(x, weight, wf_call_input(call, 2), &options);
}

/* ---- Pools ---- */

static weft_pool_options pooling(const wf_call *call, int rank) {
    weft_conv_options sliding = wf_onnx_sliding(call, rank);
    return (weft_pool_options){sliding.stride,
                               sliding.dilation,
                               sliding.padding,
                               sliding.padding_after,
                               sliding.same,
                               wf_call_int(call, "ceil_mode", 0),
                               !wf_call_int(call, "count_include_pad", 0)};
}

/* The flat place in an image of `sizes` of each tap of each window, as [taps * outputs]; -1 outside
 * the image. The first axis counts most or, if `is_reversed`, least. */
static weft_tensor window_places(weft_graph *graph, const weft_conv_options *sliding,
                                 weft_shape kernel, weft_shape sizes, weft_shape outputs,
                                 bool is_reversed) {
    weft_tensor places = weft_full(graph, WEFT_I32, WEFT_SCALAR, 0);
    weft_tensor is_outside = weft_full(graph, WEFT_BOOL, WEFT_SCALAR, false);
    for (int i = 0; i < sizes.rank; i++) {
        int axis = is_reversed ? sizes.rank - 1 - i : i;
        weft_tensor along = wf_onnx_taps(graph, sliding, kernel, outputs, axis);
        places = weft_add(weft_mul_scalar(places, (double)sizes.dims[axis]), along);
        is_outside = weft_logical_or(weft_logical_or(is_outside, wf_below(along, 0)),
                                     wf_above(along, (double)sizes.dims[axis] - 1));
    }
    return wf_flatten(wf_fill(places, is_outside, -1));
}

static weft_tensor as_planes(weft_tensor x) {
    return wf_onnx_as_matrix(x, 2);
}

/* Where in all of x each window's first greatest element is. */
static weft_tensor places_of_greatest(const wf_call *call, weft_tensor x, weft_tensor y) {
    weft_shape sizes = spatial_sizes(x), outputs = spatial_sizes(y);
    weft_shape kernel = kernel_of(call, sizes.rank);
    weft_conv_options sliding = wf_onnx_sliding(call, sizes.rank);
    for (int axis = 0; axis < sizes.rank && sliding.same; axis++) {
        int64_t total = wf_max((outputs.dims[axis] - 1) * sliding.stride.dims[axis] +
                                   span_of(&sliding, kernel, axis) - sizes.dims[axis],
                               0);
        sliding.padding.dims[axis] = (total + (sliding.same == WEFT_PADDING_SAME_LOWER)) / 2;
    }
    weft_tensor planes = as_planes(x);
    weft_tensor places = window_places(call->graph, &sliding, kernel, sizes, outputs, false);
    weft_shape shape =
        WEFT_SHAPE(weft_dim(planes, 0), weft_shape_count(kernel), weft_shape_count(outputs));
    weft_tensor seen = wf_fill(weft_gather(planes, 1, places), wf_below(places, 0), -INFINITY);
    weft_tensor taps = weft_argmax(weft_reshape(seen, shape), 1, true);
    if (wf_call_int(call, "storage_order", 0))
        places = window_places(call->graph, &sliding, kernel, sizes, outputs, true);
    places = weft_broadcast(weft_reshape(places, WEFT_SHAPE(shape.dims[1], shape.dims[2])), shape);
    weft_tensor starts =
        weft_mul_scalar(wf_axis_index(call->graph, taps->shape, 0), (double)weft_dim(planes, 1));
    return weft_reshape(weft_add(starts, weft_gather_elements(places, 1, taps)), y->shape);
}

static weft_tensor max_pool(wf_call *call) {
    weft_tensor given = wf_call_input(call, 0), x = weft_cast(given, WEFT_F32);
    const weft_pool_options options = pooling(call, x->shape.rank - 2);
    weft_tensor y = weft_max_pool(x, kernel_of(call, x->shape.rank - 2), &options);
    if (wf_call_wants(call, 1) && wf_call_is_good(call))
        wf_call_give_indices(call, 1, places_of_greatest(call, x, y));
    return weft_cast(y, given->dtype);
}

static weft_tensor average_pool(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    const weft_pool_options options = pooling(call, x->shape.rank - 2);
    return weft_average_pool(x, kernel_of(call, x->shape.rank - 2), &options);
}

static weft_tensor lp_pool(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int rank = x->shape.rank - 2;
    weft_shape kernel = kernel_of(call, rank);
    weft_pool_options options = pooling(call, rank);
    double p = wf_call_float(call, "p", 2);
    weft_tensor powers = weft_pow_scalar(weft_abs(x), p);
    weft_shape outputs = spatial_sizes(weft_max_pool(powers, kernel, &options));
    /* With more padding in place of ceil_mode, every mean is over a whole window. */
    weft_conv_options sliding = wf_onnx_sliding(call, rank);
    for (int axis = 0; axis < outputs.rank && options.padding.rank > 0; axis++)
        options.padding_after.dims[axis] = wf_max(
            (outputs.dims[axis] - 1) * options.stride.dims[axis] + span_of(&sliding, kernel, axis) -
                options.padding.dims[axis] - weft_dim(x, 2 + axis),
            0);
    options.ceil_mode = options.exclude_padding = false;
    weft_tensor means = weft_average_pool(powers, kernel, &options);
    return weft_pow_scalar(weft_mul_scalar(means, (double)weft_shape_count(kernel)), 1 / p);
}

static weft_tensor global_pool(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    if (!wf_call_check_rank(call, "X", x, 3, WEFT_MAX_RANK))
        return NULL;
    weft_axes axes = wf_onnx_axes_between(2, x->shape.rank);
    if (call->node->op->reduce)
        return call->node->op->reduce(x, axes, true);
    double p = wf_call_float(call, "p", 2);
    return weft_pow_scalar(weft_sum(weft_pow_scalar(weft_abs(x), p), axes, true), 1 / p);
}

/* ---- From windows back to images ---- */

static weft_tensor max_unpool(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    if (!wf_call_check_rank(call, "X", x, 3, WEFT_MAX_RANK))
        return NULL;
    int rank = x->shape.rank - 2;
    weft_conv_options sliding = wf_onnx_sliding(call, rank);
    weft_shape kernel = kernel_of(call, rank), shape = x->shape;
    for (int axis = 0; axis < rank; axis++)
        shape.dims[2 + axis] = (shape.dims[2 + axis] - 1) * sliding.stride.dims[axis] +
                               kernel.dims[axis] - sliding.padding.dims[axis] -
                               sliding.padding_after.dims[axis];
    /* The indices are MaxPool's, so they count in the shape that was pooled. */
    if (wf_call_input(call, 2))
        shape = wf_call_shape(call, NULL, 2);
    weft_tensor zeros = wf_flatten(weft_full(call->graph, x->dtype, shape, 0));
    weft_tensor places = wf_call_indices(call, wf_call_input(call, 1), zeros->count);
    return weft_reshape(weft_scatter(zeros, 0, places, x, WEFT_SCATTER_REPLACE), shape);
}

static weft_tensor columns_to_image(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_shape sizes = wf_call_shape(call, NULL, 1), kernel = wf_call_shape(call, NULL, 2);
    weft_conv_options sliding = wf_onnx_sliding(call, sizes.rank);
    int64_t taps = weft_shape_count(kernel), area = weft_shape_count(sizes);
    if (kernel.rank != sizes.rank || taps < 1 || area < 1 || x->shape.rank != 3)
        return wf_call_fail(call, "input %s, image_shape %s and block_shape %s do not fit",
                            wf_shape_text(&x->shape).text, wf_shape_text(&sizes).text,
                            wf_shape_text(&kernel).text);
    weft_shape outputs = sizes, shape = WEFT_SHAPE(weft_dim(x, 0), weft_dim(x, 1) / taps);
    for (int axis = 0; axis < sizes.rank; axis++) {
        int64_t padded =
            sliding.padding.dims[axis] + sizes.dims[axis] + sliding.padding_after.dims[axis];
        outputs.dims[axis] =
            (padded - span_of(&sliding, kernel, axis)) / sliding.stride.dims[axis] + 1;
        shape = wf_shape_append(shape, sizes.dims[axis]);
    }
    weft_tensor places = window_places(call->graph, &sliding, kernel, sizes, outputs, false);
    weft_tensor zeros = as_planes(weft_full(call->graph, x->dtype, shape, 0));
    weft_tensor columns = weft_reshape(x, WEFT_SHAPE(weft_dim(zeros, 0), places->count));
    return weft_reshape(weft_scatter(zeros, 1, places, columns, WEFT_SCATTER_ADD), shape);
}

const wf_onnx_op wf_onnx_window_ops[] = {
    {"Conv", 2, conv},
    {"ConvTranspose", 2, conv_transposed},
    {"MaxPool", 1, max_pool},
    {"AveragePool", 1, average_pool},
    {"LpPool", 1, lp_pool},
    {"GlobalMaxPool", 1, global_pool, .reduce = weft_max},
    {"GlobalAveragePool", 1, global_pool, .reduce = weft_mean},
    {"GlobalLpPool", 1, global_pool},
    {"MaxUnpool", 2, max_unpool},
    {"Col2Im", 3, columns_to_image},
    {0},
};

/* Ops that rearrange elements in a way that shapes decide. */
#include "onnx/call.h"
#include "weft/image.h"

static weft_tensor shape_of(wf_call *call) {
    const weft_shape *shape = &wf_call_input(call, 0)->shape;
    int64_t ends[] = {wf_call_int(call, "start", 0), wf_call_int(call, "end", shape->rank)};
    for (int i = 0; i < 2; i++)
        ends[i] = wf_min(wf_max(ends[i] < 0 ? ends[i] + shape->rank : ends[i], 0), shape->rank);
    return wf_call_give_indices(
        call, 0,
        wf_call_constant(call, shape->dims + ends[0], WEFT_SHAPE(wf_max(ends[1] - ends[0], 0))));
}

static weft_tensor size_of(wf_call *call) {
    return wf_call_give_indices(
        call, 0, wf_call_constant(call, &wf_call_input(call, 0)->count, WEFT_SCALAR));
}

static weft_tensor reshape(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_shape shape = wf_call_shape(call, NULL, 1);
    for (int axis = 0; axis < shape.rank && !wf_call_int(call, "allowzero", 0); axis++)
        if (shape.dims[axis] == 0)
            shape.dims[axis] = x->shape.dims[wf_call_axis(call, axis, x->shape.rank)];
    /* A tied embedding is the head's weight in another shape. */
    call->outputs[0] = call->inputs[0];
    return weft_reshape(x, shape);
}

static weft_tensor flatten(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int64_t axis = wf_call_int(call, "axis", 1);
    int rank = x->shape.rank;
    return wf_onnx_as_matrix(x, axis == rank ? rank : wf_call_axis(call, axis, rank));
}

static unsigned as_bits(weft_axes axes) {
    unsigned bits = 0;
    for (int i = 0; i < axes.rank; i++)
        bits |= WF_BIT(axes.dims[i]);
    return bits;
}

static weft_tensor squeeze(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    unsigned named = as_bits(wf_call_axes(call, "axes", 1, x->shape.rank));
    weft_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        bool is_one = x->shape.dims[axis] == 1;
        if (named & WF_BIT(axis) && !is_one)
            return wf_call_fail(call, "axis %d of %s is not 1", axis,
                                wf_shape_text(&x->shape).text);
        if (named ? !(named & WF_BIT(axis)) : !is_one)
            shape = wf_shape_append(shape, x->shape.dims[axis]);
    }
    return weft_reshape(x, shape);
}

static weft_tensor unsqueeze(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int rank = x->shape.rank + wf_call_shape(call, "axes", 1).rank;
    unsigned named = as_bits(wf_call_axes(call, "axes", 1, rank));
    WF_STOP_IF_FAILED(call);
    weft_shape shape = {0};
    for (int axis = 0, own = 0; axis < rank; axis++)
        shape = wf_shape_append(shape, named & WF_BIT(axis) ? 1 : weft_dim(x, own++));
    return weft_reshape(x, shape);
}

static weft_tensor transpose(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_axes order = wf_call_shape(call, "perm", WF_NO_INPUT);
    for (int axis = order.rank > 0 ? -1 : x->shape.rank - 1; axis >= 0; axis--)
        order = wf_shape_append(order, axis);
    return weft_permute(x, order);
}

static weft_tensor expand(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_shape shape = wf_call_shape(call, NULL, 1), joint;
    return weft_broadcast(x, wf_shape_broadcast(&x->shape, &shape, &joint) ? joint : shape);
}

static weft_tensor tile(wf_call *call) {
    return weft_tile(wf_call_input(call, 0), wf_call_shape(call, NULL, 1));
}

static weft_tensor concat(wf_call *call) {
    int axis = wf_call_axis(call, wf_call_int(call, "axis", 0), wf_call_input(call, 0)->shape.rank);
    return weft_concat(wf_call_tensors(call), call->input_count, axis);
}

static weft_tensor split(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    int axis = wf_call_axis(call, wf_call_int(call, "axis", 0), x->shape.rank);
    int count = call->output_count;
    wf_list given = wf_call_list(call, "split", 1);
    int64_t *sizes = WF_ROOM(call->tracer, int64_t, count);
    weft_tensor *parts = WF_ROOM(call->tracer, weft_tensor, count);
    if (given.count > 0 && given.count != count)
        wf_call_fail(call, "it has %d sizes for %d outputs", given.count, count);
    if (!wf_call_is_good(call) || !sizes || !parts)
        return NULL;
    int64_t whole = weft_dim(x, axis), each = wf_ceil_div(whole, count);
    for (int i = 0; i < count; i++)
        sizes[i] = given.count > 0 ? given.items[i] : wf_max(wf_min(each, whole - i * each), 0);
    weft_split(x, axis, sizes, count, parts);
    for (int i = 0; i < count; i++)
        wf_call_give(call, i, parts[i], NULL);
    return parts[0];
}

static weft_tensor slice(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_shape starts = wf_call_shape(call, "starts", 1), ends = wf_call_shape(call, "ends", 2);
    weft_axes axes = wf_call_axes(call, "axes", 3, x->shape.rank);
    weft_shape steps = wf_call_shape(call, NULL, 4);
    if (axes.rank == 0)
        axes = wf_onnx_axes_between(0, starts.rank);
    if (ends.rank != starts.rank || axes.rank != starts.rank ||
        (steps.rank > 0 && steps.rank != starts.rank))
        return wf_call_fail(call, "starts, ends, axes and steps are not equally long");
    for (int i = 0; i < axes.rank; i++) {
        int axis = (int)axes.dims[i];
        /* Unlike Python's, a start before the axis is at its first element either way. */
        int64_t start = wf_max(starts.dims[i], -weft_dim(x, axis));
        int64_t step = steps.rank > 0 ? steps.dims[i] : 1;
        /* To ONNX Runtime the greatest integer is the far end, whichever way the slice goes. */
        int64_t end = step < 0 && ends.dims[i] >= INT32_MAX ? INT64_MIN : ends.dims[i];
        x = weft_slice(x, axis, start, end, step);
    }
    return x;
}

/* ---- Padding ---- */

/* With a value that the device may compute. */
static weft_tensor pad_with(weft_tensor x, weft_shape before, weft_shape after, weft_tensor value) {
    weft_tensor is_inside =
        weft_pad(weft_full(x->graph, WEFT_BOOL, x->shape, true), before, after, NULL);
    return weft_where(is_inside, weft_pad(x, before, after, NULL),
                      weft_reshape(value, WEFT_SCALAR));
}

/* The amounts that crop, or those that add. What is cropped is not repeated. */
static weft_shape bounded(weft_shape amounts, int64_t (*choose)(int64_t, int64_t)) {
    for (int axis = 0; axis < amounts.rank; axis++)
        amounts.dims[axis] = choose(amounts.dims[axis], 0);
    return amounts;
}

static weft_tensor pad(wf_call *call) {
    static const weft_pad_mode modes[] = {WEFT_PAD_CONSTANT, WEFT_PAD_REFLECT, WEFT_PAD_EDGE,
                                          WEFT_PAD_WRAP};
    weft_tensor x = wf_call_input(call, 0), value = wf_call_input(call, 2);
    wf_list pads = wf_call_list(call, "pads", 1);
    weft_axes axes = wf_call_axes_or_all(call, NULL, 3, x->shape.rank);
    if (pads.count != 2 * axes.rank)
        return wf_call_fail(call, "pads has %d entries for %d axes", pads.count, axes.rank);
    weft_shape before = {x->shape.rank}, after = before;
    for (int i = 0; i < axes.rank; i++) {
        before.dims[axes.dims[i]] = pads.items[i];
        after.dims[axes.dims[i]] = pads.items[axes.rank + i];
    }
    weft_pad_options options = {modes[wf_call_choice(call, "mode", "constant reflect edge wrap")]};
    if (options.mode != WEFT_PAD_CONSTANT || (value && value->count == 0))
        return weft_pad(weft_pad(x, bounded(before, wf_min), bounded(after, wf_min), NULL),
                        bounded(before, wf_max), bounded(after, wf_max), &options);
    if (value && !wf_onnx_is_constant(value))
        return pad_with(x, before, after, value);
    options.value = wf_call_number(call, "value", 2, 0);
    return weft_pad(x, before, after, &options);
}

static weft_tensor center_crop_pad(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    weft_shape sizes = wf_call_shape(call, NULL, 1);
    weft_axes axes = wf_call_axes_or_all(call, "axes", WF_NO_INPUT, x->shape.rank);
    if (sizes.rank != axes.rank)
        return wf_call_fail(call, "shape has %d sizes for %d axes", sizes.rank, axes.rank);
    weft_shape before = {x->shape.rank}, after = before;
    for (int i = 0; i < axes.rank; i++) {
        int64_t more = sizes.dims[i] - x->shape.dims[axes.dims[i]];
        before.dims[axes.dims[i]] = more / 2;
        after.dims[axes.dims[i]] = more - more / 2;
    }
    return weft_pad(x, before, after, NULL);
}

/* ---- Blocks and triangles ---- */

static weft_tensor depth_to_space(wf_call *call) {
    bool is_crd = wf_call_choice(call, "mode", "DCR CRD");
    return weft_depth_to_space(wf_call_input(call, 0), wf_call_int(call, "blocksize", 0),
                               is_crd ? WEFT_CHANNELS_THEN_BLOCK : WEFT_BLOCK_THEN_CHANNELS);
}

static weft_tensor space_to_depth(wf_call *call) {
    return weft_space_to_depth(wf_call_input(call, 0), wf_call_int(call, "blocksize", 0),
                               WEFT_BLOCK_THEN_CHANNELS);
}

static weft_tensor triangle(wf_call *call) {
    return (wf_call_int(call, "upper", 1) ? weft_upper_triangle : weft_lower_triangle)(
        wf_call_input(call, 0), wf_call_integer(call, NULL, 1, 0));
}

const wf_onnx_op wf_onnx_shape_ops[] = {
    {"Shape", 1, shape_of},
    {"Size", 1, size_of},
    {"Reshape", 2, reshape},
    {"Flatten", 1, flatten},
    {"Squeeze", 1, squeeze},
    {"Unsqueeze", 1, unsqueeze},
    {"Transpose", 1, transpose},
    {"Expand", 2, expand},
    {"Tile", 2, tile},
    {"Concat", 1, concat},
    {"Split", 1, split},
    {"Slice", 1, slice},
    {"Pad", 1, pad},
    {"CenterCropPad", 2, center_crop_pad},
    {"DepthToSpace", 1, depth_to_space},
    {"SpaceToDepth", 1, space_to_depth},
    {"Trilu", 1, triangle},
    {0},
};

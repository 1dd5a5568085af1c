/* Resize and Upsample. One axis at a time, each result is a weighted sum of a few elements, whose
 * places and weights are worked out on the host. */
#include <math.h>

#include "onnx/call.h"

enum {
    OPSET_OF_COORDINATE_MODES = 11,
    MOST_SEPARATE_TAPS = 4 /* more than these are gathered at once, and summed */
};

/* Each number is how far the filter reaches. */
typedef enum filter {
    NEAREST,
    LINEAR,
    CUBIC
} filter;

typedef enum mapping {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    TF_CROP
} mapping;

typedef enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP,
    UP_IF_SHRINKING /* and else down, as ONNX Runtime reads the opsets that do not say */
} rounding;

typedef struct method {
    filter filter;
    mapping mapping;
    rounding rounding;
    bool antialias, exclude_outside;
    double cubic_a, outside;
} method;

/* One axis. Its scale is `stretched` / `from`, and `to` is that rounded. */
typedef struct stretch {
    int64_t from, to;
    double stretched;
    double crop[2];
} stretch;

/* A scale such as 1.1 is not exact in f32. Rounding the quotient to f32 as well, as other runtimes
 * do, keeps that from choosing a neighbour. */
static double unscaled(const method *how, const stretch *axis, double place) {
    double exact = place * (double)axis->from / axis->stretched;
    return how->filter == NEAREST ? (float)exact : exact;
}

static double source_of(const method *how, const stretch *axis, double place) {
    double from = (double)axis->from, to = (double)axis->to;
    double centre = unscaled(how, axis, place + 0.5);
    switch (how->mapping) {
    case HALF_PIXEL_SYMMETRIC:
        return from / 2 * (1 - to / axis->stretched) + centre - 0.5;
    case PYTORCH_HALF_PIXEL:
        return to > 1 ? centre - 0.5 : 0;
    case ALIGN_CORNERS:
        return to > 1 ? place * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return unscaled(how, axis, place);
    case TF_HALF_PIXEL:
        return centre;
    case TF_CROP:
        return (from - 1) * (axis->crop[0] +
                             (axis->crop[1] - axis->crop[0]) * (to > 1 ? place / (to - 1) : 0.5));
    default:
        return centre - 0.5;
    }
}

static double nearest_to(rounding how, const stretch *axis, double source) {
    if (how == UP_IF_SHRINKING)
        how = axis->stretched < (double)axis->from ? UP : DOWN;
    if (how == HALF_DOWN || how == UP)
        return ceil(how == UP ? source : source - 0.5);
    return floor(how == DOWN ? source : source + 0.5);
}

/* Keys' cubic kernel, or the tent. */
static double weight_at(const method *how, double distance) {
    double a = how->cubic_a;
    if (how->filter == LINEAR || distance >= 2)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return a * (distance - 1) * (distance - 2) * (distance - 2);
}

/* Both are [taps, to]. */
typedef struct table {
    int64_t taps;
    int32_t *places;
    float *weights;
} table;

static void fill_column(const method *how, const stretch *axis, double narrowing, int64_t column,
                        const table *out) {
    double last = (double)axis->from - 1, source = source_of(how, axis, (double)column);
    double first = how->filter == NEAREST ? nearest_to(how->rounding, axis, source)
                                          : floor(source) + 1 - (double)out->taps / 2;
    double total = 0;
    for (int64_t tap = 0; tap < out->taps; tap++) {
        double place = first + (double)tap, within = fmin(fmax(place, 0), last);
        double weight = weight_at(how, fabs(place - source) * narrowing);
        weight = how->exclude_outside && within != place ? 0 : weight;
        out->places[tap * axis->to + column] = (int32_t)within;
        out->weights[tap * axis->to + column] = (float)weight;
        total += weight;
    }
    for (int64_t tap = 0; tap < out->taps && total != 0; tap++)
        out->weights[tap * axis->to + column] /= (float)total;
}

static weft_tensor weighted_sum(weft_tensor x, int axis, int64_t to, const table *rows) {
    weft_graph *graph = x->graph;
    weft_shape around = wf_shape_around(&x->shape, axis);
    x = weft_reshape(x, around);
    if (rows->taps > MOST_SEPARATE_TAPS) {
        weft_tensor places =
            weft_constant(graph, WEFT_I32, WEFT_SHAPE(rows->taps, to), rows->places);
        weft_tensor weights =
            weft_constant(graph, WEFT_F32, WEFT_SHAPE(rows->taps, to, 1), rows->weights);
        return weft_sum(weft_mul(weft_gather(x, 1, places), weights), WEFT_AXES(1), false);
    }
    weft_tensor sum = NULL;
    for (int64_t tap = 0; tap < rows->taps; tap++) {
        weft_tensor term = weft_gather(
            x, 1, weft_constant(graph, WEFT_I32, WEFT_SHAPE(to), rows->places + tap * to));
        if (rows->taps > 1)
            term = weft_mul(
                term, weft_constant(graph, WEFT_F32, WEFT_SHAPE(to, 1), rows->weights + tap * to));
        sum = sum ? weft_add(sum, term) : term;
    }
    return sum;
}

static weft_tensor resize_axis(const wf_call *call, weft_tensor x, int axis, const method *how,
                               const stretch *given) {
    weft_shape shape = x->shape;
    shape.dims[axis] = given->to;
    WF_CHECK(x, wf_check_type_and_shape(call->graph, "resize", x->dtype, &shape));
    if (given->to == 0 || given->from == 0)
        return weft_full(call->graph, x->dtype, shape, 0);
    double narrowing = how->antialias ? fmin(given->stretched / (double)given->from, 1) : 1;
    table rows = {how->filter == NEAREST ? 1 : 2 * (int64_t)ceil(how->filter / narrowing)};
    /* The tracer refuses far fewer than would overflow. */
    int64_t count = wf_min(rows.taps, WF_MAX_ELEMENTS) * given->to;
    rows.places = WF_ROOM(call->tracer, int32_t, count);
    rows.weights = WF_ROOM(call->tracer, float, count);
    if (!rows.places || !rows.weights)
        return &call->graph->failed;
    for (int64_t column = 0; column < given->to; column++)
        fill_column(how, given, narrowing, column, &rows);
    return weft_reshape(weighted_sum(x, axis, given->to, &rows), shape);
}

/* After all axes are resized, what comes from outside the crop on one of them is `outside`. */
static weft_tensor fill_outside(const wf_call *call, weft_tensor x, int axis, const method *how,
                                const stretch *given) {
    bool *is_outside = WF_ROOM(call->tracer, bool, given->to);
    for (int64_t i = 0; i < given->to && is_outside; i++) {
        double source = source_of(how, given, (double)i);
        is_outside[i] = !(source >= 0 && source <= (double)given->from - 1);
    }
    weft_tensor marks = weft_constant(call->graph, WEFT_BOOL, WEFT_SHAPE(given->to), is_outside);
    return wf_fill(x, wf_onnx_along(marks, axis, x->shape.rank), how->outside);
}

/* ---- The node's arguments ---- */

static method method_of(const wf_call *call) {
    method how = {(filter)wf_call_choice(call, "mode", "nearest linear cubic"), ASYMMETRIC,
                  UP_IF_SHRINKING};
    if (call->opset < OPSET_OF_COORDINATE_MODES)
        return how;
    how.mapping = (mapping)wf_call_choice(call, "coordinate_transformation_mode",
                                          "half_pixel half_pixel_symmetric pytorch_half_pixel "
                                          "align_corners asymmetric tf_half_pixel_for_nn "
                                          "tf_crop_and_resize");
    how.rounding = (rounding)wf_call_choice(call, "nearest_mode",
                                            "round_prefer_floor round_prefer_ceil floor ceil");
    how.antialias = wf_call_int(call, "antialias", 0);
    how.exclude_outside = wf_call_int(call, "exclude_outside", 0);
    how.cubic_a = wf_call_float(call, "cubic_coeff_a", -0.75);
    how.outside = wf_call_float(call, "extrapolation_value", 0);
    return how;
}

/* NULL if the list is left out or empty. */
static const double *numbers_of(const wf_call *call, const char *name, int input, int count) {
    const wf_onnx_attribute *attribute = wf_call_attribute(call, name);
    weft_tensor x = wf_call_input(call, input);
    int64_t given = attribute ? attribute->floats.count : x ? x->count : 0;
    if (given != 0 && given != count)
        wf_call_fail(call, "%s must have %d entries", name, count);
    if (given == 0 || given != count)
        return NULL;
    return attribute ? attribute->floats.items : wf_onnx_values(call->tracer, x);
}

static void keep_aspect_ratio(const wf_call *call, stretch *axes, int count) {
    enum {
        STRETCH,
        NOT_LARGER
    };
    int policy = wf_call_choice(call, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    double scale = NAN;
    for (int i = 0; i < count; i++)
        scale =
            (policy == NOT_LARGER ? fmin : fmax)(scale, axes[i].stretched / (double)axes[i].from);
    for (int i = 0; i < count && policy != STRETCH; i++) {
        axes[i].stretched = scale * (double)axes[i].from;
        axes[i].to = (int64_t)wf_dtype_round(WEFT_I32, axes[i].stretched + 0.5);
    }
}

static void read_stretches(const wf_call *call, const method *how, weft_axes named, stretch *axes) {
    bool is_old = call->opset < OPSET_OF_COORDINATE_MODES;
    const double *sizes = numbers_of(call, "sizes", 3, named.rank);
    const double *scales = sizes ? NULL : numbers_of(call, "scales", is_old ? 1 : 2, named.rank);
    const double *crop =
        how->mapping == TF_CROP ? numbers_of(call, "roi", 1, 2 * named.rank) : NULL;
    if (!sizes && !scales) {
        wf_call_fail(call, "it has neither scales nor sizes");
        return;
    }
    for (int i = 0; i < named.rank; i++) {
        int64_t from = weft_dim(wf_call_input(call, 0), (int)named.dims[i]);
        /* ONNX works the size out in f32. */
        double to = sizes ? sizes[i] : (float)scales[i] * (float)from;
        if (!(to >= 0 && to <= WF_MAX_ELEMENTS))
            wf_call_fail(call, "axis %d would have %g elements", (int)named.dims[i], to);
        axes[i] = (stretch){from,
                            (int64_t)wf_dtype_round(WEFT_I32, to),
                            sizes ? to : scales[i] * (double)from,
                            {crop ? crop[i] : 0, crop ? crop[named.rank + i] : 1}};
    }
    if (sizes)
        keep_aspect_ratio(call, axes, named.rank);
}

static weft_tensor resize(wf_call *call) {
    weft_tensor given = wf_call_input(call, 0);
    const method how = method_of(call);
    weft_axes named = wf_call_axes_or_all(call, "axes", WF_NO_INPUT, given->shape.rank);
    stretch axes[WEFT_MAX_RANK] = {0};
    read_stretches(call, &how, named, axes);
    weft_tensor x = how.filter == NEAREST ? given : weft_cast(given, WEFT_F32);
    for (int i = named.rank - 1; i >= 0 && wf_call_is_good(call); i--)
        if (axes[i].stretched != (double)axes[i].from || axes[i].crop[0] != 0 ||
            axes[i].crop[1] != 1)
            x = resize_axis(call, x, (int)named.dims[i], &how, &axes[i]);
    for (int i = 0; i < named.rank && how.mapping == TF_CROP && wf_call_is_good(call); i++)
        x = fill_outside(call, x, (int)named.dims[i], &how, &axes[i]);
    if (x->dtype == given->dtype)
        return x;
    const wf_onnx_type *type = wf_call_type(call, 0);
    x = weft_clamp(weft_round(x), wf_onnx_least(type), wf_onnx_greatest(type));
    return weft_cast(x, given->dtype);
}

const wf_onnx_op wf_onnx_resize_ops[] = {
    {"Resize", 1, resize},
    {"Upsample", 1, resize},
    {0},
};

/* Ops whose results are as long as the data makes them. A plan has fixed sizes, so these look at
 * the data while they are traced, and the plan serves only inputs with the same values. */
#include <math.h>
#include <stdlib.h>

#include "onnx/call.h"
#include "weft/image.h"

/* The flat places of the elements that are not zero. */
static wf_list true_places(const wf_call *call, weft_tensor x) {
    const double *values = wf_onnx_values(call->tracer, weft_cast(x, WEFT_BOOL));
    int64_t *places = values ? WF_ROOM(call->tracer, int64_t, x->count) : NULL;
    int count = 0;
    for (int64_t i = 0; i < x->count && places; i++)
        if (values[i] != 0)
            places[count++] = i;
    return (wf_list){places, count};
}

static weft_tensor as_tensor(const wf_call *call, wf_list list) {
    return wf_call_constant(call, list.items, WEFT_SHAPE(list.count));
}

static weft_tensor non_zero(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    wf_list places = true_places(call, x);
    int64_t count = (int64_t)x->shape.rank * places.count;
    int64_t *coordinates = WF_ROOM(call->tracer, int64_t, count);
    for (int axis = 0; axis < x->shape.rank && coordinates; axis++) {
        int64_t stride = wf_shape_span(&x->shape, axis + 1, x->shape.rank);
        for (int i = 0; i < places.count; i++)
            coordinates[(int64_t)axis * places.count + i] =
                places.items[i] / stride % x->shape.dims[axis];
    }
    WF_STOP_IF_FAILED(call);
    return wf_call_give_indices(
        call, 0, wf_call_constant(call, coordinates, WEFT_SHAPE(x->shape.rank, places.count)));
}

/* With no axis, the op works on the flat input. */
static weft_tensor with_axis(const wf_call *call, int *axis) {
    weft_tensor x = wf_call_input(call, 0);
    x = wf_call_attribute(call, "axis") ? x : wf_flatten(x);
    *axis = wf_call_axis(call, wf_call_int(call, "axis", 0), x->shape.rank);
    return x;
}

static weft_tensor compress(wf_call *call) {
    int axis;
    weft_tensor x = with_axis(call, &axis);
    weft_tensor places = as_tensor(call, true_places(call, wf_call_input(call, 1)));
    return weft_gather(x, axis, wf_call_indices(call, places, weft_dim(x, axis)));
}

/* ---- Unique ---- */

typedef struct slice {
    const double *values;
    int64_t length, place;
    int64_t first; /* the least place of those that equal it */
} slice;

static int compare_values(const slice *a, const slice *b) {
    for (int64_t i = 0; i < a->length; i++) {
        double first = a->values[i], second = b->values[i];
        int order = isnan(first) || isnan(second) ? !!isnan(first) - !!isnan(second)
                                                  : (first > second) - (first < second);
        if (order != 0)
            return order;
    }
    return 0;
}

static int by_values(const void *a, const void *b) {
    int order = compare_values(a, b);
    return order ? order : (int)(((const slice *)a)->place - ((const slice *)b)->place);
}

static int by_first_place(const void *a, const void *b) {
    return (int)(((const slice *)a)->first - ((const slice *)b)->first);
}

static weft_tensor unique(wf_call *call) {
    int axis;
    weft_tensor x = with_axis(call, &axis);
    weft_shape around = wf_shape_around(&x->shape, axis);
    int64_t count = around.dims[1], length = around.dims[0] * around.dims[2];
    const double *values =
        wf_onnx_values(call->tracer, weft_transpose(weft_reshape(x, around), 0, 1));
    slice *slices = WF_ROOM(call->tracer, slice, count);
    int64_t *lists = WF_ROOM(call->tracer, int64_t, 3 * count);
    if (!values || !slices || !lists)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        slices[i] = (slice){values + i * length, length, i, i};
    qsort(slices, (size_t)count, sizeof *slices, by_values);
    for (int64_t i = 1; i < count; i++)
        if (compare_values(&slices[i - 1], &slices[i]) == 0)
            slices[i].first = slices[i - 1].first;
    if (!wf_call_int(call, "sorted", 1))
        qsort(slices, (size_t)count, sizeof *slices, by_first_place);

    int64_t *firsts = lists, *kinds = lists + count, *sizes = lists + 2 * count;
    int found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || slices[i].first != slices[i - 1].first)
            firsts[found++] = slices[i].first;
        kinds[slices[i].place] = found - 1;
        sizes[found - 1]++;
    }
    wf_call_give_indices(call, 2, as_tensor(call, (wf_list){kinds, (int)count}));
    wf_call_give_indices(call, 3, as_tensor(call, (wf_list){sizes, found}));
    return weft_gather(x, axis,
                       wf_call_give_indices(call, 1, as_tensor(call, (wf_list){firsts, found})));
}

/* ---- NonMaxSuppression ---- */

static weft_tensor as_corners(const wf_call *call, weft_tensor boxes) {
    if (!wf_call_int(call, "center_point_box", 0))
        return boxes;
    weft_tensor centres = weft_slice(boxes, 2, 0, 2, 1);
    weft_tensor halves = weft_mul_scalar(weft_slice(boxes, 2, 2, 4, 1), 0.5);
    return weft_concat((const weft_tensor[]){weft_sub(centres, halves), weft_add(centres, halves)},
                       2, 2);
}

/* The boxes that are kept, as [batch * classes, most], with -1 after the last of each row. */
static weft_tensor kept_boxes(const wf_call *call, int64_t most) {
    weft_tensor boxes = as_corners(call, wf_call_input(call, 0)), scores = wf_call_input(call, 1);
    weft_tensor least = wf_call_input(call, 4);
    if (least)
        scores = wf_fill(scores, weft_less_equal(scores, least), -INFINITY);
    int64_t classes = weft_dim(scores, 1), count = weft_dim(scores, 0) * classes;
    double overlap = wf_call_number(call, NULL, 3, 0);
    scores = wf_onnx_as_matrix(scores, 2);
    weft_tensor *rows = WF_ROOM(call->tracer, weft_tensor, count);
    for (int64_t i = 0; i < count && rows && wf_onnx_step(call->tracer); i++)
        rows[i] = weft_non_max_suppression(wf_onnx_pick(boxes, 0, i / classes),
                                           wf_onnx_pick(scores, 0, i), most, overlap);
    WF_STOP_IF_FAILED(call);
    return count > 0 ? weft_stack(rows, (int)count, 0) : weft_arange(call->graph, 0);
}

static weft_tensor suppress(wf_call *call) {
    enum {
        COLUMNS = 3 /* the image, the class and the box */
    };
    weft_tensor boxes = wf_call_input(call, 0), scores = wf_call_input(call, 1);
    if (scores->shape.rank != 3 ||
        !wf_shape_equal(&boxes->shape, &WEFT_SHAPE(weft_dim(scores, 0), weft_dim(scores, 2), 4)))
        return wf_call_fail(call, "boxes %s and scores %s do not fit",
                            wf_shape_text(&boxes->shape).text, wf_shape_text(&scores->shape).text);
    int64_t most = wf_min(wf_max(wf_call_integer(call, NULL, 2, 0), 0), weft_dim(boxes, 1));
    weft_tensor kept = kept_boxes(call, most);
    const double *values = wf_onnx_values(call->tracer, kept);
    int64_t *rows = values ? WF_ROOM(call->tracer, int64_t, COLUMNS * kept->count) : NULL;
    if (!rows)
        return NULL;
    int64_t count = 0, classes = weft_dim(scores, 1);
    for (int64_t i = 0; i < kept->count && most > 0; i++) {
        if (values[i] < 0)
            continue;
        int64_t *row = rows + COLUMNS * count++;
        row[0] = i / most / classes;
        row[1] = i / most % classes;
        row[2] = (int64_t)values[i];
    }
    return wf_call_give_indices(call, 0, wf_call_constant(call, rows, WEFT_SHAPE(count, COLUMNS)));
}

const wf_onnx_op wf_onnx_selection_ops[] = {
    {"NonZero", 1, non_zero},
    {"Compress", 2, compress},
    {"Unique", 1, unique},
    {"NonMaxSuppression", 2, suppress},
    {0},
};

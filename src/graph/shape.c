#include "graph/shape.h"

#include <inttypes.h>
#include <math.h>

#include "base/print.h"
#include "base/size.h"

static const struct {
    const char *name;
    size_t host_size;
    int64_t device_size;
} dtypes[WF_DTYPE_COUNT] = {
    [WEFT_F32] = {"f32", 4, 4},
    [WEFT_I32] = {"i32", 4, 4},
    [WEFT_BOOL] = {"bool", 1, 4},
};

bool wf_dtype_is_valid(weft_dtype dtype) {
    return (unsigned)dtype < WF_DTYPE_COUNT;
}

const char *weft_dtype_name(weft_dtype dtype) {
    return wf_dtype_is_valid(dtype) ? dtypes[dtype].name : "an unknown type";
}

size_t weft_dtype_size(weft_dtype dtype) {
    return wf_dtype_is_valid(dtype) ? dtypes[dtype].host_size : 0;
}

int64_t wf_buffer_bytes(weft_dtype dtype, weft_storage_type storage, int64_t count) {
    if (storage == WEFT_STORAGE_PLAIN)
        return count * wf_dtype_device_size(dtype);
    return wf_round_up(weft_storage_bytes(storage, count), sizeof(uint32_t));
}

int64_t wf_dtype_device_size(weft_dtype dtype) {
    return dtypes[dtype].device_size;
}

double wf_dtype_round(weft_dtype dtype, double value) {
    if (dtype == WEFT_BOOL)
        return value != 0;
    if (dtype == WEFT_I32)
        return isnan(value) ? 0 : fmin(fmax(trunc(value), INT32_MIN), INT32_MAX);
    return (float)value;
}

int64_t weft_shape_count(weft_shape shape) {
    if (shape.rank < 0 || shape.rank > WEFT_MAX_RANK)
        return -1;
    /* The axes beside an empty one are bounded too, so that no product of some overflows. */
    int64_t count = 1;
    bool empty = false;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < 0 || shape.dims[i] > WF_MAX_ELEMENTS ||
            shape.dims[i] * count > WF_MAX_ELEMENTS)
            return -1;
        if (shape.dims[i] == 0)
            empty = true;
        else
            count *= shape.dims[i];
    }
    return empty ? 0 : count;
}

int64_t wf_shape_span(const weft_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int i = first; i < end; i++)
        product *= shape->dims[i];
    return product;
}

bool wf_shape_equal(const weft_shape *a, const weft_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

bool wf_shape_broadcast(const weft_shape *a, const weft_shape *b, weft_shape *result) {
    weft_shape joint = {a->rank > b->rank ? a->rank : b->rank};
    for (int back = 1; back <= joint.rank; back++) {
        int64_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (left != right && left != 1 && right != 1)
            return false;
        joint.dims[joint.rank - back] = left == 1 ? right : left;
    }
    *result = joint;
    return true;
}

weft_shape wf_shape_front(const weft_shape *shape, int rank) {
    weft_shape front = {rank};
    for (int i = 0; i < rank; i++)
        front.dims[i] = shape->dims[i];
    return front;
}

weft_shape wf_shape_append(weft_shape shape, int64_t size) {
    if (shape.rank < WEFT_MAX_RANK)
        shape.dims[shape.rank] = size;
    shape.rank++;
    return shape;
}

weft_shape wf_shape_around(const weft_shape *shape, int axis) {
    return WEFT_SHAPE(wf_shape_span(shape, 0, axis), shape->dims[axis],
                      wf_shape_span(shape, axis + 1, shape->rank));
}

wf_shape_string wf_shape_text(const weft_shape *shape) {
    wf_shape_string result = {"["};
    if (shape->rank < 0 || shape->rank > WEFT_MAX_RANK) {
        wf_print(result.text, sizeof result.text, "[%d axes]", shape->rank);
        return result;
    }
    size_t length = 1;
    for (int i = 0; i < shape->rank; i++)
        length += wf_print(result.text + length, sizeof result.text - length, "%s%" PRId64,
                           i > 0 ? ", " : "", shape->dims[i]);
    result.text[length] = ']';
    return result;
}

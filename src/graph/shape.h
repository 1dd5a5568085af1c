/* Element types and arithmetic on shapes. */
#ifndef WF_GRAPH_SHAPE_H
#define WF_GRAPH_SHAPE_H

#include "storage/types.h"
#include "weft/shape.h"

enum {
    WF_DTYPE_COUNT = WEFT_BOOL + 1,
    WF_SHAPE_TEXT_SIZE = 24 * WEFT_MAX_RANK
};

/* Kernels index with 32 bits. */
#define WF_MAX_ELEMENTS ((int64_t)INT32_MAX)

/* The bytes of a buffer for `count` elements, which are whole words. */
int64_t wf_buffer_bytes(weft_dtype dtype, weft_storage_type storage, int64_t count);

bool wf_dtype_is_valid(weft_dtype dtype);

/* The bytes of one element in a device buffer. */
int64_t wf_dtype_device_size(weft_dtype dtype);

/* The value as a cast to this type leaves it. */
double wf_dtype_round(weft_dtype dtype, double value);

/* The product of the axes from `first` up to `end`. */
int64_t wf_shape_span(const weft_shape *shape, int first, int end);

bool wf_shape_equal(const weft_shape *a, const weft_shape *b);

/* NumPy's rule; false if the shapes do not broadcast. */
bool wf_shape_broadcast(const weft_shape *a, const weft_shape *b, weft_shape *result);

/* The first `rank` axes. */
weft_shape wf_shape_front(const weft_shape *shape, int rank);

/* With one more axis at the back. Past WEFT_MAX_RANK the shape is invalid, not truncated. */
weft_shape wf_shape_append(weft_shape shape, int64_t size);

/* [all before `axis`, `axis`, all after it] */
weft_shape wf_shape_around(const weft_shape *shape, int axis);

/* "[2, 3]", as wf_shape_text(&shape).text. */
typedef struct wf_shape_string {
    char text[WF_SHAPE_TEXT_SIZE];
} wf_shape_string;
wf_shape_string wf_shape_text(const weft_shape *shape);

#endif

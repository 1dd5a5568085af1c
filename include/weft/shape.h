/* Element types and shapes. Tensors are dense and row-major. */
#ifndef WEFT_SHAPE_H
#define WEFT_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

typedef enum weft_dtype {
    WEFT_F32,
    WEFT_I32,
    WEFT_BOOL /* one byte in host memory; a 32-bit 0 or 1 in a weft_buffer */
} weft_dtype;

enum {
    WEFT_MAX_RANK = 8
};

/* A tensor has fewer than 2^31 elements. */
typedef struct weft_shape {
    int rank;
    int64_t dims[WEFT_MAX_RANK];
} weft_shape;

/* A list of axes. A negative axis counts from the last. */
typedef weft_shape weft_axes;

/* "f32", "i32" or "bool". */
WEFT_API const char *weft_dtype_name(weft_dtype dtype);

/* The bytes of one element in host memory. */
WEFT_API size_t weft_dtype_size(weft_dtype dtype);

/* The number of elements, or -1 if no tensor can have this shape. */
WEFT_API int64_t weft_shape_count(weft_shape shape);

WEFT_END_DECLS

/* WEFT_SHAPE(2, 3) and WEFT_AXES(0, -1) write lists in place. WEFT_SCALAR has rank 0. */
#ifdef __cplusplus
template <typename... Dims> inline weft_shape weft_make_shape(Dims... dims) {
    return weft_shape{static_cast<int>(sizeof...(dims)), {static_cast<int64_t>(dims)...}};
}
#define WEFT_SHAPE(...) weft_make_shape(__VA_ARGS__)
#define WEFT_SCALAR weft_make_shape()
#else
#define WEFT_SHAPE(...)                                                                            \
    ((weft_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define WEFT_SCALAR ((weft_shape){0, {0}})
#endif
#define WEFT_AXES WEFT_SHAPE
#define WEFT_ALL_AXES WEFT_SCALAR

#endif

/* Spatial ops. An image is f32 [batch, channels, ...] with one, two or three spatial axes, as in
 * PyTorch. Each op has a gradient where one exists.
 *
 * A list of sizes has one value for each spatial axis, or a single one for all of them:
 * `.stride = WEFT_SHAPE(2)`. In options, an empty list means the default. */
#ifndef WEFT_IMAGE_H
#define WEFT_IMAGE_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

/* ---- Convolution ---- */

/* Pads so that each axis of the result is the input's divided by the stride, rounded up; or, for a
 * transposed convolution, times the stride. */
typedef enum weft_same_padding {
    WEFT_PADDING_GIVEN,     /* by `padding` and `padding_after` */
    WEFT_PADDING_SAME,      /* an odd one goes after, as in PyTorch and TensorFlow */
    WEFT_PADDING_SAME_LOWER /* an odd one goes before */
} weft_same_padding;

typedef struct weft_conv_options {
    weft_shape stride, dilation; /* the default is 1 */
    weft_shape padding;          /* zeros before each axis; the default is none */
    weft_shape padding_after;    /* the default is `padding` */
    weft_same_padding same;
    int64_t groups;            /* the default is 1; as many as x has channels is depthwise */
    weft_shape output_padding; /* of a transposed convolution: more at the end of each axis */
} weft_conv_options;

/* Cross-correlation with weight [output channels, channels / groups, kernel...], plus bias [output
 * channels], which may be NULL. */
WEFT_API weft_tensor weft_convolve(weft_tensor x, weft_tensor weight, weft_tensor bias,
                                   const weft_conv_options *options);

/* Its transpose, with weight [channels, output channels / groups, kernel...]. Here the padding is
 * taken off the result. */
WEFT_API weft_tensor weft_convolve_transposed(weft_tensor x, weft_tensor weight, weft_tensor bias,
                                              const weft_conv_options *options);

/* ---- Pooling ---- */

typedef struct weft_pool_options {
    weft_shape stride;                 /* the default is the window's size */
    weft_shape dilation;               /* the default is 1 */
    weft_shape padding, padding_after; /* as for a convolution, and less than the window's span */
    weft_same_padding same;
    bool ceil_mode;       /* keeps a last window that runs past the end, if it starts inside x */
    bool exclude_padding; /* an average counts the elements of x alone */
} weft_pool_options;

/* Padding never wins, and a NaN always does. The first of equal values gets the gradient. */
WEFT_API weft_tensor weft_max_pool(weft_tensor x, weft_shape window,
                                   const weft_pool_options *options);

/* The mean of each window. Padding counts as zeros, unless `exclude_padding` is set. */
WEFT_API weft_tensor weft_average_pool(weft_tensor x, weft_shape window,
                                       const weft_pool_options *options);

/* The greatest of x + weight in each window, for weight [channels, window...]. Here the default
 * stride is 1. */
WEFT_API weft_tensor weft_grey_dilation(weft_tensor x, weft_tensor weight,
                                        const weft_pool_options *options);

/* ---- Resampling ---- */

typedef enum weft_interpolation {
    WEFT_LINEAR, /* along each axis: bilinear in two */
    WEFT_NEAREST
} weft_interpolation;

/* What the input and the result of a resize have in common. */
typedef enum weft_alignment {
    WEFT_ALIGN_EDGES,   /* their outer edges: PyTorch's "bilinear" and "nearest-exact" */
    WEFT_ALIGN_CORNERS, /* the centres of their first and last elements */
    WEFT_ALIGN_ORIGINS  /* the centres of their first elements: PyTorch's "nearest" */
} weft_alignment;

typedef struct weft_resize_options {
    weft_interpolation interpolation;
    weft_alignment alignment;
} weft_resize_options;

/* To `size` on the spatial axes, with no smoothing. */
WEFT_API weft_tensor weft_resize(weft_tensor x, weft_shape size,
                                 const weft_resize_options *options);

typedef struct weft_sample_options {
    weft_interpolation interpolation;
    bool align_corners; /* -1 and 1 are the centres of the end elements, not their outer edges */
    bool repeat_border; /* outside x is its nearest element, not zeros */
} weft_sample_options;

/* Samples x [batch, channels, height, width] at grid [batch, rows, columns, 2], whose points are
 * (x, y) from -1 to 1. Gives [batch, channels, rows, columns]. */
WEFT_API weft_tensor weft_grid_sample(weft_tensor x, weft_tensor grid,
                                      const weft_sample_options *options);

/* The grid of an affine warp: transform [batch, 2, 3] times each (x, y, 1) of the result. */
WEFT_API weft_tensor weft_affine_grid(weft_tensor transform, int64_t rows, int64_t columns,
                                      bool align_corners);

/* Resizes each of boxes [n, 4] out of the image of x that the i32 images [n] names, to [n,
 * channels, rows, columns]. A box is (top, left, bottom, right), where 0 and 1 are the centres of
 * the end elements. Outside x are zeros. */
WEFT_API weft_tensor weft_crop_and_resize(weft_tensor x, weft_tensor boxes, weft_tensor images,
                                          int64_t rows, int64_t columns,
                                          weft_interpolation interpolation);

/* ---- Square blocks, as views of [batch, channels, height, width] of any type ---- */

typedef enum weft_block_order {
    WEFT_CHANNELS_THEN_BLOCK, /* PyTorch's pixel_shuffle, and ONNX's CRD */
    WEFT_BLOCK_THEN_CHANNELS  /* TensorFlow's, and ONNX's DCR */
} weft_block_order;

/* To [batch, channels / block^2, height * block, width * block], and back. */
WEFT_API weft_tensor weft_depth_to_space(weft_tensor x, int64_t block, weft_block_order order);
WEFT_API weft_tensor weft_space_to_depth(weft_tensor x, int64_t block, weft_block_order order);

/* To [block^2 * batch, channels, height / block, width / block], and back. */
WEFT_API weft_tensor weft_space_to_batch(weft_tensor x, int64_t block);
WEFT_API weft_tensor weft_batch_to_space(weft_tensor x, int64_t block);

/* ---- Detection ---- */

/* Keeps the box with the best score, drops those whose intersection over union with it is above
 * `overlap`, and repeats. For boxes [n, 4], each two opposite corners, and scores [n], it gives the
 * i32 [most] indices of those kept, the best first, and then -1. Equal scores go in order, and a
 * box whose score is -infinity or NaN is never kept. */
WEFT_API weft_tensor weft_non_max_suppression(weft_tensor boxes, weft_tensor scores, int64_t most,
                                              double overlap);

WEFT_END_DECLS

#define WEFT_IMAGE_DECLARED
#include "weft/sites.h"

#endif

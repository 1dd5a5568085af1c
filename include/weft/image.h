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

WEFT_API weft_tensor weft_average_pool(weft_tensor x, weft_shape window,
                                       const weft_pool_options *options);

/* The greatest of x + weight in each window, for weight [channels, window...]. Here the default
 * stride is 1. */
WEFT_API weft_tensor weft_grey_dilation(weft_tensor x, weft_tensor weight,
                                        const weft_pool_options *options);

WEFT_END_DECLS

#define WEFT_IMAGE_DECLARED
#include "weft/sites.h"

#endif

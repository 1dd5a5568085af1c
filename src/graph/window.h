/* Ops that slide a window over images. Their nodes see an image as [batch, channels, positions] and
 * a kernel as [output channels, input channels of a group, taps]; a wf_window holds the axes. */
#ifndef WF_GRAPH_WINDOW_H
#define WF_GRAPH_WINDOW_H

#include "graph/graph.h"

enum {
    WF_WINDOW_RANK = 3, /* fewer axes are the last of these */
    WF_ROW_AXIS = WF_WINDOW_RANK - 1
};

/* On each axis, tap t of output o meets input o * stride + t * dilation - padding. The names are
 * those of the forward direction, also where an op goes from the output to the input. */
typedef struct wf_window {
    int64_t input[WF_WINDOW_RANK], kernel[WF_WINDOW_RANK], output[WF_WINDOW_RANK];
    int64_t stride[WF_WINDOW_RANK], dilation[WF_WINDOW_RANK], padding[WF_WINDOW_RANK];
    int64_t groups;
} wf_window;

static inline int64_t wf_volume(const int64_t *extents) {
    return extents[0] * extents[1] * extents[2];
}

static inline bool wf_is_conv(const wf_node *node) {
    return node->op == WF_CONV || node->op == WF_CONV_TRANSPOSED || node->op == WF_CONV_WEIGHTS;
}

static inline bool wf_has_window(const wf_node *node) {
    return wf_is_conv(node) || node->op == WF_DILATE || node->op == WF_DILATE_GRADIENT;
}

/* Whether each output meets just the input at its own position. */
bool wf_is_pointwise(const wf_window *window);

/* Builders of the primitives. `weight` may be NULL for wf_dilate. */
weft_tensor wf_conv(weft_tensor x, weft_tensor weight, const wf_window *window);
weft_tensor wf_conv_transposed(weft_tensor y, weft_tensor weight, const wf_window *window);
weft_tensor wf_dilate(weft_tensor x, weft_tensor weight, const wf_window *window);

/* Whether x is f32 [batch, channels, ...] with one to three more axes. If not, it is a mistake. */
bool wf_check_image(const char *op, weft_tensor x);

/* Spreads a list of one value, or of one for each of `rank` axes, over `values`, which an empty
 * list leaves alone. Another length, or a value below `least` or past 2^30, is a mistake. */
bool wf_check_per_axis(weft_graph *graph, const char *op, const char *argument,
                       const weft_shape *list, int rank, int64_t least, int64_t *values);

/* x [batch, channels, ...] with the last `rank` of three extents as its further axes. */
weft_tensor wf_unflatten_image(weft_tensor x, int rank, const int64_t *extents);

/* Values [channels], shaped to broadcast against an image. */
weft_tensor wf_per_channel(weft_tensor values, weft_tensor image);

#endif

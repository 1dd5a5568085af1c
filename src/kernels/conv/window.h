/* What the kernels of convolutions and pools share.
 *
 * A place in an image or a kernel is a vector of type $V, with x along the row. Coordinates are
 * unsigned, so one that falls before the image wraps round, and one comparison finds both sides. */
#ifndef WF_KERNELS_CONV_WINDOW_H
#define WF_KERNELS_CONV_WINDOW_H

#include "graph/window.h"
#include "kernels/fused.h"

/* Defines $V; the vectors $input, $kernel, $output, $stride, $dilation and $padding; and
 * sizes.inputs, sizes.taps and sizes.outputs, the volumes of the first three. Declares
 *
 *   fn place_in(extent: $V, index: u32) -> $V, and its inverse index_in(extent, place)
 *   fn along_row(distance: u32) -> $V */
void wf_declare_window(wf_kernel *kernel, const wf_window *window);

/* Defines $taps and $kernel as literals. Each load of a product divides by them, which is far
 * cheaper so, and a model has few kinds. */
void wf_define_taps(wf_kernel *kernel, const wf_window *window);

/* Whether the window has a third axis. */
bool wf_has_depth(const wf_window *window);

/* Defines one more vector. */
void wf_define_extents(wf_kernel *kernel, const wf_window *window, const char *name,
                       const int64_t *values);

typedef enum wf_image_side {
    WF_READS_INPUT,
    WF_READS_OUTPUT,
    WF_READS_SPREAD_OUTPUT /* as if a stride lay between its elements */
} wf_image_side;

/* Emits `fn <name>(image: u32, channel: u32, at: $V)`, which gives an element of `x`, or `outside`
 * where there is none. */
void wf_emit_image_read(wf_kernel *kernel, const char *name, const wf_node *x, wf_image_side side,
                        const char *outside);

/* The generator of the three convolutions. It leaves groups of few channels, which would not fill a
 * matmul's tiles, to the direct ones. The first of those also makes the pools. */
wf_generator wf_generate_conv, wf_generate_direct, wf_generate_direct_weights;
int64_t wf_direct_weights_parts(const wf_target *target, const wf_node *node);

/* The results that one thread of wf_generate_blocked has in each of its four columns. */
typedef struct wf_block {
    int channels; /* 1 if depthwise, or else whole vectors; 0 if another generator suits better */
    int rows;
} wf_block;

wf_block wf_choose_block(const wf_target *target, const wf_node *node);
void wf_generate_blocked(wf_kernel *kernel, const wf_group *group, wf_block block);

/* The same three on tensor cores, for nodes with their channels last. */
wf_generator wf_generate_channels_last;
int64_t wf_channels_last_parts(const wf_target *target, const wf_node *node);

/* Into how many parts to cut the sums of any of the three convolutions. */
int64_t wf_conv_parts(const wf_target *target, const wf_node *node);

#endif

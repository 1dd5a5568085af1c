/* What the ops that slide a window over images share. */
#ifndef WF_ONNX_OPS_WINDOW_H
#define WF_ONNX_OPS_WINDOW_H

#include "onnx/call.h"
#include "weft/image.h"

/* The node's strides, dilations, padding and groups, each list with one value for each of the
 * `rank` spatial axes. With `same` there is no padding. */
weft_conv_options wf_onnx_sliding(const wf_call *call, int rank);

/* The attributes of a convolution. */
#define WF_ONNX_SLIDING "auto_pad dilations group kernel_shape pads strides"

/* An image as the standard ops take it, if the node has `channels_last`; and their result as the
 * node gives it. */
weft_tensor wf_call_channels_first(const wf_call *call, weft_tensor x);
weft_tensor wf_call_channels_back(const wf_call *call, weft_tensor x);

/* Along one spatial axis, where each tap of each window is in the image, as i32 that broadcasts to
 * [kernel..., outputs...]. */
weft_tensor wf_onnx_taps(weft_graph *graph, const weft_conv_options *sliding, weft_shape kernel,
                         weft_shape outputs, int axis);

#endif

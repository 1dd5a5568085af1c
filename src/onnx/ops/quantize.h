/* What the ops on quantized tensors share. */
#ifndef WF_ONNX_OPS_QUANTIZE_H
#define WF_ONNX_OPS_QUANTIZE_H

#include "onnx/call.h"

/* The inputs that make up a quantized tensor. The last two may be left out, or be WF_NO_INPUT. */
typedef struct wf_quantized_input {
    int levels, scale, zero;
} wf_quantized_input;

/* An input of scales or zero points, shaped to broadcast against x: it is one number, a list for
 * `axis`, or one for each block of that. One that is left out is 0. */
weft_tensor wf_call_spread(const wf_call *call, int input, weft_tensor x, int64_t axis);

/* Repeats the numbers of blocks along the middle axis of `around`, [outer, length, inner]. */
weft_tensor wf_onnx_spread_blocks(weft_tensor given, weft_shape around, int64_t block);

/* (levels - zero) * scale, as f32. A large weight stays quantized on the device. */
weft_tensor wf_call_dequantized(const wf_call *call, wf_quantized_input from, int64_t axis);

/* x / scale, rounded as a CPU does. */
weft_tensor wf_onnx_quotient(weft_tensor x, weft_tensor scale);

/* The nearest level of `type` to steps + zero, as i32. */
weft_tensor wf_onnx_to_levels(weft_tensor steps, weft_tensor zero, const wf_onnx_type *type);

/* As DynamicQuantizeLinear gives them. */
typedef struct wf_dynamic_levels {
    weft_tensor levels, scale, zero;
} wf_dynamic_levels;

wf_dynamic_levels wf_onnx_quantize_dynamically(weft_tensor x);

/* ---- quantized_product.c ---- */

/* The product of two quantized inputs as f32, which has exact sums before their scales. */
weft_tensor wf_call_scaled_product(const wf_call *call, wf_quantized_input a, wf_quantized_input b);

/* The same for `x`, which is quantized first, and `weight`, levels of 8 bits less their zero. */
weft_tensor wf_call_dynamic_product(const wf_call *call, weft_tensor x, weft_tensor weight,
                                    weft_tensor scale);

#endif

/* Quantised ops. Their products run in f32, in parts that are short enough to be exact, and the
 * parts are added as integers. */
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "onnx/ops/window.h"

/* An input of scales or zero points, shaped to broadcast against x: it is one number, a list for
 * `axis`, or one for each block of that. One that is left out is 0. */
static weft_tensor spread(const wf_call *call, int input, weft_tensor x, int64_t axis) {
    weft_tensor given = wf_call_input(call, input);
    if (!given)
        return weft_scalar(call->graph, 0);
    given = weft_cast(given, WEFT_F32);
    if (given->count == 1)
        return weft_reshape(given, WEFT_SCALAR);
    int64_t block = wf_call_int(call, "block_size", 0);
    int along = wf_call_axis(call, axis, x->shape.rank);
    if (block <= 0)
        return given->shape.rank == 1 ? wf_onnx_along(given, along, x->shape.rank) : given;
    weft_shape around = wf_shape_around(&x->shape, along);
    int64_t size = around.dims[1], blocks = wf_ceil_div(size, block);
    block = wf_min(block, wf_max(size, 1));
    given = weft_reshape(given, WEFT_SHAPE(around.dims[0], blocks, 1, around.dims[2]));
    given = weft_broadcast(given, WEFT_SHAPE(around.dims[0], blocks, block, around.dims[2]));
    around.dims[1] = blocks * block;
    return weft_reshape(weft_slice(weft_reshape(given, around), 1, 0, size, 1), x->shape);
}

/* The input less its zero point, as f32. */
static weft_tensor centred(const wf_call *call, int input, int zero_input, int64_t axis) {
    weft_tensor x = wf_call_input(call, input);
    return weft_sub(weft_cast(x, WEFT_F32), spread(call, zero_input, x, axis));
}

static weft_tensor without_low_bits(weft_tensor x, int count) {
    weft_tensor bits = wf_onnx_with_bits_of(x, WEFT_I32);
    bits = weft_bitwise_and(bits, weft_full_like(bits, -(1 << count)));
    return wf_onnx_with_bits_of(bits, WEFT_F32);
}

/* A GPU's division may be off in its last bits, which turns a tie into another level. So an
 * estimate is corrected by its remainder, which products of half an f32's bits give exactly. */
static weft_tensor rounded_quotient(weft_tensor x, weft_tensor scale) {
    WF_OPERANDS("quotient", x, scale);
    weft_tensor inverse = weft_div(weft_full_like(scale, 1), scale);
    /* Dropping a bit keeps a driver from fusing this product into the sums below. */
    weft_tensor estimate = without_low_bits(weft_mul(x, inverse), 1);
    weft_tensor a[2] = {without_low_bits(estimate, FLT_MANT_DIG / 2)};
    weft_tensor b[2] = {without_low_bits(scale, FLT_MANT_DIG / 2)};
    a[1] = weft_sub(estimate, a[0]);
    b[1] = weft_sub(scale, b[0]);
    weft_tensor rest = x;
    for (int i = 0; i < 4; i++)
        rest = weft_sub(rest, weft_mul(a[i / 2], b[i % 2]));
    weft_tensor better = weft_add(estimate, weft_mul(rest, inverse));
    return weft_where(weft_is_finite(better), better, weft_div(x, scale));
}

static weft_tensor to_levels(weft_tensor steps, weft_tensor zero, const wf_onnx_type *type) {
    weft_tensor levels = weft_add(weft_round(steps), zero);
    return weft_cast(weft_clamp(levels, wf_onnx_least(type), wf_onnx_greatest(type)), WEFT_I32);
}

static weft_tensor quantize(wf_call *call) {
    weft_tensor x = weft_cast(wf_call_input(call, 0), WEFT_F32);
    const wf_onnx_type *type = wf_call_element_type(
        call, "output_dtype",
        wf_call_type(call, 2) ? wf_call_type(call, 2) : wf_onnx_type_of(WF_ONNX_U8));
    int64_t axis = wf_call_int(call, "axis", 1);
    weft_tensor steps = rounded_quotient(x, spread(call, 1, x, axis)),
                zero = spread(call, 2, x, axis);
    return wf_call_give(
        call, 0,
        type->kind == WF_STORED_FLOAT
            ? wf_onnx_cast(weft_add(steps, zero), type, wf_call_int(call, "saturate", 1))
            : to_levels(steps, zero, type),
        type);
}

static weft_tensor dequantize(wf_call *call) {
    int64_t axis = wf_call_int(call, "axis", 1);
    weft_tensor x = centred(call, 0, 2, axis);
    return wf_call_give(call, 0, weft_mul(x, spread(call, 1, x, axis)),
                        wf_call_element_type(call, "output_dtype", wf_call_type(call, 1)));
}

static weft_tensor quantize_dynamically(wf_call *call) {
    const wf_onnx_type *type = wf_onnx_type_of(WF_ONNX_U8);
    weft_tensor x = wf_call_input(call, 0);
    weft_tensor low = weft_clamp(weft_min(x, WEFT_ALL_AXES, false), -INFINITY, 0);
    weft_tensor high = weft_clamp(weft_max(x, WEFT_ALL_AXES, false), 0, INFINITY);
    weft_tensor scale =
        rounded_quotient(weft_sub(high, low), weft_scalar(call->graph, wf_onnx_greatest(type)));
    scale = wf_call_give(call, 1, wf_fill(scale, wf_is(scale, 0), 1), NULL);
    weft_tensor zero =
        to_levels(rounded_quotient(weft_neg(low), scale), weft_scalar(call->graph, 0), type);
    wf_call_give(call, 2, zero, type);
    return wf_call_give(
        call, 0, to_levels(rounded_quotient(x, scale), weft_cast(zero, WEFT_F32), type), type);
}

/* ---- Products ---- */

/* An input less its zero point, and the greatest size that it can have. */
typedef struct factor {
    weft_tensor x;
    int64_t reach;
} factor;

static factor factor_of(const wf_call *call, int input, int zero_input, int64_t axis) {
    const wf_onnx_type *type = wf_call_type(call, input);
    weft_tensor x = centred(call, input, zero_input, axis);
    if (type->kind == WF_STORED_FLOAT)
        return (factor){x};
    if (type->bits > CHAR_BIT)
        wf_call_fail(call, "input %d is %s, which is wider than 8 bits", input, type->name);
    double least = wf_onnx_least(type), greatest = wf_onnx_greatest(type);
    double reach = wf_call_input(call, zero_input) ? greatest - least : fmax(greatest, -least);
    return (factor){x, (int64_t)fmin(reach, UINT8_MAX)};
}

/* A product's sums run over channels, and each channel gives them `taps` terms. */
typedef struct product {
    const wf_call *call;
    int64_t channels, taps;
    /* The sums over some of the channels. */
    weft_tensor (*part)(const struct product *self, weft_tensor a, weft_tensor b, int64_t first,
                        int64_t count);
} product;

static weft_tensor exact_sums(const product *self, factor a, factor b);

/* Where even one channel is too long, b is taken as two digits. */
static weft_tensor in_two_digits(const product *self, factor a, factor b) {
    if (b.reach == 1)
        return wf_mistake(self->call->graph, WEFT_ERROR_LIMIT,
                          "a window of %" PRId64 " places is too large for exact sums", self->taps);
    int64_t base = 2;
    while (base * base <= b.reach)
        base *= 2;
    factor high = {weft_trunc(weft_mul_scalar(b.x, 1 / (double)base)), b.reach / base};
    factor low = {weft_sub(b.x, weft_mul_scalar(high.x, (double)base)), base - 1};
    return weft_add(weft_mul_scalar(exact_sums(self, a, high), (double)base),
                    exact_sums(self, a, low));
}

/* As i32; or as f32, if the factors are floats. */
static weft_tensor exact_sums(const product *self, factor a, factor b) {
    WF_STOP_IF_FAILED(self->call);
    if (a.reach == 0 || b.reach == 0)
        return self->part(self, a.x, b.x, 0, self->channels);
    int64_t most = WF_ONNX_EXACT_INTEGERS / (a.reach * b.reach) / wf_max(self->taps, 1);
    if (most == 0)
        return in_two_digits(self, a, b);
    /* A power of two keeps each part aligned as the whole is. */
    int64_t step = most >= self->channels ? self->channels : wf_next_power_of_two(most + 1) / 2;
    weft_tensor sums = weft_cast(self->part(self, a.x, b.x, 0, step), WEFT_I32);
    for (int64_t first = step; first < self->channels && wf_onnx_step(self->call->tracer);
         first += step) {
        weft_tensor part = self->part(self, a.x, b.x, first, wf_min(step, self->channels - first));
        sums = weft_add(sums, weft_cast(part, WEFT_I32));
    }
    return sums;
}

static weft_tensor matmul_part(const product *self, weft_tensor a, weft_tensor b, int64_t first,
                               int64_t count) {
    if (count == self->channels)
        return weft_matmul(a, b);
    return weft_matmul(weft_slice(a, -1, first, first + count, 1),
                       weft_slice(b, b->shape.rank > 1 ? -2 : -1, first, first + count, 1));
}

static weft_tensor matmul_sums(const wf_call *call, factor a, factor b) {
    weft_matmul(a.x, b.x); /* checks the shapes, which the parts would hide */
    return exact_sums(&(product){call, weft_dim(a.x, -1), 1, matmul_part}, a, b);
}

static weft_tensor convolution_part(const product *self, weft_tensor x, weft_tensor weight,
                                    int64_t first, int64_t count) {
    const weft_conv_options options = wf_onnx_sliding(self->call, x->shape.rank - 2);
    if (count < self->channels) {
        weft_shape shape = x->shape;
        shape.dims[1] = shape.dims[1] / self->channels * count;
        weft_shape groups = WEFT_SHAPE(-1, self->channels, wf_shape_span(&shape, 2, shape.rank));
        x = weft_reshape(weft_slice(weft_reshape(x, groups), 1, first, first + count, 1), shape);
        weight = weft_slice(weight, 1, first, first + count, 1);
    }
    return weft_convolve(x, weight, NULL, &options);
}

static weft_tensor convolution_sums(const wf_call *call, factor x, factor weight) {
    product whole = {call, weft_dim(weight.x, 1), 0, convolution_part};
    convolution_part(&whole, x.x, weight.x, 0, whole.channels); /* checks the shapes */
    WF_STOP_IF_FAILED(call);
    whole.taps = wf_shape_span(&weight.x->shape, 2, weight.x->shape.rank);
    return exact_sums(&whole, x, weight);
}

static weft_tensor give_sums(wf_call *call, weft_tensor sums) {
    return wf_call_give(call, 0, weft_cast(sums, WEFT_I32), wf_onnx_type_of(WF_ONNX_I32));
}

static weft_tensor integer_matmul(wf_call *call) {
    factor a = factor_of(call, 0, 2, -2), b = factor_of(call, 1, 3, -1);
    return give_sums(call, matmul_sums(call, a, b));
}

static weft_tensor integer_conv(wf_call *call) {
    factor x = factor_of(call, 0, 2, 1), weight = factor_of(call, 1, 3, 0);
    return give_sums(call, convolution_sums(call, x, weight));
}

/* The inputs of QLinearMatMul and QLinearConv. */
enum {
    A,
    A_SCALE,
    A_ZERO,
    B,
    B_SCALE,
    B_ZERO,
    Y_SCALE,
    Y_ZERO,
    BIAS
};

static weft_tensor requantize(wf_call *call, weft_tensor sums, int64_t a_axis, int64_t b_axis) {
    const wf_onnx_type *type = wf_call_type(call, Y_ZERO);
    weft_tensor scale =
        weft_mul(spread(call, A_SCALE, sums, a_axis), spread(call, B_SCALE, sums, b_axis));
    weft_tensor steps = weft_mul(weft_cast(sums, WEFT_F32),
                                 rounded_quotient(scale, spread(call, Y_SCALE, sums, a_axis)));
    return wf_call_give(call, 0, to_levels(steps, spread(call, Y_ZERO, sums, a_axis), type), type);
}

static weft_tensor quantized_matmul(wf_call *call) {
    factor a = factor_of(call, A, A_ZERO, -2), b = factor_of(call, B, B_ZERO, -1);
    return requantize(call, matmul_sums(call, a, b), -2, -1);
}

static weft_tensor quantized_conv(wf_call *call) {
    factor x = factor_of(call, A, A_ZERO, 1), weight = factor_of(call, B, B_ZERO, 0);
    weft_tensor sums = convolution_sums(call, x, weight), bias = wf_call_input(call, BIAS);
    WF_STOP_IF_FAILED(call);
    if (bias)
        sums = weft_add(sums, wf_onnx_along(weft_cast(bias, sums->dtype), 1, sums->shape.rank));
    return requantize(call, sums, 1, 1);
}

const wf_onnx_op wf_onnx_quantize_ops[] = {
    {"QuantizeLinear", 2, quantize},
    {"DequantizeLinear", 2, dequantize},
    {"DynamicQuantizeLinear", 1, quantize_dynamically},
    {"MatMulInteger", 2, integer_matmul},
    {"ConvInteger", 2, integer_conv},
    {"QLinearMatMul", BIAS, quantized_matmul},
    {"QLinearConv", BIAS, quantized_conv},
    {0},
};

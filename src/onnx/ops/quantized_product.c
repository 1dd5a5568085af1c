/* Products of quantized tensors. They run in f32, in parts that are short enough to be exact, and
 * the parts are added as integers. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "onnx/ops/quantize.h"
#include "onnx/ops/window.h"

/* An input less its zero point, and the greatest size that it can have. */
typedef struct factor {
    weft_tensor x;
    int64_t reach;
} factor;

static factor factor_of(const wf_call *call, int input, int zero_input, int64_t axis) {
    const wf_onnx_type *type = wf_call_type(call, input);
    weft_tensor x =
        wf_call_dequantized(call, (wf_quantized_input){input, WF_NO_INPUT, zero_input}, axis);
    if (type->kind == WF_STORED_FLOAT)
        return (factor){x};
    if (type->bits > CHAR_BIT)
        wf_call_fail(call, "input %d is %s, which is wider than 8 bits", input, type->name);
    double least = wf_onnx_least(type), greatest = wf_onnx_greatest(type);
    double reach = wf_call_type(call, zero_input) ? greatest - least : fmax(greatest, -least);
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
    weft_tensor scale = weft_mul(wf_call_spread(call, A_SCALE, sums, a_axis),
                                 wf_call_spread(call, B_SCALE, sums, b_axis));
    weft_tensor steps =
        weft_mul(weft_cast(sums, WEFT_F32),
                 wf_onnx_quotient(scale, wf_call_spread(call, Y_SCALE, sums, a_axis)));
    return wf_call_give(
        call, 0, wf_onnx_to_levels(steps, wf_call_spread(call, Y_ZERO, sums, a_axis), type), type);
}

static weft_tensor quantized_matmul(wf_call *call) {
    factor a = factor_of(call, A, A_ZERO, -2), b = factor_of(call, B, B_ZERO, -1);
    return requantize(call, matmul_sums(call, a, b), -2, -1);
}

static weft_tensor quantized_conv(wf_call *call) {
    factor x = factor_of(call, A, A_ZERO, 1), weight = factor_of(call, B, B_ZERO, 0);
    x.x = wf_call_channels_first(call, x.x);
    weft_tensor sums = convolution_sums(call, x, weight), bias = wf_call_input(call, BIAS);
    WF_STOP_IF_FAILED(call);
    if (bias)
        sums = weft_add(sums, wf_onnx_along(weft_cast(bias, sums->dtype), 1, sums->shape.rank));
    return wf_call_channels_back(call, requantize(call, sums, 1, 1));
}

/* ---- ONNX Runtime's, which give floats ---- */

weft_tensor wf_call_scaled_product(const wf_call *call, wf_quantized_input a,
                                   wf_quantized_input b) {
    factor first = factor_of(call, a.levels, a.zero, -2);
    weft_tensor sums = matmul_sums(call, first, factor_of(call, b.levels, b.zero, -1));
    return weft_mul(weft_cast(sums, WEFT_F32), weft_mul(wf_call_spread(call, a.scale, sums, -1),
                                                        wf_call_spread(call, b.scale, sums, -1)));
}

weft_tensor wf_call_dynamic_product(const wf_call *call, weft_tensor x, weft_tensor weight,
                                    weft_tensor scale) {
    const wf_dynamic_levels a = wf_onnx_quantize_dynamically(x);
    const factor centred = {weft_cast(weft_sub(a.levels, a.zero), WEFT_F32), UINT8_MAX};
    weft_tensor sums = matmul_sums(call, centred, (factor){weight, UINT8_MAX});
    return weft_mul(weft_cast(sums, WEFT_F32), weft_mul(a.scale, scale));
}

static weft_tensor with_bias(const wf_call *call, weft_tensor y, int input) {
    return wf_call_type(call, input) ? weft_add(y, wf_call_input(call, input)) : y;
}

static weft_tensor integer_matmul_to_float(wf_call *call) {
    weft_tensor y =
        wf_call_scaled_product(call, (wf_quantized_input){0, 2, 4}, (wf_quantized_input){1, 3, 5});
    return with_bias(call, y, 6);
}

static weft_tensor dynamic_matmul(wf_call *call) {
    weft_tensor weight = factor_of(call, 1, 3, -1).x;
    weft_tensor y = wf_call_dynamic_product(call, wf_call_input(call, 0), weight,
                                            wf_call_spread(call, 2, weight, -1));
    return with_bias(call, y, 4);
}

static factor matrix_of(const wf_call *call, int input, int zero_input, const char *turned) {
    bool is_turned = wf_call_int(call, turned, 0);
    factor own = factor_of(call, input, zero_input, is_turned ? 0 : -1);
    wf_call_check_rank(call, input == A ? "A" : "B", own.x, 2, 2);
    return (factor){is_turned ? weft_transpose(own.x, 0, 1) : own.x, own.reach};
}

static weft_tensor quantized_gemm(wf_call *call) {
    enum {
        C = B_ZERO + 1,
        RESULT_SCALE,
        RESULT_ZERO
    };
    factor a = matrix_of(call, A, A_ZERO, "transA"), b = matrix_of(call, B, B_ZERO, "transB");
    weft_tensor sums = weft_cast(with_bias(call, matmul_sums(call, a, b), C), WEFT_F32);
    weft_tensor scale =
        weft_mul_scalar(wf_call_spread(call, A_SCALE, sums, 0), wf_call_float(call, "alpha", 1));
    scale = weft_mul(scale, wf_call_spread(call, B_SCALE, sums, 1));
    const wf_onnx_type *type = wf_call_type(call, RESULT_ZERO);
    if (!type != !wf_call_type(call, RESULT_SCALE))
        return wf_call_fail(call, "y_scale and y_zero_point must be given together");
    if (!type)
        return weft_mul(sums, scale);
    scale = wf_onnx_quotient(scale, wf_call_spread(call, RESULT_SCALE, sums, 1));
    weft_tensor zero = wf_call_spread(call, RESULT_ZERO, sums, 1);
    return wf_call_give(call, 0, wf_onnx_to_levels(weft_mul(sums, scale), zero, type), type);
}

const wf_onnx_op wf_onnx_quantized_product_ops[] = {
    {"MatMulInteger", 2, integer_matmul, WF_PACKS_WEIGHTS},
    {"ConvInteger", 2, integer_conv, WF_PACKS_WEIGHTS},
    {"QLinearMatMul", BIAS, quantized_matmul, WF_PACKS_WEIGHTS},
    {"QLinearConv", BIAS, quantized_conv, WF_PACKS_WEIGHTS},
    {WF_CONTRIB("QLinearConv"), BIAS, quantized_conv, WF_PACKS_WEIGHTS,
     .attributes = WF_ONNX_SLIDING " channels_last", BIAS + 1},
    {WF_CONTRIB("MatMulIntegerToFloat"), 4, integer_matmul_to_float, WF_PACKS_WEIGHTS,
     .attributes = "", 7},
    {WF_CONTRIB("DynamicQuantizeMatMul"), 3, dynamic_matmul, WF_PACKS_WEIGHTS, .attributes = "", 5},
    {WF_CONTRIB("QGemm"), B_SCALE + 1, quantized_gemm, WF_PACKS_WEIGHTS,
     .attributes = "alpha transA transB", 9},
    {0},
};

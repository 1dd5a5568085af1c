/* Functions of f32 and activations that are composed of the primitives. Each takes a form that
 * neither cancels near 0 nor overflows before its result does. */
#include <math.h>

#include "graph/ops/compose.h"

/* Past this, x^2 + 1 is x^2 even in a double. */
#define LARGE 1e9

#define SELU_ALPHA 1.6732632423543772
#define SELU_SCALE 1.0507009873554805

weft_tensor weft_reciprocal(weft_tensor x) {
    WF_OPERAND("reciprocal", x, WF_FLOATS);
    return weft_div(weft_full_like(x, 1), x);
}

weft_tensor weft_log2(weft_tensor x) {
    WF_OPERAND("log2", x, WF_FLOATS);
    return weft_mul_scalar(weft_log(x), 1 / log(2));
}

weft_tensor weft_log10(weft_tensor x) {
    WF_OPERAND("log10", x, WF_FLOATS);
    return weft_mul_scalar(weft_log(x), 1 / log(10));
}

weft_tensor weft_tan(weft_tensor x) {
    WF_OPERAND("tan", x, WF_FLOATS);
    weft_tensor value = weft_div(weft_sin(x), weft_cos(x));
    return wf_with_slope(value, x, weft_add_scalar(weft_square(value), 1));
}

static weft_tensor one_minus_square(weft_tensor x) {
    return weft_mul(wf_one_minus(x), weft_add_scalar(x, 1));
}

weft_tensor weft_asin(weft_tensor x) {
    WF_OPERAND("asin", x, WF_FLOATS);
    weft_tensor side = weft_sqrt(one_minus_square(x));
    return wf_with_slope(weft_atan2(x, side), x, weft_reciprocal(side));
}

weft_tensor weft_acos(weft_tensor x) {
    WF_OPERAND("acos", x, WF_FLOATS);
    weft_tensor side = weft_sqrt(one_minus_square(x));
    return wf_with_slope(weft_atan2(side, x), x, weft_neg(weft_reciprocal(side)));
}

weft_tensor weft_atan(weft_tensor x) {
    WF_OPERAND("atan", x, WF_FLOATS);
    return weft_atan2(x, weft_full_like(x, 1));
}

static weft_tensor cosh_value(weft_tensor x) {
    weft_tensor half = weft_exp(weft_add_scalar(weft_abs(x), -log(2)));
    return weft_add(half, weft_div(weft_full_like(x, 1.0 / 4), half));
}

static weft_tensor sinh_value(weft_tensor x) {
    return weft_mul(weft_tanh(x), cosh_value(x));
}

weft_tensor weft_sinh(weft_tensor x) {
    WF_OPERAND("sinh", x, WF_FLOATS);
    return wf_with_slope(sinh_value(x), x, cosh_value(x));
}

weft_tensor weft_cosh(weft_tensor x) {
    WF_OPERAND("cosh", x, WF_FLOATS);
    return wf_with_slope(cosh_value(x), x, sinh_value(x));
}

/* log(1 + excess) or, for a large `x`, log(2 x). */
static weft_tensor area(weft_tensor x, weft_tensor excess) {
    weft_tensor is_large = wf_above(x, LARGE);
    weft_tensor logarithm = weft_log1p(weft_where(is_large, weft_add_scalar(x, -1), excess));
    return weft_where(is_large, weft_add_scalar(logarithm, log(2)), logarithm);
}

weft_tensor weft_asinh(weft_tensor x) {
    WF_OPERAND("asinh", x, WF_FLOATS);
    weft_tensor size = weft_abs(x);
    weft_tensor square = weft_square(x);
    weft_tensor root = weft_sqrt(weft_add_scalar(square, 1));
    weft_tensor excess = weft_add(size, weft_div(square, weft_add_scalar(root, 1)));
    return wf_with_slope(wf_with_sign_of(x, area(size, excess)), x, weft_reciprocal(root));
}

weft_tensor weft_acosh(weft_tensor x) {
    WF_OPERAND("acosh", x, WF_FLOATS);
    weft_tensor past = weft_add_scalar(x, -1);
    weft_tensor root = weft_mul(weft_sqrt(past), weft_sqrt(weft_add_scalar(x, 1)));
    return wf_with_slope(area(x, weft_add(past, root)), x, weft_reciprocal(root));
}

weft_tensor weft_atanh(weft_tensor x) {
    WF_OPERAND("atanh", x, WF_FLOATS);
    weft_tensor twice = weft_sub(weft_log1p(x), weft_log1p(weft_neg(x)));
    return wf_with_slope(weft_mul_scalar(twice, 1.0 / 2), x, weft_reciprocal(one_minus_square(x)));
}

/* Unlike weft_clamp, it has no slope at the bounds themselves. */
weft_tensor weft_relu6(weft_tensor x) {
    const double top = 6;
    WF_OPERAND("relu6", x, WF_NUMBERS);
    return wf_keep_nan(x,
                       wf_fill(weft_relu(x), weft_greater_equal(x, weft_full_like(x, top)), top));
}

weft_tensor weft_leaky_relu(weft_tensor x, double slope) {
    WF_OPERAND("leaky_relu", x, WF_FLOATS);
    return weft_prelu(x, weft_full_like(x, slope));
}

weft_tensor weft_prelu(weft_tensor x, weft_tensor slopes) {
    WF_OPERANDS("prelu", x, slopes);
    WF_TYPES("prelu", x, WF_FLOATS);
    WF_TYPES("prelu", slopes, WF_FLOATS);
    WF_CHECK(x, wf_check_broadcast("prelu", "slopes", slopes, x->shape));
    return weft_where(wf_above(x, 0), x, weft_mul(x, slopes));
}

weft_tensor weft_elu(weft_tensor x, double alpha) {
    WF_OPERAND("elu", x, WF_FLOATS);
    weft_tensor is_positive = wf_above(x, 0);
    weft_tensor curve = weft_expm1(wf_fill(x, is_positive, 0));
    return weft_where(is_positive, x, weft_mul_scalar(curve, alpha));
}

weft_tensor weft_selu(weft_tensor x) {
    WF_OPERAND("selu", x, WF_FLOATS);
    return weft_mul_scalar(weft_elu(x, SELU_ALPHA), SELU_SCALE);
}

weft_tensor weft_silu(weft_tensor x) {
    WF_OPERAND("silu", x, WF_FLOATS);
    return weft_mul(x, weft_sigmoid(x));
}

weft_tensor weft_softplus(weft_tensor x) {
    WF_OPERAND("softplus", x, WF_FLOATS);
    weft_tensor value = weft_add(weft_relu(x), weft_log1p(weft_exp(weft_neg(weft_abs(x)))));
    return wf_with_slope(value, x, weft_sigmoid(x));
}

weft_tensor weft_log_sigmoid(weft_tensor x) {
    WF_OPERAND("log_sigmoid", x, WF_FLOATS);
    return weft_neg(weft_softplus(weft_neg(x)));
}

weft_tensor weft_hard_sigmoid(weft_tensor x) {
    const double width = 6; /* of the ramp */
    WF_OPERAND("hard_sigmoid", x, WF_FLOATS);
    return weft_mul_scalar(weft_relu6(weft_add_scalar(x, width / 2)), 1 / width);
}

weft_tensor weft_hard_swish(weft_tensor x) {
    WF_OPERAND("hard_swish", x, WF_FLOATS);
    return weft_mul(x, weft_hard_sigmoid(x));
}

/* The primitives in doubles, for values that 32 bits cannot hold. It is small and plain, not fast.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "cpu/evaluate.h"

enum {
    MOST_PRODUCTS = INT32_MAX /* in a matmul, which then takes seconds */
};

typedef const double *const *operands;

/* ---- Movement ---- */

/* Where element `index` of a view is in what it views. */
static int64_t source_of(weft_tensor view, int64_t index) {
    const weft_shape *from = &view->inputs[0]->shape;
    const wf_attributes *how = &view->attributes;
    if (view->op == WF_RESHAPE)
        return index;
    int64_t source = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        int64_t place = index % view->shape.dims[axis];
        index /= view->shape.dims[axis];
        int own =
            view->op == WF_PERMUTE ? (int)how->list[axis] : axis - (view->shape.rank - from->rank);
        if (view->op == WF_SLICE && axis == how->axis)
            place = how->start + place * how->step;
        if (own >= 0 && from->dims[own] > 1)
            source += place * wf_shape_span(from, own + 1, from->rank);
    }
    return source;
}

static bool gather(weft_tensor x, operands in, double *values, bool in_doubles) {
    int64_t rows = weft_dim(x->inputs[0], 1), picks = weft_dim(x, 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count; i++) {
        double row = in[1][i / inner % picks];
        if (row >= 0 && row < (double)rows)
            values[i] = in[0][(i / inner / picks * rows + (int64_t)row) * inner + i % inner];
        else if (!in_doubles)
            return false;
    }
    return true;
}

static bool place(weft_tensor x, operands in, double *values) {
    int64_t rows = weft_dim(x, 1), placed = weft_dim(x->inputs[1], 1), inner = weft_dim(x, 2);
    memcpy(values, in[0], (size_t)x->count * sizeof *values);
    for (int64_t i = 0; i < x->inputs[1]->count; i++) {
        int64_t row = x->attributes.start + i / inner % placed * x->attributes.step;
        values[(i / inner / placed * rows + row) * inner + i % inner] = in[1][i];
    }
    return true;
}

/* ---- Arithmetic ---- */

/* An integer keeps all its size. False where the device would not give the same. */
static bool round_to(weft_dtype dtype, double *value, bool in_doubles) {
    if (dtype == WEFT_F32 && in_doubles)
        return true;
    *value = dtype == WEFT_I32 ? trunc(*value) : wf_dtype_round(dtype, *value);
    return dtype != WEFT_I32 || isfinite(*value);
}

static double bitcast(weft_dtype to, double value) {
    union {
        int32_t integer;
        float number;
    } bits;
    if (to == WEFT_I32)
        bits.number = (float)(isfinite(value) ? fmin(fmax(value, -FLT_MAX), FLT_MAX) : value);
    else
        bits.integer = (int32_t)value;
    return to == WEFT_I32 ? (double)bits.integer : bits.number;
}

#define FUNCTION(name, expression)                                                                 \
    static double name(const double *x) {                                                          \
        return expression;                                                                         \
    }

FUNCTION(same, x[0])
FUNCTION(negation, -x[0])
FUNCTION(magnitude, fabs(x[0]))
FUNCTION(below, floor(x[0]))
FUNCTION(nearest, nearbyint(x[0]))
FUNCTION(root, sqrt(x[0]))
FUNCTION(inverse_root, 1 / sqrt(x[0]))
FUNCTION(exponential, exp(x[0]))
FUNCTION(exponential_less_one, expm1(x[0]))
FUNCTION(logarithm, log(x[0]))
FUNCTION(logarithm_of_one_more, log1p(x[0]))
FUNCTION(error_function, erf(x[0]))
FUNCTION(sine, sin(x[0]))
FUNCTION(cosine, cos(x[0]))
FUNCTION(hyperbolic_tangent, tanh(x[0]))
FUNCTION(sigmoid, 1 / (1 + exp(-x[0])))
FUNCTION(relu, x[0] < 0 ? 0 : x[0])
FUNCTION(gelu, x[0] * erfc(-x[0] / sqrt(2)) / 2)
FUNCTION(gelu_tanh, x[0] / (1 + exp(-2 * sqrt(2 / WF_PI) * x[0] * (1 + 0.044715 * x[0] * x[0]))))
FUNCTION(sum, x[0] + x[1])
FUNCTION(difference, x[0] - x[1])
FUNCTION(product, x[0] * x[1])
FUNCTION(quotient, x[0] / x[1])
FUNCTION(rest, fmod(x[0], x[1]))
FUNCTION(power, pow(x[0], x[1]))
FUNCTION(angle, atan2(x[0], x[1]))
FUNCTION(least, x[0] < x[1] || isnan(x[0]) ? x[0] : x[1])
FUNCTION(greatest, x[0] > x[1] || isnan(x[0]) ? x[0] : x[1])
FUNCTION(equal, x[0] == x[1])
FUNCTION(less, x[0] < x[1])
FUNCTION(less_equal, x[0] <= x[1])
FUNCTION(is_zero, x[0] == 0)
FUNCTION(both, (int32_t)x[0] & (int32_t)x[1])
FUNCTION(either, (int32_t)x[0] | (int32_t)x[1])
FUNCTION(choice, x[0] != 0 ? x[1] : x[2])

static double (*const functions[WF_OP_COUNT])(const double *) = {[WF_STOP_GRADIENT] = same,
                                                                 [WF_WITH_SLOPE] = same,
                                                                 [WF_CAST] = same,
                                                                 [WF_NEG] = negation,
                                                                 [WF_ABS] = magnitude,
                                                                 [WF_FLOOR] = below,
                                                                 [WF_ROUND] = nearest,
                                                                 [WF_SQRT] = root,
                                                                 [WF_RSQRT] = inverse_root,
                                                                 [WF_EXP] = exponential,
                                                                 [WF_EXPM1] = exponential_less_one,
                                                                 [WF_LOG] = logarithm,
                                                                 [WF_LOG1P] = logarithm_of_one_more,
                                                                 [WF_ERF] = error_function,
                                                                 [WF_SIN] = sine,
                                                                 [WF_COS] = cosine,
                                                                 [WF_TANH] = hyperbolic_tangent,
                                                                 [WF_SIGMOID] = sigmoid,
                                                                 [WF_RELU] = relu,
                                                                 [WF_GELU] = gelu,
                                                                 [WF_GELU_TANH] = gelu_tanh,
                                                                 [WF_ADD] = sum,
                                                                 [WF_SUB] = difference,
                                                                 [WF_MUL] = product,
                                                                 [WF_DIV] = quotient,
                                                                 [WF_FMOD] = rest,
                                                                 [WF_POW] = power,
                                                                 [WF_ATAN2] = angle,
                                                                 [WF_MINIMUM] = least,
                                                                 [WF_MAXIMUM] = greatest,
                                                                 [WF_EQUAL] = equal,
                                                                 [WF_LESS] = less,
                                                                 [WF_LESS_EQUAL] = less_equal,
                                                                 [WF_NOT] = is_zero,
                                                                 [WF_AND] = both,
                                                                 [WF_OR] = either,
                                                                 [WF_WHERE] = choice};

static bool combine(weft_tensor x, const double *in, double *value, bool in_doubles) {
    bool reads_bits = x->op == WF_AND || x->op == WF_OR || x->op == WF_BITCAST;
    for (int i = 0; i < x->input_count && reads_bits; i++)
        if (x->inputs[i]->dtype == WEFT_I32 && wf_dtype_round(WEFT_I32, in[i]) != in[i])
            return false;
    if (x->op != WF_BITCAST && !functions[x->op])
        return false;
    *value = x->op == WF_BITCAST ? bitcast(x->dtype, in[0]) : functions[x->op](in);
    return round_to(x->dtype, value, in_doubles);
}

/* ---- Anchors ---- */

static double combined(weft_tensor x, double total, double next) {
    static const wf_op steps[] = {[WF_COMBINE_SUM] = WF_ADD,
                                  [WF_COMBINE_MAX] = WF_MAXIMUM,
                                  [WF_COMBINE_MIN] = WF_MINIMUM,
                                  [WF_COMBINE_PRODUCT] = WF_MUL};
    return functions[steps[x->attributes.combiner]]((const double[]){total, next});
}

static bool reduce(weft_tensor x, operands in, double *values, bool in_doubles) {
    int64_t length = weft_dim(x->inputs[0], 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count && length > 0; i++) {
        const double *line = in[0] + i / inner * length * inner + i % inner;
        values[i] = line[0];
        for (int64_t at = 1; at < length; at++)
            values[i] = combined(x, values[i], line[at * inner]);
        if (!round_to(x->dtype, &values[i], in_doubles))
            return false;
    }
    return true;
}

static bool multiply(weft_tensor x, operands in, double *values) {
    int64_t rows = weft_dim(x, 1), columns = weft_dim(x, 2), length = weft_dim(x->inputs[0], 2);
    if (x->count * length > MOST_PRODUCTS)
        return false;
    for (int64_t row = 0; row < x->count / columns; row++) {
        const double *right = in[1] + row / rows * length * columns;
        for (int64_t k = 0; k < length; k++)
            for (int64_t column = 0; column < columns; column++)
                values[row * columns + column] +=
                    in[0][row * length + k] * right[k * columns + column];
    }
    return true;
}

static bool scan(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1), inner = weft_dim(x, 2);
    for (int64_t i = 0; i < x->count; i++)
        values[i] = i / inner % length == 0 ? in[0][i] : combined(x, values[i - inner], in[0][i]);
    return true;
}

static bool softmax(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1);
    for (int64_t start = 0; start < x->count; start += length) {
        double peak = -DBL_MAX, total = 0;
        for (int64_t i = start; i < start + length; i++)
            peak = fmax(peak, in[0][i]);
        for (int64_t i = start; i < start + length; i++)
            total += values[i] = exp(in[0][i] - peak);
        for (int64_t i = start; i < start + length && total != 0; i++)
            values[i] /= total;
    }
    return true;
}

static bool standardize(weft_tensor x, operands in, double *values) {
    int64_t length = weft_dim(x, 1);
    for (int64_t start = 0; start < x->count; start += length) {
        double mean = 0, variance = 0;
        for (int64_t i = start; i < start + length && x->attributes.centring == WF_ABOUT_MEAN; i++)
            mean += in[0][i] / (double)length;
        for (int64_t i = start; i < start + length; i++)
            variance += (in[0][i] - mean) * (in[0][i] - mean) / (double)length;
        for (int64_t i = start; i < start + length; i++)
            values[i] = (in[0][i] - mean) / sqrt(variance + x->attributes.value);
    }
    return true;
}

static bool (*const anchors_of_doubles[WF_OP_COUNT])(weft_tensor, operands,
                                                     double *) = {[WF_MATMUL] = multiply,
                                                                  [WF_SCAN] = scan,
                                                                  [WF_SOFTMAX] = softmax,
                                                                  [WF_STANDARDIZE] = standardize};

bool wf_evaluate_in_doubles(weft_tensor x, operands in, double *values, bool in_doubles) {
    if (x->op == WF_PLACE)
        return place(x, in, values);
    if (x->op == WF_GATHER || x->op == WF_REDUCE)
        return (x->op == WF_GATHER ? gather : reduce)(x, in, values, in_doubles);
    if (in_doubles && anchors_of_doubles[x->op])
        return anchors_of_doubles[x->op](x, in, values);
    for (int64_t i = 0; i < x->count; i++) {
        double scalars[WF_MAX_INPUTS] = {0};
        if (x->op == WF_CONSTANT || x->op == WF_IOTA) {
            values[i] = x->op == WF_IOTA ? (double)i : x->attributes.value;
        } else if (wf_class_of(x) == WF_CLASS_VIEW) {
            values[i] = in[0][source_of(x, i)];
        } else {
            if (wf_class_of(x) != WF_CLASS_ELEMENTWISE || wf_ops[x->op].special_inputs)
                return false;
            for (int input = 0; input < x->input_count; input++)
                scalars[input] = in[input][i];
            if (!combine(x, scalars, &values[i], in_doubles))
                return false;
        }
    }
    return true;
}

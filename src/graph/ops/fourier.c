/* Complex numbers, and Fourier transforms as matrix products. A length is cut into small factors,
 * as by Cooley and Tukey; one with none is a convolution of a longer length, as by Bluestein. The
 * roots of unity are constants, worked out in double precision. */
#include <math.h>
#include <stdlib.h>

#include "graph/ops/compose.h"

enum {
    PARTS = 2,
    LARGEST_FACTOR = 32,
    LARGEST_MATRIX = 64,
    FORWARD = -1, /* the sign of the exponent */
    INVERSE = 1
};

/* Dividing by a size in this range neither overflows nor flushes to zero. */
#define LEAST_SCALE 1e-30
#define GREATEST_SCALE 1e30

static bool check_complex(const char *op, const char *argument, weft_tensor x) {
    if (x->dtype == WEFT_F32 && weft_dim(x, -1) == PARTS)
        return true;
    wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: %s must be f32 with a last axis of 2, not %s %s",
               op, argument, weft_dtype_name(x->dtype), wf_shape_text(&x->shape).text);
    return false;
}

#define COMPLEX_OPERAND(op, x)                                                                     \
    do {                                                                                           \
        WF_OPERANDS(op, x);                                                                        \
        WF_CHECK(x, check_complex(op, #x, x));                                                     \
    } while (0)

weft_tensor weft_complex(weft_tensor real, weft_tensor imaginary) {
    WF_PAIR("complex", real, imaginary, WF_FLOATS);
    return wf_blame("complex", weft_stack((weft_tensor[]){real, imaginary}, PARTS, -1));
}

static weft_tensor part_of(const char *op, weft_tensor x, int part) {
    COMPLEX_OPERAND(op, x);
    int last = x->shape.rank - 1;
    return weft_reshape(wf_slice(x, last, part, 1), wf_shape_front(&x->shape, last));
}

weft_tensor weft_real(weft_tensor x) {
    return part_of("real", x, 0);
}

weft_tensor weft_imaginary(weft_tensor x) {
    return part_of("imaginary", x, 1);
}

weft_tensor weft_complex_abs(weft_tensor x) {
    COMPLEX_OPERAND("complex_abs", x);
    weft_tensor real = weft_real(x);
    weft_tensor imaginary = weft_imaginary(x);
    weft_tensor larger = weft_stop_gradient(weft_maximum(weft_abs(real), weft_abs(imaginary)));
    weft_tensor scale = weft_clamp(larger, LEAST_SCALE, GREATEST_SCALE);
    weft_tensor squares =
        weft_add(weft_square(weft_div(real, scale)), weft_square(weft_div(imaginary, scale)));
    /* The root has no slope at 0. */
    weft_tensor is_zero = wf_is(larger, 0);
    return wf_fill(weft_mul(scale, weft_sqrt(wf_fill(squares, is_zero, 1))), is_zero, 0);
}

weft_tensor weft_conjugate(weft_tensor x) {
    COMPLEX_OPERAND("conjugate", x);
    weft_tensor part = wf_axis_index(x->graph, x->shape, x->shape.rank - 1);
    return weft_where(wf_is(part, 0), x, weft_neg(x));
}

weft_tensor weft_complex_mul(weft_tensor a, weft_tensor b) {
    WF_OPERANDS("complex_mul", a, b);
    WF_CHECK(a, check_complex("complex_mul", "a", a) && check_complex("complex_mul", "b", b));
    WF_PAIR("complex_mul", a, b, WF_FLOATS);
    int last = a->shape.rank - 1;
    weft_tensor crossed = weft_mul(weft_flip(a, last), wf_slice(b, last, 1, 1));
    return weft_sub(weft_mul(a, wf_slice(b, last, 0, 1)), weft_conjugate(crossed));
}

/* Entry [row, column] is the root of unity of `order` to the power of sign * row * column. With no
 * rows, entry [column] has the column's square instead. */
static weft_tensor roots(weft_graph *graph, int64_t rows, int64_t columns, int64_t order,
                         int sign) {
    weft_shape shape = WEFT_SHAPE(wf_max(rows, 1), columns, PARTS);
    int64_t count = shape.dims[0] * columns;
    float *table = calloc((size_t)count, PARTS * sizeof *table);
    if (!table)
        return wf_out_of_memory(graph);
    for (int64_t i = 0; i < count; i++) {
        int64_t power = (rows > 0 ? i / columns : i) * (i % columns) % order;
        double angle = sign * 2 * WF_PI * (double)power / (double)order;
        table[PARTS * i] = (float)cos(angle);
        table[PARTS * i + 1] = (float)sin(angle);
    }
    weft_tensor result = weft_constant(graph, WEFT_F32, shape, table);
    free(table);
    return result;
}

/* The real matrix that transforms a row of `length` complex numbers. */
static weft_tensor transform_matrix(weft_graph *graph, int64_t length, int sign) {
    int64_t width = PARTS * length;
    float *table = calloc((size_t)(width * width), sizeof *table);
    if (!table)
        return wf_out_of_memory(graph);
    for (int64_t from = 0; from < length; from++) {
        for (int64_t to = 0; to < length; to++) {
            double angle = sign * 2 * WF_PI * (double)(from * to % length) / (double)length;
            float *of_real = &table[PARTS * (from * width + to)];
            float *of_imaginary = of_real + width;
            of_real[0] = of_imaginary[1] = (float)cos(angle);
            of_real[1] = (float)sin(angle);
            of_imaginary[0] = -of_real[1];
        }
    }
    weft_tensor result = weft_constant(graph, WEFT_F32, WEFT_SHAPE(width, width), table);
    free(table);
    return result;
}

/* Each of the next functions takes and gives [rows, length, 2]. */
static weft_tensor transform(weft_tensor x, int sign);

static weft_tensor by_matrix(weft_tensor x, int sign) {
    int64_t length = weft_dim(x, 1);
    weft_tensor rows = weft_reshape(x, WEFT_SHAPE(weft_dim(x, 0), PARTS * length));
    return weft_reshape(weft_matmul(rows, transform_matrix(x->graph, length, sign)), x->shape);
}

/* Reads each of the `count` signals as a matrix of `rows`, and transposes that. */
static weft_tensor regroup(weft_tensor x, int64_t count, int64_t rows, int64_t columns) {
    weft_tensor moved =
        weft_transpose(weft_reshape(x, WEFT_SHAPE(count, rows, columns, PARTS)), 1, 2);
    return weft_reshape(moved, WEFT_SHAPE(count * columns, rows, PARTS));
}

static weft_tensor by_factor(weft_tensor x, int64_t factor, int sign) {
    int64_t count = weft_dim(x, 0);
    int64_t length = weft_dim(x, 1);
    int64_t rest = length / factor;
    weft_tensor stage = by_matrix(regroup(x, count, factor, rest), sign);
    stage = weft_complex_mul(weft_reshape(stage, WEFT_SHAPE(count, rest, factor, PARTS)),
                             roots(x->graph, rest, factor, length, sign));
    stage = transform(regroup(stage, count, rest, factor), sign);
    return weft_reshape(regroup(stage, count, factor, rest), x->shape);
}

static weft_tensor pad_signals(weft_tensor x, int64_t length) {
    return weft_pad(x, WEFT_SHAPE(0, 0), WEFT_SHAPE(length - weft_dim(x, -2), 0), NULL);
}

/* j k = (j^2 + k^2 - (k - j)^2) / 2, so the sum is a convolution between two products. */
static weft_tensor by_convolution(weft_tensor x, int sign) {
    int64_t length = weft_dim(x, 1);
    int64_t padded = wf_next_power_of_two(2 * length - 1);
    weft_shape shape = WEFT_SHAPE(weft_dim(x, 0), padded, PARTS);
    WF_CHECK(x, wf_check_type_and_shape(x->graph, "fft", WEFT_F32, &shape));
    weft_tensor chirp = roots(x->graph, 0, length, 2 * length, sign);
    const weft_tensor halves[] = {pad_signals(chirp, padded - length + 1),
                                  weft_flip(wf_slice(chirp, 1, 1, length - 1), 1)};
    weft_tensor filter = transform(weft_conjugate(weft_concat(halves, 2, 1)), FORWARD);
    weft_tensor spectrum = transform(pad_signals(weft_complex_mul(x, chirp), padded), FORWARD);
    weft_tensor sums = transform(weft_complex_mul(spectrum, filter), INVERSE);
    return weft_mul_scalar(weft_complex_mul(wf_slice(sums, 1, 0, length), chirp),
                           1 / (double)padded);
}

static weft_tensor transform(weft_tensor x, int sign) {
    WF_OPERANDS("fft", x);
    int64_t length = weft_dim(x, 1);
    if (length == 1 || x->count == 0)
        return x;
    if (length <= LARGEST_MATRIX)
        return by_matrix(x, sign);
    for (int64_t factor = LARGEST_FACTOR; factor > 1; factor--)
        if (length % factor == 0)
            return by_factor(x, factor, sign);
    return by_convolution(x, sign);
}

static bool check_signal_axis(const char *op, weft_tensor x, int *axis) {
    if (wf_check_axis(op, x, axis) && *axis == x->shape.rank - 1)
        wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                   "%s: axis %d of x %s holds the real and imaginary parts", op, *axis,
                   wf_shape_text(&x->shape).text);
    return x->graph->status == WEFT_OK;
}

static weft_tensor along(const char *op, weft_tensor x, int axis, int sign) {
    COMPLEX_OPERAND(op, x);
    WF_CHECK(x, check_signal_axis(op, x, &axis));
    int64_t length = x->shape.dims[axis];
    weft_tensor moved = weft_transpose(x, axis, -2);
    weft_shape signals =
        WEFT_SHAPE(wf_shape_span(&moved->shape, 0, moved->shape.rank - 2), length, PARTS);
    weft_tensor result = transform(weft_reshape(moved, signals), sign);
    if (sign == INVERSE)
        result = weft_mul_scalar(result, 1 / (double)wf_max(length, 1));
    return wf_blame(op, weft_transpose(weft_reshape(result, moved->shape), axis, -2));
}

weft_tensor weft_fft(weft_tensor x, int axis) {
    return along("fft", x, axis, FORWARD);
}

weft_tensor weft_inverse_fft(weft_tensor x, int axis) {
    return along("inverse_fft", x, axis, INVERSE);
}

weft_tensor weft_real_fft(weft_tensor x, int axis) {
    WF_OPERAND("real_fft", x, WF_FLOATS);
    WF_AXIS("real_fft", x, axis);
    weft_tensor all = weft_fft(weft_complex(x, weft_full_like(x, 0)), axis);
    return wf_blame("real_fft", weft_slice(all, axis, 0, x->shape.dims[axis] / 2 + 1, 1));
}

/* A frequency and its mirror image add up to twice the real part of either. */
weft_tensor weft_inverse_real_fft(weft_tensor x, int axis, int64_t length) {
    const char *op = "inverse_real_fft";
    COMPLEX_OPERAND(op, x);
    WF_CHECK(x, check_signal_axis(op, x, &axis) && wf_check_count(x->graph, op, "length", length));
    weft_tensor half = weft_slice(weft_transpose(x, axis, -2), -2, 0, length / 2 + 1, 1);
    weft_tensor frequencies = wf_axis_index(x->graph, half->shape, half->shape.rank - 2);
    int64_t unmirrored = (length + 1) / 2;
    weft_tensor is_mirrored =
        weft_logical_and(wf_above(frequencies, 0), wf_below(frequencies, (double)unmirrored));
    half = weft_where(is_mirrored, weft_mul_scalar(half, 2), half);
    weft_tensor signal = weft_inverse_fft(pad_signals(half, length), -2);
    return wf_blame(op, weft_real(weft_transpose(signal, axis, -2)));
}

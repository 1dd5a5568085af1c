#include <math.h>

#include "ops/cases.h"

static array part_of(array x, int part) {
    weft_shape shape = x.shape;
    shape.rank--;
    return ref_reshape(ref_slice(x, shape.rank, part, 1, 1), shape);
}

static array complex_of(array real, array imaginary) {
    weft_shape shape = real.shape;
    shape.dims[shape.rank++] = 1;
    return ref_concat(ref_reshape(real, shape),
                      ref_reshape(ref_broadcast(imaginary, real.shape), shape), shape.rank - 1);
}

/* The sum that defines the transform. */
static array transform(array x, int axis, double sign) {
    int64_t length = x.shape.dims[axis];
    int64_t stride = 1;
    for (int a = axis + 1; a < x.shape.rank; a++)
        stride *= x.shape.dims[a];
    array roots = new_array(WEFT_SHAPE(length, 2));
    for (int64_t k = 0; k < length; k++) {
        roots.data[2 * k] = cos(2 * acos(-1) * (double)k / (double)length);
        roots.data[2 * k + 1] = sign * sin(2 * acos(-1) * (double)k / (double)length);
    }
    array result = new_array(x.shape);
    for (int64_t i = 0; i < x.count; i += 2) {
        int64_t k = i / stride % length;
        for (int64_t j = 0; j < length; j++) {
            const double *value = &x.data[i + (j - k) * stride];
            const double *root = &roots.data[2 * (j * k % length)];
            result.data[i] += value[0] * root[0] - value[1] * root[1];
            result.data[i + 1] += value[0] * root[1] + value[1] * root[0];
        }
    }
    return sign > 0 ? ref_scale(result, 1 / (double)length) : result;
}

TRACE(complex) {
    return weft_complex(x[0], x[1]);
}
REFERENCE(complex) {
    return complex_of(x[0], x[1]);
}

TRACE(parts) {
    return weft_sub(weft_real(x[0]), weft_exp(weft_imaginary(weft_conjugate(x[0]))));
}
REFERENCE(parts) {
    return ref_zip(part_of(x[0], 0), ref_map(ref_scale(part_of(x[0], 1), -1), exp), ref_sub);
}

TRACE(size) {
    return weft_complex_abs(x[0]);
}
REFERENCE(size) {
    return ref_zip(part_of(x[0], 0), part_of(x[0], 1), hypot);
}

static array times(const array *x, int first_part, int second_part) {
    return ref_zip(part_of(x[0], first_part), part_of(x[1], second_part), ref_mul);
}

TRACE(product) {
    return weft_complex_mul(x[0], x[1]);
}
REFERENCE(product) {
    return complex_of(ref_zip(times(x, 0, 0), times(x, 1, 1), ref_sub),
                      ref_zip(times(x, 0, 1), times(x, 1, 0), ref_add));
}

/* In the next kinds the number is the axis. */
TRACE(fft) {
    return (self->flag ? weft_inverse_fft : weft_fft)(x[0], (int)self->number);
}
REFERENCE(fft) {
    return transform(x[0], (int)self->number, self->flag ? 1 : -1);
}

TRACE(real_fft) {
    return weft_real_fft(x[0], (int)self->number);
}
REFERENCE(real_fft) {
    int axis = (int)self->number;
    array all = transform(complex_of(x[0], new_array(WEFT_SCALAR)), axis, -1);
    return ref_slice(all, axis, 0, 1, x[0].shape.dims[axis] / 2 + 1);
}

/* Of [frequencies, columns, 2]. The list holds the length. */
TRACE(inverse_real_fft) {
    return weft_inverse_real_fft(x[0], 0, self->list.dims[0]);
}
REFERENCE(inverse_real_fft) {
    int64_t length = self->list.dims[0];
    array sources = new_array(self->list);
    array signs = new_array(WEFT_SHAPE(length, 1, 2));
    for (int64_t k = 0; k < length; k++) {
        sources.data[k] = (double)(2 * k > length ? length - k : k);
        signs.data[2 * k] = 1;
        signs.data[2 * k + 1] = 2 * k > length ? -1 : 1;
    }
    return part_of(transform(ref_zip(ref_gather(x[0], 0, sources), signs, ref_mul), 0, 1), 0);
}

const op_case fourier_cases[] = {
    {CASE("complex", complex),
     {FLOATS(3, 5), FLOATS(5)},
     .torch = "torch.view_as_real(torch.complex(x0, x1))"},
    {CASE("real, imaginary and conjugate", parts),
     {FLOATS(3, 4, 2)},
     .torch = "complex_op(lambda z: z.real - z.conj().imag.exp(), x0)"},
    {CASE("complex_abs", size), {FLOATS(7, 2)}, .torch = "complex_op(torch.abs, x0)"},
    {CASE("complex_mul", product),
     {FLOATS(3, 6, 2), FLOATS(6, 2)},
     .torch = "complex_op(torch.mul, x0, x1)"},

    {CASE("fft", fft),
     {FLOATS(3, 12, 2)},
     .number = 1,
     .torch = "complex_op(torch.fft.ifft if flag else torch.fft.fft, x0, dim=number)",
     .is_composed = true},
    {CASE("fft of one", fft), {FLOATS(1, 2)}},
    {CASE("fft in three factors", fft), {FLOATS(2080, 2)}, .is_composed = true},
    {CASE("fft of a prime length", fft), {FLOATS(2, 67, 2)}, .number = 1, .is_composed = true},
    {CASE("inverse_fft of columns", fft), {FLOATS(75, 3, 2)}, .flag = true, .is_composed = true},
    {CASE("real_fft", real_fft),
     {FLOATS(3, 10)},
     .number = 1,
     .torch = "torch.view_as_real(torch.fft.rfft(x0, dim=number))",
     .is_composed = true},
    {CASE("inverse_real_fft", inverse_real_fft),
     {FLOATS(7, 3, 2)},
     .list = LIST(10),
     .torch = "complex_op(torch.fft.irfft, x0, n=list[0], dim=0)",
     .is_composed = true},
    {CASE("inverse_real_fft of too few", inverse_real_fft),
     {FLOATS(4, 3, 2)},
     .list = LIST(9),
     .is_composed = true},
    {0},
};

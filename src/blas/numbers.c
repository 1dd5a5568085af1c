#include "blas/numbers.h"

#include <math.h>

#include "base/error.h"
#include "blas/numbers.wgsl.h"
#include "blas/reals.wgsl.h"

/* In WGSL, by precision and then for real and complex numbers. */
static const struct {
    const char *stored, *number, *quad;
} types[][2] = {
    [WEFT_BLAS_SINGLE] = {{"f32", "f32", "vec4f"}, {"vec2f", "vec2f", "mat4x2f"}},
    [WEFT_BLAS_DOUBLE] = {{"f64", "f64", "vec4<f64>"}, {"vec2<f64>", "vec2<f64>", "mat4x2<f64>"}},
    [WEFT_BLAS_DOUBLE_DOUBLE] = {{"vec2u", "vec2f", "mat4x2f"}, {"vec4u", "vec4f", "mat4x4f"}},
};

bool wf_fits_double_double(double value) {
    return value == 0 || (fabs(value) >= 0x1p-126 && fabs(value) < 0x1p127);
}

weft_status wf_check_safe_in_double_double(const char *name, double value) {
    if (value == 0 || (fabs(value) >= 0x1p-40 && fabs(value) <= 0x1p40))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "the device has no f64, and %s has the value %g", name, value);
}

const char *wf_stored_type(wf_numbers numbers, bool wide) {
    return wide ? types[numbers.precision][false].quad
                : types[numbers.precision][numbers.is_complex].stored;
}

const char *wf_bits_type(int bytes) {
    return bytes == sizeof(float) ? "u32" : bytes == sizeof(double) ? "vec2u" : "vec4u";
}

static const char *size_real(wf_kernel *kernel, weft_blas_precision precision, const char *name,
                             double value) {
    if (precision == WEFT_BLAS_SINGLE)
        return wf_size_f32(kernel, name, value);
    if (precision == WEFT_BLAS_DOUBLE)
        return wf_dynamic_f64(kernel, name, value);
    float high = (float)value;
    const char *first = wf_size_f32(kernel, name, high);
    const char *second = wf_size_f32(kernel, wf_string(kernel, "%s_low", name), value - high);
    return wf_string(kernel, "real(%s, %s)", first, second);
}

const char *wf_size_number(wf_kernel *kernel, wf_numbers numbers, const char *name,
                           wf_scalar value) {
    const char *real = size_real(kernel, numbers.precision, name, creal(value));
    if (!numbers.is_complex)
        return real;
    return wf_string(
        kernel, "number(%s, %s)", real,
        size_real(kernel, numbers.precision, wf_string(kernel, "%s_im", name), cimag(value)));
}

void wf_declare_numbers(wf_kernel *kernel, wf_numbers numbers) {
    bool in_pairs = numbers.precision == WEFT_BLAS_DOUBLE_DOUBLE;
    wf_define(kernel, "real", "%s", types[numbers.precision][false].number);
    wf_define(kernel, "stored", "%s", wf_stored_type(numbers, false));
    wf_define(kernel, "number", "%s", types[numbers.precision][numbers.is_complex].number);
    wf_define(kernel, "quad", "%s", types[numbers.precision][numbers.is_complex].quad);
    wf_define(kernel, "re", "%s", in_pairs ? "xy" : "x");
    wf_define(kernel, "im", "%s", in_pairs ? "zw" : "y");
    if (in_pairs)
        wf_declare_once(kernel,
                        numbers.fused ? fused_product_error_wgsl : split_product_error_wgsl);
    wf_declare_once(kernel, in_pairs ? pairs_wgsl : native_wgsl);
    wf_declare_once(kernel, numbers.is_complex ? complex_numbers_wgsl : real_numbers_wgsl);
    wf_declare_once(kernel, wf_has_vectors(numbers) ? vector_quads_wgsl : matrix_quads_wgsl);
}

wf_scalar wf_load_scalar(const void *from, int bytes, bool is_complex) {
    if (is_complex)
        return bytes == sizeof(wf_scalar) ? *(const wf_scalar *)from
                                          : *(const float _Complex *)from;
    return bytes == sizeof(double) ? *(const double *)from : *(const float *)from;
}

void wf_store_scalar(void *to, int bytes, bool is_complex, wf_scalar value) {
    if (is_complex && bytes == sizeof(wf_scalar))
        *(wf_scalar *)to = value;
    else if (is_complex)
        *(float _Complex *)to = (float _Complex)value;
    else if (bytes == sizeof(double))
        *(double *)to = creal(value);
    else
        *(float *)to = (float)creal(value);
}

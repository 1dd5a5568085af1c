#include "blas/numbers.h"

#include <math.h>

#include "base/error.h"

static const char native[] =
    "alias real = $real;\n"
    "alias quad = vec4<$real>;\n"
    "fn unpack(x: real) -> real { return x; }\n"
    "fn pack(x: real) -> real { return x; }\n"
    "fn from_float(x: f32) -> real { return real(x); }\n"
    "fn to_float(x: real) -> f32 { return f32(x); }\n"
    "fn is_zero(x: real) -> bool { return x == 0; }\n"
    "fn magnitude(x: real) -> real { return abs(x); }\n"
    "fn square_root(x: real) -> real { return sqrt(x); }\n"
    "fn add(a: real, b: real) -> real { return a + b; }\n"
    "fn mul(a: real, b: real) -> real { return a * b; }\n"
    "fn div(a: real, b: real) -> real { return a / b; }\n"
    "fn mad(a: real, b: real, c: real) -> real { return fma(a, b, c); }\n"
    "fn add4(a: quad, b: quad) -> quad { return a + b; }\n"
    "fn mul4(a: real, b: quad) -> quad { return a * b; }\n"
    "fn mad4(a: real, b: quad, c: quad) -> quad { return fma(quad(a), b, c); }\n";

/* Drivers simplify (a + b) - a to b, and so every error term to zero. They cannot see through a
 * value whose bits have met a zero that is known only at run time. */
static const char pair_basics[] =
    "// A number is the sum of two floats, the greater first.\n"
    "alias real = vec2f;\n"
    "alias quad = mat4x2f;\n"
    "fn keep(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ sizes.zero); }\n"
    "fn from_float(x: f32) -> real { return real(x, 0); }\n"
    "fn to_float(x: real) -> f32 { return x.x + x.y; }\n"
    "fn is_zero(x: real) -> bool { return (bitcast<u32>(x.x) << 1) == 0; }\n"
    "fn magnitude(x: real) -> real { return select(x, -x, bitcast<i32>(x.x) < 0); }\n";

static const char fused_product_error[] =
    "fn product_error(a: f32, b: f32, product: f32) -> f32 {\n"
    "    return keep(fma(a, b, -product));\n"
    "}\n";

/* Halves of twelve bits multiply exactly. */
static const char split_product_error[] =
    "fn product_error(a: f32, b: f32, product: f32) -> f32 {\n"
    "    let high = bitcast<vec2f>(bitcast<vec2u>(vec2f(a, b)) & vec2u(0xfffff000u));\n"
    "    let a_low = keep(a - high.x);\n"
    "    let b_low = keep(b - high.y);\n"
    "    let first = keep(high.x * high.y - product);\n"
    "    let second = keep(keep(first + high.x * b_low) + a_low * high.y);\n"
    "    return keep(second + a_low * b_low);\n"
    "}\n";

static const char pair_arithmetic[] =
    "fn tidy(high: f32, low: f32) -> real {\n"
    "    let sum = keep(high + low);\n"
    "    return real(sum, keep(low - keep(sum - high)));\n"
    "}\n\n"
    "fn add(a: real, b: real) -> real {\n"
    "    let sum = keep(a.x + b.x);\n"
    "    let from_b = keep(sum - a.x);\n"
    "    let error = keep(a.x - keep(sum - from_b)) + keep(b.x - from_b);\n"
    "    return tidy(sum, keep(error + (a.y + b.y)));\n"
    "}\n\n"
    "fn untidy_product(a: real, b: real) -> real {\n"
    "    let product = keep(a.x * b.x);\n"
    "    return real(product, keep(product_error(a.x, b.x, product) + (a.x * b.y + a.y * b.x)));\n"
    "}\n\n"
    "fn mul(a: real, b: real) -> real {\n"
    "    let product = untidy_product(a, b);\n"
    "    return tidy(product.x, product.y);\n"
    "}\n\n"
    "fn mad(a: real, b: real, c: real) -> real { return add(untidy_product(a, b), c); }\n\n"
    "// Long division with three digits, since a float's quotient may be a few bits off.\n"
    "fn div(a: real, b: real) -> real {\n"
    "    let first = keep(a.x / b.x);\n"
    "    let rest = mad(from_float(-first), b, a);\n"
    "    let second = keep(rest.x / b.x);\n"
    "    let third = keep(mad(from_float(-second), b, rest).x / b.x);\n"
    "    return add(tidy(first, second), from_float(third));\n"
    "}\n\n"
    "fn square_root(x: real) -> real {\n"
    "    let guess = from_float(keep(sqrt(x.x)));\n"
    "    let better = tidy(guess.x, keep(mad(-guess, guess, x).x / (2 * guess.x)));\n"
    "    return add(better, from_float(keep(mad(-better, better, x).x / (2 * guess.x))));\n"
    "}\n\n"
    "fn add4(a: quad, b: quad) -> quad {\n"
    "    return quad(add(a[0], b[0]), add(a[1], b[1]), add(a[2], b[2]), add(a[3], b[3]));\n"
    "}\n\n"
    "fn mul4(a: real, b: quad) -> quad {\n"
    "    return quad(mul(a, b[0]), mul(a, b[1]), mul(a, b[2]), mul(a, b[3]));\n"
    "}\n\n"
    "fn mad4(a: real, b: quad, c: quad) -> quad {\n"
    "    return quad(mad(a, b[0], c[0]), mad(a, b[1], c[1]), "
    "mad(a, b[2], c[2]), mad(a, b[3], c[3]));\n"
    "}\n";

/* An element outside the range becomes NaN, which reaches each result that depends on it, as an
 * overflow does. So only pack() needs to raise the alarm. */
static const char pair_storage[] =
    "const SIGN = 0x80000000u;\n"
    "const REBIAS = 1023u - 127u;\n"
    "const MOST_EXPONENT = 253u; // of a float; the next could round to infinity\n\n"
    "fn unpack(bits: vec2u) -> real {\n"
    "    let sign = bits.y & SIGN;\n"
    "    let exponent = ((bits.y >> 20) & 0x7ff) - REBIAS;\n"
    "    let scale = sign | (exponent << 23);\n"
    "    let rest = i32(bits.x << 3) >> 3; // the last 29 bits, negative if the float rounds up\n"
    "    let high = (scale | ((bits.y & 0xfffff) << 3) | (bits.x >> 29)) + u32(rest < 0);\n"
    "    let pair = real(bitcast<f32>(high), "
    "keep(keep(f32(rest) * 0x1p-52f) * bitcast<f32>(scale)));\n"
    "    let other = select(0x7fc00000u, sign, (bits.x | (bits.y << 1)) == 0);\n"
    "    return select(real(bitcast<f32>(other ^ sizes.zero)), pair, "
    "exponent - 1 < MOST_EXPONENT);\n"
    "}\n\n"
    "fn pack(x: real) -> vec2u {\n"
    "    let high = bitcast<u32>(x.x);\n"
    "    let exponent = (high >> 23) & 0xff;\n"
    "    if exponent > MOST_EXPONENT {\n"
    "        atomicStore(&$outside[0], 1u);\n"
    "        return vec2u(0, 0x7ff80000u);\n"
    "    }\n"
    "    if exponent == 0 { return vec2u(0, high & SIGN); }\n"
    "    let relative = keep(x.y * bitcast<f32>((high & SIGN) | ((254 - exponent) << 23)));\n"
    "    // Below a power of two, a double's last place is half as large.\n"
    "    let places = select(0x1p52f, 0x1p53f, (high << 9) == 0 && relative < 0);\n"
    "    let change = i32(round(relative * places));\n"
    "    let low = (high << 29) + u32(change);\n"
    "    let carry = u32(change >> 31) + u32(low < (high << 29));\n"
    "    return vec2u(low, ((high & SIGN) | (((high & ~SIGN) >> 3) + (REBIAS << 20))) + carry);\n"
    "}\n";

bool wf_fits_double_double(double value) {
    return value == 0 || (fabs(value) >= 0x1p-126 && fabs(value) < 0x1p127);
}

weft_status wf_check_safe_in_double_double(const char *name, double value) {
    if (value == 0 || (fabs(value) >= 0x1p-40 && fabs(value) <= 0x1p40))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "the device has no f64, and %s has the value %g", name, value);
}

const char *wf_stored_type(weft_blas_precision precision, bool wide) {
    static const char *const types[][2] = {[WEFT_BLAS_SINGLE] = {"f32", "vec4f"},
                                           [WEFT_BLAS_DOUBLE] = {"f64", "vec4<f64>"},
                                           [WEFT_BLAS_DOUBLE_DOUBLE] = {"vec2u"}};
    return types[precision][wide];
}

const char *wf_bits_type(weft_blas_precision precision) {
    return precision == WEFT_BLAS_SINGLE ? "u32" : "vec2u";
}

const char *wf_size_real(wf_kernel *kernel, weft_blas_precision precision, const char *name,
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

void wf_declare_numbers(wf_kernel *kernel, weft_blas_precision precision, bool fused) {
    if (precision != WEFT_BLAS_DOUBLE_DOUBLE) {
        wf_define(kernel, "real", "%s", wf_stored_type(precision, false));
        wf_declare_once(kernel, native);
        return;
    }
    wf_declare_once(kernel, pair_basics);
    wf_declare_once(kernel, fused ? fused_product_error : split_product_error);
    wf_declare_once(kernel, pair_arithmetic);
    wf_declare_once(kernel, pair_storage);
}

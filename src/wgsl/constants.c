#include "wgsl/constants.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "wgsl/spirv.h"

enum {
    MOST_OPERANDS = 4,
    F16_FRACTION_BITS = 10,
    F16_LEAST_EXPONENT = -14,
    F16_LARGEST = 65504
};

const wf_wg_constant wf_wg_zero = {0};

/* The exponent of the last place of the f16 nearest to `x`. */
static int f16_last_place(double x) {
    return (int)wf_max(x == 0 ? F16_LEAST_EXPONENT : ilogb(x), F16_LEAST_EXPONENT) -
           F16_FRACTION_BITS;
}

static double round_to_even(double x) {
    return copysign(x - remainder(x, 1), x);
}

uint64_t wf_wg_bits_of(wf_wg_kind kind, const wf_wg_constant *scalar) {
    const double real = scalar->real;
    if (kind == WF_WG_F64) {
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        return bits;
    }
    if (kind == WF_WG_F16) {
        /* A normal number's leading bit adds the last 1 to its exponent's field. */
        const int place = f16_last_place(real);
        const int field = place + F16_FRACTION_BITS - F16_LEAST_EXPONENT;
        return (signbit(real) ? 0x8000 : 0) + ((uint64_t)field << F16_FRACTION_BITS) +
               (uint64_t)ldexp(fabs(real), -place);
    }
    if (!wf_wg_is_float(kind))
        return (uint32_t)scalar->integer;
    const float single = (float)real;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return kind == WF_WG_BF16 ? bits >> 16 : bits;
}

static wf_wg_constant fail(wf_wg_compiler *c, const char *problem) {
    if (!c->unevaluated)
        wf_wg_fail(c, "%s in a constant expression", problem);
    return wf_wg_zero;
}

static wf_wg_constant real_of(wf_wg_compiler *c, wf_wg_kind kind, double x) {
    if (!isfinite(x))
        return fail(c, "an infinity or a NaN");
    double rounded = x;
    if (kind == WF_WG_F16)
        rounded = ldexp(round_to_even(ldexp(x, -f16_last_place(x))), f16_last_place(x));
    else if (kind == WF_WG_F32)
        rounded = (float)x;
    if (isinf(rounded) || (kind == WF_WG_F16 && fabs(rounded) > F16_LARGEST))
        return fail(c, kind == WF_WG_F16 ? "a number too large for f16"
                                         : "a number too large for f32");
    return (wf_wg_constant){.real = rounded};
}

/* Concrete integers wrap around. */
static wf_wg_constant integer_of(wf_wg_kind kind, int64_t x) {
    return (wf_wg_constant){kind == WF_WG_I32   ? (int32_t)x
                            : kind == WF_WG_U32 ? (int64_t)(uint32_t)x
                                                : x};
}

/* The nearest integer toward zero that both types hold. */
static int64_t saturate(wf_wg_kind from, double x, wf_wg_kind to) {
    const double end = to == WF_WG_I32 ? 0x1p31 : 0x1p32;
    const double most = from == WF_WG_F32 ? nextafterf((float)end, 0) : end - 1;
    return (int64_t)fmin(fmax(x, to == WF_WG_I32 ? -end : 0), most);
}

static wf_wg_constant convert_scalar(wf_wg_compiler *c, wf_wg_kind from, const wf_wg_constant *x,
                                     wf_wg_kind to) {
    if (to == WF_WG_BOOL)
        return (wf_wg_constant){wf_wg_is_float(from) ? x->real != 0 : x->integer != 0};
    if (wf_wg_is_float(to))
        return real_of(c, to, wf_wg_is_float(from) ? x->real : (double)x->integer);
    if (wf_wg_is_float(from))
        return (wf_wg_constant){saturate(from, x->real, to)};
    const wf_wg_constant result = integer_of(to, x->integer);
    if (from == WF_WG_ABSTRACT_INT && result.integer != x->integer && !c->unevaluated)
        wf_wg_fail(c, "%" PRId64 " does not fit in %s", x->integer, wf_wg_scalar(c, to)->name);
    return result;
}

wf_wg_constant wf_wg_convert_constant(wf_wg_compiler *c, const wf_wg_type *type,
                                      const wf_wg_constant *constant, wf_wg_kind to) {
    if (wf_wg_is_scalar(type))
        return convert_scalar(c, type->kind, constant, to);
    wf_wg_constant *parts = constant->parts ? WF_WG_NEW(c, wf_wg_constant, type->count) : NULL;
    for (uint32_t i = 0; parts && i < type->count; i++)
        parts[i] = wf_wg_convert_constant(c, type->element, &constant->parts[i], to);
    return (wf_wg_constant){.parts = parts};
}

static double sign_of(double x) {
    return (x > 0) - (x < 0);
}

static bool fold_real(uint32_t op, const wf_wg_constant *x, double *result) {
    static double (*const functions[GLSLstd450Count])(double) = {[GLSLstd450RoundEven] =
                                                                     round_to_even,
                                                                 [GLSLstd450Trunc] = trunc,
                                                                 [GLSLstd450FAbs] = fabs,
                                                                 [GLSLstd450FSign] = sign_of,
                                                                 [GLSLstd450Floor] = floor,
                                                                 [GLSLstd450Ceil] = ceil,
                                                                 [GLSLstd450Sin] = sin,
                                                                 [GLSLstd450Cos] = cos,
                                                                 [GLSLstd450Tan] = tan,
                                                                 [GLSLstd450Asin] = asin,
                                                                 [GLSLstd450Acos] = acos,
                                                                 [GLSLstd450Atan] = atan,
                                                                 [GLSLstd450Sinh] = sinh,
                                                                 [GLSLstd450Cosh] = cosh,
                                                                 [GLSLstd450Tanh] = tanh,
                                                                 [GLSLstd450Asinh] = asinh,
                                                                 [GLSLstd450Acosh] = acosh,
                                                                 [GLSLstd450Atanh] = atanh,
                                                                 [GLSLstd450Exp] = exp,
                                                                 [GLSLstd450Log] = log,
                                                                 [GLSLstd450Exp2] = exp2,
                                                                 [GLSLstd450Log2] = log2,
                                                                 [GLSLstd450Sqrt] = sqrt};
    const double a = x[0].real, b = x[1].real, third = x[2].real;
    // clang-format off
    switch (op) {
    case SpvOpFNegate:          *result = -a; break;
    case SpvOpFAdd:             *result = a + b; break;
    case SpvOpFSub:             *result = a - b; break;
    case SpvOpFMul:             *result = a * b; break;
    case SpvOpFDiv:             *result = a / b; break;
    case SpvOpFRem:             *result = fmod(a, b); break;
    case WF_WG_GLSL(Fract):        *result = a - floor(a); break;
    case WF_WG_GLSL(Radians):      *result = a * (WF_PI / 180); break;
    case WF_WG_GLSL(Degrees):      *result = a * (180 / WF_PI); break;
    case WF_WG_GLSL(InverseSqrt):  *result = 1 / sqrt(a); break;
    case WF_WG_GLSL(Atan2):        *result = atan2(a, b); break;
    case WF_WG_GLSL(Pow):          *result = pow(a, b); break;
    case WF_WG_GLSL(FMin):         *result = fmin(a, b); break;
    case WF_WG_GLSL(FMax):         *result = fmax(a, b); break;
    case WF_WG_GLSL(Step):         *result = a <= b; break;
    case WF_WG_GLSL(Ldexp):        *result = ldexp(a, (int)x[1].integer); break;
    case WF_WG_GLSL(FClamp):       *result = fmin(fmax(a, b), third); break;
    case WF_WG_GLSL(FMix):         *result = a * (1 - third) + b * third; break;
    case WF_WG_GLSL(Fma):          *result = fma(a, b, third); break;
    // clang-format on
    default:
        if (!(op & WF_WG_EXTENDED) || !functions[op - WF_WG_EXTENDED])
            return false;
        *result = functions[op - WF_WG_EXTENDED](a);
    }
    return true;
}

static bool fold_test(uint32_t op, wf_wg_kind kind, const wf_wg_constant *x, int64_t *result) {
    const int64_t a = x[0].integer, b = x[1].integer;
    const int order = wf_wg_is_float(kind) ? (x[0].real > x[1].real) - (x[0].real < x[1].real)
                                           : (a > b) - (a < b);
    // clang-format off
    switch (op) {
    case SpvOpLogicalNot: *result = !a; break;
    case SpvOpLogicalAnd: *result = a & b; break;
    case SpvOpLogicalOr:  *result = a | b; break;
    case SpvOpFOrdEqual: case SpvOpIEqual: case SpvOpLogicalEqual:
        *result = order == 0; break;
    case SpvOpFUnordNotEqual: case SpvOpINotEqual: case SpvOpLogicalNotEqual:
        *result = order != 0; break;
    case SpvOpFOrdLessThan: case SpvOpSLessThan: case SpvOpULessThan:
        *result = order < 0; break;
    case SpvOpFOrdGreaterThan: case SpvOpSGreaterThan: case SpvOpUGreaterThan:
        *result = order > 0; break;
    case SpvOpFOrdLessThanEqual: case SpvOpSLessThanEqual: case SpvOpULessThanEqual:
        *result = order <= 0; break;
    case SpvOpFOrdGreaterThanEqual: case SpvOpSGreaterThanEqual: case SpvOpUGreaterThanEqual:
        *result = order >= 0; break;
    default: return false;
    }
    // clang-format on
    return true;
}

static int64_t highest_bit(uint32_t bits) {
    return bits ? 31 - __builtin_clz(bits) : -1;
}

static int64_t reverse_bits(uint32_t bits) {
    uint32_t reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed |= (bits >> i & 1) << (31 - i);
    return reversed;
}

/* The callers have kept the field inside the word. */
static int64_t extract_bits(int64_t word, int64_t offset, int64_t count, bool is_signed) {
    const int64_t size = INT64_C(1) << count, field = word >> offset & (size - 1);
    return is_signed && count > 0 && field >= size / 2 ? field - size : field;
}

static int64_t insert_bits(int64_t word, int64_t field, int64_t offset, int64_t count) {
    const uint64_t mask = ((UINT64_C(1) << count) - 1) << offset;
    return (int64_t)(((uint64_t)word & ~mask) | ((uint64_t)field << offset & mask));
}

static bool fold_bits(uint32_t op, const wf_wg_constant *x, int64_t *result) {
    const int64_t a = x[0].integer, b = x[1].integer, third = x[2].integer;
    const uint32_t bits = (uint32_t)a;
    // clang-format off
    switch (op) {
    case SpvOpNot:                  *result = ~a; break;
    case SpvOpBitwiseAnd:           *result = a & b; break;
    case SpvOpBitwiseOr:            *result = a | b; break;
    case SpvOpBitwiseXor:           *result = a ^ b; break;
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic: *result = a >> wf_min(b, 63); break;
    case SpvOpBitCount:             *result = __builtin_popcount(bits); break;
    case SpvOpBitReverse:           *result = reverse_bits(bits); break;
    case SpvOpBitFieldSExtract:     *result = extract_bits(a, b, third, true); break;
    case SpvOpBitFieldUExtract:     *result = extract_bits(a, b, third, false); break;
    case SpvOpBitFieldInsert:       *result = insert_bits(a, b, third, x[3].integer); break;
    case WF_WG_GLSL(FindILsb):         *result = highest_bit(bits & -bits); break;
    case WF_WG_GLSL(FindUMsb):         *result = highest_bit(bits); break;
    case WF_WG_GLSL(FindSMsb):         *result = highest_bit(a < 0 ? ~bits : bits); break;
    case WF_WG_GLSL(SSign):            *result = (a > 0) - (a < 0); break;
    case WF_WG_GLSL(SMin):             *result = wf_min(a, b); break;
    case WF_WG_GLSL(SMax):             *result = wf_max(a, b); break;
    case WF_WG_GLSL(UMin):             *result = wf_min(bits, (uint32_t)b); break;
    case WF_WG_GLSL(UMax):             *result = wf_max(bits, (uint32_t)b); break;
    default: return false;
    }
    // clang-format on
    return true;
}

static bool fold_integer(wf_wg_compiler *c, uint32_t op, wf_wg_kind kind, const wf_wg_constant *x,
                         int64_t *result) {
    const int64_t a = x[0].integer, b = x[1].integer;
    bool overflows = false;
    switch (op) {
    case SpvOpIAdd:
        overflows = __builtin_add_overflow(a, b, result);
        break;
    case SpvOpISub:
        overflows = __builtin_sub_overflow(a, b, result);
        break;
    case SpvOpIMul:
        overflows = __builtin_mul_overflow(a, b, result);
        break;
    case SpvOpSNegate:
    case WF_WG_GLSL(SAbs):
        overflows = __builtin_mul_overflow(a, op == SpvOpSNegate || a < 0 ? -1 : 1, result);
        break;
    case SpvOpShiftLeftLogical:
        *result = b < 64 ? (int64_t)((uint64_t)a << b) : 0;
        overflows = *result >> wf_min(b, 63) != a;
        break;
    case SpvOpSDiv:
    case SpvOpUDiv:
    case SpvOpUMod:
        if (b == 0 || (b == -1 && a == (kind == WF_WG_I32 ? INT32_MIN : INT64_MIN)))
            *result = fail(c, b ? "an overflow" : "a division by zero").integer;
        else
            *result = op == SpvOpUMod ? a % b : a / b;
        break;
    default:
        return fold_bits(op, x, result);
    }
    if (overflows && kind == WF_WG_ABSTRACT_INT)
        fail(c, "an overflow");
    return true;
}

/* Only between numbers of 32 bits. One that gives an infinity or a NaN is left to the device. */
static bool fold_bitcast(wf_wg_kind from, const wf_wg_constant *x, wf_wg_kind to,
                         wf_wg_constant *result) {
    if (from > WF_WG_F32 || to > WF_WG_F32)
        return false;
    const uint32_t bits = (uint32_t)wf_wg_bits_of(from, x);
    float single;
    memcpy(&single, &bits, sizeof single);
    *result = to == WF_WG_F32 ? (wf_wg_constant){.real = single} : integer_of(to, bits);
    return to != WF_WG_F32 || isfinite(single);
}

static bool fold_scalar(wf_wg_compiler *c, uint32_t op, wf_wg_kind from, const wf_wg_constant *x,
                        wf_wg_kind to, wf_wg_constant *result) {
    double real;
    int64_t integer;
    if (op == SpvOpBitcast)
        return fold_bitcast(from, x, to, result);
    if (op == SpvOpSelect)
        *result = x[x[0].integer ? 1 : 2];
    else if (wf_wg_is_float(to) && fold_real(op, x, &real))
        *result = real_of(c, to, real);
    else if (to == WF_WG_BOOL ? fold_test(op, from, x, &integer)
                              : wf_wg_is_integer(to) && fold_integer(c, op, to, x, &integer))
        *result = integer_of(to, integer);
    else
        return false;
    return true;
}

const wf_wg_constant *wf_wg_fold(wf_wg_compiler *c, uint32_t op, const wf_wg_type *type,
                                 const wf_wg_value *operands, int count) {
    const uint32_t width = wf_wg_width(type);
    if (width == 0 || count == 0 || count > MOST_OPERANDS)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!operands[i].known ||
            (wf_wg_width(operands[i].type) != width && !wf_wg_is_scalar(operands[i].type)))
            return NULL;
    wf_wg_constant *result = WF_WG_NEW(c, wf_wg_constant, width > 1 ? 1 + width : 1);
    if (!result)
        return NULL;
    wf_wg_constant *components = width > 1 ? result + 1 : result;
    for (uint32_t k = 0; k < width; k++) {
        wf_wg_constant x[MOST_OPERANDS] = {{0}};
        for (int i = 0; i < count; i++)
            x[i] = wf_wg_is_scalar(operands[i].type) ? *operands[i].known
                                                     : *wf_wg_constant_part(operands[i].known, k);
        if (!fold_scalar(c, op, operands[0].type->leaf, x, type->leaf, &components[k]))
            return NULL;
    }
    result->parts = width > 1 ? components : NULL;
    return result;
}

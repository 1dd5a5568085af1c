#include "reference.h"

#include <math.h>

#include "support.h"

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7fff,
    HALF_FRACTION_BITS = 10
};

static uint32_t truth(bool value) {
    return value ? TRUE_BITS : 0;
}

static double half_value(uint32_t half) {
    int exponent = (int)(half & HALF_INFINITY) >> HALF_FRACTION_BITS;
    double fraction = half & ((1U << HALF_FRACTION_BITS) - 1);
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
    if ((half & HALF_INFINITY) == HALF_INFINITY)
        size = fraction == 0 ? INFINITY : NAN;
    return half & HALF_SIGN ? -size : size;
}

/* Toward zero: the largest half that is not larger. */
static uint32_t to_half(float value) {
    uint32_t half = 0;
    for (uint32_t bit = HALF_SIGN / 2; bit; bit /= 2)
        if (half_value(half | bit) <= fabsf(value))
            half |= bit;
    return (isnan(value) ? HALF_NAN : half) | (signbit(value) ? HALF_SIGN : 0);
}

static uint32_t to_integer(float value, double least, double most) {
    return isnan(value) ? 0 : (uint32_t)(int64_t)fmax(least, fmin(most, trunc((double)value)));
}

/* The first place, counted from the top or from the bottom, that holds `wanted`. */
static uint32_t first_bit(uint32_t bits, bool from_top, uint32_t wanted) {
    for (uint32_t place = 0; place < 32; place++)
        if ((bits >> (from_top ? 31 - place : place) & 1) == wanted)
            return place;
    return TRUE_BITS;
}

static uint32_t shift_right(uint32_t bits, uint32_t count, bool is_signed) {
    return is_signed && bits & SIGN_BIT ? ~(~bits >> count) : bits >> count;
}

static uint32_t extract(uint32_t width, uint32_t offset, uint32_t bits, bool is_signed) {
    if (width == 0)
        return 0;
    if (width + offset >= 32)
        return shift_right(bits, offset, is_signed);
    return shift_right(bits << (32 - (width + offset)), 32 - width, is_signed);
}

static uint32_t masked_differences(uint32_t pattern, uint32_t source, uint32_t total) {
    uint64_t sum = total;
    for (; pattern; pattern >>= 8, source >>= 8)
        if ((uint8_t)pattern)
            sum += (uint64_t)fabs((double)(uint8_t)pattern - (uint8_t)source);
    return sum > UINT32_MAX ? UINT32_MAX : (uint32_t)sum;
}

static uint32_t count_or_reverse(uint32_t bits, bool reverses) {
    uint32_t result = 0;
    for (int place = 0; place < 32; place++)
        result = (reverses ? result << 1 : result) + (bits >> place & 1);
    return result;
}

/* C's fmin may take a signalling NaN for an error. */
static float pick(float a, float b, bool first) {
    return isnan(b) || (!isnan(a) && first) ? a : b;
}

/* clang-format off */
static float float_result(wf_dx_opcode opcode, int result, float a, float b, float c) {
    switch (opcode) {
    case OP_ADD: return a + b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_MAD: return a * b + c;
    case OP_MIN: return pick(a, b, a < b);
    case OP_MAX: return pick(a, b, a >= b);
    case OP_RCP: return 1 / a;
    case OP_RSQ: return 1 / sqrtf(a);
    case OP_SQRT: return sqrtf(a);
    case OP_EXP: return exp2f(a);
    case OP_LOG: return log2f(a);
    case OP_FRC: return a - floorf(a);
    case OP_ROUND_NE: return nearbyintf(a);
    case OP_ROUND_NI: return floorf(a);
    case OP_ROUND_PI: return ceilf(a);
    case OP_ROUND_Z: return truncf(a);
    case OP_SINCOS: return result == 0 ? sinf(a) : cosf(a);
    default: fail_msg("no reference for %s", wf_dx_opcodes[opcode].name); return 0;
    }
}

uint32_t reference(wf_dx_opcode opcode, int result, const uint32_t sources[4]) {
    uint32_t a = sources[0], b = sources[1], c = sources[2];
    int64_t sa = (int32_t)a, sb = (int32_t)b;
    float fa = wf_dx_float_of(a), fb = wf_dx_float_of(b);
    uint32_t field = ((1U << a % 32) - 1) << b % 32;
    switch (opcode) {
    case OP_MOV: return a;
    case OP_MOVC: return a ? b : c;
    case OP_SWAPC: return (a != 0) == (result == 0) ? c : b;
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_NOT: return ~a;
    case OP_IADD: return a + b;
    case OP_INEG: return 0 - a;
    case OP_IMAD:
    case OP_UMAD: return a * b + c;
    case OP_IMUL: return (uint32_t)((uint64_t)(sa * sb) >> (result == 0 ? 32 : 0));
    case OP_UMUL: return (uint32_t)((uint64_t)a * b >> (result == 0 ? 32 : 0));
    case OP_UDIV: return b == 0 ? TRUE_BITS : result == 0 ? a / b : a % b;
    case OP_UADDC: return (uint32_t)(((uint64_t)a + b) >> (result == 0 ? 0 : 32));
    case OP_USUBB: return result == 0 ? a - b : a < b;
    case OP_IMIN: return sa < sb ? a : b;
    case OP_IMAX: return sa > sb ? a : b;
    case OP_UMIN: return a < b ? a : b;
    case OP_UMAX: return a > b ? a : b;
    case OP_ISHL: return a << b % 32;
    case OP_ISHR: return shift_right(a, b % 32, true);
    case OP_USHR: return shift_right(a, b % 32, false);
    case OP_UBFE: return extract(a % 32, b % 32, c, false);
    case OP_IBFE: return extract(a % 32, b % 32, c, true);
    case OP_BFI: return (c << b % 32 & field) | (sources[3] & ~field);
    case OP_BFREV: return count_or_reverse(a, true);
    case OP_COUNTBITS: return count_or_reverse(a, false);
    case OP_FIRSTBIT_LO: return first_bit(a, false, 1);
    case OP_FIRSTBIT_HI: return first_bit(a, true, 1);
    case OP_FIRSTBIT_SHI: return first_bit(a, true, sa >= 0);
    case OP_MSAD: return masked_differences(a, b, c);
    case OP_IEQ: return truth(a == b);
    case OP_INE: return truth(a != b);
    case OP_ILT: return truth(sa < sb);
    case OP_IGE: return truth(sa >= sb);
    case OP_ULT: return truth(a < b);
    case OP_UGE: return truth(a >= b);
    case OP_EQ: return truth(fa == fb);
    case OP_NE: return truth(fa != fb);
    case OP_LT: return truth(fa < fb);
    case OP_GE: return truth(fa >= fb);
    case OP_FTOI: return to_integer(fa, INT32_MIN, INT32_MAX);
    case OP_FTOU: return to_integer(fa, 0, UINT32_MAX);
    case OP_ITOF: return bits_of((float)sa);
    case OP_UTOF: return bits_of((float)a);
    case OP_F32TOF16: return to_half(fa);
    case OP_F16TOF32: return bits_of((float)half_value(a & UINT16_MAX));
    default: return bits_of(float_result(opcode, result, fa, fb, wf_dx_float_of(c)));
    }
}
/* clang-format on */

uint32_t reference_saturate(uint32_t bits) {
    float value = wf_dx_float_of(bits);
    return bits_of(value > 0 ? fminf(value, 1) : 0);
}

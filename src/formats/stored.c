/* The element types of tensor files, and conversion between them. */
#include "formats/stored.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

enum {
    F16_FRACTION = 10,
    BF16_FRACTION = 7,
    F32_FRACTION = 23,
    F64_FRACTION = 52,
    SHORT_BITS = 16
};

/* From here on, a double does not hold every whole number. */
#define INEXACT_INTEGERS 0x1p53

static const wf_stored_type types[] = {
    {"F32", 32, WF_STORED_FLOAT, F32_FRACTION},
    {"F16", 16, WF_STORED_FLOAT, F16_FRACTION},
    {"BF16", 16, WF_STORED_FLOAT, BF16_FRACTION},
    {"F64", 64, WF_STORED_FLOAT, F64_FRACTION},
    {"BOOL", 8, WF_STORED_BOOL},
    {"I8", 8, WF_STORED_SIGNED},
    {"I16", 16, WF_STORED_SIGNED},
    {"I32", 32, WF_STORED_SIGNED},
    {"I64", 64, WF_STORED_SIGNED},
    {"U8", 8, WF_STORED_UNSIGNED},
    {"U16", 16, WF_STORED_UNSIGNED},
    {"U32", 32, WF_STORED_UNSIGNED},
    {"U64", 64, WF_STORED_UNSIGNED},
    {"F4", 4},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F8_E5M2", 8},
    {"F8_E4M3", 8},
    {"F8_E8M0", 8},
    {"C64", 64},
};

const wf_stored_type *wf_stored_type_named(const char *name) {
    for (size_t i = 0; i < WF_COUNT(types); i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

const wf_stored_type *wf_stored_type_of(wf_stored_kind kind, size_t bits) {
    for (size_t i = 0; i < WF_COUNT(types) && kind != WF_STORED_OPAQUE; i++)
        if (types[i].kind == kind && types[i].bits == bits)
            return &types[i];
    return NULL;
}

const wf_stored_type *wf_stored_type_for(weft_dtype dtype) {
    wf_stored_kind kind = dtype == WEFT_I32 ? WF_STORED_SIGNED : WF_STORED_FLOAT;
    return wf_stored_type_of(dtype == WEFT_BOOL ? WF_STORED_BOOL : kind,
                             weft_dtype_size(dtype) * CHAR_BIT);
}

bool wf_stored_size(const wf_stored_type *type, const weft_shape *shape, size_t *size) {
    uint64_t bits = type->bits; /* a size_t of 32 bits would end at 512 MiB */
    bool fits = shape->rank >= 0 && shape->rank <= WEFT_MAX_RANK;
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        int64_t length = shape->dims[axis];
        fits = length == 0 || (length > 0 && bits <= UINT64_MAX / (uint64_t)length);
        bits *= (uint64_t)length;
    }
    *size = (size_t)(bits / CHAR_BIT);
    return fits && (uint64_t)*size * CHAR_BIT == bits;
}

weft_status wf_check_stored(const weft_stored_tensor *tensor, weft_status failure) {
    const char *name = tensor->name ? tensor->name : "";
    if (!tensor->dtype || (!tensor->data && tensor->size > 0))
        return wf_fail(failure, "tensor \"%s\" lacks its dtype or its data", name);
    const wf_stored_type *type = wf_stored_type_named(tensor->dtype);
    if (!type)
        return wf_fail(failure, "tensor \"%s\" has the unknown type \"%s\"", name, tensor->dtype);
    size_t size;
    if (!wf_stored_size(type, &tensor->shape, &size) || size != tensor->size)
        return wf_fail(failure, "the shape and type of tensor \"%s\" do not take its %zu bytes",
                       name, tensor->size);
    return WEFT_OK;
}

void wf_release_bytes(const weft_bytes *bytes) {
    if (bytes->release)
        bytes->release(bytes);
}

bool wf_is_zip(weft_bytes file) {
    const char magic[] = {'P', 'K', 3, 4};
    return file.size >= sizeof magic && memcmp(file.data, magic, sizeof magic) == 0;
}

uint64_t wf_load_little(const void *bytes, size_t size) {
    uint64_t value = 0;
    while (size-- > 0)
        value = value << CHAR_BIT | ((const unsigned char *)bytes)[size];
    return value;
}

void wf_store_little(void *bytes, size_t size, uint64_t value) {
    for (size_t i = 0; i < size; i++, value >>= CHAR_BIT)
        ((unsigned char *)bytes)[i] = (unsigned char)value;
}

/* ---- Floats of any width, as a sign, an exponent and a fraction ---- */

static uint64_t sign_bit(const wf_stored_type *type) {
    return UINT64_C(1) << (type->bits - 1);
}

static uint64_t infinity_bits(const wf_stored_type *type) {
    return sign_bit(type) - (UINT64_C(1) << type->fraction_bits);
}

/* The power of two of the least number above zero. */
static int least_power(const wf_stored_type *type) {
    int bias = (int)(infinity_bits(type) >> type->fraction_bits) / 2;
    return 1 - bias - type->fraction_bits;
}

static double decode_float(const wf_stored_type *type, uint64_t bits) {
    uint64_t size = bits & ~sign_bit(type);
    double value = size == infinity_bits(type) ? INFINITY : NAN;
    if (size < infinity_bits(type)) {
        /* Subnormals are spaced as the numbers with an exponent field of 1 are. */
        uint64_t doublings = (uint64_t)wf_max((int64_t)(size >> type->fraction_bits) - 1, 0);
        value = ldexp((double)(size - (doublings << type->fraction_bits)),
                      least_power(type) + (int)doublings);
    }
    return bits & sign_bit(type) ? -value : value;
}

/* Rounds to the nearest, and a tie to the even one. False if a finite number is too large. */
static bool encode_float(const wf_stored_type *type, double value, uint64_t *bits) {
    uint64_t size = infinity_bits(type);
    if (isnan(value)) {
        size |= UINT64_C(1) << (type->fraction_bits - 1);
    } else if (isfinite(value)) {
        int least = least_power(type);
        int power = value == 0 ? least : (int)wf_max(ilogb(value) - type->fraction_bits, least);
        size = ((uint64_t)(power - least) << type->fraction_bits) +
               (uint64_t)nearbyint(ldexp(fabs(value), -power));
    }
    *bits = size | (signbit(value) ? sign_bit(type) : 0);
    return !isfinite(value) || size < infinity_bits(type);
}

/* ---- Conversion ---- */

static double decode(const wf_stored_type *type, uint64_t bits) {
    if (type->kind == WF_STORED_FLOAT)
        return decode_float(type, bits);
    if (type->kind == WF_STORED_SIGNED && bits & sign_bit(type))
        return -(double)((~bits & (sign_bit(type) - 1)) + 1);
    return type->kind == WF_STORED_BOOL ? bits != 0 : (double)bits;
}

static bool encode(const wf_stored_type *type, double value, uint64_t *bits) {
    if (type->kind == WF_STORED_FLOAT)
        return encode_float(type, value, bits);
    double least = type->kind == WF_STORED_SIGNED ? -(double)sign_bit(type) : 0;
    double end = type->kind == WF_STORED_BOOL ? 2 : least + 2 * (double)sign_bit(type);
    if (!(value >= least && value < end && fabs(value) < INEXACT_INTEGERS) || value != floor(value))
        return false;
    *bits = (uint64_t)(int64_t)value;
    return true;
}

/* F16 or BF16 to F32, as a large model's weights are, by moving bits where that is enough. */
static void widen(const wf_stored_type *from, const wf_stored_type *to, const unsigned char *in,
                  unsigned char *out, size_t count) {
    const int shift = F32_FRACTION - from->fraction_bits;
    const uint32_t sign = (uint32_t)sign_bit(from);
    const uint32_t least_normal = UINT32_C(1) << from->fraction_bits;
    const uint32_t infinity = (uint32_t)infinity_bits(from);
    const uint32_t more_bias = (uint32_t)(least_power(from) - least_power(to) - shift)
                               << F32_FRACTION;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = in[2 * i] | (uint32_t)in[2 * i + 1] << CHAR_BIT;
        uint32_t size = bits & ~sign;
        uint64_t wide = (bits & sign) << SHORT_BITS | ((size << shift) + more_bias);
        if (size < least_normal || size >= infinity)
            encode_float(to, decode_float(from, bits), &wide);
        const uint32_t word = (uint32_t)wide;
        memcpy(out + i * sizeof word, &word, sizeof word);
    }
}

static weft_status convert(const weft_stored_tensor *tensor, const wf_stored_type *from,
                           const wf_stored_type *to, unsigned char *out) {
    const unsigned char *in = tensor->data;
    size_t in_size = from->bits / CHAR_BIT;
    size_t out_size = to->bits / CHAR_BIT;
    size_t count = tensor->size / in_size;
    if (from->kind == WF_STORED_FLOAT && from->bits == SHORT_BITS &&
        to->fraction_bits == F32_FRACTION) {
        widen(from, to, in, out, count);
        return WEFT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        double value = decode(from, wf_load_little(in + i * in_size, in_size));
        uint64_t bits;
        if (!encode(to, value, &bits))
            return wf_fail(WEFT_ERROR_LIMIT,
                           "element %zu of tensor \"%s\" is %.17g, which cannot become %s", i,
                           tensor->name ? tensor->name : "", value, to->name);
        wf_store_little(out + i * out_size, out_size, bits);
    }
    return WEFT_OK;
}

weft_status weft_stored_convert(const weft_stored_tensor *tensor, const char *dtype, void *data,
                                size_t size) {
    WF_REQUIRE(tensor);
    WF_REQUIRE(dtype);
    WF_TRY(wf_check_stored(tensor, WEFT_ERROR_ARGUMENT));
    const char *name = tensor->name ? tensor->name : "";
    const wf_stored_type *from = wf_stored_type_named(tensor->dtype);
    const wf_stored_type *to = wf_stored_type_named(dtype);
    if (!to)
        return wf_fail(WEFT_ERROR_ARGUMENT, "dtype is \"%s\", not a type such as \"F32\"", dtype);
    if (from != to && (from->kind == WF_STORED_OPAQUE || to->kind == WF_STORED_OPAQUE))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "tensor \"%s\" cannot be converted from %s to %s",
                       name, from->name, to->name);
    size_t needed;
    if (!wf_stored_size(to, &tensor->shape, &needed) || needed != size)
        return wf_fail(WEFT_ERROR_ARGUMENT, "size is %zu, but tensor \"%s\" takes %zu bytes as %s",
                       size, name, needed, to->name);
    if (size == 0)
        return WEFT_OK;
    WF_REQUIRE(data);
    if (from != to)
        return convert(tensor, from, to, data);
    memcpy(data, tensor->data, size);
    return WEFT_OK;
}

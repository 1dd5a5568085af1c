/* The table of element types, and conversion on the host. The types that tensor files share with
 * ONNX go through weft_stored_convert; here are those of fewer bits. */
#include "onnx/types.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"

#define FLOAT WF_STORED_FLOAT
#define SIGNED WF_STORED_SIGNED
#define UNSIGNED WF_STORED_UNSIGNED
#define OPAQUE WF_STORED_OPAQUE

/* By their numbers in TensorProto.DataType. */
static const wf_onnx_type types[] = {
    [1] = {"F32", FLOAT, 32, 23, -126, FLT_MAX},
    [2] = {"U8", UNSIGNED, 8},
    [3] = {"I8", SIGNED, 8},
    [4] = {"U16", UNSIGNED, 16},
    [5] = {"I16", SIGNED, 16},
    [6] = {"I32", SIGNED, 32},
    [7] = {"I64", SIGNED, 64},
    [8] = {"STRING", OPAQUE},
    [9] = {"BOOL", WF_STORED_BOOL, 8},
    [10] = {"F16", FLOAT, 16, 10, -14, 65504},
    [11] = {"F64", FLOAT, 64, 52, -1022, DBL_MAX},
    [12] = {"U32", UNSIGNED, 32},
    [13] = {"U64", UNSIGNED, 64},
    [14] = {"C64", OPAQUE, 64},
    [15] = {"C128", OPAQUE, 128},
    [16] = {"BF16", FLOAT, 16, 7, -126, 0x1.fep127},
    [17] = {"F8_E4M3", FLOAT, 8, 3, -6, 448, WF_SPECIALS_NAN},
    [18] = {"F8_E4M3FNUZ", FLOAT, 8, 3, -7, 240, WF_SPECIALS_NAN_IN_NEGATIVE_ZERO},
    [19] = {"F8_E5M2", FLOAT, 8, 2, -14, 57344},
    [20] = {"F8_E5M2FNUZ", FLOAT, 8, 2, -15, 57344, WF_SPECIALS_NAN_IN_NEGATIVE_ZERO},
    [21] = {"U4", UNSIGNED, 4},
    [22] = {"I4", SIGNED, 4},
    [23] = {"F4", FLOAT, 4, 1, 0, 6, WF_SPECIALS_NONE},
    [24] = {"F8_E8M0", OPAQUE, 8},
    [25] = {"U2", UNSIGNED, 2},
    [26] = {"I2", SIGNED, 2},
};

const wf_onnx_type *wf_onnx_type_of(int64_t code) {
    return code > 0 && code < (int64_t)WF_COUNT(types) ? &types[code] : NULL;
}

const wf_onnx_type *wf_onnx_type_named(const char *name) {
    for (size_t code = 1; code < WF_COUNT(types); code++)
        if (strcmp(types[code].name, name) == 0)
            return &types[code];
    return NULL;
}

weft_dtype wf_onnx_device_type(const wf_onnx_type *type) {
    if (type->kind == FLOAT)
        return WEFT_F32;
    return type->kind == WF_STORED_BOOL ? WEFT_BOOL : WEFT_I32;
}

const wf_onnx_type *wf_onnx_usual_type(weft_dtype dtype) {
    if (dtype == WEFT_I32)
        return &types[WF_ONNX_I64];
    return &types[dtype == WEFT_BOOL ? WF_ONNX_BOOL : WF_ONNX_F32];
}

double wf_onnx_least(const wf_onnx_type *type) {
    return type->kind == SIGNED ? -ldexp(1, type->bits - 1) : 0;
}

double wf_onnx_greatest(const wf_onnx_type *type) {
    return wf_onnx_least(type) + ldexp(1, type->bits) - 1;
}

bool wf_onnx_is_wide(const wf_onnx_type *type) {
    return wf_onnx_device_type(type) == WEFT_I32 && wf_onnx_greatest(type) > INT32_MAX;
}

uint64_t wf_onnx_size(const wf_onnx_type *type, int64_t count) {
    return (uint64_t)wf_ceil_div(count * type->bits, CHAR_BIT);
}

/* ---- Types of few bits ---- */

static bool is_tiny(const wf_onnx_type *type) {
    return type->bits < CHAR_BIT || (type->bits == CHAR_BIT && type->kind == FLOAT);
}

static uint64_t code_at(const wf_onnx_type *type, const unsigned char *bytes, int64_t index) {
    int64_t bit = index * type->bits;
    if (type->bits >= CHAR_BIT)
        return wf_load_little(bytes + bit / CHAR_BIT, (size_t)type->bits / CHAR_BIT);
    return (bytes[bit / CHAR_BIT] >> bit % CHAR_BIT) % (1u << type->bits);
}

static double decode_tiny_float(const wf_onnx_type *type, unsigned code) {
    const unsigned sign = 1u << (type->bits - 1);
    const unsigned one = 1u << type->fraction_bits;
    if (code == sign && type->specials == WF_SPECIALS_NAN_IN_NEGATIVE_ZERO)
        return NAN;
    int exponent = (int)((code & (sign - 1)) >> type->fraction_bits);
    unsigned fraction = code & (one - 1);
    double size = ldexp(fraction + (exponent > 0 ? one : 0),
                        type->least_exponent + (int)wf_max(exponent - 1, 0) - type->fraction_bits);
    if (size > type->greatest)
        size = type->specials == WF_SPECIALS_IEEE && fraction == 0 ? INFINITY : NAN;
    return code & sign ? -size : size;
}

/* Of an integer of any size, or a tiny float. */
static double decode(const wf_onnx_type *type, uint64_t code) {
    if (type->kind == FLOAT)
        return decode_tiny_float(type, (unsigned)code);
    uint64_t sign = UINT64_C(1) << (type->bits - 1);
    if (type->kind == SIGNED && code & sign)
        return -(double)((~code & (sign - 1)) + 1);
    return type->kind == WF_STORED_BOOL ? code != 0 : (double)code;
}

/* The code of the nearest value, and of the right sign if that is zero. */
static unsigned encode_tiny(const wf_onnx_type *type, double value) {
    unsigned best = 0;
    double least = INFINITY;
    for (unsigned code = 0; code < 1u << type->bits; code++) {
        double candidate = decode(type, code);
        if (isnan(value) ? isnan(candidate)
                         : candidate == value && !signbit(candidate) == !signbit(value))
            return code;
        if (fabs(candidate - value) < least) {
            least = fabs(candidate - value);
            best = code;
        }
    }
    return best;
}

/* ---- Whole tensors ---- */

weft_status wf_onnx_to_doubles(const weft_stored_tensor *tensor, double *values) {
    const wf_onnx_type *type = wf_onnx_type_named(tensor->dtype);
    int64_t count = weft_shape_count(tensor->shape);
    if (type->kind == FLOAT && !is_tiny(type))
        return weft_stored_convert(tensor, "F64", values, (size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = decode(type, code_at(type, tensor->data, i));
    return WEFT_OK;
}

weft_status wf_onnx_to_device(const weft_stored_tensor *tensor, void *data) {
    const wf_onnx_type *type = wf_onnx_type_named(tensor->dtype);
    weft_dtype dtype = wf_onnx_device_type(type);
    int64_t count = weft_shape_count(tensor->shape);
    if (!is_tiny(type))
        return weft_stored_convert(tensor, wf_stored_type_for(dtype)->name, data,
                                   (size_t)count * weft_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++) {
        double value = decode(type, code_at(type, tensor->data, i));
        if (dtype == WEFT_F32)
            ((float *)data)[i] = (float)value;
        else
            ((int32_t *)data)[i] = (int32_t)value;
    }
    return WEFT_OK;
}

static void overflow_to_infinity(const wf_onnx_type *type, float *values, int64_t count) {
    double halfway = type->greatest + ldexp(1, ilogb(type->greatest) - type->fraction_bits - 1);
    for (int64_t i = 0; i < count; i++)
        if (fabsf(values[i]) >= halfway)
            values[i] = copysignf(INFINITY, values[i]);
}

weft_status wf_onnx_from_device(void *data, const weft_stored_tensor *tensor, void *result) {
    const wf_onnx_type *type = wf_onnx_type_named(tensor->dtype);
    weft_dtype dtype = wf_onnx_device_type(type);
    int64_t count = weft_shape_count(tensor->shape);
    if (is_tiny(type)) {
        for (int64_t i = 0, bit = 0; i < count; i++, bit += type->bits) {
            double value = dtype == WEFT_F32 ? (double)((float *)data)[i] : ((int32_t *)data)[i];
            ((unsigned char *)result)[bit / CHAR_BIT] |= encode_tiny(type, value) << bit % CHAR_BIT;
        }
        return WEFT_OK;
    }
    if (type->kind == FLOAT && type->greatest < FLT_MAX)
        overflow_to_infinity(type, data, count);
    const weft_stored_tensor computed = {tensor->name, wf_stored_type_for(dtype)->name,
                                         tensor->shape, data,
                                         (size_t)count * weft_dtype_size(dtype)};
    return weft_stored_convert(&computed, type->name, result, tensor->size);
}

/* ONNX's element types. On the device every float is f32 and every integer i32. */
#ifndef WF_ONNX_TYPES_H
#define WF_ONNX_TYPES_H

#include "formats/stored.h"

/* The numbers of TensorProto.DataType that the importer names. */
typedef enum wf_onnx_code {
    WF_ONNX_F32 = 1,
    WF_ONNX_U8 = 2,
    WF_ONNX_I32 = 6,
    WF_ONNX_I64 = 7,
    WF_ONNX_BOOL = 9,
    WF_ONNX_F64 = 11
} wf_onnx_code;

/* What a float has beside numbers. */
typedef enum wf_onnx_specials {
    WF_SPECIALS_IEEE,
    WF_SPECIALS_NAN, /* the greatest code is NaN */
    WF_SPECIALS_NAN_IN_NEGATIVE_ZERO,
    WF_SPECIALS_NONE
} wf_onnx_specials;

typedef struct wf_onnx_type {
    const char *name;    /* as in weft_stored_tensor */
    wf_stored_kind kind; /* opaque for those that Weft does not compute with */
    int bits;            /* those below 8 are packed, the first element lowest; 0 for strings */
    /* Of a float. */
    int fraction_bits;
    int least_exponent; /* of a normal number */
    double greatest;
    wf_onnx_specials specials;
} wf_onnx_type;

/* Both give NULL if there is no such one. */
const wf_onnx_type *wf_onnx_type_of(int64_t code);
const wf_onnx_type *wf_onnx_type_named(const char *name);

weft_dtype wf_onnx_device_type(const wf_onnx_type *type);

/* The type that a result on the device has, unless its op says otherwise. */
const wf_onnx_type *wf_onnx_usual_type(weft_dtype dtype);

/* The range of an integer type. */
double wf_onnx_least(const wf_onnx_type *type);
double wf_onnx_greatest(const wf_onnx_type *type);

/* Whether some of an integer type's values are not i32. */
bool wf_onnx_is_wide(const wf_onnx_type *type);

/* The bytes of `count` elements, which must be fewer than 2^31. */
uint64_t wf_onnx_size(const wf_onnx_type *type, int64_t count);

/* These take a tensor whose type is not opaque, and whose size fits its shape. */
weft_status wf_onnx_to_doubles(const weft_stored_tensor *tensor, double *values);
weft_status wf_onnx_to_device(const weft_stored_tensor *tensor, void *data);

/* Fills the zeroed `result` with `data` as the type that `tensor` names. A float that is too large
 * for that becomes infinite, in `data` too. */
weft_status wf_onnx_from_device(void *data, const weft_stored_tensor *tensor, void *result);

#endif

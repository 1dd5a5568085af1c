/* Without shader-f16, values of 16 bits are packed in words. A single one
 * is then written by two atomic operations that leave its neighbours alone. */
#include "kernels/encoding.h"

#include "kernels/blocks/blocks.h"
#include "kernels/encoding.wgsl.h"

/* $binding is the binding's name. */
typedef struct form {
    const char *type;
    const char *load;      /* of the element at $where */
    const char *store;     /* of $written there */
    const char *functions; /* that those call, or NULL */
    const char *rounded;   /* $written as it comes back; NULL if it is the same */
    unsigned extensions;
} form;

static const form plain[WF_DTYPE_COUNT][2] = {
    [WEFT_F32] = {{"f32", "$binding[$where]", "$binding[$where] = $written;"},
                  {"vec4f", "$binding[$where]", "$binding[$where] = $written;"}},
    [WEFT_I32] = {{"i32", "$binding[$where]", "$binding[$where] = $written;"},
                  {"vec4i", "$binding[$where]", "$binding[$where] = $written;"}},
    [WEFT_BOOL] = {{"u32", "bool($binding[$where])", "$binding[$where] = u32($written);"},
                   {"vec4u", "vec4<bool>($binding[$where])",
                    "$binding[$where] = vec4u($written);"}},
};

/* Loss scaling counts on an overflow becoming infinite, which Vulkan promises and WGSL does not. */
static const char vulkan_f16_source[] = "fn to_f16(x: vec4f) -> vec4h { return vec4h(x); }\n";

static const form true_f16[2] = {
    {"f16", "f32($binding[$where])", "$binding[$where] = to_f16(vec4f($written)).x;", f16_wgsl,
     "f32(to_f16(vec4f($written)).x)", WF_ENABLE_F16},
    {"vec4h", "vec4f($binding[$where])", "$binding[$where] = to_f16($written);", f16_wgsl,
     "vec4f(to_f16($written))", WF_ENABLE_F16},
};

static const form packed[][2] = {
    [WEFT_STORAGE_F16] = {{"u32", "unpack2x16float($binding[($where) / 2])[($where) % 2]",
                           "put_$binding($where, pack_halves(vec4f($written, 0, 0, 0)).x);",
                           packed_f16_wgsl, "unpack_halves(pack_halves(vec4f($written))).x"},
                          {"vec2u", "unpack_halves($binding[$where])",
                           "$binding[$where] = pack_halves($written);", packed_f16_wgsl,
                           "unpack_halves(pack_halves($written))"}},
    [WEFT_STORAGE_BF16] = {{"u32",
                            "bitcast<f32>(($binding[($where) / 2] >> (($where) % 2 * 16)) << 16)",
                            "put_$binding($where, pack_bf16(vec4f($written, 0, 0, 0)).x);",
                            bf16_wgsl, "unpack_bf16(pack_bf16(vec4f($written))).x"},
                           {"vec2u", "unpack_bf16($binding[$where])",
                            "$binding[$where] = pack_bf16($written);", bf16_wgsl,
                            "unpack_bf16(pack_bf16($written))"}},
};

/* It travels as the bits of an f16, the only type of its size. */
static const form single_bf16 = {
    "f16",
    "bitcast<f32>(bitcast<u32>(vec2h(0, $binding[$where])))",
    "$binding[$where] = bitcast<vec2h>(pack_bf16(vec4f($written)).x).x;",
    bf16_wgsl,
    "unpack_bf16(pack_bf16(vec4f($written))).x",
    WF_ENABLE_F16};

/* Also declares what the form needs. */
static const form *form_of(wf_kernel *kernel, weft_dtype dtype, weft_storage_type storage,
                           int width) {
    const form *chosen = storage == WEFT_STORAGE_PLAIN ? plain[dtype] : packed[storage];
    if (storage == WEFT_STORAGE_F16 && kernel->target->features & WEFT_FEATURE_F16)
        chosen = true_f16;
    chosen += width > 1;
    if (chosen == packed[WEFT_STORAGE_BF16] && kernel->target->features & WEFT_FEATURE_F16)
        chosen = &single_bf16;
    kernel->extensions |= chosen->extensions;
    if (chosen->functions == f16_wgsl && kernel->target->is_vulkan)
        wf_declare_once(kernel, vulkan_f16_source);
    else if (chosen->functions)
        wf_declare_once(kernel, chosen->functions);
    return chosen;
}

/* Binds the array, and defines $binding and $where. */
static const form *prepare(wf_kernel *kernel, wf_elements array, wf_access access,
                           const char *index) {
    const form *chosen = form_of(kernel, array.dtype, array.storage, array.width);
    bool is_atomic = access != WF_READ && chosen == packed[array.storage];
    wf_define(kernel, "where", "%s", index);
    wf_define(kernel, "binding", "%s",
              wf_bind(kernel, (wf_binding){array.buffer, array.width, access,
                                           is_atomic ? "atomic<u32>" : chosen->type}));
    if (is_atomic)
        wf_declare_once(kernel, put_wgsl);
    return chosen;
}

const char *wf_load(wf_kernel *kernel, wf_elements array, const char *index) {
    if (wf_is_quantized(array.storage))
        return wf_load_from_blocks(kernel, array.buffer, array.storage, array.width, index);
    return wf_expand(kernel, prepare(kernel, array, WF_READ, index)->load);
}

void wf_store(wf_kernel *kernel, wf_elements array, const char *index, const char *value) {
    wf_define(kernel, "written", "%s", value);
    wf_emit(kernel, prepare(kernel, array, WF_READ_WRITE, index)->store);
}

const char *wf_rounded(wf_kernel *kernel, weft_storage_type storage, int width, const char *value) {
    const char *rounded = form_of(kernel, WEFT_F32, storage, width)->rounded;
    if (!rounded)
        return value;
    wf_define(kernel, "written", "%s", value);
    return wf_expand(kernel, rounded);
}

const char *wf_unpacked(wf_kernel *kernel, weft_storage_type type, const char *words) {
    wf_declare_once(kernel, packed[type]->functions);
    return wf_string(kernel, "unpack_%s(%s)", type == WEFT_STORAGE_F16 ? "halves" : "bf16", words);
}

void wf_declare_halves(wf_kernel *kernel) {
    form_of(kernel, WEFT_F32, wf_half_of(kernel->target), WF_VECTOR);
    const char *words = wf_uses_bf16(kernel->target)
                            ? "pack_bf16(low), pack_bf16(high)"
                            : "bitcast<vec2u>(to_f16(low)), bitcast<vec2u>(to_f16(high))";
    wf_declare_once(kernel, wf_string(kernel,
                                      "fn halves(low: vec4f, high: vec4f) -> vec4u {\n"
                                      "    return vec4u(%s);\n"
                                      "}\n",
                                      words));
}

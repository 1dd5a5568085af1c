/* Without shader-f16, and for bytes on any device, narrow values are packed in words. A single one
 * is then written by two atomic operations that leave its neighbours alone. */
#include "kernels/encoding.h"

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

static const char f16_source[] =
    "fn to_f16(x: vec4f) -> vec4h {\n"
    "    let infinite = bitcast<vec4f>((bitcast<vec4u>(x) & vec4u(1u << 31)) | vec4u(255u << 23));\n"
    "    return vec4h(select(x, infinite, abs(x) > vec4f(65504)));\n"
    "}\n";

static const char packed_f16_source[] =
    "fn pack_halves(x: vec4f) -> vec2u {\n"
    "    let bits = bitcast<vec4u>(x);\n"
    "    let size = bits & vec4u(0x7fffffffu);\n"
    "    let is_past = size > vec4u(0x477fe000u); // 65,504\n"
    "    let past = ((bits >> vec4u(16)) & vec4u(0x8000)) |\n"
    "    select(vec4u(0x7c00), vec4u(0x7e00), size > vec4u(255u << 23));\n"
    "    let inside = select(x, vec4f(), is_past);\n"
    "    let rest = select(vec4u(), past, is_past);\n"
    "    return vec2u(pack2x16float(inside.xy), pack2x16float(inside.zw)) | rest.xz |\n"
    "    (rest.yw << vec2u(16));\n"
    "}\n"
    "\n"
    "fn unpack_halves(x: vec2u) -> vec4f {\n"
    "    return vec4f(unpack2x16float(x.x), unpack2x16float(x.y));\n"
    "}\n";

/* A driver's own conversion may truncate, as NVIDIA's does. Half of the last place is added as a
 * float, which keeps a NaN. */
static const char bf16_source[] =
    "fn pack_bf16(x: vec4f) -> vec2u {\n"
    "    let power = bitcast<vec4f>(bitcast<vec4u>(x) & vec4u(0xff800000u));\n"
    "    let bits = bitcast<vec4u>(fma(power, vec4f(0x1p-8), x));\n"
    "    return (bits.xz >> vec2u(16)) | (bits.yw & vec2u(0xffff0000u));\n"
    "}\n"
    "\n"
    "fn unpack_bf16(x: vec2u) -> vec4f {\n"
    "    return bitcast<vec4f>(vec4u(x.x << 16, x.x & 0xffff0000u, x.y << 16, x.y & 0xffff0000u));\n"
    "}\n";

static const form true_f16[2] = {
    {"f16", "f32($binding[$where])", "$binding[$where] = to_f16(vec4f($written)).x;", f16_source,
     "f32(to_f16(vec4f($written)).x)", WF_ENABLE_F16},
    {"vec4h", "vec4f($binding[$where])", "$binding[$where] = to_f16($written);", f16_source,
     "vec4f(to_f16($written))", WF_ENABLE_F16},
};

static const form packed[][2] = {
    [WF_HALF] = {{"u32", "unpack2x16float($binding[($where) / 2])[($where) % 2]",
                  "put_$binding($where, 16, pack_halves(vec4f($written, 0, 0, 0)).x);",
                  packed_f16_source, "unpack_halves(pack_halves(vec4f($written))).x"},
                 {"vec2u", "unpack_halves($binding[$where])",
                  "$binding[$where] = pack_halves($written);", packed_f16_source,
                  "unpack_halves(pack_halves($written))"}},
    /* A single one travels as the bits of an f16, the only type of its size. */
    [WF_BFLOAT] = {{"f16", "bitcast<f32>(bitcast<u32>(vec2h(0, $binding[$where])))",
                    "$binding[$where] = bitcast<vec2h>(pack_bf16(vec4f($written)).x).x;",
                    bf16_source, "unpack_bf16(pack_bf16(vec4f($written))).x", WF_ENABLE_F16},
                   {"vec2u", "unpack_bf16($binding[$where])",
                    "$binding[$where] = pack_bf16($written);", bf16_source,
                    "unpack_bf16(pack_bf16($written))"}},
    [WF_BYTE] = {{"u32", "unpack4x8snorm($binding[($where) / 4])[($where) % 4]",
                  "put_$binding($where, 8, pack4x8snorm(vec4f($written, 0, 0, 0)));"},
                 {"u32", "unpack4x8snorm($binding[$where])",
                  "$binding[$where] = pack4x8snorm($written);"}},
};

static const char put_source[] = "fn put_$binding(index: u32, bits: u32, value: u32) {\n"
                                 "    let word = index / (32 / bits);\n"
                                 "    let shift = index * bits % 32;\n"
                                 "    atomicAnd(&$binding[word], ~(((1u << bits) - 1) << shift));\n"
                                 "    atomicOr(&$binding[word], value << shift);\n"
                                 "}\n";

/* Also declares what the form needs. */
static const form *form_of(wf_kernel *kernel, weft_dtype dtype, wf_encoding encoding, int width) {
    const form *chosen = encoding == WF_PLAIN ? plain[dtype] : packed[encoding];
    if (encoding == WF_HALF && kernel->target->features & WEFT_FEATURE_F16)
        chosen = true_f16;
    chosen += width > 1;
    kernel->extensions |= chosen->extensions;
    if (chosen->functions == f16_source && kernel->target->is_vulkan)
        wf_declare_once(kernel, vulkan_f16_source);
    else if (chosen->functions)
        wf_declare_once(kernel, chosen->functions);
    return chosen;
}

/* Binds the array, and defines $binding and $where. */
static const form *prepare(wf_kernel *kernel, wf_elements array, wf_access access,
                           const char *index) {
    const form *chosen = form_of(kernel, array.dtype, array.encoding, array.width);
    bool is_atomic = access != WF_READ && (chosen == packed[WF_HALF] || chosen == packed[WF_BYTE]);
    wf_define(kernel, "where", "%s", index);
    wf_define(kernel, "binding", "%s",
              wf_bind(kernel, (wf_binding){array.buffer, array.width, access,
                                           is_atomic ? "atomic<u32>" : chosen->type}));
    if (is_atomic)
        wf_declare_once(kernel, put_source);
    return chosen;
}

const char *wf_load(wf_kernel *kernel, wf_elements array, const char *index) {
    return wf_expand(kernel, prepare(kernel, array, WF_READ, index)->load);
}

void wf_store(wf_kernel *kernel, wf_elements array, const char *index, const char *value) {
    wf_define(kernel, "written", "%s", value);
    wf_emit(kernel, prepare(kernel, array, WF_READ_WRITE, index)->store);
}

const char *wf_rounded(wf_kernel *kernel, wf_encoding encoding, int width, const char *value) {
    const char *rounded = form_of(kernel, WEFT_F32, encoding, width)->rounded;
    if (!rounded)
        return value;
    wf_define(kernel, "written", "%s", value);
    return wf_expand(kernel, rounded);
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

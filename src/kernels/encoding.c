/* Without shader-f16, and for bytes on any device, narrow values are packed in words. A single one
 * is then written by two atomic operations that leave its neighbours alone. */
#include "kernels/encoding.h"

/* $binding is the binding's name. */
typedef struct form {
    const char *type;
    const char *load;  /* of the element at $where */
    const char *store; /* of $written there */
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

static const form true_halves[2] = {
    {"f16", "f32($binding[$where])", "$binding[$where] = f16($written);"},
    {"vec4h", "vec4f($binding[$where])", "$binding[$where] = vec4h($written);"},
};

static const form packed[][2] = {
    [WF_HALF] = {{"u32", "unpack2x16float($binding[($where) / 2])[($where) % 2]",
                  "put_$binding($where, 16, pack2x16float(vec2f($written, 0)));"},
                 {"vec2u", "unpack_halves($binding[$where])",
                  "$binding[$where] = pack_halves($written);"}},
    [WF_BYTE] = {{"u32", "unpack4x8snorm($binding[($where) / 4])[($where) % 4]",
                  "put_$binding($where, 8, pack4x8snorm(vec4f($written, 0, 0, 0)));"},
                 {"u32", "unpack4x8snorm($binding[$where])",
                  "$binding[$where] = pack4x8snorm($written);"}},
};

static const char packing_source[] =
    "fn pack_halves(x: vec4f) -> vec2u {\n"
    "    return vec2u(pack2x16float(x.xy), pack2x16float(x.zw));\n"
    "}\n"
    "\n"
    "fn unpack_halves(x: vec2u) -> vec4f {\n"
    "    return vec4f(unpack2x16float(x.x), unpack2x16float(x.y));\n"
    "}\n";

static const char put_source[] = "fn put_$binding(index: u32, bits: u32, value: u32) {\n"
                                 "    let word = index / (32 / bits);\n"
                                 "    let shift = index * bits % 32;\n"
                                 "    atomicAnd(&$binding[word], ~(((1u << bits) - 1) << shift));\n"
                                 "    atomicOr(&$binding[word], value << shift);\n"
                                 "}\n";

static bool has_f16(const wf_kernel *kernel) {
    return kernel->target->features & WEFT_FEATURE_F16;
}

/* Binds the array, and defines $binding and $where. */
static const form *prepare(wf_kernel *kernel, wf_elements array, wf_access access,
                           const char *index) {
    bool is_vector = array.width > 1;
    bool is_f16 = array.encoding == WF_HALF && has_f16(kernel);
    const form *chosen = &plain[array.dtype][is_vector];
    if (array.encoding != WF_PLAIN)
        chosen = is_f16 ? &true_halves[is_vector] : &packed[array.encoding][is_vector];
    bool is_atomic = array.encoding != WF_PLAIN && !is_f16 && !is_vector && access != WF_READ;
    kernel->uses_f16 = kernel->uses_f16 || is_f16;
    wf_define(kernel, "where", "%s", index);
    wf_define(kernel, "binding", "%s",
              wf_bind(kernel, (wf_binding){array.buffer, array.width, access,
                                           is_atomic ? "atomic<u32>" : chosen->type}));
    if (is_atomic)
        wf_declare_once(kernel, put_source);
    if (chosen == &packed[WF_HALF][true])
        wf_declare_once(kernel, packing_source);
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
    if (encoding != WF_HALF)
        return value;
    if (has_f16(kernel)) {
        kernel->uses_f16 = true;
        return wf_string(kernel, width > 1 ? "vec4f(vec4h(%s))" : "f32(f16(%s))", value);
    }
    if (width == 1)
        return wf_string(kernel, "unpack2x16float(pack2x16float(vec2f(%s))).x", value);
    wf_declare_once(kernel, packing_source);
    return wf_string(kernel, "unpack_halves(pack_halves(%s))", value);
}

void wf_declare_halves(wf_kernel *kernel) {
    kernel->uses_f16 = true;
    wf_declare_once(kernel, "fn halves(low: vec4f, high: vec4f) -> vec4u {\n"
                            "    return vec4u(bitcast<vec2u>(vec4h(low)), "
                            "bitcast<vec2u>(vec4h(high)));\n"
                            "}\n");
}

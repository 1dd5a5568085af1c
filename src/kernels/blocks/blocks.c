#include "kernels/blocks/blocks.h"

#include "kernels/blocks/decoders.wgsl.h"
#include "kernels/blocks/runs.wgsl.h"

enum {
    VECTOR_BYTES = 16
};

static const struct {
    const char *source;
    int gap;
    const char *helpers; /* or NULL */
} decoders[WF_STORAGE_COUNT] = {
    [WEFT_STORAGE_Q8_0] = {q8_0_wgsl, 1},
    [WEFT_STORAGE_Q4_0] = {q4_0_wgsl, 1},
    [WEFT_STORAGE_Q4_1] = {q4_1_wgsl, 1},
    [WEFT_STORAGE_Q5_0] = {q5_0_wgsl, 1},
    [WEFT_STORAGE_Q5_1] = {q5_1_wgsl, 1},
    [WEFT_STORAGE_Q2_K] = {q2_k_wgsl, 2},
    [WEFT_STORAGE_Q3_K] = {q3_k_wgsl, 2},
    [WEFT_STORAGE_Q4_K] = {q4_k_wgsl, 2, k_scales_wgsl},
    [WEFT_STORAGE_Q5_K] = {q5_k_wgsl, 2, k_scales_wgsl},
    [WEFT_STORAGE_Q6_K] = {q6_k_wgsl, 2},
    [WEFT_STORAGE_IQ4_NL] = {iq4_nl_wgsl, 1, tables_wgsl},
    [WEFT_STORAGE_IQ4_XS] = {iq4_xs_wgsl, 1, tables_wgsl},
    [WEFT_STORAGE_MXFP4] = {mxfp4_wgsl, 1, tables_wgsl},
    [WEFT_STORAGE_INT4] = {int4_wgsl, 1},
    [WEFT_STORAGE_INT4_ZP] = {int4_zp_wgsl, 1},
    [WEFT_STORAGE_INT8_ZP] = {int8_zp_wgsl, 1},
};

int wf_pair_gap(weft_storage_type type) {
    return decoders[type].gap;
}

/* Binds the buffer in the widest items that its blocks are aligned to, and declares its readers. */
static void declare_bytes(wf_kernel *kernel, int buffer, weft_storage_type type) {
    int bytes = wf_storage_types[type].block_bytes, alignment = bytes & -bytes;
    bool in_vectors = alignment >= VECTOR_BYTES;
    const char *array =
        wf_bind(kernel, (wf_binding){buffer, WF_RUN, WF_READ, in_vectors ? "vec4u" : "u32"});
    static const char *const readers[] = {"aligned", "byte", "half", "word", "vector"};
    for (size_t i = 0; i < WF_COUNT(readers); i++)
        wf_define(kernel, readers[i], "%s_of_%s", readers[i], array);
    wf_define(kernel, "buffer", "%s", array);
    wf_define(kernel, "alignment", "%d", alignment);
    wf_declare_once(kernel,
                    in_vectors
                        ? "fn $aligned(at: u32) -> u32 { return $buffer[at / 16][at / 4 % 4]; }\n"
                          "fn $vector(at: u32) -> vec4u { return $buffer[at / 16]; }\n"
                        : "fn $aligned(at: u32) -> u32 { return $buffer[at / 4]; }\n");
    if (!in_vectors)
        wf_declare_once(kernel, words_wgsl);
    wf_declare_once(kernel, bytes_wgsl);
}

/* Declares $decode for runs of `width` values, WF_VECTOR or WF_RUN, and two ways to call it. */
static void declare_decoder(wf_kernel *kernel, int buffer, weft_storage_type type, int width) {
    bool whole = width == WF_RUN;
    declare_bytes(kernel, buffer, type);
    wf_define(kernel, "Run", "Run%d", width);
    wf_define(kernel, "Quants", "%s", whole ? "vec4u" : "u32");
    wf_define(kernel, "steps", "%s", whole ? "vec4u(0, 4, 8, 12)" : "0");
    wf_define(kernel, "bits", "bits%d", width);
    wf_define(kernel, "spread", "spread%d", width);
    wf_define(kernel, "look_up", "look_up_%s", whole ? "vector" : "word");
    wf_define(kernel, "bytes", "%s", wf_expand(kernel, whole ? "$vector" : "$word"));
    wf_define(kernel, "decode", "run%d_of_%s", width, wf_expand(kernel, "$buffer"));
    wf_define(kernel, "paired", "paired_%s", wf_expand(kernel, "$decode"));
    wf_define(kernel, "numbered", "numbered_%s", wf_expand(kernel, "$decode"));
    wf_define(kernel, "pairs", "%d", wf_storage_types[type].block_values / WF_PAIR);
    wf_define(kernel, "block_bytes", "%d", wf_storage_types[type].block_bytes);
    wf_define(kernel, "gap", "%d", decoders[type].gap);
    wf_declare_once(kernel, run_wgsl);
    wf_declare_once(kernel, values_wgsl);
    if (decoders[type].helpers)
        wf_declare_once(kernel, decoders[type].helpers);
    wf_declare_once(kernel, decoders[type].source);
    wf_declare_once(
        kernel,
        "fn $paired(block: u32, pair: u32, second: u32, at: u32) -> $Run {\n"
        "    return $decode((block + pair / $pairs) * $block_bytes, pair % $pairs, second, at);\n"
        "}\n"
        "\n"
        "fn $numbered(run: u32, at: u32) -> $Run {\n"
        "    return $paired(0, run / (2 * $gap) * $gap + run % $gap, run / $gap % 2, at);\n"
        "}\n");
}

const char *wf_load_run(wf_kernel *kernel, int buffer, weft_storage_type type, const char *run) {
    declare_decoder(kernel, buffer, type, WF_RUN);
    return wf_string(kernel, "%s(%s, 0)", wf_expand(kernel, "$numbered"), run);
}

const char *wf_load_paired_run(wf_kernel *kernel, int buffer, weft_storage_type type,
                               const char *pair, int second) {
    declare_decoder(kernel, buffer, type, WF_RUN);
    return wf_string(kernel, "%s(%s, %d, 0)", wf_expand(kernel, "$paired"), pair, second);
}

const char *wf_run_values(wf_kernel *kernel, const char *run, int word) {
    return wf_string(kernel, "quant_values(%s.quants[%d], %s.bias, %s.scale, %s.minimum)", run,
                     word, run, run, run);
}

const char *wf_load_from_blocks(wf_kernel *kernel, int buffer, weft_storage_type type, int width,
                                const char *index) {
    declare_decoder(kernel, buffer, type, WF_VECTOR);
    wf_declare_once(kernel,
                    "fn values_of_$buffer(index: u32) -> vec4f {\n"
                    "    let run = $numbered(index / 4, index % 4 * 4);\n"
                    "    return quant_values(run.quants, run.bias, run.scale, run.minimum);\n"
                    "}\n");
    wf_define(kernel, "where", "%s", index);
    return wf_expand(kernel, width > 1 ? "values_of_$buffer($where)"
                                       : "values_of_$buffer(($where) / 4)[($where) % 4]");
}

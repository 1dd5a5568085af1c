/* The helpers: WGSL functions with the edge behaviour of Direct3D's instructions.
 *
 * Each is written once for each width that is used. In its text $F, $I, $U and $B stand for the
 * types of that width, and $N for the width that ends a helper's name. */
#include <string.h>

#include "dxbc/write/writer.h"

typedef struct helper {
    const char *name;
    wf_dx_type type;    /* of its result */
    wf_dx_helper needs; /* another that it calls; HELPER_FLOAT, which none does, for none */
    const char *text;
} helper;

static const helper helpers[HELPER_COUNT] = {
    [HELPER_FLOAT] = {"float", TYPE_F32,
                      .text = "// Infinity and NaN cannot be constants.\n"
                              "fn d3d_float(bits: u32) -> f32 {\n"
                              "    return bitcast<f32>(bits);\n"
                              "}\n"},
    [HELPER_IS_NAN] = {"is_nan", TYPE_BOOL,
                       .text = "fn d3d_is_nan$N(x: $F) -> $B {\n"
                               "    return (bitcast<$U>(x) & $U(0x7fffffffu)) > $U(0x7f800000u);\n"
                               "}\n"},
    [HELPER_MIN] =
        {"min", TYPE_F32, HELPER_IS_NAN,
         "fn d3d_min$N(a: $F, b: $F) -> $F {\n"
         "    return select(select(min(a, b), a, d3d_is_nan$N(b)), b, d3d_is_nan$N(a));\n"
         "}\n"},
    [HELPER_MAX] =
        {"max", TYPE_F32, HELPER_IS_NAN,
         "fn d3d_max$N(a: $F, b: $F) -> $F {\n"
         "    return select(select(max(a, b), a, d3d_is_nan$N(b)), b, d3d_is_nan$N(a));\n"
         "}\n"},
    [HELPER_SATURATE] = {"saturate", TYPE_F32, HELPER_IS_NAN,
                         "fn d3d_saturate$N(x: $F) -> $F {\n"
                         "    return select(saturate(x), $F(0.0), d3d_is_nan$N(x));\n"
                         "}\n"},
    [HELPER_FTOI] = {"ftoi", TYPE_I32, HELPER_IS_NAN,
                     "fn d3d_ftoi$N(x: $F) -> $I {\n"
                     "    let clamped = select($I(x), $I(0x7fffffffi), x >= $F(2147483648.0));\n"
                     "    return select(clamped, $I(0i), d3d_is_nan$N(x));\n"
                     "}\n"},
    [HELPER_FTOU] = {"ftou", TYPE_U32, HELPER_IS_NAN,
                     "fn d3d_ftou$N(x: $F) -> $U {\n"
                     "    let clamped = select($U(x), $U(0xffffffffu), x >= $F(4294967296.0));\n"
                     "    return select(clamped, $U(0u), d3d_is_nan$N(x));\n"
                     "}\n"},
    [HELPER_UDIV] = {"udiv", TYPE_U32,
                     .text = "fn d3d_udiv$N(a: $U, b: $U) -> $U {\n"
                             "    return select(a / b, $U(0xffffffffu), b == $U(0u));\n"
                             "}\n"},
    [HELPER_UREM] = {"urem", TYPE_U32,
                     .text = "fn d3d_urem$N(a: $U, b: $U) -> $U {\n"
                             "    return select(a % b, $U(0xffffffffu), b == $U(0u));\n"
                             "}\n"},
    [HELPER_UMUL_HIGH] =
        {"umul_high", TYPE_U32,
         .text = "fn d3d_umul_high$N(a: $U, b: $U) -> $U {\n"
                 "    let mask = $U(0xffffu);\n"
                 "    let bits = $U(16u);\n"
                 "    let low = (a & mask) * (b & mask);\n"
                 "    let left = (a >> bits) * (b & mask) + (low >> bits);\n"
                 "    let right = (a & mask) * (b >> bits) + (left & mask);\n"
                 "    return (a >> bits) * (b >> bits) + (left >> bits) + (right >> bits);\n"
                 "}\n"},
    [HELPER_IMUL_HIGH] = {"imul_high", TYPE_I32, HELPER_UMUL_HIGH,
                          "fn d3d_imul_high$N(a: $I, b: $I) -> $I {\n"
                          "    let excess = ((a >> $U(31u)) & b) + ((b >> $U(31u)) & a);\n"
                          "    return $I(d3d_umul_high$N($U(a), $U(b))) - excess;\n"
                          "}\n"},
    [HELPER_UBFE] = {"ubfe", TYPE_U32,
                     .text = "fn d3d_ubfe$N(width: $U, offset: $U, x: $U) -> $U {\n"
                             "    let mask = ($U(1u) << (width & $U(31u))) - 1u;\n"
                             "    return (x >> (offset & $U(31u))) & mask;\n"
                             "}\n"},
    [HELPER_IBFE] = {"ibfe", TYPE_I32,
                     .text = "fn d3d_ibfe$N(width: $U, offset: $U, x: $I) -> $I {\n"
                             "    let spare = (32u - width) & $U(31u);\n"
                             "    let field = ((x >> (offset & $U(31u))) << spare) >> spare;\n"
                             "    return select(field, $I(0i), spare == $U(0u));\n"
                             "}\n"},
    [HELPER_BFI] = {"bfi", TYPE_U32,
                    .text = "fn d3d_bfi$N(width: $U, offset: $U, x: $U, base: $U) -> $U {\n"
                            "    let start = offset & $U(31u);\n"
                            "    let mask = (($U(1u) << (width & $U(31u))) - 1u) << start;\n"
                            "    return ((x << start) & mask) | (base & ~mask);\n"
                            "}\n"},
    [HELPER_FIRSTBIT_HI] =
        {"firstbit_hi", TYPE_U32,
         .text = "fn d3d_firstbit_hi$N(x: $U) -> $U {\n"
                 "    return select(countLeadingZeros(x), $U(0xffffffffu), x == $U(0u));\n"
                 "}\n"},
    [HELPER_FIRSTBIT_SHI] = {"firstbit_shi", TYPE_U32, HELPER_FIRSTBIT_HI,
                             "fn d3d_firstbit_shi$N(x: $I) -> $U {\n"
                             "    return d3d_firstbit_hi$N($U(x ^ (x >> $U(31u))));\n"
                             "}\n"},
    [HELPER_MSAD] = {"msad", TYPE_U32,
                     .text = "fn d3d_msad$N(reference: $U, source: $U, total: $U) -> $U {\n"
                             "    var sum = $U(0u);\n"
                             "    for (var bit = 0u; bit < 32u; bit += 8u) {\n"
                             "        let a = extractBits(reference, bit, 8u);\n"
                             "        let b = extractBits(source, bit, 8u);\n"
                             "        sum += select(max(a, b) - min(a, b), $U(0u), a == $U(0u));\n"
                             "    }\n"
                             "    return total + min(sum, ~total);\n"
                             "}\n"},
    [HELPER_TO_HALF] =
        {"f32tof16", TYPE_U32,
         .text = "// Rounds toward zero, so no finite value becomes infinite.\n"
                 "fn d3d_f32tof16$N(x: $F) -> $U {\n"
                 "    let size = bitcast<$U>(x) & $U(0x7fffffffu);\n"
                 "    var bits = min((size - 0x38000000u) >> $U(13u), $U(0x7bffu));\n"
                 "    bits = select(bits, $U(abs(x) * 16777216.0), size < $U(0x38800000u));\n"
                 "    bits = select(bits, $U(0x7c00u), size == $U(0x7f800000u));\n"
                 "    bits = select(bits, $U(0x7fffu), size > $U(0x7f800000u));\n"
                 "    return bits | ((bitcast<$U>(x) >> $U(16u)) & $U(0x8000u));\n"
                 "}\n"},
    [HELPER_FROM_HALF] =
        {"f16tof32", TYPE_F32,
         .text = "// unpack2x16float may flush subnormals and lose infinities.\n"
                 "fn d3d_f16tof32$N(x: $U) -> $F {\n"
                 "    let size = x & $U(0x7fffu);\n"
                 "    var bits = (size << $U(13u)) + 0x38000000u;\n"
                 "    bits = select(bits, bits | $U(0x7f800000u), size >= $U(0x7c00u));\n"
                 "    bits = select(bits, bitcast<$U>($F(size) / 16777216.0), size < $U(0x400u));\n"
                 "    return bitcast<$F>(bits | ((x & $U(0x8000u)) << $U(16u)));\n"
                 "}\n"},
    [HELPER_FRACTION] =
        {"fraction", TYPE_F32,
         .text =
             "// value / largest, and no less than -1. A GPU's own division can be off in its last\n"
             "// bit, so this one is long division, 16 bits at a time.\n"
             "fn d3d_fraction(value: i32, largest: u32) -> f32 {\n"
             "    let size = min(u32(abs(value)), largest);\n"
             "    let shift = countLeadingZeros(size | 1u) - countLeadingZeros(largest);\n"
             "    let top = size << (shift + 16u);\n"
             "    let bits = ((top / largest) << 16u) | (((top % largest) << 16u) / largest);\n"
             "    let fraction = ldexp(f32(bits | 1u), -32 - i32(shift));\n"
             "    return f32(sign(value)) * select(fraction, 1.0, size == largest);\n"
             "}\n"},
    [HELPER_AGREE] = {"agree", TYPE_U32,
                      .text =
                          "var<workgroup> d3d_agreed: u32;\n"
                          "\n"
                          "// All threads pass the same value. This lets the compiler see that.\n"
                          "fn d3d_agree(value: u32, thread: u32) -> u32 {\n"
                          "    if thread == 0u {\n"
                          "        d3d_agreed = value;\n"
                          "    }\n"
                          "    return workgroupUniformLoad(&d3d_agreed);\n"
                          "}\n"},
};

static const char *width_suffix(int width) {
    static const char *const suffixes[] = {"", "_x2", "_x3", "_x4"};
    return suffixes[width - 1];
}

static void expand(wf_text *out, const char *text, int width) {
    static const char letters[] = "BFIU"; /* in the order of wf_dx_type */
    for (const char *mark; (mark = strchr(text, '$')) != NULL; text = mark + 2) {
        const char *letter = strchr(letters, mark[1]);
        wf_text_append(out, text, (size_t)(mark - text));
        wf_text_printf(out, "%s",
                       letter ? wf_dx_type_name(TYPE_BOOL + (int)(letter - letters), width)
                              : width_suffix(width));
    }
    wf_text_printf(out, "%s", text);
}

const char *wf_dx_helper_name(wf_dx_writer *w, wf_dx_helper which, int width) {
    const helper *h = &helpers[which];
    if (!w->has_helper[which][width]) {
        w->has_helper[which][width] = true;
        if (h->needs)
            wf_dx_helper_name(w, h->needs, width);
        wf_text_printf(&w->helpers, "\n");
        expand(&w->helpers, h->text, width);
    }
    return FORMAT(w, "d3d_%s%s", h->name, width_suffix(width));
}

wf_dx_type wf_dx_helper_type(wf_dx_helper which) {
    return helpers[which].type;
}

/* In these templates $0, $1 and $2 are the inputs and $T is the result's type. $F, $U and $B are
 * f32, u32 and bool at the kernel's width. Each function exists once for each width. */
#include "kernels/elementwise.h"

#include <string.h>

typedef struct function {
    const char *call; /* how a template that needs it refers to it */
    const char *source;
} function;

/* A function comes after those that it calls. */
static const function functions[] = {
    /* Some drivers take x != x to be false, so NaN is told by its bits. */
    {"is_nan$width(", "fn is_nan$width(x: $F) -> $B {\n"
                      "    return (bitcast<$U>(x) & $U(0x7fffffff)) > $U(0x7f800000);\n"
                      "}\n"},
    {"least$width(", "fn least$width(a: $F, b: $F) -> $F {\n"
                     "    return select(b, a, is_nan$width(a) | ((a < b) & !is_nan$width(b)));\n"
                     "}\n"},
    {"greatest$width(", "fn greatest$width(a: $F, b: $F) -> $F {\n"
                        "    return select(b, a, is_nan$width(a) | ((a > b) & !is_nan$width(b)));\n"
                        "}\n"},
    /* Unlike clamp, this keeps NaN. */
    {"within$width(", "fn within$width(x: $F, bound: f32) -> $F {\n"
                      "    return select(x, sign(x) * bound, abs(x) > $F(bound));\n"
                      "}\n"},
    {"sigmoid$width(", "fn sigmoid$width(x: $F) -> $F {\n"
                       "    let small = exp(-abs(x));\n"
                       "    return select(small, $F(1), x >= $F()) / (1 + small);\n"
                       "}\n"},
    /* The tail is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7. */
    {"normal_cdf$width(", "fn normal_cdf$width(x: $F) -> $F {\n"
                          "    let t = 1 / (1 + 0.231641888 * abs(x));\n"
                          "    let series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 +\n"
                          "                 t * (-1.453152027 + t * 1.061405429)));\n"
                          "    let tail = 0.5 * t * series * exp(-0.5 * x * x);\n"
                          "    return select(1 - tail, tail, x < $F());\n"
                          "}\n"},
    /* (1 + tanh(u)) / 2 is sigmoid(2 u), which cannot overflow. */
    {"gelu_gate$width(", "fn gelu_gate$width(x: $F) -> $F {\n"
                         "    return sigmoid$width(1.595769122 * x * (1 + 0.044715 * x * x));\n"
                         "}\n"},
    {"gelu_tanh_slope$width(",
     "fn gelu_tanh_slope$width(wide: $F) -> $F {\n"
     "    let x = within$width(wide, 20);\n"
     "    let gate = gelu_gate$width(x);\n"
     "    return gate + x * gate * (1 - gate) * 1.595769122 * (1 + 0.134145 * x * x);\n"
     "}\n"},
};

static const struct {
    const char *any;
    const char *floats; /* where f32 differs */
} expressions[WF_OP_COUNT] = {
    [WF_OUTPUT] = {"$0"},
    [WF_ASSIGN] = {"$1"},
    [WF_COPY] = {"$0"},
    [WF_CAST] = {"$T($0)"},
    [WF_NEG] = {"-$0"},
    [WF_ABS] = {"abs($0)"},
    [WF_SQRT] = {"sqrt($0)"},
    [WF_RSQRT] = {"inverseSqrt($0)"},
    [WF_EXP] = {"exp($0)"},
    [WF_LOG] = {"log($0)"},
    /* Drivers work out tanh from exponentials, which overflow. */
    [WF_TANH] = {"tanh(within$width($0, 15))"},
    [WF_SIGMOID] = {"sigmoid$width($0)"},
    [WF_RELU] = {"select($0, $T(), $0 < $T())"},
    [WF_GELU] = {"$0 * normal_cdf$width($0)"},
    [WF_GELU_SLOPE] = {"normal_cdf$width($0) + 0.39894228 * $0 * exp(-0.5 * $0 * $0)"},
    [WF_GELU_TANH] = {"$0 * gelu_gate$width($0)"},
    [WF_GELU_TANH_SLOPE] = {"gelu_tanh_slope$width($0)"},
    [WF_ADD] = {"$0 + $1"},
    [WF_SUB] = {"$0 - $1"},
    [WF_MUL] = {"$0 * $1"},
    [WF_DIV] = {"$0 / $1"},
    [WF_MINIMUM] = {"min($0, $1)", "least$width($0, $1)"},
    [WF_MAXIMUM] = {"max($0, $1)", "greatest$width($0, $1)"},
    [WF_EQUAL] = {"$0 == $1"},
    [WF_LESS] = {"$0 < $1"},
    [WF_LESS_EQUAL] = {"$0 <= $1"},
    [WF_NOT] = {"!$0"},
    [WF_AND] = {"$0 & $1"},
    [WF_OR] = {"$0 | $1"},
    [WF_WHERE] = {"select($2, $1, $0)"},
};

/* Declares those of the first `count` functions that the template calls. */
static void declare_callees(wf_kernel *kernel, const char *template, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strstr(template, functions[i].call)) {
            declare_callees(kernel, functions[i].source, i);
            wf_declare_once(kernel, functions[i].source);
        }
    }
}

const char *wf_elementwise(wf_kernel *kernel, wf_op op, weft_dtype dtype, int width,
                           const char *const *inputs, int count) {
    static const char *const numbers[] = {"0", "1", "2"};
    for (int i = 0; i < count && i < (int)WF_COUNT(numbers); i++)
        wf_define(kernel, numbers[i], "%s", inputs[i]);
    wf_define(kernel, "width", "%d", width);
    wf_define(kernel, "T", "%s", wf_value_type(dtype, width));
    wf_define(kernel, "F", "%s", wf_value_type(WEFT_F32, width));
    wf_define(kernel, "B", "%s", wf_value_type(WEFT_BOOL, width));
    wf_define(kernel, "U", "%s", wf_unsigned_type(width));
    const char *template =
        dtype == WEFT_F32 && expressions[op].floats ? expressions[op].floats : expressions[op].any;
    declare_callees(kernel, template, WF_COUNT(functions));
    return wf_expand(kernel, template);
}

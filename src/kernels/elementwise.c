/* In these templates $0, $1 and $2 are the inputs and $T is the result's type. $F, $U and $B are
 * f32, u32 and bool at the kernel's width. The functions that they call are in functions.c. */
#include "kernels/elementwise.h"

enum {
    MOST_INPUTS = 3
};

static const struct {
    const char *any;
    const char *floats; /* where f32 differs */
    bool by_lane;       /* its function takes scalars */
    const char *quick;  /* beside tensor cores, which round far more than this does */
} expressions[WF_OP_COUNT] = {
    [WF_OUTPUT] = {"$0"},
    [WF_ASSIGN] = {"$1"},
    [WF_COPY] = {"$0"},
    [WF_CAST] = {"$T($0)"},
    [WF_BITCAST] = {"bitcast<$T>($0)"},
    [WF_NEG] = {"-$0"},
    [WF_ABS] = {"abs($0)"},
    [WF_FLOOR] = {"$0", "floor($0)"},
    [WF_ROUND] = {"$0", "round($0)"},
    [WF_SQRT] = {"sqrt($0)"},
    [WF_RSQRT] = {"inverseSqrt($0)"},
    [WF_EXP] = {"exp($0)"},
    [WF_EXPM1] = {"exp_less_one$width($0)"},
    [WF_LOG] = {"logarithm($0)", .by_lane = true},
    [WF_LOG1P] = {"log_one_plus($0)", .by_lane = true},
    [WF_ERF] = {"erf$width($0)"},
    [WF_SIN] = {"turned_sine($0, 2 * (bitcast<u32>($0) >> 31))", .by_lane = true},
    [WF_COS] = {"turned_sine($0, 1)", .by_lane = true},
    [WF_TANH] = {"tanh_of$width($0)"},
    [WF_SIGMOID] = {"sigmoid$width($0)"},
    [WF_RELU] = {"max($0, $T())", "select(max($0, $T()), $0, is_nan$width($0))"},
    [WF_GELU] = {"$0 * normal_cdf$width($0)", .quick = "quick_gelu$width($0)"},
    [WF_GELU_SLOPE] = {"normal_cdf$width($0) + 0.39894228 * $0 * exp(-0.5 * $0 * $0)",
                       .quick = "quick_slope$width($0)"},
    [WF_GELU_TANH] = {"$0 * gelu_gate$width($0)"},
    [WF_GELU_TANH_SLOPE] = {"gelu_tanh_slope$width($0)"},
    [WF_HARD_SWISH] = {"$0 * saturate($0 * (1 / 6.) + 0.5)"},
    [WF_ADD] = {"$0 + $1"},
    [WF_SUB] = {"$0 - $1"},
    [WF_MUL] = {"$0 * $1"},
    [WF_DIV] = {"$0 / $1"},
    /* Vulkan leaves % of negative integers undefined. */
    [WF_FMOD] = {"$0 - $0 / $1 * $1", "remainder_of($0, $1)", .by_lane = true},
    [WF_POW] = {"integer_power($0, $1)", "power_of($0, $1)", .by_lane = true},
    [WF_ATAN2] = {"angle_of($0, $1)", .by_lane = true},
    [WF_MINIMUM] = {"min($0, $1)", "least$width($0, $1)"},
    [WF_MAXIMUM] = {"max($0, $1)", "greatest$width($0, $1)"},
    [WF_EQUAL] = {"$0 == $1"},
    [WF_LESS] = {"$0 < $1"},
    [WF_LESS_EQUAL] = {"$0 <= $1"},
    [WF_NOT] = {"!$0"},
    [WF_AND] = {"$0 & $1"},
    [WF_OR] = {"$0 | $1"},
    [WF_XOR] = {"$0 ^ $1"},
    [WF_SHIFT_LEFT] = {"select($T(), $0 << ($U($1) % 32), $U($1) < $U(32))"},
    [WF_SHIFT_RIGHT] = {"$0 >> min($U($1), $U(31))"},
    [WF_WHERE] = {"select($2, $1, $0)"},
};

static const char *lane_by_lane(wf_kernel *kernel, wf_op op, weft_dtype dtype,
                                const char *const *inputs, int count) {
    const char *lanes = "";
    for (int lane = 0; lane < WF_VECTOR; lane++) {
        const char *scalars[MOST_INPUTS] = {0};
        for (int i = 0; i < count && i < MOST_INPUTS; i++)
            scalars[i] = wf_string(kernel, "%s[%d]", inputs[i], lane);
        lanes = wf_string(kernel, "%s%s%s", lanes, lane > 0 ? ", " : "",
                          wf_elementwise(kernel, op, dtype, 1, scalars, count));
    }
    return wf_string(kernel, "%s(%s)", wf_value_type(dtype, WF_VECTOR), lanes);
}

const char *wf_elementwise(wf_kernel *kernel, wf_op op, weft_dtype dtype, int width,
                           const char *const *inputs, int count) {
    static const char *const numbers[MOST_INPUTS] = {"0", "1", "2"};
    if (width > 1 && expressions[op].by_lane)
        return lane_by_lane(kernel, op, dtype, inputs, count);
    for (int i = 0; i < count && i < MOST_INPUTS; i++)
        wf_define(kernel, numbers[i], "%s", inputs[i]);
    wf_define(kernel, "width", "%d", width);
    wf_define(kernel, "T", "%s", wf_value_type(dtype, width));
    wf_define(kernel, "F", "%s", wf_value_type(WEFT_F32, width));
    wf_define(kernel, "B", "%s", wf_value_type(WEFT_BOOL, width));
    wf_define(kernel, "U", "%s", wf_unsigned_type(width));
    const char *template =
        dtype == WEFT_F32 && expressions[op].floats ? expressions[op].floats : expressions[op].any;
    if (expressions[op].quick && wf_uses_tensor_cores(kernel->target))
        template = expressions[op].quick;
    wf_declare_callees(kernel, template);
    return wf_expand(kernel, template);
}

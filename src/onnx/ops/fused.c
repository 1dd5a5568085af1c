/* The ops into which ONNX Runtime's optimizer fuses standard ones. Weft fuses for itself, so they
 * are taken apart again. */
#include <math.h>

#include "onnx/ops/window.h"

#define NORM_EPSILON 1e-12
#define QUICK_GELU_ALPHA 1.702

static weft_tensor plus(const wf_call *call, weft_tensor x, int input) {
    return wf_call_input(call, input) ? weft_add(x, wf_call_input(call, input)) : x;
}

/* ---- Activations and products ---- */

static weft_tensor bias_and_activate(wf_call *call) {
    return call->node->op->unary(plus(call, wf_call_input(call, 0), 1));
}

static weft_tensor quick_gelu(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0);
    double alpha = wf_call_float(call, "alpha", QUICK_GELU_ALPHA);
    return alpha == 1 ? weft_silu(x) : weft_mul(x, weft_sigmoid(weft_mul_scalar(x, alpha)));
}

static weft_tensor turned(const wf_call *call, int input, const char *batch, const char *matrix) {
    weft_tensor x = wf_call_input(call, input);
    if (wf_call_int(call, batch, 0) && wf_call_check_rank(call, batch, x, 3, WEFT_MAX_RANK))
        x = wf_onnx_move_axis(x, 0, x->shape.rank - 2);
    return wf_call_int(call, matrix, 0) && x->shape.rank > 1 ? weft_transpose(x, -2, -1) : x;
}

static weft_tensor fused_matmul(wf_call *call) {
    weft_tensor a = turned(call, 0, "transBatchA", "transA");
    return weft_mul_scalar(weft_matmul(a, turned(call, 1, "transBatchB", "transB")),
                           wf_call_float(call, "alpha", 1));
}

/* The node's activation, of whose `numbers` there are `count`. */
static weft_tensor activate(const wf_call *call, weft_tensor x, const double *numbers, int count) {
    static const struct {
        int numbers;
        weft_tensor (*plain)(weft_tensor x);
    } kinds[] = {{0},
                 {0, weft_relu},
                 {0, weft_tanh},
                 {0, weft_sigmoid},
                 {0, weft_softplus},
                 {0, wf_onnx_softsign},
                 {1},
                 {1},
                 {2},
                 {2}};
    enum {
        NONE,
        LEAKY_RELU = 6,
        ELU,
        CLIP,
        HARD_SIGMOID
    };
    int kind = wf_call_choice(
        call, "activation",
        "Identity Relu Tanh Sigmoid Softplus Softsign LeakyRelu Elu Clip HardSigmoid");
    if (count < kinds[kind].numbers)
        return wf_call_fail(call, "its activation needs %d parameters", kinds[kind].numbers);
    switch (kind) {
    case NONE:
        return x;
    case LEAKY_RELU:
        return weft_leaky_relu(x, numbers[0]);
    case ELU:
        return weft_elu(x, numbers[0]);
    case CLIP:
        return weft_clamp(x, fmin(numbers[0], numbers[1]), numbers[1]);
    case HARD_SIGMOID:
        return weft_clamp(weft_add_scalar(weft_mul_scalar(x, numbers[0]), numbers[1]), 0, 1);
    default:
        return kinds[kind].plain(x);
    }
}

static weft_tensor on_three_inputs(const wf_call *call, const char *op) {
    const weft_tensor inputs[] = {wf_call_input(call, 0), wf_call_input(call, 1),
                                  wf_call_input(call, 2)};
    return wf_call_standard(call, op, inputs, 3);
}

static weft_tensor fused_conv(wf_call *call) {
    const wf_onnx_attribute *given = wf_call_attribute(call, "activation_params");
    double numbers[2] = {0};
    int count = 0;
    for (; given && count < given->floats.count && count < 2; count++)
        numbers[count] = given->floats.items[count];
    return activate(call, plus(call, on_three_inputs(call, "Conv"), 3), numbers, count);
}

static weft_tensor fused_gemm(wf_call *call) {
    const double numbers[] = {wf_call_float(call, "activation_alpha", NAN),
                              wf_call_float(call, "activation_beta", NAN)};
    return activate(call, on_three_inputs(call, "Gemm"), numbers,
                    isnan(numbers[0]) ? 0 : 1 + !isnan(numbers[1]));
}

/* ---- Norms ---- */

/* Over the last axis, with the scale and the shift at these inputs. */
static weft_tensor normalize(const wf_call *call, weft_tensor x, wf_centring centring, int scale,
                             int shift) {
    WF_OPERAND("normalization", x, WF_FLOATS);
    const weft_shape row = WEFT_SHAPE(weft_dim(x, -1));
    if (!wf_call_check_shape(call, "gamma", scale, row) ||
        !wf_call_check_shape(call, "beta", shift, row))
        return &call->graph->failed;
    weft_tensor y =
        wf_onnx_standardize(wf_as_rows(x), centring, wf_call_float(call, "epsilon", NORM_EPSILON));
    return plus(call, weft_mul(weft_reshape(y, x->shape), wf_call_input(call, scale)), shift);
}

static weft_tensor skip_norm(wf_call *call) {
    enum {
        GAMMA = 2,
        BETA,
        SUM_OUTPUT = 3
    };
    const wf_centring centring = (wf_centring)call->node->op->variant;
    const int shift = centring == WF_ABOUT_MEAN ? BETA : WF_NO_INPUT;
    if (wf_call_wants(call, 1) || wf_call_wants(call, 2))
        return wf_mistake(call->graph, WEFT_ERROR_UNSUPPORTED,
                          "Weft does not support the outputs mean and inv_std_var");
    weft_tensor sum = plus(call, plus(call, wf_call_input(call, 0), 1),
                           centring == WF_ABOUT_MEAN ? BETA + 1 : BETA);
    return normalize(call, wf_call_give(call, SUM_OUTPUT, sum, NULL), centring, GAMMA, shift);
}

static weft_tensor look_up(const wf_call *call, int table_input, weft_tensor indices) {
    weft_tensor table = wf_call_input(call, table_input);
    WF_OPERAND("indices", indices, WF_INTEGERS);
    weft_tensor is_bad =
        weft_logical_or(wf_below(indices, 0), wf_above(indices, (double)weft_dim(table, 0) - 1));
    return wf_call_guard(call, weft_gather(table, 0, indices), is_bad,
                         "an id is outside its embedding");
}

static weft_tensor embed_norm(wf_call *call) {
    enum {
        IDS,
        SEGMENT_IDS,
        WORDS,
        POSITIONS,
        SEGMENTS,
        GAMMA,
        BETA,
        MASK,
        POSITION_IDS
    };
    weft_tensor ids = wf_call_input(call, IDS), mask = wf_call_input(call, MASK);
    weft_tensor segments = wf_call_input(call, SEGMENT_IDS);
    if (!wf_call_input(call, WORDS) || !wf_call_input(call, POSITIONS) ||
        !wf_call_input(call, GAMMA) || !segments != !wf_call_input(call, SEGMENTS))
        return wf_call_fail(call, "an embedding, its ids or gamma is missing");
    if (!wf_call_check_rank(call, "input_ids", ids, 2, 2))
        return NULL;
    weft_tensor positions = wf_call_input(call, POSITION_IDS);
    positions = positions ? positions : weft_arange(call->graph, weft_dim(ids, 1));
    weft_tensor sum = weft_add(look_up(call, WORDS, ids), look_up(call, POSITIONS, positions));
    sum = segments ? weft_add(sum, look_up(call, SEGMENTS, segments)) : sum;
    weft_tensor counted = mask ? weft_cast(wf_is(mask, 1), WEFT_I32) : weft_full_like(ids, 0);
    wf_call_give(call, 1, weft_sum(counted, WEFT_AXES(1), false), wf_onnx_type_of(WF_ONNX_I32));
    return normalize(call, wf_call_give(call, 2, sum, NULL), WF_ABOUT_MEAN, GAMMA, BETA);
}

const wf_onnx_op wf_onnx_fused_ops[] = {
    {WF_CONTRIB("Gelu"), 1, bias_and_activate, .unary = weft_gelu, "", 1},
    {WF_CONTRIB("BiasGelu"), 2, bias_and_activate, .unary = weft_gelu, "", 2},
    {WF_CONTRIB("FastGelu"), 1, bias_and_activate, .unary = weft_gelu_tanh, "", 2},
    {WF_CONTRIB("QuickGelu"), 1, quick_gelu, .attributes = "alpha", 1},
    {WF_CONTRIB("FusedMatMul"), 2, fused_matmul,
     .attributes = "alpha transA transB transBatchA transBatchB", 2},
    {WF_CONTRIB("FusedGemm"), 2, fused_gemm,
     .attributes = "activation activation_alpha activation_beta alpha beta transA transB", 3},
    {WF_CONTRIB("FusedConv"), 2, fused_conv,
     .attributes = WF_ONNX_SLIDING " activation activation_params", 4},
    {WF_CONTRIB("SkipLayerNormalization"), 3, skip_norm, .variant = WF_ABOUT_MEAN, "epsilon", 5},
    {WF_CONTRIB("SkipSimplifiedLayerNormalization"), 3, skip_norm, .variant = WF_ABOUT_ZERO,
     "epsilon", 4},
    {WF_CONTRIB("EmbedLayerNormalization"), 1, embed_norm, .attributes = "epsilon mask_index_type",
     9},
    {0},
};

/* ONNX Runtime's QLinear ops: a standard op between DequantizeLinear and QuantizeLinear. */
#include <limits.h>
#include <string.h>

#include "onnx/ops/quantize.h"
#include "onnx/ops/window.h"

enum {
    PARTS = 3, /* the inputs of one quantized tensor */
    OPSET_OF_SOFTMAX_ON_ONE_AXIS = 13
};

/* Whether an input is a number, as every scale and zero point here is. */
static void check_number(const wf_call *call, int input, bool is_required) {
    weft_tensor x = wf_call_input(call, input);
    if (x ? x->count != 1 : is_required)
        wf_call_fail(call, "input %d must be one number", input);
}

static weft_tensor operand(const wf_call *call, int first) {
    if (!wf_call_input(call, first))
        wf_call_fail(call, "input %d is missing", first);
    check_number(call, first + 1, true);
    check_number(call, first + 2, false);
    WF_STOP_IF_FAILED(call);
    return wf_call_dequantized(call, (wf_quantized_input){first, first + 1, first + 2}, 0);
}

/* With the scale at that input, the zero point after it, and the type of the input `like`. */
static weft_tensor result(wf_call *call, weft_tensor y, int scale, int like) {
    check_number(call, scale, true);
    check_number(call, scale + 1, false);
    WF_STOP_IF_FAILED(call);
    const wf_onnx_type *type = wf_call_type(call, like);
    weft_tensor steps = wf_onnx_quotient(y, wf_call_spread(call, scale, y, 0));
    return wf_call_give(
        call, 0, wf_onnx_to_levels(steps, wf_call_spread(call, scale + 1, y, 0), type), type);
}

static weft_tensor standard(const wf_call *call, const weft_tensor *inputs, int count) {
    return wf_call_standard(call, call->node->op->name + strlen(WF_CONTRIB("QLinear")), inputs,
                            count);
}

static weft_tensor unary(wf_call *call) {
    weft_tensor x = wf_call_channels_first(call, operand(call, 0));
    return result(call, wf_call_channels_back(call, standard(call, &x, 1)), PARTS, 0);
}

static weft_tensor binary(wf_call *call) {
    weft_tensor a = operand(call, 0), b = operand(call, PARTS);
    return result(call, standard(call, (const weft_tensor[]){a, b}, 2), 2 * PARTS, 0);
}

static weft_tensor softmax(wf_call *call) {
    call->opset = (int)wf_min(wf_call_int(call, "opset", OPSET_OF_SOFTMAX_ON_ONE_AXIS), INT_MAX);
    return unary(call);
}

static weft_tensor where(wf_call *call) {
    weft_tensor x = operand(call, 1), y = operand(call, 1 + PARTS);
    return result(call, weft_where(wf_call_input(call, 0), x, y), 1 + 2 * PARTS, 1);
}

static weft_tensor concat(wf_call *call) {
    enum {
        FIRST = 2
    };
    int count = (int)wf_ceil_div(call->input_count - FIRST, PARTS);
    weft_tensor *parts = WF_ROOM(call->tracer, weft_tensor, count);
    for (int i = 0; i < count && parts; i++)
        parts[i] = operand(call, FIRST + PARTS * i);
    return result(call, standard(call, parts, count), 0, FIRST);
}

const wf_onnx_op wf_onnx_qlinear_ops[] = {
    {WF_CONTRIB("QLinearAdd"), 2, binary, .attributes = "", 8},
    {WF_CONTRIB("QLinearMul"), 2, binary, .attributes = "", 8},
    {WF_CONTRIB("QLinearSigmoid"), 2, unary, .attributes = "", 5},
    {WF_CONTRIB("QLinearLeakyRelu"), 2, unary, .attributes = "alpha", 5},
    {WF_CONTRIB("QLinearSoftmax"), 2, softmax, .attributes = "axis opset", 5},
    {WF_CONTRIB("QLinearGlobalAveragePool"), 2, unary, .attributes = "channels_last", 5},
    {WF_CONTRIB("QLinearAveragePool"), 2, unary,
     .attributes = "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
     5},
    {WF_CONTRIB("QLinearWhere"), 3, where, .attributes = "", 9},
    {WF_CONTRIB("QLinearConcat"), 4, concat, .attributes = "axis", INT_MAX},
    {0},
};

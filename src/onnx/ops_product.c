/* Matrix products. */
#include "onnx/call.h"

#define EXACT_INTEGERS 0x1p24 /* in f32 */

/* The device's products are of floats, so that of integers is a sum. */
static weft_tensor multiply(weft_tensor a, weft_tensor b) {
    if (a->dtype == WEFT_F32 || a->shape.rank == 0 || b->shape.rank == 0)
        return weft_matmul(a, b);
    weft_shape shape = weft_matmul(weft_cast(a, WEFT_F32), weft_cast(b, WEFT_F32))->shape;
    b = b->shape.rank == 1 ? wf_onnx_unsqueeze(b, 1) : wf_onnx_unsqueeze(b, b->shape.rank - 2);
    weft_tensor terms = weft_mul(wf_onnx_unsqueeze(a, a->shape.rank), b);
    return weft_reshape(weft_sum(terms, WEFT_AXES(-2), false), shape);
}

static weft_tensor matmul(wf_call *call) {
    return multiply(wf_call_input(call, 0), wf_call_input(call, 1));
}

static weft_tensor gemm(wf_call *call) {
    weft_tensor a = wf_call_input(call, 0), b = wf_call_input(call, 1), c = wf_call_input(call, 2);
    if (!wf_call_check_rank(call, "A", a, 2, 2) || !wf_call_check_rank(call, "B", b, 2, 2))
        return NULL;
    weft_tensor y = multiply(wf_call_int(call, "transA", 0) ? weft_transpose(a, 0, 1) : a,
                             wf_call_int(call, "transB", 0) ? weft_transpose(b, 0, 1) : b);
    y = weft_mul_scalar(y, wf_call_float(call, "alpha", 1));
    double beta = wf_call_float(call, "beta", 1);
    return c && beta != 0 ? weft_add(y, weft_broadcast(weft_mul_scalar(c, beta), y->shape)) : y;
}

static weft_tensor einsum(wf_call *call) {
    weft_tensor *operands = wf_call_tensors(call);
    if (!operands)
        return NULL;
    weft_dtype dtype = operands[0]->dtype;
    for (int i = 0; i < call->input_count; i++)
        operands[i] = weft_cast(operands[i], WEFT_F32);
    weft_tensor result =
        weft_einsum(wf_call_text(call, "equation", ""), operands, call->input_count);
    if (dtype == WEFT_F32)
        return result;
    return wf_call_guard(call, weft_cast(result, dtype), wf_above(weft_abs(result), EXACT_INTEGERS),
                         "an integer result is past 2^24, where f32 is not exact");
}

const wf_onnx_op wf_onnx_product_ops[] = {
    {"MatMul", 2, matmul, WF_ALL_OVERFLOW},
    {"Gemm", 2, gemm, WF_ALL_OVERFLOW},
    {"Einsum", 1, einsum},
    {0},
};

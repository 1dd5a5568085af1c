/* Matrix products and determinants. */
#include "onnx/call.h"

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
    for (int i = 0; i < call->input_count; i++)
        operands[i] = weft_abs(operands[i]);
    weft_tensor bound =
        weft_einsum(wf_call_text(call, "equation", ""), operands, call->input_count);
    return wf_call_guard(call, weft_cast(result, dtype),
                         wf_above(bound, WF_ONNX_EXACT_INTEGERS - 1),
                         "a sum of integers may reach 2^24, past which f32 is not exact");
}

/* Gaussian elimination. Each round takes the row with the largest first element as the pivot, and
 * leaves matrices that are one smaller. */
static weft_tensor determinant(wf_call *call) {
    weft_tensor given = wf_call_input(call, 0);
    int64_t size = weft_dim(given, -1);
    if (given->shape.rank < 2 || weft_dim(given, -2) != size)
        return wf_call_fail(call, "X %s is not square", wf_shape_text(&given->shape).text);
    weft_shape batch = wf_shape_front(&given->shape, given->shape.rank - 2);
    int64_t count = weft_shape_count(batch);
    weft_tensor x = weft_reshape(given, WEFT_SHAPE(count, size, size));
    weft_tensor product = weft_full(call->graph, WEFT_F32, WEFT_SHAPE(count, 1, 1), 1);
    for (; size > 0 && wf_onnx_step(call->tracer); size--) {
        weft_tensor best = weft_argmax(weft_abs(wf_slice(x, 2, 0, 1)), 1, true);
        weft_tensor row =
            weft_gather_elements(x, 1, weft_broadcast(best, WEFT_SHAPE(count, 1, size)));
        weft_tensor is_swapped = weft_equal(wf_axis_index(call->graph, x->shape, 1), best);
        x = wf_slice(weft_where(is_swapped, wf_slice(x, 1, 0, 1), x), 1, 1, size - 1);
        weft_tensor pivot = wf_slice(row, 2, 0, 1);
        product = weft_mul(product, weft_where(wf_is(best, 0), pivot, weft_neg(pivot)));
        weft_tensor factors = weft_div(wf_slice(x, 2, 0, 1), wf_fill(pivot, wf_is(pivot, 0), 1));
        x = wf_slice(weft_sub(x, weft_mul(factors, row)), 2, 1, size - 1);
    }
    return weft_reshape(product, batch);
}

const wf_onnx_op wf_onnx_product_ops[] = {
    {"MatMul", 2, matmul, WF_ALL_OVERFLOW},
    {"Gemm", 2, gemm, WF_ALL_OVERFLOW},
    {"Einsum", 1, einsum},
    {"Det", 1, determinant},
    {0},
};

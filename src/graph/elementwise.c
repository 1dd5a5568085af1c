/* Builders of elementwise ops. They broadcast, so a node's inputs all have its own shape. */
#include "graph/graph.h"

static weft_tensor apply(const char *name, wf_op op, const weft_tensor *operands, int count) {
    weft_tensor failed;
    if (!wf_check_operands(name, operands, count, &failed))
        return failed;
    weft_graph *graph = operands[0]->graph;
    weft_shape shape = operands[0]->shape;
    for (int i = 1; i < count; i++)
        if (!wf_shape_broadcast(&shape, &operands[i]->shape, &shape))
            return wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: the shapes %s and %s do not broadcast",
                              name, wf_shape_text(&shape).text,
                              wf_shape_text(&operands[i]->shape).text);
    wf_node node = {.op = op};
    for (int i = 0; i < count; i++)
        node.inputs[i] = weft_broadcast(operands[i], shape);
    return wf_add(graph, &node);
}

weft_tensor wf_unary(wf_op op, weft_tensor x) {
    return apply(wf_ops[op].name, op, &x, 1);
}

static weft_tensor binary(wf_op op, weft_tensor a, weft_tensor b) {
    return apply(wf_ops[op].name, op, (weft_tensor[]){a, b}, 2);
}

#define UNARY(name, op)                                                                            \
    weft_tensor weft_##name(weft_tensor x) {                                                       \
        return wf_unary(op, x);                                                                    \
    }

#define BINARY(name, op)                                                                           \
    weft_tensor weft_##name(weft_tensor a, weft_tensor b) {                                        \
        return binary(op, a, b);                                                                   \
    }

UNARY(neg, WF_NEG)
UNARY(abs, WF_ABS)
UNARY(sqrt, WF_SQRT)
UNARY(rsqrt, WF_RSQRT)
UNARY(exp, WF_EXP)
UNARY(log, WF_LOG)
UNARY(tanh, WF_TANH)
UNARY(sigmoid, WF_SIGMOID)
UNARY(relu, WF_RELU)
UNARY(gelu, WF_GELU)
UNARY(gelu_tanh, WF_GELU_TANH)
UNARY(logical_not, WF_NOT)
UNARY(stop_gradient, WF_STOP_GRADIENT)

BINARY(add, WF_ADD)
BINARY(sub, WF_SUB)
BINARY(mul, WF_MUL)
BINARY(div, WF_DIV)
BINARY(minimum, WF_MINIMUM)
BINARY(maximum, WF_MAXIMUM)
BINARY(equal, WF_EQUAL)
BINARY(less, WF_LESS)
BINARY(less_equal, WF_LESS_EQUAL)
BINARY(logical_and, WF_AND)
BINARY(logical_or, WF_OR)

weft_tensor weft_square(weft_tensor x) {
    return weft_mul(x, x);
}

weft_tensor weft_add_scalar(weft_tensor x, double value) {
    return weft_add(x, weft_full_like(x, value));
}

weft_tensor weft_mul_scalar(weft_tensor x, double value) {
    return weft_mul(x, weft_full_like(x, value));
}

weft_tensor weft_not_equal(weft_tensor a, weft_tensor b) {
    return weft_logical_not(apply("not_equal", WF_EQUAL, (weft_tensor[]){a, b}, 2));
}

weft_tensor weft_greater(weft_tensor a, weft_tensor b) {
    return apply("greater", WF_LESS, (weft_tensor[]){b, a}, 2);
}

weft_tensor weft_greater_equal(weft_tensor a, weft_tensor b) {
    return apply("greater_equal", WF_LESS_EQUAL, (weft_tensor[]){b, a}, 2);
}

weft_tensor weft_where(weft_tensor condition, weft_tensor yes, weft_tensor no) {
    return apply("where", WF_WHERE, (weft_tensor[]){condition, yes, no}, 3);
}

weft_tensor weft_cast(weft_tensor x, weft_dtype dtype) {
    WF_OPERANDS("cast", x);
    if (x->dtype == dtype)
        return x;
    return wf_add(x->graph,
                  &(wf_node){.op = WF_CAST, .dtype = dtype, .shape = x->shape, .inputs = {x}});
}

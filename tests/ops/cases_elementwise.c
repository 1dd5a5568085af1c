#include <math.h>

#include "ops/cases.h"

PLAIN_1(neg, -x)
PLAIN_1(square, (x * x))
PLAIN_1(rsqrt, 1 / sqrt(x))
PLAIN_1(sigmoid, 1 / (1 + exp(-x)))
PLAIN_1(relu, fmax(x, 0))
PLAIN_1(gelu, (x * (1 + erf(x / sqrt(2))) / 2))
PLAIN_1(gelu_tanh, (x * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x))) / 2))
PLAIN_1(logical_not, x == 0)
PLAIN_1(nonzero, x != 0)
PLAIN_2(quotient, trunc(a / b))
PLAIN_2(equal, a == b)
PLAIN_2(not_equal, a != b)
PLAIN_2(less, a < b)
PLAIN_2(less_equal, a <= b)
PLAIN_2(greater, a > b)
PLAIN_2(greater_equal, a >= b)

TRACE(unary) {
    return self->unary(x[0]);
}
REFERENCE(unary) {
    return ref_map(x[0], self->plain_unary);
}

TRACE(binary) {
    return self->binary(x[0], x[1]);
}
REFERENCE(binary) {
    return ref_zip(x[0], x[1], self->plain_binary);
}

TRACE(cast) {
    return weft_cast(x[0], (weft_dtype)self->number);
}
REFERENCE(cast) {
    return ref_map(x[0], self->number == WEFT_BOOL ? plain_nonzero : trunc);
}

TRACE(where) {
    return weft_where(x[0], x[1], x[2]);
}
REFERENCE(where) {
    return ref_zip(ref_zip(x[0], x[1], ref_mul),
                   ref_zip(ref_map(x[0], plain_logical_not), x[2], ref_mul), ref_add);
}

/* 3 x - 2 + its index, by way of every kind of constant. */
TRACE(constants) {
    weft_graph *graph = weft_graph_of(x[0]);
    const float one = 1;
    weft_tensor folded = weft_sub(weft_sqrt(weft_scalar(graph, 9)), weft_full_like(x[0], 4));
    weft_tensor sum = weft_add(weft_add_scalar(weft_mul_scalar(x[0], 3), -2), folded);
    sum = weft_add(sum, weft_constant(graph, WEFT_F32, WEFT_SCALAR, &one));
    return weft_add(sum, weft_cast(weft_arange(graph, weft_dim(x[0], 0)), WEFT_F32));
}
REFERENCE(constants) {
    array result = ref_scale(x[0], 3);
    for (int64_t i = 0; i < result.count; i++)
        result.data[i] += (double)i - 2;
    return result;
}

/* Seven by five is read one element at a time, and three by twenty as vectors. */
#define UNARY(op, plain, kind, call)                                                               \
    {CASE(#op, unary), {kind(7, 5)}, .unary = weft_##op, .plain_unary = (plain), .torch = (call)}, \
    {                                                                                              \
        CASE(#op " of vectors", unary), {kind(3, 20)}, .unary = weft_##op, .plain_unary = (plain)  \
    }
#define BINARY(op, plain, first, second, call)                                                     \
    {CASE(#op, binary),                                                                            \
     {first(3, 1, 5), second(7, 1)},                                                               \
     .binary = weft_##op,                                                                          \
     .plain_binary = (plain),                                                                      \
     .torch = (call)},                                                                             \
    {                                                                                              \
        CASE(#op " of vectors", binary), {first(5, 12), second(12)}, .binary = weft_##op,          \
            .plain_binary = (plain)                                                                \
    }
#define WIDE(...) {WEFT_F32, LIST(__VA_ARGS__), -7, 7}
#define SMALL(...) INTEGERS(-3, 4, __VA_ARGS__)
#define DIVISORS(...) INTEGERS(1, 3, __VA_ARGS__)

const op_case elementwise_cases[] = {
    UNARY(neg, plain_neg, FLOATS, "x0.neg()"),
    UNARY(abs, fabs, FLOATS, "x0.abs()"),
    UNARY(square, plain_square, FLOATS, "x0.square()"),
    UNARY(sqrt, sqrt, POSITIVE, "x0.sqrt()"),
    UNARY(rsqrt, plain_rsqrt, POSITIVE, "x0.rsqrt()"),
    UNARY(exp, exp, FLOATS, "x0.exp()"),
    UNARY(log, log, POSITIVE, "x0.log()"),
    UNARY(tanh, tanh, WIDE, "x0.tanh()"),
    UNARY(sigmoid, plain_sigmoid, WIDE, "x0.sigmoid()"),
    UNARY(relu, plain_relu, FLOATS, "x0.relu()"),
    UNARY(gelu, plain_gelu, WIDE, "F.gelu(x0)"),
    UNARY(gelu_tanh, plain_gelu_tanh, WIDE, "F.gelu(x0, approximate='tanh')"),
    UNARY(neg, plain_neg, SMALL, "x0.neg()"),
    UNARY(abs, fabs, SMALL, "x0.abs()"),
    UNARY(relu, plain_relu, SMALL, "x0.relu()"),
    UNARY(logical_not, plain_logical_not, BOOLS, "x0.logical_not()"),

    BINARY(add, ref_add, FLOATS, FLOATS, "x0.add(x1)"),
    BINARY(sub, ref_sub, FLOATS, FLOATS, "x0.sub(x1)"),
    BINARY(mul, ref_mul, FLOATS, FLOATS, "x0.mul(x1)"),
    BINARY(div, ref_div, FLOATS, POSITIVE, "x0.div(x1)"),
    BINARY(minimum, fmin, FLOATS, FLOATS, "x0.minimum(x1)"),
    BINARY(maximum, fmax, FLOATS, FLOATS, "x0.maximum(x1)"),
    BINARY(add, ref_add, SMALL, SMALL, "x0.add(x1)"),
    BINARY(mul, ref_mul, SMALL, SMALL, "x0.mul(x1)"),
    BINARY(div, plain_quotient, SMALL, DIVISORS, "x0.div(x1, rounding_mode='trunc')"),
    BINARY(minimum, fmin, SMALL, SMALL, "x0.minimum(x1)"),
    BINARY(equal, plain_equal, SMALL, SMALL, "x0 == x1"),
    BINARY(equal, plain_equal, BOOLS, BOOLS, "x0 == x1"),
    BINARY(not_equal, plain_not_equal, SMALL, SMALL, "x0.not_equal(x1)"),
    BINARY(less, plain_less, FLOATS, FLOATS, "x0.less(x1)"),
    BINARY(less_equal, plain_less_equal, SMALL, SMALL, "x0.less_equal(x1)"),
    BINARY(greater, plain_greater, SMALL, SMALL, "x0.greater(x1)"),
    BINARY(greater_equal, plain_greater_equal, SMALL, SMALL, "x0.greater_equal(x1)"),
    BINARY(logical_and, fmin, BOOLS, BOOLS, "x0.logical_and(x1)"),
    BINARY(logical_or, fmax, BOOLS, BOOLS, "x0.logical_or(x1)"),
    {CASE("add of nothing", binary),
     {FLOATS(0, 3), FLOATS(3)},
     .binary = weft_add,
     .plain_binary = ref_add,
     .torch = "x0 + x1"},
    {CASE("mul over several workgroups", binary),
     {FLOATS(67, 43), FLOATS(67, 1)},
     .binary = weft_mul,
     .plain_binary = ref_mul,
     .torch = "x0 * x1"},

    {CASE("cast f32 to i32", cast),
     {WIDE(4, 7)},
     .number = WEFT_I32,
     .torch = "x0.to((torch.double, torch.long, torch.bool)[number])"},
    {CASE("cast i32 to f32", cast), {SMALL(5, 7)}, .number = WEFT_F32},
    {CASE("cast i32 to bool", cast), {SMALL(4, 7)}, .number = WEFT_BOOL},
    {CASE("cast bool to f32", cast), {BOOLS(4, 7)}, .number = WEFT_F32},
    {CASE("cast bool to i32", cast), {BOOLS(5, 7)}, .number = WEFT_I32},
    {CASE("where", where),
     {BOOLS(5, 1), FLOATS(3, 1, 7), FLOATS(7)},
     .torch = "torch.where(x0, x1, x2)"},
    {CASE("where of vectors", where), {BOOLS(5, 8), FLOATS(5, 8), FLOATS(5, 1)}},
    {CASE("constants", constants), {FLOATS(13)}, .torch = "3 * x0 - 2 + torch.arange(len(x0))"},
    {CASE("constants of vectors", constants), {FLOATS(1028)}},
    {0},
};

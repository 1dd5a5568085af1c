/* The unary and binary operators, but for && and ||. */
#include "wgsl/values.h"

typedef enum family {
    ARITHMETIC,
    COMPARISON,
    BITWISE,
    SHIFT
} family;

/* An operator that has no instruction for a kind of number does not take it. */
static const struct {
    family family;
    uint32_t numbers[3], booleans;
} operators[WF_WG_ALIAS] = {
    ['+'] = {ARITHMETIC, {SpvOpFAdd, SpvOpIAdd, SpvOpIAdd}},
    ['-'] = {ARITHMETIC, {SpvOpFSub, SpvOpISub, SpvOpISub}},
    ['*'] = {ARITHMETIC, {SpvOpFMul, SpvOpIMul, SpvOpIMul}},
    ['/'] = {ARITHMETIC, {SpvOpFDiv, SpvOpSDiv, SpvOpUDiv}},
    ['%'] = {ARITHMETIC, {SpvOpFRem, SpvOpSRem, SpvOpUMod}},
    ['&'] = {BITWISE, {0, SpvOpBitwiseAnd, SpvOpBitwiseAnd}, SpvOpLogicalAnd},
    ['|'] = {BITWISE, {0, SpvOpBitwiseOr, SpvOpBitwiseOr}, SpvOpLogicalOr},
    ['^'] = {BITWISE, {0, SpvOpBitwiseXor, SpvOpBitwiseXor}},
    [WF_WG_SHIFT_LEFT] = {SHIFT, {0, SpvOpShiftLeftLogical, SpvOpShiftLeftLogical}},
    [WF_WG_SHIFT_RIGHT] = {SHIFT, {0, SpvOpShiftRightArithmetic, SpvOpShiftRightLogical}},
    [WF_WG_EQUAL] = {COMPARISON, {SpvOpFOrdEqual, SpvOpIEqual, SpvOpIEqual}, SpvOpLogicalEqual},
    [WF_WG_NOT_EQUAL] = {COMPARISON,
                         {SpvOpFUnordNotEqual, SpvOpINotEqual, SpvOpINotEqual},
                         SpvOpLogicalNotEqual},
    ['<'] = {COMPARISON, {SpvOpFOrdLessThan, SpvOpSLessThan, SpvOpULessThan}},
    ['>'] = {COMPARISON, {SpvOpFOrdGreaterThan, SpvOpSGreaterThan, SpvOpUGreaterThan}},
    [WF_WG_AT_MOST] = {COMPARISON,
                       {SpvOpFOrdLessThanEqual, SpvOpSLessThanEqual, SpvOpULessThanEqual}},
    [WF_WG_AT_LEAST] = {COMPARISON,
                        {SpvOpFOrdGreaterThanEqual, SpvOpSGreaterThanEqual,
                         SpvOpUGreaterThanEqual}},
};

/* SPIR-V has no arithmetic on bf16. */
static bool has_cooperative_arithmetic(wf_wg_compiler *c, const wf_wg_type *type) {
    return type->kind == WF_WG_COOPERATIVE && type->leaf != WF_WG_BF16 &&
           wf_wg_require(c, WF_WG_ENABLE_MATRIX_ELEMENTS, "arithmetic on subgroup matrices");
}

wf_wg_value wf_wg_unary(wf_wg_compiler *c, int op, wf_wg_value value) {
    const wf_wg_kind leaf = value.type->leaf;
    uint32_t instruction = 0;
    if (op == '-' && leaf != WF_WG_BOOL && leaf != WF_WG_U32)
        instruction = wf_wg_is_float(leaf) ? SpvOpFNegate : SpvOpSNegate;
    else if (op == '!' && leaf == WF_WG_BOOL)
        instruction = SpvOpLogicalNot;
    else if (op == '~' && wf_wg_is_integer(leaf))
        instruction = SpvOpNot;
    if (instruction &&
        (wf_wg_width(value.type) || (op == '-' && has_cooperative_arithmetic(c, value.type))))
        return WF_WG_APPLY(c, instruction, value.type, value);
    return wf_wg_fail(c, "the operator %c does not take %s", op, wf_wg_type_name(c, value.type));
}

static wf_wg_value mismatch(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right) {
    return wf_wg_fail(c, "the operator %s does not take %s and %s", wf_wg_spelling(c, op),
                      wf_wg_type_name(c, left.type), wf_wg_type_name(c, right.type));
}

/* Whether a known integer, or any component of a known vector, is from `least` to `most`. */
static bool has_component(wf_wg_compiler *c, wf_wg_value value, int64_t least, int64_t most) {
    for (uint32_t i = 0; value.known && i < wf_wg_width(value.type); i++) {
        const int64_t number = wf_wg_extract(c, value, i).known->integer;
        if (number >= least && number <= most)
            return !c->unevaluated;
    }
    return false;
}

static wf_wg_value shift(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right) {
    if (!wf_wg_is_integer(left.type->leaf) || !wf_wg_converts(right.type->leaf, WF_WG_U32) ||
        wf_wg_width(left.type) != wf_wg_width(right.type))
        return mismatch(c, op, left, right);
    right = wf_wg_convert(c, right, WF_WG_U32);
    if (!right.known)
        right = WF_WG_APPLY(c, SpvOpBitwiseAnd, right.type, right, wf_wg_number(c, right.type, 31));
    else if (left.type->leaf != WF_WG_ABSTRACT_INT && has_component(c, right, 32, UINT32_MAX))
        return wf_wg_fail(c, "a constant shift must be of fewer than 32 bits");
    return WF_WG_APPLY(c, wf_wg_op_for(operators[op].numbers, left.type->leaf), left.type, left,
                       right);
}

/* WGSL divides by 1 where a division has no result. */
static wf_wg_value safe_divisor(wf_wg_compiler *c, wf_wg_value left, wf_wg_value right) {
    wf_wg_type *type = right.type;
    wf_wg_value is_bad = wf_wg_binary(c, WF_WG_EQUAL, right, wf_wg_zero_of(c, type));
    if (type->leaf == WF_WG_I32) {
        const wf_wg_value is_least =
            wf_wg_binary(c, WF_WG_EQUAL, left, wf_wg_number(c, type, INT32_MIN));
        const wf_wg_value negates = wf_wg_binary(c, WF_WG_EQUAL, right, wf_wg_number(c, type, -1));
        is_bad = wf_wg_binary(c, '|', is_bad, wf_wg_binary(c, '&', is_least, negates));
    }
    return WF_WG_APPLY(c, SpvOpSelect, type, is_bad, wf_wg_number(c, type, 1), right);
}

static wf_wg_value divide_integers(wf_wg_compiler *c, uint32_t instruction, wf_wg_value left,
                                   wf_wg_value right) {
    wf_wg_type *type = left.type;
    if (has_component(c, right, 0, 0))
        return wf_wg_fail(c, "a division by a constant zero");
    /* Weft's own kernels divide a tensor's values as i32, and only their indices as u32. */
    const bool is_guarded = c->options->checked || type->leaf == WF_WG_I32;
    if (is_guarded && (!right.known || (!left.known && has_component(c, right, -1, -1))))
        right = safe_divisor(c, left, right);
    if (instruction != SpvOpSRem)
        return WF_WG_APPLY(c, instruction, type, left, right);
    /* Vulkan leaves the remainder undefined for a negative operand. */
    const wf_wg_value quotient = WF_WG_APPLY(c, SpvOpSDiv, type, left, right);
    const wf_wg_value whole = WF_WG_APPLY(c, SpvOpIMul, type, quotient, right);
    return WF_WG_APPLY(c, SpvOpISub, type, left, whole);
}

static wf_wg_value by_columns(wf_wg_compiler *c, int op, wf_wg_value matrix, wf_wg_value other,
                              wf_wg_type *type) {
    wf_wg_value columns[4];
    for (uint32_t i = 0; i < type->count; i++) {
        const wf_wg_value column = wf_wg_extract(c, matrix, i);
        columns[i] = wf_wg_binary(c, op, column, wf_wg_extract(c, other, i));
    }
    return wf_wg_compose(c, type, columns);
}

/* The sum of a known matrix's columns, each times its weight. */
static wf_wg_value combine_columns(wf_wg_compiler *c, wf_wg_value matrix, wf_wg_value weights) {
    wf_wg_value sum = wf_wg_zero_of(c, matrix.type->element);
    for (uint32_t i = 0; i < matrix.type->count; i++)
        sum = wf_wg_binary(
            c, '+', sum,
            wf_wg_binary(c, '*', wf_wg_extract(c, matrix, i), wf_wg_extract(c, weights, i)));
    return sum;
}

static wf_wg_value multiply_known(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value left,
                                  wf_wg_value right) {
    if (right.type->kind == WF_WG_VECTOR)
        return combine_columns(c, left, right);
    if (left.type->kind == WF_WG_VECTOR)
        return combine_columns(c, wf_wg_transpose(c, right), left);
    wf_wg_value columns[4];
    for (uint32_t i = 0; i < type->count; i++)
        columns[i] = combine_columns(c, left, wf_wg_extract(c, right, i));
    return wf_wg_compose(c, type, columns);
}

/* A product in which at least one side is a matCxR, and neither is a scalar. */
static wf_wg_value multiply_matrices(wf_wg_compiler *c, wf_wg_value left, wf_wg_value right) {
    const wf_wg_type *a = left.type, *b = right.type;
    if (a->count != (b->kind == WF_WG_MATRIX ? b->element->count : b->count))
        return mismatch(c, '*', left, right);
    SpvOp op = SpvOpMatrixTimesVector;
    wf_wg_type *type = a->element;
    if (a->kind == WF_WG_VECTOR) {
        op = SpvOpVectorTimesMatrix;
        type = wf_wg_vector(c, a->leaf, b->count);
    } else if (b->kind == WF_WG_MATRIX) {
        op = SpvOpMatrixTimesMatrix;
        type = wf_wg_matrix(c, a->leaf, b->count, a->element->count);
    }
    return left.known && right.known ? multiply_known(c, type, left, right)
                                     : WF_WG_APPLY(c, op, type, left, right);
}

static wf_wg_value on_matrices(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right) {
    if ((op == '+' || op == '-') && left.type == right.type)
        return by_columns(c, op, left, right, left.type);
    if (op != '*')
        return mismatch(c, op, left, right);
    if (wf_wg_is_scalar(left.type))
        return by_columns(c, op, right, left, right.type);
    if (wf_wg_is_scalar(right.type))
        return by_columns(c, op, left, right, left.type);
    return multiply_matrices(c, left, right);
}

static wf_wg_value on_cooperative(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right) {
    const bool is_left = left.type->kind == WF_WG_COOPERATIVE;
    const wf_wg_value matrix = is_left ? left : right, other = is_left ? right : left;
    wf_wg_type *type = matrix.type;
    if (has_cooperative_arithmetic(c, type)) {
        if ((op == '+' || op == '-' || op == '*') && other.type == type)
            return WF_WG_APPLY(c, wf_wg_op_for(operators[op].numbers, type->leaf), type, left,
                               right);
        if (op == '*' && wf_wg_converts(other.type->kind, type->leaf))
            return WF_WG_APPLY(c, SpvOpMatrixTimesScalar, type, matrix,
                               wf_wg_convert(c, other, type->leaf));
    }
    return mismatch(c, op, left, right);
}

wf_wg_value wf_wg_binary(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right) {
    if (c->status)
        return wf_wg_nothing(c);
    if (left.type->kind == WF_WG_COOPERATIVE || right.type->kind == WF_WG_COOPERATIVE)
        return on_cooperative(c, op, left, right);
    const uint32_t a = wf_wg_width(left.type), b = wf_wg_width(right.type);
    if ((!a && left.type->kind != WF_WG_MATRIX) || (!b && right.type->kind != WF_WG_MATRIX))
        return mismatch(c, op, left, right);
    const family kind = operators[op].family;
    if (kind == SHIFT)
        return shift(c, op, left, right);
    const wf_wg_kind leaf = wf_wg_common_leaf(left.type->leaf, right.type->leaf);
    const uint32_t instruction =
        leaf == WF_WG_BOOL ? operators[op].booleans : wf_wg_op_for(operators[op].numbers, leaf);
    if (!leaf || !instruction || (a && b && a != b && (kind != ARITHMETIC || (a > 1 && b > 1))))
        return mismatch(c, op, left, right);
    left = wf_wg_convert(c, left, leaf);
    right = wf_wg_convert(c, right, leaf);
    if (!a || !b)
        return c->status ? wf_wg_nothing(c) : on_matrices(c, op, left, right);
    left = wf_wg_splat(c, left, b);
    right = wf_wg_splat(c, right, a);
    if ((op == '/' || op == '%') && wf_wg_is_integer(leaf))
        return divide_integers(c, instruction, left, right);
    return WF_WG_APPLY(c, instruction,
                       kind == COMPARISON ? wf_wg_with_leaf(c, left.type, WF_WG_BOOL) : left.type,
                       left, right);
}

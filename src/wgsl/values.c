/* Making, combining and converting values. */
#include "wgsl/values.h"

enum {
    MOST_OPERANDS = 6
};

wf_wg_value wf_wg_known(wf_wg_compiler *c, wf_wg_type *type, wf_wg_constant constant) {
    wf_wg_constant *copy = c->status ? NULL : WF_WG_NEW(c, wf_wg_constant, 1);
    if (!copy)
        return wf_wg_nothing(c);
    *copy = constant;
    return (wf_wg_value){type, .known = copy};
}

wf_wg_value wf_wg_number(wf_wg_compiler *c, wf_wg_type *type, double number) {
    const wf_wg_constant scalar = wf_wg_is_float(type->leaf) ? (wf_wg_constant){.real = number}
                                                             : (wf_wg_constant){(int64_t)number};
    return wf_wg_splat(c, wf_wg_known(c, type->element, scalar), wf_wg_width(type));
}

wf_wg_value wf_wg_u32(wf_wg_compiler *c, uint32_t number) {
    return wf_wg_known(c, wf_wg_scalar(c, WF_WG_U32), (wf_wg_constant){number});
}

wf_wg_value wf_wg_zero_of(wf_wg_compiler *c, wf_wg_type *type) {
    const wf_wg_value zero = {type, .known = &wf_wg_zero};
    return type->traits & WF_WG_HOLDS_COOPERATIVE ? wf_wg_at_run_time(c, zero) : zero;
}

bool wf_wg_all_known(const wf_wg_value *values, int count) {
    for (int i = 0; i < count; i++)
        if (!values[i].known)
            return false;
    return true;
}

uint32_t wf_wg_id(wf_wg_compiler *c, wf_wg_value value) {
    value = wf_wg_concrete(c, value);
    return value.known ? wf_wg_constant_id(c, value.type, value.known) : value.id;
}

wf_wg_value wf_wg_at_run_time(wf_wg_compiler *c, wf_wg_value value) {
    if (!value.known)
        return value;
    return (wf_wg_value){wf_wg_concrete_type(c, value.type), .id = wf_wg_id(c, value)};
}

wf_wg_value wf_wg_instruction(wf_wg_compiler *c, SpvOp op, wf_wg_type *type,
                              const uint32_t *operands, int count) {
    type = wf_wg_concrete_type(c, type);
    const uint32_t id = wf_wg_emit_result(c, op, wf_wg_type_id(c, type), operands, count);
    return c->status ? wf_wg_nothing(c) : (wf_wg_value){type, .id = id};
}

wf_wg_value wf_wg_apply(wf_wg_compiler *c, uint32_t op, wf_wg_type *type,
                        const wf_wg_value *operands, int count) {
    const wf_wg_constant *known = c->status ? NULL : wf_wg_fold(c, op, type, operands, count);
    if (c->status)
        return wf_wg_nothing(c);
    if (known)
        return (wf_wg_value){type, .known = known};
    if (c->wants_constant && wf_wg_all_known(operands, count))
        return wf_wg_refuse(c, "this operation is not supported in a constant expression");
    uint32_t words[MOST_OPERANDS] = {WF_WG_GLSL_ID, op - WF_WG_EXTENDED};
    int length = op & WF_WG_EXTENDED ? 2 : 0;
    for (int i = 0; i < count; i++)
        words[length++] = wf_wg_id(c, operands[i]);
    return wf_wg_instruction(c, op & WF_WG_EXTENDED ? SpvOpExtInst : (SpvOp)op, type, words,
                             length);
}

uint32_t wf_wg_op_for(const uint32_t ops[3], wf_wg_kind leaf) {
    return ops[wf_wg_is_float(leaf) ? 0 : leaf == WF_WG_I32 || leaf == WF_WG_ABSTRACT_INT ? 1 : 2];
}

static wf_wg_value compose_known(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_value *parts) {
    if (type->size > WF_WG_MAX_CONSTANT_BYTES)
        return wf_wg_past_limit(c, "bytes in a constant", WF_WG_MAX_CONSTANT_BYTES);
    wf_wg_constant *copies = WF_WG_NEW(c, wf_wg_constant, type->count);
    for (uint32_t i = 0; copies && i < type->count; i++)
        copies[i] = *parts[i].known; /* NOLINT(clang-analyzer-core.NullDereference) */
    return wf_wg_known(c, type, (wf_wg_constant){.parts = copies});
}

wf_wg_value wf_wg_compose(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_value *parts) {
    if (c->status)
        return wf_wg_nothing(c);
    if (wf_wg_is_scalar(type))
        return parts[0];
    if (wf_wg_all_known(parts, (int)type->count))
        return compose_known(c, type, parts);
    uint32_t few[4], *ids = type->count <= 4 ? few : WF_WG_NEW(c, uint32_t, type->count);
    if (!ids)
        return wf_wg_nothing(c);
    for (uint32_t i = 0; i < type->count; i++)
        ids[i] = wf_wg_id(c, parts[i]);
    return wf_wg_instruction(c, SpvOpCompositeConstruct, type, ids, (int)type->count);
}

wf_wg_value wf_wg_extract(wf_wg_compiler *c, wf_wg_value whole, uint32_t index) {
    if (c->status || wf_wg_is_scalar(whole.type))
        return whole;
    wf_wg_type *type = wf_wg_part_type(whole.type, index);
    if (whole.known)
        return (wf_wg_value){type, .known = wf_wg_constant_part(whole.known, index)};
    return wf_wg_instruction(c, SpvOpCompositeExtract, type, WF_WG_WORDS(whole.id, index));
}

wf_wg_value wf_wg_splat(wf_wg_compiler *c, wf_wg_value value, uint32_t width) {
    if (width <= 1 || !wf_wg_is_scalar(value.type))
        return value;
    return wf_wg_compose(c, wf_wg_vector(c, value.type->kind, width),
                         (const wf_wg_value[]){value, value, value, value});
}

wf_wg_value wf_wg_transpose(wf_wg_compiler *c, wf_wg_value matrix) {
    const wf_wg_type *from = matrix.type;
    wf_wg_type *type = wf_wg_matrix(c, from->leaf, from->element->count, from->count);
    if (!matrix.known)
        return WF_WG_APPLY(c, SpvOpTranspose, type, matrix);
    wf_wg_value rows[4], row[4];
    for (uint32_t i = 0; i < type->count; i++) {
        for (uint32_t k = 0; k < type->element->count; k++)
            row[k] = wf_wg_extract(c, wf_wg_extract(c, matrix, k), i);
        rows[i] = wf_wg_compose(c, type->element, row);
    }
    return wf_wg_compose(c, type, rows);
}

wf_wg_value wf_wg_coerce(wf_wg_compiler *c, wf_wg_value value, wf_wg_type *type) {
    if (value.type == type || c->status)
        return value;
    if (wf_wg_converts(value.type->leaf, type->leaf) &&
        wf_wg_with_leaf(c, value.type, type->leaf) == type)
        return wf_wg_convert(c, value, type->leaf);
    return wf_wg_fail(c, "expected %s, but found %s", wf_wg_type_name(c, type),
                      wf_wg_type_name(c, value.type));
}

wf_wg_value wf_wg_concrete(wf_wg_compiler *c, wf_wg_value value) {
    return wf_wg_coerce(c, value, wf_wg_concrete_type(c, value.type));
}

SpvOp wf_wg_conversion(wf_wg_kind from, wf_wg_kind to) {
    if (wf_wg_is_float(from))
        return wf_wg_is_float(to) ? SpvOpFConvert
               : to == WF_WG_I32  ? SpvOpConvertFToS
                                  : SpvOpConvertFToU;
    return !wf_wg_is_float(to) ? SpvOpBitcast
           : from == WF_WG_I32 ? SpvOpConvertSToF
                               : SpvOpConvertUToF;
}

/* SPIR-V leaves a conversion undefined if the integer cannot hold its result. */
static wf_wg_value clamp_for(wf_wg_compiler *c, wf_wg_value value, wf_wg_kind integer) {
    const double end = integer == WF_WG_I32 ? 0x1p31 : 0x1p32;
    const wf_wg_kind leaf = value.type->leaf;
    const double most = leaf == WF_WG_F16   ? 65504
                        : leaf == WF_WG_F32 ? end - end * 0x1p-24
                                            : end - 1;
    const double least = integer == WF_WG_U32 ? 0 : leaf == WF_WG_F16 ? -most : -end;
    const wf_wg_value low = wf_wg_number(c, value.type, least),
                      high = wf_wg_number(c, value.type, most);
    return WF_WG_APPLY(c, WF_WG_GLSL(NClamp), value.type, value, low, high);
}

wf_wg_value wf_wg_convert(wf_wg_compiler *c, wf_wg_value value, wf_wg_kind leaf) {
    const wf_wg_kind from = value.type->leaf;
    if (from == leaf || c->status)
        return value;
    wf_wg_type *type = wf_wg_with_leaf(c, value.type, leaf);
    if (value.known && leaf != WF_WG_BF16)
        return wf_wg_known(c, type, wf_wg_convert_constant(c, value.type, value.known, leaf));
    if (type->kind == WF_WG_MATRIX) {
        wf_wg_value columns[4];
        for (uint32_t i = 0; i < type->count; i++)
            columns[i] = wf_wg_convert(c, wf_wg_extract(c, value, i), leaf);
        return wf_wg_compose(c, type, columns);
    }
    if (leaf == WF_WG_BOOL)
        return WF_WG_APPLY(c, wf_wg_is_float(from) ? SpvOpFUnordNotEqual : SpvOpINotEqual, type,
                           value, wf_wg_zero_of(c, value.type));
    if (from == WF_WG_BOOL)
        return WF_WG_APPLY(c, SpvOpSelect, type, value, wf_wg_number(c, type, 1),
                           wf_wg_zero_of(c, type));
    if (wf_wg_is_float(from) && wf_wg_is_integer(leaf))
        value = clamp_for(c, value, leaf);
    return WF_WG_APPLY(c, wf_wg_conversion(from, leaf), type, value);
}

wf_wg_value wf_wg_unsigned(wf_wg_compiler *c, wf_wg_value value) {
    if (!wf_wg_is_integer(value.type->kind))
        return wf_wg_fail(c, "expected an integer, but found %s", wf_wg_type_name(c, value.type));
    return wf_wg_convert(c, value, WF_WG_U32);
}

uint32_t wf_wg_constant_count(wf_wg_compiler *c, wf_wg_value value, uint32_t least,
                              const char *what) {
    if (!value.known || !wf_wg_is_integer(value.type->kind))
        wf_wg_fail(c, "%s must be a constant integer", what);
    else if (value.known->integer < least || value.known->integer > INT32_MAX)
        wf_wg_fail(c, "%s must be from %u to %d", what, least, INT32_MAX);
    else
        return (uint32_t)value.known->integer;
    return least;
}

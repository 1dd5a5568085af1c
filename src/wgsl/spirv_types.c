/* Declaring types and constants in SPIR-V, each at its first use. */
#include "wgsl/constants.h"
#include "wgsl/spirv.h"

SpvStorageClass wf_wg_storage_class(wf_wg_space space) {
    static const SpvStorageClass classes[] = {
        SpvStorageClassFunction, SpvStorageClassPrivate,       SpvStorageClassWorkgroup,
        SpvStorageClassUniform,  SpvStorageClassStorageBuffer, SpvStorageClassStorageBuffer};
    return classes[space];
}

uint32_t wf_wg_u32_id(wf_wg_compiler *c, uint32_t number) {
    return wf_wg_declare(c, SpvOpConstant, wf_wg_type_id(c, wf_wg_scalar(c, WF_WG_U32)), &number,
                         1);
}

static uint32_t declare_scalar(wf_wg_compiler *c, wf_wg_kind kind) {
    switch (kind) {
    case WF_WG_BOOL:
        return wf_wg_declare(c, SpvOpTypeBool, 0, NULL, 0);
    case WF_WG_ABSTRACT_INT:
    case WF_WG_I32:
    case WF_WG_U32:
        return wf_wg_declare(c, SpvOpTypeInt, 0, WF_WG_WORDS(32, kind != WF_WG_U32));
    case WF_WG_ABSTRACT_FLOAT:
    case WF_WG_F32:
        return wf_wg_declare(c, SpvOpTypeFloat, 0, WF_WG_WORDS(32));
    case WF_WG_F16:
        wf_wg_use_feature(c, WF_WGSL_F16);
        wf_wg_capability(c, SpvCapabilityFloat16);
        return wf_wg_declare(c, SpvOpTypeFloat, 0, WF_WG_WORDS(16));
    case WF_WG_F64:
        wf_wg_use_feature(c, WF_WGSL_F64);
        wf_wg_capability(c, SpvCapabilityFloat64);
        return wf_wg_declare(c, SpvOpTypeFloat, 0, WF_WG_WORDS(64));
    case WF_WG_BF16:
        wf_wg_use_feature(c, WF_WGSL_BF16);
        wf_wg_capability(c, SpvCapabilityBFloat16TypeKHR);
        return wf_wg_declare(c, SpvOpTypeFloat, 0, WF_WG_WORDS(16, SpvFPEncodingBFloat16KHR));
    default:
        return wf_wg_declare(c, SpvOpTypeVoid, 0, NULL, 0);
    }
}

static uint32_t declare_cooperative(wf_wg_compiler *c, wf_wg_type *type) {
    wf_wg_capability(c, SpvCapabilityCooperativeMatrixKHR);
    if (type->leaf == WF_WG_BF16)
        wf_wg_capability(c, SpvCapabilityBFloat16CooperativeMatrixKHR);
    uint32_t operands[] = {0, SpvScopeSubgroup, type->rows, type->count, type->use};
    operands[0] = wf_wg_type_id(c, type->element);
    for (int i = 1; i < 5; i++)
        operands[i] = wf_wg_u32_id(c, operands[i]);
    return wf_wg_declare(c, SpvOpTypeCooperativeMatrixKHR, 0, operands, 5);
}

static uint32_t declare_array(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type) {
    uint32_t operands[3] = {0, wf_wg_type_id_in(c, space, type->element)};
    operands[2] = type->count ? wf_wg_u32_id(c, type->count) : 0;
    operands[0] = wf_wg_new_id(c);
    wf_wg_write(c, &c->module.declarations, type->count ? SpvOpTypeArray : SpvOpTypeRuntimeArray,
                operands, type->count ? 3 : 2);
    if (wf_wg_is_buffer(space))
        WF_WG_DECORATE(c, operands[0], SpvDecorationArrayStride, wf_wg_stride(type->element));
    return operands[0];
}

static void lay_out_member(wf_wg_compiler *c, uint32_t id, uint32_t index,
                           const wf_wg_member *member) {
    wf_wg_words *out = &c->module.decorations;
    wf_wg_write(c, out, SpvOpMemberDecorate,
                WF_WG_WORDS(id, index, SpvDecorationOffset, member->offset));
    const wf_wg_type *inner = member->type;
    while (inner->kind == WF_WG_ARRAY)
        inner = inner->element;
    if (inner->kind != WF_WG_MATRIX)
        return;
    wf_wg_write(c, out, SpvOpMemberDecorate, WF_WG_WORDS(id, index, SpvDecorationColMajor));
    wf_wg_write(c, out, SpvOpMemberDecorate,
                WF_WG_WORDS(id, index, SpvDecorationMatrixStride, wf_wg_stride(inner->element)));
}

static uint32_t declare_struct(wf_wg_compiler *c, wf_wg_space space, const wf_wg_member *members,
                               uint32_t count) {
    uint32_t *operands = WF_WG_NEW(c, uint32_t, count + 1);
    if (!operands)
        return 0;
    operands[0] = wf_wg_new_id(c);
    for (uint32_t i = 0; i < count; i++) {
        operands[i + 1] = wf_wg_type_id_in(c, space, members[i].type);
        if (wf_wg_is_buffer(space))
            lay_out_member(c, operands[0], i, &members[i]);
    }
    wf_wg_write(c, &c->module.declarations, SpvOpTypeStruct, operands, (int)count + 1);
    return operands[0];
}

static uint32_t declare_type(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type) {
    switch (type->kind) {
    case WF_WG_VECTOR:
    case WF_WG_MATRIX:
        return wf_wg_declare(c, type->kind == WF_WG_VECTOR ? SpvOpTypeVector : SpvOpTypeMatrix, 0,
                             WF_WG_WORDS(wf_wg_type_id(c, type->element), type->count));
    case WF_WG_ARRAY:
        return declare_array(c, space, type);
    case WF_WG_STRUCT:
        return declare_struct(c, space, type->members, type->count);
    case WF_WG_ATOMIC:
        return wf_wg_type_id(c, type->element);
    case WF_WG_COOPERATIVE:
        return declare_cooperative(c, type);
    default:
        return declare_scalar(c, type->kind);
    }
}

uint32_t wf_wg_type_id_in(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type) {
    uint32_t *id = &type->ids[wf_wg_is_buffer(space)];
    if (!*id && !c->status)
        *id = declare_type(c, space, type);
    return *id;
}

uint32_t wf_wg_type_id(wf_wg_compiler *c, wf_wg_type *type) {
    return wf_wg_type_id_in(c, WF_WG_FUNCTION, type);
}

uint32_t wf_wg_pointer_id(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type) {
    return wf_wg_declare(c, SpvOpTypePointer, 0,
                         WF_WG_WORDS(wf_wg_storage_class(space), wf_wg_type_id_in(c, space, type)));
}

bool wf_wg_is_block(const wf_wg_type *type) {
    return type->kind == WF_WG_STRUCT && type->traits & WF_WG_UNSIZED;
}

uint32_t wf_wg_block_id(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *type) {
    if (type->traits & WF_WG_HOLDS_F16)
        wf_wg_capability(c, space == WF_WG_UNIFORM ? SpvCapabilityUniformAndStorageBuffer16BitAccess
                                                   : SpvCapabilityStorageBuffer16BitAccess);
    const uint32_t id = wf_wg_is_block(type)
                            ? declare_struct(c, space, type->members, type->count)
                            : declare_struct(c, space, &(wf_wg_member){.type = type}, 1);
    WF_WG_DECORATE(c, id, SpvDecorationBlock);
    return id;
}

static uint32_t scalar_constant_id(wf_wg_compiler *c, wf_wg_type *type,
                                   const wf_wg_constant *constant) {
    const uint32_t type_id = wf_wg_type_id(c, type);
    if (type->kind == WF_WG_BOOL)
        return wf_wg_declare(c, constant->integer ? SpvOpConstantTrue : SpvOpConstantFalse, type_id,
                             NULL, 0);
    const uint64_t bits = wf_wg_bits_of(type->kind, constant);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return wf_wg_declare(c, SpvOpConstant, type_id, words, type->kind == WF_WG_F64 ? 2 : 1);
}

uint32_t wf_wg_constant_id(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_constant *constant) {
    if (c->status)
        return 0;
    if (wf_wg_is_scalar(type))
        return scalar_constant_id(c, type, constant);
    const uint32_t type_id = wf_wg_type_id(c, type);
    if (type->kind == WF_WG_COOPERATIVE)
        return wf_wg_declare(c, SpvOpConstantComposite, type_id,
                             WF_WG_WORDS(scalar_constant_id(c, type->element, constant)));
    if (!constant->parts)
        return wf_wg_declare(c, SpvOpConstantNull, type_id, NULL, 0);
    uint32_t few[4], *parts = type->count <= 4 ? few : WF_WG_NEW(c, uint32_t, type->count);
    if (!parts)
        return 0;
    for (uint32_t i = 0; i < type->count; i++)
        parts[i] = wf_wg_constant_id(c, wf_wg_part_type(type, i), &constant->parts[i]);
    return wf_wg_declare(c, SpvOpConstantComposite, type_id, parts, (int)type->count);
}

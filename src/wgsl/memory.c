/* Variables, references and pointers, and the parts of composites. A reference is a variable and a
 * path of indices, which becomes one access chain where it is loaded or stored. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "wgsl/values.h"

enum {
    WORKGROUP_GRANULE = 16 /* WebGPU counts each variable's bytes so */
};

static wf_wg_value refer_to(wf_wg_compiler *c, wf_wg_place place) {
    wf_wg_place *copy = c->status ? NULL : WF_WG_NEW(c, wf_wg_place, 1);
    if (!copy)
        return wf_wg_nothing(c);
    *copy = place;
    return (wf_wg_value){place.type, WF_WG_REFERENCE, .place = copy};
}

wf_wg_value wf_wg_reference(wf_wg_compiler *c, wf_wg_variable *variable) {
    return refer_to(c, (wf_wg_place){variable, .type = variable->type});
}

static wf_wg_value new_variable(wf_wg_compiler *c, wf_wg_type *type, uint32_t initial) {
    wf_wg_variable *variable = WF_WG_NEW(c, wf_wg_variable, 1);
    if (!variable)
        return wf_wg_nothing(c);
    *variable = (wf_wg_variable){type, WF_WG_FUNCTION, wf_wg_new_id(c)};
    const uint32_t operands[] = {wf_wg_pointer_id(c, WF_WG_FUNCTION, type), variable->id,
                                 SpvStorageClassFunction, initial};
    wf_wg_write(c, &c->module.variables, SpvOpVariable, operands, initial ? 4 : 3);
    return wf_wg_reference(c, variable);
}

wf_wg_value wf_wg_new_variable(wf_wg_compiler *c, wf_wg_type *type) {
    return new_variable(c, type, 0);
}

wf_wg_value wf_wg_reference_part(wf_wg_compiler *c, wf_wg_value whole, uint32_t index,
                                 uint32_t member) {
    if (c->status)
        return wf_wg_nothing(c);
    const wf_wg_place *outer = whole.place;
    return refer_to(c, (wf_wg_place){outer->variable, outer, wf_wg_part_type(outer->type, member),
                                     index, member, outer->depth + 1});
}

static void bind_buffer(wf_wg_compiler *c, const wf_wg_variable *variable) {
    const wf_wg_space space = variable->space;
    const wf_wgsl_binding binding = {variable->group, variable->binding,
                                     space == WF_WG_UNIFORM   ? WF_WGSL_UNIFORM
                                     : space == WF_WG_STORAGE ? WF_WGSL_READ_WRITE
                                                              : WF_WGSL_READ,
                                     variable->type->size};
    wf_wg_module *module = &c->module;
    for (int i = 0; i < module->bindings.count && !module->finished; i++)
        if (module->bindings.items[i].group == binding.group &&
            module->bindings.items[i].binding == binding.binding)
            wf_wg_fail(c, "two buffers are at @group(%u) @binding(%u)", binding.group,
                       binding.binding);
    WF_WG_PUSH(c, &module->bindings, binding);
    WF_WG_DECORATE(c, variable->id, SpvDecorationDescriptorSet, variable->group);
    WF_WG_DECORATE(c, variable->id, SpvDecorationBinding, variable->binding);
    /* WebGPU lets no binding overlap one that is written. */
    if (space != WF_WG_UNIFORM)
        WF_WG_DECORATE(c, variable->id, SpvDecorationRestrict);
    if (space == WF_WG_STORAGE_READ)
        WF_WG_DECORATE(c, variable->id, SpvDecorationNonWritable);
    if (space == WF_WG_STORAGE && c->shares_storage && !wf_wg_has_vulkan_memory(c))
        WF_WG_DECORATE(c, variable->id, SpvDecorationCoherent);
}

uint32_t wf_wg_variable_id(wf_wg_compiler *c, wf_wg_variable *variable) {
    if (variable->id)
        return variable->id;
    const wf_wg_space space = variable->space;
    wf_wg_type *type = variable->type;
    uint32_t operands[4] = {0, variable->id = wf_wg_new_id(c), wf_wg_storage_class(space)};
    if (wf_wg_is_buffer(space)) {
        operands[0] = wf_wg_declare(c, SpvOpTypePointer, 0,
                                    WF_WG_WORDS(operands[2], wf_wg_block_id(c, space, type)));
        bind_buffer(c, variable);
    } else {
        operands[0] = wf_wg_pointer_id(c, space, type);
    }
    if (space == WF_WG_PRIVATE)
        operands[3] =
            wf_wg_constant_id(c, type, variable->initial ? variable->initial : &wf_wg_zero);
    if (space == WF_WG_WORKGROUP) {
        c->module.workgroup_bytes += (uint64_t)wf_round_up(type->size, WORKGROUP_GRANULE);
        if (c->options->checked)
            operands[3] = wf_wg_declare(c, SpvOpConstantNull, wf_wg_type_id(c, type), NULL, 0);
    }
    wf_wg_write(c, &c->module.declarations, SpvOpVariable, operands, operands[3] ? 4 : 3);
    WF_WG_PUSH(c, &c->module.interface, variable->id);
    return variable->id;
}

uint32_t wf_wg_address(wf_wg_compiler *c, const wf_wg_place *place) {
    wf_wg_variable *variable = place->variable;
    uint32_t operands[WF_WG_MAX_TYPE_DEPTH + 2] = {wf_wg_variable_id(c, variable)};
    int first = 1;
    if (wf_wg_is_buffer(variable->space) && !wf_wg_is_block(variable->type))
        operands[first++] = wf_wg_u32_id(c, 0);
    for (const wf_wg_place *step = place; step->outer; step = step->outer)
        operands[first + step->depth - 1] = step->index;
    if (first + place->depth == 1)
        return operands[0];
    return wf_wg_emit_result(c, SpvOpAccessChain, wf_wg_pointer_id(c, variable->space, place->type),
                             operands, first + place->depth);
}

uint32_t wf_wg_memory_access(const wf_wg_compiler *c, wf_wg_space space) {
    /* In Vulkan's model, a barrier orders only the accesses that are marked so. */
    const bool is_shared =
        space == WF_WG_WORKGROUP || (space == WF_WG_STORAGE && c->shares_storage);
    return is_shared && wf_wg_has_vulkan_memory(c) ? SpvMemoryAccessNonPrivatePointerMask : 0;
}

/* Whether the place is a scalar or a vector in a buffer's array, which need not be checked.
 * Vectors of words that are only read are the operands of tensor cores. Their loops are faster by a
 * twentieth with the driver's own addressing. */
static bool is_raw(const wf_wg_compiler *c, const wf_wg_place *place) {
    const wf_wg_space space = place->variable->space;
    if (space == WF_WG_STORAGE_READ && place->type->leaf == WF_WG_U32 && place->type->count == 4)
        return false;
    return c->options->features & WF_WGSL_RAW_ACCESS && !c->options->checked &&
           ((space == WF_WG_STORAGE && !c->shares_storage) || space == WF_WG_STORAGE_READ) &&
           place->depth == 1 && place->outer->type->kind == WF_WG_ARRAY &&
           (place->type->kind == WF_WG_VECTOR || place->type->kind == place->type->leaf);
}

/* Gives the address of a load or a store, and writes its memory operands; `count` of them. */
static uint32_t reach(wf_wg_compiler *c, const wf_wg_place *place, uint32_t operands[2],
                      int *count) {
    const wf_wg_space space = place->variable->space;
    operands[0] = wf_wg_memory_access(c, space);
    *count = operands[0] != 0;
    if (!is_raw(c, place))
        return wf_wg_address(c, place);
    wf_wg_use_feature(c, WF_WGSL_RAW_ACCESS);
    wf_wg_capability(c, SpvCapabilityRawAccessChainsNV);
    operands[0] |= SpvMemoryAccessAlignedMask;
    operands[1] = place->type->alignment;
    *count = 2;
    const uint32_t stride = (uint32_t)wf_round_up(place->type->size, place->type->alignment);
    const uint32_t chain[] = {wf_wg_variable_id(c, place->variable), wf_wg_u32_id(c, stride),
                              place->index, wf_wg_u32_id(c, 0)};
    const uint32_t address = wf_wg_emit_result(
        c, SpvOpRawAccessChainNV, wf_wg_pointer_id(c, space, place->type), chain, WF_COUNT(chain));
    /* It does not inherit its variable's decorations. */
    WF_WG_DECORATE(c, address, SpvDecorationRestrict);
    if (space == WF_WG_STORAGE_READ)
        WF_WG_DECORATE(c, address, SpvDecorationNonWritable);
    return address;
}

/* A cooperative matrix's bf16 is read and written as f32. */
static wf_wg_value widen(wf_wg_compiler *c, wf_wg_value value) {
    return value.type->kind == WF_WG_BF16 ? wf_wg_convert(c, value, WF_WG_F32) : value;
}

wf_wg_value wf_wg_load(wf_wg_compiler *c, wf_wg_value value) {
    if (c->status)
        return wf_wg_nothing(c);
    if (value.role != WF_WG_REFERENCE)
        return value;
    if (value.type->traits & (WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED))
        return wf_wg_fail(c, "%s cannot be read as a value", wf_wg_type_name(c, value.type));
    const wf_wg_space space = value.place->variable->space;
    uint32_t operands[3];
    int count;
    operands[0] = reach(c, value.place, operands + 1, &count);
    const uint32_t stored = wf_wg_type_id_in(c, space, value.type),
                   plain = wf_wg_type_id(c, value.type);
    uint32_t id = wf_wg_emit_result(c, SpvOpLoad, stored, operands, 1 + count);
    if (stored != plain)
        id = wf_wg_emit_result(c, SpvOpCopyLogical, plain, &id, 1);
    return widen(c, (wf_wg_value){value.type, .id = id});
}

void wf_wg_store(wf_wg_compiler *c, wf_wg_value reference, wf_wg_value value) {
    if (reference.role != WF_WG_REFERENCE)
        wf_wg_fail(c, "only a variable, or one part of it, can be assigned to");
    else if (reference.type->traits & (WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED))
        wf_wg_fail(c, "%s cannot be assigned to", wf_wg_type_name(c, reference.type));
    if (c->status)
        return;
    const wf_wg_space space = reference.place->variable->space;
    if (space == WF_WG_UNIFORM || space == WF_WG_STORAGE_READ)
        wf_wg_fail(c, "a buffer that is not read_write cannot be assigned to");
    if (reference.type->kind == WF_WG_BF16)
        value = wf_wg_convert(c, wf_wg_coerce(c, value, wf_wg_scalar(c, WF_WG_F32)), WF_WG_BF16);
    uint32_t id = wf_wg_id(c, wf_wg_coerce(c, value, reference.type));
    const uint32_t stored = wf_wg_type_id_in(c, space, reference.type);
    if (stored != wf_wg_type_id(c, reference.type))
        id = wf_wg_emit_result(c, SpvOpCopyLogical, stored, &id, 1);
    uint32_t operands[4] = {0, id};
    int count;
    operands[0] = reach(c, reference.place, operands + 2, &count);
    wf_wg_emit(c, SpvOpStore, operands, 2 + count);
}

wf_wg_value wf_wg_length(wf_wg_compiler *c, const wf_wg_place *place) {
    wf_wg_type *u32 = wf_wg_scalar(c, WF_WG_U32);
    if (place->type->kind == WF_WG_COOPERATIVE)
        return wf_wg_instruction(c, SpvOpCooperativeMatrixLengthKHR, u32,
                                 WF_WG_WORDS(wf_wg_type_id(c, place->type)));
    if (place->type->kind != WF_WG_ARRAY || place->type->count)
        return wf_wg_u32(c, place->type->count);
    return wf_wg_instruction(c, SpvOpArrayLength, u32,
                             WF_WG_WORDS(wf_wg_variable_id(c, place->variable), place->member));
}

/* An index as a u32, which is inside what it indexes if the shader is checked. */
static uint32_t index_id(wf_wg_compiler *c, const wf_wg_place *place, wf_wg_value index) {
    const bool is_inside =
        index.known && place->type->count && place->type->kind != WF_WG_COOPERATIVE;
    index = wf_wg_unsigned(c, index);
    if (c->options->checked && !is_inside) {
        const wf_wg_value length = wf_wg_length(c, place);
        const wf_wg_value last = WF_WG_APPLY(c, SpvOpISub, index.type, length, wf_wg_u32(c, 1));
        index = WF_WG_APPLY(c, WF_WG_GLSL(UMin), index.type, index, last);
    }
    return wf_wg_id(c, index);
}

/* SPIR-V can index only a vector's value with a variable, so any other goes to memory first. */
static wf_wg_value index_value(wf_wg_compiler *c, wf_wg_value whole, wf_wg_value index) {
    whole = wf_wg_concrete(c, whole);
    if (whole.type->kind == WF_WG_VECTOR) {
        const uint32_t id = index_id(c, &(wf_wg_place){.type = whole.type}, index);
        return wf_wg_instruction(c, SpvOpVectorExtractDynamic, whole.type->element,
                                 WF_WG_WORDS(wf_wg_id(c, whole), id));
    }
    const wf_wg_value copy = new_variable(c, whole.type, whole.known ? wf_wg_id(c, whole) : 0);
    if (!whole.known)
        wf_wg_store(c, copy, whole);
    return wf_wg_load(c, wf_wg_index(c, copy, index));
}

wf_wg_value wf_wg_index(wf_wg_compiler *c, wf_wg_value whole, wf_wg_value index) {
    if (whole.type->kind == WF_WG_POINTER)
        whole = wf_wg_dereference(c, whole);
    const wf_wg_type *type = whole.type;
    const bool is_cooperative = type->kind == WF_WG_COOPERATIVE;
    if (is_cooperative)
        wf_wg_require(c, WF_WG_ENABLE_MATRIX_ELEMENTS, "indexing a subgroup matrix");
    else if (type->kind != WF_WG_VECTOR && type->kind != WF_WG_MATRIX && type->kind != WF_WG_ARRAY)
        wf_wg_fail(c, "%s cannot be indexed", wf_wg_type_name(c, type));
    if (!wf_wg_is_integer(index.type->kind))
        wf_wg_fail(c, "an index must be an integer, not %s", wf_wg_type_name(c, index.type));
    if (c->status)
        return wf_wg_nothing(c);
    const int64_t count = is_cooperative ? (int64_t)type->count * type->rows : type->count;
    const int64_t at = index.known ? index.known->integer : 0;
    if (at < 0 || (count && at >= count))
        return wf_wg_fail(c, "the index %" PRId64 " is outside %s", at, wf_wg_type_name(c, type));
    if (whole.role == WF_WG_REFERENCE)
        return wf_wg_reference_part(c, whole, index_id(c, whole.place, index), 0);
    if (index.known && !(is_cooperative && c->options->checked))
        return widen(c, wf_wg_extract(c, whole, (uint32_t)at));
    return index_value(c, whole, index);
}

static wf_wg_value select_part(wf_wg_compiler *c, wf_wg_value whole, uint32_t index) {
    return whole.role == WF_WG_REFERENCE
               ? wf_wg_reference_part(c, whole, wf_wg_u32_id(c, index), index)
               : wf_wg_extract(c, whole, index);
}

/* Gives the number of components that the letters pick, or 0 if they are no swizzle. */
static uint32_t read_swizzle(const char *letters, uint32_t width, uint32_t picks[4]) {
    const char *alphabet = strchr("xyzw", *letters) ? "xyzw" : "rgba";
    uint32_t count = 0;
    for (; letters[count]; count++) {
        const char *found = memchr(alphabet, letters[count], width);
        if (!found || count == 4)
            return 0;
        picks[count] = (uint32_t)(found - alphabet);
    }
    return count;
}

static wf_wg_value swizzle(wf_wg_compiler *c, wf_wg_value vector, const uint32_t picks[4],
                           uint32_t count) {
    wf_wg_type *type = wf_wg_vector(c, vector.type->leaf, count);
    if (!vector.known) {
        const uint32_t operands[] = {vector.id, vector.id, picks[0], picks[1], picks[2], picks[3]};
        return wf_wg_instruction(c, SpvOpVectorShuffle, type, operands, 2 + (int)count);
    }
    wf_wg_value parts[4];
    for (uint32_t i = 0; i < 4; i++)
        parts[i] = wf_wg_extract(c, vector, picks[i]);
    return wf_wg_compose(c, type, parts);
}

wf_wg_value wf_wg_select_member(wf_wg_compiler *c, wf_wg_value whole, const wf_wg_name *name) {
    if (whole.type->kind == WF_WG_POINTER)
        whole = wf_wg_dereference(c, whole);
    const wf_wg_type *type = whole.type;
    for (uint32_t i = 0; type->kind == WF_WG_STRUCT && i < type->count; i++)
        if (type->members[i].name == name)
            return select_part(c, whole, i);
    uint32_t picks[4] = {0};
    const uint32_t count =
        type->kind == WF_WG_VECTOR ? read_swizzle(name->text, type->count, picks) : 0;
    if (count == 0)
        return wf_wg_fail(c, "%s has no member %s", wf_wg_type_name(c, type), name->text);
    return count == 1 ? select_part(c, whole, picks[0])
                      : swizzle(c, wf_wg_load(c, whole), picks, count);
}

wf_wg_value wf_wg_address_of(wf_wg_compiler *c, wf_wg_value reference) {
    if (reference.role != WF_WG_REFERENCE)
        return wf_wg_fail(c, "only a variable, or one part of it, has an address");
    const wf_wg_place *place = reference.place;
    if (place->outer &&
        (place->outer->type->kind == WF_WG_VECTOR || place->outer->type->kind == WF_WG_COOPERATIVE))
        return wf_wg_fail(c, "a component of %s has no address",
                          wf_wg_type_name(c, place->outer->type));
    return (wf_wg_value){wf_wg_pointer(c, place->variable->space, place->type), .place = place};
}

wf_wg_value wf_wg_dereference(wf_wg_compiler *c, wf_wg_value pointer) {
    if (pointer.type->kind != WF_WG_POINTER)
        return wf_wg_fail(c, "expected a pointer, but found %s", wf_wg_type_name(c, pointer.type));
    return (wf_wg_value){pointer.type->element, WF_WG_REFERENCE, .place = pointer.place};
}

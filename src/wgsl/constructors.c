/* Calling a type. */
#include "wgsl/values.h"

static wf_wg_value mismatch(wf_wg_compiler *c, const wf_wg_type *type, const wf_wg_value *arguments,
                            int count) {
    if (count == 1)
        return wf_wg_fail(c, "%s cannot be made from %s", wf_wg_type_name(c, type),
                          wf_wg_type_name(c, arguments[0].type));
    return wf_wg_fail(c, "%s cannot be made from these %d arguments", wf_wg_type_name(c, type),
                      count);
}

/* From one argument for each part. */
static wf_wg_value from_parts(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value *arguments,
                              int count) {
    if ((uint32_t)count != type->count)
        return mismatch(c, type, arguments, count);
    for (uint32_t i = 0; i < type->count; i++)
        arguments[i] = wf_wg_coerce(c, arguments[i], wf_wg_part_type(type, i));
    return wf_wg_compose(c, type, arguments);
}

static wf_wg_value make_vector(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_value *arguments,
                               int count) {
    if (count == 1 && wf_wg_is_scalar(arguments[0].type))
        return wf_wg_splat(c, wf_wg_coerce(c, arguments[0], type->element), type->count);
    wf_wg_value components[4];
    uint32_t filled = 0;
    for (int i = 0; i < count; i++) {
        const uint32_t width = wf_wg_width(arguments[i].type);
        if (width == 0 || filled + width > type->count)
            return mismatch(c, type, arguments, count);
        for (uint32_t k = 0; k < width; k++)
            components[filled++] =
                wf_wg_coerce(c, wf_wg_extract(c, arguments[i], k), type->element);
    }
    if (filled != type->count)
        return mismatch(c, type, arguments, count);
    return wf_wg_compose(c, type, components);
}

static wf_wg_value make_matrix(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value *arguments,
                               int count) {
    const uint32_t rows = type->element->count;
    if ((uint32_t)count != type->count * rows)
        return from_parts(c, type, arguments, count);
    wf_wg_value columns[4];
    for (size_t i = 0; i < type->count; i++)
        columns[i] = from_parts(c, type->element, &arguments[i * rows], (int)rows);
    return wf_wg_compose(c, type, columns);
}

static wf_wg_value make_cooperative(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value argument) {
    const wf_wg_type *from = argument.type;
    if (from->kind != WF_WG_COOPERATIVE) {
        wf_wg_type *given = type->leaf == WF_WG_BF16 ? wf_wg_scalar(c, WF_WG_F32) : type->element;
        return WF_WG_APPLY(c, SpvOpCompositeConstruct, type,
                           wf_wg_convert(c, wf_wg_coerce(c, argument, given), type->leaf));
    }
    const SpvOp op = from->leaf == type->leaf ? SpvOpCooperativeMatrixConvertNV
                                              : wf_wg_conversion(from->leaf, type->leaf);
    const bool changes_use = from->use != type->use;
    if (from->count != type->count || from->rows != type->rows ||
        (changes_use && (from->use != WF_WG_RESULT || op == SpvOpBitcast)))
        return mismatch(c, type, &argument, 1);
    if (changes_use) {
        if (wf_wg_require(c, WF_WG_ENABLE_MATRIX_MATH, "changing a subgroup matrix's use"))
            wf_wg_use_feature(c, WF_WGSL_MATRIX_MATH);
        wf_wg_capability(c, SpvCapabilityCooperativeMatrixConversionsNV);
    } else {
        wf_wg_require(c, WF_WG_ENABLE_MATRIX_ELEMENTS, "converting a subgroup matrix");
    }
    return WF_WG_APPLY(c, op, type, argument);
}

/* Whether the two are scalars, vectors or matrices that differ in their numbers at most. */
static bool is_same_shape(wf_wg_compiler *c, wf_wg_type *from, const wf_wg_type *to) {
    return (wf_wg_width(to) || to->kind == WF_WG_MATRIX) &&
           wf_wg_with_leaf(c, from, to->leaf) == to;
}

wf_wg_value wf_wg_construct(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value *arguments,
                            int count) {
    if (!wf_wg_is_constructible(type))
        return wf_wg_fail(c, "%s has no constructor", wf_wg_type_name(c, type));
    if (count == 0)
        return wf_wg_zero_of(c, type);
    if (count == 1 && is_same_shape(c, arguments[0].type, type))
        return wf_wg_convert(c, arguments[0], type->leaf);
    if (type->kind == WF_WG_VECTOR)
        return make_vector(c, type, arguments, count);
    if (type->kind == WF_WG_MATRIX)
        return make_matrix(c, type, arguments, count);
    if (type->kind == WF_WG_ARRAY || type->kind == WF_WG_STRUCT)
        return from_parts(c, type, arguments, count);
    if (type->kind == WF_WG_COOPERATIVE && count == 1)
        return arguments[0].type == type ? arguments[0] : make_cooperative(c, type, arguments[0]);
    return mismatch(c, type, arguments, count);
}

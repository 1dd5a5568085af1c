#include "wgsl/types.h"

#include <string.h>

#include "base/size.h"
#include "wgsl/compiler.h"

static const struct {
    const char *name;
    uint32_t size;
    unsigned traits;
} scalars[WF_WG_VECTOR] = {
    [WF_WG_VOID] = {"no value", 1, WF_WG_UNSTORABLE},
    [WF_WG_BOOL] = {"bool", 4, WF_WG_HOLDS_BOOL},
    [WF_WG_ABSTRACT_INT] = {"abstract-int", 4},
    [WF_WG_I32] = {"i32", 4},
    [WF_WG_U32] = {"u32", 4},
    [WF_WG_ABSTRACT_FLOAT] = {"abstract-float", 4},
    [WF_WG_F32] = {"f32", 4},
    [WF_WG_F16] = {"f16", 2, WF_WG_HOLDS_F16},
    [WF_WG_F64] = {"f64", 8},
    [WF_WG_BF16] = {"bf16", 2, WF_WG_UNSTORABLE},
};

void wf_wg_begin_types(wf_wg_compiler *c) {
    for (wf_wg_kind kind = WF_WG_VOID; kind < WF_WG_VECTOR; kind++)
        c->scalars[kind] = (wf_wg_type){.kind = kind,
                                        .leaf = kind,
                                        .element = &c->scalars[kind],
                                        .name = scalars[kind].name,
                                        .size = scalars[kind].size,
                                        .alignment = scalars[kind].size,
                                        .traits = scalars[kind].traits};
}

wf_wg_type *wf_wg_scalar(wf_wg_compiler *c, wf_wg_kind kind) {
    return &c->scalars[kind];
}

uint32_t wf_wg_stride(const wf_wg_type *element) {
    return (uint32_t)wf_round_up(element->size, element->alignment);
}

static void set_size(wf_wg_compiler *c, wf_wg_type *type, int64_t size) {
    if (size > INT32_MAX)
        wf_wg_past_limit(c, "bytes in a type", INT32_MAX);
    else if (type->depth > WF_WG_MAX_TYPE_DEPTH)
        wf_wg_past_limit(c, "levels in a type", WF_WG_MAX_TYPE_DEPTH);
    else
        type->size = (uint32_t)size;
}

/* The one type that is like `wanted`, of which the caller sets what tells it from others. */
static wf_wg_type *intern(wf_wg_compiler *c, wf_wg_type wanted) {
    const wf_wg_type *element = wanted.element;
    const uintptr_t key[] = {(uintptr_t)element, wanted.kind | wanted.use << 8 | wanted.space << 16,
                             wanted.count, wanted.rows};
    const int place = wf_table_get(&c->type_table, key, sizeof key);
    if (place != WF_NOWHERE)
        return c->types.items[place];
    wanted.leaf =
        wanted.kind == WF_WG_POINTER || wanted.kind == WF_WG_ATOMIC ? WF_WG_VOID : element->leaf;
    if (wanted.kind != WF_WG_COOPERATIVE)
        wanted.traits |= element->traits;
    wanted.depth = element->depth + 1;
    wanted.alignment = element->alignment;
    if (wanted.kind == WF_WG_VECTOR)
        wanted.alignment *= wanted.count == 2 ? 2 : 4;
    const bool repeats = wanted.count > 0 && wanted.kind != WF_WG_COOPERATIVE;
    set_size(c, &wanted, (int64_t)wf_wg_stride(element) * (repeats ? wanted.count : 1));
    wf_wg_type *type = c->status ? NULL : WF_WG_NEW(c, wf_wg_type, 1);
    if (!type || !WF_WG_PUSH(c, &c->types, type))
        return wf_wg_scalar(c, WF_WG_VOID);
    *type = wanted;
    wf_wg_remember(c, &c->type_table, key, sizeof key, c->types.count - 1);
    return type;
}

wf_wg_type *wf_wg_vector(wf_wg_compiler *c, wf_wg_kind leaf, uint32_t count) {
    wf_wg_type *scalar = wf_wg_scalar(c, leaf);
    return count == 1 ? scalar
                      : intern(c, (wf_wg_type){WF_WG_VECTOR, .element = scalar, .count = count});
}

wf_wg_type *wf_wg_matrix(wf_wg_compiler *c, wf_wg_kind leaf, uint32_t columns, uint32_t rows) {
    return intern(
        c, (wf_wg_type){WF_WG_MATRIX, .element = wf_wg_vector(c, leaf, rows), .count = columns});
}

wf_wg_type *wf_wg_array(wf_wg_compiler *c, wf_wg_type *element, uint32_t count) {
    if (element->traits & (WF_WG_UNSIZED | WF_WG_UNSTORABLE))
        return wf_wg_fail(c, "an array cannot hold %s", wf_wg_type_name(c, element)).type;
    return intern(c, (wf_wg_type){WF_WG_ARRAY, .element = element, .count = count,
                                  .traits = count ? 0 : WF_WG_UNSIZED});
}

wf_wg_type *wf_wg_atomic(wf_wg_compiler *c, wf_wg_kind leaf) {
    return intern(c, (wf_wg_type){WF_WG_ATOMIC, .element = wf_wg_scalar(c, leaf),
                                  .traits = WF_WG_HOLDS_ATOMIC});
}

wf_wg_type *wf_wg_pointer(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *element) {
    return intern(c, (wf_wg_type){WF_WG_POINTER, .element = element, .space = space,
                                  .traits = WF_WG_UNSTORABLE});
}

wf_wg_type *wf_wg_cooperative(wf_wg_compiler *c, wf_wg_use use, wf_wg_kind leaf, uint32_t columns,
                              uint32_t rows) {
    return intern(c, (wf_wg_type){WF_WG_COOPERATIVE, .element = wf_wg_scalar(c, leaf),
                                  .count = columns, .rows = rows, .use = use,
                                  .traits = WF_WG_HOLDS_COOPERATIVE});
}

wf_wg_type *wf_wg_begin_struct(wf_wg_compiler *c, const char *name, int count) {
    wf_wg_type *type = WF_WG_NEW(c, wf_wg_type, 1);
    wf_wg_member *members = WF_WG_NEW(c, wf_wg_member, count);
    if (!type || !members)
        return NULL;
    *type = (wf_wg_type){WF_WG_STRUCT, .element = wf_wg_scalar(c, WF_WG_VOID), .name = name,
                         .members = members, .alignment = 1};
    return type;
}

void wf_wg_add_member(wf_wg_compiler *c, wf_wg_type *type, wf_wg_member member, uint32_t alignment,
                      uint32_t size) {
    alignment = alignment ? alignment : member.type->alignment;
    const int64_t offset =
        wf_round_up(type->count ? type->members[type->count - 1].end : 0, alignment);
    const int64_t end = offset + (size ? size : member.type->size);
    member.offset = (uint32_t)offset;
    member.end = (uint32_t)end;
    type->members[type->count++] = member;
    type->traits |= member.type->traits;
    type->depth = (int)wf_max(type->depth, member.type->depth + 1);
    type->alignment = (uint32_t)wf_max(type->alignment, alignment);
    set_size(c, type, wf_round_up(end, type->alignment));
}

wf_wg_type *wf_wg_pair(wf_wg_compiler *c, const char *const names[2], wf_wg_type *first,
                       wf_wg_type *second) {
    wf_wg_type *const key[] = {first, second};
    const int place = wf_table_get(&c->type_table, key, sizeof key);
    if (place != WF_NOWHERE)
        return c->types.items[place];
    wf_wg_type *type =
        wf_wg_begin_struct(c, wf_format(&c->arena, "{%s, %s}", names[0], names[1]), 2);
    if (!type || !WF_WG_PUSH(c, &c->types, type))
        return wf_wg_scalar(c, WF_WG_VOID);
    for (int i = 0; i < 2; i++)
        wf_wg_add_member(c, type,
                         (wf_wg_member){wf_wg_intern(c, names[i], strlen(names[i])), key[i]}, 0, 0);
    wf_wg_remember(c, &c->type_table, key, sizeof key, c->types.count - 1);
    return type;
}

wf_wg_type *wf_wg_with_leaf(wf_wg_compiler *c, wf_wg_type *type, wf_wg_kind leaf) {
    if (type->leaf == leaf || type->leaf == WF_WG_VOID || type->kind == WF_WG_COOPERATIVE)
        return type;
    if (wf_wg_is_scalar(type))
        return wf_wg_scalar(c, leaf);
    return intern(c, (wf_wg_type){type->kind, .element = wf_wg_with_leaf(c, type->element, leaf),
                                  .count = type->count, .traits = type->traits & WF_WG_UNSIZED});
}

wf_wg_type *wf_wg_concrete_type(wf_wg_compiler *c, wf_wg_type *type) {
    if (!wf_wg_is_abstract(type->leaf))
        return type;
    return wf_wg_with_leaf(c, type, type->leaf == WF_WG_ABSTRACT_INT ? WF_WG_I32 : WF_WG_F32);
}

bool wf_wg_converts(wf_wg_kind from, wf_wg_kind to) {
    return from == to || (wf_wg_is_abstract(from) && to > from && to <= WF_WG_F64);
}

wf_wg_kind wf_wg_common_leaf(wf_wg_kind a, wf_wg_kind b) {
    return wf_wg_converts(a, b) ? b : wf_wg_converts(b, a) ? a : WF_WG_VOID;
}

const char *wf_wg_space_name(wf_wg_space space) {
    static const char *const names[] = {"function", "private", "workgroup",
                                        "uniform",  "storage", "storage"};
    return names[space];
}

const char *wf_wg_type_name(wf_wg_compiler *c, const wf_wg_type *type) {
    static const char *const uses[] = {"left", "right", "result"};
    if (type->name)
        return type->name;
    wf_arena *arena = &c->arena;
    const char *element = wf_wg_type_name(c, type->element);
    switch (type->kind) {
    case WF_WG_VECTOR:
        return wf_format(arena, "vec%u<%s>", type->count, element);
    case WF_WG_MATRIX:
        return wf_format(arena, "mat%ux%u<%s>", type->count, type->element->count,
                         scalars[type->leaf].name);
    case WF_WG_ATOMIC:
        return wf_format(arena, "atomic<%s>", element);
    case WF_WG_POINTER:
        return wf_format(arena, "ptr<%s, %s%s>", wf_wg_space_name(type->space), element,
                         type->space == WF_WG_STORAGE ? ", read_write" : "");
    case WF_WG_COOPERATIVE:
        return wf_format(arena, "subgroup_matrix_%s<%s, %u, %u>", uses[type->use], element,
                         type->count, type->rows);
    default:
        return type->count ? wf_format(arena, "array<%s, %u>", element, type->count)
                           : wf_format(arena, "array<%s>", element);
    }
}

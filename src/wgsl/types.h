/* WGSL's types, their layout in memory, and their automatic conversions. */
#ifndef WF_WGSL_TYPES_H
#define WF_WGSL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct wf_wg_compiler wf_wg_compiler;
typedef struct wf_wg_name wf_wg_name;

typedef enum wf_wg_kind {
    WF_WG_VOID, /* also the type of whatever has failed */
    WF_WG_BOOL,
    WF_WG_ABSTRACT_INT,
    WF_WG_I32,
    WF_WG_U32,
    WF_WG_ABSTRACT_FLOAT,
    WF_WG_F32,
    WF_WG_F16,
    WF_WG_F64,
    WF_WG_BF16,
    WF_WG_VECTOR,
    WF_WG_MATRIX,
    WF_WG_ARRAY,
    WF_WG_STRUCT,
    WF_WG_ATOMIC,
    WF_WG_POINTER,
    WF_WG_COOPERATIVE /* a subgroup's matrix */
} wf_wg_kind;

typedef enum wf_wg_space {
    WF_WG_FUNCTION,
    WF_WG_PRIVATE,
    WF_WG_WORKGROUP,
    WF_WG_UNIFORM,
    WF_WG_STORAGE_READ,
    WF_WG_STORAGE
} wf_wg_space;

/* The order is SPIR-V's. */
typedef enum wf_wg_use {
    WF_WG_LEFT,
    WF_WG_RIGHT,
    WF_WG_RESULT
} wf_wg_use;

/* What a type is or holds, as bits. */
enum {
    WF_WG_HOLDS_BOOL = 1 << 0,
    WF_WG_HOLDS_F16 = 1 << 1,
    WF_WG_HOLDS_ATOMIC = 1 << 2,
    WF_WG_HOLDS_COOPERATIVE = 1 << 3,
    WF_WG_UNSIZED = 1 << 4,
    WF_WG_UNSTORABLE = 1 << 5
};

typedef struct wf_wg_member {
    const wf_wg_name *name;
    struct wf_wg_type *type;
    uint32_t offset, end;
    const struct wf_wg_node *node;
} wf_wg_member;

/* There is one of each, so types compare as pointers. */
typedef struct wf_wg_type {
    wf_wg_kind kind;
    wf_wg_kind leaf;            /* the scalar in a vector, a matrix or an array of them */
    struct wf_wg_type *element; /* a matrix's is its column, and a scalar's is itself */
    uint32_t count; /* of elements, columns or members; 0 in an array of no fixed length */
    uint32_t rows;  /* of a cooperative matrix */
    wf_wg_use use;
    wf_wg_space space; /* of a pointer */
    const char *name;
    wf_wg_member *members;
    uint32_t size, alignment; /* an array of no fixed length counts one element */
    unsigned traits;
    int depth;
    uint32_t ids[2]; /* in SPIR-V: plain, and with its layout */
} wf_wg_type;

void wf_wg_begin_types(wf_wg_compiler *c);

/* These give the void type if they fail. A vector of one is a scalar. */
wf_wg_type *wf_wg_scalar(wf_wg_compiler *c, wf_wg_kind kind);
wf_wg_type *wf_wg_vector(wf_wg_compiler *c, wf_wg_kind leaf, uint32_t count);
wf_wg_type *wf_wg_matrix(wf_wg_compiler *c, wf_wg_kind leaf, uint32_t columns, uint32_t rows);
wf_wg_type *wf_wg_array(wf_wg_compiler *c, wf_wg_type *element, uint32_t count);
wf_wg_type *wf_wg_atomic(wf_wg_compiler *c, wf_wg_kind leaf);
wf_wg_type *wf_wg_pointer(wf_wg_compiler *c, wf_wg_space space, wf_wg_type *element);
wf_wg_type *wf_wg_cooperative(wf_wg_compiler *c, wf_wg_use use, wf_wg_kind leaf, uint32_t columns,
                              uint32_t rows);
/* What frexp, modf or a compare-exchange gives. */
wf_wg_type *wf_wg_pair(wf_wg_compiler *c, const char *const names[2], wf_wg_type *first,
                       wf_wg_type *second);

/* A struct with room for `count` members, or NULL. Add each, with 0 for an alignment or a size that
 * is its type's. */
wf_wg_type *wf_wg_begin_struct(wf_wg_compiler *c, const char *name, int count);
void wf_wg_add_member(wf_wg_compiler *c, wf_wg_type *type, wf_wg_member member, uint32_t alignment,
                      uint32_t size);

/* The same shape, of another scalar. */
wf_wg_type *wf_wg_with_leaf(wf_wg_compiler *c, wf_wg_type *type, wf_wg_kind leaf);
/* With i32 or f32 in place of an abstract number. */
wf_wg_type *wf_wg_concrete_type(wf_wg_compiler *c, wf_wg_type *type);
/* Whether WGSL converts the one to the other by itself. */
bool wf_wg_converts(wf_wg_kind from, wf_wg_kind to);
/* The one of the two that the other converts to, or WF_WG_VOID. */
wf_wg_kind wf_wg_common_leaf(wf_wg_kind a, wf_wg_kind b);

uint32_t wf_wg_stride(const wf_wg_type *element);
const char *wf_wg_type_name(wf_wg_compiler *c, const wf_wg_type *type);
const char *wf_wg_space_name(wf_wg_space space);

static inline bool wf_wg_is_integer(wf_wg_kind kind) {
    return kind >= WF_WG_ABSTRACT_INT && kind <= WF_WG_U32;
}

static inline bool wf_wg_is_float(wf_wg_kind kind) {
    return kind >= WF_WG_ABSTRACT_FLOAT && kind <= WF_WG_BF16;
}

static inline bool wf_wg_is_abstract(wf_wg_kind kind) {
    return kind == WF_WG_ABSTRACT_INT || kind == WF_WG_ABSTRACT_FLOAT;
}

static inline bool wf_wg_is_scalar(const wf_wg_type *type) {
    return type->kind >= WF_WG_BOOL && type->kind <= WF_WG_BF16;
}

/* The components of a scalar or a vector; 0 for any other type. */
static inline uint32_t wf_wg_width(const wf_wg_type *type) {
    return type->kind == WF_WG_VECTOR ? type->count : wf_wg_is_scalar(type);
}

/* Whether its values can be made, loaded, stored and passed. */
static inline bool wf_wg_is_constructible(const wf_wg_type *type) {
    return !(type->traits & (WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED | WF_WG_UNSTORABLE));
}

static inline bool wf_wg_is_buffer(wf_wg_space space) {
    return space >= WF_WG_UNIFORM;
}

static inline wf_wg_type *wf_wg_part_type(const wf_wg_type *type, uint32_t index) {
    return type->kind == WF_WG_STRUCT ? type->members[index].type : type->element;
}

#endif

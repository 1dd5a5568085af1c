/* The builtin functions, as tables of their signatures and instructions. */
#ifndef WF_WGSL_BUILTINS_BUILTINS_H
#define WF_WGSL_BUILTINS_BUILTINS_H

#include "wgsl/values.h"

/* What a signature's type T may be: a set of scalars, and a set of shapes. */
enum {
    WF_WG_OF_BOOL = 1 << WF_WG_BOOL,
    WF_WG_OF_I32 = 1 << WF_WG_I32,
    WF_WG_OF_U32 = 1 << WF_WG_U32,
    WF_WG_OF_F32 = 1 << WF_WG_F32,
    WF_WG_OF_WORDS = WF_WG_OF_I32 | WF_WG_OF_U32,
    WF_WG_OF_SHORT_FLOATS = 1 << WF_WG_ABSTRACT_FLOAT | WF_WG_OF_F32 | 1 << WF_WG_F16,
    WF_WG_OF_FLOATS = WF_WG_OF_SHORT_FLOATS | 1 << WF_WG_F64,
    WF_WG_OF_SIGNED = WF_WG_OF_FLOATS | 1 << WF_WG_ABSTRACT_INT | WF_WG_OF_I32,
    WF_WG_OF_NUMBERS = WF_WG_OF_SIGNED | WF_WG_OF_U32,

    /* With none of these, it is a scalar or any vector. */
    WF_WG_AS_MATRIX = 1 << 16,
    WF_WG_AS_SCALAR = WF_WG_AS_MATRIX << 1,
    WF_WG_AS_VEC2 = WF_WG_AS_MATRIX << 2,
    WF_WG_AS_VEC3 = WF_WG_AS_MATRIX << 3,
    WF_WG_AS_VEC4 = WF_WG_AS_MATRIX << 4,
    WF_WG_AS_VECTOR = WF_WG_AS_VEC2 | WF_WG_AS_VEC3 | WF_WG_AS_VEC4
};

typedef struct wf_wg_call {
    const struct wf_wg_builtin *builtin;
    const wf_wg_value *templates;
    wf_wg_value *arguments;
    int template_count, count;
    /* From the signature: */
    wf_wg_type *type, *result;
    uint32_t op;
} wf_wg_call;

/* A signature is a letter for the result, a colon, and a letter for each parameter:
 *
 *   T  the type T                   b  bool           2  vec2f     A  a pointer to an atomic T
 *   S  T's scalar                   i  i32            4  vec4f     n  i32 or u32, given as u32
 *   M  T or its scalar, given as T  u  u32            V  vec4i     ?  whatever `emit` takes
 *   C  bool, or T's shape of it     I  T's shape of   U  vec4u     -  no result
 *                                      i32
 *
 * A "<" before it stands for each template argument, which `emit` checks. */
typedef struct wf_wg_builtin {
    const char *name, *signature;
    unsigned domain;
    uint32_t ops[3]; /* for floats, signed and unsigned integers; one alone is for all */
    wf_wg_value (*emit)(wf_wg_compiler *c,
                        const wf_wg_call *call); /* NULL to apply the operation */
    uint32_t detail;                             /* for `emit` */
} wf_wg_builtin;

/* Each ends with a row that has no name. */
extern const wf_wg_builtin wf_wg_numeric_builtins[], wf_wg_bit_builtins[],
    wf_wg_collective_builtins[], wf_wg_cooperative_builtins[];

/* NULL if there is none of this name. */
const wf_wg_builtin *wf_wg_find_builtin(wf_wg_name *name);
wf_wg_value wf_wg_call_builtin(wf_wg_compiler *c, wf_wg_call *call);

/* Fails, and names the types of the arguments. */
wf_wg_value wf_wg_no_overload(wf_wg_compiler *c, const wf_wg_call *call);

#endif

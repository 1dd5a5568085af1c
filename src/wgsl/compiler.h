/* The state of one compilation. The source becomes tokens and then a tree, and one walk of the tree
 * checks it, folds its constants and writes SPIR-V.
 *
 * The first failure sticks in `status`. After it, each function gives a harmless result of the void
 * type, so a caller checks only before it loops or looks inside a result. */
#ifndef WF_WGSL_COMPILER_H
#define WF_WGSL_COMPILER_H

#include "base/table.h"
#include "wgsl/syntax.h"
#include "wgsl/wgsl.h"

/* docs/wgsl.md lists these. */
enum {
    WF_WG_MAX_SOURCE_BYTES = 16 << 20,
    WF_WG_MAX_MODULE_WORDS = 16 << 20,
    WF_WG_MAX_NESTING = 256, /* of statements and expressions together */
    WF_WG_MAX_ELSE_IFS = 512,
    WF_WG_MAX_TYPE_DEPTH = 32,
    WF_WG_MAX_MEMBERS = 1023,
    WF_WG_MAX_PARAMETERS = 255,
    WF_WG_MAX_LIST = 16383, /* arguments of a constructor, or cases of a switch */
    WF_WG_MAX_CONSTANT_BYTES = 256 << 10,
    WF_WG_MAX_POINTER_VARIANTS = 1024
};

/* What `enable` turns on, as bits. */
enum {
    WF_WG_ENABLE_F16 = 1 << 0,
    WF_WG_ENABLE_SUBGROUPS = 1 << 1,
    WF_WG_ENABLE_MATRICES = 1 << 2,
    WF_WG_ENABLE_BF16 = 1 << 3,
    WF_WG_ENABLE_MATRIX_ELEMENTS = 1 << 4,
    WF_WG_ENABLE_MATRIX_MATH = 1 << 5,
    WF_WG_ENABLE_LOOP_HINTS = 1 << 6
};

/* A value that is known while compiling. One that is all zeros is the zero of any type. */
typedef struct wf_wg_constant {
    int64_t integer; /* or a bool */
    double real;
    const struct wf_wg_constant *parts;
} wf_wg_constant;

typedef struct wf_wg_variable {
    wf_wg_type *type;
    wf_wg_space space;
    uint32_t id; /* a global has none until it is used */
    uint32_t group, binding;
    const wf_wg_constant *initial; /* of a private one */
} wf_wg_variable;

/* A variable, or a part of another place. */
typedef struct wf_wg_place {
    wf_wg_variable *variable;
    const struct wf_wg_place *outer;
    wf_wg_type *type;
    uint32_t index;  /* the id of a u32 */
    uint32_t member; /* its value, in a struct */
    int depth;
} wf_wg_place;

typedef enum wf_wg_role {
    WF_WG_VALUE,
    WF_WG_REFERENCE,
    WF_WG_TYPE,
    WF_WG_WORD /* such as `workgroup` or `row_major` */
} wf_wg_role;

/* What an expression gives. */
typedef struct wf_wg_value {
    wf_wg_type *type;
    wf_wg_role role;
    uint32_t id;
    const wf_wg_constant *known; /* in place of an id */
    union {
        const wf_wg_place *place; /* of a reference or a pointer */
        const wf_wg_name *word;
    };
} wf_wg_value;

/* A declaration at the top of the module. */
typedef struct wf_wg_global {
    const wf_wg_node *node;
    WF_LIST(const wf_wg_node *)
    needs; /* the identifiers that it uses; in a function, its callees */
    int visited;
    wf_wg_value value; /* a function's has the type of its result */
    wf_wg_type **parameters;
    int parameter_count;
    bool checked; /* a function's body */
} wf_wg_global;

/* A function of SPIR-V. One that takes pointers has a variant for each shape of their places. */
typedef struct wf_wg_variant {
    wf_wg_global *function;
    const wf_wg_value *arguments;
    uint32_t id;
} wf_wg_variant;

typedef struct wf_wg_local {
    wf_wg_name *name;
    wf_wg_value value;
    int shadowed;
    bool skipped; /* by a continue, so the continuing block cannot use it */
} wf_wg_local;

typedef WF_LIST(uint32_t) wf_wg_words;

/* The module's sections. */
typedef struct wf_wg_module {
    wf_wg_words capabilities, interface, decorations, declarations, functions;
    wf_wg_words variables, code; /* of the function at hand */
    uint32_t last_id;
    uint32_t block;                    /* the open one's label; 0 where no code can run */
    wf_table declared;                 /* ids by their instruction */
    uint32_t combiners[2][WF_WG_BF16]; /* of the reductions of cooperative matrices */
    uint32_t features;
    bool finished; /* what is written from now on is only checked */
    uint32_t workgroup_size[3];
    uint64_t workgroup_bytes;
    WF_LIST(wf_wgsl_binding) bindings;
} wf_wg_module;

struct wf_wg_compiler {
    const char *source;
    const wf_wgsl_options *options;
    wf_arena arena;
    weft_status status;
    uint32_t at; /* the place in the source that a failure names */
    unsigned enabled;
    bool shares_storage; /* between a workgroup's invocations, through storageBarrier */

    WF_LIST(wf_wg_name *) names;
    wf_table name_table;
    WF_LIST(wf_wg_token) tokens;
    int next_token, depth, else_ifs;
    wf_wg_name spare_name; /* these two stand in after a failure */
    wf_wg_node spare_node;

    wf_wg_type scalars[WF_WG_VECTOR];
    WF_LIST(wf_wg_type *) types;
    wf_table type_table;

    WF_LIST(wf_wg_global *) globals;
    wf_wg_global *declaring; /* while parsing */
    WF_LIST(wf_wg_variant) variants;
    wf_table variant_table;

    wf_wg_global *function; /* NULL outside of one, where all is constant */
    WF_LIST(wf_wg_local) locals;
    int scope; /* its first local */
    struct wf_wg_exits *exits;
    int unevaluated; /* inside the right side of && or ||, where the left is constant and decides */

    bool wants_constant; /* in the value of a const */

    wf_wg_module module;
};

/* These fail at c->at. The first is for invalid WGSL, and the second for what this compiler lacks.
 */
wf_wg_value wf_wg_fail(wf_wg_compiler *c, const char *format, ...) WF_PRINTF(2, 3);
wf_wg_value wf_wg_refuse(wf_wg_compiler *c, const char *format, ...) WF_PRINTF(2, 3);
wf_wg_value wf_wg_past_limit(wf_wg_compiler *c, const char *what, int limit);

/* Gives `succeeded`, and fails for lack of memory if it is false. */
bool wf_wg_allocated(wf_wg_compiler *c, bool succeeded);
void *wf_wg_allocate(wf_wg_compiler *c, size_t count, size_t size);
#define WF_WG_NEW(c, type, count) ((type *)wf_wg_allocate(c, (size_t)(count), sizeof(type)))
#define WF_WG_PUSH(c, list, ...) wf_wg_allocated(c, WF_PUSH(&(c)->arena, list, __VA_ARGS__))
/* Enters a copy of the key in the table. */
bool wf_wg_remember(wf_wg_compiler *c, wf_table *table, const void *key, size_t size, int place);

/* Handles a name in an `enable` directive. */
void wf_wg_enable(wf_wg_compiler *c, const char *name);
/* Fails unless the shader has enabled the extension, which `what` needs. */
bool wf_wg_require(wf_wg_compiler *c, unsigned extension, const char *what);
/* Notes that the module uses a feature, and fails if the device lacks it. */
void wf_wg_use_feature(wf_wg_compiler *c, wf_wgsl_feature feature);

static inline wf_wg_value wf_wg_nothing(wf_wg_compiler *c) {
    return (wf_wg_value){.type = &c->scalars[WF_WG_VOID]};
}

#endif

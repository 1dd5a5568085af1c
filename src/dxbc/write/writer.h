/* The WGSL writer. It cannot fail: the passes have refused all that it could not write, and
 * running out of memory is checked once at the end. */
#ifndef WF_DXBC_WRITE_WRITER_H
#define WF_DXBC_WRITE_WRITER_H

#include "dxbc/names.h"
#include "dxbc/shader.h"

/* How tightly an expression's outermost operator binds. */
typedef enum wf_dx_binding {
    BINDS_LOOSELY, /* shifts, comparisons and bitwise operators, which WGSL will not mix */
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_PREFIX,
    BINDS_TIGHTLY
} wf_dx_binding;

/* A WGSL expression. */
typedef struct wf_dx_value {
    const char *text;
    wf_dx_type type;
    int width;
    wf_dx_binding binds;
    bool constant; /* the compiler evaluates it, and rejects overflow and division by zero */
} wf_dx_value;

/* One lane: a component of a value, or known bits if the value has no text. */
typedef struct wf_dx_atom {
    wf_dx_value whole;
    int component;
    uint32_t bits;
    bool changes;  /* a later statement can change it */
    bool computed; /* it is work, which should not be repeated */
} wf_dx_atom;

/* Functions with Direct3D's edge behaviour, written at the end of a module that calls them. */
typedef enum wf_dx_helper {
    HELPER_FLOAT,
    HELPER_IS_NAN,
    HELPER_MIN,
    HELPER_MAX,
    HELPER_SATURATE,
    HELPER_FTOI,
    HELPER_FTOU,
    HELPER_UDIV,
    HELPER_UREM,
    HELPER_UMUL_HIGH,
    HELPER_IMUL_HIGH,
    HELPER_UBFE,
    HELPER_IBFE,
    HELPER_BFI,
    HELPER_FIRSTBIT_HI,
    HELPER_FIRSTBIT_SHI,
    HELPER_MSAD,
    HELPER_TO_HALF,
    HELPER_FROM_HALF,
    HELPER_FRACTION,
    HELPER_AGREE,
    HELPER_COUNT
} wf_dx_helper;

/* The functions that a resource can have, besides one for each atomic operation. */
typedef enum wf_dx_accessor {
    ACCESSOR_LOAD,
    ACCESSOR_STORE,
    ACCESSOR_SIZE,
    ACCESSOR_RANGE,
    ACCESSOR_FIRST_ATOMIC,
    ACCESSOR_COUNT = ACCESSOR_FIRST_ATOMIC + 10
} wf_dx_accessor;

/* A result that is computed but not yet assigned. */
typedef struct wf_dx_result {
    const wf_dx_operand *target;
    unsigned lanes;
    wf_dx_value value;
} wf_dx_result;

typedef struct wf_dx_writer {
    wf_arena *arena;
    wf_text code, helpers;
    uint32_t line_count;
    wf_dx_names globals;
    bool has_helper[HELPER_COUNT][LANE_COUNT + 1];

    /* Of the present shader. */
    wf_dx_shader *shader;
    const char *output_type, *parameters, *arguments;
    const char **function_names;
    int *versions; /* of each register: how many variables are named after it */
    int temporary_count;

    /* Of the present step. */
    const wf_dx_step *step;
    bool reads_changing;
    uint32_t chosen_resource, chosen_sampler; /* in their ranges */
    wf_dx_result results[2 * LANE_COUNT];
    int result_count;
} wf_dx_writer;

#define FORMAT(w, ...) wf_format((w)->arena, __VA_ARGS__)

/* The arguments of a call, as an array and its length. */
#define ARGUMENTS(...)                                                                             \
    (wf_dx_value[]){__VA_ARGS__}, (int)(sizeof((wf_dx_value[]){__VA_ARGS__}) / sizeof(wf_dx_value))

/* module.c */
weft_status wf_dx_write_module(wf_arena *arena, wf_dx_shader *shaders, int count, wf_text *wgsl);

/* lines.c */
enum {
    MOST_WGSL_SIZE = 32 * 1024 * 1024
};
void wf_dx_line(wf_dx_writer *w, const char *format, ...) WF_PRINTF(2, 3);
void wf_dx_start_part(wf_dx_writer *w);    /* after one blank line */
bool wf_dx_is_full(const wf_dx_writer *w); /* it has run out of memory or passed the limit */
const char *wf_dx_type_name(wf_dx_type type, int width);

/* interface.c */
void wf_dx_declare_interface(wf_dx_writer *w);
void wf_dx_open_entry_point(wf_dx_writer *w);
void wf_dx_write_return(wf_dx_writer *w);

/* flow.c */
void wf_dx_write_steps(wf_dx_writer *w, const wf_dx_function *function);

/* values.c: expressions. */
wf_dx_value wf_dx_named(const char *text, wf_dx_type type, int width);
wf_dx_value wf_dx_literals(wf_dx_writer *w, const uint32_t *bits, int count, wf_dx_type type);
wf_dx_value wf_dx_splat(wf_dx_writer *w, uint32_t bits, int width, wf_dx_type type);
wf_dx_value wf_dx_uint(wf_dx_writer *w, uint32_t value);
wf_dx_value wf_dx_prefix(wf_dx_writer *w, const char *sign, wf_dx_value value);
wf_dx_value wf_dx_binary(wf_dx_writer *w, wf_dx_value left, const char *sign, wf_dx_value right);
wf_dx_value wf_dx_call(wf_dx_writer *w, const char *function, wf_dx_type type, int width,
                       const wf_dx_value *arguments, int count);
/* A call whose result is like its first argument, and which must not be evaluated as a constant. */
wf_dx_value wf_dx_builtin(wf_dx_writer *w, const char *function, wf_dx_value *arguments, int count);
wf_dx_value wf_dx_call_helper(wf_dx_writer *w, wf_dx_helper which, const wf_dx_value *arguments,
                              int count);
wf_dx_value wf_dx_saturate(wf_dx_writer *w, wf_dx_value value);
wf_dx_value wf_dx_construct(wf_dx_writer *w, const wf_dx_value *parts, int count);
wf_dx_value wf_dx_select(wf_dx_writer *w, wf_dx_value no, wf_dx_value yes, wf_dx_value condition);
wf_dx_value wf_dx_widen(wf_dx_writer *w, wf_dx_value value, int width);
wf_dx_value wf_dx_swizzle(wf_dx_writer *w, wf_dx_value value, const int *components, int count);
wf_dx_value wf_dx_component(wf_dx_writer *w, wf_dx_value value, int component);
wf_dx_value wf_dx_reinterpret(wf_dx_writer *w, wf_dx_value value, wf_dx_type type); /* same bits */
wf_dx_value wf_dx_convert(wf_dx_writer *w, wf_dx_value value, wf_dx_type type); /* same number */
const char *wf_dx_new_temporary(wf_dx_writer *w);
wf_dx_value wf_dx_bind(wf_dx_writer *w, wf_dx_value value);     /* to a new `let` */
wf_dx_value wf_dx_reusable(wf_dx_writer *w, wf_dx_value value); /* bound, unless it is simple */

/* operands.c: reading sources and assigning results. `lanes` count after the swizzle. */
wf_dx_atom wf_dx_atom_of(wf_dx_writer *w, const wf_dx_operand *source, int lane);
wf_dx_value wf_dx_gather(wf_dx_writer *w, const wf_dx_atom *atoms, int count, wf_dx_type type);
wf_dx_value wf_dx_read(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                       wf_dx_type type);
/* The same, but a scalar if all the lanes are one value. */
wf_dx_value wf_dx_read_narrow(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                              wf_dx_type type);
bool wf_dx_read_known(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes, uint32_t *bits);
typedef wf_dx_value wf_dx_index_reader(wf_dx_writer *w, const wf_dx_index *index, uint32_t first);
wf_dx_index_reader wf_dx_read_index;
wf_dx_type wf_dx_held_type(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes);
int wf_dx_lane_groups(const wf_dx_operand *result, unsigned groups[LANE_COUNT]);
wf_dx_type wf_dx_target_type(const wf_dx_operand *result, unsigned lanes);
bool wf_dx_alias(wf_dx_writer *w, const wf_dx_operand *result, unsigned lanes,
                 const wf_dx_operand *source);
void wf_dx_assign_group(wf_dx_writer *w, const wf_dx_operand *result, unsigned lanes,
                        wf_dx_value value);
void wf_dx_assign(wf_dx_writer *w, const wf_dx_operand *result, wf_dx_value value);
void wf_dx_commit(wf_dx_writer *w);
void wf_dx_declare_variables(wf_dx_writer *w, wf_dx_variable *list);

/* arithmetic.c */
void wf_dx_write_arithmetic(wf_dx_writer *w);

/* helpers.c */
const char *wf_dx_helper_name(wf_dx_writer *w, wf_dx_helper which, int width);
wf_dx_type wf_dx_helper_type(wf_dx_helper which); /* of its result */

/* resources.c */
void wf_dx_declare_resources(wf_dx_writer *w);
void wf_dx_write_access(wf_dx_writer *w);

/* slots.c */
void wf_dx_declare_binding(wf_dx_writer *w, wf_dx_place place, const char *space, const char *name,
                           const char *type);
wf_dx_slot *wf_dx_chosen_slot(const wf_dx_writer *w, const wf_dx_operand *handle);
/* Names a resource's function. True if the caller must now write it to `helpers`. */
bool wf_dx_name_accessor(wf_dx_writer *w, wf_dx_slot *slot, int accessor, const char *verb,
                         const char **name);
/* The lanes of a four-lane value that the instruction's result takes, through the swizzle. */
wf_dx_value wf_dx_pick_result(wf_dx_writer *w, wf_dx_value value);

/* constants.c */
void wf_dx_declare_constants(wf_dx_writer *w, wf_dx_resource *resource);
/* An index is an operand too, so the caller reads it. */
wf_dx_atom wf_dx_constant_atom(wf_dx_writer *w, const wf_dx_operand *source, int lane,
                               wf_dx_index_reader *read_index);

/* textures.c, buffers.c and typed_buffers.c. Each access gives the value for the
 * result's lanes, or one with no text if it has written a statement. */
const char *wf_dx_texture_type(wf_dx_writer *w, const wf_dx_resource *texture);
wf_dx_value wf_dx_access_texture(wf_dx_writer *w, const wf_dx_operand *handle);
wf_dx_value wf_dx_missing_texel(wf_dx_writer *w, const wf_dx_resource *resource);
wf_dx_type wf_dx_word_type(const wf_dx_resource *buffer);
wf_dx_value wf_dx_access_buffer(wf_dx_writer *w, const wf_dx_operand *handle);
wf_dx_value wf_dx_element_count(wf_dx_writer *w, const wf_dx_resource *buffer, const char *name);
wf_dx_value wf_dx_access_typed_buffer(wf_dx_writer *w, const wf_dx_operand *handle);

#endif

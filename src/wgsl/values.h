/* Computing with values. Each function folds what is known, and emits code for the rest. */
#ifndef WF_WGSL_VALUES_H
#define WF_WGSL_VALUES_H

#include "wgsl/constants.h"
#include "wgsl/spirv.h"

/* values.c */
wf_wg_value wf_wg_known(wf_wg_compiler *c, wf_wg_type *type, wf_wg_constant constant);
/* A scalar, or a vector with the number in each component. */
wf_wg_value wf_wg_number(wf_wg_compiler *c, wf_wg_type *type, double number);
wf_wg_value wf_wg_u32(wf_wg_compiler *c, uint32_t number);
wf_wg_value wf_wg_zero_of(wf_wg_compiler *c, wf_wg_type *type);
bool wf_wg_all_known(const wf_wg_value *values, int count);
/* An abstract number becomes i32 or f32 on the way. */
uint32_t wf_wg_id(wf_wg_compiler *c, wf_wg_value value);
/* The same value, as one that is not a constant expression. */
wf_wg_value wf_wg_at_run_time(wf_wg_compiler *c, wf_wg_value value);
/* The result of an instruction whose operands are words. */
wf_wg_value wf_wg_instruction(wf_wg_compiler *c, SpvOp op, wf_wg_type *type,
                              const uint32_t *operands, int count);
/* The result of an operation, whose operands' types the caller has checked. */
wf_wg_value wf_wg_apply(wf_wg_compiler *c, uint32_t op, wf_wg_type *type,
                        const wf_wg_value *operands, int count);
#define WF_WG_APPLY(c, op, type, ...)                                                              \
    wf_wg_apply(c, op, type, (const wf_wg_value[]){__VA_ARGS__},                                   \
                (int)(sizeof((const wf_wg_value[]){__VA_ARGS__}) / sizeof(wf_wg_value)))
/* Of three operations, the one for floats, for signed integers, or for the rest. */
uint32_t wf_wg_op_for(const uint32_t ops[3], wf_wg_kind leaf);

/* From one part for each of the type's. */
wf_wg_value wf_wg_compose(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_value *parts);
wf_wg_value wf_wg_extract(wf_wg_compiler *c, wf_wg_value whole, uint32_t index);
/* Repeats a scalar, and leaves a vector as it is. */
wf_wg_value wf_wg_splat(wf_wg_compiler *c, wf_wg_value value, uint32_t width);
wf_wg_value wf_wg_transpose(wf_wg_compiler *c, wf_wg_value matrix);

/* Converts as WGSL does by itself, and fails if it does not. */
wf_wg_value wf_wg_coerce(wf_wg_compiler *c, wf_wg_value value, wf_wg_type *type);
wf_wg_value wf_wg_concrete(wf_wg_compiler *c, wf_wg_value value);
/* Converts the numbers of a scalar, a vector or a matrix, as a constructor does. */
wf_wg_value wf_wg_convert(wf_wg_compiler *c, wf_wg_value value, wf_wg_kind leaf);
/* The instruction that converts one kind of number to another. */
SpvOp wf_wg_conversion(wf_wg_kind from, wf_wg_kind to);
/* Takes an i32 or a u32, and gives a u32. */
wf_wg_value wf_wg_unsigned(wf_wg_compiler *c, wf_wg_value value);
/* Fails unless the value is a constant integer from `least` to INT32_MAX. */
uint32_t wf_wg_constant_count(wf_wg_compiler *c, wf_wg_value value, uint32_t least,
                              const char *what);

/* memory.c */
wf_wg_value wf_wg_reference(wf_wg_compiler *c, wf_wg_variable *variable);
/* A reference to a new variable of the function, which holds nothing yet. */
wf_wg_value wf_wg_new_variable(wf_wg_compiler *c, wf_wg_type *type);
/* A part of a reference. `index` is the id of a u32, which for a struct's is that of `member`. */
wf_wg_value wf_wg_reference_part(wf_wg_compiler *c, wf_wg_value whole, uint32_t index,
                                 uint32_t member);
uint32_t wf_wg_variable_id(wf_wg_compiler *c, wf_wg_variable *variable);
uint32_t wf_wg_address(wf_wg_compiler *c, const wf_wg_place *place);
/* The memory operands of a load or a store. */
uint32_t wf_wg_memory_access(const wf_wg_compiler *c, wf_wg_space space);
/* Loads from a reference, and gives a value as it is. */
wf_wg_value wf_wg_load(wf_wg_compiler *c, wf_wg_value value);
void wf_wg_store(wf_wg_compiler *c, wf_wg_value reference, wf_wg_value value);
/* Of the array, vector or matrix in a place; for a cooperative one, this invocation's share. */
wf_wg_value wf_wg_length(wf_wg_compiler *c, const wf_wg_place *place);
wf_wg_value wf_wg_index(wf_wg_compiler *c, wf_wg_value whole, wf_wg_value index);
wf_wg_value wf_wg_select_member(wf_wg_compiler *c, wf_wg_value whole, const wf_wg_name *name);
wf_wg_value wf_wg_address_of(wf_wg_compiler *c, wf_wg_value reference);
wf_wg_value wf_wg_dereference(wf_wg_compiler *c, wf_wg_value pointer);

/* operators.c. An operator is a kind of token. */
wf_wg_value wf_wg_unary(wf_wg_compiler *c, int op, wf_wg_value value);
wf_wg_value wf_wg_binary(wf_wg_compiler *c, int op, wf_wg_value left, wf_wg_value right);

/* type_names.c. The predeclared type of this name, or NULL. One that lacks its template is
 * inferred from the arguments of its constructor, if there are `arguments`. */
wf_wg_type *wf_wg_predeclared_type(wf_wg_compiler *c, wf_wg_name *name,
                                   const wf_wg_value *templates, int template_count,
                                   const wf_wg_value *arguments, int count);
/* Whether the name is a word that templates take. */
bool wf_wg_is_template_word(const wf_wg_name *name);
/* From the words of a `var` or a `ptr`. `access` may be NULL. */
wf_wg_space wf_wg_space_of(wf_wg_compiler *c, const wf_wg_value *space, const wf_wg_value *access);
/* Fails if memory of this space cannot hold the type. */
void wf_wg_check_storable(wf_wg_compiler *c, wf_wg_space space, const wf_wg_type *type);

/* constructors.c */
wf_wg_value wf_wg_construct(wf_wg_compiler *c, wf_wg_type *type, wf_wg_value *arguments, int count);

#endif

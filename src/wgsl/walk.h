/* The walk of the tree, which checks each node and writes its code. */
#ifndef WF_WGSL_WALK_H
#define WF_WGSL_WALK_H

#include "wgsl/values.h"

/* calls.c */
wf_wg_value wf_wg_call_function(wf_wg_compiler *c, const wf_wg_node *name, wf_wg_value *arguments,
                                int count);
/* Declares a parameter, which for a pointer leads to a place of this `shape`, and gives its value.
 * Adds the type of each of SPIR-V's parameters to `types`, and its instruction to `out`. */
wf_wg_value wf_wg_receive(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_place *shape,
                          wf_wg_words *types, wf_wg_words *out);

/* expressions.c */
/* Whatever the node is: a value, a reference, a type or a word. */
wf_wg_value wf_wg_evaluate(wf_wg_compiler *c, const wf_wg_node *node);
/* These fail if it is not what they give, and leave c->at at the node. */
wf_wg_value wf_wg_value_of(wf_wg_compiler *c, const wf_wg_node *node);
wf_wg_type *wf_wg_type_of(wf_wg_compiler *c, const wf_wg_node *node);
/* The value of a declaration, in the type that it names if it does. */
wf_wg_value wf_wg_initializer(wf_wg_compiler *c, const wf_wg_node *declaration);
/* The same, where it must be a constant expression. */
wf_wg_value wf_wg_constant_initializer(wf_wg_compiler *c, const wf_wg_node *declaration);
/* The address space that a `var` names, if it does. */
wf_wg_space wf_wg_declared_space(wf_wg_compiler *c, const wf_wg_node *declaration);
void wf_wg_assert(wf_wg_compiler *c, const wf_wg_node *assertion);

/* statements.c */
void wf_wg_declare_local(wf_wg_compiler *c, const wf_wg_node *declaration, wf_wg_value value);
/* Writes a function's body, in the scope that holds its parameters, and ends that scope. */
void wf_wg_write_body(wf_wg_compiler *c, const wf_wg_node *body);

/* declarations.c */
/* Gives each global its value, or its signature. */
void wf_wg_resolve_globals(wf_wg_compiler *c);
void wf_wg_check_for_recursion(wf_wg_compiler *c);

/* functions.c */
void wf_wg_write_function(wf_wg_compiler *c, wf_wg_variant variant);

#endif

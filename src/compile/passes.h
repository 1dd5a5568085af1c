/* The compiler's passes, in the order in which plan.c runs them. Those that give a graph make a new
 * one, whose mistake is their failure. */
#ifndef WF_COMPILE_PASSES_H
#define WF_COMPILE_PASSES_H

#include "compile/plan.h"
#include "graph/rewrite.h"
#include "kernels/fused.h"

typedef weft_graph *wf_pass(const weft_graph *graph, const wf_target *target);

/* Whether a node may give some pass work. That pass is left out for a graph with no such node. */
typedef bool wf_trigger(const wf_node *node, const wf_target *target);

/* Turns attention over a paged KV cache into the ops that kernels have. It comes first, so that
 * what it adds for each layer alike is merged. */
wf_pass wf_expand_cached_attention;

/* Folds constants, drops ops that do nothing, and merges equal nodes. */
wf_pass wf_simplify;

/* The same with no merging, which would undo what wf_expand recomputes on purpose. */
wf_pass wf_fold;
wf_trigger wf_can_fold;

/* Puts GELU, hard swish, the norms and attention in the place of the ops that spell them out. */
wf_pass wf_recognize;

/* Turns attention and its gradient into flash kernels, or into products and row ops. */
wf_pass wf_expand_attention;

/* Turns each chain of views into one WF_VIEW of what is stored or generated. */
wf_pass wf_resolve_views;
wf_trigger wf_has_view_to_resolve;

/* Moves known factors and terms that follow a convolution into its frozen weights and one bias. */
wf_pass wf_fold_scales;

/* Gives large convolutions on tensor cores, and the ops between them, their channels last. */
wf_pass wf_put_channels_last;

/* Turns some convolutions into faster equals, and orders weights as their kernels read them. */
wf_pass wf_choose_conv_forms;

/* Replaces what follows from frozen variables alone by variables that the model keeps. */
wf_pass wf_precompute;
wf_trigger wf_may_precompute;

/* Cuts tensors that are larger than one binding into pieces, and their ops with them. */
wf_pass wf_split;
wf_trigger wf_may_need_split;

/* Cuts long sums into parts that run side by side, and sorts into rounds of merging. */
wf_pass wf_parallelize;
wf_trigger wf_can_parallelize;

/* Moves a product of low rank into the large one that it is added to. */
wf_pass wf_absorb_low_rank;
wf_trigger wf_has_low_rank;

/* Has a product of one row work out the norm before it. */
wf_pass wf_fuse_linears;
wf_trigger wf_is_linear;

/* Copies the operands that the CPU backend's kernels cannot read as they lie. */
wf_pass wf_copy_cpu_operands;
wf_trigger wf_has_cpu_operand_to_copy;

/* Copies a variable whose old value is read after it is overwritten. */
wf_pass wf_protect_old_values;

/* Chooses what is stored in 16 bits, under mixed precision. */
wf_pass wf_narrow;

typedef WF_LIST(wf_group *) wf_groups;

/* Gathers the nodes into kernels, and lists those in an order in which they could run. */
weft_status wf_fuse(const weft_graph *graph, const wf_target *target, bool no_fusion,
                    wf_arena *arena, wf_groups *groups);

/* Moves each kernel up to where its anchor was traced, so that its inputs can be freed early. */
weft_status wf_schedule(const weft_graph *graph, wf_arena *arena, wf_groups *groups);

/* Joins neighbouring kernels that update variables of one size. */
weft_status wf_merge_siblings(const wf_target *target, wf_arena *arena, wf_groups *groups);

/* Gathers kernels that have nothing to do with each other into waves, which need no barrier inside.
 * So small kernels hide behind large ones, and one starts as the last workgroups of another end. */
weft_status wf_gather_waves(const weft_graph *graph, wf_arena *arena, wf_groups *groups);

/* A group's kernel is that of the first group like it, with each node replaced by the one in the
 * same place of its own list. */
typedef struct wf_twin {
    int first;
    const int *ids;
} wf_twin;

/* One for each group; NULL if there is no memory. */
wf_twin *wf_find_twins(const weft_graph *graph, const wf_groups *groups, wf_arena *arena);

/* Writes the plan's steps. Their buffers are still the ids of nodes. */
weft_status wf_emit_steps(const wf_groups *groups, const wf_twin *twins, const wf_target *target,
                          bool fixed_sizes, weft_plan *plan);

/* Gives each of those nodes a buffer. Intermediates share them by lifetime. */
weft_status wf_plan_memory(const weft_graph *graph, const wf_target *target, wf_arena *arena,
                           weft_plan *plan);

/* What an input reads: the node itself, or the one behind its WF_VIEW. */
static inline weft_tensor wf_source_of(weft_tensor input) {
    return input->op == WF_VIEW ? input->inputs[0] : input;
}

/* Whether all its elements are one value in memory. */
static inline bool wf_is_uniform(const wf_node *input) {
    wf_view view = wf_view_of(input);
    return view.rank == 0 || (view.rank == 1 && view.strides[0] == 0);
}

/* Adds a WF_VIEW of `source`, unless that is `source` itself. */
weft_tensor wf_add_view(weft_tensor source, weft_shape shape, const wf_view *view);

#endif

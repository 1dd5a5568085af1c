/* Chains: the elementwise ops of a kernel, which run one after another on a block of elements that
 * stays in the first-level cache. A prologue is a chain that feeds an anchor. An epilogue takes the
 * anchor's result, if there is one, and stores what the group stores. */
#ifndef WF_CPU_CHAIN_H
#define WF_CPU_CHAIN_H

#include "cpu/source.h"

typedef struct wf_chain wf_chain;

/* Both give NULL if there is no memory. `anchor_binding` is where the anchor's result will be, or
 * WF_NO_BINDING. */
const wf_chain *wf_prologue_create(wf_cpu_builder *builder, const wf_node *input);
const wf_chain *wf_epilogue_create(wf_cpu_builder *builder, int anchor_binding);

/* Whether an epilogue has nothing to do. */
bool wf_chain_is_empty(const wf_chain *chain);

/* As wf_read_source. */
const wf_word *wf_run_prologue(const wf_chain *chain, void *const *bindings, int64_t first,
                               int64_t count, wf_word *room);

/* `results` are the anchor's, from element `first` on. */
void wf_run_epilogue(const wf_chain *chain, void *const *bindings, int64_t first, int64_t count,
                     const wf_word *results);

#endif

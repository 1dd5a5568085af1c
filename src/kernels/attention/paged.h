/* The kernels of attention over a paged KV cache, whose layout is in graph/ops/paged.h. None reads
 * a slot that its rows do not see: in place of a hidden key it reads one that they do. */
#ifndef WF_KERNELS_ATTENTION_PAGED_H
#define WF_KERNELS_ATTENTION_PAGED_H

#include "graph/ops/paged.h"
#include "kernels/fused.h"

/* For WF_PAGED_FLASH, in paged.c. The functions here take any op with the first inputs of
 * graph/ops/paged.h, and its options as data. */
bool wf_suits_paged_flash(const wf_target *target, const wf_node *attention);
wf_generator wf_generate_paged_flash;

/* For WF_PAGED_ATTENTION and WF_DECODE_ATTENTION, in decoding.c, and the join of their parts. */
bool wf_suits_decoding(const wf_node *attention);
int64_t wf_decoding_parts(const wf_target *target, const wf_node *attention);
wf_generator wf_generate_decoding, wf_generate_join;

/* Defines $page_slots; sizes.pages, sizes.key_heads and sizes.sharing, the heads of each; and
 *
 *   fn page_at(row, position) -> u32, which is sizes.pages past the table's end
 *   fn slot_in(page, position) -> u32, which is always inside the pool
 *   fn pooled(slot, column) -> vec4f */
void wf_emit_pool(wf_kernel *kernel, const wf_node *attention);

static inline int64_t wf_key_heads(const wf_node *attention) {
    return weft_dim(attention->inputs[WF_PAGED_POOL], 1) / 2 /
           weft_dim(attention->inputs[WF_PAGED_QUERY], 2);
}

#endif

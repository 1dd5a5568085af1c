/* A decoder's KV cache: a pool of pages for each layer, which is state of the graph's model. Page n
 * of a sequence's table stands for page n of every pool. graph/ops/paged.h has the layout. */
#ifndef WF_LM_MODEL_CACHE_H
#define WF_LM_MODEL_CACHE_H

#include "device/target.h"
#include "graph/ops/paged.h"
#include "graph/shape.h"
#include "lm/config/config.h"

typedef struct wf_cache_size {
    int64_t pages;
    weft_storage_type storage; /* plain, F16 or Q8_0 */
} wf_cache_size;

/* Where the tokens of one step stand. Each writes the slot that its table gives its position, so
 * that page must be its sequence's alone. Entries of a table outside what its rows see are not
 * used, and may hold anything. */
typedef struct wf_cache_view {
    wf_cache_size size;
    weft_tensor positions; /* i32 [rows], each in its own text; -1 for padding */
    /* i32 [rows, entries], if each row is of another sequence. Or [1, entries] for a chunk: rows of
     * one sequence that follow each other, with any padding after them. */
    weft_tensor tables;
} wf_cache_view;

/* The most pages that a cache can have on a target, since a pool is one binding. */
int64_t wf_cache_most_pages(const weft_lm_config *config, const wf_target *target);

/* The latest value of a layer's pool. */
weft_tensor wf_cache_pool(const weft_lm_config *config, weft_graph *graph, wf_cache_size size,
                          int layer);

/* Traces wf_copy_pages for every layer. */
void wf_cache_copy_pages(const weft_lm_config *config, wf_cache_size size, weft_tensor from,
                         weft_tensor to);

#endif

/* A context's side on the device: the pools of its KV cache, and the programs that fill them and go
 * on from them. Programs come in a few sizes, are compiled on first use, and share their scratch
 * buffers. */
#ifndef WF_LM_GENERATE_RUNNER_H
#define WF_LM_GENERATE_RUNNER_H

#include "lm/generate/pages.h"
#include "lm/generate/sampler.h"
#include "lm/model/cache.h"
#include "lm/model/lora.h"
#include "runtime/rounding.h"
#include "runtime/scratch.h"
#include "weft/context.h"

enum {
    WF_BATCH_SIZES = 9, /* the powers of two from 1 on */
    WF_MOST_BATCH = 1 << (WF_BATCH_SIZES - 1)
};

/* The decoder under one adapter, or under none. */
typedef struct wf_variant {
    const wf_adapter *adapter;
    weft_model *model; /* borrows the weights and the pools */
    wf_rounder rounder;
    uint64_t version;  /* of those weights */
    uint64_t roots[2]; /* of its pages: in texts that are short for LongRoPE, and in long ones */
    wf_arena arena;
    WF_LIST(struct wf_compiled) programs;
    struct wf_variant *next;
} wf_variant;

/* Start from its first four fields, with a cache of no pages. */
typedef struct wf_runner {
    weft_lm *lm;
    weft_lm_context_options options; /* with their defaults */
    int64_t choices;                 /* only ids below this are drawn */
    wf_cache_size cache;
    weft_model *pools;
    weft_program *copier; /* of a page */
    wf_scratch scratch;
    wf_variant *variants;
    wf_sampler *samplers[WF_BATCH_SIZES];
} wf_runner;

void wf_runner_free(wf_runner *runner);

/* Gives the pools more pages, and keeps what they hold. */
weft_status wf_runner_grow(wf_runner *runner, int64_t pages);
uint64_t wf_runner_cache_bytes(const wf_runner *runner);
weft_status wf_runner_copy_page(wf_runner *runner, wf_page_copy copy);

/* If its weights have changed since the last call, it gets new roots from `pages`. */
weft_status wf_runner_variant(wf_runner *runner, const wf_adapter *adapter, wf_pages *pages,
                              wf_variant **variant);
void wf_runner_drop_variant(wf_runner *runner, const wf_adapter *adapter);

/* A sequence, as a run sees it. */
typedef struct wf_run_text {
    const int32_t *tokens;
    int64_t length;
    const wf_page_table *table; /* which has claimed the slots to write; NULL for no cache */
} wf_run_text;

/* How many of `count` tokens to read in one run, so that little of it is padding. */
int64_t wf_chunk_length(int64_t count);

/* Queues the reading of the `count` tokens after those that the table holds. */
weft_status wf_runner_read(wf_runner *runner, wf_variant *variant, const wf_run_text *text,
                           int64_t count);

/* Texts on the same side of LongRoPE's switch, of which all but the last token has been read; or
 * one text with no cache. */
typedef struct wf_run_batch {
    wf_run_text texts[WF_MOST_BATCH];
    wf_sampler_row rows[WF_MOST_BATCH];
    int64_t count, steps;
} wf_run_batch;

/* Draws `steps` tokens for each, and waits. The sampler has them. */
weft_status wf_runner_decode(wf_runner *runner, wf_variant *variant, const wf_run_batch *batch,
                             wf_sampler **sampler);

#endif

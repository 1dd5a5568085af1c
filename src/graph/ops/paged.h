/* Attention over a paged KV cache.
 *
 * A pool is a variable [pages * WF_PAGE_SLOTS, 2 * key heads * head width], plain, F16 or Q8_0. A
 * slot holds one token's keys, and then its values. Position p of a sequence lies in slot
 * p % WF_PAGE_SLOTS of the page that entry p / WF_PAGE_SLOTS of its page table names. */
#ifndef WF_GRAPH_OPS_PAGED_H
#define WF_GRAPH_OPS_PAGED_H

#include "weft/graph.h"

enum {
    WF_PAGE_SLOTS = 64
};

/* The inputs of these ops. Each has as many of them as ops.h says. */
enum {
    WF_PAGED_POOL,
    WF_PAGED_POSITIONS, /* i32 [rows]; a row at -1 is padding, which writes nothing and gives 0 */
    /* i32 [rows, entries], if each row is of another sequence. Or [1, entries] for a chunk: rows of
     * one sequence that follow each other, with any padding after them. */
    WF_PAGED_TABLES,
    WF_PAGED_QUERY, /* [rows, heads, head width]; neighbours share a key head */
    WF_PAGED_KEY,   /* [rows, key heads, head width], of the rows themselves */
    WF_PAGED_VALUE,
    /* [rows, 2, pairs]: RoPE's cosines and sines for the queries and keys, whose feature i is
     * paired with i + pairs */
    WF_PAGED_TURNS,
    WF_PAGED_INPUTS,

    /* What the compiler adds. */
    WF_PAGED_LAST_POSITION = WF_PAGED_KEY,
    WF_PAGED_QUERY_NORM = WF_PAGED_INPUTS,
    WF_PAGED_KEY_NORM
};

/* A row at position p sees the positions from p - window + 1, or from 0, up to p. No other slot,
 * and no other entry of its table, has any effect, whatever it holds. */
typedef struct wf_paged_options {
    double scale;
    double cap;     /* a scaled score s becomes cap * tanh(s / cap); 0 for none */
    int64_t window; /* 0 for none */
} wf_paged_options;

/* Writes the rows' keys and values to the pool, and gives what the queries make of all that they
 * see, [rows, heads, head width]. The turns may be NULL. */
weft_tensor wf_cached_attention(const weft_tensor inputs[WF_PAGED_INPUTS],
                                const wf_paged_options *options);

/* Copies the pages `from` of a pool over the pages `to`, both i32 [count], all at once. A `to` of
 * -1 copies nothing. */
weft_tensor wf_copy_pages(weft_tensor pool, weft_tensor from, weft_tensor to);

#endif

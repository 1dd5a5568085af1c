/* Which page of the KV cache holds what. This is bookkeeping alone; runner.h has the device's side.
 *
 * A page knows its tokens and the page before it, so the pages form trees of texts. One that no
 * sequence holds stays in its tree, where it can be found, until its room is needed. */
#ifndef WF_LM_GENERATE_PAGES_H
#define WF_LM_GENERATE_PAGES_H

#include "base/size.h"
#include "graph/ops/paged.h"

typedef struct wf_page {
    uint64_t id;       /* of its contents, which only grow while it has this id */
    uint64_t parent;   /* the id of the page before it, or a root */
    uint64_t released; /* when its last holder let it go; 0 if it is empty */
    int holders, filled;
    int32_t tokens[WF_PAGE_SLOTS];
} wf_page;

/* A zeroed one has no pages. */
typedef struct wf_pages {
    wf_page *items;
    int64_t count, held;
    uint64_t clock;
} wf_pages;

/* The pages of one sequence. */
typedef struct wf_page_table {
    uint64_t root;    /* stands for all but the tokens that its keys depend on */
    int32_t *entries; /* its owner makes room for them */
    int64_t count;
    int64_t length; /* the tokens that they hold */
} wf_page_table;

typedef struct wf_page_copy {
    int32_t from, to; /* the same if there is nothing to copy */
} wf_page_copy;

static inline int64_t wf_pages_for(int64_t tokens) {
    return wf_ceil_div(tokens, WF_PAGE_SLOTS);
}

/* A number that was never an id or a root before. */
static inline uint64_t wf_pages_new_id(wf_pages *pages) {
    return ++pages->clock;
}

/* Makes room for `count` pages. They are empty, and in use once `pages->count` says so. */
weft_status wf_pages_reserve(wf_pages *pages, int64_t count);

/* Keeps at most the first `length` tokens, and lets go of the pages after them. */
void wf_pages_cut(wf_pages *pages, wf_page_table *table, int64_t length);

/* Makes an empty table hold what another does. */
void wf_pages_share(wf_pages *pages, const wf_page_table *from, wf_page_table *to);

/* Extends a table by as many of a text's first `length` tokens as some pages hold already. */
void wf_pages_reuse(wf_pages *pages, wf_page_table *table, const int32_t *text, int64_t length);

/* How many pages must be free before a table can claim the slots up to `length`. */
int64_t wf_pages_needed(const wf_pages *pages, const wf_page_table *table, int64_t length);

/* Makes those slots the table's alone. Carry out the copy before writing them. */
wf_page_copy wf_pages_claim(wf_pages *pages, wf_page_table *table, int64_t length);

/* Takes back a claim whose copy failed. */
void wf_pages_undo_copy(wf_pages *pages, wf_page_table *table);

/* Notes that the claimed slots hold the text up to `length`. A cut lets go of the rest. */
void wf_pages_fill(wf_pages *pages, wf_page_table *table, const int32_t *text, int64_t length);

/* Empties the pages that no sequence holds. */
void wf_pages_forget(wf_pages *pages);

#endif

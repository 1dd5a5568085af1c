#include "lm/generate/pages.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

weft_status wf_pages_reserve(wf_pages *pages, int64_t count) {
    wf_page *items = realloc(pages->items, (size_t)count * sizeof *items);
    if (!items)
        return wf_fail_memory();
    memset(items + pages->count, 0, (size_t)(count - pages->count) * sizeof *items);
    pages->items = items;
    return WEFT_OK;
}

static wf_page *page_at(const wf_pages *pages, const wf_page_table *table, int64_t entry) {
    return &pages->items[table->entries[entry]];
}

static uint64_t parent_of(const wf_pages *pages, const wf_page_table *table, int64_t entry) {
    return entry > 0 ? page_at(pages, table, entry - 1)->id : table->root;
}

static void hold(wf_pages *pages, wf_page_table *table, int32_t index) {
    pages->held += pages->items[index].holders++ == 0;
    table->entries[table->count++] = index;
}

/* A text is let go from its end, so its beginning is the last to be lost. */
static void release_last(wf_pages *pages, wf_page_table *table) {
    wf_page *page = page_at(pages, table, --table->count);
    if (--page->holders > 0)
        return;
    page->released = page->filled > 0 ? ++pages->clock : 0;
    pages->held--;
}

void wf_pages_cut(wf_pages *pages, wf_page_table *table, int64_t length) {
    table->length = wf_min(table->length, length);
    while (table->count > wf_pages_for(table->length))
        release_last(pages, table);
}

void wf_pages_share(wf_pages *pages, const wf_page_table *from, wf_page_table *to) {
    for (int64_t entry = 0; entry < from->count; entry++)
        hold(pages, to, from->entries[entry]);
    to->root = from->root;
    to->length = from->length;
}

void wf_pages_forget(wf_pages *pages) {
    for (wf_page *page = pages->items; page < pages->items + pages->count; page++)
        if (page->holders == 0)
            *page = (wf_page){0};
}

/* ---- Finding a text ---- */

/* The child of `parent` that starts with the most of these tokens. */
static int32_t best_child(const wf_pages *pages, uint64_t parent, const int32_t *tokens,
                          int64_t count, int64_t *matched) {
    int32_t best = 0;
    *matched = 0;
    for (int32_t index = 0; index < pages->count; index++) {
        const wf_page *page = &pages->items[index];
        int64_t same = 0, most = page->parent == parent ? wf_min(page->filled, count) : 0;
        while (same < most && page->tokens[same] == tokens[same])
            same++;
        if (same > *matched) {
            *matched = same;
            best = index;
        }
    }
    return best;
}

void wf_pages_reuse(wf_pages *pages, wf_page_table *table, const int32_t *text, int64_t length) {
    while (table->length < length) {
        int64_t entry = table->length / WF_PAGE_SLOTS, start = entry * WF_PAGE_SLOTS, matched;
        int32_t found = best_child(pages, parent_of(pages, table, entry), text + start,
                                   length - start, &matched);
        if (start + matched <= table->length)
            return;
        wf_pages_cut(pages, table, start);
        hold(pages, table, found);
        table->length = start + matched;
    }
}

/* ---- Writing ---- */

int64_t wf_pages_needed(const wf_pages *pages, const wf_page_table *table, int64_t length) {
    bool shares_last =
        table->length % WF_PAGE_SLOTS > 0 && page_at(pages, table, table->count - 1)->holders > 1;
    return wf_pages_for(length) - table->count + shares_last;
}

/* Gives the table the free page that was used longest ago, under a new id. */
static wf_page *take_page(wf_pages *pages, wf_page_table *table) {
    int32_t oldest = 0;
    for (int32_t index = 1; index < pages->count; index++) {
        const wf_page *page = &pages->items[index], *best = &pages->items[oldest];
        if (page->holders == 0 && (best->holders > 0 || page->released < best->released))
            oldest = index;
    }
    wf_page *page = &pages->items[oldest];
    page->id = wf_pages_new_id(pages);
    page->parent = parent_of(pages, table, table->count);
    page->filled = 0;
    hold(pages, table, oldest);
    return page;
}

/* If no other page is free, the last one is taken again, and needs no copy. */
static wf_page_copy replace_last(wf_pages *pages, wf_page_table *table, int kept) {
    int32_t from = table->entries[table->count - 1];
    release_last(pages, table);
    wf_page *page = take_page(pages, table);
    memmove(page->tokens, pages->items[from].tokens, sizeof page->tokens);
    page->filled = kept;
    return (wf_page_copy){from, table->entries[table->count - 1]};
}

wf_page_copy wf_pages_claim(wf_pages *pages, wf_page_table *table, int64_t length) {
    wf_page_copy copy = {0};
    int kept = (int)(table->length % WF_PAGE_SLOTS);
    if (kept > 0) {
        const wf_page *last = page_at(pages, table, table->count - 1);
        if (last->holders > 1 || last->filled > kept)
            copy = replace_last(pages, table, kept);
    }
    while (table->count < wf_pages_for(length))
        take_page(pages, table);
    return copy;
}

void wf_pages_undo_copy(wf_pages *pages, wf_page_table *table) {
    int64_t entry = table->length / WF_PAGE_SLOTS;
    page_at(pages, table, entry)->filled = 0;
    wf_pages_cut(pages, table, entry * WF_PAGE_SLOTS);
}

void wf_pages_fill(wf_pages *pages, wf_page_table *table, const int32_t *text, int64_t length) {
    for (; table->length < length; table->length++) {
        wf_page *page = page_at(pages, table, table->length / WF_PAGE_SLOTS);
        page->tokens[page->filled++] = text[table->length];
    }
}

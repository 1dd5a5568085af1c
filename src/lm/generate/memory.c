/* Sharing the KV cache out. A sequence that loses its pages loses only time: it keeps its tokens,
 * and finds again those pages that nobody has written to since. The live sequence that started
 * first never waits, so every step gets somewhere. */
#include "lm/generate/context.h"

enum {
    MOST_AHEAD = 512 /* tokens that a growing cache makes room for before they are drawn */
};

void wf_context_recount(weft_lm_context *context) {
    weft_lm_context_info *info = &context->info;
    info->sequences = info->live = 0;
    for (const weft_lm_sequence *each = context->sequences; each; each = each->next) {
        info->sequences++;
        info->live += wf_is_live(each);
    }
    info->capacity = context->pages.count * WF_PAGE_SLOTS;
    info->used = context->pages.held * WF_PAGE_SLOTS;
    info->cache_bytes = wf_runner_cache_bytes(&context->runner);
}

weft_status wf_context_grow(weft_lm_context *context, int64_t pages) {
    WF_TRY(wf_pages_reserve(&context->pages, pages));
    WF_TRY(wf_runner_grow(&context->runner, pages));
    context->pages.count = pages;
    wf_context_recount(context);
    return WEFT_OK;
}

static int64_t tokens_ahead(const weft_lm_sequence *sequence) {
    const wf_generation *generation = &sequence->generation;
    if (!wf_is_live(sequence))
        return 0;
    int64_t room = sequence->context->longest - wf_length_of(sequence);
    return wf_min(wf_min(generation->options.tokens - generation->drawn - 1, room), MOST_AHEAD);
}

/* Growing has the programs compiled again, so it looks ahead. But the other sequences' prompts may
 * turn out to be in the cache. */
static int64_t pages_to_grow_to(const weft_lm_sequence *sequence) {
    const wf_pages *pages = &sequence->context->pages;
    int64_t wanted = pages->held + wf_pages_needed(pages, &sequence->table,
                                                   wf_length_of(sequence) + tokens_ahead(sequence));
    for (const weft_lm_sequence *each = sequence->context->sequences; each; each = each->next)
        if (each != sequence && wf_is_live(each))
            wanted += wf_pages_for(tokens_ahead(each) + 1);
    return wf_max(wanted, pages->count + pages->count / 2);
}

/* One that is not live, or else the live one with the last claim, if that is after this one's. */
static weft_lm_sequence *who_gives_way(const weft_lm_sequence *sequence) {
    weft_lm_sequence *last = NULL;
    bool is_after = false;
    for (weft_lm_sequence *each = sequence->context->sequences; each; each = each->next) {
        if (each == sequence)
            is_after = true;
        else if (each->table.count > 0 && !wf_is_live(each))
            return each;
        else if (each->table.count > 0 && is_after)
            last = each;
    }
    return last;
}

static int64_t pages_missing(const weft_lm_sequence *sequence, int64_t length) {
    const wf_pages *pages = &sequence->context->pages;
    return wf_pages_needed(pages, &sequence->table, length) - (pages->count - pages->held);
}

static bool follows_a_live_one(const weft_lm_sequence *sequence) {
    const weft_lm_sequence *each = sequence->context->sequences;
    while (each != sequence && !wf_is_live(each))
        each = each->next;
    return each != sequence;
}

/* Tries ever smaller sizes. A lack of memory is a failure only if it leaves nobody a way on. */
static weft_status grow_for(weft_lm_sequence *sequence, int64_t length) {
    weft_lm_context *context = sequence->context;
    int64_t alone = wf_pages_for(length), tried = INT64_MAX;
    bool can_do_without = alone <= context->pages.count || follows_a_live_one(sequence);
    if (context->lacks_memory && can_do_without)
        return WEFT_OK;
    int64_t with_all = context->pages.count + pages_missing(sequence, length);
    const int64_t sizes[] = {wf_max(pages_to_grow_to(sequence), with_all), with_all, alone};
    for (size_t i = 0; i < WF_COUNT(sizes); i++) {
        int64_t size = wf_min(sizes[i], context->most_pages);
        if (size >= tried || size <= context->pages.count)
            continue;
        weft_status status = wf_context_grow(context, tried = size);
        if (status != WEFT_ERROR_MEMORY)
            return status;
        context->lacks_memory = true;
    }
    return can_do_without ? WEFT_OK : WEFT_ERROR_MEMORY;
}

weft_status wf_sequence_claim(weft_lm_sequence *sequence, int64_t length, bool *granted) {
    weft_lm_context *context = sequence->context;
    wf_pages *pages = &context->pages;
    *granted = false;
    if (pages_missing(sequence, length) > 0 && pages->count < context->most_pages)
        WF_TRY(grow_for(sequence, length));
    if (wf_pages_for(length) > pages->count)
        return WEFT_OK;
    while (pages_missing(sequence, length) > 0) {
        weft_lm_sequence *other = who_gives_way(sequence);
        if (!other)
            return WEFT_OK;
        wf_pages_cut(pages, &other->table, 0);
    }
    wf_page_copy copy = wf_pages_claim(pages, &sequence->table, length);
    weft_status status =
        copy.from != copy.to ? wf_runner_copy_page(&context->runner, copy) : WEFT_OK;
    if (status != WEFT_OK)
        wf_pages_undo_copy(pages, &sequence->table);
    *granted = status == WEFT_OK;
    return status;
}

#include "tokenizer/models/bpe.h"

static bool precedes(wf_queued a, wf_queued b) {
    return a.order != b.order ? a.order < b.order : a.item < b.item;
}

weft_status wf_queue_push(wf_arena *arena, wf_queue *queue, wf_queued entry) {
    if (!WF_PUSH(arena, queue, entry))
        return wf_fail_memory();
    int at = queue->count - 1;
    for (; at > 0 && precedes(entry, queue->items[(at - 1) / 2]); at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = entry;
    return WEFT_OK;
}

wf_queued wf_queue_pop(wf_queue *queue) {
    wf_queued *heap = queue->items;
    wf_queued first = heap[0];
    wf_queued last = heap[--queue->count];
    int at = 0;
    while (at < queue->count / 2) {
        int child = 2 * at + 1;
        child += child + 1 < queue->count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], last))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return first;
}

void wf_symbols_join(wf_symbol *symbols, int32_t place, int32_t id) {
    wf_symbol *second = &symbols[symbols[place].next];
    symbols[place].id = id;
    symbols[place].next = second->next;
    second->id = WF_ABSENT;
    if (second->next != WF_ABSENT)
        symbols[second->next].previous = place;
}

/* The rank of merging the symbol at `place` with its next, or WF_ABSENT. */
static int32_t rank_at(const weft_tokenizer *tokenizer, const wf_symbol *symbols, int32_t place) {
    if (place == WF_ABSENT || symbols[place].id == WF_ABSENT || symbols[place].next == WF_ABSENT)
        return WF_ABSENT;
    uint64_t pair = wf_pair_key(symbols[place].id, symbols[symbols[place].next].id);
    return wf_number_map_get(&tokenizer->ranks, pair);
}

static weft_status offer(const weft_tokenizer *tokenizer, wf_bpe_room *room, int32_t place) {
    int32_t rank = rank_at(tokenizer, room->symbols.items, place);
    if (rank == WF_ABSENT)
        return WEFT_OK;
    return wf_queue_push(&room->arena, &room->queue, (wf_queued){rank, place});
}

static weft_status lay_out(const weft_tokenizer *tokenizer, wf_bpe_room *room, const int32_t *ids,
                           int32_t count) {
    room->symbols.count = 0;
    for (int32_t i = 0; i < count; i++) {
        wf_symbol symbol = {ids[i], i > 0 ? i - 1 : WF_ABSENT, i + 1 < count ? i + 1 : WF_ABSENT};
        if (!WF_PUSH(&room->arena, &room->symbols, symbol))
            return wf_fail_memory();
    }
    for (int32_t i = 0; i < count; i++)
        WF_TRY(offer(tokenizer, room, i));
    return WEFT_OK;
}

/* The queue keeps a word of n tokens to n log n. An entry whose pair has changed is passed over. */
weft_status wf_bpe_merge(const weft_tokenizer *tokenizer, wf_bpe_room *room, int32_t *ids,
                         size_t *count) {
    WF_TRY(lay_out(tokenizer, room, ids, (int32_t)*count));
    wf_symbol *symbols = room->symbols.items;
    while (room->queue.count > 0) {
        wf_queued best = wf_queue_pop(&room->queue);
        if (rank_at(tokenizer, symbols, best.item) != best.order)
            continue;
        wf_symbols_join(symbols, best.item, tokenizer->merges.items[best.order].result);
        WF_TRY(offer(tokenizer, room, symbols[best.item].previous));
        WF_TRY(offer(tokenizer, room, best.item));
    }
    *count = 0;
    for (int i = 0; i < room->symbols.count; i++)
        if (symbols[i].id != WF_ABSENT)
            ids[(*count)++] = symbols[i].id;
    return WEFT_OK;
}

weft_status wf_bpe_add_merge(weft_tokenizer *tokenizer, wf_merge merge) {
    if (!WF_PUSH(&tokenizer->arena, &tokenizer->merges, merge))
        return wf_fail_memory();
    return wf_number_map_set(&tokenizer->ranks, wf_pair_key(merge.left, merge.right),
                             tokenizer->merges.count - 1);
}

weft_status wf_bpe_mark_whole(weft_tokenizer *tokenizer) {
    enum {
        LONGEST_WHOLE = 64 /* longer words are rare, and are merged each time */
    };
    wf_bpe_room room = {0};
    weft_status status = WEFT_OK;
    for (int32_t id = 0; id < tokenizer->pieces.count && status == WEFT_OK; id++) {
        wf_piece *piece = &tokenizer->pieces.items[id];
        if (piece->added || piece->size > LONGEST_WHOLE)
            continue;
        int32_t ids[LONGEST_WHOLE];
        size_t count = piece->size;
        for (size_t i = 0; i < count; i++)
            ids[i] = tokenizer->numbers[(unsigned char)piece->bytes[i]] - 1;
        status = wf_bpe_merge(tokenizer, &room, ids, &count);
        piece->whole = count == 1 && ids[0] == id;
    }
    wf_arena_free(&room.arena);
    return status;
}

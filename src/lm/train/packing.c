#include "lm/train/packing.h"

#include "base/size.h"

/* The excerpts that have no sequence yet, in a chain for each length. */
typedef struct waiting {
    const wf_excerpt **first; /* by length */
    const wf_excerpt **next;  /* by excerpt */
    size_t longest;
} waiting;

/* The length of the longest one that fits, or 0. */
static size_t longest_within(waiting *self, size_t room) {
    while (self->longest > 0 && !self->first[self->longest])
        self->longest--;
    size_t length = room < self->longest ? room : self->longest;
    while (length > 0 && !self->first[length])
        length--;
    return length;
}

/* Each sequence takes the longest excerpt that still fits, until none does. Checkpoints count
 * sequences, so this order must never change. */
static weft_status pack_tightly(const wf_excerpt *excerpts, size_t count, size_t length,
                                wf_arena *arena, wf_packs *packs) {
    waiting left = {WF_NEW(arena, const wf_excerpt *, length + 1),
                    WF_NEW(arena, const wf_excerpt *, count), length};
    wf_excerpt *placed = WF_NEW(arena, wf_excerpt, count);
    if (!left.first || !left.next || !placed)
        return wf_fail_memory();
    for (size_t i = count; i-- > 0;) {
        left.next[i] = left.first[wf_excerpt_inputs(&excerpts[i])];
        left.first[wf_excerpt_inputs(&excerpts[i])] = &excerpts[i];
    }
    while (longest_within(&left, length) > 0) {
        wf_pack pack = {placed};
        for (size_t room = length, size; (size = longest_within(&left, room)) > 0; room -= size) {
            *placed++ = *left.first[size];
            left.first[size] = left.next[left.first[size] - excerpts];
            pack.count++;
        }
        if (!WF_PUSH(arena, packs, pack))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

weft_status wf_pack_excerpts(const wf_excerpt *excerpts, size_t count, wf_packing packing,
                             size_t length, wf_arena *arena, wf_packs *packs) {
    if (packing == WF_PACKED && count > 0)
        return pack_tightly(excerpts, count, length, arena, packs);
    int size = packing == WF_PAIR_A_ROW ? 2 : 1;
    for (size_t i = 0; i < count; i += (size_t)size)
        if (!WF_PUSH(arena, packs, ((wf_pack){&excerpts[i], size})))
            return wf_fail_memory();
    return WEFT_OK;
}

/* With less of its prompt than the other, a reply would be judged unfairly. */
weft_status wf_check_pairs(const wf_excerpts *excerpts, size_t length) {
    const wf_excerpt *list = excerpts->list.items;
    for (int i = 0; i < excerpts->list.count; i++) {
        bool goes_on = i + 1 < excerpts->list.count &&
                       list[i + 1].reply->conversation == list[i].reply->conversation;
        if (goes_on || list[i].start != list[i].reply->conversation)
            return wf_fail(WEFT_ERROR_LIMIT,
                           "a conversation of pair %d is longer than the context of %zu tokens, "
                           "and DPO does not cut them",
                           i / 2 + 1, length);
    }
    if (excerpts->list.count % 2 != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "DPO needs pairs of conversations with a reply, and the data has %d",
                       excerpts->list.count);
    return WEFT_OK;
}

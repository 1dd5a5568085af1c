/* A matcher is a deterministic automaton that is built as it is needed. Each state is a set of
 * stacks, with a table of where each byte leads. A mask is then one walk of the trie with one
 * look-up a node, and a state keeps its mask, so the inside of a long string costs nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "lm/schema/frames.h"
#include "lm/schema/trie.h"

enum {
    BYTE_VALUES = 256,
    WORD_BITS = 32,
    /* An ambiguous schema can be read in very many ways. Any of them leads to valid JSON, so those
     * past this number are given up. */
    MOST_STACKS = 8192,
    /* The bytes of states and masks, past which they are forgotten between two tokens. */
    CACHE_BYTES = 4 << 20,
    /* For one mask, the most that they may take, and the most steps of single stacks. */
    MOST_BYTES = 32 << 20,
    MOST_STEPS = 1 << 24
};

typedef struct state {
    const int32_t *stacks;
    int count;
    const uint32_t *mask;
    struct state *next[BYTE_VALUES]; /* NULL until it is known */
} state;

typedef struct automaton {
    wf_frames frames; /* whose arena holds all of this */
    WF_LIST(state *) states;
    wf_table places;
    state *dead, *current;
    size_t bytes; /* of states and masks */
} automaton;

struct weft_matcher {
    const weft_token_trie *trie;
    automaton known;
    int64_t steps; /* of the present call */
};

/* ---- States ---- */

static int ascending(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* The state of the stacks in `frames.next`; NULL if there is no memory. */
static state *gather(automaton *self) {
    wf_arena *arena = &self->frames.arena;
    int32_t *stacks = self->frames.next.items;
    if (arena->failed || self->frames.next.count == 0)
        return arena->failed ? NULL : self->dead;
    qsort(stacks, (size_t)self->frames.next.count, sizeof *stacks, ascending);
    int count = 1;
    for (int i = 1; i < self->frames.next.count && count < MOST_STACKS; i++)
        if (stacks[i] != stacks[count - 1])
            stacks[count++] = stacks[i];
    const size_t size = (size_t)count * sizeof *stacks;
    const int place = wf_table_get(&self->places, stacks, size);
    if (place != WF_NOWHERE)
        return self->states.items[place];
    state *made = WF_NEW(arena, state, 1);
    if (!made)
        return NULL;
    made->stacks = wf_arena_copy(arena, stacks, size);
    made->count = count;
    self->bytes += sizeof *made + size;
    bool added = made->stacks &&
                 wf_table_set(arena, &self->places, made->stacks, size, self->states.count) &&
                 WF_PUSH(arena, &self->states, made);
    return added ? made : NULL;
}

static size_t bytes_of(const automaton *self) {
    return self->bytes + (size_t)self->frames.all.count * 4 * sizeof(wf_frame); /* with its table */
}

static weft_status find_next(weft_matcher *matcher, state *from, uint8_t byte) {
    automaton *self = &matcher->known;
    if (matcher->steps > MOST_STEPS || bytes_of(self) > MOST_BYTES)
        return wf_fail(WEFT_ERROR_LIMIT, "the schema is too ambiguous to follow");
    self->frames.next.count = 0;
    for (int i = 0; i < from->count && self->frames.next.count < MOST_STACKS; i++)
        wf_step(&self->frames, *self->frames.all.items[from->stacks[i]], byte);
    matcher->steps += from->count + self->frames.next.count;
    from->next[byte] = gather(self);
    return from->next[byte] ? WEFT_OK : wf_fail_memory();
}

/* ---- Starting, and starting afresh ---- */

static int32_t copy_stack(const wf_frames *from, int32_t stack, wf_frames *to) {
    wf_frame frame = *from->all.items[stack];
    if (frame.rule != WF_DOCUMENT)
        frame.parent = copy_stack(from, frame.parent, to);
    return wf_frame_store(to, &frame);
}

/* Forgets all but the current state, or with none makes that of an empty text. */
static weft_status renew(automaton *self) {
    automaton fresh = {{self->frames.schema}};
    wf_frames *frames = &fresh.frames;
    fresh.dead = WF_NEW(&frames->arena, state, 1);
    if (!self->current)
        wf_frame_keep(frames, &(wf_frame){.rule = WF_DOCUMENT});
    for (int i = 0; self->current && i < self->current->count; i++) {
        int32_t stack = copy_stack(&self->frames, self->current->stacks[i], frames);
        (void)WF_PUSH(&frames->arena, &frames->next, stack);
    }
    fresh.current = gather(&fresh);
    wf_arena_free(fresh.current ? &self->frames.arena : &frames->arena);
    if (!fresh.current)
        return wf_fail_memory();
    *self = fresh;
    return WEFT_OK;
}

static weft_status begin_call(weft_matcher *matcher) {
    automaton *self = &matcher->known;
    matcher->steps = 0;
    return self->frames.arena.failed || bytes_of(self) > CACHE_BYTES ? renew(self) : WEFT_OK;
}

weft_status weft_matcher_create(const weft_schema *schema, const weft_token_trie *trie,
                                weft_matcher **matcher) {
    WF_REQUIRE(matcher);
    *matcher = NULL;
    WF_REQUIRE(schema);
    WF_REQUIRE(trie);
    weft_matcher *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    *made = (weft_matcher){trie, {{schema}}};
    weft_status status = renew(&made->known);
    if (status == WEFT_OK)
        *matcher = made;
    else
        free(made);
    return status;
}

void weft_matcher_destroy(weft_matcher *matcher) {
    if (matcher)
        wf_arena_free(&matcher->known.frames.arena);
    free(matcher);
}

/* ---- Masks and text ---- */

static weft_status walk_trie(weft_matcher *matcher, state *start, uint32_t *mask) {
    const weft_token_trie *trie = matcher->trie;
    state *path[WF_MOST_TOKEN_BYTES + 1] = {start};
    const state *dead = matcher->known.dead;
    bool found = false;
    for (int32_t at = 0; at < trie->node_count;) {
        const wf_trie_node *node = &trie->nodes[at];
        state *from = path[node->depth];
        if (!from->next[node->byte])
            WF_TRY(find_next(matcher, from, node->byte));
        if (from->next[node->byte] == dead) {
            at = node->after;
            continue;
        }
        path[node->depth + 1] = from->next[node->byte];
        for (int32_t i = node->first_id; i < node[1].first_id; i++) {
            mask[(uint32_t)trie->ids[i] / WORD_BITS] |= 1U << (uint32_t)trie->ids[i] % WORD_BITS;
            found = true;
        }
        at++;
    }
    if (!found && weft_matcher_state(matcher) == WEFT_MATCH_PARTIAL)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the vocabulary cannot spell what the schema needs");
    return WEFT_OK;
}

/* A state with the same mask as the current one, and a better chance of having it already. */
static state *find_equivalent(weft_matcher *matcher) {
    automaton *self = &matcher->known;
    self->frames.next.count = 0;
    for (int i = 0; i < self->current->count; i++) {
        wf_frame frame = *self->frames.all.items[self->current->stacks[i]];
        frame = wf_frame_within(&self->frames, frame, matcher->trie->longest);
        wf_frame_keep(&self->frames, &frame);
    }
    return gather(self);
}

weft_status weft_matcher_mask(weft_matcher *matcher, uint32_t *mask, size_t count) {
    WF_REQUIRE(matcher);
    WF_REQUIRE(mask);
    const size_t words = (size_t)wf_ceil_div(matcher->trie->vocabulary, WORD_BITS);
    if (count < words)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the mask needs %zu words, not %zu", words, count);
    WF_TRY(begin_call(matcher));
    automaton *self = &matcher->known;
    state *start = find_equivalent(matcher);
    if (!start)
        return wf_fail_memory();
    memset(mask, 0, count * sizeof *mask);
    if (start->mask) {
        memcpy(mask, start->mask, words * sizeof *mask);
        return WEFT_OK;
    }
    WF_TRY(walk_trie(matcher, start, mask));
    start->mask = wf_arena_copy(&self->frames.arena, mask, words * sizeof *mask);
    self->bytes += words * sizeof *mask;
    return start->mask ? WEFT_OK : wf_fail_memory();
}

weft_status weft_matcher_accept(weft_matcher *matcher, const char *text, size_t size) {
    WF_REQUIRE(matcher);
    WF_REQUIRE(text);
    WF_TRY(begin_call(matcher));
    state *at = matcher->known.current;
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = (uint8_t)text[i];
        if (!at->next[byte])
            WF_TRY(find_next(matcher, at, byte));
        at = at->next[byte];
        if (at == matcher->known.dead)
            return wf_fail(WEFT_ERROR_FORMAT, "the schema does not allow byte %zu of the text",
                           i + 1);
    }
    matcher->known.current = at;
    return WEFT_OK;
}

weft_match weft_matcher_state(const weft_matcher *matcher) {
    const automaton *self = &matcher->known;
    bool valid = false, goes_on = false;
    for (int i = 0; i < self->current->count; i++) {
        const wf_frame *frame = self->frames.all.items[self->current->stacks[i]];
        const weft_match match = wf_frame_match(&self->frames, frame);
        valid |= match != WEFT_MATCH_PARTIAL;
        goes_on |= match != WEFT_MATCH_FINISHED;
    }
    return !valid ? WEFT_MATCH_PARTIAL : goes_on ? WEFT_MATCH_COMPLETE : WEFT_MATCH_FINISHED;
}

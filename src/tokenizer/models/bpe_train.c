/* Learning merges. The distinct words lie end to end as linked symbols, and each pair lists the
 * places where it has occurred, so a merge costs only as much as it changes. */
#include "base/text.h"
#include "tokenizer/models/bpe.h"

enum {
    LEAST_OCCURRENCES = 2,
    LONGEST_TOKEN = 256 /* bytes; or a long run of one letter would give tokens as long */
};

typedef struct pair {
    int32_t left, right;
    int64_t count;  /* in the whole text */
    int32_t latest; /* of its sightings, or WF_ABSENT */
    bool grown;     /* since it was last queued */
} pair;

typedef struct sighting {
    int32_t place;
    int32_t earlier; /* of the same pair, or WF_ABSENT */
} sighting;

typedef struct training {
    weft_tokenizer *tokenizer;
    const wf_words *words, *reserved;
    wf_arena arena;
    wf_symbol *symbols;
    int32_t *owners;     /* by place: the word */
    sighting *sightings; /* a symbol brings one, and its merging two more */
    int32_t sighting_count;
    WF_LIST(pair) pairs;
    wf_number_map pair_numbers;
    WF_LIST(int32_t) grown;
    WF_LIST(int32_t) places; /* of the pair that is being merged */
    wf_queue queue;          /* of pairs, by their counts as they were, negated */
    wf_text spelling;
} training;

static int64_t weight_at(const training *state, int32_t place) {
    return state->words->list.items[state->owners[place]].value;
}

static bool starts_pair(const training *state, int32_t place) {
    return place != WF_ABSENT && state->symbols[place].next != WF_ABSENT;
}

/* Counts the pair that starts at `place`, if one does. */
static weft_status count_pair(training *state, int32_t place) {
    if (!starts_pair(state, place))
        return WEFT_OK;
    int32_t left = state->symbols[place].id;
    int32_t right = state->symbols[state->symbols[place].next].id;
    int32_t number = wf_number_map_get(&state->pair_numbers, wf_pair_key(left, right));
    if (number == WF_ABSENT) {
        number = state->pairs.count;
        if (!WF_PUSH(&state->arena, &state->pairs, (pair){left, right, .latest = WF_ABSENT}))
            return wf_fail_memory();
        WF_TRY(wf_number_map_set(&state->pair_numbers, wf_pair_key(left, right), number));
    }
    pair *counted = &state->pairs.items[number];
    counted->count += weight_at(state, place);
    state->sightings[state->sighting_count] = (sighting){place, counted->latest};
    counted->latest = state->sighting_count++;
    if (!counted->grown && !WF_PUSH(&state->arena, &state->grown, number))
        return wf_fail_memory();
    counted->grown = true;
    return WEFT_OK;
}

static void discount_pair(training *state, int32_t place) {
    if (!starts_pair(state, place))
        return;
    const wf_symbol *first = &state->symbols[place];
    uint64_t key = wf_pair_key(first->id, state->symbols[first->next].id);
    state->pairs.items[wf_number_map_get(&state->pair_numbers, key)].count -=
        weight_at(state, place);
}

static weft_status enqueue(training *state, int32_t number) {
    int64_t count = state->pairs.items[number].count;
    if (count < LEAST_OCCURRENCES)
        return WEFT_OK;
    return wf_queue_push(&state->arena, &state->queue, (wf_queued){-count, number});
}

static weft_status enqueue_grown(training *state) {
    for (int i = 0; i < state->grown.count; i++) {
        state->pairs.items[state->grown.items[i]].grown = false;
        WF_TRY(enqueue(state, state->grown.items[i]));
    }
    state->grown.count = 0;
    return WEFT_OK;
}

static weft_status lay_out_words(training *state) {
    size_t total = state->words->bytes;
    state->symbols = WF_NEW(&state->arena, wf_symbol, total);
    state->owners = WF_NEW(&state->arena, int32_t, total);
    state->sightings = WF_NEW(&state->arena, sighting, 3 * total);
    if (state->arena.failed)
        return wf_fail_memory();
    int32_t place = 0;
    for (int32_t owner = 0; owner < state->words->list.count; owner++) {
        const wf_word *word = &state->words->list.items[owner];
        for (size_t i = 0; i < word->size; i++, place++) {
            state->owners[place] = owner;
            state->symbols[place] =
                (wf_symbol){(unsigned char)word->bytes[i], i > 0 ? place - 1 : WF_ABSENT,
                            i + 1 < word->size ? place + 1 : WF_ABSENT};
        }
    }
    for (int32_t i = 0; i < place; i++)
        WF_TRY(count_pair(state, i));
    return enqueue_grown(state);
}

static weft_status merge_at(training *state, int32_t place, wf_merge merge) {
    const wf_symbol *first = &state->symbols[place];
    if (first->id != merge.left || first->next == WF_ABSENT ||
        state->symbols[first->next].id != merge.right)
        return WEFT_OK; /* another merge has taken one of the two */
    discount_pair(state, first->previous);
    discount_pair(state, place);
    discount_pair(state, first->next);
    wf_symbols_join(state->symbols, place, merge.result);
    WF_TRY(count_pair(state, first->previous));
    return count_pair(state, place);
}

/* From left to right, as encoding does: "aaa" becomes "aa", "a". */
static weft_status merge_everywhere(training *state, int32_t latest, wf_merge merge) {
    state->places.count = 0;
    for (int32_t at = latest; at != WF_ABSENT; at = state->sightings[at].earlier)
        if (!WF_PUSH(&state->arena, &state->places, state->sightings[at].place))
            return wf_fail_memory();
    for (int i = state->places.count - 1; i >= 0; i--)
        WF_TRY(merge_at(state, state->places.items[i], merge));
    return enqueue_grown(state);
}

/* Makes a token of a pair, unless its spelling is taken or too long. */
static weft_status adopt(training *state, pair chosen) {
    weft_tokenizer *tokenizer = state->tokenizer;
    const wf_piece *pieces = tokenizer->pieces.items;
    wf_text *spelling = &state->spelling;
    spelling->length = 0;
    wf_text_append(spelling, pieces[chosen.left].bytes, pieces[chosen.left].size);
    wf_text_append(spelling, pieces[chosen.right].bytes, pieces[chosen.right].size);
    if (spelling->failed)
        return wf_fail_memory();
    if (spelling->length > LONGEST_TOKEN ||
        wf_words_find(state->reserved, spelling->data, spelling->length) ||
        wf_words_find(&tokenizer->spellings, spelling->data, spelling->length))
        return WEFT_OK;
    wf_merge merge = {chosen.left, chosen.right, tokenizer->pieces.count};
    WF_TRY(wf_tokenizer_define(tokenizer, merge.result, spelling->data, spelling->length));
    WF_TRY(wf_bpe_add_merge(tokenizer, merge));
    return merge_everywhere(state, chosen.latest, merge);
}

static weft_status train(training *state, int32_t most) {
    for (int32_t id = 0; id < WF_BYTE_VALUES; id++)
        WF_TRY(wf_tokenizer_define(state->tokenizer, id, &(char){(char)id}, 1));
    WF_TRY(lay_out_words(state));
    while (state->tokenizer->pieces.count < most && state->queue.count > 0) {
        wf_queued best = wf_queue_pop(&state->queue);
        pair chosen = state->pairs.items[best.item];
        WF_TRY(chosen.count == -best.order ? adopt(state, chosen) : enqueue(state, best.item));
    }
    return wf_bpe_mark_whole(state->tokenizer);
}

weft_status wf_bpe_train(weft_tokenizer *tokenizer, const wf_words *words, const wf_words *reserved,
                         int32_t most) {
    training state = {tokenizer, words, reserved};
    weft_status status = train(&state, most);
    wf_text_free(&state.spelling);
    wf_number_map_free(&state.pair_numbers);
    wf_arena_free(&state.arena);
    return status;
}

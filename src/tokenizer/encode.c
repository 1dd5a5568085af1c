/* Text to ids. Added tokens are found first. What lies between them is normalized, searched for the
 * added tokens that are normalized too, and cut into words, whose ids the model gives. */
#include "tokenizer/encode.h"

#include <stdlib.h>

#include "base/size.h"
#include "tokenizer/models/models.h"

typedef struct encoding {
    const weft_tokenizer *tokenizer;
    int given_sets, normalized_sets; /* of the added tokens that count, before and after that */
    weft_tokens *tokens;
    wf_landmarks *landmarks;
    wf_text normalized;
    wf_model_room room;
} encoding;

/* A text that is searched for added tokens. */
typedef struct passage {
    const char *text;
    size_t size;
    wf_place place;
    bool is_normalized;
    const wf_origin *origins; /* optional */
} passage;

static weft_status reserve(weft_tokens *tokens, size_t extra) {
    size_t capacity, bytes;
    if (!wf_size_add(tokens->count, extra, &capacity))
        return wf_fail_memory();
    if (capacity <= tokens->capacity)
        return WEFT_OK;
    int32_t *ids = NULL;
    if (wf_size_add(capacity, tokens->count, &capacity) &&
        wf_size_mul(capacity, sizeof *ids, &bytes))
        ids = realloc(tokens->ids, bytes);
    if (!ids)
        return wf_fail_memory();
    tokens->ids = ids;
    tokens->capacity = capacity;
    return WEFT_OK;
}

weft_status weft_tokens_append(weft_tokens *tokens, int32_t id) {
    WF_REQUIRE(tokens);
    WF_TRY(reserve(tokens, 1));
    tokens->ids[tokens->count++] = id;
    return WEFT_OK;
}

void weft_tokens_free(weft_tokens *tokens) {
    if (!tokens)
        return;
    free(tokens->ids);
    *tokens = (weft_tokens){0};
}

static weft_status encode_word(const char *word, size_t size, void *user) {
    encoding *state = user;
    weft_tokens *tokens = state->tokens;
    WF_TRY(reserve(tokens, size));
    wf_word_ids result = {tokens->ids + tokens->count};
    WF_TRY(wf_model_encode(state->tokenizer, &state->room, word, size, &result));
    tokens->count += result.count;
    return WEFT_OK;
}

/* ---- Added tokens ---- */

static weft_status note_match(size_t start, size_t end, void *found) {
    *(bool *)found |= end > start;
    return WEFT_OK;
}

static weft_status touches_word(const weft_tokenizer *tokenizer, const passage *part, size_t start,
                                size_t end, bool *touches) {
    size_t before = start > 0 ? wf_previous_character(part->text, start) : start;
    size_t after = end < part->size ? wf_next_character(part->text, part->size, end) : end;
    const wf_pattern *letter = &tokenizer->word_character;
    WF_TRY(wf_pattern_match(&tokenizer->host, letter, part->text + before, start - before,
                            note_match, touches));
    return wf_pattern_match(&tokenizer->host, letter, part->text + end, after - end, note_match,
                            touches);
}

static weft_status encode_passage(encoding *state, const passage *part);

static weft_status encode_between(encoding *state, const passage *part, size_t start, size_t end) {
    const weft_tokenizer *tokenizer = state->tokenizer;
    passage inner = {part->text + start, end - start, start == 0 ? part->place : WF_AFTER_A_CUT,
                     .is_normalized = true};
    if (part->is_normalized)
        return wf_split_words(&tokenizer->splitter, inner.text, inner.size, inner.place,
                              encode_word, state);
    if (tokenizer->normalizer.count > 0) {
        WF_TRY(wf_normalize(&tokenizer->normalizer, inner.text, inner.size, inner.place,
                            &state->normalized));
        inner.text = wf_text_string(&state->normalized);
        inner.size = state->normalized.length;
    }
    return encode_passage(state, &inner);
}

/* Encodes from `done` to the end of an added token, with the spaces that it takes along. */
static weft_status take_added(encoding *state, const passage *part, int32_t id, size_t start,
                              size_t end, size_t *done) {
    const wf_piece *piece = &state->tokenizer->pieces.items[id];
    if (piece->strips_left && start > *done)
        start -= wf_trailing(part->text + *done, start - *done, wf_is_space);
    if (start > *done)
        WF_TRY(encode_between(state, part, *done, start));
    WF_TRY(weft_tokens_append(state->tokens, id));
    *done = end;
    if (piece->strips_right)
        *done += wf_leading(part->text + end, part->size - end, wf_is_space);
    wf_landmarks *landmarks = part->is_normalized ? NULL : state->landmarks;
    wf_landmark landmark = {start, end, *done, state->tokens->count};
    if (landmarks && !WF_PUSH(&landmarks->arena, &landmarks->list, landmark))
        return wf_fail_memory();
    return WEFT_OK;
}

static weft_status encode_passage(encoding *state, const passage *part) {
    const weft_tokenizer *tokenizer = state->tokenizer;
    const wf_added_index *index = &tokenizer->added_index;
    int sets = index->sets & (part->is_normalized ? state->normalized_sets : state->given_sets);
    size_t done = 0;
    for (size_t at = 0, length; sets && at < part->size; at += length > 0 ? length : 1) {
        length = 0;
        if (!(index->starts[(unsigned char)part->text[at]] & sets))
            continue;
        int32_t id =
            wf_added_longest(index, sets, part->text + at,
                             part->origins ? part->origins + at : NULL, part->size - at, &length);
        bool passed_over = id == WEFT_NO_TOKEN;
        if (!passed_over && tokenizer->pieces.items[id].single_word)
            WF_TRY(touches_word(tokenizer, part, at, at + length, &passed_over));
        if (!passed_over)
            WF_TRY(take_added(state, part, id, at, at + length, &done));
    }
    return done < part->size ? encode_between(state, part, done, part->size) : WEFT_OK;
}

/* ---- Whole texts ---- */

static weft_status encode(encoding state, passage whole) {
    WF_TRY(wf_check_utf8(whole.text, whole.size));
    state.given_sets |= WF_ADDED_PLAIN;
    state.normalized_sets |= WF_ADDED_PLAIN_NORMALIZED;
    size_t before = state.tokens->count;
    weft_status status = encode_passage(&state, &whole);
    wf_model_room_free(&state.room);
    wf_text_free(&state.normalized);
    if (status != WEFT_OK)
        state.tokens->count = before;
    return status;
}

weft_status weft_tokenizer_encode(const weft_tokenizer *tokenizer, const char *text, size_t size,
                                  weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    return encode((encoding){tokenizer, .tokens = tokens}, (passage){text, size});
}

weft_status weft_tokenizer_encode_more(const weft_tokenizer *tokenizer, const char *text,
                                       size_t size, weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    return encode((encoding){tokenizer, .tokens = tokens}, (passage){text, size, WF_GOING_ON});
}

weft_status weft_tokenizer_encode_markup(const weft_tokenizer *tokenizer, const char *text,
                                         size_t size, weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    return encode((encoding){tokenizer, WF_ADDED_SPECIAL, WF_ADDED_SPECIAL_NORMALIZED, tokens},
                  (passage){text, size});
}

static weft_status append_if_any(weft_tokens *tokens, int32_t id) {
    return id == WEFT_NO_TOKEN ? WEFT_OK : weft_tokens_append(tokens, id);
}

weft_status weft_tokenizer_encode_sequence(const weft_tokenizer *tokenizer, const char *text,
                                           size_t size, weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(tokens);
    size_t before = tokens->count;
    weft_status status = append_if_any(tokens, tokenizer->start_token);
    if (status == WEFT_OK)
        status = weft_tokenizer_encode(tokenizer, text, size, tokens);
    if (status == WEFT_OK)
        status = append_if_any(tokens, tokenizer->final_token);
    if (status != WEFT_OK)
        tokens->count = before;
    return status;
}

/* A normalizer loses the origins, so every special token is looked for before it. */
weft_status wf_encode_rendered(const weft_tokenizer *tokenizer, const char *text,
                               const wf_origin *origins, size_t size, wf_place place,
                               weft_tokens *tokens, wf_landmarks *landmarks) {
    return encode((encoding){tokenizer, WF_ADDED_EVERY_SPECIAL, 0, tokens, landmarks},
                  (passage){text, size, place, .origins = origins});
}

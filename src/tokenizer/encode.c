/* Text to ids: added tokens are found first, and what lies between them is split and merged. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/utf8.h"
#include "tokenizer/bpe.h"

typedef struct encoding {
    const weft_tokenizer *tokenizer;
    wf_added_kind sought;
    weft_tokens *tokens; /* has room for a token for each byte of the text */
    wf_bpe_room room;
} encoding;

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

static void emit(encoding *state, int32_t id) {
    state->tokens->ids[state->tokens->count++] = id;
}

/* Names the character that the byte at `at` is part of. */
static weft_status fail_unknown(const char *text, size_t size, size_t at) {
    uint32_t code_point;
    size_t length;
    while ((length = wf_utf8_decode(text + at, size - at, &code_point)) == 0)
        at--;
    if (code_point < ' ')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no U+%04" PRIX32, code_point);
    return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no \"%.*s\" (U+%04" PRIX32 ")",
                   (int)length, text + at, code_point);
}

static weft_status encode_characters(encoding *state, const char *text, size_t size) {
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t code_point = 0;
        length = wf_utf8_decode(text + at, size - at, &code_point);
        if (state->tokenizer->numbers[code_point] == 0)
            return fail_unknown(text, size, at);
        emit(state, state->tokenizer->numbers[code_point] - 1);
    }
    return WEFT_OK;
}

static weft_status encode_word(const char *word, size_t size, void *user) {
    encoding *state = user;
    const weft_tokenizer *tokenizer = state->tokenizer;
    const wf_word *known = wf_words_find(&tokenizer->spellings, word, size);
    if (known && tokenizer->pieces.items[known->value].whole) {
        emit(state, (int32_t)known->value);
        return WEFT_OK;
    }
    for (size_t at = 0; at < size; at++)
        if (tokenizer->numbers[(unsigned char)word[at]] == 0)
            return fail_unknown(word, size, at);
    weft_tokens *tokens = state->tokens;
    size_t count;
    WF_TRY(wf_bpe_merge(tokenizer, &state->room, word, size, tokens->ids + tokens->count, &count));
    tokens->count += count;
    return WEFT_OK;
}

static weft_status encode_plain(encoding *state, const char *text, size_t size) {
    if (state->tokenizer->kind == WEFT_TOKENIZER_CHARACTERS)
        return encode_characters(state, text, size);
    return wf_split_words(&state->tokenizer->splitter, text, size, encode_word, state);
}

static weft_status encode_text(encoding *state, const char *text, size_t size) {
    const wf_added_index *index = &state->tokenizer->added_index;
    size_t done = 0;
    for (size_t at = 0; at < size;) {
        int32_t id = index->starts[(unsigned char)text[at]]
                         ? wf_added_longest(index, state->sought, text + at, size - at)
                         : WEFT_NO_TOKEN;
        if (id == WEFT_NO_TOKEN) {
            at++;
            continue;
        }
        WF_TRY(encode_plain(state, text + done, at - done));
        emit(state, id);
        at += state->tokenizer->pieces.items[id].size;
        done = at;
    }
    return encode_plain(state, text + done, size - done);
}

static weft_status encode(const weft_tokenizer *tokenizer, const char *text, size_t size,
                          wf_added_kind sought, weft_tokens *tokens) {
    WF_TRY(wf_check_utf8(text, size));
    WF_TRY(reserve(tokens, size));
    size_t before = tokens->count;
    encoding state = {tokenizer, sought, tokens};
    weft_status status = encode_text(&state, text, size);
    wf_arena_free(&state.room.arena);
    if (status != WEFT_OK)
        tokens->count = before;
    return status;
}

weft_status weft_tokenizer_encode(const weft_tokenizer *tokenizer, const char *text, size_t size,
                                  weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    return encode(tokenizer, text, size, WF_ADDED_PLAIN, tokens);
}

weft_status weft_tokenizer_encode_markup(const weft_tokenizer *tokenizer, const char *text,
                                         size_t size, weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    return encode(tokenizer, text, size, WF_ADDED_ANY, tokens);
}

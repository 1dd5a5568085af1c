#include "lm/tokenizer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/utf8.h"

weft_status wf_tokenizer_create(int32_t count, weft_tokenizer **tokenizer) {
    weft_tokenizer *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->count = count;
    made->pieces = WF_NEW(&made->arena, wf_piece, count);
    made->numbers = WF_NEW(&made->arena, int32_t, WF_CODE_POINTS);
    if (made->arena.failed) {
        weft_tokenizer_destroy(made);
        return wf_fail_memory();
    }
    *tokenizer = made;
    return WEFT_OK;
}

weft_status wf_tokenizer_define(weft_tokenizer *tokenizer, int32_t id, uint32_t code_point) {
    char bytes[WF_UTF8_MOST_BYTES];
    size_t size = wf_utf8_encode(code_point, bytes);
    tokenizer->pieces[id] = (wf_piece){wf_arena_copy(&tokenizer->arena, bytes, size), size};
    tokenizer->numbers[code_point] = id + 1;
    return tokenizer->arena.failed ? wf_fail_memory() : WEFT_OK;
}

void weft_tokenizer_destroy(weft_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    wf_arena_free(&tokenizer->arena);
    free(tokenizer);
}

/* Reads the character at `*offset`, and moves past it. */
static weft_status next_character(const char *text, size_t size, size_t *offset,
                                  uint32_t *code_point) {
    size_t length = wf_utf8_decode(text + *offset, size - *offset, code_point);
    if (length == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "the text is not UTF-8 at byte %zu", *offset);
    *offset += length;
    return WEFT_OK;
}

static weft_status learn_characters(const char *text, size_t size, bool *seen,
                                    weft_tokenizer **tokenizer) {
    int32_t count = 0;
    for (size_t offset = 0; offset < size;) {
        uint32_t code_point;
        WF_TRY(next_character(text, size, &offset, &code_point));
        if (code_point == 0)
            return wf_fail(WEFT_ERROR_FORMAT, "the text has a NUL at byte %zu", offset - 1);
        count += !seen[code_point];
        seen[code_point] = true;
    }
    WF_TRY(wf_tokenizer_create(count, tokenizer));
    int32_t id = 0;
    for (uint32_t code_point = 0; code_point < WF_CODE_POINTS; code_point++)
        if (seen[code_point])
            WF_TRY(wf_tokenizer_define(*tokenizer, id++, code_point));
    return WEFT_OK;
}

weft_status weft_tokenizer_train(const char *text, size_t size,
                                 const weft_tokenizer_options *options,
                                 weft_tokenizer **tokenizer) {
    WF_REQUIRE(tokenizer);
    *tokenizer = NULL;
    WF_REQUIRE(text);
    if (options && options->kind != WEFT_TOKENIZER_CHARACTERS)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no tokenizer of kind %d", options->kind);
    if (size == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the text is empty");
    bool *seen = calloc(WF_CODE_POINTS, sizeof *seen);
    if (!seen)
        return wf_fail_memory();
    weft_status status = learn_characters(text, size, seen, tokenizer);
    free(seen);
    if (status != WEFT_OK) {
        weft_tokenizer_destroy(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

int32_t weft_tokenizer_size(const weft_tokenizer *tokenizer) {
    return tokenizer->count;
}

static weft_status fail_unknown(const char *bytes, size_t size, uint32_t code_point) {
    if (code_point < ' ')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no U+%04" PRIX32, code_point);
    return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no \"%.*s\" (U+%04" PRIX32 ")",
                   (int)size, bytes, code_point);
}

weft_status weft_tokenizer_encode(const weft_tokenizer *tokenizer, const char *text, size_t size,
                                  weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(text);
    WF_REQUIRE(tokens);
    if (size == 0)
        return WEFT_OK;
    size_t room; /* a token takes at least one byte of the text */
    int32_t *ids = NULL;
    if (wf_size_add(tokens->count, size, &room) && wf_size_mul(room, sizeof *ids, &room))
        ids = realloc(tokens->ids, room);
    if (!ids)
        return wf_fail_memory();
    tokens->ids = ids;
    size_t count = tokens->count;
    for (size_t offset = 0; offset < size;) {
        size_t start = offset;
        uint32_t code_point;
        WF_TRY(next_character(text, size, &offset, &code_point));
        if (tokenizer->numbers[code_point] == 0)
            return fail_unknown(text + start, offset - start, code_point);
        ids[count++] = tokenizer->numbers[code_point] - 1;
    }
    tokens->count = count;
    return WEFT_OK;
}

void weft_tokens_free(weft_tokens *tokens) {
    if (!tokens)
        return;
    free(tokens->ids);
    *tokens = (weft_tokens){0};
}

const char *weft_tokenizer_spell(const weft_tokenizer *tokenizer, int32_t id, size_t *size) {
    bool known = id >= 0 && id < tokenizer->count;
    *size = known ? tokenizer->pieces[id].size : 0;
    return known ? tokenizer->pieces[id].bytes : NULL;
}

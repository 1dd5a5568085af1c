/* A tokenizer's vocabulary. */
#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"

enum {
    INVERTED_EXCLAMATION_MARK = 0xa1,
    SOFT_HYPHEN = 0xad
};

weft_status wf_tokenizer_create(weft_tokenizer_kind kind, weft_tokenizer **tokenizer) {
    weft_tokenizer *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->kind = kind;
    made->start_token = WEFT_NO_TOKEN;
    made->numbers =
        WF_NEW(&made->arena, int32_t, kind == WEFT_TOKENIZER_BPE ? WF_BYTE_VALUES : WF_CODE_POINTS);
    *tokenizer = made;
    return wf_tokenizer_keep_if(made->numbers ? WEFT_OK : wf_fail_memory(), tokenizer);
}

void weft_tokenizer_destroy(weft_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    wf_splitter_free(&tokenizer->splitter);
    wf_number_map_free(&tokenizer->ranks);
    wf_number_map_free(&tokenizer->added_index.links);
    wf_words_free(&tokenizer->spellings);
    wf_arena_free(&tokenizer->arena);
    free(tokenizer);
}

weft_status wf_tokenizer_keep_if(weft_status status, weft_tokenizer **tokenizer) {
    if (status != WEFT_OK) {
        weft_tokenizer_destroy(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

static weft_status set_piece(weft_tokenizer *tokenizer, int32_t id, wf_piece piece) {
    while (tokenizer->pieces.count <= id)
        if (!WF_PUSH(&tokenizer->arena, &tokenizer->pieces, (wf_piece){0}))
            return wf_fail_memory();
    tokenizer->pieces.items[id] = piece;
    return WEFT_OK;
}

weft_status wf_tokenizer_define(weft_tokenizer *tokenizer, int32_t id, const char *bytes,
                                size_t size) {
    wf_word *spelling;
    WF_TRY(wf_words_add(&tokenizer->spellings, bytes, size, &spelling));
    spelling->value = id;
    uint32_t unit = (unsigned char)bytes[0];
    size_t unit_size =
        tokenizer->kind == WEFT_TOKENIZER_BPE ? 1 : wf_utf8_decode(bytes, size, &unit);
    if (unit_size == size)
        tokenizer->numbers[unit] = id + 1;
    return set_piece(tokenizer, id, (wf_piece){spelling->bytes, size});
}

weft_status wf_tokenizer_define_added(weft_tokenizer *tokenizer, int32_t id, const char *bytes,
                                      size_t size, bool special) {
    WF_TRY(wf_added_insert(&tokenizer->added_index, bytes, size, id, special));
    const char *copy = wf_arena_copy(&tokenizer->arena, bytes, size);
    if (!copy || !WF_PUSH(&tokenizer->arena, &tokenizer->added, id))
        return wf_fail_memory();
    return set_piece(tokenizer, id, (wf_piece){copy, size, .added = true, .special = special});
}

int32_t weft_tokenizer_size(const weft_tokenizer *tokenizer) {
    return tokenizer->pieces.count;
}

static const wf_piece *piece_of(const weft_tokenizer *tokenizer, int32_t id) {
    static const wf_piece none = {0};
    return id >= 0 && id < tokenizer->pieces.count ? &tokenizer->pieces.items[id] : &none;
}

const char *weft_tokenizer_spell(const weft_tokenizer *tokenizer, int32_t id, size_t *size) {
    const wf_piece *piece = piece_of(tokenizer, id);
    *size = piece->size;
    return piece->bytes;
}

bool weft_tokenizer_is_special(const weft_tokenizer *tokenizer, int32_t id) {
    return piece_of(tokenizer, id)->special;
}

int32_t weft_tokenizer_special(const weft_tokenizer *tokenizer, const char *spelling) {
    size_t size = strlen(spelling);
    int32_t id = wf_added_longest(&tokenizer->added_index, WF_ADDED_SPECIAL, spelling, size);
    return piece_of(tokenizer, id)->size == size ? id : WEFT_NO_TOKEN;
}

int32_t weft_tokenizer_start_token(const weft_tokenizer *tokenizer) {
    return tokenizer->start_token;
}

int32_t weft_tokenizer_end_token(const weft_tokenizer *tokenizer) {
    static const char *const spellings[] = {"<|endoftext|>", "<|end_of_text|>", "</s>"};
    int32_t id = WEFT_NO_TOKEN;
    for (size_t i = 0; i < WF_COUNT(spellings) && id == WEFT_NO_TOKEN; i++)
        id = weft_tokenizer_special(tokenizer, spellings[i]);
    const char *named = weft_tokenizer_named_token(tokenizer, "eos_token");
    return id == WEFT_NO_TOKEN && named ? weft_tokenizer_special(tokenizer, named) : id;
}

weft_status wf_check_utf8(const char *text, size_t size) {
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t code_point;
        length = wf_utf8_decode(text + at, size - at, &code_point);
        if (length == 0)
            return wf_fail(WEFT_ERROR_FORMAT, "the text is not UTF-8 at byte %zu", at);
    }
    return WEFT_OK;
}

/* A byte that is a visible character in Latin-1 stands for itself. The others follow U+00FF. */
void wf_byte_alphabet(uint32_t code_points[WF_BYTE_VALUES]) {
    uint32_t next = WF_BYTE_VALUES;
    for (uint32_t byte = 0; byte < WF_BYTE_VALUES; byte++) {
        bool visible = (byte >= '!' && byte <= '~') ||
                       (byte >= INVERTED_EXCLAMATION_MARK && byte != SOFT_HYPHEN);
        code_points[byte] = visible ? byte : next++;
    }
}

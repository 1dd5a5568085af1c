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

weft_status wf_tokenizer_create(wf_model model, weft_tokenizer **tokenizer) {
    weft_tokenizer *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->model = model;
    made->start_token = made->final_token = made->unknown = WEFT_NO_TOKEN;
    if (model == WF_MODEL_BPE || model == WF_MODEL_BYTE_BPE)
        made->numbers =
            WF_NEW(&made->arena, int32_t, model == WF_MODEL_BPE ? WF_CODE_POINTS : WF_BYTE_VALUES);
    *tokenizer = made;
    return wf_tokenizer_keep_if(made->arena.failed ? wf_fail_memory() : WEFT_OK, tokenizer);
}

void weft_tokenizer_destroy(weft_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    wf_pattern_free(&tokenizer->host, &tokenizer->word_character);
    wf_normalizer_free(&tokenizer->normalizer);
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
    if (size > tokenizer->longest)
        tokenizer->longest = size;
    uint32_t unit = (unsigned char)bytes[0];
    size_t unit_size = tokenizer->model == WF_MODEL_BPE ? wf_utf8_decode(bytes, size, &unit) : 1;
    if (tokenizer->numbers && unit_size == size && !weft_tokenizer_is_special(tokenizer, id))
        tokenizer->numbers[unit] = id + 1;
    return set_piece(tokenizer, id, (wf_piece){spelling->bytes, size});
}

static weft_status index_normalized(weft_tokenizer *tokenizer, int32_t id, const wf_piece *piece) {
    wf_text normal = {0};
    weft_status status =
        wf_normalize(&tokenizer->normalizer, piece->bytes, piece->size, WF_AT_START, &normal);
    int set = piece->special ? WF_ADDED_SPECIAL_NORMALIZED : WF_ADDED_PLAIN_NORMALIZED;
    if (status == WEFT_OK && normal.length > 0)
        status = wf_added_insert(&tokenizer->added_index, normal.data, normal.length, id, set);
    wf_text_free(&normal);
    return status;
}

weft_status wf_tokenizer_define_added(weft_tokenizer *tokenizer, int32_t id, wf_piece piece) {
    wf_added_index *index = &tokenizer->added_index;
    if (piece.special)
        WF_TRY(wf_added_insert(index, piece.bytes, piece.size, id, WF_ADDED_EVERY_SPECIAL));
    WF_TRY(piece.normalized ? index_normalized(tokenizer, id, &piece)
                            : wf_added_insert(index, piece.bytes, piece.size, id,
                                              piece.special ? WF_ADDED_SPECIAL : WF_ADDED_PLAIN));
    if (piece.single_word && !tokenizer->word_character.regex)
        WF_TRY(wf_pattern_compile(&tokenizer->host, "[" WF_WORD_CHARACTERS "]",
                                  &tokenizer->word_character));
    char *copy = WF_NEW(&tokenizer->arena, char, piece.size + 1);
    if (!copy || !WF_PUSH(&tokenizer->arena, &tokenizer->added, id))
        return wf_fail_memory();
    piece.bytes = piece.added = memcpy(copy, piece.bytes, piece.size);
    return set_piece(tokenizer, id, piece);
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
    size_t size = strlen(spelling), length;
    int32_t id = wf_added_longest(&tokenizer->added_index, WF_ADDED_EVERY_SPECIAL, spelling, NULL,
                                  size, &length);
    return length == size ? id : WEFT_NO_TOKEN;
}

int32_t weft_tokenizer_start_token(const weft_tokenizer *tokenizer) {
    return tokenizer->start_token;
}

int32_t weft_tokenizer_final_token(const weft_tokenizer *tokenizer) {
    return tokenizer->final_token;
}

wf_named_token *wf_find_named_token(const weft_tokenizer *tokenizer, const char *name) {
    for (int i = 0; i < tokenizer->chat.named.count; i++)
        if (strcmp(tokenizer->chat.named.items[i].name, name) == 0)
            return &tokenizer->chat.named.items[i];
    return NULL;
}

const char *weft_tokenizer_named_token(const weft_tokenizer *tokenizer, const char *name) {
    const wf_named_token *token = wf_find_named_token(tokenizer, name);
    return token ? token->spelling : NULL;
}

int32_t weft_tokenizer_end_token(const weft_tokenizer *tokenizer) {
    static const char *const spellings[] = {"<|endoftext|>", "<|end_of_text|>", "</s>"};
    int32_t id = WEFT_NO_TOKEN;
    for (size_t i = 0; i < WF_COUNT(spellings) && id == WEFT_NO_TOKEN; i++)
        id = weft_tokenizer_special(tokenizer, spellings[i]);
    const char *named = weft_tokenizer_named_token(tokenizer, "eos_token");
    return id == WEFT_NO_TOKEN && named ? weft_tokenizer_special(tokenizer, named) : id;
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

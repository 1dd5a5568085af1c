#include "tokenizer/models/models.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"

enum {
    UNKNOWN_PENALTY = 10 /* SentencePiece's, below the lowest score of a token */
};

/* The token of the model with this name. No text gives a special one. */
static int32_t find_token(const weft_tokenizer *tokenizer, const char *name, size_t size) {
    const wf_word *known =
        size <= tokenizer->longest ? wf_words_find(&tokenizer->spellings, name, size) : NULL;
    return known && !tokenizer->pieces.items[known->value].special ? (int32_t)known->value
                                                                   : WF_ABSENT;
}

static void put(wf_word_ids *result, int32_t id) {
    result->ids[result->count++] = id;
}

/* Puts the token for unknown text, or else names the character that the byte at `at` is part of. */
static weft_status put_unknown(const weft_tokenizer *tokenizer, const char *text, size_t size,
                               size_t at, wf_word_ids *result) {
    if (tokenizer->unknown != WEFT_NO_TOKEN) {
        put(result, tokenizer->unknown);
        return WEFT_OK;
    }
    at = wf_previous_character(text, at + 1);
    uint32_t code_point = 0;
    size_t length = wf_utf8_decode(text + at, size - at, &code_point);
    if (code_point < ' ')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no U+%04" PRIX32, code_point);
    return wf_fail(WEFT_ERROR_ARGUMENT, "the vocabulary has no \"%.*s\" (U+%04" PRIX32 ")",
                   (int)length, text + at, code_point);
}

/* Puts tokens such as <0xE2> for all of the bytes, if the model falls back on them. */
static bool put_bytes(const weft_tokenizer *tokenizer, const char *bytes, size_t size,
                      wf_word_ids *result) {
    for (size_t i = 0; i < size; i++)
        if (tokenizer->fallbacks[(unsigned char)bytes[i]] == 0)
            return false;
    for (size_t i = 0; i < size; i++)
        put(result, tokenizer->fallbacks[(unsigned char)bytes[i]] - 1);
    return true;
}

/* ---- BPE ---- */

/* The word before any merge: a token for each byte, or for each character. */
static weft_status put_units(const weft_tokenizer *tokenizer, const char *word, size_t size,
                             wf_word_ids *result) {
    bool after_unknown = false;
    for (size_t at = 0, length = 1; at < size; at += length) {
        uint32_t unit = (unsigned char)word[at];
        if (tokenizer->model == WF_MODEL_BPE)
            length = wf_utf8_decode(word + at, size - at, &unit);
        bool known = tokenizer->numbers[unit] > 0;
        if (known)
            put(result, tokenizer->numbers[unit] - 1);
        known = known || put_bytes(tokenizer, word + at, length, result);
        if (!known && !(after_unknown && tokenizer->fuses_unknown))
            WF_TRY(put_unknown(tokenizer, word, size, at, result));
        after_unknown = !known;
    }
    return WEFT_OK;
}

static weft_status encode_bpe(const weft_tokenizer *tokenizer, wf_model_room *room,
                              const char *word, size_t size, wf_word_ids *result) {
    int32_t id = find_token(tokenizer, word, size);
    if (id != WF_ABSENT && tokenizer->pieces.items[id].whole) {
        put(result, id);
        return WEFT_OK;
    }
    WF_TRY(put_units(tokenizer, word, size, result));
    if (tokenizer->merges.count == 0)
        return WEFT_OK;
    return wf_bpe_merge(tokenizer, &room->bpe, result->ids, &result->count);
}

/* ---- WordPiece: the longest token first ---- */

static bool is_too_long(const weft_tokenizer *tokenizer, const char *word, size_t size) {
    size_t at = 0;
    for (int64_t count = 0; at < size && count < tokenizer->most_word_characters; count++)
        at = wf_next_character(word, size, at);
    return at < size;
}

static weft_status encode_wordpiece(const weft_tokenizer *tokenizer, wf_model_room *room,
                                    const char *word, size_t size, wf_word_ids *result) {
    if (is_too_long(tokenizer, word, size))
        return put_unknown(tokenizer, word, size, 0, result);
    wf_text *name = &room->scratch;
    for (size_t at = 0, length; at < size; at += length) {
        size_t prefix = at > 0 ? strlen(tokenizer->continuing_prefix) : 0;
        length = (size_t)wf_min((int64_t)(size - at), (int64_t)tokenizer->longest);
        name->length = 0;
        wf_text_append(name, tokenizer->continuing_prefix, prefix);
        wf_text_append(name, word + at, length);
        if (name->failed)
            return wf_fail_memory();
        int32_t id = WF_ABSENT;
        while (length > 0 && (id = find_token(tokenizer, name->data, prefix + length)) == WF_ABSENT)
            length--;
        if (id == WF_ABSENT) {
            result->count = 0;
            return put_unknown(tokenizer, word, size, at, result);
        }
        put(result, id);
    }
    return WEFT_OK;
}

/* ---- Unigram: the tokens whose scores have the highest sum ---- */

/* The best way to spell the word up to a place: its score, and its last token. */
typedef struct path {
    double score;
    int32_t id;            /* WF_ABSENT for an unknown character */
    uint32_t length, next; /* in bytes: of that token, and of the one after it on the best path */
} path;

static void offer(path *end, double score, int32_t id, size_t length) {
    if (end->length == 0 || score > end->score)
        *end = (path){score, id, (uint32_t)length};
}

static void find_paths(const weft_tokenizer *tokenizer, const char *word, size_t size,
                       path *paths) {
    for (size_t at = 0, next; at < size; at = next) {
        next = wf_next_character(word, size, at);
        for (size_t end = next; end == next || end - at <= tokenizer->longest;) {
            int32_t id = find_token(tokenizer, word + at, end - at);
            if (id != WF_ABSENT)
                offer(&paths[end], paths[at].score + tokenizer->scores[id], id, end - at);
            else if (end == next)
                offer(&paths[end], paths[at].score + (tokenizer->lowest_score - UNKNOWN_PENALTY),
                      WF_ABSENT, end - at);
            if (end == size)
                break;
            end = wf_next_character(word, size, end);
        }
    }
}

static weft_status encode_unigram(const weft_tokenizer *tokenizer, wf_model_room *room,
                                  const char *word, size_t size, wf_word_ids *result) {
    room->scratch.length = 0;
    for (size_t at = 0; at <= size; at++)
        wf_text_append(&room->scratch, &(path){0}, sizeof(path));
    if (room->scratch.failed)
        return wf_fail_memory();
    path *paths = (void *)room->scratch.data;
    find_paths(tokenizer, word, size, paths);
    for (size_t end = size; end > 0; end -= paths[end].length)
        paths[end - paths[end].length].next = paths[end].length;
    for (size_t at = 0, end; at < size; at = end) {
        end = at + paths[at].next;
        if (paths[end].id != WF_ABSENT) {
            put(result, paths[end].id);
            continue;
        }
        while (end < size && paths[end + paths[end].next].id == WF_ABSENT)
            end += paths[end].next;
        if (!put_bytes(tokenizer, word + at, end - at, result))
            WF_TRY(put_unknown(tokenizer, word, size, at, result));
    }
    return WEFT_OK;
}

weft_status wf_model_encode(const weft_tokenizer *tokenizer, wf_model_room *room, const char *word,
                            size_t size, wf_word_ids *result) {
    if (size > WF_MOST_WORD_BYTES && (tokenizer->merges.count > 0 || tokenizer->scores))
        return wf_fail(WEFT_ERROR_LIMIT, "the text has a word past the limit of 512 MiB");
    switch (tokenizer->model) {
    case WF_MODEL_WORDPIECE:
        return encode_wordpiece(tokenizer, room, word, size, result);
    case WF_MODEL_UNIGRAM:
        return encode_unigram(tokenizer, room, word, size, result);
    default:
        return encode_bpe(tokenizer, room, word, size, result);
    }
}

void wf_model_room_free(wf_model_room *room) {
    wf_arena_free(&room->bpe.arena);
    wf_text_free(&room->scratch);
}

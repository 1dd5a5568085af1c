#ifndef WF_TOKENIZER_TOKENIZER_H
#define WF_TOKENIZER_TOKENIZER_H

#include "tokenizer/added.h"
#include "tokenizer/chat/settings.h"
#include "tokenizer/split.h"
#include "tokenizer/tables.h"
#include "weft/tokenizer.h"

enum {
    WF_MOST_TOKENS = 1 << 21
};

typedef struct wf_piece {
    const char *bytes; /* NULL until the id is defined */
    size_t size;
    bool added;   /* it is looked for in a text before that is split */
    bool special; /* but only in markup */
    bool whole;   /* a word of these bytes is this token, so it needs no merging */
} wf_piece;

typedef struct wf_merge {
    int32_t left, right, result;
} wf_merge;

struct weft_tokenizer {
    wf_arena arena;
    weft_tokenizer_kind kind;
    WF_LIST(wf_piece) pieces; /* by id */
    wf_words spellings;       /* of the tokens that are not only added; the values are their ids */
    int32_t *numbers;         /* by code point, or for BPE by byte: its id plus one, or 0 */
    WF_LIST(int32_t) added;
    wf_added_index added_index;
    int32_t start_token;
    wf_splitter splitter;
    WF_LIST(wf_merge) merges; /* by rank */
    wf_number_map ranks;      /* by pair of ids */
    const char *source;       /* the file that it was read from, if any */
    size_t source_size;
    wf_chat_settings chat;
};

/* A tokenizer with no tokens. Each id is then defined once, in any order, below WF_MOST_TOKENS. */
weft_status wf_tokenizer_create(weft_tokenizer_kind kind, weft_tokenizer **tokenizer);
weft_status wf_tokenizer_define(weft_tokenizer *tokenizer, int32_t id, const char *bytes,
                                size_t size);

/* The same for a token that is looked for in a text before that is split. */
weft_status wf_tokenizer_define_added(weft_tokenizer *tokenizer, int32_t id, const char *bytes,
                                      size_t size, bool special);

/* Gives `status`. If that is a failure, destroys the tokenizer and leaves NULL. */
weft_status wf_tokenizer_keep_if(weft_status status, weft_tokenizer **tokenizer);

/* The assistant's text and the token that closes it, as places in a list of tokens. */
typedef struct wf_reply {
    size_t conversation; /* where that starts */
    size_t first, end;
} wf_reply;

typedef WF_LIST(wf_reply) wf_replies;

/* Lists the replies, in order, among tokens that hold conversations. */
weft_status wf_find_replies(const weft_tokenizer *tokenizer, const int32_t *ids, size_t count,
                            wf_arena *arena, wf_replies *replies);

/* Fails with the place of the first byte that is not UTF-8. */
weft_status wf_check_utf8(const char *text, size_t size);

/* The character that stands for each byte in the files of byte-level BPE. */
void wf_byte_alphabet(uint32_t code_points[WF_BYTE_VALUES]);

#endif

#ifndef WF_TOKENIZER_TOKENIZER_H
#define WF_TOKENIZER_TOKENIZER_H

#include "tokenizer/chat/settings.h"
#include "tokenizer/stages/added.h"
#include "tokenizer/stages/normalize.h"
#include "tokenizer/tables.h"
#include "weft/tokenizer.h"

enum {
    WF_MOST_TOKENS = 1 << 21
};

typedef enum wf_model {
    WF_MODEL_BPE, /* over characters; a tokenizer of characters is one with no merges */
    WF_MODEL_BYTE_BPE,
    WF_MODEL_WORDPIECE,
    WF_MODEL_UNIGRAM
} wf_model;

typedef struct wf_piece {
    const char *bytes; /* what it decodes to; NULL until the id is defined */
    size_t size;
    const char *opening; /* the same as a text's first token, where the decoder sets that apart */
    size_t opening_size;
    const char *added; /* its spelling, if it is looked for in a text before that is split */
    bool special;      /* but only in markup */
    bool normalized;   /* it is looked for after the normalizer */
    bool single_word;  /* and only where no letter or digit touches it */
    bool strips_left, strips_right; /* it takes the spaces on that side along */
    bool whole; /* a word of these bytes is this token, so it needs no merging */
} wf_piece;

typedef struct wf_merge {
    int32_t left, right, result;
} wf_merge;

struct weft_tokenizer {
    wf_arena arena;
    weft_host host;           /* of one that was read */
    WF_LIST(wf_piece) pieces; /* by id */
    const char *source;       /* the file that it was read from, if any */
    size_t source_size;
    wf_chat_settings chat;

    /* The stages before and after the model, in their order. */
    WF_LIST(int32_t) added;
    wf_added_index added_index;
    wf_pattern word_character; /* if an added token is a single word */
    wf_normalizer normalizer;
    wf_splitter splitter;
    int32_t start_token, final_token; /* around a sequence, or WEFT_NO_TOKEN */
    int64_t stripped_spaces;          /* the most that decoding drops from a text's start */

    wf_model model;
    wf_words spellings; /* of the tokens that are not only added; the values are their ids */
    size_t longest;     /* of those, in bytes */
    int32_t unknown;    /* stands for what the model cannot spell; or WEFT_NO_TOKEN */
    int32_t fallbacks[WF_BYTE_VALUES]; /* the id plus one of a token such as <0x0A>, or 0 */

    /* BPE */
    int32_t *numbers;         /* by code point or by byte: its id plus one, or 0 */
    WF_LIST(wf_merge) merges; /* by rank */
    wf_number_map ranks;      /* by pair of ids */
    bool fuses_unknown;

    /* WordPiece */
    const char *continuing_prefix;
    int64_t most_word_characters;

    /* Unigram */
    double *scores, lowest_score;
};

/* A tokenizer with no tokens. Each id is then defined once, in any order, below WF_MOST_TOKENS. */
weft_status wf_tokenizer_create(wf_model model, weft_tokenizer **tokenizer);
weft_status wf_tokenizer_define(weft_tokenizer *tokenizer, int32_t id, const char *bytes,
                                size_t size);

/* The same for a token that is looked for in a text before that is split. `piece` has its bytes and
 * says how. The normalizer must be there by then. */
weft_status wf_tokenizer_define_added(weft_tokenizer *tokenizer, int32_t id, wf_piece piece);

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

/* The most bytes that weft_detokenizer_next gives at once. */
size_t wf_detokenizer_room(const weft_detokenizer *detokenizer);

/* The character that stands for each byte in the files of byte-level BPE. */
void wf_byte_alphabet(uint32_t code_points[WF_BYTE_VALUES]);

/* The entry for a name such as "eos_token", or NULL. */
wf_named_token *wf_find_named_token(const weft_tokenizer *tokenizer, const char *name);

#endif

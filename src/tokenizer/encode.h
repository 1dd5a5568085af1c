/* Encoding a text of which only some bytes may spell special tokens. */
#ifndef WF_TOKENIZER_ENCODE_H
#define WF_TOKENIZER_ENCODE_H

#include "tokenizer/tokenizer.h"

/* An added token, after which a text is encoded as if nothing had come before. */
typedef struct wf_landmark {
    size_t start;       /* in the text */
    size_t end, resume; /* of its spelling, and of the spaces that it takes along */
    size_t count;       /* of the tokens up to and with it */
} wf_landmark;

typedef struct wf_landmarks {
    wf_arena arena;
    WF_LIST(wf_landmark) list;
} wf_landmarks;

/* Adds the ids of a rendered conversation, or of a part of one. `landmarks` is optional. */
weft_status wf_encode_rendered(const weft_tokenizer *tokenizer, const char *text,
                               const wf_origin *origins, size_t size, wf_place place,
                               weft_tokens *tokens, wf_landmarks *landmarks);

#endif

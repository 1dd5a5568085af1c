#ifndef WF_LM_TOKENIZER_H
#define WF_LM_TOKENIZER_H

#include "base/arena.h"
#include "weft/tokenizer.h"

typedef struct wf_piece {
    const char *bytes; /* NULL until the id is defined */
    size_t size;
} wf_piece;

struct weft_tokenizer {
    wf_arena arena;
    wf_piece *pieces; /* by id */
    int32_t count;
    int32_t *numbers; /* by code point: its id plus one, or 0 */
};

/* A tokenizer of `count` ids, each of which is then defined once. */
weft_status wf_tokenizer_create(int32_t count, weft_tokenizer **tokenizer);
weft_status wf_tokenizer_define(weft_tokenizer *tokenizer, int32_t id, uint32_t code_point);

#endif

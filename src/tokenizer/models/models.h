/* The models, which give the ids of one word. Each writes at most `size` ids, and counts them. */
#ifndef WF_TOKENIZER_MODELS_MODELS_H
#define WF_TOKENIZER_MODELS_MODELS_H

#include "tokenizer/models/bpe.h"

typedef struct wf_word_ids {
    int32_t *ids;
    size_t count;
} wf_word_ids;

/* Room that one word after another is worked on in. A zeroed one is ready. */
typedef struct wf_model_room {
    wf_bpe_room bpe;
    wf_text scratch;
} wf_model_room;

weft_status wf_model_encode(const weft_tokenizer *tokenizer, wf_model_room *room, const char *word,
                            size_t size, wf_word_ids *result);
void wf_model_room_free(wf_model_room *room);

#endif

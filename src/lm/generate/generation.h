/* One call of weft_lm_generate: what drawing and beam search share. */
#ifndef WF_LM_GENERATE_GENERATION_H
#define WF_LM_GENERATE_GENERATION_H

#include "base/arena.h"
#include "lm/generate/session.h"
#include "lm/generate/stream.h"

typedef struct wf_generation {
    weft_lm *lm;
    const weft_tokenizer *tokenizer; /* or NULL */
    weft_generate_options options;   /* with its defaults */
    int64_t choices;                 /* the ids that can be spelled */
    wf_arena arena;
    int32_t *window; /* the end of the text: room for a context and one more */
    int64_t length;
    int64_t drawn;
    wf_stream stream;
} wf_generation;

/* Whether a token ends the text. */
bool wf_generation_ends_at(const wf_generation *state, int32_t id);

/* Hands the next token to the caller. */
weft_status wf_generation_deliver(wf_generation *state, int32_t id, double log_probability);

#define wf_fail_logits() wf_fail(WEFT_ERROR_LIMIT, "the model's logits are not finite")

#endif

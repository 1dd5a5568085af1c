/* One text that is being generated: its options, what its draws depend on, and its end. */
#ifndef WF_LM_GENERATE_GENERATION_H
#define WF_LM_GENERATE_GENERATION_H

#include "lm/generate/sampling.h"
#include "lm/generate/stream.h"
#include "lm/model/lm.h"
#include "weft/context.h"

enum {
    WF_MOST_BEAMS = WEFT_LM_MOST_LIKELIEST / 2
};

typedef struct wf_generation {
    weft_generate_options options; /* with their defaults, and no pointer into the caller's data */
    wf_arena arena;
    wf_stream stream;
    WF_LIST(int32_t) end_tokens;
    wf_sampling sampling;
    float *counts; /* as in a wf_draw_request */
    int64_t drawn;
    weft_matcher *matcher; /* of the schema, if there is one */
    weft_status fault;     /* of that */
    const weft_tokenizer *tokenizer;
} wf_generation;

weft_status wf_check_generate_options(const weft_generate_options *options, bool has_tokenizer);

/* The options have been checked. `tokenizer` may be NULL. Close it after a failure too. */
weft_status wf_generation_open(wf_generation *self, const weft_lm *lm,
                               const weft_tokenizer *tokenizer,
                               const weft_generate_options *options);
void wf_generation_close(wf_generation *self);

/* Tells the penalties of the text that it goes on from. */
void wf_generation_note_prompt(wf_generation *self, const int32_t *prompt, int64_t length);

bool wf_generation_ends_at(const wf_generation *self, int32_t id);

/* Sets `state` to what the next token makes it, and hands that token to the caller. */
void wf_generation_deliver(wf_generation *self, weft_lm_token token, bool is_full,
                           weft_lm_sequence_state *state);

#endif

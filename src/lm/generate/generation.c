#include "lm/generate/generation.h"

bool wf_generation_ends_at(const wf_generation *state, int32_t id) {
    if (state->options.end_token && *state->options.end_token == id)
        return true;
    return !state->options.ignore_end &&
           (wf_lm_is_end(state->lm, id) ||
            id == wf_origin_text_end(&state->lm->origin, state->tokenizer));
}

weft_status wf_generation_deliver(wf_generation *state, int32_t id, double log_probability) {
    weft_lm_token token = {.id = id, .log_probability = log_probability};
    bool is_end = wf_generation_ends_at(state, id);
    state->drawn++;
    return wf_stream_push(&state->stream, token, !is_end,
                          is_end || state->drawn == state->options.tokens);
}

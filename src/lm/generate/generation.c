#include "lm/generate/generation.h"

#include "base/size.h"
#include "lm/generate/sampler.h"

enum {
    DEFAULT_TOKENS = 256
};

weft_status wf_check_generate_options(const weft_generate_options *options, bool has_tokenizer) {
    if (options->tokens < 0 || options->top_k < 0 || !(options->temperature >= 0) ||
        options->slide < 0 || options->burst < 0 || options->stop_count < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "tokens, top_k, temperature, slide, burst and "
                                            "stop_count cannot be negative");
    WF_TRY(wf_check_sampling(options));
    if (options->beams < 0 || options->beams > WF_MOST_BEAMS)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beams must be from 0 to %d", WF_MOST_BEAMS);
    if (options->likeliest < 0 || options->likeliest > WEFT_LM_MOST_LIKELIEST)
        return wf_fail(WEFT_ERROR_ARGUMENT, "likeliest must be from 0 to %d",
                       WEFT_LM_MOST_LIKELIEST);
    if (options->beams > 1 && options->no_cache)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beam search needs the cache");
    if (options->beams > 1 && options->likeliest > 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beam search does not list the likeliest tokens");
    if (options->prompt_ids && (options->prompt_id_count == 0 || options->prompt))
        return wf_fail(WEFT_ERROR_ARGUMENT, "prompt_ids needs at least one id, and no prompt");
    if (!has_tokenizer && (options->prompt || options->stop_count > 0))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a prompt of text and stop strings need a tokenizer");
    if (options->schema && (!has_tokenizer || options->stop_count > 0 || options->beams > 1))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "a schema needs a tokenizer, and takes no stop strings or beams");
    for (int i = 0; i < options->stop_count; i++)
        if (!options->stops || !options->stops[i] || options->stops[i][0] == '\0')
            return wf_fail(WEFT_ERROR_ARGUMENT, "a stop string is empty");
    return WEFT_OK;
}

static weft_generate_options with_defaults(const weft_lm *lm, weft_generate_options options) {
    const weft_device *device = weft_model_device(lm->model);
    if (options.tokens == 0)
        options.tokens = DEFAULT_TOKENS;
    if (options.burst == 0)
        options.burst = WF_MOST_BURST;
    wf_add_sampling_defaults(&lm->origin.generation, &options);
    bool needs_host = options.no_cache || options.likeliest > 0 || options.schema;
    options.burst = wf_min(options.burst, needs_host ? 1 : wf_sampler_most_burst(device));
    options.slide = wf_min(options.slide, lm->config.context);
    options.prompt = NULL;
    options.prompt_ids = options.end_token = NULL;
    options.stops = NULL;
    return options;
}

static bool list_end_tokens(wf_generation *self, const weft_lm *lm, const weft_tokenizer *tokenizer,
                            const weft_generate_options *options) {
    if (options->end_token && !WF_PUSH(&self->arena, &self->end_tokens, *options->end_token))
        return false;
    if (options->ignore_end)
        return true;
    int count;
    const int32_t *ids = wf_lm_end_tokens(lm, &count);
    for (int i = 0; i < count; i++)
        if (!WF_PUSH(&self->arena, &self->end_tokens, ids[i]))
            return false;
    return WF_PUSH(&self->arena, &self->end_tokens, wf_origin_text_end(&lm->origin, tokenizer));
}

weft_status wf_generation_open(wf_generation *self, const weft_lm *lm,
                               const weft_tokenizer *tokenizer,
                               const weft_generate_options *options) {
    *self = (wf_generation){with_defaults(lm, *options), .tokenizer = tokenizer};
    self->sampling = wf_sampling_of(&self->options);
    if (wf_has_penalties(&self->options))
        self->counts = WF_NEW(&self->arena, float, lm->config.vocabulary);
    if (!list_end_tokens(self, lm, tokenizer, options))
        return wf_fail_memory();
    return wf_stream_open(&self->stream, tokenizer, options, &self->arena);
}

void wf_generation_close(wf_generation *self) {
    weft_matcher_destroy(self->matcher);
    wf_stream_close(&self->stream);
    wf_arena_free(&self->arena);
}

void wf_generation_note_prompt(wf_generation *self, const int32_t *prompt, int64_t length) {
    for (int64_t i = 0; self->counts && i < length; i++)
        self->counts[prompt[i]] = WF_IN_PROMPT;
}

bool wf_generation_ends_at(const wf_generation *self, int32_t id) {
    for (int i = 0; i < self->end_tokens.count; i++)
        if (self->end_tokens.items[i] == id)
            return true;
    return false;
}

/* The state that the schema gives the text after a token. */
static weft_lm_sequence_state follow_schema(wf_generation *self, int32_t id, bool is_last) {
    size_t size;
    const char *bytes = weft_tokenizer_spell(self->tokenizer, id, &size);
    self->fault = weft_matcher_accept(self->matcher, bytes, size);
    if (self->fault != WEFT_OK)
        return WEFT_LM_ENDED_STUCK;
    weft_match match = weft_matcher_state(self->matcher);
    bool is_whole = match == WEFT_MATCH_FINISHED || (match == WEFT_MATCH_COMPLETE && is_last);
    return is_whole ? WEFT_LM_ENDED_BY_SCHEMA : WEFT_LM_LIVE;
}

void wf_generation_deliver(wf_generation *self, weft_lm_token token, bool is_full,
                           weft_lm_sequence_state *state) {
    const weft_generate_options *options = &self->options;
    self->sampling.drawn = (uint32_t)++self->drawn;
    if (self->counts)
        self->counts[token.id]++;
    if (wf_generation_ends_at(self, token.id))
        *state = WEFT_LM_ENDED_BY_TOKEN;
    else if (self->matcher)
        *state = follow_schema(self, token.id, self->drawn == options->tokens || is_full);
    if (*state == WEFT_LM_LIVE && self->drawn == options->tokens)
        *state = WEFT_LM_ENDED_BY_COUNT;
    else if (*state == WEFT_LM_LIVE && is_full)
        *state = WEFT_LM_ENDED_FULL;
    if (wf_stream_spell(&self->stream, &token, *state != WEFT_LM_ENDED_BY_TOKEN,
                        *state != WEFT_LM_LIVE))
        *state = WEFT_LM_ENDED_BY_STOP;
    if (options->on_token && !options->on_token(&token, options->user) && *state == WEFT_LM_LIVE)
        *state = WEFT_LM_ENDED_BY_CALLER;
}

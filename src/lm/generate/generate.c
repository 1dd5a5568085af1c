/* The prompt is read in batches, and then each token is one run that the device feeds from the run
 * before. Tokens come back in bursts, which start small so that the first arrives early. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "lm/generate/beams.h"

enum {
    DEFAULT_TOKENS = 256,
    SLIDES_IN_A_CONTEXT = 8,
    MOST_BEAMS = 64
};

/* Keeps the last `count` tokens, or all if they are fewer. */
static void keep_end(wf_generation *state, int64_t count) {
    int64_t kept = wf_min(state->length, count);
    memmove(state->window, state->window + state->length - kept, (size_t)kept * sizeof(int32_t));
    state->length = kept;
}

weft_status weft_lm_encode_prompt(const weft_tokenizer *tokenizer, const char *prompt,
                                  weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(prompt);
    int32_t start = weft_tokenizer_start_token(tokenizer);
    if (start != WEFT_NO_TOKEN)
        WF_TRY(weft_tokens_append(tokens, start));
    return weft_tokenizer_encode(tokenizer, prompt, strlen(prompt), tokens);
}

static weft_status take_ids(wf_generation *state, const int32_t *ids, size_t count) {
    int64_t context = state->lm->config.context;
    if (count > (size_t)context)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "the prompt has %zu tokens, and the model's context holds %" PRId64, count,
                       context);
    memcpy(state->window, ids, count * sizeof *ids);
    state->length = (int64_t)count;
    return wf_lm_check_ids(state->lm, ids, count);
}

static weft_status take_prompt(wf_generation *state) {
    const weft_generate_options *options = &state->options;
    if (options->prompt_ids)
        return take_ids(state, options->prompt_ids, options->prompt_id_count);
    bool given = options->prompt && options->prompt[0] != '\0';
    weft_tokens tokens = {0};
    weft_status status =
        weft_lm_encode_prompt(state->tokenizer, given ? options->prompt : "\n", &tokens);
    if (status != WEFT_OK && given)
        status = wf_fail(status, "in the prompt: %s", weft_last_error());
    else if (tokens.count > 0)
        status = take_ids(state, tokens.ids, tokens.count);
    else /* a vocabulary with no line break */
        status = take_ids(state, (int32_t[]){0}, 1);
    weft_tokens_free(&tokens);
    return status;
}

static weft_status draw_burst(wf_generation *state, wf_session *session) {
    const weft_generate_options *options = &state->options;
    int64_t room = state->lm->config.context + 1 - state->length;
    wf_burst burst = {state->window, state->length, .drawn = state->drawn, .options = options};
    burst.count = wf_min(wf_min(options->burst, state->drawn + 1),
                         wf_min(room, options->tokens - state->drawn));
    burst.count = wf_min(burst.count, wf_session_burst_limit(session, state->length));
    wf_draw draws[WF_MOST_BURST];
    WF_TRY(wf_session_draw(session, &burst, draws));
    for (const wf_draw *draw = draws; draw < draws + burst.count && !state->stream.ended; draw++) {
        if (!isfinite(draw->highest_logit) || !(draw->id >= 0 && draw->id < (float)state->choices))
            return wf_fail_logits();
        state->window[state->length++] = (int32_t)draw->id;
        WF_TRY(wf_generation_deliver(state, (int32_t)draw->id, draw->log_probability));
    }
    return WEFT_OK;
}

static weft_status draw_text(wf_generation *state) {
    const weft_generate_options *options = &state->options;
    int64_t context = state->lm->config.context;
    int64_t slots = wf_min(state->length - 1 + wf_min(options->tokens, context), context);
    wf_session *session;
    WF_TRY(wf_session_open(state->lm, slots, state->choices, options->precision, &session));
    while (!state->stream.ended) {
        if (!options->no_cache)
            WF_TRY(wf_session_prefill(session, state->window, state->length - 1));
        while (!state->stream.ended && state->length <= context)
            WF_TRY(draw_burst(state, session));
        keep_end(state, context + 1 - options->slide);
    }
    return WEFT_OK;
}

static weft_status check_options(const weft_generate_options *options, bool has_tokenizer) {
    if (options->tokens < 0 || options->top_k < 0 || !(options->temperature >= 0) ||
        options->slide < 0 || options->burst < 0 || options->stop_count < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "tokens, top_k, temperature, slide, burst and "
                                            "stop_count cannot be negative");
    WF_TRY(wf_check_sampling(options));
    if (options->beams < 0 || options->beams > MOST_BEAMS)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beams must be from 0 to %d", MOST_BEAMS);
    if (options->beams > 1 && options->no_cache)
        return wf_fail(WEFT_ERROR_ARGUMENT, "beam search needs the cache");
    if (options->prompt_ids && (options->prompt_id_count == 0 || options->prompt))
        return wf_fail(WEFT_ERROR_ARGUMENT, "prompt_ids needs at least one id, and no prompt");
    if (!has_tokenizer && (!options->prompt_ids || options->stop_count > 0))
        return wf_fail(WEFT_ERROR_ARGUMENT, "a prompt of text and stop strings need a tokenizer");
    for (int i = 0; i < options->stop_count; i++)
        if (!options->stops || !options->stops[i] || options->stops[i][0] == '\0')
            return wf_fail(WEFT_ERROR_ARGUMENT, "a stop string is empty");
    return WEFT_OK;
}

static weft_generate_options with_defaults(const weft_lm *lm, weft_generate_options options) {
    const weft_device *device = weft_model_device(lm->model);
    bool on_cpu = device && weft_device_describe(device)->kind == WEFT_DEVICE_CPU;
    if (options.tokens == 0)
        options.tokens = DEFAULT_TOKENS;
    if (options.slide == 0)
        options.slide = wf_ceil_div(lm->config.context, SLIDES_IN_A_CONTEXT);
    if (options.burst == 0)
        options.burst = on_cpu ? 1 : WF_MOST_BURST;
    wf_add_sampling_defaults(&lm->origin.generation, &options);
    options.slide = wf_min(options.slide, lm->config.context);
    options.burst = wf_min(options.burst, options.no_cache ? 1 : WF_MOST_BURST);
    return options;
}

static weft_status generate(wf_generation *state) {
    state->window = WF_NEW(&state->arena, int32_t, state->lm->config.context + 1);
    if (!state->window)
        return wf_fail_memory();
    WF_TRY(take_prompt(state));
    if (state->tokenizer)
        WF_TRY(weft_detokenizer_create(state->tokenizer, &state->stream.detokenizer));
    if (state->tokenizer && !state->options.new_text)
        weft_detokenizer_continue(state->stream.detokenizer);
    weft_status status = state->options.beams > 1 ? wf_search_beams(state) : draw_text(state);
    if (status != WEFT_OK) { /* a NaN left in the cache would spoil the next text */
        wf_session_destroy(state->lm->session);
        state->lm->session = NULL;
    }
    return status;
}

weft_status weft_lm_generate(weft_lm *lm, const weft_tokenizer *tokenizer,
                             const weft_generate_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(options);
    WF_REQUIRE(options->on_token);
    WF_TRY(check_options(options, tokenizer != NULL));
    wf_generation state = {lm, tokenizer, with_defaults(lm, *options),
                           tokenizer ? weft_tokenizer_size(tokenizer) : lm->config.vocabulary};
    if (state.choices > lm->config.vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the tokenizer has %" PRId64 " tokens, and the model only %" PRId64,
                       state.choices, lm->config.vocabulary);
    state.stream.options = &state.options;
    weft_status status = generate(&state);
    wf_stream_free(&state.stream);
    wf_arena_free(&state.arena);
    return status;
}

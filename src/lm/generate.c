/* Each token comes from one run over the whole window. Attention is causal, so the unused end of
 * the window changes nothing, and one program serves every length. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/size.h"
#include "lm/decoder.h"
#include "lm/lm.h"
#include "lm/sampling.h"
#include "weft/ops.h"

enum {
    DEFAULT_TOKENS = 256
};

typedef struct generation {
    weft_lm *lm;
    const weft_tokenizer *tokenizer;
    weft_generate_options options;
    wf_random random;
    int32_t *window; /* [context], of which `length` are in use */
    int32_t length;
    float *logits;            /* [vocabulary] */
    wf_candidate *candidates; /* one for each token that can be spelled */
} generation;

static weft_status compile_next_logits(weft_lm *lm) {
    weft_graph *graph = weft_graph_create(lm->model);
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, lm->config.context));
    weft_tensor last = weft_input(graph, "last", WEFT_I32, WEFT_SHAPE(1));
    weft_tensor hidden = weft_gather(wf_decoder_body(&lm->config, tokens, 0), 1, last);
    weft_output(wf_decoder_head(&lm->config, hidden), "logits");
    weft_status status =
        weft_program_create(graph, &(weft_compile_options){.fixed_sizes = true}, &lm->next_logits);
    weft_graph_destroy(graph);
    return status;
}

static void append(generation *state, int32_t id) {
    if (state->length == state->lm->config.context) {
        state->length--;
        memmove(state->window, state->window + 1, (size_t)state->length * sizeof id);
    }
    state->window[state->length++] = id;
}

static weft_status take_prompt(generation *state) {
    const char *prompt = state->options.prompt;
    bool given = prompt && prompt[0] != '\0';
    if (!given)
        prompt = "\n";
    weft_tokens tokens = {0};
    weft_status status = weft_tokenizer_encode(state->tokenizer, prompt, strlen(prompt), &tokens);
    size_t seen = (size_t)wf_min((int64_t)tokens.count, state->lm->config.context);
    for (size_t i = tokens.count - seen; i < tokens.count; i++)
        append(state, tokens.ids[i]);
    weft_tokens_free(&tokens);
    if (status != WEFT_OK && given)
        return wf_fail(status, "in the prompt: %s", weft_last_error());
    if (state->length == 0) /* a vocabulary with no line break */
        append(state, 0);
    return WEFT_OK;
}

static weft_status draw_token(generation *state, int32_t *id) {
    const weft_lm_config *config = &state->lm->config;
    weft_program *program = state->lm->next_logits;
    int32_t last = state->length - 1;
    WF_TRY(weft_program_set(program, "tokens", state->window,
                            (size_t)config->context * sizeof *state->window));
    WF_TRY(weft_program_set(program, "last", &last, sizeof last));
    WF_TRY(weft_program_run(program));
    WF_TRY(weft_program_read(program, "logits", state->logits,
                             (size_t)config->vocabulary * sizeof *state->logits));
    int32_t count = weft_tokenizer_size(state->tokenizer);
    for (int32_t i = 0; i < count; i++) {
        if (!isfinite(state->logits[i]))
            return wf_fail(WEFT_ERROR_LIMIT, "the model's logits are not finite");
        state->candidates[i] = (wf_candidate){state->logits[i], i};
    }
    *id = wf_sample(state->candidates, count, state->options.temperature, state->options.top_k,
                    &state->random);
    return WEFT_OK;
}

static weft_status generate(generation *state) {
    const weft_generate_options *options = &state->options;
    WF_TRY(take_prompt(state));
    if (!state->lm->next_logits)
        WF_TRY(compile_next_logits(state->lm));
    for (int64_t made = 0; made < options->tokens; made++) {
        weft_lm_token token = {0};
        WF_TRY(draw_token(state, &token.id));
        append(state, token.id);
        token.text = weft_tokenizer_spell(state->tokenizer, token.id, &token.size);
        if (!options->on_token(&token, options->user))
            break;
    }
    return WEFT_OK;
}

weft_status weft_lm_generate(weft_lm *lm, const weft_tokenizer *tokenizer,
                             const weft_generate_options *options) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(options);
    WF_REQUIRE(options->on_token);
    if (options->tokens < 0 || options->top_k < 0 || !(options->temperature >= 0))
        return wf_fail(WEFT_ERROR_ARGUMENT, "tokens, top_k and temperature cannot be negative");
    int32_t spelled = weft_tokenizer_size(tokenizer);
    if (spelled > lm->config.vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the tokenizer has %" PRId32 " tokens, and the model only %" PRId64, spelled,
                       lm->config.vocabulary);
    wf_arena arena = {0};
    generation state = {.lm = lm,
                        .tokenizer = tokenizer,
                        .options = *options,
                        .random = wf_random_stream(options->seed, 0)};
    state.window = WF_NEW(&arena, int32_t, lm->config.context);
    state.logits = WF_NEW(&arena, float, lm->config.vocabulary);
    state.candidates = WF_NEW(&arena, wf_candidate, spelled);
    if (options->tokens == 0)
        state.options.tokens = DEFAULT_TOKENS;
    if (options->temperature == 0)
        state.options.temperature = 1;
    weft_status status = arena.failed ? wf_fail_memory() : generate(&state);
    wf_arena_free(&arena);
    return status;
}

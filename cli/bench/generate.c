/* Greedy generation with GPT-2's shape and random weights, the prompt's reading included. */
#include <math.h>

#include "bench/workloads.h"
#include "weft/lm.h"

/* Of a logit, at each precision. */
static const double tolerances[] = {[WEFT_PRECISION_F32] = 1e-3,
                                    [WEFT_PRECISION_MIXED] = 1e-2,
                                    [WEFT_PRECISION_MIXED_F16] = 1e-2,
                                    [WEFT_PRECISION_INT8] = 1e-1};

/* Those in which `weft generate` would load a model of f32. */
static const char *const weight_types[] = {[WEFT_PRECISION_F32] = "f32",
                                           [WEFT_PRECISION_MIXED] = "f16",
                                           [WEFT_PRECISION_MIXED_F16] = "f16",
                                           [WEFT_PRECISION_INT8] = "q8_0"};

enum {
    PROMPT_TOKENS = 32,
    NEW_TOKENS = 256,
    ALL_TOKENS = PROMPT_TOKENS + NEW_TOKENS
};

typedef struct text {
    weft_lm *lm;
    weft_precision precision;
    int32_t ids[ALL_TOKENS];
    double log_probabilities[ALL_TOKENS];
    int length;
} text;

static bool keep_token(const weft_lm_token *token, void *user) {
    text *made = user;
    made->ids[made->length] = token->id;
    made->log_probabilities[made->length++] = token->log_probability;
    return true;
}

static weft_status generate(void *user) {
    text *made = user;
    made->length = PROMPT_TOKENS;
    weft_generate_options options = {.prompt_ids = made->ids,
                                     .prompt_id_count = PROMPT_TOKENS,
                                     .tokens = NEW_TOKENS,
                                     .top_k = 1,
                                     .on_token = keep_token,
                                     .user = made,
                                     .precision = made->precision};
    return weft_lm_generate(made->lm, NULL, &options);
}

/* One run over the whole text, with no cache, must find each token the likeliest and as likely. */
static weft_status check(const text *made, wf_arena *arena) {
    float *logits = WF_NEW(arena, float, (size_t)ALL_TOKENS *CLI_GPT2_VOCABULARY);
    if (!logits)
        return wf_fail_memory();
    WF_TRY(weft_lm_inspect(made->lm, made->ids, ALL_TOKENS, &(weft_lm_inspection){logits}));
    for (int at = PROMPT_TOKENS; at < ALL_TOKENS; at++) {
        const float *row = logits + (size_t)(at - 1) * CLI_GPT2_VOCABULARY;
        double chosen = row[made->ids[at]], highest = chosen, total = 0;
        for (int id = 0; id < CLI_GPT2_VOCABULARY; id++) {
            highest = fmax(highest, row[id]);
            total += exp(row[id] - chosen);
        }
        if (!(highest - chosen < tolerances[made->precision] &&
              fabs(made->log_probabilities[at] + log(total)) < tolerances[made->precision]))
            return wf_fail(WEFT_ERROR_DEVICE, "token %d differs from a run with no cache", at);
    }
    return WEFT_OK;
}

weft_status cli_bench_generate(cli_trial *trial) {
    weft_lm_config config;
    WF_TRY(weft_lm_preset(trial->variant, &config, &(weft_lm_recipe){0}));
    config.vocabulary = CLI_GPT2_VOCABULARY;
    config.bias = true;
    config.activation = WEFT_LM_GELU_TANH;
    text made = {.precision = trial->precision};
    for (int i = 0; i < PROMPT_TOKENS; i++)
        made.ids[i] = i;
    trial->work = NEW_TOKENS;
    WF_TRY(weft_lm_create(trial->device, &config, NULL, &made.lm));
    weft_status status = weft_lm_quantize(made.lm, weight_types[trial->precision]);
    if (status == WEFT_OK)
        status = cli_time(trial, generate, &made);
    trial->peak_bytes = weft_device_get_usage(trial->device).peak_bytes; /* the check takes more */
    if (status == WEFT_OK)
        status = check(&made, &trial->arena);
    weft_lm_destroy(made.lm);
    return status;
}

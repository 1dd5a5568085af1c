/* A language model's speed at reading a prompt and at decoding, on random ids. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "base/size.h"
#include "bench/workloads.h"
#include "profile.h"
#include "weft/context.h"

/* Of the logits' deviation. A wrong result is off by several times that. */
#define TOLERANCE 0.25

enum {
    NEW_TOKENS = 128,
    PARALLEL_PROMPT = 128,
    PAGE_TOKENS = 64,
    CHECK_CHUNK = 128
};

typedef struct bench {
    cli_trial *trial;
    int64_t count, prompt, tokens; /* of sequences; and of each, before and in a run */
    bool times_prompt;
    weft_lm_context *context;
    weft_lm_sequence *sequences[CLI_MOST_PARALLEL];
    const weft_lm_sequence_info *last; /* of those */
    int32_t *ids;                      /* room for a sequence */
    wf_random random;
    double log_probability; /* of the latest token, which is the last sequence's */
    bool wants_profile;
    weft_status profile_status;
} bench;

static bool note_token(const weft_lm_token *token, void *user) {
    ((bench *)user)->log_probability = token->log_probability;
    return true;
}

static void watch_run(weft_program *program, void *user) {
    bench *self = user;
    uint64_t bytes = weft_device_get_usage(self->trial->device).bytes;
    self->trial->peak_bytes = bytes > self->trial->peak_bytes ? bytes : self->trial->peak_bytes;
    if (self->wants_profile)
        self->profile_status = cli_profile(&program, 1);
    self->wants_profile = false;
}

/* New ids each time, so that none of them is found in the cache. */
static weft_status give_prompt(bench *self, weft_lm_sequence *sequence) {
    uint64_t vocabulary = (uint64_t)weft_lm_get_config(self->trial->lm)->vocabulary;
    for (int64_t i = 0; i < self->prompt; i++)
        self->ids[i] = (int32_t)wf_random_below(&self->random, vocabulary);
    weft_lm_sequence_truncate(sequence, 0);
    return weft_lm_sequence_append(sequence, self->ids, (size_t)self->prompt);
}

static weft_status run(void *user) {
    bench *self = user;
    weft_generate_options options = {.tokens = self->tokens,
                                     .temperature = 1,
                                     .top_k = self->trial->top_k ? self->trial->top_k : INT32_MAX,
                                     .top_p = self->trial->top_p,
                                     .repetition_penalty = 1,
                                     .ignore_end = true,
                                     .user = self};
    for (int64_t i = 0; i < self->count; i++) {
        weft_lm_sequence *sequence = self->sequences[i];
        weft_lm_sequence_truncate(sequence, (size_t)self->prompt);
        if (self->times_prompt || weft_lm_sequence_describe(sequence)->length == 0)
            WF_TRY(give_prompt(self, sequence));
        options.on_token = i == self->count - 1 ? note_token : NULL;
        WF_TRY(weft_lm_sequence_start(sequence, &options));
    }
    for (int64_t i = 0; i < self->count; i++)
        WF_TRY(weft_lm_sequence_finish(self->sequences[i]));
    return WEFT_OK;
}

static weft_status open_context(bench *self, weft_lm_context_options options) {
    weft_lm_context_destroy(self->context);
    options.precision = self->trial->precision;
    options.cache_type = self->trial->cache_type;
    options.capacity = options.batch * wf_round_up(self->prompt + self->tokens, PAGE_TOKENS);
    WF_TRY(weft_lm_context_create(self->trial->lm, NULL, &options, &self->context));
    for (int64_t i = 0; i < options.batch; i++) {
        WF_TRY(weft_lm_sequence_create(self->context, NULL, &self->sequences[i]));
        self->last = weft_lm_sequence_describe(self->sequences[i]);
    }
    return WEFT_OK;
}

/* The last sequence's text is read anew, alone and in small chunks, and must make its last token as
 * likely. */
static weft_status check(bench *self) {
    const weft_lm_sequence_info *info = self->last;
    size_t length = info->length - 1;
    size_t vocabulary = (size_t)weft_lm_get_config(self->trial->lm)->vocabulary;
    int32_t *text = wf_arena_copy(&self->trial->arena, info->tokens, info->length * sizeof *text);
    float *logits = WF_NEW(&self->trial->arena, float, vocabulary);
    if (!text || !logits)
        return wf_fail_memory();
    WF_TRY(open_context(self, (weft_lm_context_options){.batch = 1, .chunk = CHECK_CHUNK}));
    WF_TRY(weft_lm_sequence_append(self->sequences[0], text, length));
    WF_TRY(weft_lm_sequence_logits(self->sequences[0], logits, vocabulary));
    double total = 0, mean = 0, square = 0;
    for (size_t id = 0; id < vocabulary; id++) {
        double above = (double)logits[id] - logits[text[length]];
        total += exp(above);
        mean += above / (double)vocabulary;
        square += above * above / (double)vocabulary;
    }
    if (fabs(self->log_probability + log(total)) <= TOLERANCE * sqrt(square - mean * mean))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_DEVICE,
                   "the last token's log-probability is %g, but %g when its text is read anew",
                   self->log_probability, -log(total));
}

static weft_status measure(bench *self) {
    cli_trial *trial = self->trial;
    int64_t context = weft_lm_get_config(trial->lm)->context;
    if (self->prompt + self->tokens - 1 > context)
        return wf_fail(WEFT_ERROR_LIMIT, "it does not fit the model's context of %" PRId64,
                       context);
    self->ids = WF_NEW(&trial->arena, int32_t, self->prompt);
    if (!self->ids)
        return wf_fail_memory();
    trial->work = (double)(self->count * (self->times_prompt ? self->prompt : self->tokens));
    WF_TRY(open_context(
        self, (weft_lm_context_options){.batch = self->count, .on_run = watch_run, .user = self}));
    WF_TRY(cli_time(trial, run, self));
    self->wants_profile = trial->profile;
    if (trial->profile)
        WF_TRY(run(self));
    WF_TRY(self->profile_status);
    return check(self);
}

static weft_status measure_and_close(bench self) {
    weft_status status = measure(&self);
    weft_lm_context_destroy(self.context);
    return status;
}

weft_status cli_bench_prompt(cli_trial *trial) {
    return measure_and_close((bench){trial, 1, trial->count, 1, .times_prompt = true});
}

/* The token that decoding starts from comes after those that are in the cache. */
weft_status cli_bench_decode(cli_trial *trial) {
    return measure_and_close((bench){trial, 1, trial->count + 1, NEW_TOKENS});
}

weft_status cli_bench_parallel(cli_trial *trial) {
    return measure_and_close((bench){trial, trial->count, PARALLEL_PROMPT + 1, NEW_TOKENS});
}

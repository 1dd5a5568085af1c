/* A training step of a preset, as `weft train` takes it, with no dropout. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "bench/workloads.h"
#include "profile.h"
#include "weft/lm.h"

#define FIRST_LOSS_TOLERANCE 0.5
#define CHANCE_OF_NOISE 0.25

enum {
    TOKEN_COUNT = 1 << 20,
    ENOUGH_STEPS = 200, /* twice the presets' warm-up */
    TINY_VOCABULARY = 12,
    CHAR_VOCABULARY = 65
};

/* Mostly a count, with random jumps, so that there is something to learn. */
static int32_t *make_tokens(wf_arena *arena, int64_t vocabulary) {
    int32_t *tokens = WF_NEW(arena, int32_t, TOKEN_COUNT);
    wf_random random = {0};
    for (int i = 1; tokens && i < TOKEN_COUNT; i++) {
        bool noise = wf_random_uniform(&random) < CHANCE_OF_NOISE;
        uint64_t next = noise ? wf_random_next(&random) : (uint64_t)tokens[i - 1] + 1;
        tokens[i] = (int32_t)(next % (uint64_t)vocabulary);
    }
    return tokens;
}

static weft_status queue_step(void *trainer) {
    return weft_lm_trainer_step(trainer);
}

weft_status cli_time_training(cli_trial *trial, weft_trainer *trainer, int64_t classes,
                              weft_status (*queue)(void *user), void *user) {
    weft_train_report first, last;
    WF_TRY(queue(user));
    WF_TRY(weft_trainer_report(trainer, &first));
    WF_TRY(cli_time(trial, queue, user));
    WF_TRY(weft_trainer_report(trainer, &last));
    /* In a short timing the learning rate has hardly risen, and batches differ by more. */
    int64_t more = last.loss >= first.loss ? ENOUGH_STEPS - trial->runs : 0;
    for (int64_t i = 0; i < more; i++)
        WF_TRY(queue(user));
    if (more > 0)
        WF_TRY(weft_trainer_report(trainer, &last));
    double guess = log((double)classes);
    if (!(fabs(first.loss - guess) < FIRST_LOSS_TOLERANCE && last.loss < first.loss))
        return wf_fail(WEFT_ERROR_DEVICE, "the loss went from %g to %g; it should fall from %.2f",
                       first.loss, last.loss, guess);
    return trial->profile ? cli_profile_trainer(trainer) : WEFT_OK;
}

weft_status cli_bench_train(cli_trial *trial) {
    weft_lm_config config;
    weft_lm_recipe recipe;
    WF_TRY(weft_lm_preset(trial->variant, &config, &recipe));
    config.vocabulary = strcmp(trial->variant, "tiny") == 0 ? TINY_VOCABULARY : CHAR_VOCABULARY;
    if (strcmp(trial->variant, "gpt2") == 0)
        config.vocabulary = CLI_GPT2_VOCABULARY;
    recipe.dropout = 0;
    recipe.precision = trial->precision;
    recipe.validation_fraction = 0;
    weft_lm_data data = {make_tokens(&trial->arena, config.vocabulary), TOKEN_COUNT};
    if (!data.tokens)
        return wf_fail_memory();
    trial->work = (double)(recipe.batch * config.context);

    weft_lm *lm;
    WF_TRY(weft_lm_create(trial->device, &config, NULL, &lm));
    weft_lm_trainer *trainer;
    weft_status status = weft_lm_trainer_create(lm, &recipe, &data, &trainer);
    if (status == WEFT_OK)
        status = cli_time_training(trial, weft_lm_trainer_base(trainer), config.vocabulary,
                                   queue_step, trainer);
    weft_lm_trainer_destroy(trainer);
    weft_lm_destroy(lm);
    return status;
}

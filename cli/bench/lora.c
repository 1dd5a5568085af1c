/* A step of LoRA on all linear layers of a language model, on one sequence of random ids. */
#include "base/random.h"
#include "bench/workloads.h"
#include "profile.h"

enum {
    RANK = 16
};

static weft_status queue_step(void *trainer) {
    return weft_lm_trainer_step(trainer);
}

/* Every step has the same sequence, so its loss must fall. */
static weft_status measure(cli_trial *trial, weft_lm_trainer *trainer) {
    weft_trainer *base = weft_lm_trainer_base(trainer);
    weft_train_report first, last;
    WF_TRY(queue_step(trainer));
    WF_TRY(weft_trainer_report(base, &first));
    WF_TRY(cli_time(trial, queue_step, trainer));
    WF_TRY(weft_trainer_report(base, &last));
    trial->peak_bytes = weft_device_get_usage(trial->device).bytes;
    if (!(last.loss < first.loss))
        return wf_fail(WEFT_ERROR_DEVICE, "the loss went from %g to %g; it should fall", first.loss,
                       last.loss);
    return trial->profile ? cli_profile_trainer(base) : WEFT_OK;
}

weft_status cli_bench_lora(cli_trial *trial) {
    const weft_lm_config *config = weft_lm_get_config(trial->lm);
    weft_lm_recipe recipe;
    WF_TRY(weft_lm_tuning_recipe(config, true, &recipe));
    recipe.adapter = (weft_lm_adapter){"bench", RANK};
    recipe.batch = 1;
    recipe.sequence = trial->count;
    recipe.recompute = trial->recompute;
    recipe.precision = trial->precision;
    recipe.validation_fraction = 0;
    size_t count = (size_t)trial->count + 1;
    int32_t *ids = WF_NEW(&trial->arena, int32_t, count);
    if (!ids)
        return wf_fail_memory();
    wf_random random = {0};
    for (size_t i = 0; i < count; i++)
        ids[i] = (int32_t)wf_random_below(&random, (uint64_t)config->vocabulary);
    trial->work = (double)trial->count;

    weft_lm_trainer *trainer;
    WF_TRY(weft_lm_trainer_create(trial->lm, &recipe, &(weft_lm_data){ids, count}, &trainer));
    weft_status status = measure(trial, trainer);
    weft_lm_trainer_destroy(trainer);
    return status == WEFT_OK ? weft_lm_adapter_remove(trial->lm, recipe.adapter.name) : status;
}

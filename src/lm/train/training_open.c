/* From a recipe to a trainer, or to the memory that one would take. */
#include <stdlib.h>

#include "base/checksum.h"
#include "graph/model.h"
#include "lm/config/settings.h"
#include "lm/train/choices.h"
#include "lm/train/memory.h"
#include "lm/train/process_group.h"
#include "lm/train/programs.h"
#include "train/trainer.h"

/* All that comes before the programs. */
static weft_status settle(weft_lm_trainer *trainer, const weft_lm_recipe *recipe,
                          const weft_lm_data *data, const weft_lm_trainer_options *options) {
    WF_REQUIRE(recipe);
    WF_REQUIRE(data);
    WF_REQUIRE(data->tokens);
    WF_TRY(wf_record_check(&wf_recipe_record, recipe));
    WF_TRY(wf_process_group_check(&options->team));
    trainer->recipe = *recipe;
    trainer->team = options->team;
    WF_TRY(wf_follow_data(trainer, data, options));
    return options->choose.memory ? wf_fit_memory(trainer, options->target) : WEFT_OK;
}

static weft_status start(weft_lm_trainer *trainer) {
    const weft_lm_data *data = &trainer->batches.data;
    WF_TRY(wf_build_programs(trainer, NULL));
    WF_TRY(wf_batches_allocate(&trainer->batches, (size_t)trainer->rows));
    uint64_t hash = wf_checksum(0, data->tokens, data->count * sizeof *data->tokens);
    trainer->progress.data_hash = (int64_t)(hash & WF_JSON_MOST_INTEGER);
    wf_origin_note_training(&trainer->lm->origin, &trainer->recipe);
    wf_trainer_number_batches(trainer->base, trainer->team.rank * trainer->info.passes);
    return WEFT_OK;
}

static const weft_lm_trainer_options no_options;

weft_status weft_lm_trainer_create_with(weft_lm *lm, const weft_lm_recipe *recipe,
                                        const weft_lm_data *data,
                                        const weft_lm_trainer_options *options,
                                        weft_lm_trainer **trainer) {
    WF_REQUIRE(trainer);
    *trainer = NULL;
    WF_REQUIRE(lm);
    if (!lm->model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "training needs a decoder with a device");
    weft_lm_trainer *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->lm = lm;
    weft_status status = settle(made, recipe, data, options ? options : &no_options);
    if (status == WEFT_OK)
        status = start(made);
    if (status == WEFT_OK)
        *trainer = made;
    else
        weft_lm_trainer_destroy(made);
    return status;
}

weft_status weft_lm_trainer_create(weft_lm *lm, const weft_lm_recipe *recipe,
                                   const weft_lm_data *data, weft_lm_trainer **trainer) {
    return weft_lm_trainer_create_with(lm, recipe, data, NULL, trainer);
}

void weft_lm_trainer_destroy(weft_lm_trainer *trainer) {
    if (!trainer)
        return;
    wf_release_programs(trainer);
    wf_batches_free(&trainer->batches);
    weft_tokens_free(&trainer->loop.prompt);
    wf_text_free(&trainer->loop.log_line);
    wf_text_free(&trainer->loop.sample);
    free(trainer);
}

weft_status weft_lm_estimate_memory(const weft_lm *lm, const weft_lm_recipe *recipe,
                                    const weft_lm_data *data,
                                    const weft_lm_trainer_options *options,
                                    weft_lm_memory *memory) {
    WF_REQUIRE(lm);
    WF_REQUIRE(memory);
    options = options ? options : &no_options;
    weft_lm_trainer trainer = {(weft_lm *)lm}; /* only twins of it are changed */
    weft_status status = settle(&trainer, recipe, data, options);
    if (status == WEFT_OK)
        status = wf_plan_training(&trainer, options->target, memory);
    wf_batches_free(&trainer.batches);
    return status;
}

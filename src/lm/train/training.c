/* A trainer's steps, validations and checkpoints. */
#include "lm/train/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "graph/model.h"
#include "lm/config/settings.h"
#include "lm/model/base.h"
#include "lm/train/process_group.h"
#include "lm/train/scoring.h"
#include "train/checkpoint.h"
#include "train/state_dict.h"

/* Large enough to hide a network's latency, and small beside a model. */
#define BUCKET_FLOATS ((size_t)(16 * WF_MIB) / sizeof(float))

const weft_lm_trainer_info *weft_lm_trainer_describe(const weft_lm_trainer *trainer) {
    return &trainer->info;
}

const weft_lm_recipe *weft_lm_trainer_recipe(const weft_lm_trainer *trainer) {
    return &trainer->recipe;
}

weft_trainer *weft_lm_trainer_base(weft_lm_trainer *trainer) {
    return trainer->base;
}

const weft_lm_progress *weft_lm_trainer_progress(const weft_lm_trainer *trainer) {
    return &trainer->progress;
}

/* The update takes the mean of all passes, so each divides by an even share of the targets. */
static weft_status set_divisor(weft_lm_trainer *trainer, int64_t targets) {
    int64_t passes = trainer->info.passes * wf_process_count(&trainer->team);
    float divisor = (float)((double)targets / (double)passes);
    return weft_program_set(weft_trainer_program(trainer->base), WF_LOSS_DIVISOR, &divisor,
                            sizeof divisor);
}

static weft_status run_passes(weft_lm_trainer *trainer, int64_t first, int64_t end) {
    int64_t passes = trainer->info.passes;
    for (int64_t pass = 0; pass < passes; pass++) {
        int64_t turn = trainer->team.rank * passes + pass;
        wf_batches_draw(&trainer->batches, first + turn * trainer->rows, end);
        WF_TRY(wf_batches_upload(&trainer->batches, weft_trainer_program(trainer->base)));
        if (pass < passes - 1)
            WF_TRY(weft_trainer_accumulate(trainer->base));
    }
    if (trainer->team.size <= 1)
        return weft_trainer_step(trainer->base);
    WF_TRY(wf_process_group_accumulate(&trainer->team, trainer->base, BUCKET_FLOATS));
    return weft_trainer_update(trainer->base);
}

weft_status weft_lm_trainer_step(weft_lm_trainer *trainer) {
    WF_REQUIRE(trainer);
    int64_t first = trainer->progress.sequences, end = first + trainer->info.sequences;
    wf_tally tally = wf_batches_tally(&trainer->batches, first, end);
    if (trainer->uneven)
        WF_TRY(set_divisor(trainer, tally.targets));
    WF_TRY(run_passes(trainer, first, end));
    trainer->progress.step++;
    trainer->progress.sequences = end;
    trainer->info.tokens += tally.tokens;
    return WEFT_OK;
}

/* ---- Validation ---- */

static weft_status scorer_of(weft_lm_trainer *trainer, wf_scorer *scorer) {
    WF_REQUIRE(trainer);
    if (!trainer->validation)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the recipe holds out no tokens for validation");
    trainer->batches.most_held_tokens = (size_t)trainer->recipe.validation_tokens;
    *scorer =
        (wf_scorer){trainer->model->device, trainer->validation, &trainer->batches, trainer->team};
    return WEFT_OK;
}

weft_status weft_lm_trainer_score_next(weft_lm_trainer *trainer, weft_lm_score *score) {
    WF_REQUIRE(score);
    wf_scorer scorer;
    WF_TRY(scorer_of(trainer, &scorer));
    int64_t first = trainer->progress.sequences;
    return wf_score_drawn(&scorer, first, first + trainer->info.sequences, score);
}

weft_status weft_lm_trainer_validate(weft_lm_trainer *trainer) {
    wf_scorer scorer;
    WF_TRY(scorer_of(trainer, &scorer));
    weft_lm_progress *progress = &trainer->progress;
    weft_lm_score score;
    WF_TRY(wf_score_held(&scorer, &score));
    if (!isfinite(score.loss))
        return wf_fail(WEFT_ERROR_LIMIT, "the validation loss is not finite at step %" PRId64,
                       progress->step);
    trainer->info.validation = score;
    progress->validated_step = progress->step;
    progress->validation_loss = score.loss;
    if (progress->best_step == 0 || progress->validation_loss < progress->best_loss) {
        progress->best_step = progress->step;
        progress->best_loss = progress->validation_loss;
    }
    return WEFT_OK;
}

/* ---- Checkpoints ---- */

/* An adapter's model has the decoder's weights first. */
static int first_stored(const weft_lm_trainer *trainer, bool has_base) {
    return has_base ? trainer->model->borrowed : 0;
}

weft_status weft_lm_trainer_save(weft_lm_trainer *trainer, weft_lm_saved what, weft_writer writer) {
    WF_REQUIRE(trainer);
    const weft_lm_base *base = trainer->adapter ? weft_lm_get_base(trainer->lm) : NULL;
    const struct {
        const char *key;
        const wf_record *record;
        const void *values;
    } records[] = {{WF_CONFIG_KEY, &wf_config_record, &trainer->lm->config},
                   {WF_RECIPE_KEY, &wf_recipe_record, &trainer->recipe},
                   {WF_PROGRESS_KEY, &wf_progress_record, &trainer->progress},
                   {WF_BASE_KEY, &wf_base_record, base}};
    wf_text texts[WF_COUNT(records)] = {{0}};
    weft_metadata notes[WF_COUNT(records)];
    const weft_checkpoint_options options = {what == WEFT_LM_SAVE_ALL ? trainer->base : NULL, notes,
                                             (int)WF_COUNT(records) - !base};
    bool failed = false;
    for (int i = 0; i < options.metadata_count; i++) {
        wf_record_write(records[i].record, records[i].values, &texts[i]);
        notes[i] = (weft_metadata){records[i].key, texts[i].data};
        failed |= texts[i].failed;
    }
    int first = first_stored(trainer, base != NULL);
    weft_status status = failed ? wf_fail_memory()
                                : wf_checkpoint_save_from(trainer->model, first, &options, writer);
    for (size_t i = 0; i < WF_COUNT(texts); i++)
        wf_text_free(&texts[i]);
    return status;
}

/* The model's seed need not have been the recipe's, and dropout goes on from the model's. */
static weft_status load_with_seed(weft_lm_trainer *trainer, bool has_base,
                                  const weft_safetensors *file) {
    const int decimal = 10;
    const char *stored = weft_safetensors_metadata(file, WF_SEED_KEY);
    uint64_t own = trainer->model->seed;
    if (stored)
        trainer->model->seed = strtoull(stored, NULL, decimal);
    weft_status status = wf_checkpoint_load_from(trainer->model, first_stored(trainer, has_base),
                                                 trainer->base, file);
    if (status != WEFT_OK)
        trainer->model->seed = own;
    return status;
}

weft_status weft_lm_trainer_resume(weft_lm_trainer *trainer, const weft_host *host,
                                   const weft_safetensors *file) {
    WF_REQUIRE(trainer);
    weft_lm_config config;
    weft_lm_recipe recipe;
    weft_lm_progress progress;
    WF_TRY(weft_lm_describe_checkpoint(host, file, &config, &recipe, &progress));
    bool has_base;
    WF_TRY(wf_match_base(trainer->lm, host, file, &has_base));
    /* A run that validated on all held-out tokens goes on so, also with a preset's recipe. */
    if (recipe.validation_tokens == 0 &&
        trainer->recipe.validation_tokens == WF_USUAL_VALIDATION_TOKENS)
        trainer->recipe.validation_tokens = 0;
    WF_TRY(wf_record_compare(&wf_recipe_record, &recipe, &trainer->recipe));
    if (wf_sequences_a_step(&recipe) != trainer->info.sequences)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the checkpoint has batch %" PRId64 " and %" PRId64
                       " sequences a step, not %" PRId64,
                       recipe.batch, wf_sequences_a_step(&recipe), trainer->info.sequences);
    WF_TRY(wf_record_compare(&wf_config_record, &config, &trainer->lm->config));
    if (progress.data_hash != trainer->progress.data_hash)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the checkpoint was trained on another text");
    if (progress.step > trainer->recipe.steps)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the checkpoint is at step %" PRId64 ", past the %" PRId64 " asked for",
                       progress.step, trainer->recipe.steps);
    WF_TRY(load_with_seed(trainer, has_base, file));
    trainer->progress = progress;
    return WEFT_OK;
}

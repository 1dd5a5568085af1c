#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/size.h"
#include "lm/batches.h"
#include "lm/lm.h"
#include "lm/settings.h"
#include "weft/nn.h"

enum {
    VALIDATION_BATCHES_PER_WAIT = 64
};

struct weft_lm_trainer {
    weft_lm *lm;
    weft_lm_recipe recipe;
    weft_lm_progress progress;
    wf_batches batches;
    weft_trainer *base;
    weft_program *validation; /* NULL if no tokens are held out */
};

static const weft_compile_options compile_options = {.fixed_sizes = true};

static weft_tensor trace_loss(const weft_lm_trainer *trainer, weft_graph *graph, double dropout,
                              weft_reduction reduction) {
    weft_shape shape = WEFT_SHAPE(trainer->recipe.batch, trainer->lm->config.context);
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, shape);
    weft_tensor targets = weft_input(graph, "targets", WEFT_I32, shape);
    weft_tensor logits = weft_lm_logits(trainer->lm, tokens, &(weft_lm_trace_options){dropout});
    return weft_cross_entropy(logits, targets, &(weft_cross_entropy_options){reduction});
}

static weft_status compile_step(weft_lm_trainer *trainer) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    weft_train_options options = {
        .learning_rate = recipe->learning_rate,
        .beta1 = recipe->beta1,
        .beta2 = recipe->beta2,
        .weight_decay = recipe->weight_decay,
        .clip_norm = recipe->clip_norm,
        .schedule = {.kind = WEFT_SCHEDULE_COSINE,
                     .warmup_steps = recipe->warmup_steps,
                     .total_steps = wf_max(recipe->steps, recipe->warmup_steps + 1),
                     .final_rate = recipe->learning_rate * recipe->final_fraction},
        .compile = compile_options};
    weft_graph *graph = weft_graph_create(trainer->lm->model);
    weft_tensor loss = trace_loss(trainer, graph, recipe->dropout, WEFT_REDUCE_MEAN);
    weft_status status = weft_trainer_create(loss, &options, &trainer->base);
    weft_graph_destroy(graph);
    return status;
}

static weft_status compile_validation(weft_lm_trainer *trainer) {
    weft_graph *graph = weft_graph_create(trainer->lm->model);
    weft_output(trace_loss(trainer, graph, 0, WEFT_REDUCE_SUM), "loss");
    weft_status status = weft_program_create(graph, &compile_options, &trainer->validation);
    weft_graph_destroy(graph);
    return status;
}

static weft_status prepare(weft_lm_trainer *trainer, const weft_lm_data *data) {
    WF_TRY(wf_batches_split(&trainer->batches, &trainer->lm->config, &trainer->recipe, data));
    uint64_t hash = wf_checksum(0, data->tokens, data->count * sizeof *data->tokens);
    trainer->progress.data_hash = (int64_t)(hash & WF_JSON_MOST_INTEGER);
    weft_status status = compile_step(trainer);
    if (status == WEFT_OK && trainer->batches.validation.count > 0)
        status = compile_validation(trainer);
    /* The config is sound, so a shape can fail only by its size. */
    if (status == WEFT_ERROR_MEMORY || status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_SHAPE)
        return wf_fail(status,
                       "a batch of %" PRId64 " sequences of %" PRId64
                       " tokens is too big for this model on this device: %s",
                       trainer->recipe.batch, trainer->lm->config.context, weft_last_error());
    WF_TRY(status);
    return wf_batches_allocate(&trainer->batches);
}

weft_status weft_lm_trainer_create(weft_lm *lm, const weft_lm_recipe *recipe,
                                   const weft_lm_data *data, weft_lm_trainer **trainer) {
    WF_REQUIRE(trainer);
    *trainer = NULL;
    WF_REQUIRE(lm);
    WF_REQUIRE(recipe);
    WF_REQUIRE(data);
    WF_REQUIRE(data->tokens);
    WF_TRY(wf_record_check(&wf_recipe_record, recipe));
    weft_lm_trainer *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->lm = lm;
    made->recipe = *recipe;
    weft_status status = prepare(made, data);
    if (status == WEFT_OK)
        *trainer = made;
    else
        weft_lm_trainer_destroy(made);
    return status;
}

void weft_lm_trainer_destroy(weft_lm_trainer *trainer) {
    if (!trainer)
        return;
    weft_program_destroy(trainer->validation);
    weft_trainer_destroy(trainer->base);
    wf_batches_free(&trainer->batches);
    free(trainer);
}

weft_trainer *weft_lm_trainer_base(weft_lm_trainer *trainer) {
    return trainer->base;
}

const weft_lm_progress *weft_lm_trainer_progress(const weft_lm_trainer *trainer) {
    return &trainer->progress;
}

weft_status weft_lm_trainer_step(weft_lm_trainer *trainer) {
    WF_REQUIRE(trainer);
    wf_batches_draw(&trainer->batches, trainer->progress.sequences);
    WF_TRY(wf_batches_upload(&trainer->batches, weft_trainer_program(trainer->base)));
    WF_TRY(weft_trainer_step(trainer->base));
    trainer->progress.step++;
    trainer->progress.sequences += trainer->recipe.batch;
    return WEFT_OK;
}

/* ---- Validation ---- */

static weft_status queue_validation(weft_lm_trainer *trainer, size_t index, float *sum) {
    wf_batches_take_validation(&trainer->batches, index);
    WF_TRY(wf_batches_upload(&trainer->batches, trainer->validation));
    WF_TRY(weft_program_run(trainer->validation));
    return weft_program_fetch(trainer->validation, "loss", sum, sizeof *sum);
}

static weft_status sum_validation_losses(weft_lm_trainer *trainer, double *total) {
    size_t count = wf_batches_validation_count(&trainer->batches);
    for (size_t next = 0; next < count;) {
        float sums[VALIDATION_BATCHES_PER_WAIT] = {0};
        weft_status status = WEFT_OK;
        for (size_t i = 0; i < WF_COUNT(sums) && next < count && status == WEFT_OK; i++)
            status = queue_validation(trainer, next++, &sums[i]);
        /* After a failure too, since queued reads point into `sums`. */
        WF_TRY(weft_device_wait(weft_model_device(trainer->lm->model)));
        WF_TRY(status);
        for (size_t i = 0; i < WF_COUNT(sums); i++)
            *total += sums[i];
    }
    return WEFT_OK;
}

weft_status weft_lm_trainer_validate(weft_lm_trainer *trainer) {
    WF_REQUIRE(trainer);
    if (!trainer->validation)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the recipe holds out no tokens for validation");
    weft_lm_progress *progress = &trainer->progress;
    double total = 0;
    WF_TRY(sum_validation_losses(trainer, &total));
    if (!isfinite(total))
        return wf_fail(WEFT_ERROR_LIMIT, "the validation loss is not finite at step %" PRId64,
                       progress->step);
    progress->validated_step = progress->step;
    progress->validation_loss = total / (double)(trainer->batches.validation.count - 1);
    if (progress->best_step == 0 || progress->validation_loss < progress->best_loss) {
        progress->best_step = progress->step;
        progress->best_loss = progress->validation_loss;
    }
    return WEFT_OK;
}

/* ---- Checkpoints ---- */

weft_status weft_lm_trainer_save(weft_lm_trainer *trainer, weft_lm_saved what, weft_writer writer) {
    WF_REQUIRE(trainer);
    wf_text config = {0}, recipe = {0}, progress = {0};
    wf_record_write(&wf_config_record, &trainer->lm->config, &config);
    wf_record_write(&wf_recipe_record, &trainer->recipe, &recipe);
    wf_record_write(&wf_progress_record, &trainer->progress, &progress);
    weft_metadata notes[] = {{WF_CONFIG_KEY, config.data},
                             {WF_RECIPE_KEY, recipe.data},
                             {WF_PROGRESS_KEY, progress.data}};
    weft_checkpoint_options options = {.trainer = what == WEFT_LM_SAVE_ALL ? trainer->base : NULL,
                                       .metadata = notes,
                                       .metadata_count = WF_COUNT(notes)};
    weft_status status = config.failed || recipe.failed || progress.failed
                             ? wf_fail_memory()
                             : weft_checkpoint_save(trainer->lm->model, &options, writer);
    wf_text_free(&config);
    wf_text_free(&recipe);
    wf_text_free(&progress);
    return status;
}

weft_status weft_lm_trainer_resume(weft_lm_trainer *trainer, const weft_host *host,
                                   const weft_safetensors *file) {
    WF_REQUIRE(trainer);
    weft_lm_config config;
    weft_lm_recipe recipe;
    weft_lm_progress progress;
    WF_TRY(weft_lm_describe_checkpoint(host, file, &config, &recipe, &progress));
    WF_TRY(wf_record_compare(&wf_recipe_record, &recipe, &trainer->recipe));
    WF_TRY(wf_record_compare(&wf_config_record, &config, &trainer->lm->config));
    if (progress.data_hash != trainer->progress.data_hash)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the checkpoint was trained on another text");
    if (progress.step > trainer->recipe.steps)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the checkpoint is at step %" PRId64 ", past the %" PRId64 " asked for",
                       progress.step, trainer->recipe.steps);
    WF_TRY(weft_checkpoint_load(trainer->lm->model, trainer->base, file));
    trainer->progress = progress;
    return WEFT_OK;
}

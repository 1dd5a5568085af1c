/* From a recipe to a trainer, or to the memory that one would take. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "graph/model.h"
#include "graph/shape.h"
#include "lm/model/decoder.h"
#include "lm/model/selection.h"
#include "lm/model/settings.h"
#include "lm/train/head_loss.h"
#include "lm/train/process_group.h"
#include "lm/train/scoring.h"
#include "lm/train/training.h"
#include "train/trainer.h"
#include "weft/nn.h"

/* ---- The graphs ---- */

static weft_shape batch_shape(const weft_lm_trainer *trainer) {
    return WEFT_SHAPE(trainer->rows, trainer->info.length);
}

static weft_tensor trace_loss(const weft_lm_trainer *trainer, weft_graph *graph) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    const weft_lm_config *config = &trainer->lm->config;
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, batch_shape(trainer));
    weft_tensor targets = weft_input(graph, "targets", WEFT_I32, batch_shape(trainer));
    weft_tensor penalty = NULL;
    wf_decoder_options options = {{recipe->dropout, recipe->layer_drop, recipe->recompute},
                                  trainer->adapter,
                                  recipe->adapter.dropout,
                                  .targets = targets,
                                  .penalty = &penalty};
    weft_tensor hidden = wf_decoder_body(config, tokens, &options);
    wf_head_options how = {{trainer->uneven ? WEFT_REDUCE_SUM : WEFT_REDUCE_MEAN,
                            .label_smoothing = recipe->label_smoothing},
                           WF_MOST_LOGITS,
                           recipe->precision != WEFT_PRECISION_F32,
                           .logit_cap = config->logit_cap};
    weft_tensor loss = wf_head_loss(hidden, wf_decoder_head_table(config, graph), targets, &how);
    if (trainer->uneven)
        loss = weft_div(loss, weft_input(graph, WF_LOSS_DIVISOR, WEFT_F32, WEFT_SCALAR));
    return penalty ? weft_add(loss, penalty) : loss;
}

static void choose_parameter(const weft_variable *parameter, weft_parameter_rule *rule,
                             void *user) {
    weft_lm_trainer *trainer = user;
    rule->frozen = (trainer->adapter && weft_model_find(trainer->lm->model, parameter->name)) ||
                   !wf_is_selected(trainer->recipe.only, parameter->name);
    if (!rule->frozen)
        trainer->info.trained_parameters += weft_shape_count(parameter->shape);
}

static weft_train_options train_options(weft_lm_trainer *trainer) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    return (weft_train_options){
        .learning_rate = recipe->learning_rate,
        .beta1 = recipe->beta1,
        .beta2 = recipe->beta2,
        .weight_decay = recipe->weight_decay,
        .clip_norm = recipe->clip_norm,
        .schedule = {.kind = WEFT_SCHEDULE_COSINE,
                     .warmup_steps = recipe->warmup_steps,
                     .total_steps = wf_max(recipe->steps, recipe->warmup_steps + 1),
                     .final_rate = recipe->learning_rate * recipe->final_fraction},
        .adjust = choose_parameter,
        .user = trainer,
        .compile = {.fixed_sizes = true, .precision = recipe->precision}};
}

/* Both stages below only plan, for `target`, if the trainer's model has no device. */
static weft_status build_step(weft_lm_trainer *trainer, const weft_train_options *options,
                              const weft_device_info *target) {
    uint64_t *bytes = &trainer->info.memory.activations;
    weft_graph *graph = weft_graph_create(trainer->model);
    if (!graph)
        return wf_fail_memory();
    weft_tensor loss = trace_loss(trainer, graph);
    weft_status status = trainer->model->device ? weft_trainer_create(loss, options, &trainer->base)
                                                : wf_trainer_plan(loss, options, target, bytes);
    weft_graph_destroy(graph);
    if (trainer->base)
        *bytes = weft_plan_memory(weft_program_plan(weft_trainer_program(trainer->base))) +
                 weft_plan_memory(weft_program_plan(weft_trainer_update_program(trainer->base)));
    return status;
}

static weft_status build_validation(weft_lm_trainer *trainer, const weft_compile_options *options,
                                    const weft_device_info *target) {
    weft_graph *graph = weft_graph_create(trainer->model);
    wf_trace_score(graph, trainer->lm, trainer->adapter, batch_shape(trainer));
    weft_plan *plan = NULL;
    weft_status status = trainer->model->device
                             ? weft_program_create(graph, options, &trainer->validation)
                             : weft_plan_create(graph, target, options, &plan);
    trainer->info.memory.activations +=
        weft_plan_memory(plan ? plan : weft_program_plan(trainer->validation));
    weft_plan_destroy(plan);
    weft_graph_destroy(graph);
    return status;
}

static void add_variables(const weft_model *model, weft_lm_memory *memory) {
    for (int i = 0; i < weft_model_variable_count(model); i++) {
        const weft_variable *variable = weft_model_variable(model, i);
        uint64_t bytes =
            (uint64_t)(weft_shape_count(variable->shape) * wf_dtype_device_size(variable->dtype));
        if (variable->role == WEFT_ROLE_GRADIENT)
            memory->gradients += bytes;
        else if (variable->role == WEFT_ROLE_OPTIMIZER)
            memory->optimizer += bytes;
        else
            memory->weights += bytes;
    }
    memory->total = memory->weights + memory->gradients + memory->optimizer + memory->activations;
}

static weft_status build(weft_lm_trainer *trainer, const weft_device_info *target) {
    weft_train_options options = train_options(trainer);
    weft_status status = build_step(trainer, &options, target);
    if (status == WEFT_OK && wf_batches_held_rows(&trainer->batches) > 0)
        status = build_validation(trainer, &options.compile, target);
    /* The config is sound, so a shape can fail only by its size. */
    if (status == WEFT_ERROR_MEMORY || status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_SHAPE)
        return wf_fail(status,
                       "a batch of %" PRId64 " sequences of %" PRId64
                       " tokens is too big for this model on this device: %s",
                       trainer->rows, trainer->info.length, weft_last_error());
    add_variables(trainer->model, &trainer->info.memory);
    return status;
}

/* ---- Settling the recipe ---- */

/* No process holds more than a batch at once. Rows that are left over get no targets. */
static void share_out(weft_lm_trainer *trainer) {
    weft_lm_trainer_info *info = &trainer->info;
    int64_t processes = wf_process_count(&trainer->team);
    info->length = (int64_t)trainer->batches.length;
    info->sequences = wf_sequences_a_step(&trainer->recipe);
    info->passes = wf_ceil_div(info->sequences, processes * trainer->recipe.batch);
    trainer->rows = wf_ceil_div(info->sequences, processes * info->passes);
    trainer->uneven =
        trainer->recipe.replies_only || trainer->rows * info->passes * processes != info->sequences;
}

static weft_status choose_model(weft_lm_trainer *trainer) {
    weft_lm *lm = trainer->lm;
    weft_lm_recipe *recipe = &trainer->recipe;
    const weft_lm_adapter *adapter = &recipe->adapter;
    if (adapter->rank > 0 || adapter->name[0] || adapter->alpha > 0 || adapter->dropout > 0 ||
        adapter->targets[0])
        WF_TRY(wf_adapter_ensure(lm, adapter));
    trainer->adapter = lm->attached;
    trainer->model = weft_lm_model(lm);
    if (lm->attached) {
        lm->attached->trainers++;
        recipe->adapter = lm->attached->settings;
    }
    /* Weights from a file came with no seed, and dropout needs one. */
    if (lm->attached || (lm->loaded && lm->model->seed == 0))
        trainer->model->seed = (uint64_t)recipe->seed;
    return wf_check_selection(recipe->only, trainer->model, trainer->model->borrowed,
                              lm->attached ? lm->attached->parameters : lm->parameters);
}

static weft_status prepare(weft_lm_trainer *trainer, const weft_lm_data *data,
                           const weft_lm_trainer_options *options, const weft_device_info *target) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    const weft_lm_config *config = &trainer->lm->config;
    const weft_tokenizer *tokenizer = options ? options->tokenizer : NULL;
    WF_REQUIRE(data);
    WF_REQUIRE(data->tokens);
    WF_TRY(wf_record_check(&wf_recipe_record, recipe));
    WF_TRY(wf_lm_check_sequences(trainer->lm, recipe->sequence, recipe->replies_only, tokenizer));
    if (options)
        trainer->team = options->team;
    WF_TRY(wf_process_group_check(&trainer->team));
    int64_t length = recipe->sequence > 0 ? recipe->sequence : config->context;
    trainer->batches = (wf_batches){*data, (size_t)length, (uint64_t)recipe->seed};
    WF_TRY(wf_batches_split(&trainer->batches, config->vocabulary, recipe->validation_fraction,
                            recipe->replies_only ? tokenizer : NULL));
    share_out(trainer);
    WF_TRY(choose_model(trainer));
    return build(trainer, target);
}

/* ---- Trainers ---- */

static weft_status allocate(weft_lm *lm, const weft_lm_recipe *recipe, weft_lm_trainer **trainer) {
    WF_REQUIRE(recipe);
    *trainer = calloc(1, sizeof **trainer);
    if (!*trainer)
        return wf_fail_memory();
    (*trainer)->lm = lm;
    (*trainer)->recipe = *recipe;
    return WEFT_OK;
}

weft_status weft_lm_trainer_create_with(weft_lm *lm, const weft_lm_recipe *recipe,
                                        const weft_lm_data *data,
                                        const weft_lm_trainer_options *options,
                                        weft_lm_trainer **trainer) {
    WF_REQUIRE(trainer);
    *trainer = NULL;
    WF_REQUIRE(lm);
    if (!lm->model->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "training needs a decoder with a device");
    weft_lm_trainer *made;
    WF_TRY(allocate(lm, recipe, &made));
    weft_status status = prepare(made, data, options, NULL);
    if (status == WEFT_OK)
        status = wf_batches_allocate(&made->batches, (size_t)made->rows);
    if (status != WEFT_OK) {
        weft_lm_trainer_destroy(made);
        return status;
    }
    uint64_t hash = wf_checksum(0, data->tokens, data->count * sizeof *data->tokens);
    made->progress.data_hash = (int64_t)(hash & WF_JSON_MOST_INTEGER);
    wf_origin_note_training(&lm->origin, recipe);
    wf_trainer_number_batches(made->base, made->team.rank * made->info.passes);
    *trainer = made;
    return WEFT_OK;
}

weft_status weft_lm_trainer_create(weft_lm *lm, const weft_lm_recipe *recipe,
                                   const weft_lm_data *data, weft_lm_trainer **trainer) {
    return weft_lm_trainer_create_with(lm, recipe, data, NULL, trainer);
}

void weft_lm_trainer_destroy(weft_lm_trainer *trainer) {
    if (!trainer)
        return;
    if (trainer->adapter)
        trainer->adapter->trainers--;
    weft_program_destroy(trainer->validation);
    weft_trainer_destroy(trainer->base);
    wf_batches_free(&trainer->batches);
    free(trainer);
}

/* A twin with no device goes the same way as the real trainer. */
weft_status weft_lm_estimate_memory(const weft_lm *lm, const weft_lm_recipe *recipe,
                                    const weft_lm_data *data,
                                    const weft_lm_trainer_options *options,
                                    weft_lm_memory *memory) {
    WF_REQUIRE(lm);
    WF_REQUIRE(memory);
    weft_device *device = lm->model->device;
    weft_lm *twin;
    WF_TRY(weft_lm_create(NULL, &lm->config, NULL, &twin));
    weft_lm_trainer *trainer = NULL;
    weft_status status =
        lm->attached ? weft_lm_adapter_add(twin, &lm->attached->settings) : WEFT_OK;
    if (status == WEFT_OK)
        status = allocate(twin, recipe, &trainer);
    if (status == WEFT_OK)
        status = prepare(trainer, data, options, device ? weft_device_describe(device) : NULL);
    if (status == WEFT_OK)
        *memory = trainer->info.memory;
    weft_lm_trainer_destroy(trainer);
    weft_lm_destroy(twin);
    return status;
}

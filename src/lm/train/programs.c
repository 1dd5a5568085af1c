#include "lm/train/programs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"
#include "lm/config/selection.h"
#include "lm/train/objective.h"
#include "lm/train/process_group.h"
#include "train/trainer.h"

enum {
    MOST_MILESTONES = WEFT_LM_LIST_SIZE / 2,
    DECIMAL = 10
};

/* ---- The optimizer ---- */

/* Muon is for the matrices that map one hidden state to another. */
static bool suits_muon(const char *name) {
    return strncmp(name, "blocks.", strlen("blocks.")) == 0 && !strstr(name, ".router.");
}

static void choose_parameter(const weft_variable *parameter, weft_parameter_rule *rule,
                             void *user) {
    weft_lm_trainer *trainer = user;
    rule->frozen = (trainer->adapter && weft_model_find(trainer->lm->model, parameter->name)) ||
                   !wf_is_selected(trainer->recipe.only, parameter->name);
    rule->no_muon = !suits_muon(parameter->name);
    if (!rule->frozen)
        trainer->info.trained_parameters += weft_shape_count(parameter->shape);
}

static weft_status read_schedule(const weft_lm_recipe *recipe, int64_t milestones[MOST_MILESTONES],
                                 weft_schedule *schedule) {
    static const weft_schedule_kind kinds[] = {[WEFT_LM_SCHEDULE_COSINE] = WEFT_SCHEDULE_COSINE,
                                               [WEFT_LM_SCHEDULE_LINEAR] = WEFT_SCHEDULE_LINEAR,
                                               [WEFT_LM_SCHEDULE_CONSTANT] = WEFT_SCHEDULE_CONSTANT,
                                               [WEFT_LM_SCHEDULE_WSD] = WEFT_SCHEDULE_WSD,
                                               [WEFT_LM_SCHEDULE_MILESTONES] =
                                                   WEFT_SCHEDULE_MILESTONES};
    *schedule = (weft_schedule){.kind = kinds[recipe->schedule],
                                .warmup_steps = recipe->warmup_steps,
                                .total_steps = wf_max(recipe->steps, recipe->warmup_steps + 1),
                                .final_rate = recipe->learning_rate * recipe->final_fraction,
                                .milestones = milestones};
    wf_entry entry;
    for (const char *list = recipe->milestones; wf_next_entry(&list, &entry);) {
        if (strspn(entry.text, "0123456789") < entry.size)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the milestone \"%.*s\" is not a number of steps",
                           (int)entry.size, entry.text);
        milestones[schedule->milestone_count++] = strtoll(entry.text, NULL, DECIMAL);
    }
    if ((schedule->milestone_count > 0) != (recipe->schedule == WEFT_LM_SCHEDULE_MILESTONES))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "milestones and the schedule \"milestones\" need each other");
    return WEFT_OK;
}

static weft_train_options train_options(weft_lm_trainer *trainer) {
    const weft_lm_recipe *recipe = &trainer->recipe;
    return (weft_train_options){.optimizer = recipe->optimizer,
                                .learning_rate = recipe->learning_rate,
                                .beta1 = recipe->beta1,
                                .beta2 = recipe->beta2,
                                .weight_decay = recipe->weight_decay,
                                .clip_norm = recipe->clip_norm,
                                .adjust = choose_parameter,
                                .user = trainer,
                                .compile = {.fixed_sizes = true, .precision = recipe->precision},
                                .quantize_moments = recipe->quantize_moments,
                                .statistics = recipe->statistics};
}

/* ---- The graphs ---- */

/* `plans` are those of a decoder with no device. */
typedef struct builder {
    weft_lm_trainer *trainer;
    const weft_device_info *target;
    weft_train_options options;
    wf_phase_plans plans;
    weft_plan *validation_plan;
} builder;

static wf_objective objective_in(const weft_lm_trainer *trainer, weft_graph *graph) {
    return (wf_objective){&trainer->lm->config, trainer->adapter, &trainer->recipe,
                          wf_batches_declare(&trainer->batches, trainer->rows, graph)};
}

static weft_status build_step(builder *self) {
    weft_lm_trainer *trainer = self->trainer;
    weft_graph *graph = weft_graph_create(trainer->model);
    if (!graph)
        return wf_fail_memory();
    const wf_objective objective = objective_in(trainer, graph);
    weft_tensor loss = wf_trace_loss(
        &objective,
        trainer->uneven ? weft_input(graph, WF_LOSS_DIVISOR, WEFT_F32, WEFT_SCALAR) : NULL);
    weft_status status = trainer->model->device
                             ? weft_trainer_create(loss, &self->options, &trainer->base)
                             : wf_trainer_plan(loss, &self->options, self->target, &self->plans);
    weft_graph_destroy(graph);
    return status;
}

static weft_status build_validation(builder *self) {
    weft_lm_trainer *trainer = self->trainer;
    weft_graph *graph = weft_graph_create(trainer->model);
    if (!graph)
        return wf_fail_memory();
    const wf_objective objective = objective_in(trainer, graph);
    wf_trace_score(&objective);
    const weft_compile_options *options = &self->options.compile;
    weft_status status =
        trainer->model->device
            ? weft_program_create(graph, options, &trainer->validation)
            : weft_plan_create(graph, self->target, options, &self->validation_plan);
    weft_graph_destroy(graph);
    return status;
}

uint64_t wf_variable_bytes(const weft_variable *variable) {
    return (uint64_t)wf_buffer_bytes(variable->dtype, variable->storage,
                                     weft_shape_count(variable->shape));
}

static weft_lm_memory memory_of(const builder *self) {
    const weft_lm_trainer *trainer = self->trainer;
    const weft_plan *plans[] = {self->plans.gradient, self->plans.update, self->validation_plan};
    weft_program *const programs[] = {weft_trainer_program(trainer->base),
                                      weft_trainer_update_program(trainer->base),
                                      trainer->validation};
    for (size_t i = 0; i < WF_COUNT(plans); i++)
        if (programs[i])
            plans[i] = weft_program_plan(programs[i]);
    weft_lm_memory memory = {.activations = wf_shared_plan_memory(plans, WF_COUNT(plans))};
    for (int i = 0; i < weft_model_variable_count(trainer->model); i++) {
        const weft_variable *variable = weft_model_variable(trainer->model, i);
        if (variable->role == WEFT_ROLE_GRADIENT)
            memory.gradients += wf_variable_bytes(variable);
        else if (variable->role == WEFT_ROLE_OPTIMIZER)
            memory.optimizer += wf_variable_bytes(variable);
        else
            memory.weights += wf_variable_bytes(variable);
    }
    memory.total = memory.weights + memory.gradients + memory.optimizer + memory.activations;
    return memory;
}

static weft_status build(builder *self) {
    weft_lm_trainer *trainer = self->trainer;
    trainer->model->scratch = &trainer->scratch;
    weft_status status = build_step(self);
    if (status == WEFT_OK && trainer->recipe.validation_fraction > 0)
        status = build_validation(self);
    trainer->model->scratch = NULL;
    /* The config is sound, so a shape can fail only by its size. */
    if (status == WEFT_ERROR_MEMORY || status == WEFT_ERROR_LIMIT || status == WEFT_ERROR_SHAPE)
        return wf_fail(status,
                       "a batch of %" PRId64 " sequences of %" PRId64
                       " tokens is too big for this model on this device: %s",
                       trainer->rows, trainer->info.length, weft_last_error());
    trainer->info.memory = memory_of(self);
    return status;
}

/* ---- The trainer's model and its passes ---- */

/* No process holds more than a batch at once. Rows that are left over get no targets. */
static void share_out(weft_lm_trainer *trainer) {
    weft_lm_trainer_info *info = &trainer->info;
    int64_t processes = wf_process_count(&trainer->team);
    info->length = (int64_t)trainer->batches.length;
    info->sequences = wf_sequences_a_step(&trainer->recipe);
    info->epoch_steps = wf_batches_epoch(&trainer->batches) / (double)info->sequences;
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
    if (recipe->dpo_beta > 0 && !lm->attached)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "DPO needs LoRA, since its reference is the decoder with no adapter");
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

weft_status wf_build_programs(weft_lm_trainer *trainer, const weft_device_info *target) {
    int64_t milestones[MOST_MILESTONES];
    builder self = {trainer, target, train_options(trainer)};
    WF_TRY(read_schedule(&trainer->recipe, milestones, &self.options.schedule));
    share_out(trainer);
    WF_TRY(choose_model(trainer));
    /* Generation's programs read the weights in the type that training is about to change. */
    if (!trainer->adapter)
        wf_lm_drop_own_context(trainer->lm);
    weft_status status = build(&self);
    weft_plan_destroy(self.plans.gradient);
    weft_plan_destroy(self.plans.update);
    weft_plan_destroy(self.validation_plan);
    return status;
}

void wf_release_programs(weft_lm_trainer *trainer) {
    if (trainer->adapter)
        trainer->adapter->trainers--;
    weft_program_destroy(trainer->validation);
    weft_trainer_destroy(trainer->base);
    wf_scratch_free(&trainer->scratch);
}

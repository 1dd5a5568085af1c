/* The trainer: two programs that meet in the model's gradient variables. */
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "graph/rewrite.h"
#include "runtime/program.h"
#include "runtime/storage.h"
#include "train/optimizer.h"
#include "train/scaling.h"

/* The gradient phase's own input: whether its batch is the first since an update. */
#define FIRST_BATCH "(first batch)"
#define LOSS_SUM "(loss)"

struct weft_trainer {
    weft_train_options options;
    weft_model *model;
    weft_program *gradient, *update;
    wf_arena arena;
    WF_LIST(wf_trained) trained;
    wf_dispatch *dispatches; /* room for both programs' */
    int64_t step;
    int64_t batches;      /* since the last update */
    int64_t last_batches; /* in the last update; 0 before the first */
    bool first_batch;     /* as the device has it */
    int64_t batch_offset; /* the number of a step's first batch */
    double last_rate;
    /* Set if the phases are only planned: it receives their plans for `target`. */
    wf_phase_plans *plans;
    const weft_device_info *target;
};

/* The losses are summed like a gradient. */
static const weft_variable loss_variable = {.name = LOSS_SUM};

static void accumulate(weft_tensor first_batch, const weft_variable *parameter, weft_tensor value) {
    weft_tensor sum = wf_gradient_variable(value->graph, parameter);
    weft_assign(sum, weft_where(first_batch, value, weft_add(sum, value)));
}

static weft_status rule_for(const weft_train_options *options, const weft_variable *parameter,
                            weft_parameter_rule *rule) {
    *rule = (weft_parameter_rule){parameter->shape.rank >= 2 ? options->weight_decay : 0, 1,
                                  .no_muon = parameter->shape.rank != 2};
    if (options->adjust)
        options->adjust(parameter, rule, options->user);
    rule->no_muon |= parameter->shape.rank != 2;
    if (rule->weight_decay >= 0 && rule->rate_scale >= 0)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "%s: its weight_decay and rate_scale must be 0 or more",
                   parameter->name);
}

static bool scales_loss(const weft_trainer *trainer) {
    const weft_device *device = trainer->model->device;
    wf_target target = trainer->plans || !device ? wf_target_of(trainer->target) : device->target;
    target.precision = trainer->options.compile.precision;
    return target.precision != WEFT_PRECISION_F32 && !wf_uses_bf16(&target);
}

static weft_status trace_gradients(weft_trainer *trainer, weft_tensor loss) {
    weft_graph *graph = loss->graph;
    WF_LIST(wf_trained) candidates = {0};
    WF_LIST(weft_tensor) tensors = {0};
    for (int id = 0; id < graph->nodes.count; id++) {
        weft_tensor node = graph->nodes.items[id];
        const wf_variable *variable = node->attributes.variable;
        if (node->op != WF_VARIABLE || variable->info.role != WEFT_ROLE_PARAMETER)
            continue;
        wf_trained trained = {&variable->info};
        WF_TRY(rule_for(&trainer->options, trained.parameter, &trained.rule));
        if (!trained.rule.frozen && !(WF_PUSH(&graph->arena, &candidates, trained) &&
                                      WF_PUSH(&graph->arena, &tensors, node)))
            return wf_fail_memory();
    }
    weft_tensor *gradients = WF_NEW(&graph->arena, weft_tensor, tensors.count);
    if (!gradients)
        return wf_fail_memory();
    weft_tensor scale = scales_loss(trainer) ? wf_loss_scale(graph) : NULL;
    WF_TRY(wf_gradients(scale ? weft_mul(loss, scale) : loss, tensors.items, tensors.count,
                        gradients));

    weft_tensor first_batch = weft_input(graph, FIRST_BATCH, WEFT_BOOL, WEFT_SCALAR);
    accumulate(first_batch, &loss_variable, weft_reshape(loss, WEFT_SCALAR));
    for (int i = 0; i < candidates.count; i++) {
        if (!gradients[i])
            continue;
        WF_TRY(weft_model_set_storage(graph->model, candidates.items[i].parameter->name,
                                      WEFT_STORAGE_PLAIN));
        accumulate(first_batch, candidates.items[i].parameter,
                   scale ? weft_div(gradients[i], scale) : gradients[i]);
        if (!WF_PUSH(&trainer->arena, &trainer->trained, candidates.items[i]))
            return wf_fail_memory();
    }
    if (trainer->trained.count == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the loss depends on no parameter that can be trained");
    return WEFT_OK;
}

static weft_status create_gradient_phase(weft_trainer *trainer, weft_tensor loss) {
    const weft_compile_options *options = &trainer->options.compile;
    weft_graph *graph = wf_rewrite(loss->graph, wf_keep, NULL, &loss);
    weft_status status = weft_graph_status(graph);
    if (status == WEFT_OK)
        status = trace_gradients(trainer, loss);
    if (status == WEFT_OK)
        status = trainer->plans
                     ? weft_plan_create(graph, trainer->target, options, &trainer->plans->gradient)
                     : weft_program_create(graph, options, &trainer->gradient);
    weft_graph_destroy(graph);
    return status;
}

static weft_status create_update_phase(weft_trainer *trainer) {
    weft_graph *graph = weft_graph_create(trainer->model);
    if (!graph)
        return wf_fail_memory();
    wf_trace_update(graph, &trainer->options, scales_loss(trainer), trainer->trained.items,
                    trainer->trained.count);
    weft_output(wf_gradient_variable(graph, &loss_variable), LOSS_SUM);
    /* Most of these kernels wait for memory alone, so with dynamic shapes a few pipelines serve
     * them all. */
    weft_compile_options options = trainer->options.compile;
    options.fixed_sizes = false;
    weft_status status =
        trainer->plans ? weft_plan_create(graph, trainer->target, &options, &trainer->plans->update)
                       : weft_program_create(graph, &options, &trainer->update);
    weft_graph_destroy(graph);
    return status;
}

static weft_status create_phases(weft_trainer *trainer, weft_tensor loss) {
    WF_TRY(wf_complete_train_options(&trainer->options));
    WF_TRY(create_gradient_phase(trainer, loss));
    return create_update_phase(trainer);
}

weft_status wf_trainer_plan(weft_tensor loss, const weft_train_options *options,
                            const weft_device_info *target, wf_phase_plans *plans) {
    WF_REQUIRE(loss);
    WF_TRY(weft_graph_status(loss->graph));
    weft_trainer trainer = {*options, loss->graph->model, .plans = plans, .target = target};
    weft_status status = create_phases(&trainer, loss);
    wf_arena_free(&trainer.arena);
    return status;
}

static weft_status keep_milestones(weft_trainer *trainer) {
    weft_schedule *schedule = &trainer->options.schedule;
    if (schedule->kind != WEFT_SCHEDULE_MILESTONES)
        return WEFT_OK;
    size_t size = (size_t)schedule->milestone_count * sizeof *schedule->milestones;
    schedule->milestones = wf_arena_copy(&trainer->arena, schedule->milestones, size);
    return schedule->milestones ? WEFT_OK : wf_fail_memory();
}

static weft_status build(weft_trainer *trainer, weft_tensor loss) {
    WF_TRY(create_phases(trainer, loss));
    WF_TRY(keep_milestones(trainer));
    trainer->dispatches =
        WF_NEW(&trainer->arena, wf_dispatch,
               trainer->gradient->plan->steps.count + trainer->update->plan->steps.count);
    if (!trainer->dispatches)
        return wf_fail_memory();
    /* With these the programs can be profiled at once, and a rate of 0 leaves the parameters be. */
    const bool first = true;
    const wf_update_numbers numbers = {.share = 1, .second_correction = 1};
    trainer->first_batch = first;
    WF_TRY(weft_program_set(trainer->gradient, FIRST_BATCH, &first, sizeof first));
    return weft_program_set(trainer->update, WF_UPDATE_NUMBERS, &numbers, sizeof numbers);
}

weft_status weft_trainer_create(weft_tensor loss, const weft_train_options *options,
                                weft_trainer **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(loss);
    WF_TRY(weft_graph_status(loss->graph));
    weft_trainer *trainer = calloc(1, sizeof *trainer);
    if (!trainer)
        return wf_fail_memory();
    trainer->model = loss->graph->model;
    if (options)
        trainer->options = *options;
    weft_status status = build(trainer, loss);
    if (status == WEFT_OK)
        *result = trainer;
    else
        weft_trainer_destroy(trainer);
    return status;
}

void weft_trainer_destroy(weft_trainer *trainer) {
    if (!trainer)
        return;
    weft_program_destroy(trainer->gradient);
    weft_program_destroy(trainer->update);
    wf_arena_free(&trainer->arena);
    free(trainer);
}

weft_program *weft_trainer_program(weft_trainer *trainer) {
    return trainer ? trainer->gradient : NULL;
}

weft_program *weft_trainer_update_program(weft_trainer *trainer) {
    return trainer ? trainer->update : NULL;
}

void wf_trainer_number_batches(weft_trainer *trainer, int64_t first) {
    trainer->batch_offset = first;
}

static weft_status prepare_batch(weft_trainer *trainer) {
    /* A run's count holds the step, and above it the batch within the step. */
    uint64_t batch = (uint64_t)(trainer->batch_offset + trainer->batches);
    weft_program_set_run_count(trainer->gradient,
                               (uint64_t)trainer->step + (batch << WF_STEP_BITS));
    bool first = trainer->batches == 0;
    if (first != trainer->first_batch)
        WF_TRY(weft_program_set(trainer->gradient, FIRST_BATCH, &first, sizeof first));
    trainer->first_batch = first;
    return WEFT_OK;
}

/* Runs the programs, of which the last is the update. */
static weft_status run_update(weft_trainer *trainer, weft_program *const *programs, int count,
                              int64_t batches) {
    wf_update_numbers numbers = wf_update_numbers_at(&trainer->options, trainer->step, batches);
    WF_TRY(weft_program_set(trainer->update, WF_UPDATE_NUMBERS, &numbers, sizeof numbers));
    weft_program_set_run_count(trainer->update, (uint64_t)trainer->step);
    WF_TRY(wf_programs_run(programs, count, trainer->dispatches));
    trainer->last_rate = wf_learning_rate(&trainer->options, trainer->step);
    trainer->step++;
    trainer->batches = 0;
    trainer->last_batches = batches;
    return WEFT_OK;
}

weft_status weft_trainer_accumulate(weft_trainer *trainer) {
    WF_REQUIRE(trainer);
    WF_TRY(prepare_batch(trainer));
    WF_TRY(weft_program_run(trainer->gradient));
    trainer->batches++;
    return WEFT_OK;
}

weft_status wf_trainer_begin_batch(weft_trainer *trainer) {
    WF_TRY(prepare_batch(trainer));
    WF_TRY(wf_program_begin_run(trainer->gradient));
    trainer->batches++;
    return WEFT_OK;
}

weft_status weft_trainer_update(weft_trainer *trainer) {
    WF_REQUIRE(trainer);
    if (trainer->batches == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_trainer_update: no batch was accumulated since the last update");
    return run_update(trainer, &trainer->update, 1, trainer->batches);
}

weft_status weft_trainer_step(weft_trainer *trainer) {
    WF_REQUIRE(trainer);
    WF_TRY(prepare_batch(trainer));
    return run_update(trainer, (weft_program *[]){trainer->gradient, trainer->update}, 2,
                      trainer->batches + 1);
}

weft_status weft_trainer_report(weft_trainer *trainer, weft_train_report *report) {
    WF_REQUIRE(trainer);
    WF_REQUIRE(report);
    if (trainer->last_batches == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_trainer_report: there has been no update yet");
    float loss;
    float norm;
    float scale = 1;
    WF_TRY(wf_program_read_checks(trainer->gradient));
    if (scales_loss(trainer))
        WF_TRY(weft_program_fetch(trainer->update, WF_LOSS_SCALE, &scale, sizeof scale));
    WF_TRY(weft_program_fetch(trainer->update, LOSS_SUM, &loss, sizeof loss));
    WF_TRY(weft_program_read(trainer->update, WF_GRADIENT_NORM, &norm, sizeof norm));
    bool skipped = !isfinite(norm) && scale > WF_LEAST_LOSS_SCALE;
    *report = (weft_train_report){.step = trainer->step,
                                  .loss = loss / (double)trainer->last_batches,
                                  .gradient_norm = skipped ? 0 : norm,
                                  .loss_scale = scale,
                                  .skipped = skipped,
                                  .learning_rate = trainer->last_rate};
    return WEFT_OK;
}

const weft_variable *wf_trainer_parameter(const weft_trainer *trainer, int index) {
    return index < trainer->trained.count ? trainer->trained.items[index].parameter : NULL;
}

weft_status weft_trainer_statistics(weft_trainer *trainer, const char *parameter,
                                    weft_parameter_statistics *statistics) {
    WF_REQUIRE(trainer);
    WF_REQUIRE(parameter);
    WF_REQUIRE(statistics);
    if (!trainer->options.statistics || trainer->last_batches == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "weft_trainer_statistics: it needs the option statistics, and an update");
    wf_text name = {0};
    wf_text_printf(&name, WF_STATISTICS_OF, parameter);
    float norms[WF_STATISTICS] = {0};
    weft_status status = name.failed ? wf_fail_memory() : WEFT_OK;
    if (status == WEFT_OK && wf_program_find(trainer->update, name.data) < 0)
        status = wf_fail(WEFT_ERROR_ARGUMENT, "\"%s\" is no parameter that is trained", parameter);
    if (status == WEFT_OK)
        status = weft_program_read(trainer->update, name.data, norms, sizeof norms);
    wf_text_free(&name);
    *statistics = (weft_parameter_statistics){norms[0], norms[1], norms[2]};
    return status;
}

weft_status weft_trainer_set_learning_rate(weft_trainer *trainer, double rate) {
    WF_REQUIRE(trainer);
    if (!(rate >= 0 && isfinite(rate)))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the learning rate cannot be %g", rate);
    trainer->options.learning_rate = rate;
    return WEFT_OK;
}

int64_t weft_trainer_step_count(const weft_trainer *trainer) {
    return trainer ? trainer->step : 0;
}

weft_status weft_trainer_set_step_count(weft_trainer *trainer, int64_t count) {
    WF_REQUIRE(trainer);
    if (count < 0 || count >> WF_STEP_BITS != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the step count %lld is not from 0 to 2^%d - 1",
                       (long long)count, WF_STEP_BITS);
    trainer->step = count;
    trainer->batches = 0;
    trainer->last_batches = 0;
    return WEFT_OK;
}

weft_status weft_trainer_reset(weft_trainer *trainer) {
    WF_REQUIRE(trainer);
    WF_TRY(wf_variables_reset(trainer->model, WEFT_ROLE_OPTIMIZER));
    return weft_trainer_set_step_count(trainer, 0);
}

/* The settings that a new run starts from. */
#include <math.h>

#include "base/error.h"
#include "io/os/clock.h"
#include "weft/io.h"
#include "weft/tensor.h"

/* A GPU with a faster matmul than this trains `char` within a quarter of an hour. */
#define FLOPS_FOR_CHAR 12e12
#define TIMED_SECONDS 0.1
#define DPO_LEARNING_RATE 5e-5

enum {
    TIMED_SIDE = 2048
};

static weft_status compile_product(weft_model *model, weft_program **program) {
    const weft_init init = {WEFT_INIT_UNIFORM, 1};
    const weft_shape square = WEFT_SHAPE(TIMED_SIDE, TIMED_SIDE);
    weft_graph *graph = weft_graph_create(model);
    weft_output(weft_matmul(weft_parameter(graph, "a", square, &init),
                            weft_parameter(graph, "b", square, &init)),
                "product");
    weft_status status = weft_program_create(graph, NULL, program);
    weft_graph_destroy(graph);
    return status;
}

static weft_status time_runs(weft_device *device, weft_program *program, int64_t runs,
                             double *seconds) {
    double start = wf_clock_seconds();
    for (int64_t i = 0; i < runs; i++)
        WF_TRY(weft_program_run(program));
    WF_TRY(weft_device_wait(device));
    *seconds = wf_clock_seconds() - start;
    return WEFT_OK;
}

/* The first run, which waits for the driver's compiler, does not count. */
static weft_status time_product(weft_device *device, weft_program *program, double *flops) {
    double seconds;
    WF_TRY(time_runs(device, program, 1, &seconds));
    int64_t runs = 0;
    do {
        runs = 2 * runs + 1;
        WF_TRY(time_runs(device, program, runs, &seconds));
    } while (seconds < TIMED_SECONDS / 2);
    *flops = 2 * pow(TIMED_SIDE, 3) * (double)runs / seconds;
    return WEFT_OK;
}

static weft_status pick_preset(weft_device *device, const char **name) {
    *name = "char-mini";
    if (weft_device_describe(device)->kind == WEFT_DEVICE_CPU)
        return WEFT_OK;
    weft_model *model;
    WF_TRY(weft_model_create(device, NULL, &model));
    weft_program *program = NULL;
    double flops = 0;
    weft_status status = compile_product(model, &program);
    if (status == WEFT_OK)
        status = time_product(device, program, &flops);
    weft_program_destroy(program);
    weft_model_destroy(model);
    *name = flops >= FLOPS_FOR_CHAR ? "char" : "char-small";
    return status;
}

static weft_status start_from_preset(weft_device *device, const char *preset,
                                     weft_lm_config *config, weft_lm_recipe *recipe) {
    if (!preset)
        WF_TRY(pick_preset(device, &preset));
    return weft_lm_preset(preset, config, recipe);
}

static weft_status start_from_weights(const weft_run_start *start, bool lora,
                                      weft_lm_config *config, weft_lm_recipe *recipe) {
    *config = *start->tuned;
    WF_TRY(weft_lm_tuning_recipe(config, lora || start->attached, recipe));
    if (start->attached)
        recipe->adapter = *start->attached;
    return WEFT_OK;
}

weft_status weft_run_defaults(weft_device *device, const weft_run_start *start,
                              weft_lm_config *config, weft_lm_recipe *recipe) {
    WF_REQUIRE(device);
    WF_REQUIRE(start);
    WF_REQUIRE(config);
    WF_REQUIRE(recipe);
    const weft_lm_recipe asked = start->asked ? *start->asked : (weft_lm_recipe){0};
    bool lora = asked.adapter.rank > 0, dpo = asked.dpo_beta > 0;
    if (lora && !start->tuned)
        return wf_fail(WEFT_ERROR_ARGUMENT, "LoRA adapts trained weights, and the run has none");
    WF_TRY(start->tuned ? start_from_weights(start, lora, config, recipe)
                        : start_from_preset(device, start->preset, config, recipe));
    recipe->precision = weft_default_precision(device);
    recipe->replies_only = asked.pack || dpo;
    if (dpo)
        recipe->learning_rate = DPO_LEARNING_RATE;
    if (asked.milestones[0])
        recipe->schedule = WEFT_LM_SCHEDULE_MILESTONES;
    return WEFT_OK;
}

weft_lm_choices weft_run_choices(bool tunes) {
    return (weft_lm_choices){.replies_only = tunes,
                             .sequence = tunes,
                             .batch = tunes,
                             .steps = tunes,
                             .warmup_steps = true,
                             .validate_every = tunes,
                             .memory = true};
}

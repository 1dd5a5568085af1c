/* Memory runs out, or the device is lost, while programs are made and run. Where memory ran out, a
 * scenario makes the same call again, which must then give the right result. */
#include <string.h>

#include "base/text.h"
#include "device/device.h"
#include "faults/device_faults.h"
#include "runtime/autotuner.h"
#include "runtime/rounding.h"
#include "weft/checkpoint.h"
#include "weft/io.h"

enum {
    SIDE = 4,
    STEPS = 3,
    SMALL_BINDING = 256
};

static bool is_worth_repeating(weft_status status) {
    return status == WEFT_ERROR_MEMORY && *weft_last_error() && fault_has_struck();
}

/* A fault strikes once, so the second call has no excuse. */
#define TRY_TWICE(call)                                                                            \
    do {                                                                                           \
        const weft_status first_status = (call);                                                   \
        if (!is_worth_repeating(first_status))                                                     \
            WF_TRY(first_status);                                                                  \
        else if ((call) != WEFT_OK)                                                                \
            return wf_fail(WEFT_ERROR_ARGUMENT, "again: %s", weft_last_error());                   \
    } while (0)

/* All that a scenario makes. */
typedef struct things {
    weft_device *device;
    weft_model *model;
    weft_graph *graph;
    weft_plan *plan;
    weft_program *program;
    weft_trainer *trainer;
    wf_rounder rounder;
    wf_text file;
    weft_safetensors *opened;
} things;

typedef struct job {
    weft_status (*work)(things *made);
    weft_device *device; /* NULL if each run opens its own */
} job;

static weft_status begin_and_work(const job *self, things *made) {
    if (!made->device)
        TRY_TWICE(weft_device_open(NULL, &made->device));
    TRY_TWICE(weft_model_create(made->device, NULL, &made->model));
    made->graph = weft_graph_create(made->model);
    WF_TRY(weft_graph_status(made->graph));
    return self->work(made);
}

static weft_status do_job(void *user) {
    const job *self = user;
    things made = {self->device};
    const weft_status status = begin_and_work(self, &made);
    weft_safetensors_close(made.opened);
    wf_text_free(&made.file);
    weft_trainer_destroy(made.trainer);
    weft_program_destroy(made.program);
    weft_plan_destroy(made.plan);
    wf_rounder_free(&made.rounder);
    weft_graph_destroy(made.graph);
    weft_model_destroy(made.model);
    if (made.device) {
        assert_int_equal(made.device->usage.bytes, weft_buffer_size(made.device->uniforms.buffer));
        /* Tunings stay with the device, and would count as a leak. */
        wf_arena_free(&made.device->tile_choices.arena);
        made.device->tile_choices = (wf_tile_choices){0};
    }
    if (!self->device)
        weft_device_close(made.device);
    return status;
}

static weft_tensor matrix(weft_graph *graph, const char *name) {
    return weft_parameter(graph, name, WEFT_SHAPE(SIDE, SIDE), &(weft_init){WEFT_INIT_NORMAL, 1});
}

static weft_status run_and_note(weft_program *program) {
    float y[SIDE * SIDE];
    TRY_TWICE(weft_program_run(program));
    TRY_TWICE(weft_program_read(program, "y", y, sizeof y));
    note_result(y, sizeof y);
    return WEFT_OK;
}

static weft_status append(const void *bytes, size_t size, void *text) {
    pause_faults();
    wf_text_append(text, bytes, size);
    resume_faults();
    return WEFT_OK;
}

static weft_status save(things *made, weft_checkpoint_options options) {
    made->file.length = 0;
    return weft_checkpoint_save(made->model, &options, (weft_writer){append, &made->file});
}

static weft_status save_and_load(things *made, weft_checkpoint_options options) {
    weft_safetensors_close(made->opened);
    made->opened = NULL;
    TRY_TWICE(save(made, options));
    note_result(made->file.data, made->file.length);
    const weft_bytes bytes = {made->file.data, made->file.length};
    pause_faults();
    assert_ok(weft_safetensors_open(weft_native_host(), bytes, &made->opened));
    resume_faults();
    TRY_TWICE(weft_model_reset(made->model));
    weft_trainer *trainer = options.trainer ? made->trainer : NULL;
    TRY_TWICE(weft_checkpoint_load(made->model, trainer, made->opened));
    return WEFT_OK;
}

static weft_status take_steps(weft_trainer *trainer) {
    for (int step = 0; step < STEPS; step++)
        TRY_TWICE(weft_trainer_step(trainer));
    weft_train_report report;
    TRY_TWICE(weft_trainer_report(trainer, &report));
    note_result(&report.loss, sizeof report.loss);
    return WEFT_OK;
}

static weft_status train(things *made) {
    weft_tensor loss = weft_sum(weft_square(matrix(made->graph, "w")), WEFT_ALL_AXES, false);
    WF_TRY(weft_graph_status(made->graph));
    TRY_TWICE(weft_trainer_create(loss, NULL, &made->trainer));
    return take_steps(made->trainer);
}

static weft_status train_and_resume(things *made) {
    WF_TRY(train(made));
    WF_TRY(save_and_load(made, (weft_checkpoint_options){made->trainer}));
    WF_TRY(save_and_load(made, (weft_checkpoint_options){.float_dtype = "F16"}));
    return take_steps(made->trainer);
}

/* A user's kernel, bools, a constant, and a parameter and an output in pieces. */
static weft_status run_a_mixture(things *made) {
    static const char wgsl[] =
        "@group(0) @binding(0) var<storage, read_write> y: array<f32>;\n"
        "@compute @workgroup_size(16)\n"
        "fn main(@builtin(local_invocation_index) i: u32) { y[i] = f32(i); }";
    weft_graph *graph = made->graph;
    const weft_custom_output square = {WEFT_F32, WEFT_SHAPE(SIDE, SIDE)};
    weft_tensor y = weft_custom(
        graph, &(weft_custom_kernel){"count", wgsl, .outputs = &square, .output_count = 1});
    weft_output(weft_add(y, weft_constant(graph, WEFT_F32, WEFT_SCALAR, &(float){2})), "y");
    weft_tensor large = weft_parameter(graph, "large", WEFT_SHAPE(SMALL_BINDING),
                                       &(weft_init){WEFT_INIT_NORMAL, 1});
    weft_tensor signs = weft_less(large, weft_scalar(graph, 0));
    weft_output(weft_equal(signs, weft_input(graph, "flag", WEFT_BOOL, WEFT_SCALAR)), "signs");
    WF_TRY(weft_graph_status(graph));
    made->device->target.max_binding_bytes = SMALL_BINDING;
    TRY_TWICE(weft_program_create(graph, NULL, &made->program));
    TRY_TWICE(weft_program_set(made->program, "flag", &(bool){true}, sizeof(bool)));
    WF_TRY(run_and_note(made->program));
    bool found[SMALL_BINDING];
    TRY_TWICE(weft_program_read(made->program, "signs", found, sizeof found));
    note_result(found, sizeof found);
    return WEFT_OK;
}

/* The second program needs a copy of a weight that the first does not. */
static weft_status round_weights(things *made) {
    made->rounder = (wf_rounder){made->model, WEFT_PRECISION_MIXED};
    for (int i = 0; i < 2; i++) {
        weft_program_destroy(made->program);
        made->program = NULL;
        weft_graph_destroy(made->graph);
        weft_graph *graph = made->graph = weft_graph_create(made->model);
        weft_tensor weight = weft_transpose(matrix(graph, i == 0 ? "first" : "second"), 0, 1);
        weft_output(weft_matmul(matrix(graph, "x"), weight), "y");
        WF_TRY(weft_graph_status(graph));
        TRY_TWICE(wf_rounder_compile(&made->rounder, graph, false, &made->program));
    }
    return run_and_note(made->program);
}

/* Two of the tiles are enough to time. */
static weft_status tune(things *made) {
    const weft_shape shape = WEFT_SHAPE(2 * (int64_t)SIDE, 2 * (int64_t)SIDE);
    weft_tensor x = weft_parameter(made->graph, "x", shape, NULL);
    weft_output(weft_matmul(x, x), "y");
    WF_TRY(weft_graph_status(made->graph));
    weft_device *device = made->device;
    WF_TRY(weft_device_tune(device, NULL, NULL));
    WF_TRY(wf_plan_create(made->graph, &device->target, NULL, &made->plan));
    ((wf_rivals *)made->plan->steps.items[0]->rivals)->count = 2;
    TRY_TWICE(wf_tune_plan(device, made->plan));
    assert_int_equal(weft_tunings_count(device), 1);
    return WEFT_OK;
}

static void note_adapter(const weft_device_info *info, void *user) {
    (void)user;
    note_result(info->name, strlen(info->name));
}

static weft_status compile_afresh(things *made) {
    TRY_TWICE(weft_list_adapters(note_adapter, NULL));
    pause_faults();
    weft_output(weft_neg(matrix(made->graph, "x")), "y");
    resume_faults();
    TRY_TWICE(weft_program_create(made->graph, NULL, &made->program));
    return run_and_note(made->program);
}

static void sweep_both_memories(const char *name, job self) {
    print_message("the host's memory, then the device's\n");
    sweep_allocations(name, do_job, &self, (sweep_options){.by_stack = true});
    sweep_buffers(name, do_job, &self);
}

static void training(void **state) {
    sweep_both_memories("training and resuming", (job){train_and_resume, *state});
}

static void running(void **state) {
    sweep_both_memories("running", (job){run_a_mixture, *state});
}

static void rounding(void **state) {
    sweep_both_memories("quantized weights", (job){round_weights, *state});
}

static void opening(void **state) {
    (void)state;
    sweep_both_memories("a new device", (job){compile_afresh});
}

static void tuning(void **state) {
    sweep_both_memories("tuning", (job){tune, *state});
}

static void losing(void **state) {
    (void)state;
    sweep_losses("a lost device", do_job, &(job){train});
}

#define ON_A_DEVICE(test) cmocka_unit_test_setup_teardown(test, set_up_device, tear_down_device)

int main(int argc, char **argv) {
    const struct CMUnitTest slow[] = {ON_A_DEVICE(tuning), cmocka_unit_test(opening)};
    if (argc > 1 && strcmp(argv[1], "slow") == 0)
        return cmocka_run_group_tests(slow, NULL, NULL);
    const struct CMUnitTest tests[] = {
        ON_A_DEVICE(training),
        ON_A_DEVICE(running),
        ON_A_DEVICE(rounding),
        cmocka_unit_test(losing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

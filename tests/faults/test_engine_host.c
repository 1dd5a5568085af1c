/* The host's memory runs out while graphs are traced, differentiated and planned. The argument
 * "slow" chooses larger models, and "plans" plans every op case for three kinds of device. */
#include <string.h>

#include "compile/plan.h"
#include "faults/faults.h"
#include "graph/graph.h"
#include "ops/cases.h"
#include "train/trainer.h"

enum {
    SPLIT_BYTES = 4096
};

static const weft_device_info cpu = {.kind = WEFT_DEVICE_CPU};
static const weft_device_info cutting = {.max_binding_bytes = SPLIT_BYTES};
static const weft_device_info discrete = {.kind = WEFT_DEVICE_DISCRETE,
                                          .features = WEFT_FEATURE_SUBGROUPS | WEFT_FEATURE_F16 |
                                                      WEFT_FEATURE_MATRIX_UNITS,
                                          .max_storage_buffers = 16,
                                          .max_workgroup_bytes = 48 * 1024,
                                          .subgroup_size = 32,
                                          .matrix_size = 16};

typedef struct job {
    const char *name;
    weft_tensor (*trace)(weft_graph *graph); /* NULL for an op case */
    const weft_device_info *target;          /* NULL if it is only traced */
    weft_compile_options options;
    bool is_trained;
    const op_case *op;
} job;

static weft_tensor input(weft_graph *graph, const char *name, weft_shape shape) {
    return weft_input(graph, name, WEFT_F32, shape);
}

static weft_tensor transformer(weft_graph *graph) {
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(1, 64));
    weft_tensor first = weft_embedding(tokens, "table", 40, 32, NULL);
    weft_multi_head_options options = {true, .dropout = 0.1, .rope = &(weft_rope_options){0}};
    weft_tensor x =
        weft_multi_head_attention(weft_layer_norm(first, "norm", NULL), "attention", 2, &options);
    x = wf_gradient_checkpoint(first, weft_add(first, weft_gelu(x)));
    return weft_cross_entropy(weft_linear(x, "head", 40, NULL), tokens, NULL);
}

static weft_tensor convolutions(weft_graph *graph) {
    weft_tensor x = input(graph, "x", WEFT_SHAPE(4, 4, 12, 12));
    x = weft_conv(x, "down", 8, WEFT_SHAPE(3), NULL, NULL);
    x = weft_max_pool(weft_relu(weft_batch_norm(x, "norm", true, NULL)), WEFT_SHAPE(2), NULL);
    x = weft_conv_transposed(x, "up", 4, WEFT_SHAPE(2),
                             &(weft_conv_options){.stride = WEFT_SHAPE(2)}, NULL);
    return weft_mean(x, WEFT_ALL_AXES, false);
}

static weft_tensor frozen(weft_graph *graph, const char *name, weft_shape shape) {
    static const float values[256] = {1, 2, 3};
    return weft_frozen(graph, name, WEFT_F32, shape, values);
}

/* What the passes fold and recognise in an exported model. */
static weft_tensor exported(weft_graph *graph) {
    weft_tensor x = input(graph, "x", WEFT_SHAPE(1, 4, 4, 4));
    x = weft_convolve(x, frozen(graph, "weight", WEFT_SHAPE(4, 4, 3, 3)), NULL, NULL);
    x = weft_hard_swish(weft_mul(x, frozen(graph, "scale", WEFT_SHAPE(4, 1, 1))));
    x = weft_convolve_transposed(x, frozen(graph, "up", WEFT_SHAPE(4, 4, 2, 2)), NULL,
                                 &(weft_conv_options){.stride = WEFT_SHAPE(2)});
    x = weft_sub(weft_div(x, frozen(graph, "deviation", WEFT_SHAPE(4, 1, 1))),
                 frozen(graph, "mean", WEFT_SHAPE(4, 1, 1)));
    x = weft_resize(x, WEFT_SHAPE(8), &(weft_resize_options){WEFT_NEAREST});
    x = weft_reshape(x, WEFT_SHAPE(2, 16, 8));
    weft_tensor squares = weft_mean(weft_square(x), WEFT_AXES(-1), true);
    x = weft_div(x, weft_sqrt(weft_add_scalar(squares, 1e-5)));
    weft_tensor scores = weft_mul_scalar(weft_matmul(x, weft_transpose(x, 1, 2)), 0.5);
    x = weft_matmul(weft_softmax(scores, -1), x);
    x = weft_convolve(weft_reshape(x, WEFT_SHAPE(1, 256, 1)),
                      frozen(graph, "squeeze", WEFT_SHAPE(1, 256, 1)), NULL, NULL);
    return x;
}

/* One row through a norm and a product, into a variable whose old value is still wanted. */
static weft_tensor decoding(weft_graph *graph) {
    weft_tensor x = weft_layer_norm(input(graph, "x", WEFT_SHAPE(1, 64)), "norm", NULL);
    weft_tensor cache = weft_state(graph, "cache", WEFT_F32, WEFT_SHAPE(8, 64), NULL);
    weft_tensor slot = weft_input(graph, "slot", WEFT_I32, WEFT_SHAPE(1));
    weft_tensor written = wf_assign_rows(cache, slot, weft_linear(x, "key", 64, NULL));
    return weft_top_k(weft_cumulative_sum(weft_add(written, cache), 1, NULL), 1, 2, NULL);
}

static weft_status trace_case(weft_graph *graph, const op_case *self) {
    weft_tensor x[MOST_CASE_INPUTS] = {0};
    weft_tensor sources[MOST_CASE_INPUTS];
    weft_tensor gradients[MOST_CASE_INPUTS];
    int count = 0;
    for (int i = 0; i < MOST_CASE_INPUTS && self->inputs[i].low < self->inputs[i].high; i++) {
        const case_input *given = &self->inputs[i];
        x[i] = weft_input(graph, (char[]){'x', (char)('0' + i), 0}, given->dtype, given->shape);
        if (given->dtype == WEFT_F32)
            sources[count++] = x[i];
    }
    WF_TRY(weft_graph_status(graph));
    weft_tensor result = weft_output(self->trace(self, x), "result");
    if (weft_dtype_of(result) == WEFT_F32) {
        weft_tensor loss = weft_sum(weft_square(result), WEFT_ALL_AXES, false);
        WF_TRY(weft_gradients(loss, sources, count, gradients));
        for (int i = 0; i < count; i++)
            weft_output(gradients[i], (char[]){'d', (char)('0' + i), 0});
    }
    return weft_graph_status(graph);
}

static weft_status plan(const job *self, const weft_graph *graph) {
    weft_plan *made;
    WF_TRY(weft_plan_create(graph, self->target, &self->options, &made));
    for (int i = 0; i < made->steps.count; i++) {
        const wf_launch *launch = &made->steps.items[i]->launch;
        note_result(launch->shader.name, strlen(launch->shader.name));
        note_result(launch->shader.wgsl, strlen(launch->shader.wgsl));
        note_result(launch->buffers, (size_t)launch->buffer_count * sizeof *launch->buffers);
    }
    weft_plan_destroy(made);
    return WEFT_OK;
}

static weft_status work(const job *self, weft_graph *graph) {
    WF_TRY(weft_graph_status(graph));
    if (self->is_trained) {
        const weft_train_options options = {.clip_norm = 1, .compile = self->options};
        wf_phase_plans plans = {0};
        weft_status status = wf_trainer_plan(self->trace(graph), &options, self->target, &plans);
        uint64_t bytes = weft_plan_memory(plans.gradient) + weft_plan_memory(plans.update);
        weft_plan_destroy(plans.gradient);
        weft_plan_destroy(plans.update);
        WF_TRY(status);
        note_result(&bytes, sizeof bytes);
        return WEFT_OK;
    }
    if (self->op)
        WF_TRY(trace_case(graph, self->op));
    else
        weft_output(self->trace(graph), "result");
    note_result(&graph->nodes.count, sizeof graph->nodes.count);
    return self->target ? plan(self, graph) : weft_graph_status(graph);
}

static weft_status do_job(void *user) {
    weft_model *model;
    WF_TRY(weft_model_create(NULL, NULL, &model));
    weft_graph *graph = weft_graph_create(model);
    const weft_status status = work(user, graph);
    weft_graph_destroy(graph);
    weft_model_destroy(model);
    return status;
}

static void sweep_cases(const char *title, job how) {
    const op_case *const parts[] = {ALL_CASES};
    sweep_counts total = {0};
    int cases = 0;
    for (size_t i = 0; i < WF_COUNT(parts); i++) {
        for (how.op = parts[i]; how.op->name; how.op++) {
            if (how.target == &cutting && how.op->is_too_large_to_split)
                continue;
            const sweep_options options = {.by_stack = how.target != NULL};
            const sweep_counts counts = sweep_quietly(how.op->name, do_job, &how, options);
            total.failed += counts.failed;
            total.all += counts.all;
            cases++;
        }
    }
    print_message("%s, %d cases: failed %d of %d allocations in turn\n", title, cases, total.failed,
                  total.all);
}

static void every_op_and_its_gradient(void **state) {
    (void)state;
    sweep_cases("tracing", (job){0});
}

static void every_op_is_planned(void **state) {
    (void)state;
    sweep_cases("for a CPU", (job){.target = &cpu});
    sweep_cases("in pieces", (job){.target = &cutting, .options.fixed_sizes = true});
    sweep_cases("for a GPU", (job){.target = &discrete, .options.precision = WEFT_PRECISION_MIXED});
}

static void sweep_models(job *jobs, size_t count) {
    for (size_t i = 0; i < count; i++)
        sweep_allocations(jobs[i].name, do_job, &jobs[i], (sweep_options){.by_stack = true});
}

static void small_models_are_planned(void **state) {
    (void)state;
    job jobs[] = {{"an exported model", exported, &discrete}, {"decoding", decoding, &discrete}};
    sweep_models(jobs, WF_COUNT(jobs));
}

static void larger_models_are_planned(void **state) {
    (void)state;
    job jobs[] = {
        {"training a transformer in mixed precision", transformer, &discrete,
         .options.precision = WEFT_PRECISION_MIXED, .is_trained = true},
        {"a transformer in pieces", transformer, &cutting, .options.fixed_sizes = true},
        {"training convolutions", convolutions, &cpu, .is_trained = true},
    };
    sweep_models(jobs, WF_COUNT(jobs));
}

int main(int argc, char **argv) {
    const struct CMUnitTest slow[] = {cmocka_unit_test(larger_models_are_planned)};
    const struct CMUnitTest plans[] = {cmocka_unit_test(every_op_is_planned)};
    const struct CMUnitTest quick[] = {cmocka_unit_test(every_op_and_its_gradient),
                                       cmocka_unit_test(small_models_are_planned)};
    if (argc > 1 && strcmp(argv[1], "slow") == 0)
        return cmocka_run_group_tests(slow, NULL, NULL);
    if (argc > 1 && strcmp(argv[1], "plans") == 0)
        return cmocka_run_group_tests(plans, NULL, NULL);
    return cmocka_run_group_tests(quick, NULL, NULL);
}

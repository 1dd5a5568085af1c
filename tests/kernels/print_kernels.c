/* Prints the kernels of every op case and of its gradients, for each kind of device and each
 * precision. It needs no device. scripts/compare_kernels.sh holds that text against another
 * commit's, which shows what a change to the compiler does, or that it does nothing. */
#include <stdio.h>

#include "base/size.h"
#include "ops/cases.h"

enum {
    GPU_FEATURES = WEFT_FEATURE_SUBGROUPS | WEFT_FEATURE_F16,
    VULKAN_TENSOR_CORES = WEFT_FEATURE_MATRIX_UNITS | WEFT_FEATURE_BF16 |
                          WEFT_FEATURE_MATRIX_ELEMENTS | WEFT_FEATURE_MATRIX_MATH
};

static const weft_device_info targets[] = {
    {"portable"},
    {"cpu", .kind = WEFT_DEVICE_CPU, .features = GPU_FEATURES},
    {"discrete", .kind = WEFT_DEVICE_DISCRETE, .features = GPU_FEATURES | WEFT_FEATURE_MATRIX_UNITS,
     .max_storage_buffers = 16, .max_workgroup_bytes = 48 * WF_KIB, .subgroup_size = 32,
     .matrix_size = 16},
    {"vulkan", .kind = WEFT_DEVICE_DISCRETE, .features = GPU_FEATURES | VULKAN_TENSOR_CORES,
     .max_storage_buffers = 31, .max_workgroup_bytes = 48 * WF_KIB, .subgroup_size = 32,
     .matrix_size = 16, .backend_id = WEFT_BACKEND_VULKAN},
};

static const weft_compile_options variants[] = {
    {0},
    {.fixed_sizes = true, .precision = WEFT_PRECISION_MIXED},
};

static void trace(weft_graph *graph, const op_case *self) {
    static const char *const names[MOST_CASE_INPUTS][2] = {
        {"x0", "dx0"}, {"x1", "dx1"}, {"x2", "dx2"}, {"x3", "dx3"}};
    weft_tensor x[MOST_CASE_INPUTS] = {0};
    for (int i = 0; i < MOST_CASE_INPUTS && self->inputs[i].low < self->inputs[i].high; i++)
        x[i] = weft_input(graph, names[i][0], self->inputs[i].dtype, self->inputs[i].shape);
    weft_tensor result = weft_output(self->trace(self, x), "result");
    if (weft_dtype_of(result) != WEFT_F32)
        return;
    weft_tensor loss = weft_sum(weft_mul(result, result), WEFT_ALL_AXES, false);
    for (int i = 0; i < MOST_CASE_INPUTS; i++) {
        weft_tensor gradient;
        if (x[i] && weft_dtype_of(x[i]) == WEFT_F32 &&
            weft_gradients(loss, &x[i], 1, &gradient) == WEFT_OK)
            weft_output(gradient, names[i][1]);
    }
}

static void print_plan(const weft_graph *graph, const weft_device_info *target,
                       const weft_compile_options *options) {
    weft_plan *plan;
    if (weft_plan_create(graph, target, options, &plan) != WEFT_OK) {
        printf("refused: %s\n", weft_last_error());
        return;
    }
    for (int i = 0; i < weft_plan_step_count(plan); i++) {
        const weft_plan_step *step = weft_plan_get_step(plan, i);
        printf("-- %s, %u by %u\n%s", step->name, step->workgroups[0], step->workgroups[1],
               step->wgsl);
    }
    weft_plan_destroy(plan);
}

static bool print_case(const op_case *self) {
    weft_model *model;
    if (weft_model_create(NULL, NULL, &model) != WEFT_OK)
        return false;
    weft_graph *graph = weft_graph_create(model);
    trace(graph, self);
    for (size_t target = 0; target < WF_COUNT(targets); target++) {
        for (size_t variant = 0; variant < WF_COUNT(variants); variant++) {
            printf("==== %s, %s, variant %zu\n", self->name, targets[target].name, variant);
            print_plan(graph, &targets[target], &variants[variant]);
        }
    }
    weft_graph_destroy(graph);
    weft_model_destroy(model);
    return true;
}

int main(void) {
    const op_case *const parts[] = {ALL_CASES};
    for (size_t i = 0; i < WF_COUNT(parts); i++)
        for (const op_case *next = parts[i]; next->name; next++)
            if (!print_case(next))
                return 1;
    return 0;
}

/* The kernels that only large GPUs get, which lavapipe cannot run: each tile, flash attention and
 * the convolutions, on the tensor cores of several makers. Each is compiled to SPIR-V, validated,
 * and held to its device's limits. Those for Dawn are left for it to compile. */
#include <stdlib.h>
#include <string.h>

#include "compile/plan.h"
#include "graph/ops/paged.h"
#include "kernels/matmul/matmul.h"
#include "support/compare.h"
#include "weft/image.h"
#include "wgsl/validate.h"

enum {
    STANDARD = WEFT_FEATURE_SUBGROUPS | WEFT_FEATURE_F16 | WEFT_FEATURE_MATRIX_UNITS |
               WEFT_FEATURE_MATRIX_ELEMENTS
};

typedef struct maker {
    uint32_t features, workgroup_kib, subgroup_size;
    uint32_t m, n, k;
    bool is_on_dawn;
} maker;

static const maker makers[] = {
    {STANDARD | WEFT_FEATURE_BF16 | WEFT_FEATURE_MATRIX_MATH, 48, 32, 16, 16, 16}, /* NVIDIA */
    {STANDARD | WEFT_FEATURE_BF16, 64, 64, 16, 16, 16},                            /* AMD */
    {STANDARD, 32, 32, 16, 16, 16},
    {STANDARD, 64, 32, 8, 8, 16}, /* Intel */
    {STANDARD | WEFT_FEATURE_BF16, 64, 16, 8, 16, 16},
    {STANDARD & ~WEFT_FEATURE_MATRIX_ELEMENTS, 32, 32, 16, 16, 16, .is_on_dawn = true},
};

static void check_kernel(const wf_target *target, const wf_shader *shader) {
    wf_arena arena = {0};
    wf_spirv module;
    assert_ok(
        wf_wgsl_compile(shader->wgsl, &(wf_wgsl_options){"main", ALL_FEATURES}, &arena, &module));
    assert_ok(validate_spirv(&module));
    assert_int_in_range(module.workgroup_bytes, 0, target->max_workgroup_bytes);
    assert_int_in_range(module.workgroup_size[0], 1, WF_THREADS);
    assert_true(target->features & WEFT_FEATURE_BF16 || !(module.features & WF_WGSL_BF16));
    assert_true(target->features & WEFT_FEATURE_MATRIX_MATH ||
                !(module.features & WF_WGSL_MATRIX_MATH));
    wf_arena_free(&arena);
    if (!target->is_vulkan && getenv("WEFT_TEST_KERNELS"))
        leave_kernel(shader->name, shader->wgsl, getenv("WEFT_TEST_KERNELS"));
}

/* Checks the graph's kernels, with each tile if `every_tile`. Large devices must show `sign`. */
static void check_plans(const weft_graph *graph, bool every_tile, const char *sign) {
    for (const maker *of = makers; of < makers + WF_COUNT(makers); of++) {
        wf_target target = wf_target_of(&(weft_device_info){
            .kind = WEFT_DEVICE_DISCRETE,
            .features = of->features,
            .max_storage_buffers = 31,
            .max_workgroup_bytes = of->workgroup_kib * WF_KIB,
            .subgroup_size = of->subgroup_size,
            .matrix_size = of->k,
            .backend_id = of->is_on_dawn ? WEFT_BACKEND_WEBGPU : WEFT_BACKEND_VULKAN,
            .matrix_rows = of->m,
            .matrix_columns = of->n});
        target.tile_choices = &(wf_tile_choices){.is_tuning = every_tile};
        weft_plan *plan;
        assert_ok(wf_plan_create(graph, &target,
                                 &(weft_compile_options){true, .precision = WEFT_PRECISION_MIXED},
                                 &plan));
        bool has_sign = false;
        for (int i = 0; i < plan->steps.count; i++) {
            const wf_step *step = plan->steps.items[i];
            has_sign = has_sign || strstr(step->launch.shader.wgsl, sign);
            check_kernel(&target, &step->launch.shader);
            for (int tile = 1; step->rivals && tile < step->rivals->count; tile++)
                check_kernel(&target, &step->rivals->launches[tile].shader);
        }
        assert_true(has_sign || of->workgroup_kib < 48 || of->is_on_dawn);
        weft_plan_destroy(plan);
    }
}

/* The same for a result's gradients by its sources. */
static void check_graph(weft_tensor result, const weft_tensor *sources, int count, bool every_tile,
                        const char *sign) {
    weft_tensor gradients[3];
    assert_ok(weft_gradients(weft_sum(weft_square(result), WEFT_ALL_AXES, false), sources, count,
                             gradients));
    for (int i = 0; i < count; i++)
        weft_output(gradients[i], (const char *[]){"first", "second", "third"}[i]);
    check_plans(weft_graph_of(result), every_tile, sign);
}

static void each_tile_compiles_for_each_layout(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    const weft_tensor x[] = {normal(test.graph, "a", WEFT_SHAPE(768, 768)),
                             normal(test.graph, "b", WEFT_SHAPE(768, 768))};
    check_graph(weft_matmul(x[0], x[1]), x, 2, true, "subgroupMatrixLoad");
    end_fixture(&test);
}

static void each_tile_takes_a_product_of_low_rank(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = normal(test.graph, "x", WEFT_SHAPE(4096, 1024));
    weft_tensor narrow = weft_linear(x, "a", 16, NULL);
    weft_tensor y =
        weft_add(weft_linear(x, "base", 1024, NULL),
                 weft_linear(narrow, "b", 1024, &(weft_linear_options){.no_bias = true}));
    check_graph(y, &x, 1, true, "added_k");
    end_fixture(&test);
}

static void products_of_blocks_compile(void **state) {
    (void)state;
    const int64_t rows[] = {16, 32, 512};
    for (size_t i = 0; i < WF_COUNT(rows); i++) {
        fixture test = begin_fixture(NULL);
        weft_tensor x = normal(test.graph, "x", WEFT_SHAPE(rows[i], 1024));
        weft_tensor y = weft_linear(x, "layer", 768, NULL);
        assert_ok(weft_model_set_storage(test.model, "layer.weight", WEFT_STORAGE_Q4_K));
        check_graph(y, &x, 1, false, "fn run_b(");
        end_fixture(&test);
    }
}

static void attention_compiles_at_each_width(void **state) {
    (void)state;
    const int64_t widths[] = {64, 96, 128, 256};
    for (size_t i = 0; i < WF_COUNT(widths); i++) {
        fixture test = begin_fixture(NULL);
        weft_tensor x = normal(test.graph, "x", WEFT_SHAPE(2, 512 + 8 * (int64_t)i, widths[i]));
        weft_attention_options options = {.causal = true, .dropout = i == 1 ? 0.1 : 0};
        check_graph(weft_attention(x, x, x, &options), &x, 1, false, "load_places");
        end_fixture(&test);
    }
}

static void check_cached_attention(int64_t width, int64_t rows, int64_t sequences,
                                   const char *sign) {
    fixture test = begin_fixture(NULL);
    weft_tensor key = normal(test.graph, "key", WEFT_SHAPE(rows, 2, width));
    const weft_tensor inputs[WF_PAGED_INPUTS] = {
        weft_state(test.graph, "pool", WEFT_F32, WEFT_SHAPE(4096, 4 * width), NULL),
        weft_input(test.graph, "positions", WEFT_I32, WEFT_SHAPE(rows)),
        weft_input(test.graph, "tables", WEFT_I32, WEFT_SHAPE(sequences, 64)),
        normal(test.graph, "query", WEFT_SHAPE(rows, 14, width)),
        key,
        key,
        normal(test.graph, "turns", WEFT_SHAPE(rows, 2, width / 2))};
    assert_ok(weft_model_set_storage(test.model, "pool", WEFT_STORAGE_F16));
    weft_output(wf_cached_attention(inputs, &(wf_paged_options){0.1, 50, 1024}), "attended");
    check_plans(test.graph, false, sign);
    end_fixture(&test);
}

static void cached_attention_compiles_at_each_width(void **state) {
    (void)state;
    for (int64_t width = 64; width <= 256; width *= 2) {
        check_cached_attention(width, 8, 8, "own_page");
        check_cached_attention(width, 512, 1, "load_places");
    }
}

static void convolutions_compile(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    const weft_tensor x[] = {normal(test.graph, "x", WEFT_SHAPE(16, 64, 28, 28)),
                             normal(test.graph, "w", WEFT_SHAPE(128, 64, 3, 3))};
    weft_conv_options options = {.stride = WEFT_SHAPE(2), .padding = WEFT_SHAPE(1)};
    check_graph(weft_convolve(x[0], x[1], NULL, &options), x, 2, false, "subgroupMatrixLoad");
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_tile_compiles_for_each_layout),
        cmocka_unit_test(each_tile_takes_a_product_of_low_rank),
        cmocka_unit_test(products_of_blocks_compile),
        cmocka_unit_test(attention_compiles_at_each_width),
        cmocka_unit_test(cached_attention_compiles_at_each_width),
        cmocka_unit_test(convolutions_compile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the compiler makes of graphs, seen through plans. None of this needs a device. */
#include <string.h>

#include "base/size.h"
#include "compile/plan.h"
#include "support/support.h"

static const weft_device_info discrete = {.kind = WEFT_DEVICE_DISCRETE,
                                          .features = WEFT_FEATURE_SUBGROUPS,
                                          .max_buffer_bytes = WF_GIB,
                                          .max_binding_bytes = WF_GIB,
                                          .max_workgroup_bytes = 48 * WF_KIB};

static weft_tensor input(const fixture *test, const char *name, weft_shape shape) {
    return weft_input(test->graph, name, WEFT_F32, shape);
}

/* Ends the fixture. */
static weft_plan *plan_of(fixture *test, const weft_device_info *target) {
    weft_plan *plan;
    assert_ok(weft_plan_create(test->graph, target, NULL, &plan));
    end_fixture(test);
    return plan;
}

static int steps_named(const weft_plan *plan, const char *part) {
    int count = 0;
    for (int i = 0; i < weft_plan_step_count(plan); i++)
        count += strstr(weft_plan_get_step(plan, i)->name, part) != NULL;
    return count;
}

static void dead_repeated_and_constant_work_is_removed(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = input(&test, "x", WEFT_SHAPE(8, 8));
    weft_softmax(x, 0);
    weft_tensor one = weft_exp(weft_sub(weft_scalar(test.graph, 2), weft_scalar(test.graph, 2)));
    weft_output(weft_mul(weft_add(weft_matmul(x, x), weft_matmul(x, x)), one), "y");
    weft_plan *plan = plan_of(&test, NULL);
    assert_int_equal(weft_plan_step_count(plan), 1);
    assert_string_equal(weft_plan_get_step(plan, 0)->name,
                        "matmul [1, 8, 8] x [1, 8, 8] + add + output");
    assert_non_null(strstr(weft_plan_get_step(plan, 0)->wgsl, "@compute"));
    assert_null(weft_plan_get_step(plan, 1));
    weft_plan_destroy(plan);
}

static void views_cost_no_kernel_and_no_memory(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = input(&test, "x", WEFT_SHAPE(4, 2, 16, 8));
    weft_tensor w = input(&test, "w", WEFT_SHAPE(48, 16));
    weft_tensor part = weft_transpose(weft_slice(w, 0, 16, 48, 1), 0, 1);
    weft_output(weft_gelu(weft_matmul(weft_merge_heads(x), part)), "y");
    weft_plan *plan = plan_of(&test, NULL);
    assert_int_equal(weft_plan_step_count(plan), 1);
    assert_int_equal(weft_plan_memory(plan), sizeof(float) * (1024 + 768 + 2048));
    weft_plan_destroy(plan);
}

static void a_chain_of_layers_takes_two_scratch_buffers(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = input(&test, "x", WEFT_SHAPE(64, 32));
    for (int i = 0; i < 100; i++)
        x = weft_relu(weft_linear(x, "layer", 32, NULL));
    weft_output(x, "y");
    weft_plan *plan = plan_of(&test, NULL);
    assert_int_equal(weft_plan_step_count(plan), 100);
    assert_int_equal(weft_plan_memory(plan), sizeof(float) * 64 * 32 * 4);
    weft_plan_destroy(plan);
}

enum {
    LOOKALIKES = 12
};

/* Each is one kernel, and differs from the one before it in a single respect. */
static void add_lookalike(const fixture *test, int kind, int copy) {
    char name[] = {'x', (char)('a' + kind), (char)('a' + copy), 0};
    weft_tensor x = input(test, name, WEFT_SHAPE(8, 8));
    name[0] = 'y';
    weft_tensor y = input(test, name, WEFT_SHAPE(8, 8));
    weft_tensor image = weft_reshape(x, WEFT_SHAPE(1, 1, 8, 8));
    const weft_pool_options wide = {.stride = WEFT_SHAPE(1, 4)},
                            tall = {.stride = WEFT_SHAPE(4, 1)};
    const weft_tensor results[LOOKALIKES] = {weft_mul(x, y),
                                             weft_mul(x, x),
                                             weft_mul_scalar(x, 2),
                                             weft_mul_scalar(x, 3),
                                             weft_sub(x, weft_mul(x, y)),
                                             weft_sub(y, weft_mul(x, y)),
                                             weft_exp(weft_slice(x, 0, 1, 5, 1)),
                                             weft_exp(weft_slice(x, 0, 2, 6, 1)),
                                             weft_standardize(x, 1e-5),
                                             weft_standardize(x, 1e-6),
                                             weft_max_pool(image, WEFT_SHAPE(2, 2), &wide),
                                             weft_max_pool(image, WEFT_SHAPE(2, 2), &tall)};
    name[0] = 'z';
    weft_output(results[kind], name);
}

static void assert_same_launch(const weft_plan *plan, int step, const weft_plan *alone) {
    const wf_launch *found = &plan->steps.items[step]->launch;
    const wf_launch *expected = &alone->steps.items[0]->launch;
    assert_string_equal(found->shader.wgsl, expected->shader.wgsl);
    assert_int_equal(found->uniform_bytes, expected->uniform_bytes);
    assert_memory_equal(found->uniforms, expected->uniforms, expected->uniform_bytes);
    for (int i = 0; i < expected->buffer_count; i++) {
        const char *name = alone->buffers.items[expected->buffers[i]].name;
        if (name)
            assert_string_equal(plan->buffers.items[found->buffers[i]].name, name);
    }
}

static void only_kernels_that_are_alike_are_written_once(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    for (int step = 0; step < 2 * LOOKALIKES; step++)
        add_lookalike(&test, step % LOOKALIKES, step / LOOKALIKES);
    weft_plan *plan = plan_of(&test, NULL);
    assert_int_equal(weft_plan_step_count(plan), 2 * LOOKALIKES);
    for (int step = 0; step < 2 * LOOKALIKES; step++) {
        test = begin_fixture(NULL);
        add_lookalike(&test, step % LOOKALIKES, step / LOOKALIKES);
        weft_plan *alone = plan_of(&test, NULL);
        assert_same_launch(plan, step, alone);
        assert_int_equal(plan->steps.items[step]->twin, step % LOOKALIKES);
        weft_plan_destroy(alone);
    }
    weft_plan_destroy(plan);
}

static uint64_t memory_of_attention(int layers) {
    fixture test = begin_fixture(NULL);
    weft_tensor x = input(&test, "x", WEFT_SHAPE(1024, 4));
    weft_tensor y = x;
    for (int i = 0; i < layers; i++)
        y = weft_attention(y, y, y, &(weft_attention_options){.causal = true, .dropout = 0.1});
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(y, WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "gradient");
    weft_plan *plan = plan_of(&test, NULL);
    uint64_t bytes = weft_plan_memory(plan);
    weft_plan_destroy(plan);
    return bytes;
}

static void attention_keeps_no_scores_for_the_backward_pass(void **state) {
    (void)state;
    const uint64_t scores = sizeof(float) * 1024 * 1024;
    assert_int_in_range(memory_of_attention(12) - memory_of_attention(2), 0, scores / 8);
}

static void a_weights_gradient_is_summed_in_parts_on_a_large_gpu(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_tensor x = input(&test, "x", WEFT_SHAPE(16384, 384));
    weft_output(weft_matmul(weft_transpose(x, 0, 1), x), "y");
    weft_plan *plan = plan_of(&test, &discrete);
    assert_int_equal(steps_named(plan, " parts"), 1);
    assert_int_in_range(weft_plan_get_step(plan, 0)->workgroups[0], 128, 2048);
    weft_plan_destroy(plan);
}

static void subgroups_are_used_only_where_present(void **state) {
    (void)state;
    for (int present = 0; present < 2; present++) {
        fixture test = begin_fixture(NULL);
        weft_output(weft_softmax(input(&test, "x", WEFT_SHAPE(64, 256)), -1), "y");
        weft_plan *plan = plan_of(&test, present ? &discrete : NULL);
        assert_int_equal(strstr(weft_plan_get_step(plan, 0)->wgsl, "subgroup") != NULL, present);
        weft_plan_destroy(plan);
    }
}

static void a_row_larger_than_a_binding_names_the_limit(void **state) {
    (void)state;
    fixture test = begin_fixture(NULL);
    weft_output(weft_softmax(input(&test, "x", WEFT_SHAPE(2, 32 * WF_MIB + 1)), -1), "y");
    weft_plan *plan;
    assert_fails(weft_plan_create(test.graph, NULL, NULL, &plan), WEFT_ERROR_LIMIT,
                 "maxStorageBufferBindingSize, 134217728");
    end_fixture(&test);
}

static weft_status plan_a_sum_of_pieces(int64_t pieces) {
    const weft_device_info target = {.max_binding_bytes = 4096};
    fixture test = begin_fixture(NULL);
    weft_output(weft_sum(input(&test, "x", WEFT_SHAPE(pieces * 1024)), WEFT_ALL_AXES, false), "y");
    weft_plan *plan;
    weft_status status = weft_plan_create(test.graph, &target, NULL, &plan);
    weft_plan_destroy(plan);
    end_fixture(&test);
    return status;
}

static void a_result_reads_a_bounded_number_of_pieces(void **state) {
    (void)state;
    assert_ok(plan_a_sum_of_pieces(2048));
    assert_fails(plan_a_sum_of_pieces(2049), WEFT_ERROR_LIMIT, "cannot cut");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dead_repeated_and_constant_work_is_removed),
        cmocka_unit_test(views_cost_no_kernel_and_no_memory),
        cmocka_unit_test(a_chain_of_layers_takes_two_scratch_buffers),
        cmocka_unit_test(only_kernels_that_are_alike_are_written_once),
        cmocka_unit_test(attention_keeps_no_scores_for_the_backward_pass),
        cmocka_unit_test(a_weights_gradient_is_summed_in_parts_on_a_large_gpu),
        cmocka_unit_test(subgroups_are_used_only_where_present),
        cmocka_unit_test(a_result_reads_a_bounded_number_of_pieces),
        cmocka_unit_test(a_row_larger_than_a_binding_names_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

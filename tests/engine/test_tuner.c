/* Tuning a graph's kernels, and telling a wrong tile from a right one. */
#include <string.h>

#include "compile/plan.h"
#include "runtime/autotuner.h"
#include "support/support.h"
#include "weft/tune.h"

enum {
    SIDE = 16,
    LONG_SUM = 8200 /* which is cut into parts, at places that depend on the tile */
};

typedef struct tally {
    int kernels, in_parts, wrong;
    bool kept_usual;
} tally;

static void count_tuning(const weft_tuning *tuning, void *user) {
    tally *seen = user;
    assert_true(tuning->tiles > 1);
    assert_true(tuning->best_seconds > 0 && tuning->best_seconds <= tuning->usual_seconds);
    seen->kernels++;
    seen->in_parts += strstr(tuning->kernel, "parts") != NULL;
    seen->wrong += tuning->wrong;
    seen->kept_usual = strcmp(tuning->best_tile, tuning->usual_tile) == 0;
}

static weft_tensor product(weft_graph *graph, int64_t k) {
    return weft_matmul(weft_input(graph, "a", WEFT_F32, WEFT_SHAPE(SIDE, k)),
                       weft_input(graph, "b", WEFT_F32, WEFT_SHAPE(k, SIDE)));
}

static void a_kernel_is_tuned_once_and_stays_right(void **state) {
    static float ones[SIDE * LONG_SUM];
    for (size_t i = 0; i < WF_COUNT(ones); i++)
        ones[i] = 1;
    float expected[SIDE * SIDE];
    for (size_t i = 0; i < WF_COUNT(expected); i++)
        expected[i] = LONG_SUM;
    tally seen = {0};
    assert_ok(weft_device_tune(*state, count_tuning, &seen));
    for (int round = 0; round < 2; round++) {
        fixture test = begin_fixture(*state);
        weft_output(product(test.graph, LONG_SUM), "y");
        assert_ok(weft_program_create(test.graph, NULL, &test.program));
        assert_ok(weft_program_set(test.program, "a", ones, sizeof ones));
        assert_ok(weft_program_set(test.program, "b", ones, sizeof ones));
        run_fixture(&test);
        expect_floats(test.program, "y", expected, WF_COUNT(expected), 0);
        end_fixture(&test);
    }
    assert_int_equal(seen.kernels, 1);
    assert_int_equal(seen.in_parts, 1);
    assert_int_equal(seen.wrong, 0);
    assert_int_equal(weft_tunings_count(*state), 1);
    const weft_device *device = *state;
    assert_int_equal(device->usage.bytes, weft_buffer_size(device->uniforms.buffer));
}

static void tune_in_mixed_precision(weft_device *device, bool squared) {
    tally seen = {0};
    assert_ok(weft_device_tune(device, count_tuning, &seen));
    fixture test = begin_fixture(device);
    weft_tensor y = product(test.graph, SIDE);
    weft_output(squared ? weft_matmul(y, y) : y, "y");
    weft_compile_options options = {.precision = WEFT_PRECISION_MIXED};
    assert_ok(weft_program_create(test.graph, &options, &test.program));
    assert_int_equal(seen.kernels, 1 + squared);
    assert_int_equal(seen.wrong, 0);
    end_fixture(&test);
}

static void tiles_agree_on_f16_that_a_product_stores(void **state) {
    tune_in_mixed_precision(*state, true);
}

static void tensor_cores_agree_with_every_tile(void **state) {
    use_tensor_cores(*state);
    tune_in_mixed_precision(*state, false);
}

/* With no workgroups a rival is the fastest of all, and writes nothing. */
static void a_wrong_tile_loses(void **state) {
    weft_device *device = *state;
    tally seen = {0};
    assert_ok(weft_device_tune(device, count_tuning, &seen));
    fixture test = begin_fixture(device);
    weft_output(product(test.graph, LONG_SUM), "y");
    weft_plan *plan;
    assert_ok(wf_plan_create(test.graph, &device->target, NULL, &plan));
    const wf_rivals *rivals = plan->steps.items[0]->rivals;
    for (int i = 1; i < rivals->count; i++)
        rivals->launches[i].workgroups[0] = 0;
    assert_ok(wf_tune_plan(device, plan));
    assert_int_equal(seen.wrong, rivals->count - 1);
    assert_true(seen.kept_usual);
    weft_plan_destroy(plan);
    end_fixture(&test);
}

static void tuning_needs_timestamps(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){.baseline = true});
    assert_fails(weft_device_tune(device, NULL, NULL), WEFT_ERROR_UNSUPPORTED, "timestamp-query");
    weft_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_is_tuned_once_and_stays_right),
        cmocka_unit_test(tiles_agree_on_f16_that_a_product_stores),
        cmocka_unit_test(a_wrong_tile_loses),
        cmocka_unit_test(tuning_needs_timestamps),
        cmocka_unit_test(tensor_cores_agree_with_every_tile),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

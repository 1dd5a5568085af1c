/* Sizes at WebGPU's limits, where other libraries have failed. */
#include <stdlib.h>

#include "base/size.h"
#include "support/support.h"

static const int64_t workgroup_counts[] = {65535, 65536, 196608};

/* i % 8 for element i, which keeps sums exact. */
static weft_tensor pattern(weft_graph *graph, weft_shape shape) {
    weft_tensor index = weft_arange(graph, weft_shape_count(shape));
    weft_tensor eights = weft_mul_scalar(weft_div(index, weft_full_like(index, 8)), 8);
    return weft_reshape(weft_cast(weft_sub(index, eights), WEFT_F32), shape);
}

static uint32_t most_workgroups(const weft_program *program) {
    const weft_plan *plan = weft_program_plan(program);
    uint32_t most = 0;
    for (int i = 0; i < weft_plan_step_count(plan); i++) {
        const uint32_t *grid = weft_plan_get_step(plan, i)->workgroups;
        most = grid[0] * grid[1] > most ? grid[0] * grid[1] : most;
    }
    return most;
}

/* Checks the output "y" against a function of the index, and ends the fixture. */
static void expect_each(fixture *test, int64_t count, int64_t (*expected)(int64_t)) {
    run_fixture(test);
    float *found = malloc((size_t)count * sizeof *found);
    assert_ok(weft_program_read(test->program, "y", found, (size_t)count * sizeof *found));
    int64_t wrong = 0;
    while (wrong < count && found[wrong] == (float)expected(wrong))
        wrong++;
    free(found);
    assert_int_equal(wrong, count);
    end_fixture(test);
}

static int64_t eighths(int64_t i) {
    return i % 8;
}

static int64_t squares(int64_t i) {
    return i % 8 * (i % 8);
}

/* Every generator lays out its grid through one function. A matmul reaches it at the least cost,
 * with a workgroup for each batch if it has five rows or more. */
static void workgroups_past_one_dimension(void **state) {
    /* A CPU adapter takes seconds for so many tiles, so it runs only the count that is past it. */
    bool is_cpu = weft_device_describe(*state)->kind == WEFT_DEVICE_CPU;
    for (size_t i = is_cpu; i < (is_cpu ? 2 : WF_COUNT(workgroup_counts)); i++) {
        fixture test = begin_fixture(*state);
        weft_tensor x = pattern(test.graph, WEFT_SHAPE(workgroup_counts[i], 1, 1));
        weft_tensor tall = weft_broadcast(x, WEFT_SHAPE(workgroup_counts[i], 5, 1));
        weft_output(weft_slice(weft_matmul(tall, x), 1, 4, 5, 1), "y");
        run_fixture(&test);
        assert_int_equal(most_workgroups(test.program), workgroup_counts[i]);
        expect_each(&test, workgroup_counts[i], squares);
    }
}

static void elementwise_workgroups_past_one_dimension(void **state) {
    for (size_t i = 0; i < WF_COUNT(workgroup_counts); i++) {
        int64_t count = workgroup_counts[i] * 256 - 1;
        fixture test = begin_fixture(*state);
        weft_output(pattern(test.graph, WEFT_SHAPE(count)), "y");
        expect_each(&test, count, eighths);
    }
}

static int64_t one(int64_t i) {
    (void)i;
    return 1;
}

static int64_t pair_sums(int64_t i) {
    return 2 * i % 8 * 2 + 1;
}

static void row_workgroups_past_one_dimension(void **state) {
    /* As many rows as a workgroup of this device takes, 65,536 times over, and one more. */
    const weft_device_info *info = weft_device_describe(*state);
    int64_t rows = 65536 * (info->kind == WEFT_DEVICE_CPU && info->features ? 32 : 256) + 1;
    fixture test = begin_fixture(*state);
    weft_output(weft_sum(pattern(test.graph, WEFT_SHAPE(rows, 2)), WEFT_AXES(1), false), "y");
    run_fixture(&test);
    assert_true(most_workgroups(test.program) > 65535);
    expect_each(&test, rows, pair_sums);

    test = begin_fixture(*state);
    weft_output(weft_softmax(weft_full(test.graph, WEFT_F32, WEFT_SHAPE(rows, 1), 3), 1), "y");
    run_fixture(&test);
    assert_true(most_workgroups(test.program) > 65535);
    expect_each(&test, rows, one);
}

static int64_t reversed_total;

static int64_t reversed(int64_t i) {
    return (reversed_total - 1 - i) % 8;
}

static void a_variable_of_128_mib_and_one_element_either_way(void **state) {
    for (reversed_total = 32 * WF_MIB - 1; reversed_total <= 32 * WF_MIB + 1; reversed_total += 2) {
        fixture test = begin_fixture(*state);
        weft_shape shape = WEFT_SHAPE(reversed_total);
        weft_tensor big = weft_assign(weft_state(test.graph, "big", WEFT_F32, shape, NULL),
                                      pattern(test.graph, shape));
        weft_output(weft_slice(big, 0, -1, INT64_MIN, -1), "y");
        expect_each(&test, reversed_total, reversed);
    }
}

static void twenty_tensors_are_summed_and_joined(void **state) {
    enum {
        TENSORS = 20,
        LENGTH = 4
    };
    fixture test = begin_fixture(*state);
    weft_tensor parts[TENSORS + 1];
    float expected[TENSORS + 1][LENGTH] = {0};
    weft_tensor sum = weft_scalar(test.graph, 0);
    for (int i = 0; i < TENSORS; i++) {
        for (int j = 0; j < LENGTH; j++)
            expected[TENSORS][j] += expected[i][j] = (float)(i * i + j);
        parts[i] = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(LENGTH), expected[i]);
        sum = weft_add(sum, parts[i]);
    }
    parts[TENSORS] = sum;
    weft_output(weft_concat(parts, TENSORS + 1, 0), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (const float *)expected, sizeof expected / sizeof(float), 0);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workgroups_past_one_dimension),
        cmocka_unit_test(elementwise_workgroups_past_one_dimension),
        cmocka_unit_test(row_workgroups_past_one_dimension),
        cmocka_unit_test(a_variable_of_128_mib_and_one_element_either_way),
        cmocka_unit_test(twenty_tensors_are_summed_and_joined),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

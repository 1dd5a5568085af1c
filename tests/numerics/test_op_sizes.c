/* Scans, searches, sorts and transforms at WebGPU's limits. Results are compared on the device. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "support/support.h"

enum {
    THREADS = 256 /* in a workgroup of each of these kernels */
};

static const int64_t workgroup_counts[] = {65535, 65536, 196608};

static weft_tensor counting(weft_graph *graph, weft_shape shape) {
    return weft_reshape(weft_arange(graph, weft_shape_count(shape)), shape);
}

static weft_tensor low_bits(weft_tensor x, int32_t mask) {
    return weft_bitwise_and(x, weft_full_like(x, mask));
}

/* Runs the fixture. The i32 tensors must be equal. */
static void expect_equal(fixture *test, weft_tensor found, weft_tensor expected) {
    weft_tensor faults = weft_cast(weft_not_equal(found, expected), WEFT_F32);
    weft_output(weft_sum(faults, WEFT_ALL_AXES, false), "faults");
    run_fixture(test);
    expect_floats(test->program, "faults", &(float){0}, 1, 0);
}

static int64_t workgroups_of(const weft_program *program, const char *op) {
    const weft_plan *plan = weft_program_plan(program);
    int64_t total = 0;
    for (int i = 0; i < weft_plan_step_count(plan); i++) {
        const weft_plan_step *step = weft_plan_get_step(plan, i);
        if (strncmp(step->name, op, strlen(op)) == 0)
            total += (int64_t)step->workgroups[0] * step->workgroups[1];
    }
    return total;
}

/* Each thread has a row of its own, so the workgroups run along the batch. */
static void workgroups_past_one_dimension(void **state) {
    /* A CPU adapter takes seconds for each, so it runs only the first count that is past it. */
    bool is_cpu = weft_device_describe(*state)->kind == WEFT_DEVICE_CPU;
    for (size_t i = is_cpu; i < (is_cpu ? 2 : WF_COUNT(workgroup_counts)); i++) {
        int64_t threads = workgroup_counts[i] * THREADS - 2;

        fixture test = begin_fixture(*state);
        weft_tensor x = counting(test.graph, WEFT_SHAPE(threads, 2));
        weft_tensor before = weft_mul(low_bits(x, 1), weft_add_scalar(x, -1));
        expect_equal(&test, weft_cumulative_sum(x, 1, NULL), weft_add(x, before));
        assert_true(workgroups_of(test.program, "scan") >= workgroup_counts[i]);
        end_fixture(&test);

        test = begin_fixture(*state);
        x = counting(test.graph, WEFT_SHAPE(threads / 2, 2));
        expect_equal(&test, weft_sort(weft_flip(x, 1), 1, false), x);
        assert_true(workgroups_of(test.program, "merge") >= workgroup_counts[i]);
        end_fixture(&test);

        test = begin_fixture(*state);
        x = counting(test.graph, WEFT_SHAPE(threads / 2, 2));
        expect_equal(&test, weft_search_sorted(x, x, false), low_bits(x, 1));
        assert_true(workgroups_of(test.program, "search") >= workgroup_counts[i]);
        end_fixture(&test);
    }
}

static void a_scan_and_a_search_of_128_mib_and_one_element_either_way(void **state) {
    for (int64_t count = 32 * WF_MIB - 1; count <= 32 * WF_MIB + 1; count += 2) {
        fixture test = begin_fixture(*state);
        weft_tensor index = weft_arange(test.graph, count);
        weft_tensor odd_before =
            weft_cumulative_sum(low_bits(index, 1), 0, &(weft_scan_options){.exclusive = true});
        weft_tensor half = weft_shift_right(index, weft_full_like(index, 1));
        expect_equal(&test, odd_before, half);
        end_fixture(&test);

        test = begin_fixture(*state);
        weft_tensor values = low_bits(weft_arange(test.graph, count), 3);
        expect_equal(&test, weft_search_sorted(weft_arange(test.graph, 3), values, false), values);
        end_fixture(&test);
    }
}

static void a_row_that_must_be_whole_names_the_limit(void **state) {
    (void)state;
    for (int searches = 0; searches < 2; searches++) {
        fixture test = begin_fixture(NULL);
        weft_tensor row = weft_input(test.graph, "row", WEFT_F32, WEFT_SHAPE(32 * WF_MIB + 1));
        weft_tensor one = weft_scalar(test.graph, 1);
        weft_output(searches ? weft_search_sorted(row, one, false) : weft_sort(row, 0, false), "y");
        weft_plan *plan;
        assert_fails(weft_plan_create(test.graph, NULL, NULL, &plan), WEFT_ERROR_LIMIT,
                     "maxStorageBufferBindingSize");
        end_fixture(&test);
    }
}

/* A running f32 sum would stop growing at 2^24 times its step, and drift long before. */
static void a_long_running_sum_stays_accurate(void **state) {
    const int64_t count = 3000001;
    fixture test = begin_fixture(*state);
    weft_tensor sums =
        weft_cumulative_sum(weft_full(test.graph, WEFT_F32, WEFT_SHAPE(count), 0.1), 0, NULL);
    weft_output(weft_slice(sums, 0, 0, count, count / 3), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){0.1f, 100000.1f, 200000.1f, 300000.1f}, 4, 2e-6);
    end_fixture(&test);
}

/* A wave of one frequency, at a long power of two and at a long prime. */
static void a_long_transform_stays_accurate(void **state) {
    const int64_t lengths[] = {1 << 18, 65537};
    const int frequency = 4099;
    for (size_t i = 0; i < WF_COUNT(lengths); i++) {
        double length = (double)lengths[i];
        fixture test = begin_fixture(*state);
        weft_tensor index = weft_arange(test.graph, lengths[i]);
        weft_tensor phase =
            weft_mod(weft_mul_scalar(index, frequency), weft_full_like(index, length));
        weft_tensor angle = weft_mul_scalar(weft_cast(phase, WEFT_F32), 2 * acos(-1) / length);
        weft_tensor spectrum = weft_fft(weft_complex(weft_cos(angle), weft_sin(angle)), 0);
        weft_tensor peak = weft_cast(weft_equal(index, weft_full_like(index, frequency)), WEFT_F32);
        weft_tensor error = weft_sub(weft_mul_scalar(spectrum, 1 / length),
                                     weft_complex(peak, weft_full_like(peak, 0)));
        weft_output(weft_max(weft_abs(error), WEFT_ALL_AXES, false), "error");
        run_fixture(&test);
        expect_floats(test.program, "error", &(float){0}, 1, 2e-6);
        end_fixture(&test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workgroups_past_one_dimension),
        cmocka_unit_test(a_scan_and_a_search_of_128_mib_and_one_element_either_way),
        cmocka_unit_test(a_row_that_must_be_whole_names_the_limit),
        cmocka_unit_test(a_long_running_sum_stays_accurate),
        cmocka_unit_test(a_long_transform_stays_accurate),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

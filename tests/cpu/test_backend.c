/* The CPU backend: when it is chosen, what it refuses, and that it agrees with a GPU's kernels and
 * with itself on any number of threads. The op table and others run on it too; see CMakeLists.txt.
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storage/types.h"
#include "support/compare.h"
#include "weft/custom.h"

enum {
    MOST_OUTPUTS = 8
};

static weft_device *open_cpu(int threads) {
    return open_device((weft_device_options){.backend = WEFT_BACKEND_CPU, .threads = threads});
}

static void note_gpu(const weft_device_info *info, void *has_gpu) {
    *(bool *)has_gpu |= info->kind != WEFT_DEVICE_CPU;
}

static void it_is_the_default_only_with_no_gpu(void **state) {
    (void)state;
    bool has_gpu = false;
    assert_ok(weft_list_adapters(note_gpu, &has_gpu));
    unsetenv("WEFT_DEVICE");
    unsetenv("WEFT_BACKEND");
    weft_device *device;
    assert_ok(weft_device_open(NULL, &device));
    assert_int_equal(weft_device_describe(device)->backend_id == WEFT_BACKEND_CPU, !has_gpu);
    weft_device_close(device);
    assert_ok(weft_device_open(&(weft_device_options){.name = "wgsl"}, &device));
    assert_int_not_equal(weft_device_describe(device)->backend_id, WEFT_BACKEND_CPU);
    weft_device_close(device);
    assert_fails(weft_device_open(&(weft_device_options){.name = "abacus"}, &device),
                 WEFT_ERROR_NO_DEVICE, "abacus");
    assert_fails(weft_device_open(&(weft_device_options){.threads = -1}, &device),
                 WEFT_ERROR_ARGUMENT, "threads");
}

static void a_custom_kernel_is_told_how_to_have_lavapipe(void **state) {
    (void)state;
    weft_device *device = open_cpu(1);
    fixture test = begin_fixture(device);
    const weft_custom_kernel kernel = {.name = "mine",
                                       .wgsl = "@compute @workgroup_size(1) fn main() {}",
                                       .outputs = &(weft_custom_output){WEFT_F32, WEFT_SHAPE(1)},
                                       .output_count = 1};
    weft_output(weft_custom(test.graph, &kernel), "y");
    assert_fails(weft_program_create(test.graph, NULL, &test.program), WEFT_ERROR_UNSUPPORTED,
                 "mine needs WGSL");
    assert_non_null(strstr(weft_last_error(), "lavapipe"));
    end_fixture(&test);
    weft_device_close(device);
}

/* ---- One graph on two devices ---- */

/* Gives the number of results. */
typedef int builder(fixture *test, weft_tensor *results);

typedef struct outcome {
    float *values;
    int64_t count;
} outcome;

/* All the results in a row, from the second run. It closes the device. */
static outcome work_out(weft_device *device, builder *build) {
    fixture test = begin_fixture(device);
    weft_tensor results[MOST_OUTPUTS];
    int count = build(&test, results);
    for (int i = 0; i < count; i++)
        results[i] = weft_reshape(results[i], WEFT_SHAPE(-1));
    weft_tensor all = weft_output(weft_concat(results, count, 0), "all");
    run_fixture(&test);
    run_fixture(&test);
    outcome found = {malloc((size_t)weft_dim(all, 0) * sizeof(float)), weft_dim(all, 0)};
    assert_ok(weft_program_read(test.program, "all", found.values, (size_t)found.count * 4));
    end_fixture(&test);
    weft_device_close(device);
    return found;
}

static void expect_same(outcome found, outcome expected, double tolerance) {
    double largest = 0;
    for (int64_t i = 0; i < expected.count; i++)
        largest = fmax(largest, fabsf(expected.values[i]));
    assert_true(largest > 0);
    for (int64_t i = 0; i < expected.count; i++)
        if (!(fabsf(found.values[i] - expected.values[i]) <= tolerance * largest))
            fail_with("element %d is %.9g, not %.9g", (int)i, found.values[i], expected.values[i]);
    free(found.values);
    free(expected.values);
}

/* Each op is large enough for several tasks, and no size is a multiple of a vector's. */
static int large_layers(fixture *test, weft_tensor *results) {
    weft_graph *graph = test->graph;
    weft_tensor sources[] = {normal(graph, "table", WEFT_SHAPE(301, 102)),
                             normal(graph, "weight", WEFT_SHAPE(102, 102)),
                             normal(graph, "bias", WEFT_SHAPE(102))};
    weft_tensor order = weft_argsort(normal(graph, "keys", WEFT_SHAPE(3, 301)), 1, false);
    weft_tensor x = weft_layer_norm(weft_gather(sources[0], 0, order), "norm", NULL);
    x = weft_gelu(weft_add(weft_matmul(x, weft_mul_scalar(sources[1], 0.1)), sources[2]));
    weft_tensor heads = weft_transpose(weft_reshape(x, WEFT_SHAPE(3, 301, 3, 34)), 1, 2);
    results[0] = weft_attention(heads, heads, heads,
                                &(weft_attention_options){.causal = true, .dropout = 0.25});
    weft_tensor loss =
        weft_mean(weft_mul(results[0], weft_softmax(heads, 2)), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(weft_mul_scalar(loss, 1e6), sources, WF_COUNT(sources), results + 1));
    return 1 + WF_COUNT(sources);
}

static void threads_do_not_change_a_bit(void **state) {
    (void)state;
    expect_same(work_out(open_cpu(5), large_layers), work_out(open_cpu(1), large_layers), 0);
}

static void large_layers_agree_with_a_gpu(void **state) {
    (void)state;
    expect_same(work_out(open_cpu(2), large_layers),
                work_out(open_device((weft_device_options){0}), large_layers), 1e-5);
}

static int random_numbers(fixture *test, weft_tensor *results) {
    weft_tensor uniform = weft_random_uniform(test->graph, WEFT_SHAPE(37, 301));
    results[0] = weft_transpose(uniform, 0, 1);
    results[1] = weft_dropout(weft_full_like(uniform, 1), 0.3);
    return 2;
}

static void random_numbers_are_those_of_a_gpu(void **state) {
    (void)state;
    expect_same(work_out(open_cpu(2), random_numbers),
                work_out(open_device((weft_device_options){0}), random_numbers), 0);
}

static weft_storage_type storage_type;
static bool is_decoded; /* the weights then hold the same values, as floats */

static int stored_weights(fixture *test, weft_tensor *results) {
    weft_tensor weights = normal(test->graph, "w", WEFT_SHAPE(19, 512));
    assert_ok(weft_model_read(test->model, "w", (float[19 * 512]){0}, sizeof(float[19 * 512])));
    assert_ok(weft_model_set_storage(test->model, "w", storage_type));
    if (is_decoded)
        assert_ok(weft_model_set_storage(test->model, "w", WEFT_STORAGE_PLAIN));
    weft_tensor x = weft_mul_scalar(normal(test->graph, "x", WEFT_SHAPE(21, 512)), 0.05);
    results[0] = weft_gather(weights, 0, weft_flip(weft_arange(test->graph, 19), 0));
    results[1] = weft_slice(weights, 1, 500, 2, -3);
    results[2] = weft_matmul(x, weft_transpose(weights, 0, 1));
    results[3] = weft_matmul(weft_slice(x, 0, 0, 1, 1), weft_transpose(weights, 0, 1));
    results[4] = weft_matmul(weft_mul_scalar(results[2], 0.2), weights);
    return 5;
}

static void each_storage_type_is_read(void **state) {
    (void)state;
    for (storage_type = WEFT_STORAGE_F16; (int)storage_type < WF_STORAGE_COUNT; storage_type++) {
        is_decoded = true;
        outcome expected = work_out(open_cpu(1), stored_weights);
        is_decoded = false;
        expect_same(work_out(open_cpu(2), stored_weights), expected, 1e-5);
    }
}

/* One kernel reads and overwrites both variables, and uses a value after it is rounded. */
static void variables_are_read_before_they_are_written(void **state) {
    (void)state;
    weft_device *device = open_cpu(1);
    fixture test = begin_fixture(device);
    weft_tensor a = normal(test.graph, "a", WEFT_SHAPE(2));
    weft_tensor b = normal(test.graph, "b", WEFT_SHAPE(2));
    assert_ok(weft_model_write(test.model, "a", (float[]){0x1p-12f, 0x3p-12f}, sizeof(float[2])));
    assert_ok(weft_model_write(test.model, "b", (float[]){1, 1}, sizeof(float[2])));
    assert_ok(weft_model_set_storage(test.model, "b", WEFT_STORAGE_F16));
    weft_tensor sum = weft_add(a, b), new_a = weft_assign(a, b), new_b = weft_assign(b, sum);
    weft_output(weft_sub(new_b, new_a), "y");
    run_fixture(&test);
    assert_int_equal(weft_plan_step_count(weft_program_plan(test.program)), 1);
    expect_floats(test.program, "y", (float[]){0, 0x1p-10f}, 2, 0);
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){1, 1 - 0x1p-10f}, 2, 0);
    end_fixture(&test);
    weft_device_close(device);
}

#ifdef __x86_64__
static void subnormals_are_zero_on_every_thread_but_not_for_the_caller(void **state) {
    (void)state;
    weft_device *device = open_cpu(3);
    fixture test = begin_fixture(device);
    weft_tensor x = normal(test.graph, "x", WEFT_SHAPE(1 << 20));
    weft_tensor tiny = weft_mul_scalar(weft_mul_scalar(weft_abs(x), 1e-20), 1e-20);
    weft_output(weft_max(weft_mul_scalar(tiny, 1e30), WEFT_ALL_AXES, false), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", &(float){0}, 1, 0);
    volatile float small = 1e-20f;
    assert_true(small * small > 0);
    end_fixture(&test);
    weft_device_close(device);
}
#endif

static void a_forked_child_goes_on_with_its_parents_device(void **state) {
    (void)state;
    weft_device *device = open_cpu(2);
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(1));
    weft_output(weft_sum(weft_broadcast(x, WEFT_SHAPE(1 << 20)), WEFT_ALL_AXES, false), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    assert_ok(weft_program_set(test.program, "x", &(float){1}, sizeof(float)));
    run_fixture(&test);
    pid_t child = fork();
    if (child == 0) {
        float y = 0;
        bool ran = weft_program_set(test.program, "x", &(float){3}, sizeof y) == WEFT_OK &&
                   weft_program_run(test.program) == WEFT_OK &&
                   weft_program_read(test.program, "y", &y, sizeof y) == WEFT_OK;
        _exit(!ran || y != 3 << 20);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    end_fixture(&test);
    weft_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_custom_kernel_is_told_how_to_have_lavapipe),
        cmocka_unit_test(threads_do_not_change_a_bit),
        cmocka_unit_test(each_storage_type_is_read),
#ifdef __x86_64__
        cmocka_unit_test(subnormals_are_zero_on_every_thread_but_not_for_the_caller),
#endif
        cmocka_unit_test(a_forked_child_goes_on_with_its_parents_device),
        cmocka_unit_test(large_layers_agree_with_a_gpu),
        cmocka_unit_test(random_numbers_are_those_of_a_gpu),
        cmocka_unit_test(variables_are_read_before_they_are_written),
        cmocka_unit_test(it_is_the_default_only_with_no_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

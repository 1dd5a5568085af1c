/* Programs: their inputs and outputs, state, pipelines and profile. */
#include "device/device.h"
#include "support/support.h"

static weft_tensor counted_state(weft_graph *graph, const char *name) {
    static const float values[] = {1, 2, 3, 4};
    return weft_state(graph, name, WEFT_F32, WEFT_SHAPE(2, 2),
                      &(weft_init){WEFT_INIT_VALUES, .data = values});
}

static void names_and_sizes_are_checked(void **state) {
    fixture test = begin_fixture(*state);
    weft_output(weft_input(test.graph, "x", WEFT_BOOL, WEFT_SHAPE(3)), "y");
    weft_input(test.graph, "unused", WEFT_F32, WEFT_SCALAR);
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    uint8_t bytes[4] = {0, 7, 1};
    const weft_status argument = WEFT_ERROR_ARGUMENT;
    assert_fails(weft_program_run(test.program), argument, "the input \"x\" has not been set");
    assert_fails(weft_program_set(test.program, "y", bytes, 3), argument, "no input named \"y\"");
    assert_fails(weft_program_set(test.program, "x", bytes, 4), argument, "3 bytes, not 4");
    assert_fails(weft_program_read(test.program, "z", bytes, 3), argument, "no output named \"z\"");
    assert_fails(weft_model_read(test.model, "w", bytes, 4), argument, "no variable named \"w\"");
    assert_ok(weft_program_set(test.program, "x", bytes, 3));
    assert_ok(weft_program_set(test.program, "unused", bytes, 4));
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "y", bytes, 3));
    assert_memory_equal(bytes, ((uint8_t[]){0, 1, 1}), 3);
    end_fixture(&test);
}

static void writes_are_ordered_and_old_values_stay_old(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor a = counted_state(test.graph, "a");
    weft_tensor b = counted_state(test.graph, "b");
    weft_tensor before = weft_matmul(a, a);
    weft_tensor doubled = weft_assign(a, weft_add(a, b));
    weft_assign(doubled, weft_transpose(doubled, 0, 1));
    weft_assign(b, a);
    weft_output(weft_add(before, doubled), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){9, 14, 21, 30}, 4, 0);
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){31, 68, 47, 100}, 4, 0);
    float found[4];
    assert_ok(weft_model_read(test.model, "a", found, sizeof found));
    assert_memory_equal(found, ((float[]){3, 7, 8, 12}), sizeof found);
    assert_ok(weft_model_read(test.model, "b", found, sizeof found));
    assert_memory_equal(found, ((float[]){2, 6, 4, 8}), sizeof found);

    weft_assign(a, b);
    assert_fails(weft_graph_status(test.graph), WEFT_ERROR_ARGUMENT, "a is already overwritten");
    end_fixture(&test);
}

static void programs_share_a_models_variables(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor count = counted_state(test.graph, "count");
    weft_assign(count, weft_add_scalar(count, 10));
    weft_graph *other = weft_graph_create(test.model);
    weft_output(counted_state(other, "count"), "seen");
    weft_program *reader;
    assert_ok(weft_program_create(other, NULL, &reader));
    weft_graph_destroy(other);
    run_fixture(&test);
    assert_ok(weft_program_run(reader));
    expect_floats(reader, "seen", (float[]){11, 12, 13, 14}, 4, 0);
    weft_program_destroy(reader);
    end_fixture(&test);
}

static void run_sequence(weft_device *device, int64_t length) {
    fixture test = begin_fixture(device);
    weft_tensor tokens = weft_arange(test.graph, length);
    weft_tensor x = weft_layer_norm(weft_embedding(tokens, "table", 128, 8, NULL), "norm", NULL);
    weft_tensor heads = weft_split_heads(x, 2);
    heads = weft_attention(heads, heads, heads, &(weft_attention_options){.causal = true});
    weft_tensor logits = weft_linear(weft_merge_heads(heads), "head", 128, NULL);
    weft_output(weft_cross_entropy(logits, tokens, NULL), "loss");
    run_fixture(&test);
    float loss;
    assert_ok(weft_program_read(test.program, "loss", &loss, sizeof loss));
    assert_true(loss > 3 && loss < 7); /* about log(128) */
    end_fixture(&test);
}

static void a_hundred_lengths_compile_a_bounded_number_of_pipelines(void **state) {
    int start = weft_device_get_usage(*state).pipelines;
    int after_seventy = 0;
    for (int length = 1; length <= 100; length++) {
        run_sequence(*state, length);
        if (length == 70)
            after_seventy = weft_device_get_usage(*state).pipelines;
    }
    int end = weft_device_get_usage(*state).pipelines;
    print_message("%d pipelines, %d of them for the last 30 lengths\n", end - start,
                  end - after_seventy);
    assert_int_in_range(end - start, 1, 80);
    assert_int_in_range(end - after_seventy, 0, 8);
}

/* Runs a kernel that no other length shares, and tells whether that had to be compiled. */
static bool compiles(weft_device *device, int64_t length, fixture *test) {
    int before = weft_device_get_usage(device).pipelines;
    *test = begin_fixture(device);
    weft_output(weft_full(test->graph, WEFT_F32, WEFT_SHAPE(length), 1), "y");
    assert_ok(weft_program_create(test->graph, &(weft_compile_options){true}, &test->program));
    run_fixture(test);
    return weft_device_get_usage(device).pipelines > before;
}

static void only_the_pipelines_that_were_idle_longest_are_dropped(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){0});
    device->pipelines.most_idle = 2;
    fixture kept, passing;
    assert_true(compiles(device, 1, &kept));
    const int64_t lengths[] = {1, 2, 3, 2, 4, 2, 3, 1};
    const bool is_new[] = {false, true, true, false, true, false, true, false};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        assert_int_equal(compiles(device, lengths[i], &passing), is_new[i]);
        end_fixture(&passing);
    }
    run_fixture(&kept);
    expect_floats(kept.program, "y", (float[]){1}, 1, 0);
    end_fixture(&kept);
    weft_device_close(device);
}

static void a_profile_times_each_step(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x = weft_random_uniform(test.graph, WEFT_SHAPE(64, 64));
    weft_output(weft_softmax(weft_matmul(x, x), 1), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    double seconds[2] = {-1, -1};
    assert_fails(weft_program_profile(test.program, seconds, 1), WEFT_ERROR_ARGUMENT, "1 of 2");
    if (weft_device_describe(*state)->features & WEFT_FEATURE_TIMESTAMPS) {
        assert_ok(weft_program_profile(test.program, seconds, 2));
        assert_true(seconds[0] > 0 && seconds[1] > 0);
    } else {
        assert_fails(weft_program_profile(test.program, seconds, 2), WEFT_ERROR_UNSUPPORTED,
                     "timestamp-query");
    }
    end_fixture(&test);
}

/* New buffers may be old ones with other contents. */
static void a_model_made_again_gives_the_same_bits(void **state) {
    float first[33 * 5];
    float found[33 * 5];
    for (int round = 0; round < 3; round++) {
        fixture test = begin_fixture(*state);
        weft_tensor x = weft_random_uniform(test.graph, WEFT_SHAPE(3001));
        weft_tensor rows =
            weft_embedding(weft_cast(weft_mul_scalar(x, 33), WEFT_I32), "table", 33, 5, NULL);
        weft_tensor table = weft_parameter(test.graph, "table.weight", WEFT_SHAPE(33, 5), NULL);
        weft_tensor loss = weft_sum(weft_square(weft_dropout(rows, 0.5)), WEFT_ALL_AXES, false);
        weft_tensor gradient;
        assert_ok(weft_gradients(loss, &table, 1, &gradient));
        weft_output(weft_div(gradient, loss), "y");
        run_fixture(&test);
        assert_ok(weft_program_read(test.program, "y", round ? found : first, sizeof found));
        if (round > 0)
            assert_memory_equal(first, found, sizeof found);
        assert_true(first[0] != 0);
        end_fixture(&test);
    }
}

/* Enough short runs that most are held back, and enough bytes to fill the staging buffer. */
static void runs_that_share_a_submit_each_see_their_own_input(void **state) {
    enum {
        RUNS = 100,
        LENGTH = 1000
    };
    fixture test = begin_fixture(*state);
    weft_tensor sum = weft_state(test.graph, "sum", WEFT_F32, WEFT_SHAPE(LENGTH), NULL);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(LENGTH));
    weft_output(weft_assign(sum, weft_add(sum, x)), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    float values[LENGTH];
    float expected[LENGTH] = {0};
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < LENGTH; i++) {
            values[i] = (float)(run * run + i);
            expected[i] += values[i];
        }
        assert_ok(weft_program_set(test.program, "x", values, sizeof values));
        assert_ok(weft_program_run(test.program));
    }
    expect_floats(test.program, "y", expected, LENGTH, 0);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_sizes_are_checked),
        cmocka_unit_test(writes_are_ordered_and_old_values_stay_old),
        cmocka_unit_test(runs_that_share_a_submit_each_see_their_own_input),
        cmocka_unit_test(programs_share_a_models_variables),
        cmocka_unit_test(a_hundred_lengths_compile_a_bounded_number_of_pipelines),
        cmocka_unit_test(only_the_pipelines_that_were_idle_longest_are_dropped),
        cmocka_unit_test(a_profile_times_each_step),
        cmocka_unit_test(a_model_made_again_gives_the_same_bits),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

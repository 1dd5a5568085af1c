/* What the table of cases cannot say of the spatial ops: sweeps, state, ties and mistakes. */
#include <math.h>

#include "support/support.h"

static weft_tensor counting(weft_graph *graph, weft_shape shape) {
    weft_tensor numbers = weft_cast(weft_arange(graph, weft_shape_count(shape)), WEFT_F32);
    return weft_reshape(numbers, shape);
}

/* With ones for weights, a result is the sum of the numbers that its window covers. */
static void check_padding(weft_device *device, weft_same_padding same, int stride, int size) {
    enum {
        TAPS = 4,
        CHANNELS = 4,
        MOST_SIZE = 8
    };
    fixture test = begin_fixture(device);
    weft_tensor x = weft_add_scalar(counting(test.graph, WEFT_SHAPE(1, 1, size)), 1);
    weft_tensor ones = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(CHANNELS, 1, TAPS), 1);
    weft_conv_options options = {.stride = WEFT_SHAPE(stride), .same = same};
    weft_output(weft_convolve(x, ones, NULL, &options), "y");
    run_fixture(&test);
    int count = same ? (size + stride - 1) / stride : (size - TAPS) / stride + 1;
    int total = same ? (count - 1) * stride + TAPS - size : 0;
    int before = (total + (same == WEFT_PADDING_SAME_LOWER)) / 2;
    float expected[CHANNELS * MOST_SIZE] = {0};
    for (int i = 0; i < CHANNELS * count * TAPS; i++) {
        int at = i / TAPS % count * stride + i % TAPS - before;
        expected[i / TAPS] += at >= 0 && at < size ? (float)at + 1 : 0;
    }
    expect_floats(test.program, "y", expected, (size_t)count * CHANNELS, 0);
    end_fixture(&test);
}

static void every_padding_with_each_stride_and_parity(void **state) {
    for (int same = WEFT_PADDING_GIVEN; same <= WEFT_PADDING_SAME_LOWER; same++)
        for (int stride = 1; stride <= 3; stride++)
            for (int size = 6; size <= 7; size++)
                check_padding(*state, (weft_same_padding)same, stride, size);
}

/* Each of `count` planes holds its own number, and so must all that is made of it. */
static void check_planes(weft_device *device, int64_t count, bool as_groups) {
    enum {
        LONG_ROW = 257
    }; /* more than a workgroup's results */
    fixture test = begin_fixture(device);
    weft_tensor numbers = counting(test.graph, WEFT_SHAPE(count, 1, 1));
    weft_tensor y;
    if (as_groups) {
        weft_tensor x = weft_broadcast(numbers, WEFT_SHAPE(count, 2, 1));
        weft_tensor halves = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(4 * count, 2, 1), 0.5);
        y = weft_convolve(weft_reshape(x, WEFT_SHAPE(1, 2 * count, 1)), halves, NULL,
                          &(weft_conv_options){.groups = count});
    } else {
        weft_tensor x = weft_broadcast(numbers, WEFT_SHAPE(count, 1, LONG_ROW));
        y = weft_average_pool(x, WEFT_SHAPE(1), NULL);
    }
    weft_tensor errors = weft_abs(weft_sub(weft_reshape(y, WEFT_SHAPE(count, 1, -1)), numbers));
    weft_output(weft_max(errors, WEFT_ALL_AXES, false), "error");
    run_fixture(&test);
    expect_floats(test.program, "error", (float[]){0}, 1, 0);
    end_fixture(&test);
}

static void more_workgroups_than_one_dimension_holds(void **state) {
    const int64_t counts[] = {65535, 65536, 196608};
    for (int i = 0; i < 6; i++)
        check_planes(*state, counts[i / 2], i % 2);
}

static void the_first_of_equal_values_gets_the_gradient(void **state) {
    fixture test = begin_fixture(*state);
    const float values[] = {-2, -2, -3, -2, -5};
    weft_tensor x = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(1, 1, 5), values);
    weft_tensor y = weft_max_pool(x, WEFT_SHAPE(3), &(weft_pool_options){.padding = WEFT_SHAPE(1)});
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(y, WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "gradient");
    run_fixture(&test);
    expect_floats(test.program, "gradient", (float[]){1, 0, 0, 1, 0}, 5, 0);
    end_fixture(&test);
}

static void batch_norm_infers_with_what_it_tracked(void **state) {
    fixture training = begin_fixture(*state);
    /* The mean is 1.5, and the variance of a sample 5 / 3. */
    weft_batch_norm(counting(training.graph, WEFT_SHAPE(2, 1, 2)), "norm", true, NULL);
    run_fixture(&training);
    run_fixture(&training);
    int32_t batches;
    assert_ok(
        weft_model_read(training.model, "norm.num_batches_tracked", &batches, sizeof batches));
    assert_int_equal(batches, 2);

    fixture inference = {.graph = weft_graph_create(training.model)};
    weft_tensor x = counting(inference.graph, WEFT_SHAPE(2, 1));
    weft_output(weft_batch_norm(x, "norm", false, NULL), "y");
    run_fixture(&inference);
    float mean = 0.19f * 1.5f;
    float deviation = sqrtf(0.81f + 0.19f * 5 / 3 + 1e-5f);
    float expected[] = {-mean / deviation, (1 - mean) / deviation};
    expect_floats(inference.program, "y", expected, 2, 1e-6);
    end_fixture(&inference);
    end_fixture(&training);
}

#define REFUSED(call, status, part)                                                                \
    do {                                                                                           \
        fixture test = begin_fixture(*state);                                                      \
        weft_tensor x = counting(test.graph, WEFT_SHAPE(2, 4, 6, 6));                              \
        call;                                                                                      \
        assert_fails(weft_graph_status(test.graph), WEFT_ERROR_##status, part);                    \
        end_fixture(&test);                                                                        \
    } while (0)

static void mistakes_name_their_argument(void **state) {
    const weft_shape three = WEFT_SHAPE(3);
    const weft_conv_options still = {.stride = WEFT_SHAPE(0)}, thirds = {.groups = 3};
    REFUSED(weft_conv(x, "c", 4, three, &still, NULL), ARGUMENT, "stride is [0]");
    REFUSED(weft_conv(x, "c", 6, three, &thirds, NULL), ARGUMENT, "groups = 3");
    REFUSED(weft_conv(x, "c", 4, WEFT_SHAPE(7), NULL, NULL), SHAPE, "the window spans 7");
    REFUSED(weft_convolve_transposed(x, x, NULL, NULL), SHAPE, "weight [2, 4, 6, 6]");
    REFUSED(weft_convolve(x, x, x, NULL), SHAPE, "bias must be [2]");
    REFUSED(weft_max_pool(x, WEFT_SHAPE(2, 2, 2), NULL), ARGUMENT, "window is [2, 2, 2]");
    REFUSED(weft_resize(x, WEFT_SHAPE(1 << 30), NULL), LIMIT, "resize");
    REFUSED(weft_grid_sample(x, x, NULL), SHAPE, "grid must be");
    REFUSED(weft_space_to_batch(x, 4), SHAPE, "whole blocks of 4");
    REFUSED(weft_group_norm(x, "g", 3, NULL), ARGUMENT, "groups is 3");
}

static void layers_lay_out_weights_as_pytorch_does(void **state) {
    fixture test = begin_fixture(*state);
    const weft_conv_options halves = {.groups = 2};
    weft_tensor x = counting(test.graph, WEFT_SHAPE(2, 4, 6, 6));
    x = weft_conv(x, "down", 6, WEFT_SHAPE(3), &halves, NULL);
    assert_int_equal(weft_dim(weft_conv_transposed(x, "up", 10, WEFT_SHAPE(2), &halves, NULL), 1),
                     10);
    assert_memory_equal(weft_model_find(test.model, "down.weight")->shape.dims,
                        WEFT_SHAPE(6, 2, 3, 3).dims, 4 * sizeof(int64_t));
    assert_memory_equal(weft_model_find(test.model, "up.weight")->shape.dims,
                        WEFT_SHAPE(6, 5, 2, 2).dims, 4 * sizeof(int64_t));
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_padding_with_each_stride_and_parity),
        cmocka_unit_test(more_workgroups_than_one_dimension_holds),
        cmocka_unit_test(the_first_of_equal_values_gets_the_gradient),
        cmocka_unit_test(batch_norm_infers_with_what_it_tracked),
        cmocka_unit_test(mistakes_name_their_argument),
        cmocka_unit_test(layers_lay_out_weights_as_pytorch_does),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device) != 0;
}

/* Mixed precision against f32: with f16, with packed words, and on tensor cores if there are any.
 */
#include <math.h>

#include "support/compare.h"
#include "weft/image.h"
#include "weft/image_nn.h"

#define TOLERANCE 5e-3 /* an f16 has 11 bits, and each result passes through a few */

static const weft_compile_options mixed = {.precision = WEFT_PRECISION_MIXED_F16};

typedef struct sizes {
    int64_t rows, width, hidden;
} sizes;

static int trace_block(weft_graph *graph, const void *user, weft_tensor *result,
                       weft_tensor *sources) {
    const sizes *of = user;
    weft_tensor x = sources[0] = normal(graph, "x", WEFT_SHAPE(of->rows, of->width));
    sources[1] = normal(graph, "up", WEFT_SHAPE(of->hidden, of->width));
    sources[2] = normal(graph, "bias", WEFT_SHAPE(of->hidden));
    sources[3] = normal(graph, "down", WEFT_SHAPE(of->hidden, of->width));
    weft_tensor wide = weft_matmul(weft_standardize(x, 1e-5), weft_transpose(sources[1], 0, 1));
    *result = weft_add(x, weft_matmul(weft_gelu(weft_add(wide, sources[2])), sources[3]));
    return 4;
}

static int trace_convolutions(weft_graph *graph, const void *user, weft_tensor *result,
                              weft_tensor *sources) {
    (void)user;
    sources[0] = normal(graph, "x", WEFT_SHAPE(2, 8, 9, 12));
    sources[1] = normal(graph, "first", WEFT_SHAPE(24, 8, 3, 3));
    sources[2] = normal(graph, "second", WEFT_SHAPE(24, 24, 1, 1));
    weft_tensor hidden = weft_gelu(weft_convolve(sources[0], sources[1], NULL, NULL));
    *result = weft_convolve(hidden, sources[2], NULL, NULL);
    return 3;
}

/* Odd counts end in half a word. */
static const sizes aligned = {520, 32, 64};
static const sizes odd = {13, 7, 11};

static void packed_halves_follow_f32(void **state) {
    weft_device *device = *state;
    way plain = {device->target};
    way fast = {device->target, mixed};
    fast.target.features &= ~(uint32_t)WEFT_FEATURE_F16;
    fast.target.matrix.k = 0;
    expect_ways_agree(device, trace_block, &aligned, fast, plain, "unpack_halves", TOLERANCE);
    expect_ways_agree(device, trace_block, &odd, fast, plain, "atomicOr", TOLERANCE);
}

static void compare_all(weft_device *device, way fast, const char *sign) {
    way plain = {device->target};
    expect_ways_agree(device, trace_block, &aligned, fast, plain, sign, TOLERANCE);
    expect_ways_agree(device, trace_block, &odd, fast, plain, sign, TOLERANCE);
    expect_ways_agree(device, trace_convolutions, NULL, fast, plain, sign, TOLERANCE);
}

static void true_halves_follow_f32(void **state) {
    weft_device *device = *state;
    if (!(device->info.features & WEFT_FEATURE_F16)) {
        print_message("skipped: this device has no f16\n");
        skip();
    }
    way fast = {device->target, mixed};
    fast.target.matrix.k = 0;
    compare_all(device, fast, "enable f16");
}

static void tensor_cores_follow_f32(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    compare_all(device, (way){device->target, mixed}, "subgroupMatrixLoad");
}

/* A layer with a bias and an adapter, whose rank is `hidden`. */
static int trace_adapted(weft_graph *graph, const void *user, weft_tensor *result,
                         weft_tensor *sources) {
    const sizes *of = user;
    weft_tensor x = sources[0] = normal(graph, "x", WEFT_SHAPE(2, of->rows, of->width));
    sources[1] = normal(graph, "a", WEFT_SHAPE(of->hidden, of->width));
    sources[2] = normal(graph, "b", WEFT_SHAPE(of->width, of->hidden));
    weft_tensor weight = normal(graph, "weight", WEFT_SHAPE(of->width, of->width));
    weft_tensor base = weft_add(weft_matmul(x, weft_transpose(weight, 0, 1)),
                                normal(graph, "bias", WEFT_SHAPE(of->width)));
    weft_tensor narrow = weft_matmul(x, weft_transpose(sources[1], 0, 1));
    *result = weft_add(base, weft_matmul(narrow, weft_transpose(sources[2], 0, 1)));
    return 3;
}

static void a_product_of_low_rank_joins_the_large_one(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    const sizes cases[] = {{128, 96, 16}, {35, 101, 19}};
    for (size_t i = 0; i < WF_COUNT(cases); i++)
        expect_ways_agree(device, trace_adapted, &cases[i], (way){device->target, mixed},
                          (way){device->target}, "added_k", TOLERANCE);
}

static void bf16_follows_f32_and_needs_no_loss_scale(void **state) {
    weft_device *device = *state;
    if (!(device->info.features & WEFT_FEATURE_BF16)) {
        print_message("skipped: this device has no bf16\n");
        skip();
    }
    const weft_compile_options bf16 = {.precision = WEFT_PRECISION_MIXED};
    way plain = {device->target}, fast = {device->target, bf16};
    const double tolerance = 8 * TOLERANCE; /* it has three bits fewer */
    expect_ways_agree(device, trace_block, &aligned, fast, plain, "bf16", tolerance);
    expect_ways_agree(device, trace_block, &odd, fast, plain, "bf16", tolerance);
    expect_ways_agree(device, trace_convolutions, NULL, fast, plain, "bf16", tolerance);

    /* In f16 the hidden layer would overflow. */
    fixture test = begin_fixture(device);
    weft_tensor x = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(8, 8), 0x1p20);
    weft_tensor w =
        weft_parameter(test.graph, "w", WEFT_SHAPE(8, 8), &(weft_init){WEFT_INIT_CONSTANT, 1});
    weft_tensor loss = weft_sum(weft_matmul(weft_matmul(x, w), x), WEFT_ALL_AXES, false);
    weft_trainer *trainer;
    weft_train_report report;
    assert_ok(weft_trainer_create(loss, &(weft_train_options){.compile = bf16}, &trainer));
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_trainer_report(trainer, &report));
    assert_true(report.loss == 0x1p52 && report.loss_scale == 1 && !report.skipped);
    float scale;
    assert_ok(weft_model_read(test.model, "optimizer.loss_scale", &scale, sizeof scale));
    assert_true(scale == 65536);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

/* Rounding toward zero would shrink every activation, and every weight of attention. */
static void expect_rounding_to_nearest(weft_device *device, weft_precision precision, int bits) {
    enum {
        SIDE = 64
    };
    static float x[SIDE][SIDE], identity[SIDE][SIDE], expected[SIDE][SIDE];
    for (int row = 0; row < SIDE; row++) {
        identity[row][row] = 1;
        for (int column = 0; column < SIDE; column++) {
            float places = ((float)(row * SIDE + column) + 0.5f) / SIDE, sign = row % 3 ? 1 : -1;
            x[row][column] = sign * (1 + ldexpf(places, -bits));
            expected[row][column] = sign * (1 + ldexpf(rintf(places), -bits));
        }
    }
    fixture test = begin_fixture(device);
    const weft_shape square = WEFT_SHAPE(SIDE, SIDE);
    weft_tensor same = weft_input(test.graph, "identity", WEFT_F32, square);
    weft_tensor given = weft_input(test.graph, "x", WEFT_F32, square);
    weft_output(weft_matmul(weft_matmul(given, same), same), "y");
    weft_tensor keys = weft_random_normal(test.graph, WEFT_SHAPE(4, 256, SIDE));
    weft_tensor averages =
        weft_attention(weft_mul_scalar(keys, 0.2), keys, weft_full_like(keys, 1), NULL);
    weft_output(weft_mean(averages, WEFT_ALL_AXES, false), "one");
    assert_ok(weft_program_create(test.graph, &(weft_compile_options){.precision = precision},
                                  &test.program));
    assert_ok(weft_program_set(test.program, "x", x, sizeof x));
    assert_ok(weft_program_set(test.program, "identity", identity, sizeof identity));
    run_fixture(&test);
    expect_floats(test.program, "y", expected[0], (size_t)SIDE * SIDE, 0);
    expect_floats(test.program, "one", &(float){1}, 1, ldexp(1, -bits - 5));
    end_fixture(&test);
}

static void halves_round_to_the_nearest(void **state) {
    weft_device *device = *state;
    expect_rounding_to_nearest(device, WEFT_PRECISION_MIXED_F16, 10);
    expect_rounding_to_nearest(device, WEFT_PRECISION_MIXED,
                               device->info.features & WEFT_FEATURE_BF16 ? 7 : 10);
}

static void gelu_beside_tensor_cores_keeps_its_bounds(void **state) {
    enum {
        COUNT = 2048
    };
    use_tensor_cores(*state);
    static float x[COUNT], values[COUNT], slopes[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(2 * i - COUNT) / 200;
    x[0] = -1e30f;
    x[COUNT - 1] = 1e30f;
    fixture test = begin_fixture(*state);
    weft_tensor given = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(COUNT)), slope;
    weft_tensor sum = weft_sum(weft_output(weft_gelu(given), "value"), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(sum, &given, 1, &slope));
    weft_output(slope, "slope");
    assert_ok(weft_program_create(test.graph, &mixed, &test.program));
    assert_ok(weft_program_set(test.program, "x", x, sizeof x));
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "value", values, sizeof values));
    assert_ok(weft_program_read(test.program, "slope", slopes, sizeof slopes));
    for (int i = 0; i < COUNT; i++) {
        double at = x[i], share = erfc(-at / sqrt(2)) / 2;
        assert_true(fabs(values[i] - at * share) <= 2e-6);
        assert_true(fabs(slopes[i] - share - at * exp(-at * at / 2) / sqrt(2 * acos(-1))) <= 1e-4);
    }
    end_fixture(&test);
}

typedef struct residual {
    int64_t channels, side, stride;
} residual;

/* A block of a ResNet: the first convolution turns its input, and the pool turns it back. */
static int trace_residual(weft_graph *graph, const void *user, weft_tensor *result,
                          weft_tensor *sources) {
    const residual *of = user;
    const int64_t inputs = 64;
    weft_conv_options strided = {.stride = WEFT_SHAPE(of->stride), .padding = WEFT_SHAPE(1)};
    weft_tensor x = sources[0] = normal(graph, "x", WEFT_SHAPE(2, inputs, of->side, of->side + 1));
    sources[1] = normal(graph, "first", WEFT_SHAPE(of->channels, inputs, 3, 3));
    sources[2] = normal(graph, "second", WEFT_SHAPE(inputs, of->channels, 1, 1));
    weft_tensor y = weft_convolve(x, sources[1], NULL, &strided);
    y = weft_convolve(weft_gelu(weft_batch_norm(y, "norm", true, NULL)), sources[2], NULL, NULL);
    *result = weft_average_pool(of->stride == 1 ? weft_add(x, y) : y, WEFT_SHAPE(2), NULL);
    return 3;
}

static void channels_last_follow_f32(void **state) {
    weft_device *device = *state;
    use_tensor_cores(device);
    const residual blocks[] = {{72, 5, 2}, {64, 6, 1}, {128, 31, 2}, {256, 15, 1}};
    for (size_t i = 0; i < (device->info.kind == WEFT_DEVICE_CPU ? 1 : WF_COUNT(blocks)); i++)
        expect_ways_agree(device, trace_residual, &blocks[i], (way){device->target, mixed},
                          (way){device->target}, "let middle =", TOLERANCE);
}

/* Its square is past the largest f16. */
static void a_row_with_one_value_near_800_is_normalised(void **state) {
    const float values[] = {799, 1, -2, 3};
    const float expected[] = {1.73202f, -0.57638f, -0.58505f, -0.57060f};
    fixture test = begin_fixture(*state);
    weft_tensor row = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(1, 4), values);
    weft_tensor ids = weft_arange(test.graph, 4);
    weft_tensor same = weft_cast(weft_equal(ids, weft_reshape(ids, WEFT_SHAPE(4, 1))), WEFT_F32);
    weft_tensor rows = weft_matmul(weft_broadcast(row, WEFT_SHAPE(8, 4)), same);
    weft_output(weft_slice(weft_matmul(weft_standardize(rows, 1e-5), same), 0, 7, 8, 1), "y");
    assert_ok(weft_program_create(test.graph, &mixed, &test.program));
    run_fixture(&test);
    expect_floats(test.program, "y", expected, 4, 1e-3);
    end_fixture(&test);
}

static void a_custom_kernel_gets_f32(void **state) {
    static const char wgsl[] = "@group(0) @binding(0) var<storage> x: array<f32>;\n"
                               "@group(0) @binding(1) var<storage, read_write> y: array<f32>;\n"
                               "@compute @workgroup_size(1) fn main() { y[0] = x[3]; }\n";
    const float expected = 8 * 1000;
    fixture test = begin_fixture(*state);
    weft_tensor a = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(8, 8), 1);
    weft_tensor product = weft_matmul(a, weft_full_like(a, 1000));
    weft_output(weft_sum(product, WEFT_ALL_AXES, false), "elsewhere");
    weft_custom_kernel kernel = {"fourth",
                                 wgsl,
                                 .inputs = &product,
                                 .input_count = 1,
                                 .outputs = &(weft_custom_output){WEFT_F32, WEFT_SHAPE(1)},
                                 .output_count = 1};
    weft_output(weft_custom(test.graph, &kernel), "y");
    assert_ok(weft_program_create(test.graph, &mixed, &test.program));
    run_fixture(&test);
    expect_floats(test.program, "y", &expected, 1, 1e-6);
    end_fixture(&test);
}

static weft_train_report step(weft_trainer *trainer) {
    weft_train_report report;
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_trainer_report(trainer, &report));
    return report;
}

/* The gradient of the hidden layer is 4 times the scale, which f16 can hold from 2^13 down. */
static void updates_that_overflow_are_skipped_and_halve_the_scale(void **state) {
    fixture test = begin_fixture(*state);
    const weft_init ones = {WEFT_INIT_CONSTANT, 1};
    weft_tensor x = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(8, 8), 0.5);
    weft_tensor hidden = weft_matmul(x, weft_parameter(test.graph, "w", WEFT_SHAPE(8, 8), &ones));
    weft_trainer *trainer;
    weft_train_options options = {WEFT_SGD, 1.0 / 64, .compile = mixed};
    assert_ok(weft_trainer_create(weft_sum(weft_matmul(hidden, x), WEFT_ALL_AXES, false), &options,
                                  &trainer));
    float w[64];
    for (int scale = 1 << 16; scale >= 1 << 13; scale /= 2) {
        weft_train_report report = step(trainer);
        assert_true(report.loss_scale == scale);
        assert_int_equal(report.skipped, scale > 1 << 13);
        assert_true(report.gradient_norm == (report.skipped ? 0 : 128));
        assert_ok(weft_model_read(test.model, "w", w, sizeof w));
        assert_true(w[63] == (report.skipped ? 1 : 0.75f));
    }
    const float streak = 1999;
    assert_ok(weft_model_write(test.model, "optimizer.finite_updates", &streak, sizeof streak));
    assert_true(step(trainer).loss_scale == 1 << 13);
    assert_true(step(trainer).loss_scale == 1 << 14);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_halves_follow_f32),
        cmocka_unit_test(true_halves_follow_f32),
        cmocka_unit_test(tensor_cores_follow_f32),
        cmocka_unit_test(channels_last_follow_f32),
        cmocka_unit_test(a_product_of_low_rank_joins_the_large_one),
        cmocka_unit_test(bf16_follows_f32_and_needs_no_loss_scale),
        cmocka_unit_test(halves_round_to_the_nearest),
        cmocka_unit_test(gelu_beside_tensor_cores_keeps_its_bounds),
        cmocka_unit_test(a_row_with_one_value_near_800_is_normalised),
        cmocka_unit_test(updates_that_overflow_are_skipped_and_halve_the_scale),
        cmocka_unit_test(a_custom_kernel_gets_f32),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

/* Mixed precision against f32: with f16, with packed words, and on tensor cores if there are any.
 */
#include "support/compare.h"
#include "weft/image.h"

#define TOLERANCE 5e-3 /* an f16 has 11 bits, and each result passes through a few */

static const weft_compile_options mixed = {.precision = WEFT_PRECISION_MIXED};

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
        cmocka_unit_test(a_row_with_one_value_near_800_is_normalised),
        cmocka_unit_test(updates_that_overflow_are_skipped_and_halve_the_scale),
        cmocka_unit_test(a_custom_kernel_gets_f32),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

/* Values that have broken other GPU libraries, and the edges of each op's definition. */
#include <math.h>

#include "base/size.h"
#include "support/support.h"

#define TOLERANCE 1e-6

#define LIST(...) ((const float[]){__VA_ARGS__})
#define COUNT_OF(...) (sizeof LIST(__VA_ARGS__) / sizeof(float))

/* A vector of the fixture `test`, and a check of one of its outputs. */
#define VECTOR(...)                                                                                \
    weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(COUNT_OF(__VA_ARGS__)), LIST(__VA_ARGS__))
#define EXPECT(output, ...)                                                                        \
    expect_floats(test.program, output, LIST(__VA_ARGS__), COUNT_OF(__VA_ARGS__), TOLERANCE)
#define EXPECT_EXACTLY(output, ...)                                                                \
    expect_floats(test.program, output, LIST(__VA_ARGS__), COUNT_OF(__VA_ARGS__), 0)

static void show(weft_tensor x, const char *name) {
    weft_output(weft_cast(x, WEFT_F32), name);
}

/* Makes `y` the output "y", and the gradient of its sum the output "dx". */
static void run_with_gradient(fixture *test, weft_tensor y, weft_tensor x) {
    weft_tensor gradient;
    assert_ok(
        weft_gradients(weft_sum(weft_output(y, "y"), WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "dx");
    run_fixture(test);
}

static void activations_saturate(void **state) {
    static const float far[] = {-1000, -89, -44, 44, 89, 1000};
    static const struct {
        weft_tensor (*function)(weft_tensor x);
        float values[WF_COUNT(far)], slopes[WF_COUNT(far)];
    } rows[] = {
        {weft_tanh, {-1, -1, -1, 1, 1, 1}, {0}},
        {weft_sigmoid, {0, 0, 0, 1, 1, 1}, {0}},
        {weft_softplus, {0, 0, 0, 44, 89, 1000}, {0, 0, 0, 1, 1, 1}},
        {weft_log_sigmoid, {-1000, -89, -44, 0, 0, 0}, {1, 1, 1, 0, 0, 0}},
        {weft_silu, {0, 0, 0, 44, 89, 1000}, {0, 0, 0, 1, 1, 1}},
        {weft_erf, {-1, -1, -1, 1, 1, 1}, {0}},
        {weft_selu,
         {-1.7580993f, -1.7580993f, -1.7580993f, 46.230843f, 93.512388f, 1050.701f},
         {0, 0, 0, 1.050701f, 1.050701f, 1.050701f}},
    };
    for (size_t i = 0; i < WF_COUNT(rows); i++) {
        fixture test = begin_fixture(*state);
        weft_tensor x = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(WF_COUNT(far)), far);
        run_with_gradient(&test, rows[i].function(x), x);
        expect_floats(test.program, "y", rows[i].values, WF_COUNT(far), TOLERANCE);
        expect_floats(test.program, "dx", rows[i].slopes, WF_COUNT(far), TOLERANCE);
        end_fixture(&test);
    }
}

static void gelu_is_zero_or_x_alone_and_after_a_matmul(void **state) {
    for (int variant = 0; variant < 4; variant++) {
        bool after_matmul = variant % 2;
        fixture test = begin_fixture(*state);
        weft_tensor x = weft_reshape(VECTOR(-13.3f, -20, 20, -1e4f, 1e4f), WEFT_SHAPE(-1, 1));
        weft_tensor before = after_matmul ? weft_matmul(x, VECTOR(1)) : x;
        weft_tensor y = variant < 2 ? weft_gelu(before) : weft_gelu_tanh(before);
        weft_output(y, "alone");
        run_fixture(&test);
        assert_int_equal(weft_plan_step_count(weft_program_plan(test.program)), 1);
        EXPECT("alone", 0, 0, 20, 0, 1e4f);

        weft_program_destroy(test.program);
        test.program = NULL;
        run_with_gradient(&test, y, x);
        EXPECT("dx", 0, 0, 1, 0, 1);
        end_fixture(&test);
    }
}

static void powers_of_negative_numbers_and_of_zero(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor base = VECTOR(-2, -2, 0, 0, 10, 2);
    weft_tensor exponent = VECTOR(2, 3, 0, 2, 5, -30);
    weft_tensor power = weft_pow(base, exponent);
    weft_tensor of_exponent;
    weft_tensor zeros = weft_sum(weft_slice(power, 0, 2, 4, 1), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(zeros, &exponent, 1, &of_exponent));
    show(weft_slice(of_exponent, 0, 2, 4, 1), "of the exponent");
    show(weft_pow(weft_cast(base, WEFT_I32), weft_cast(exponent, WEFT_I32)), "of integers");
    show(weft_pow_scalar(weft_scalar(test.graph, -2), 3), "of constants");
    run_with_gradient(&test, power, base);
    EXPECT_EXACTLY("y", 4, -8, 1, 0, 1e5f, 0x1p-30f);
    EXPECT("dx", -4, 12, 0, 0, 5e4f, 0);
    EXPECT("of the exponent", 0, 0);
    EXPECT_EXACTLY("of integers", 4, -8, 1, 0, 1e5f, 0);
    EXPECT_EXACTLY("of constants", -8);
    end_fixture(&test);
}

static void slopes_at_corners_are_those_of_pytorch(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x = VECTOR(0, 1, 0, 6, 0, 0, 0, 0, 0, 0, -3, 3);
    weft_tensor pairs[6];
    weft_split(x, 0, NULL, WF_COUNT(pairs), pairs);
    const weft_tensor corners[] = {
        weft_clamp(pairs[0], 0, 1),
        weft_relu6(pairs[1]),
        weft_leaky_relu(pairs[2], 0.25),
        weft_atan2(pairs[3], weft_flip(pairs[3], 0)),
        weft_complex_abs(weft_reshape(pairs[4], WEFT_SHAPE(1, 2))),
        weft_hard_sigmoid(pairs[5]),
    };
    run_with_gradient(&test, weft_concat(corners, WF_COUNT(corners), 0), x);
    EXPECT("y", 0, 1, 0, 6, 0, 0, 0, 0, 0, 0, 1);
    EXPECT("dx", 1, 1, 0, 0, 0.25f, 0.25f, 0, 0, 0, 0, 0, 0);
    end_fixture(&test);
}

static void division_at_its_edges(void **state) {
    fixture test = begin_fixture(*state);
    show(weft_floor_div(VECTOR(1, -1, 6, 1, -7, 3), VECTOR(0.1f, 0.1f, 3, 0, INFINITY, INFINITY)),
         "floats");
    weft_tensor a =
        weft_constant(test.graph, WEFT_I32, WEFT_SHAPE(3), (int32_t[]){7, -7, INT32_MIN});
    weft_tensor b = weft_constant(test.graph, WEFT_I32, WEFT_SHAPE(3), (int32_t[]){0, 0, -1});
    show(weft_floor_div(a, b), "quotients");
    show(weft_mod(a, b), "remainders");
    show(weft_complex_abs(weft_reshape(VECTOR(3e30f, 4e30f, 1, INFINITY), WEFT_SHAPE(2, 2))),
         "sizes");
    run_fixture(&test);
    EXPECT_EXACTLY("floats", 9, -10, 2, INFINITY, -1, 0);
    EXPECT_EXACTLY("quotients", 7, -7, (float)INT32_MIN);
    EXPECT_EXACTLY("remainders", 7, -7, 0);
    EXPECT("sizes", 5e30f, INFINITY);
    end_fixture(&test);
}

static void nan_and_infinity_have_a_place_in_the_order(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x = VECTOR(1, -NAN, -INFINITY, 0, INFINITY, NAN, -0.0f);
    weft_tensor sorted = weft_output(weft_sort(x, 0, false), "sorted");
    show(weft_argsort(x, 0, false), "rising");
    show(weft_argsort(x, 0, true), "falling");
    show(weft_argmax(x, 0, false), "greatest");
    show(weft_argmin(x, 0, false), "least");
    show(weft_argmax(VECTOR(-INFINITY, -INFINITY), 0, false), "of the least there are");
    show(weft_search_sorted(sorted, VECTOR(INFINITY, 0, -INFINITY), true), "found");
    run_fixture(&test);
    EXPECT("sorted", -INFINITY, 0, 0, 1, INFINITY, NAN, NAN);
    EXPECT("rising", 2, 3, 6, 0, 4, 1, 5);
    EXPECT("falling", 1, 5, 4, 0, 3, 6, 2);
    EXPECT("greatest", 1);
    EXPECT("least", 1);
    EXPECT("of the least there are", 0);
    EXPECT("found", 5, 3, 1);
    end_fixture(&test);
}

static void sums_of_exponentials_do_not_overflow(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x =
        weft_reshape(VECTOR(1000, 1000, -INFINITY, 3, -INFINITY, -INFINITY, INFINITY, 0, NAN, 0),
                     WEFT_SHAPE(-1, 2));
    show(weft_log_sum_exp(x, WEFT_AXES(1), false), "sums");
    show(weft_log_sum_exp(weft_slice(x, 1, 0, 0, 1), WEFT_ALL_AXES, false), "of nothing");
    show(weft_log_softmax(weft_slice(x, 0, 0, 2, 1), 1), "shares");
    run_fixture(&test);
    EXPECT("sums", 1000.6931f, 3, -INFINITY, INFINITY, NAN);
    EXPECT("of nothing", -INFINITY);
    EXPECT("shares", -0.6931472f, -0.6931472f, -INFINITY, 0);
    end_fixture(&test);
}

/* Each index would land on a real element if it wrapped around, or ran into the next row. */
static void an_index_out_of_range_touches_nothing(void **state) {
    static const int32_t wild[] = {-1, 2, INT32_MIN, INT32_MAX, 1 << 30, -2, INT32_MIN + 1, 3};
    fixture test = begin_fixture(*state);
    weft_tensor x = weft_reshape(VECTOR(1, 2, 3, 4), WEFT_SHAPE(2, 2));
    weft_tensor indices = weft_constant(test.graph, WEFT_I32, WEFT_SHAPE(2, 4), wild);
    weft_tensor coordinates =
        weft_stack((weft_tensor[]){weft_full_like(indices, 1), indices}, 2, -1);
    weft_tensor nine = weft_scalar(test.graph, 9);
    weft_tensor read =
        weft_add(weft_gather_elements(x, 1, indices), weft_gather_nd(x, coordinates, 0));
    read = weft_add(read, weft_gather(VECTOR(1, 2), 0, indices));
    weft_tensor written = x;
    for (weft_scatter_mode mode = WEFT_SCATTER_REPLACE; mode <= WEFT_SCATTER_ADD; mode++) {
        written = weft_scatter(written, 0, indices, nine, mode);
        written = weft_scatter_elements(written, 1, indices, nine, mode);
        written = weft_scatter_nd(written, coordinates, nine, mode);
    }
    show(written, "written");
    show(weft_bincount(indices, NULL, 2), "counts");
    show(weft_bincount(indices, nine, 2), "weights");
    show(weft_sum(weft_one_hot(indices, 2), WEFT_ALL_AXES, false), "ones");
    run_with_gradient(&test, read, x);
    EXPECT_EXACTLY("y", 0, 0, 0, 0, 0, 0, 0, 0);
    EXPECT_EXACTLY("dx", 0, 0, 0, 0);
    EXPECT_EXACTLY("written", 1, 2, 3, 4);
    EXPECT_EXACTLY("counts", 0, 0);
    EXPECT_EXACTLY("weights", 0, 0);
    EXPECT_EXACTLY("ones", 0);
    end_fixture(&test);
}

static void a_class_with_no_chance_is_never_drawn(void **state) {
    enum {
        CLASSES = 3000,
        DRAWS = 100000
    };
    fixture test = begin_fixture(*state);
    weft_tensor classes = weft_arange(test.graph, CLASSES);
    weft_tensor is_odd =
        weft_cast(weft_bitwise_and(classes, weft_full_like(classes, 1)), WEFT_BOOL);
    weft_tensor logits = weft_where(is_odd, weft_random_normal(test.graph, WEFT_SHAPE(CLASSES)),
                                    weft_scalar(test.graph, -INFINITY));
    weft_tensor draws = weft_random_categorical(logits, DRAWS);
    show(weft_all(weft_gather(is_odd, 0, draws), WEFT_ALL_AXES, false), "all are odd");
    show(weft_random_categorical(VECTOR(-INFINITY, -INFINITY), 1), "of none");
    run_fixture(&test);
    EXPECT("all are odd", 1);
    EXPECT("of none", 2);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_saturate),
        cmocka_unit_test(gelu_is_zero_or_x_alone_and_after_a_matmul),
        cmocka_unit_test(powers_of_negative_numbers_and_of_zero),
        cmocka_unit_test(slopes_at_corners_are_those_of_pytorch),
        cmocka_unit_test(division_at_its_edges),
        cmocka_unit_test(nan_and_infinity_have_a_place_in_the_order),
        cmocka_unit_test(sums_of_exponentials_do_not_overflow),
        cmocka_unit_test(an_index_out_of_range_touches_nothing),
        cmocka_unit_test(a_class_with_no_chance_is_never_drawn),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

/* Random numbers on the device, and dropout. */
#include <math.h>

#include "base/random.h"
#include "base/size.h"
#include "graph/model.h"
#include "support/support.h"

enum {
    COUNT = 1 << 16
};

static float first[COUNT];
static float second[COUNT];

static double correlation(const float *a, const float *b, int count) {
    double total = 0;
    for (int i = 0; i < count; i++)
        total += 12 * (a[i] - 0.5) * (b[i] - 0.5);
    return total / count;
}

static void numbers_are_even_independent_and_repeatable(void **state) {
    const double noise = 4 / sqrt(COUNT);
    fixture test = begin_fixture(*state);
    weft_output(weft_random_uniform(test.graph, WEFT_SHAPE(COUNT)), "a");
    weft_output(weft_random_uniform(test.graph, WEFT_SHAPE(COUNT)), "b");
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "a", first, sizeof first));
    int bins[16] = {0};
    for (int i = 0; i < COUNT; i++) {
        assert_true(first[i] >= 0 && first[i] < 1);
        bins[(int)(first[i] * 16)]++;
    }
    for (int i = 0; i < 16; i++)
        assert_int_in_range(bins[i], COUNT / 16 - 256, COUNT / 16 + 256);
    for (int gap = 1; gap <= 256; gap *= 2)
        assert_true(fabs(correlation(first, first + gap, COUNT - gap)) < noise);

    assert_ok(weft_program_read(test.program, "b", second, sizeof second));
    assert_true(fabs(correlation(first, second, COUNT)) < noise);
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "a", second, sizeof second));
    assert_true(fabs(correlation(first, second, COUNT)) < noise);
    weft_program_set_run_count(test.program, 0);
    run_fixture(&test);
    expect_floats(test.program, "a", first, COUNT, 0);
    end_fixture(&test);
}

static void dropout_and_its_gradient_share_a_mask(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x =
        weft_parameter(test.graph, "x", WEFT_SHAPE(COUNT), &(weft_init){WEFT_INIT_CONSTANT, 1});
    weft_tensor y = weft_output(weft_dropout(x, 0.2), "y");
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(y, WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "gradient");
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "y", first, sizeof first));
    int dropped = 0;
    for (int i = 0; i < COUNT; i++) {
        assert_true(first[i] == 0 || first[i] == 1.25F);
        dropped += first[i] == 0;
    }
    assert_int_in_range(dropped, COUNT / 5 - 400, COUNT / 5 + 400);
    expect_floats(test.program, "gradient", first, COUNT, 0);
    end_fixture(&test);
}

/* Gives the result and the three gradients, joined. The first random op has the same numbers in
 * both forms. */
static fixture run_attention(weft_device *device, bool spelled_out) {
    fixture test = begin_fixture(device);
    weft_tensor x[3];
    for (int i = 0; i < 3; i++)
        x[i] = weft_parameter(test.graph, (char[]){"qkv"[i], 0}, WEFT_SHAPE(2, 12, 4),
                              &(weft_init){WEFT_INIT_NORMAL, 1});
    weft_tensor all[4];
    if (spelled_out) {
        weft_tensor scores = weft_mul_scalar(weft_matmul(x[0], weft_transpose(x[1], 1, 2)), 0.5);
        all[0] = weft_matmul(weft_dropout(weft_softmax(scores, -1), 0.3), x[2]);
    } else {
        all[0] = weft_attention(x[0], x[1], x[2], &(weft_attention_options){.dropout = 0.3});
    }
    assert_ok(weft_gradients(weft_sum(weft_tanh(all[0]), WEFT_ALL_AXES, false), x, 3, all + 1));
    weft_output(weft_concat(all, 4, 0), "all");
    run_fixture(&test);
    return test;
}

static void attention_drops_the_weights_that_its_composition_does(void **state) {
    const size_t count = (size_t)4 * 2 * 12 * 4;
    fixture plain = run_attention(*state, true);
    assert_ok(weft_program_read(plain.program, "all", first, count * sizeof(float)));
    fixture fused = run_attention(*state, false);
    expect_floats(fused.program, "all", first, count, 2e-6);
    end_fixture(&plain);
    end_fixture(&fused);
}

/* Threads share the drawing, and a seed must give the same model with any number of them. */
static void first_values_are_one_stream(void **state) {
    static float values[100000];
    for (int is_normal = 0; is_normal < 2; is_normal++) {
        fixture test = begin_fixture(*state);
        weft_parameter(test.graph, "w", WEFT_SHAPE(WF_COUNT(values)),
                       &(weft_init){is_normal ? WEFT_INIT_NORMAL : WEFT_INIT_UNIFORM, 1});
        assert_ok(weft_model_read(test.model, "w", values, sizeof values));
        wf_random random =
            wf_random_stream(test.model->seed, wf_model_find(test.model, "w")->name_hash);
        for (size_t i = 0; i < WF_COUNT(values); i++)
            assert_true(values[i] == (float)(is_normal ? wf_random_normal(&random)
                                                       : 2 * wf_random_uniform(&random) - 1));
        end_fixture(&test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_even_independent_and_repeatable),
        cmocka_unit_test(first_values_are_one_stream),
        cmocka_unit_test(dropout_and_its_gradient_share_a_mask),
        cmocka_unit_test(attention_drops_the_weights_that_its_composition_does),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

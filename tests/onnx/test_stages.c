/* Sessions whose runs have several stages, on the models of small_models.py. */
#include <math.h>
#include <string.h>

#include "onnx/opened.h"

enum {
    LONGEST = 10000
};

static weft_status run(const opened *self, weft_stored_tensor input,
                       const weft_stored_tensor **outputs) {
    return weft_onnx_session_run(self->session, &input, 1, outputs);
}

static const weft_stored_tensor *run_on_floats(const opened *self, weft_shape shape,
                                               const float *x) {
    const weft_stored_tensor *outputs;
    const size_t size = (size_t)weft_shape_count(shape) * sizeof *x;
    assert_ok(run(self, (weft_stored_tensor){NULL, "F32", shape, x, size}, &outputs));
    return outputs;
}

static int count_kernels(const opened *self) {
    int count = 0;
    for (int i = 0; weft_onnx_session_stage(self->session, i); i++)
        count += weft_plan_step_count(weft_program_plan(weft_onnx_session_stage(self->session, i)));
    return count;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void expect_lstm(const opened *self, const float *x, int steps) {
    const float *y = run_on_floats(self, WEFT_SHAPE(steps, 1, 1), x)->data;
    double hidden = 0, cell = 0;
    for (int i = 0; i < steps; i++) {
        cell = sigmoid(3 * x[i] - 4 * hidden) * cell +
               sigmoid(x[i] - hidden) * tanh(4 * x[i] + 2 * hidden);
        hidden = sigmoid(2 * x[i] + hidden) * tanh(cell);
        assert_true(fabs(y[i] - hidden) < 1e-5);
    }
}

static void an_lstm_has_as_many_kernels_at_any_length(void **state) {
    static float x[LONGEST];
    for (int i = 0; i < LONGEST; i++)
        x[i] = sinf((float)i);
    opened self = open_model(*state, MODELS "lstm.onnx", 0);
    expect_lstm(&self, x, 10);
    const int kernels = count_kernels(&self);
    weft_program *body = weft_onnx_session_stage(self.session, 1);
    expect_lstm(&self, x, LONGEST);
    assert_int_equal(count_kernels(&self), kernels);
    expect_lstm(&self, x + 1, 10);
    assert_ptr_equal(weft_onnx_session_stage(self.session, 1), body);
    close_model(&self);
    assert_int_equal(weft_device_get_usage(*state).bytes, 0);
}

static void a_replayed_loop_makes_its_checks(void **state) {
    opened self = open_model(*state, MODELS "walk.onnx", 0);
    const weft_stored_tensor *outputs;
    int64_t place = 3;
    const weft_stored_tensor input = {NULL, "I64", WEFT_SCALAR, &place, sizeof place};
    assert_fails(run(&self, input, &outputs), WEFT_ERROR_LIMIT, "(Gather): an index is outside");
    assert_non_null(weft_onnx_session_stage(self.session, 2));
    place = 1;
    assert_ok(run(&self, input, &outputs));
    assert_memory_equal(outputs[0].data, &place, sizeof place);
    assert_memory_equal(outputs[1].data, ((int64_t[]){3, 3, 4, 6, 6, 7, 9, 9, 10, 12, 12, 13}),
                        outputs[1].size);
    close_model(&self);
}

static void a_new_input_keeps_the_stage_before_a_readback(void **state) {
    const float rows[][4] = {{5, 0, 0, 0}, {0, 5, 0, 5}, {1, 1, 1, 9}, {0, 5, 0, 5}};
    const int64_t counts[] = {1, 2, 1, 2};
    for (int most_plans = 1; most_plans <= 3; most_plans += 2) {
        opened self = open_model(*state, MODELS "picker.onnx", most_plans);
        weft_program *network = NULL;
        for (int i = 0; i < 4; i++) {
            const weft_stored_tensor *y = run_on_floats(&self, WEFT_SHAPE(1, 4), rows[i]);
            assert_int_equal(y->shape.dims[0], counts[i]);
            assert_true(fabsf(((const float *)y->data)[counts[i] - 1] - 1) < 1e-6);
            network = i == 0 ? weft_onnx_session_stage(self.session, 0) : network;
            assert_ptr_equal(weft_onnx_session_stage(self.session, 0), network);
            const weft_plan *rest = weft_program_plan(weft_onnx_session_program(self.session));
            for (int step = 0; step < weft_plan_step_count(rest); step++)
                assert_null(strstr(weft_plan_get_step(rest, step)->name, "softmax"));
        }
        close_model(&self);
    }
}

static void plans_share_their_buffers(void **state) {
    static const float x[LONGEST];
    opened self = open_model(*state, MODELS "negate.onnx", 0);
    for (int count = LONGEST - 8; count < LONGEST; count++)
        run_on_floats(&self, WEFT_SHAPE(count), x);
    assert_true(weft_device_get_usage(*state).bytes < 3 * sizeof x);
    const float *y = run_on_floats(&self, WEFT_SHAPE(LONGEST - 8), (float[LONGEST]){7})->data;
    assert_true(y[0] == -7);
    close_model(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_lstm_has_as_many_kernels_at_any_length),
        cmocka_unit_test(a_replayed_loop_makes_its_checks),
        cmocka_unit_test(a_new_input_keeps_the_stage_before_a_readback),
        cmocka_unit_test(plans_share_their_buffers),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

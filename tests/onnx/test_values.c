/* Inputs and outputs on the device, and optional inputs, on the models of small_models.py. */
#include "device/device.h"
#include "onnx/opened.h"

static weft_onnx_value on_device(weft_device *device, weft_stored_tensor tensor) {
    weft_onnx_value value = {{tensor.name, tensor.dtype, tensor.shape}};
    assert_ok(weft_buffer_create(device, tensor.size, &value.buffer));
    assert_ok(weft_buffer_write(value.buffer, 0, tensor.data, tensor.size));
    return value;
}

static weft_status run(const opened *self, const weft_onnx_value *inputs, int count,
                       const char *kept, const weft_onnx_value **outputs) {
    return weft_onnx_session_run_values(self->session, inputs, count, &kept, kept != NULL, outputs);
}

static void a_present_is_the_next_past(void **state) {
    opened self = open_model(*state, MODELS "cache.onnx", 0);
    int64_t token = 0;
    weft_onnx_value inputs[] = {{{"token", "I64", WEFT_SHAPE(1), &token, sizeof token}},
                                {{"past", "I64", WEFT_SHAPE(0)}}};
    for (token = 1; token <= 4; token++) {
        const weft_onnx_value *outputs;
        assert_ok(run(&self, inputs, 2, "present", &outputs));
        assert_null(outputs[0].buffer);
        assert_memory_equal(outputs[0].tensor.data, &(int64_t){token * (token + 1) / 2},
                            sizeof token);
        assert_null(outputs[1].tensor.data);
        weft_buffer_destroy(inputs[1].buffer);
        inputs[1] = outputs[1];
        inputs[1].tensor.name = "past";
    }
    close_model(&self);
    int32_t tokens[4];
    assert_ok(weft_buffer_read(inputs[1].buffer, 0, tokens, sizeof tokens));
    assert_memory_equal(tokens, ((int32_t[]){1, 2, 3, 4}), sizeof tokens);
    weft_buffer_destroy(inputs[1].buffer);
    assert_int_equal(weft_device_get_usage(*state).bytes, 0);
}

/* Bindings of 100 bytes cut a padded past into three pieces, which the true one fills in turn. */
static void a_prepared_plan_serves_a_growing_past(void **state) {
    weft_device *device = *state;
    const wf_target target = device->target;
    device->target.max_binding_bytes = 100;
    opened self = open_model(device, MODELS "tally.onnx", 0);
    int32_t tokens[63] = {0};
    weft_onnx_value inputs[] = {{{"token", "I32", WEFT_SHAPE(1), tokens, sizeof *tokens}},
                                {{"past", "I32", WEFT_SHAPE(1), tokens, sizeof *tokens}}};
    assert_ok(weft_onnx_session_prepare(self.session, inputs, 2));
    const weft_program *program = weft_onnx_session_program(self.session);
    const int pipelines = weft_device_get_usage(device).pipelines;
    for (int length = 2; length <= 63; length++) {
        const weft_onnx_value *outputs;
        tokens[length - 1] = length - 1;
        inputs[0].tensor.data = &tokens[length - 1];
        assert_ok(run(&self, inputs, 2, "present", &outputs));
        assert_memory_equal(outputs[0].tensor.data, &(int32_t){length * (length - 1) / 2},
                            sizeof *tokens);
        assert_int_equal(weft_buffer_size(outputs[1].buffer), length * sizeof *tokens);
        assert_ptr_equal(weft_onnx_session_program(self.session), program);
        weft_buffer_destroy(inputs[1].buffer);
        inputs[1] = outputs[1];
        inputs[1].tensor.name = "past";
    }
    assert_int_equal(weft_device_get_usage(device).pipelines, pipelines);
    int32_t kept[63];
    assert_ok(weft_buffer_read(inputs[1].buffer, 0, kept, sizeof kept));
    assert_memory_equal(kept, tokens, sizeof kept);
    weft_buffer_destroy(inputs[1].buffer);
    close_model(&self);
    device->target = target;
}

/* The first run has it in host memory, and the others in a buffer. */
static void a_buffer_can_decide_a_shape(void **state) {
    opened self = open_model(*state, MODELS "reshape.onnx", 0);
    const float x[] = {1, 2, 3, 4, 5, 6};
    for (int32_t rows = 1; rows <= 3; rows++) {
        const weft_stored_tensor shape = {"shape", "I32", WEFT_SHAPE(2), (int32_t[]){rows, -1},
                                          sizeof(int32_t[2])};
        const weft_onnx_value inputs[] = {{{"x", "F32", WEFT_SHAPE(6), x, sizeof x}},
                                          rows == 1 ? (weft_onnx_value){shape}
                                                    : on_device(*state, shape)};
        const weft_onnx_value *outputs;
        assert_ok(run(&self, inputs, 2, NULL, &outputs));
        assert_int_equal(outputs[0].tensor.shape.dims[0], rows);
        assert_memory_equal(outputs[0].tensor.data, x, sizeof x);
        weft_buffer_destroy(inputs[1].buffer);
    }
    close_model(&self);
}

static void a_wrong_buffer_is_refused(void **state) {
    opened self = open_model(*state, MODELS "negate.onnx", 0);
    weft_onnx_value x = on_device(
        *state, (weft_stored_tensor){"x", "F32", WEFT_SHAPE(2), &(float){1}, sizeof(float)});
    const weft_onnx_value *outputs;
    assert_fails(run(&self, &x, 1, NULL, &outputs), WEFT_ERROR_ARGUMENT,
                 "[2], which does not fit a buffer of 4 bytes");
    x.tensor.shape = WEFT_SHAPE(1);
    assert_fails(run(&self, &x, 1, "z", &outputs), WEFT_ERROR_ARGUMENT, "no output \"z\"");
    x.tensor.dtype = "I32";
    assert_fails(run(&self, &x, 1, NULL, &outputs), WEFT_ERROR_ARGUMENT,
                 "a buffer of I32 is not converted");
    close_model(&self);
    self = open_model(*state, MODELS "medley.onnx", 0);
    assert_fails(run(&self, &x, 1, NULL, &outputs), WEFT_ERROR_UNSUPPORTED, "no doubles");
    weft_buffer_destroy(x.buffer);
    x = (weft_onnx_value){{"x", "F32", WEFT_SHAPE(2, 3), (float[6]){0}, sizeof(float[6])}};
    weft_status status = weft_onnx_session_run_values(
        self.session, &x, 1, (const char *[]){"wide", "rows"}, 2, &outputs);
    assert_fails(status, WEFT_ERROR_UNSUPPORTED, "the output \"rows\" is F64");
    close_model(&self);
    assert_int_equal(weft_device_get_usage(*state).bytes, 0);
}

static void an_input_with_an_initializer_is_optional(void **state) {
    opened self = open_model(*state, MODELS "optional.onnx", 0);
    const weft_onnx_info *info = weft_onnx_describe(self.onnx);
    assert_int_equal(info->input_count, 1);
    assert_int_equal(info->optional_input_count, 1);
    assert_string_equal(info->optional_inputs[0].name, "gain");
    const float numbers[] = {3, 5};
    const weft_stored_tensor inputs[] = {{"x", "F32", WEFT_SCALAR, &numbers[0], sizeof(float)},
                                         {"gain", "F32", WEFT_SCALAR, &numbers[1], sizeof(float)}};
    for (int round = 0; round < 4; round++) {
        const weft_stored_tensor *outputs;
        assert_ok(weft_onnx_session_run(self.session, inputs, 1 + round % 2, &outputs));
        assert_memory_equal(outputs[0].data, &(float){round % 2 ? 15 : 6}, sizeof(float));
    }
    close_model(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_present_is_the_next_past),
        cmocka_unit_test(a_prepared_plan_serves_a_growing_past),
        cmocka_unit_test(a_buffer_can_decide_a_shape),
        cmocka_unit_test(a_wrong_buffer_is_refused),
        cmocka_unit_test(an_input_with_an_initializer_is_optional),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

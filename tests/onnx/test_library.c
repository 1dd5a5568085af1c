/* weft/onnx.h, on the models of small_models.py. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "io/os/file.h"
#include "onnx/opened.h"

enum {
    SIDE = 8,
    BATCH = 16,
    CLASSES = 2,
    WIDEST = 128
};

/* Noisy stripes, which run across in class 0 and down in class 1. */
static void draw_stripes(uint64_t seed, float images[BATCH][SIDE][SIDE], int32_t *classes) {
    wf_random random = wf_random_stream(seed, 0);
    for (int image = 0; image < BATCH; image++) {
        classes[image] = wf_random_uniform(&random) < 0.5;
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                images[image][row][column] =
                    (float)((classes[image] ? column : row) % 2 + 0.2 * wf_random_normal(&random));
    }
}

/* The first image's logits, with the stripes taken as images of this shape. */
static const float *classify(const opened *self, weft_shape shape) {
    float images[BATCH][SIDE][SIDE];
    int32_t classes[BATCH];
    draw_stripes(0, images, classes);
    const weft_stored_tensor input = {"images", "F32", shape, images,
                                      (size_t)weft_shape_count(shape) * sizeof(float)};
    const weft_stored_tensor *outputs;
    assert_ok(weft_onnx_session_run(self->session, &input, 1, &outputs));
    assert_int_equal(outputs[0].shape.dims[0], shape.dims[0]);
    return outputs[0].data;
}

static void a_model_is_described(void **state) {
    opened self = open_model(*state, MODELS "classifier.onnx", 0);
    const weft_onnx_info *info = weft_onnx_describe(self.onnx);
    assert_int_equal(info->input_count, 1);
    assert_string_equal(info->inputs[0].size_names[3], "width");
    assert_int_equal(info->inputs[0].shape.dims[3], -1);
    assert_string_equal(info->outputs[0].name, "logits");
    assert_string_equal(weft_onnx_metadata(self.onnx, "classes"), "across\ndown");
    assert_null(weft_onnx_metadata(self.onnx, "authors"));
    assert_null(info->unsupported);
    close_model(&self);
}

/* Another model runs in between, so the buffers are dirty. */
static void a_model_that_is_freed_and_loaded_again_gives_the_same(void **state) {
    float first[CLASSES];
    for (int round = 0; round < 3; round++) {
        opened self =
            open_model(*state, round < 2 ? MODELS "classifier.onnx" : MODELS "external.onnx", 1);
        if (round > 0)
            classify(&self, WEFT_SHAPE(BATCH, 1, SIDE, SIDE));
        const float *logits = classify(&self, WEFT_SHAPE(1, 1, SIDE, SIDE));
        if (round == 0)
            memcpy(first, logits, sizeof first);
        assert_true(isnormal(first[0]));
        assert_memory_equal(logits, first, sizeof first);
        close_model(&self);
        assert_int_equal(weft_device_get_usage(*state).bytes, 0);
    }
}

static void new_sizes_reuse_pipelines_and_memory(void **state) {
    opened self = open_model(*state, MODELS "classifier.onnx", 2);
    weft_device_usage halfway = {0};
    for (int width = WIDEST; width > WIDEST - 100; width--) {
        classify(&self, WEFT_SHAPE(1, 1, SIDE, width));
        if (width == WIDEST - 50)
            halfway = weft_device_get_usage(*state);
    }
    assert_int_equal(weft_device_get_usage(*state).pipelines, halfway.pipelines);
    assert_true(weft_device_get_usage(*state).bytes <= halfway.bytes);
    close_model(&self);
}

static weft_program *reshape(const opened *self, float first, int64_t rows) {
    const float x[] = {first, 2, 3, 4, 5, 6};
    const int64_t shape[] = {rows, -1};
    const weft_stored_tensor inputs[] = {{"shape", "I64", WEFT_SHAPE(2), shape, sizeof shape},
                                         {"x", "F32", WEFT_SHAPE(6), x, sizeof x}};
    const weft_stored_tensor *outputs;
    assert_ok(weft_onnx_session_run(self->session, inputs, 2, &outputs));
    assert_int_equal(outputs[0].shape.dims[0], rows);
    assert_memory_equal(outputs[0].data, x, sizeof x);
    return weft_onnx_session_program(self->session);
}

static void a_plan_is_kept_for_the_values_that_decide_its_shapes(void **state) {
    opened self = open_model(*state, MODELS "reshape.onnx", 0);
    assert_null(weft_onnx_session_program(self.session));
    weft_program *of_two_rows = reshape(&self, 1, 2);
    assert_ptr_not_equal(reshape(&self, 1, 3), of_two_rows);
    assert_ptr_equal(reshape(&self, -1, 2), of_two_rows);
    close_model(&self);
}

static void outputs_can_be_the_next_inputs(void **state) {
    opened self = open_model(*state, MODELS "double.onnx", 0);
    const uint8_t bytes[] = {1, 200};
    weft_stored_tensor input = {NULL, "U8", WEFT_SHAPE(2), bytes, sizeof bytes};
    for (int round = 0; round < 3; round++) {
        const weft_stored_tensor *outputs;
        assert_ok(weft_onnx_session_run(self.session, &input, 1, &outputs));
        input = outputs[0];
        input.name = NULL;
    }
    assert_memory_equal(input.data, ((float[]){8, 1600}), input.size);
    const weft_stored_tensor *outputs;
    input.size--;
    assert_fails(weft_onnx_session_run(self.session, &input, 1, &outputs), WEFT_ERROR_ARGUMENT,
                 "do not take its 7 bytes");
    close_model(&self);
}

static void count_release(const weft_bytes *bytes) {
    ++*(int *)bytes->user;
}

/* No part of a file is a model, since the graph comes before the opset. */
static void every_cut_of_a_file_is_refused_and_released(void **state) {
    (void)state;
    weft_bytes whole;
    assert_ok(wf_file_map(MODELS "double.onnx", &whole));
    for (size_t size = 0; size <= whole.size; size++) {
        int releases = 0;
        weft_onnx *onnx;
        void *cut = memcpy(malloc(size + !size), whole.data, size);
        assert_int_equal(
            weft_onnx_open((weft_bytes){cut, size, count_release, &releases}, NULL, &onnx),
            size < whole.size ? WEFT_ERROR_FORMAT : WEFT_OK);
        weft_onnx_close(onnx);
        assert_int_equal(releases, 1);
        free(cut);
    }
    whole.release(&whole);
    assert_ok(wf_file_map(MODELS "external.onnx", &whole));
    weft_onnx *onnx;
    assert_fails(weft_onnx_open(whole, NULL, &onnx), WEFT_ERROR_ARGUMENT, "open_external");
}

/* ---- Tracing ---- */

static weft_tensor trace(const char *path, weft_tensor x, bool trainable) {
    weft_onnx *onnx;
    weft_tensor y;
    assert_ok(weft_onnx_load(path, &onnx));
    assert_ok(
        weft_onnx_trace(onnx, weft_graph_of(x), &x, &(weft_onnx_trace_options){trainable}, &y));
    weft_onnx_close(onnx);
    return y;
}

static void two_models_join_in_one_graph(void **state) {
    opened self = open_model(*state, MODELS "classifier.onnx", 0);
    const float *logits = classify(&self, WEFT_SHAPE(1, 1, SIDE, SIDE));
    float images[BATCH][SIDE][SIDE];
    int32_t classes[BATCH];
    draw_stripes(0, images, classes);
    fixture test = begin_fixture(*state);
    weft_tensor x = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(1, 1, SIDE, SIDE), images);
    x = weft_reshape(trace(MODELS "classifier.onnx", x, false), WEFT_SHAPE(CLASSES));
    weft_scope_begin(test.graph, "second", -1); /* both have a weight named "head" */
    weft_output(trace(MODELS "double.onnx", x, false), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){2 * logits[0], 2 * logits[1]}, CLASSES, 1e-6);
    assert_int_equal(weft_model_find(test.model, "second.head")->role, WEFT_ROLE_FROZEN);
    end_fixture(&test);
    close_model(&self);
}

static void a_traced_shape_must_be_constant(void **state) {
    fixture test = begin_fixture(*state);
    weft_onnx *onnx;
    assert_ok(weft_onnx_load(MODELS "reshape.onnx", &onnx));
    weft_tensor inputs[] = {weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(6)),
                            weft_constant(test.graph, WEFT_I32, WEFT_SHAPE(2), (int32_t[]){3, 2})};
    weft_tensor y;
    assert_ok(weft_onnx_trace(onnx, test.graph, inputs, NULL, &y));
    assert_int_equal(weft_dim(y, 0), 3);
    inputs[1] = weft_input(test.graph, "shape", WEFT_I32, WEFT_SHAPE(2));
    assert_fails(weft_onnx_trace(onnx, test.graph, inputs, NULL, &y), WEFT_ERROR_UNSUPPORTED,
                 "node \"y\" (Reshape): a shape, an axis or a branch depends on values");
    weft_onnx_close(onnx);
    end_fixture(&test);
}

static weft_status look_up(fixture *test, int32_t index, float *found) {
    assert_ok(weft_program_set(test->program, "n", &index, sizeof index));
    assert_ok(weft_program_run(test->program));
    return weft_program_read(test->program, "y", found, sizeof *found);
}

static void a_traced_model_checks_indices_and_overflow(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor n = weft_input(test.graph, "n", WEFT_I32, WEFT_SHAPE(1));
    weft_output(trace(MODELS "lookup.onnx", n, false), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    float found;
    assert_fails(look_up(&test, 2, &found), WEFT_ERROR_LIMIT, "(Gather): an index is outside");
    assert_fails(weft_program_fetch(test.program, "y", &found, sizeof found), WEFT_ERROR_LIMIT,
                 "(Gather): an index is outside");
    assert_fails(look_up(&test, 1 << 16, &found), WEFT_ERROR_LIMIT, "(Mul): an I64 result");
    assert_ok(look_up(&test, 1, &found));
    assert_true(found == 6);
    end_fixture(&test);
}

static void a_report_tells_of_a_check_that_an_earlier_step_failed(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor n = weft_input(test.graph, "n", WEFT_I32, WEFT_SHAPE(1));
    weft_tensor loss = weft_sum(trace(MODELS "lookup.onnx", n, true), WEFT_ALL_AXES, false);
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(loss, NULL, &trainer));
    for (int32_t index = 2; index >= 0; index--) {
        assert_ok(weft_program_set(weft_trainer_program(trainer), "n", &index, sizeof index));
        assert_ok(weft_trainer_step(trainer));
    }
    weft_train_report report;
    assert_fails(weft_trainer_report(trainer, &report), WEFT_ERROR_LIMIT, "an index is outside");
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_trainer_report(trainer, &report));
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

static double train_step(weft_trainer *trainer, int step) {
    float images[BATCH][SIDE][SIDE];
    int32_t classes[BATCH];
    draw_stripes((uint64_t)step, images, classes);
    assert_ok(weft_program_set(weft_trainer_program(trainer), "images", images, sizeof images));
    assert_ok(weft_program_set(weft_trainer_program(trainer), "classes", classes, sizeof classes));
    assert_ok(weft_trainer_step(trainer));
    weft_train_report report;
    assert_ok(weft_trainer_report(trainer, &report));
    return report.loss;
}

static bool has_changed(weft_model *model, const weft_stored_tensor *weight) {
    char now[SIDE * SIDE * SIDE];
    assert_ok(weft_model_read(model, weight->name, now, weight->size));
    return memcmp(now, weight->data, weight->size) != 0;
}

static void an_imported_model_is_fine_tuned(void **state) {
    opened self = open_model(*state, MODELS "classifier.onnx", 0);
    const weft_shape shape = WEFT_SHAPE(BATCH, 1, SIDE, SIDE);
    fixture test = begin_fixture(*state);
    weft_tensor logits =
        trace(MODELS "classifier.onnx", weft_input(test.graph, "images", WEFT_F32, shape), true);
    weft_tensor classes = weft_input(test.graph, "classes", WEFT_I32, WEFT_SHAPE(BATCH));
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(weft_cross_entropy(weft_output(logits, "logits"), classes, NULL),
                                  &(weft_train_options){.learning_rate = 0.03}, &trainer));
    assert_true(train_step(trainer, 0) > 0.5);
    expect_floats(weft_trainer_program(trainer), "logits", classify(&self, shape),
                  (size_t)BATCH * CLASSES, 1e-5);
    for (int step = 1; step < 60; step++)
        train_step(trainer, step);
    assert_true(train_step(trainer, 60) < 0.02);

    const weft_onnx_info *info = weft_onnx_describe(self.onnx);
    assert_int_equal(info->weight_count, 7);
    for (int i = 0; i < info->weight_count; i++) {
        const char *name = info->weights[i].name;
        bool is_statistic = strcmp(name, "mean") == 0 || strcmp(name, "variance") == 0;
        assert_int_equal(has_changed(test.model, &info->weights[i]), !is_statistic);
    }
    weft_trainer_destroy(trainer);
    end_fixture(&test);
    close_model(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_is_described),
        cmocka_unit_test(a_model_that_is_freed_and_loaded_again_gives_the_same),
        cmocka_unit_test(new_sizes_reuse_pipelines_and_memory),
        cmocka_unit_test(a_plan_is_kept_for_the_values_that_decide_its_shapes),
        cmocka_unit_test(outputs_can_be_the_next_inputs),
        cmocka_unit_test(every_cut_of_a_file_is_refused_and_released),
        cmocka_unit_test(two_models_join_in_one_graph),
        cmocka_unit_test(a_traced_shape_must_be_constant),
        cmocka_unit_test(a_traced_model_checks_indices_and_overflow),
        cmocka_unit_test(a_report_tells_of_a_check_that_an_earlier_step_failed),
        cmocka_unit_test(an_imported_model_is_fine_tuned),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

/* Opening, tracing and running the models of tests/onnx/small_models.py, with each allocation
 * failing in turn. */
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "faults/device_faults.h"
#include "weft/io.h"

typedef struct job {
    const char *path;
    weft_device *device;
    weft_stored_tensor input;
    weft_onnx *onnx;
} job;

static const float numbers[] = {3, -1, 0, 2, 2, 5};

static void note_text(const char *text) {
    note_result(text, text ? strlen(text) : 0);
}

static weft_status open_and_describe(void *path) {
    weft_onnx *onnx;
    WF_TRY(weft_onnx_load(path, &onnx));
    const weft_onnx_info *info = weft_onnx_describe(onnx);
    for (int i = 0; i < info->weight_count; i++) {
        note_text(info->weights[i].name);
        note_result(info->weights[i].data, info->weights[i].size);
    }
    for (int i = 0; i < info->op_count; i++)
        note_text(info->ops[i].name);
    note_text(info->unsupported);
    weft_onnx_close(onnx);
    return WEFT_OK;
}

static void opening(void **state) {
    (void)state;
    char *const paths[] = {MODELS "external.onnx", MODELS "medley.onnx", MODELS "foreign.onnx"};
    for (size_t i = 0; i < WF_COUNT(paths); i++)
        sweep_allocations(strrchr(paths[i], '/') + 1, open_and_describe, paths[i],
                          (sweep_options){0});
}

static weft_status run_and_note(const job *self, weft_onnx_session *session) {
    const weft_stored_tensor *outputs;
    WF_TRY(weft_onnx_session_run(session, &self->input, 1, &outputs));
    for (int i = 0; i < weft_onnx_describe(self->onnx)->output_count; i++)
        note_result(outputs[i].data, outputs[i].size);
    return WEFT_OK;
}

/* A session whose run has failed must give the right result when it is asked again. */
static weft_status run_session(void *user) {
    const job *self = user;
    weft_onnx_session *session;
    WF_TRY(weft_onnx_session_create(self->onnx, self->device, NULL, &session));
    weft_status status = run_and_note(self, session);
    if (status == WEFT_ERROR_MEMORY)
        assert_ok(status = run_and_note(self, session));
    weft_onnx_session_destroy(session);
    return status;
}

static weft_status trace_for_training(void *user) {
    const job *self = user;
    weft_model *model;
    WF_TRY(weft_model_create(NULL, NULL, &model));
    weft_graph *graph = weft_graph_create(model);
    weft_scope_begin(graph, "imported", -1);
    weft_tensor x = weft_input(graph, "x", WEFT_F32, self->input.shape), y;
    weft_status status =
        weft_onnx_trace(self->onnx, graph, &x, &(weft_onnx_trace_options){.trainable = true}, &y);
    for (int i = 0; i < weft_model_variable_count(model); i++)
        note_text(weft_model_variable(model, i)->name);
    weft_graph_destroy(graph);
    weft_model_destroy(model);
    return status;
}

static void sweep_job(const char *name, scenario *run, job self) {
    assert_ok(weft_onnx_load(self.path, &self.onnx));
    sweep_allocations(name, run, &self, (sweep_options){0});
    if (run == run_session)
        sweep_buffers("a session on a full device", run, &self);
    weft_onnx_close(self.onnx);
}

static void tracing_and_running(void **state) {
    const job classifier = {MODELS "classifier.onnx",
                            *state,
                            {NULL, "F32", WEFT_SHAPE(1, 1, 2, 3), numbers, sizeof numbers}};
    const job medley = {
        MODELS "medley.onnx", *state, {NULL, "F32", WEFT_SHAPE(2, 3), numbers, sizeof numbers}};
    sweep_job("tracing", trace_for_training, classifier);
    sweep_job("a session", run_session, medley);
    const job walk = {
        MODELS "walk.onnx", *state, {NULL, "F32", WEFT_SCALAR, &numbers[3], sizeof(float)}};
    sweep_job("a replayed loop", run_session, walk);
    const job echo = {
        MODELS "echo.onnx", *state, {NULL, "F32", WEFT_SHAPE(2, 3), numbers, sizeof numbers}};
    sweep_job("a padded past", run_session, echo);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(opening),
                                       cmocka_unit_test(tracing_and_running)};
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

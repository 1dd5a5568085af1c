/* What a new input size costs: the trace of PP-OCR's recognizer, its plan, and its program's
 * buffers and bind groups. */
#include "bench/workloads.h"
#include "weft/io.h"
#include "weft/weft.h"

enum {
    COLOURS = 3,
    LINE_HEIGHT = 48,
    NARROWEST = 320,
    WIDTH_STEP = 32,
    WIDTHS = 8
};

typedef struct planner {
    weft_onnx *onnx;
    weft_model *model;
    int turn;
} planner;

static weft_status plan_next_width(void *user) {
    planner *self = user;
    int64_t width = NARROWEST + WIDTH_STEP * (self->turn++ % WIDTHS);
    weft_graph *graph = weft_graph_create(self->model);
    weft_tensor x = weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(1, COLOURS, LINE_HEIGHT, width));
    weft_tensor y = NULL;
    weft_onnx_trace(self->onnx, graph, &x, NULL, &y);
    weft_output(y, "y");
    weft_program *program;
    weft_status status = weft_program_create(graph, NULL, &program);
    weft_program_destroy(program);
    weft_graph_destroy(graph);
    return status;
}

static weft_status measure(cli_trial *trial, planner *self) {
    const weft_onnx_info *info = weft_onnx_describe(self->onnx);
    if (info->input_count != 1 || info->output_count != 1)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the model must have one input and one output");
    WF_TRY(weft_model_create(trial->device, NULL, &self->model));
    for (int i = 0; i < WIDTHS; i++)
        WF_TRY(plan_next_width(self));
    weft_device_usage before = weft_device_get_usage(trial->device);
    trial->work = 1;
    WF_TRY(cli_time(trial, plan_next_width, self));
    weft_device_usage after = weft_device_get_usage(trial->device);
    if (after.pipelines != before.pipelines || after.bytes != before.bytes)
        return wf_fail(WEFT_ERROR_DEVICE, "planning again left more pipelines or weights");
    return WEFT_OK;
}

weft_status cli_bench_ocr_plan(cli_trial *trial) {
    weft_ocr_load_options files = {.download = true, .recognizer = trial->recognizer};
    planner self = {0};
    WF_TRY(weft_ocr_load_onnx(&files, WEFT_OCR_RECOGNIZER, &self.onnx));
    weft_status status = measure(trial, &self);
    weft_model_destroy(self.model);
    weft_onnx_close(self.onnx);
    return status;
}

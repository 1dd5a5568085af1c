/* PP-OCR's two networks on random pixels: the input's upload, the run and a wait. */
#include <math.h>

#include "base/random.h"
#include "bench/workloads.h"
#include "profile.h"
#include "weft/io.h"
#include "weft/weft.h"

/* The outputs are probabilities, most of them tiny, so each is held to a share of itself. */
#define TOLERANCE 1e-2
#define NEGLIGIBLE 1e-30
#define MIXED_SLACK 0.02 /* of a probability */

enum {
    COLOURS = 3,
    PAGE_SIDE = 960,
    LINES = 16,
    LINE_HEIGHT = 48,
    LINE_WIDTH = 320
};

typedef struct network {
    weft_device *device;
    weft_graph *graph;
    weft_program *program;
    float *pixels;
    size_t pixel_count, output_count;
} network;

static weft_status run_once(void *user) {
    const network *self = user;
    WF_TRY(weft_program_set(self->program, "x", self->pixels, self->pixel_count * sizeof(float)));
    WF_TRY(weft_program_run(self->program));
    return weft_device_wait(self->device);
}

static weft_status read_output(const network *self, float *output) {
    return weft_program_read(self->program, "y", output, self->output_count * sizeof *output);
}

/* The same graph, run op by op with nothing folded, must give the same result. */
static weft_status check(network *self, weft_precision precision, wf_arena *arena) {
    double slack = precision == WEFT_PRECISION_F32 ? NEGLIGIBLE : MIXED_SLACK;
    float *found = WF_NEW(arena, float, self->output_count);
    float *expected = WF_NEW(arena, float, self->output_count);
    if (!found || !expected)
        return wf_fail_memory();
    WF_TRY(read_output(self, found));
    weft_program_destroy(self->program);
    WF_TRY(weft_program_create(self->graph, &(weft_compile_options){.no_fusion = true},
                               &self->program));
    WF_TRY(run_once(self));
    WF_TRY(read_output(self, expected));
    for (size_t i = 0; i < self->output_count; i++)
        if (!(fabsf(found[i] - expected[i]) <= TOLERANCE * fabsf(expected[i]) + slack))
            return wf_fail(WEFT_ERROR_DEVICE, "output %zu is %g, but %g when run op by op", i,
                           found[i], expected[i]);
    return WEFT_OK;
}

static weft_status measure(cli_trial *trial, network *self, const weft_onnx *onnx,
                           weft_shape shape) {
    const weft_onnx_info *info = weft_onnx_describe(onnx);
    if (info->input_count != 1 || info->output_count != 1)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the model has %d inputs and %d outputs, not one of each", info->input_count,
                       info->output_count);
    weft_tensor x = weft_input(self->graph, "x", WEFT_F32, shape), y;
    WF_TRY(weft_onnx_trace(onnx, self->graph, &x, NULL, &y));
    self->output_count = (size_t)weft_shape_count(weft_shape_of(weft_output(y, "y")));
    self->pixel_count = (size_t)weft_shape_count(shape);
    self->pixels = WF_NEW(&trial->arena, float, self->pixel_count);
    if (!self->pixels)
        return wf_fail_memory();
    wf_random random = {0};
    for (size_t i = 0; i < self->pixel_count; i++)
        self->pixels[i] = (float)(2 * wf_random_uniform(&random) - 1);

    WF_TRY(weft_program_create(self->graph, &(weft_compile_options){.precision = trial->precision},
                               &self->program));
    WF_TRY(cli_time(trial, run_once, self));
    if (trial->profile)
        WF_TRY(cli_profile(&self->program, 1));
    trial->work = (double)shape.dims[0];
    trial->peak_bytes = weft_device_get_usage(trial->device).peak_bytes;
    return check(self, trial->precision, &trial->arena);
}

static weft_status bench_network(cli_trial *trial, weft_ocr_task task, weft_shape shape) {
    weft_ocr_load_options files = {
        .download = true, .detector = trial->detector, .recognizer = trial->recognizer};
    weft_onnx *onnx;
    WF_TRY(weft_ocr_load_onnx(&files, task, &onnx));
    weft_model *model;
    weft_status status = weft_model_create(trial->device, NULL, &model);
    network self = {trial->device, weft_graph_create(model)};
    if (status == WEFT_OK)
        status = measure(trial, &self, onnx, shape);
    weft_program_destroy(self.program);
    weft_graph_destroy(self.graph);
    weft_model_destroy(model);
    weft_onnx_close(onnx);
    return status;
}

weft_status cli_bench_ocr_det(cli_trial *trial) {
    return bench_network(trial, WEFT_OCR_DETECTOR, WEFT_SHAPE(1, COLOURS, PAGE_SIDE, PAGE_SIDE));
}

weft_status cli_bench_ocr_rec(cli_trial *trial) {
    return bench_network(trial, WEFT_OCR_RECOGNIZER,
                         WEFT_SHAPE(LINES, COLOURS, LINE_HEIGHT, LINE_WIDTH));
}

/* Trains a small network to follow a sine, and prints the falling loss. */
#include <math.h>
#include <stdio.h>
#include <weft/weft.h>

enum {
    POINTS = 256,
    HIDDEN_WIDTH = 64,
    STEPS = 500,
    STEPS_PER_REPORT = 100
};

/* A mistake in here comes back from weft_trainer_create, with its line. */
static weft_tensor trace_loss(weft_graph *graph) {
    weft_tensor x = weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(POINTS, 1));
    weft_tensor y = weft_input(graph, "y", WEFT_F32, WEFT_SHAPE(POINTS, 1));
    weft_tensor hidden = weft_gelu(weft_linear(x, "hidden", HIDDEN_WIDTH, NULL));
    return weft_mse(weft_linear(hidden, "out", 1, NULL), y);
}

static weft_status fit(weft_trainer *trainer) {
    float x[POINTS], y[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i] = 6 * ((float)i / POINTS - 0.5f);
        y[i] = sinf(x[i]);
    }
    weft_program *program = weft_trainer_program(trainer);
    weft_status status = weft_program_set(program, "x", x, sizeof x);
    if (status == WEFT_OK)
        status = weft_program_set(program, "y", y, sizeof y);
    for (int step = 1; step <= STEPS && status == WEFT_OK; step++) {
        status = weft_trainer_step(trainer); /* queues the step, and does not wait */
        if (status != WEFT_OK || step % STEPS_PER_REPORT != 0)
            continue;
        weft_train_report report;
        status = weft_trainer_report(trainer, &report);
        if (status == WEFT_OK)
            printf("step %d: loss %.5f\n", step, report.loss);
    }
    return status;
}

int main(void) {
    weft_device *device = NULL;
    weft_model *model = NULL;
    weft_trainer *trainer = NULL;
    weft_status status = weft_device_open(NULL, &device);
    if (status == WEFT_OK)
        status = weft_model_create(device, NULL, &model);
    if (status == WEFT_OK) {
        weft_graph *graph = weft_graph_create(model);
        weft_train_options options = {.learning_rate = 1e-2};
        status = weft_trainer_create(trace_loss(graph), &options, &trainer);
        weft_graph_destroy(graph);
    }
    if (status == WEFT_OK)
        status = fit(trainer);
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    weft_trainer_destroy(trainer);
    weft_model_destroy(model);
    weft_device_close(device);
    return status == WEFT_OK ? 0 : 1;
}

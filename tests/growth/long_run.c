/* long_run KIND COUNT: repeats a job on the device. After each hundredth of the rounds it prints
 * the bytes of Weft's buffers and the number of pipelines compiled so far. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

enum {
    SAMPLES = 100,
    ROWS = 8,
    WIDTH = 16
};

static void sample(const weft_device *device, int round, int count) {
    if ((round + 1) % (count / SAMPLES) != 0)
        return;
    const weft_device_usage usage = weft_device_get_usage(device);
    printf("sample %" PRIu64 " %d\n", usage.bytes, usage.pipelines);
    fflush(stdout);
}

static fixture begin_training(weft_device *device, weft_trainer **trainer) {
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(ROWS, WIDTH));
    weft_tensor y = weft_dropout(weft_gelu(weft_linear(x, "in", WIDTH, NULL)), 0.1);
    assert_ok(weft_trainer_create(weft_mse(weft_linear(y, "out", WIDTH, NULL), x), NULL, trainer));
    return test;
}

static void take_step(weft_trainer *trainer, bool reports) {
    static const float x[ROWS * WIDTH] = {1, 2, 3};
    assert_ok(weft_program_set(weft_trainer_program(trainer), "x", x, sizeof x));
    assert_ok(weft_trainer_step(trainer));
    if (reports)
        assert_ok(weft_trainer_report(trainer, &(weft_train_report){0}));
}

static void take_steps(weft_device *device, int count) {
    const int steps_in_a_report = 10;
    weft_trainer *trainer;
    fixture test = begin_training(device, &trainer);
    for (int round = 0; round < count; round++) {
        take_step(trainer, (round + 1) % steps_in_a_report == 0);
        sample(device, round, count);
    }
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

static void make_trainers(weft_device *device, int count) {
    for (int round = 0; round < count; round++) {
        weft_trainer *trainer;
        fixture test = begin_training(device, &trainer);
        take_step(trainer, true);
        weft_trainer_destroy(trainer);
        end_fixture(&test);
        sample(device, round, count);
    }
}

/* Each program has its size in its source, and so a pipeline of its own. */
static void make_kernels(weft_device *device, int count) {
    for (int round = 0; round < count; round++) {
        fixture test = begin_fixture(device);
        weft_output(weft_arange(test.graph, round + 1), "y");
        const weft_compile_options options = {.fixed_sizes = true};
        assert_ok(weft_program_create(test.graph, &options, &test.program));
        run_fixture(&test);
        assert_ok(weft_device_wait(device));
        end_fixture(&test);
        sample(device, round, count);
    }
}

int main(int argc, char **argv) {
    const int count = argc == 3 ? atoi(argv[2]) : 0;
    if (count < SAMPLES)
        return EXIT_FAILURE;
    weft_device *device = open_device((weft_device_options){0});
    if (strcmp(argv[1], "steps") == 0)
        take_steps(device, count);
    else if (strcmp(argv[1], "trainers") == 0)
        make_trainers(device, count);
    else
        make_kernels(device, count);
    weft_device_close(device);
    return EXIT_SUCCESS;
}

/* Trains a small convolutional network to tell which way the stripes of a noisy image run, and
 * saves it. Then loads it into a new model, and tries that on images that it has not seen.
 * docs/walkthrough-c.md explains each step. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/io.h>
#include <weft/weft.h>

#define WEIGHTS "stripes.safetensors"

enum {
    BATCH = 32,
    SIDE = 12,
    CLASSES = 4,
    CHANNELS = 8,
    STEPS = 100
};

typedef struct batch {
    float images[BATCH][SIDE][SIDE];
    int32_t labels[BATCH];
} batch;

static float noise(void) {
    return (float)rand() / (float)RAND_MAX - 0.5f;
}

static void draw_stripes(batch *next) {
    const float half_turn = 3.14159265f;
    for (int i = 0; i < BATCH; i++) {
        next->labels[i] = rand() % CLASSES;
        float angle = half_turn * (float)next->labels[i] / CLASSES;
        float phase = 2 * half_turn * noise();
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                next->images[i][y][x] =
                    sinf((float)x * cosf(angle) + (float)y * sinf(angle) + phase) + noise();
    }
}

static weft_tensor trace_logits(weft_graph *graph, bool training) {
    weft_tensor x = weft_input(graph, "images", WEFT_F32, WEFT_SHAPE(BATCH, 1, SIDE, SIDE));
    x = weft_conv(x, "conv1", CHANNELS, WEFT_SHAPE(3), NULL, NULL);
    x = weft_max_pool(weft_relu(weft_batch_norm(x, "norm", training, NULL)), WEFT_SHAPE(2), NULL);
    x = weft_relu(weft_conv(x, "conv2", CHANNELS, WEFT_SHAPE(2), NULL, NULL));
    return weft_linear(weft_mean(x, WEFT_AXES(2, 3), false), "out", CLASSES, NULL);
}

static weft_status train(weft_model *model) {
    weft_graph *graph = weft_graph_create(model);
    weft_tensor labels = weft_input(graph, "labels", WEFT_I32, WEFT_SHAPE(BATCH));
    weft_tensor loss = weft_cross_entropy(trace_logits(graph, true), labels, NULL);
    weft_trainer *trainer;
    weft_status status =
        weft_trainer_create(loss, &(weft_train_options){.learning_rate = 1e-2}, &trainer);
    weft_graph_destroy(graph);
    weft_program *program = weft_trainer_program(trainer);
    for (int step = 0; step < STEPS && status == WEFT_OK; step++) {
        batch next;
        draw_stripes(&next);
        status = weft_program_set(program, "images", next.images, sizeof next.images);
        if (status == WEFT_OK)
            status = weft_program_set(program, "labels", next.labels, sizeof next.labels);
        if (status == WEFT_OK)
            status = weft_trainer_step(trainer);
    }
    weft_trainer_destroy(trainer);
    return status == WEFT_OK ? weft_checkpoint_store(model, NULL, WEIGHTS) : status;
}

/* A graph of the model must have declared the parameters first. */
static weft_status load_weights(weft_model *model) {
    weft_safetensors *file = NULL;
    weft_status status = weft_safetensors_load(WEIGHTS, &file);
    if (status == WEFT_OK)
        status = weft_state_dict_load(model, file, NULL);
    weft_safetensors_close(file);
    return status;
}

static weft_status evaluate(weft_model *model) {
    weft_graph *graph = weft_graph_create(model);
    weft_output(weft_argmax(trace_logits(graph, false), 1, false), "guesses");
    weft_program *program;
    weft_status status = weft_program_create(graph, NULL, &program);
    weft_graph_destroy(graph);
    if (status == WEFT_OK)
        status = load_weights(model);
    batch unseen;
    draw_stripes(&unseen);
    int32_t guesses[BATCH];
    if (status == WEFT_OK)
        status = weft_program_set(program, "images", unseen.images, sizeof unseen.images);
    if (status == WEFT_OK)
        status = weft_program_run(program);
    if (status == WEFT_OK)
        status = weft_program_read(program, "guesses", guesses, sizeof guesses);
    if (status == WEFT_OK) {
        int right = 0;
        for (int i = 0; i < BATCH; i++)
            right += guesses[i] == unseen.labels[i];
        printf("%d of %d new images are classified correctly\n", right, BATCH);
    }
    weft_program_destroy(program);
    return status;
}

int main(void) {
    weft_device *device = NULL;
    weft_model *model = NULL, *loaded = NULL;
    weft_status status = weft_device_open(NULL, &device);
    if (status == WEFT_OK)
        status = weft_model_create(device, NULL, &model);
    if (status == WEFT_OK)
        status = train(model);
    if (status == WEFT_OK)
        status = weft_model_create(device, NULL, &loaded);
    if (status == WEFT_OK)
        status = evaluate(loaded);
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    weft_model_destroy(loaded);
    weft_model_destroy(model);
    weft_device_close(device);
    return status == WEFT_OK ? 0 : 1;
}

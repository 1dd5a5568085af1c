/* A training step of ResNet-18 with AdamW, on one batch that stays on the device. The parameters
 * have torchvision's names. */
#include <math.h>

#include "base/random.h"
#include "bench/workloads.h"
#include "weft/weft.h"

enum {
    BATCH = 64,
    COLOURS = 3,
    SIDE = 224,
    CLASSES = 1000,
    STEM_KERNEL = 7,
    STEM_CHANNELS = 64,
    STAGES = 4,
    BLOCKS_IN_A_STAGE = 2
};

typedef struct conv_shape {
    int64_t channels, kernel, stride;
} conv_shape;

static weft_tensor conv_and_norm(weft_tensor x, const char *conv, const char *norm,
                                 conv_shape shape) {
    weft_conv_options options = {.stride = WEFT_SHAPE(shape.stride),
                                 .padding = WEFT_SHAPE(shape.kernel / 2)};
    x = weft_conv(x, conv, shape.channels, WEFT_SHAPE(shape.kernel), &options,
                  &(weft_linear_options){.no_bias = true});
    return weft_batch_norm(x, norm, true, NULL);
}

static weft_tensor block(weft_tensor x, int64_t channels) {
    int64_t stride = channels > weft_dim(x, 1) ? 2 : 1;
    weft_tensor y = weft_relu(conv_and_norm(x, "conv1", "bn1", (conv_shape){channels, 3, stride}));
    y = conv_and_norm(y, "conv2", "bn2", (conv_shape){channels, 3, 1});
    if (stride > 1)
        x = conv_and_norm(x, "downsample.0", "downsample.1", (conv_shape){channels, 1, stride});
    return weft_relu(weft_add(x, y));
}

static weft_tensor trace_loss(weft_graph *graph) {
    static const char *const stages[STAGES] = {"layer1", "layer2", "layer3", "layer4"};
    weft_tensor x = weft_input(graph, "images", WEFT_F32, WEFT_SHAPE(BATCH, COLOURS, SIDE, SIDE));
    x = weft_relu(conv_and_norm(x, "conv1", "bn1", (conv_shape){STEM_CHANNELS, STEM_KERNEL, 2}));
    x = weft_max_pool(x, WEFT_SHAPE(3),
                      &(weft_pool_options){.stride = WEFT_SHAPE(2), .padding = WEFT_SHAPE(1)});
    for (int stage = 0; stage < STAGES; stage++) {
        for (int i = 0; i < BLOCKS_IN_A_STAGE; i++) {
            weft_scope_begin(graph, stages[stage], i);
            x = block(x, (int64_t)STEM_CHANNELS << stage);
            weft_scope_end(graph);
        }
    }
    weft_tensor logits = weft_linear(weft_mean(x, WEFT_AXES(2, 3), false), "fc", CLASSES, NULL);
    return weft_cross_entropy(logits, weft_input(graph, "labels", WEFT_I32, WEFT_SHAPE(BATCH)),
                              NULL);
}

static weft_status set_batch(wf_arena *arena, weft_program *program) {
    size_t count = (size_t)BATCH * COLOURS * SIDE * SIDE;
    float *images = WF_NEW(arena, float, count);
    if (!images)
        return wf_fail_memory();
    wf_random random = {0};
    for (size_t i = 0; i < count; i++)
        images[i] = (float)(2 * wf_random_uniform(&random) - 1);
    int32_t labels[BATCH];
    for (int i = 0; i < BATCH; i++)
        labels[i] = (int32_t)wf_random_below(&random, CLASSES);
    WF_TRY(weft_program_set(program, "images", images, count * sizeof *images));
    return weft_program_set(program, "labels", labels, sizeof labels);
}

static weft_status queue_step(void *trainer) {
    return weft_trainer_step(trainer);
}

static weft_status measure(cli_trial *trial, weft_trainer *trainer) {
    WF_TRY(set_batch(&trial->arena, weft_trainer_program(trainer)));
    return cli_time_training(trial, trainer, CLASSES, queue_step, trainer);
}

weft_status cli_bench_resnet(cli_trial *trial) {
    weft_model *model;
    WF_TRY(weft_model_create(trial->device, NULL, &model));
    weft_graph *graph = weft_graph_create(model);
    weft_trainer *trainer;
    weft_status status = weft_trainer_create(
        trace_loss(graph), &(weft_train_options){.compile = {true, .precision = trial->precision}},
        &trainer);
    weft_graph_destroy(graph);
    trial->work = BATCH;
    if (status == WEFT_OK)
        status = measure(trial, trainer);
    weft_trainer_destroy(trainer);
    weft_model_destroy(model);
    return status;
}

/* For test_training.py: train_from_files MODEL RECIPE STEPS loads weights.safetensors, trains on
 * x.npy and y.npy, prints each step's loss and rate, and stores trained.safetensors. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "support/support.h"
#include "weft/io.h"

enum {
    WIDTH = 16,
    HEADS = 4,
    CLASSES = 7,
    PADDING = 0
};

static const struct {
    const char *name;
    weft_train_options options;
} recipes[] = {
    {"adamw",
     {WEFT_ADAMW, 0.01, .weight_decay = 0.1, .clip_norm = 0.2,
      .schedule = {WEFT_SCHEDULE_COSINE, 3, 20, 0.001}}},
    {"adam",
     {WEFT_ADAM, 0.01, 0.8, 0.95, .weight_decay = 0.1,
      .schedule = {WEFT_SCHEDULE_LINEAR, 3, 15, 0.001}}},
    {"sgd", {WEFT_SGD, 0.1}},
    {"momentum",
     {WEFT_SGD, 0.1, .momentum = 0.9, .weight_decay = 0.1,
      .schedule = {WEFT_SCHEDULE_STEP, 3, .drop_steps = 6}}},
    {"nesterov",
     {WEFT_SGD, 0.1, .momentum = 0.8, .nesterov = true, .weight_decay = 0.1,
      .schedule = {WEFT_SCHEDULE_STEP, .drop_steps = 7, .drop_factor = 0.5}}},
};

static weft_tensor perceptron(weft_tensor tokens) {
    return weft_tanh(weft_embedding(tokens, "tokens", CLASSES, WIDTH, NULL));
}

/* Grouped causal attention with RoPE, and then PyTorch's own layer across to the embeddings. */
static weft_tensor transformer(weft_tensor tokens) {
    weft_tensor embedded = weft_embedding(tokens, "tokens", CLASSES, WIDTH, NULL);
    weft_multi_head_options own = {.causal = true,
                                   .key_heads = HEADS / 2,
                                   .rope = &(weft_rope_options){0},
                                   .no_bias = true,
                                   .names.out = "o"};
    weft_scope_begin(weft_graph_of(tokens), "layers", 0);
    weft_tensor x = weft_rms_norm(embedded, "norm", NULL);
    x = weft_add(embedded, weft_multi_head_attention(x, "attn", HEADS, &own));
    weft_scope_end(weft_graph_of(tokens));

    weft_tensor is_real = weft_not_equal(tokens, weft_full_like(tokens, PADDING));
    weft_multi_head_options across = {
        .source = embedded,
        .mask = weft_reshape(is_real, WEFT_SHAPE(-1, 1, 1, weft_dim(tokens, 1))),
        .packed = true,
        .capture = "attention"};
    return weft_multi_head_attention(weft_layer_norm(x, "norm", NULL), "across", HEADS, &across);
}

static void set_input(weft_program *program, const char *name, const weft_npy *file) {
    const weft_stored_tensor *tensor = weft_npy_tensor(file);
    size_t size = (size_t)weft_shape_count(tensor->shape) * sizeof(int32_t);
    void *values = malloc(size);
    assert_ok(weft_stored_convert(tensor, "I32", values, size));
    assert_ok(weft_program_set(program, name, values, size));
    free(values);
}

static void store_attention(weft_program *program, weft_shape tokens) {
    weft_shape shape = WEFT_SHAPE(tokens.dims[0], HEADS, tokens.dims[1], tokens.dims[1]);
    size_t size = (size_t)weft_shape_count(shape) * sizeof(float);
    void *values = malloc(size);
    assert_ok(weft_program_read(program, "attention", values, size));
    assert_ok(weft_npy_store(&(weft_stored_tensor){NULL, "F32", shape, values, size}, NULL,
                             "attention.npy"));
    free(values);
}

static void train(weft_trainer *trainer, long steps) {
    for (long step = 0; step < steps; step++) {
        weft_train_report report;
        assert_ok(weft_trainer_step(trainer));
        assert_ok(weft_trainer_report(trainer, &report));
        printf("%.9g %.17g\n", report.loss, report.learning_rate);
    }
}

int main(int argc, char **argv) {
    const weft_train_options *options = NULL;
    for (size_t i = 0; i < WF_COUNT(recipes) && argc == 4; i++)
        if (strcmp(recipes[i].name, argv[2]) == 0)
            options = &recipes[i].options;
    if (!options)
        return EXIT_FAILURE;
    weft_npy *x, *y;
    weft_safetensors *weights;
    assert_ok(weft_npy_load("x.npy", &x));
    assert_ok(weft_npy_load("y.npy", &y));
    assert_ok(weft_safetensors_load("weights.safetensors", &weights));

    weft_device *device = open_device((weft_device_options){0});
    fixture test = begin_fixture(device);
    bool has_attention = strcmp(argv[1], "transformer") == 0;
    weft_shape shape = weft_npy_tensor(x)->shape;
    weft_tensor tokens = weft_input(test.graph, "x", WEFT_I32, shape);
    weft_tensor hidden = has_attention ? transformer(tokens) : perceptron(tokens);
    weft_tensor loss = weft_cross_entropy(weft_linear(hidden, "head", CLASSES, NULL),
                                          weft_input(test.graph, "y", WEFT_I32, shape), NULL);
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(loss, options, &trainer));
    if (weft_safetensors_metadata(weights, "weft.step"))
        assert_ok(weft_checkpoint_load(test.model, trainer, weights));
    else
        assert_ok(weft_state_dict_load(test.model, weights, NULL));
    set_input(weft_trainer_program(trainer), "x", x);
    set_input(weft_trainer_program(trainer), "y", y);
    train(trainer, strtol(argv[3], NULL, 0));
    if (has_attention)
        store_attention(weft_trainer_program(trainer), shape);
    assert_ok(weft_checkpoint_store(test.model, &(weft_checkpoint_options){trainer},
                                    "trained.safetensors"));

    weft_trainer_destroy(trainer);
    end_fixture(&test);
    weft_device_close(device);
    weft_safetensors_close(weights);
    weft_npy_close(x);
    weft_npy_close(y);
    return EXIT_SUCCESS;
}

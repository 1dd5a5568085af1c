/* graphs KIND SIZE: traces and plans a graph of that kind, on a stack of 256 KiB and with no
 * device, and prints the bytes of its buffers. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "lm/model/decoder.h"
#include "train/trainer.h"
#include "weft/weft.h"

enum {
    STACK_BYTES = 256 * 1024,
    WIDTH = 64,
    PIECE_BYTES = 4096
};

typedef struct label {
    char text[32];
} label;

static label numbered(const char *prefix, int number) {
    label result;
    snprintf(result.text, sizeof result.text, "%s%d", prefix, number);
    return result;
}

static weft_tensor parameter(weft_graph *graph, int number) {
    return weft_parameter(graph, numbered("p", number).text, WEFT_SHAPE(WIDTH), NULL);
}

static weft_tensor total(weft_tensor x) {
    return weft_sum(x, WEFT_ALL_AXES, false);
}

static weft_tensor trace_decoder(weft_graph *graph, int layers, bool recompute) {
    const weft_lm_config config =
        wf_config_with_defaults(&(weft_lm_config){1024, 256, layers, 4, 256, .bias = true});
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(8, config.context));
    const wf_decoder_options options = {{.dropout = 0.1, .recompute = recompute}};
    weft_tensor logits = wf_decoder_head(&config, wf_decoder_body(&config, tokens, &options));
    return weft_cross_entropy(logits, tokens, NULL);
}

/* Each gives a loss to train, or NULL if it made outputs. */
typedef weft_tensor tracer(weft_graph *graph, int size);

static weft_tensor decoder(weft_graph *graph, int size) {
    return trace_decoder(graph, size, false);
}

static weft_tensor recomputed(weft_graph *graph, int size) {
    return trace_decoder(graph, size, true);
}

static weft_tensor chain(weft_graph *graph, int size) {
    weft_tensor x = parameter(graph, 0);
    for (int i = 0; i < size; i++)
        x = weft_tanh(weft_flip(x, 0));
    return total(x);
}

static weft_tensor fan(weft_graph *graph, int size) {
    weft_tensor x = parameter(graph, 0);
    weft_tensor *branches = calloc((size_t)size, sizeof(weft_tensor));
    for (int i = 0; branches && i < size; i++)
        branches[i] = weft_softmax(weft_mul_scalar(x, i + 2), 0);
    weft_tensor all = weft_stack(branches, size, 0);
    free(branches);
    return total(weft_square(all));
}

static weft_tensor parameters(weft_graph *graph, int size) {
    weft_tensor x = parameter(graph, 0);
    for (int i = 1; i < size; i++)
        x = weft_add(x, parameter(graph, i));
    return total(weft_square(x));
}

static weft_tensor ports(weft_graph *graph, int size) {
    for (int i = 0; i < size; i++)
        weft_output(weft_neg(weft_input(graph, numbered("x", i).text, WEFT_F32, WEFT_SHAPE(WIDTH))),
                    numbered("y", i).text);
    return NULL;
}

static weft_tensor frozen(weft_graph *graph, int size) {
    static const float values[WIDTH];
    weft_tensor x = weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(WIDTH));
    for (int i = 0; i < size; i++)
        x = weft_add(x, weft_exp(weft_frozen(graph, numbered("w", i).text, WEFT_F32,
                                             WEFT_SHAPE(WIDTH), values)));
    weft_output(x, "y");
    return NULL;
}

/* The host works out a chain of ops on a weight of 4 MB. */
static weft_tensor folded(weft_graph *graph, int size) {
    static float values[1 << 20];
    const weft_shape shape = WEFT_SHAPE(WF_COUNT(values));
    weft_tensor x = weft_frozen(graph, "w", WEFT_F32, shape, values);
    for (int i = 0; i < size; i++)
        x = weft_neg(weft_flip(x, 0));
    weft_output(weft_add(x, weft_input(graph, "x", WEFT_F32, shape)), "y");
    return NULL;
}

/* One result reads every piece of its input. */
static weft_tensor pieces(weft_graph *graph, int size) {
    const int64_t count = (int64_t)size * PIECE_BYTES / (int64_t)sizeof(float);
    weft_output(total(weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(count))), "y");
    return NULL;
}

#define KIND(name) {#name, name}
static const struct {
    const char *name;
    tracer *trace;
} kinds[] = {KIND(decoder), KIND(recomputed), KIND(chain),  KIND(fan),   KIND(parameters),
             KIND(ports),   KIND(frozen),     KIND(folded), KIND(pieces)};

typedef struct job {
    tracer *trace;
    int size;
    weft_status status;
} job;

static void *work(void *argument) {
    job *self = argument;
    const weft_device_info target = {.kind = WEFT_DEVICE_DISCRETE,
                                     .features = WEFT_FEATURE_SUBGROUPS,
                                     .max_binding_bytes = self->trace == pieces ? PIECE_BYTES : 0};
    weft_model *model = NULL;
    weft_model_create(NULL, NULL, &model);
    weft_graph *graph = weft_graph_create(model);
    weft_tensor loss = self->trace(graph, self->size);
    wf_phase_plans plans = {0};
    self->status =
        loss ? wf_trainer_plan(loss, &(weft_train_options){.clip_norm = 1}, &target, &plans)
             : weft_plan_create(graph, &target, NULL, &plans.gradient);
    if (self->status == WEFT_OK)
        printf("%" PRIu64 "\n", weft_plan_memory(plans.gradient) + weft_plan_memory(plans.update));
    else
        puts(weft_last_error());
    weft_plan_destroy(plans.gradient);
    weft_plan_destroy(plans.update);
    weft_graph_destroy(graph);
    weft_model_destroy(model);
    return NULL;
}

int main(int count, char **arguments) {
    job self = {.status = WEFT_ERROR_ARGUMENT};
    for (size_t i = 0; i < WF_COUNT(kinds) && count == 3; i++)
        if (strcmp(arguments[1], kinds[i].name) == 0)
            self.trace = kinds[i].trace;
    if (!self.trace)
        return EXIT_FAILURE;
    self.size = atoi(arguments[2]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, &self) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    /* The libraries' destructors would page in a megabyte, which only a small run's peak shows. */
    fflush(stdout);
    _Exit(self.status == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE);
}

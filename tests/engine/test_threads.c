/* Threads that each have their own objects work at once, and give the bits of one thread alone. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <stdio.h>

#include "base/error.h"
#include "support/support.h"

enum {
    THREADS = 2,
    STEPS = 50,
    WIDTH = 8
};

typedef struct worker {
    uint64_t seed;
    pthread_barrier_t *meeting; /* NULL if it works alone */
    weft_device *device;
    weft_model *model;
    weft_graph *graph;
    weft_trainer *trainer;
    weft_status status;
    float weights[WIDTH * WIDTH];
    char message[WF_MESSAGE_SIZE];
} worker;

static void meet(const worker *self) {
    if (self->meeting)
        pthread_barrier_wait(self->meeting);
}

static weft_status prepare(worker *self) {
    WF_TRY(weft_device_open(NULL, &self->device));
    WF_TRY(weft_model_create(self->device, &(weft_model_options){self->seed}, &self->model));
    self->graph = weft_graph_create(self->model);
    weft_tensor x = weft_random_uniform(self->graph, WEFT_SHAPE(WIDTH, WIDTH));
    weft_tensor y = weft_linear(x, "layer", WIDTH, &(weft_linear_options){.no_bias = true});
    return weft_trainer_create(weft_mse(y, x), NULL, &self->trainer);
}

static weft_status train(worker *self) {
    for (int step = 0; step < STEPS; step++)
        WF_TRY(weft_trainer_step(self->trainer));
    return weft_model_read(self->model, "layer.weight", self->weights, sizeof self->weights);
}

static void *work(void *argument) {
    worker *self = argument;
    meet(self);
    self->status = prepare(self);
    meet(self);
    if (self->status == WEFT_OK)
        self->status = train(self);
    /* Each makes a mistake of its own, and reads the message once all have. */
    if (self->status == WEFT_OK)
        weft_model_read(self->model, (char[]){(char)('a' + self->seed), 0}, NULL, 0);
    meet(self);
    snprintf(self->message, sizeof self->message, "%s", weft_last_error());
    weft_trainer_destroy(self->trainer);
    weft_graph_destroy(self->graph);
    weft_model_destroy(self->model);
    weft_device_close(self->device);
    return NULL;
}

static void threads_give_the_bits_of_one(void **state) {
    (void)state;
    pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, NULL, THREADS);
    worker together[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        together[i] = (worker){(uint64_t)i, &meeting};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &together[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&meeting);
    for (int i = 0; i < THREADS; i++) {
        worker alone = {(uint64_t)i};
        work(&alone);
        assert_string_equal(together[i].message, alone.message);
        assert_int_equal(together[i].status, WEFT_OK);
        assert_memory_equal(together[i].weights, alone.weights, sizeof alone.weights);
    }
    assert_string_not_equal(together[0].message, together[1].message);
    assert_memory_not_equal(together[0].weights, together[1].weights, sizeof together[0].weights);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_give_the_bits_of_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

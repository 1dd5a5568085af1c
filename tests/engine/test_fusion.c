/* Seeded random graphs, with views, state and gradients, give the same results fused, unfused, and
 * cut into pieces. An argument sets how many graphs there are. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "device/device.h"
#include "support/support.h"

enum {
    OPS = 22,
    STATES = 2,
    OUTPUTS = 4,
    ELEMENTS = 72, /* of every tensor in the pool, so that any two combine after a reshape */
    RUNS = 2,
    SMALL_BINDING = 200
};

static int graph_count = 8;

typedef struct builder {
    weft_graph *graph;
    wf_random random;
    weft_tensor pool[1 + STATES + OPS];
    int count;
    weft_tensor states[STATES];
} builder;

static int below(builder *self, int bound) {
    return (int)wf_random_below(&self->random, (uint64_t)bound);
}

/* Recent tensors are the likeliest, which makes chains. */
static weft_tensor pick(builder *self, weft_shape shape) {
    int back = below(self, below(self, 2) && self->count > 2 ? 2 : self->count);
    return weft_reshape(self->pool[self->count - 1 - back], shape);
}

static weft_tensor random_op(builder *self) {
    static const int64_t sides[] = {3, 4, 6, 8, 9, 12};
    int64_t rows = sides[below(self, 6)];
    weft_shape shape = WEFT_SHAPE(rows, ELEMENTS / rows);
    weft_tensor a = pick(self, shape);
    weft_tensor b = pick(self, shape);
    int axis = below(self, 2);
    switch (below(self, 14)) {
    case 0:
        return weft_tanh(a);
    case 1:
        return weft_sub(a, weft_mul_scalar(b, 0.5));
    case 2:
        return weft_mul(a, weft_sigmoid(b));
    case 3:
        return weft_transpose(a, 0, 1);
    case 4:
        return weft_slice(a, axis, -1, INT64_MIN, -1);
    case 5:
        return weft_add(a, weft_mean(b, WEFT_AXES(axis), true));
    case 6:
        return weft_softmax(a, axis);
    case 7:
        return weft_standardize(a, 0.5);
    case 8:
        return weft_matmul(weft_softmax(weft_matmul(a, weft_transpose(b, 0, 1)), 1), b);
    case 9:
        return weft_concat(
            (weft_tensor[]){weft_slice(a, axis, 2, INT64_MAX, 1), weft_slice(b, axis, 0, 2, 1)}, 2,
            axis);
    case 10: {
        weft_tensor order = weft_arange(self->graph, weft_dim(a, axis));
        return weft_gather(a, axis, weft_div(order, weft_full_like(order, 2)));
    }
    case 11:
        return weft_dropout(a, 0.25);
    default:
        self->states[axis] = weft_assign(self->states[axis], weft_reshape(a, WEFT_SHAPE(ELEMENTS)));
        return self->states[axis];
    }
}

static void trace(weft_graph *graph, uint64_t seed) {
    const weft_init normal = {WEFT_INIT_NORMAL, 1};
    builder self = {graph, wf_random_stream(seed, 0)};
    weft_tensor parameter = weft_parameter(graph, "parameter", WEFT_SHAPE(ELEMENTS), &normal);
    for (int i = 0; i < STATES; i++)
        self.pool[self.count++] = self.states[i] =
            weft_state(graph, i ? "second" : "first", WEFT_F32, WEFT_SHAPE(ELEMENTS), &normal);
    self.pool[self.count++] = parameter;
    for (int i = 0; i < OPS; i++) {
        weft_tensor next = random_op(&self);
        self.pool[self.count++] = next;
    }
    weft_tensor outputs[OUTPUTS] = {weft_reshape(self.pool[self.count - 1], WEFT_SHAPE(ELEMENTS))};
    for (int i = 1; i < OUTPUTS - 1; i++)
        outputs[i] = pick(&self, WEFT_SHAPE(ELEMENTS));
    weft_tensor loss = weft_sum(weft_mul(outputs[0], outputs[1]), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(loss, &parameter, 1, &outputs[OUTPUTS - 1]));
    for (int i = 0; i < OUTPUTS; i++)
        weft_output(outputs[i], (char[]){(char)('a' + i), 0});
}

typedef struct outcome {
    float values[OUTPUTS + STATES][ELEMENTS];
    int steps;
} outcome;

static outcome run(weft_device *device, uint64_t seed, bool no_fusion) {
    fixture test = begin_fixture(device);
    trace(test.graph, seed);
    assert_ok(weft_program_create(test.graph, &(weft_compile_options){.no_fusion = no_fusion},
                                  &test.program));
    for (int i = 0; i < RUNS; i++)
        run_fixture(&test);
    outcome result = {.steps = weft_plan_step_count(weft_program_plan(test.program))};
    const size_t size = sizeof result.values[0];
    for (int i = 0; i < OUTPUTS; i++)
        assert_ok(
            weft_program_read(test.program, (char[]){(char)('a' + i), 0}, result.values[i], size));
    for (int i = 0; i < STATES; i++)
        assert_ok(
            weft_model_read(test.model, i ? "second" : "first", result.values[OUTPUTS + i], size));
    end_fixture(&test);
    return result;
}

/* A driver may contract a fused multiply and add, and pieces are summed in another order. */
static void expect_same(const outcome *found, const outcome *expected, int seed, const char *how) {
    for (int i = 0; i < OUTPUTS + STATES; i++) {
        double largest = 1;
        for (int j = 0; j < ELEMENTS; j++)
            largest = fmax(largest, fabsf(expected->values[i][j]));
        for (int j = 0; j < ELEMENTS; j++)
            if (!(fabsf(found->values[i][j] - expected->values[i][j]) <= 1e-5 * largest))
                fail_with("graph %d, %s: tensor %d has %.9g at %d, not %.9g", seed, how, i,
                          found->values[i][j], j, expected->values[i][j]);
    }
}

static void fusion_and_splitting_change_no_result(void **state) {
    weft_device *device = *state;
    const wf_target target = device->target;
    for (int seed = 0; seed < graph_count; seed++) {
        outcome unfused = run(device, (uint64_t)seed, true);
        outcome fused = run(device, (uint64_t)seed, false);
        expect_same(&fused, &unfused, seed, "fused");
        assert_true(fused.steps < unfused.steps);
        if (seed % 2 == 0)
            continue;
        device->target.max_binding_bytes = SMALL_BINDING;
        outcome split = run(device, (uint64_t)seed, false);
        device->target = target;
        expect_same(&split, &unfused, seed, "split");
    }
}

int main(int argc, char **argv) {
    if (argc > 1)
        graph_count = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(fusion_and_splitting_change_no_result)};
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

#include "support/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OUTPUTS = 8
};

typedef struct outcome {
    int count;
    int64_t sizes[MOST_OUTPUTS];
    float *values[MOST_OUTPUTS];
    int steps;
    bool has_sign;
} outcome;

weft_tensor normal(weft_graph *graph, const char *name, weft_shape shape) {
    return weft_parameter(graph, name, shape, &(weft_init){WEFT_INIT_NORMAL, 1});
}

static outcome run(weft_device *device, trial given, const char *sign) {
    const wf_target own = device->target;
    device->target = given.how.target;
    fixture test = begin_fixture(device);
    weft_tensor outputs[MOST_OUTPUTS];
    weft_tensor sources[MOST_OUTPUTS];
    outcome found = {1 + given.trace(test.graph, given.user, &outputs[0], sources)};
    weft_tensor weights = normal(test.graph, "weighting", weft_shape_of(outputs[0]));
    weft_tensor loss = weft_sum(weft_mul(outputs[0], weights), WEFT_ALL_AXES, false);
    assert_ok(weft_gradients(loss, sources, found.count - 1, &outputs[1]));
    for (int i = 0; i < found.count; i++)
        weft_output(outputs[i], (char[]){(char)('a' + i), 0});
    assert_ok(weft_program_create(test.graph, &given.how.options, &test.program));
    run_fixture(&test);
    for (int i = 0; i < found.count; i++) {
        found.sizes[i] = weft_shape_count(weft_shape_of(outputs[i]));
        size_t bytes = (size_t)found.sizes[i] * sizeof(float);
        found.values[i] = malloc(bytes);
        assert_ok(
            weft_program_read(test.program, (char[]){(char)('a' + i), 0}, found.values[i], bytes));
    }
    const weft_plan *plan = weft_program_plan(test.program);
    found.steps = weft_plan_step_count(plan);
    for (int i = 0; i < found.steps && sign; i++)
        found.has_sign = found.has_sign || strstr(weft_plan_get_step(plan, i)->wgsl, sign);
    end_fixture(&test);
    device->target = own;
    return found;
}

void expect_agreement(weft_device *device, trial fast, trial plain, const char *sign,
                      double tolerance) {
    outcome found = run(device, fast, sign);
    outcome expected = run(device, plain, sign);
    assert_true(sign ? found.has_sign && !expected.has_sign : found.steps != expected.steps);
    for (int i = 0; i < found.count; i++) {
        double largest = 0;
        for (int64_t j = 0; j < found.sizes[i]; j++)
            largest = fmax(largest, fabsf(expected.values[i][j]));
        assert_true(largest > 0);
        for (int64_t j = 0; j < found.sizes[i]; j++)
            if (!(fabsf(found.values[i][j] - expected.values[i][j]) <= tolerance * largest))
                fail_with("output %d has %.9g at %lld, not %.9g; its largest is %g", i,
                          found.values[i][j], (long long)j, expected.values[i][j], largest);
        free(found.values[i]);
        free(expected.values[i]);
    }
}

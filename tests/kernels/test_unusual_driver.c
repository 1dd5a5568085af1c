/* Kernels on a driver that takes two freedoms which WGSL gives it and lavapipe does not use: its
 * subgroups are not runs of local_invocation_index, and its f16 saturates. Each shader is rewritten
 * on its way to the backend so that it behaves like that. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/backend.h"
#include "support/compare.h"

static const struct {
    const char *usual, *unusual;
} rewrites[] = {
    {"@builtin(local_invocation_index) thread: u32) {",
     "@builtin(local_invocation_index) place: u32) { let thread = interleaved(place);"},
    {"unpack2x16float(", "unpack2x16float("},
    {"pack2x16float(", "pack_saturated("},
};

static const char functions[] = "fn interleaved(i: u32) -> u32 { return i %% 2 * %ldu + i / 2; }\n"
                                "fn pack_saturated(x: vec2f) -> u32 {\n"
                                "    return pack2x16float(clamp(x, vec2f(-65504), vec2f(65504)));\n"
                                "}\n";

static void rewrite(const char *wgsl, wf_text *text) {
    long threads = strtol(strchr(strstr(wgsl, "@workgroup_size"), '(') + 1, NULL, 10);
    while (*wgsl) {
        size_t i = 0;
        while (i < WF_COUNT(rewrites) &&
               strncmp(wgsl, rewrites[i].usual, strlen(rewrites[i].usual)) != 0)
            i++;
        if (i == WF_COUNT(rewrites)) {
            wf_text_append(text, wgsl++, 1);
        } else {
            wf_text_printf(text, "%s", rewrites[i].unusual);
            wgsl += strlen(rewrites[i].usual);
        }
    }
    wf_text_printf(text, functions, (threads + 1) / 2);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
weft_status __real_wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                                      wf_pipeline **pipelines);
weft_status __wrap_wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                                      wf_pipeline **pipelines);

weft_status __wrap_wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                                      wf_pipeline **pipelines) {
    for (int i = 0; i < count; i++) {
        wf_text text = {0};
        wf_shader shader = shaders[i];
        rewrite(shader.wgsl, &text);
        shader.wgsl = wf_text_string(&text);
        assert_ok(__real_wf_backend_compile(backend, &shader, 1, &pipelines[i]));
        wf_text_free(&text);
    }
    return WEFT_OK;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Several rows share a workgroup, and each is summed by shuffles within a subgroup. */
static void subgroups_sum_their_own_rows(void **state) {
    enum {
        ROWS = 64,
        LENGTH = 128
    };
    weft_device *device = *state;
    assert_true(device->target.features & WEFT_FEATURE_SUBGROUPS);
    device->target.device_class = WF_CLASS_DISCRETE;
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(ROWS, LENGTH));
    weft_output(weft_sum(x, WEFT_AXES(1), false), "sums");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    assert_non_null(
        strstr(weft_plan_get_step(weft_program_plan(test.program), 0)->wgsl, "subgroupShuffle"));

    static float values[ROWS * LENGTH];
    float sums[ROWS] = {0};
    for (int i = 0; i < ROWS * LENGTH; i++) {
        values[i] = (float)i;
        sums[i / LENGTH] += values[i];
    }
    assert_ok(weft_program_set(test.program, "x", values, sizeof values));
    run_fixture(&test);
    expect_floats(test.program, "sums", sums, ROWS, 0);
    end_fixture(&test);
}

/* The gradient of the hidden layer is 4 times the first loss scale, 2^16, which f16 cannot hold. */
static void an_overflow_of_f16_skips_the_update(void **state) {
    weft_device *device = *state;
    device->target.features &= ~(uint32_t)WEFT_FEATURE_F16;
    fixture test = begin_fixture(device);
    const weft_init ones = {WEFT_INIT_CONSTANT, 1};
    weft_tensor x = weft_full(test.graph, WEFT_F32, WEFT_SHAPE(8, 8), 0.5);
    weft_tensor hidden = weft_matmul(x, weft_parameter(test.graph, "w", WEFT_SHAPE(8, 8), &ones));
    const weft_train_options options = {WEFT_SGD, 1.0 / 64,
                                        .compile.precision = WEFT_PRECISION_MIXED_F16};
    weft_trainer *trainer;
    assert_ok(weft_trainer_create(weft_sum(weft_matmul(hidden, x), WEFT_ALL_AXES, false), &options,
                                  &trainer));
    weft_train_report report;
    assert_ok(weft_trainer_step(trainer));
    assert_ok(weft_trainer_report(trainer, &report));
    assert_true(report.skipped);
    weft_trainer_destroy(trainer);
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subgroups_sum_their_own_rows),
        cmocka_unit_test(an_overflow_of_f16_skips_the_update),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

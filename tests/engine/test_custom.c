/* A user's own kernels. */
#include <string.h>

#include "support/support.h"

static const char powers[] = "@group(0) @binding(0) var<storage, read> x: array<f32>;\n"
                             "@group(0) @binding(1) var<uniform> scale: f32;\n"
                             "@group(0) @binding(2) var<storage, read_write> cubes: array<f32>;\n"
                             "@group(0) @binding(3) var<storage, read_write> count: i32;\n"
                             "@compute @workgroup_size(8)\n"
                             "fn cube(@builtin(global_invocation_id) id: vec3u) {\n"
                             "    if id.x >= arrayLength(&x) { return; }\n"
                             "    cubes[id.x] = scale * x[id.x] * x[id.x] * x[id.x];\n"
                             "    if id.x == 0 { count = i32(arrayLength(&x)); }\n"
                             "}\n";

static weft_tensor cube_gradient(const weft_tensor *inputs, weft_tensor result,
                                 weft_tensor upstream, int index, void *user) {
    (void)result;
    (void)user;
    weft_tensor slope = weft_mul(weft_mul_scalar(inputs[1], 3), weft_square(inputs[0]));
    return index == 0 ? weft_mul(upstream, slope) : NULL;
}

/* Twice the cubes of `x`, which has three elements. */
static weft_tensor cube(weft_tensor x, weft_custom_kernel kernel) {
    weft_graph *graph = weft_graph_of(x);
    kernel.inputs = (weft_tensor[]){x, weft_scalar(graph, 2)};
    kernel.input_count = 2;
    kernel.uniform_inputs = 1 << 1;
    kernel.outputs = (weft_custom_output[]){{WEFT_F32, WEFT_SHAPE(3)}, {WEFT_I32, WEFT_SCALAR}};
    kernel.output_count = 2;
    return weft_custom(graph, &kernel);
}

static weft_tensor numbers(weft_graph *graph) {
    return weft_constant(graph, WEFT_F32, WEFT_SHAPE(6), (float[]){1, 9, 2, 9, 3, 9});
}

static weft_tensor every_other(weft_tensor x) {
    return weft_slice(x, 0, 0, INT64_MAX, 2);
}

static void a_kernel_is_a_node_with_a_gradient(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x = numbers(test.graph);
    weft_tensor y = cube(every_other(x),
                         (weft_custom_kernel){"cube", powers, "cube", .gradient = cube_gradient});
    weft_output(weft_add(y, weft_cast(weft_custom_result(y, 1), WEFT_F32)), "y");
    weft_tensor gradient;
    assert_ok(weft_gradients(weft_sum(y, WEFT_ALL_AXES, false), &x, 1, &gradient));
    weft_output(gradient, "gradient");
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){5, 19, 57}, 3, 0);
    expect_floats(test.program, "gradient", (float[]){6, 0, 24, 0, 54, 0}, 6, 0);
    end_fixture(&test);
}

static void expect_refusal(weft_device *device, weft_custom_kernel kernel, weft_status status,
                           const char *part) {
    fixture test = begin_fixture(device);
    kernel.name = "broken";
    weft_output(cube(every_other(numbers(test.graph)), kernel), "y");
    assert_fails(weft_program_create(test.graph, NULL, &test.program), status, part);
    end_fixture(&test);
}

static bool is_vulkan(const weft_device *device) {
    return weft_device_describe(device)->backend_id == WEFT_BACKEND_VULKAN;
}

static void a_bad_shader_is_an_error_with_its_line_and_the_device_goes_on(void **state) {
    const weft_status shader = WEFT_ERROR_SHADER;
    expect_refusal(*state, (weft_custom_kernel){.wgsl = "\n\nfn main() { oops; }"}, shader, ":3:");
    expect_refusal(*state,
                   (weft_custom_kernel){.wgsl =
                                            "\nfn one() -> f32 { return true; }\n"
                                            "@compute @workgroup_size(1) fn main() { _ = one(); }"},
                   shader, ":2:");
    expect_refusal(*state, (weft_custom_kernel){.wgsl = powers}, shader, "main");
    expect_refusal(*state,
                   (weft_custom_kernel){.wgsl = "@compute @workgroup_size(4096) fn main() {}"},
                   shader, "4096");
    expect_refusal(*state,
                   (weft_custom_kernel){.wgsl =
                                            "@group(0) @binding(7) var<storage, read_write> y: f32;"
                                            "@compute @workgroup_size(1) fn main() { y = 1; }"},
                   shader, is_vulkan(*state) ? "@binding(7)" : "binding: 7");
    expect_refusal(*state, (weft_custom_kernel){NULL, powers, "cube", {1, 65536}}, WEFT_ERROR_LIMIT,
                   "maxComputeWorkgroupsPerDimension");
    expect_refusal(*state, (weft_custom_kernel){0}, WEFT_ERROR_ARGUMENT, "broken: wgsl is NULL");
    a_kernel_is_a_node_with_a_gradient(state);
}

/* On WebGPU only the dispatch shows this, and submitting it would abort. */
static void a_buffer_smaller_than_the_shader_wants_is_an_error(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){0});
    fixture test = begin_fixture(device);
    const char *wgsl = "@group(0) @binding(2) var<storage, read_write> y: array<f32, 99>;"
                       "@compute @workgroup_size(1) fn main() { y[98] = 1; }";
    weft_output(cube(every_other(numbers(test.graph)), (weft_custom_kernel){"short", wgsl}), "y");
    if (is_vulkan(device)) {
        assert_fails(weft_program_create(test.graph, NULL, &test.program), WEFT_ERROR_ARGUMENT,
                     "396");
    } else {
        assert_ok(weft_program_create(test.graph, NULL, &test.program));
        assert_fails(weft_program_run(test.program), WEFT_ERROR_DEVICE, "396");
    }
    end_fixture(&test);
    weft_device_close(device);
}

static void a_missing_gradient_is_named(void **state) {
    fixture test = begin_fixture(*state);
    weft_tensor x = every_other(numbers(test.graph));
    weft_tensor y = cube(x, (weft_custom_kernel){"cube", powers, "cube"});
    weft_tensor gradient;
    assert_fails(weft_gradients(weft_sum(y, WEFT_ALL_AXES, false), &x, 1, &gradient),
                 WEFT_ERROR_UNSUPPORTED, "cube: the loss depends on this kernel");
    end_fixture(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_is_a_node_with_a_gradient),
        cmocka_unit_test(a_bad_shader_is_an_error_with_its_line_and_the_device_goes_on),
        cmocka_unit_test(a_buffer_smaller_than_the_shader_wants_is_an_error),
        cmocka_unit_test(a_missing_gradient_is_named),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

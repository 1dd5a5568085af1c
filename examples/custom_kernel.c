/* Your own WGSL as a node of a graph, with a gradient. */
#include <stdio.h>
#include <weft/custom.h>
#include <weft/weft.h>

enum {
    COUNT = 4,
    THREADS = 64 /* of a workgroup, as the kernel says */
};

static const char cube_wgsl[] = "@group(0) @binding(0) var<storage, read> x: array<f32>;\n"
                                "@group(0) @binding(1) var<storage, read_write> y: array<f32>;\n"
                                "@compute @workgroup_size(64)\n"
                                "fn main(@builtin(global_invocation_id) id: vec3u) {\n"
                                "    if id.x < arrayLength(&y) {\n"
                                "        y[id.x] = x[id.x] * x[id.x] * x[id.x];\n"
                                "    }\n"
                                "}\n";

/* A gradient is traced like any graph, so it may use ops or another kernel. */
static weft_tensor cube_gradient(const weft_tensor *inputs, weft_tensor result,
                                 weft_tensor upstream, int index, void *user) {
    (void)result;
    (void)user;
    return weft_mul(upstream, weft_mul_scalar(weft_square(inputs[index]), 3));
}

static weft_tensor cube(weft_tensor x) {
    weft_shape shape = weft_shape_of(x);
    weft_custom_kernel kernel = {
        .name = "cube",
        .wgsl = cube_wgsl,
        .workgroups = {(uint32_t)((weft_shape_count(shape) + THREADS - 1) / THREADS)},
        .inputs = &x,
        .input_count = 1,
        .outputs = &(weft_custom_output){WEFT_F32, shape},
        .output_count = 1,
        .gradient = cube_gradient};
    return weft_custom(weft_graph_of(x), &kernel);
}

static weft_status compile(weft_model *model, weft_program **program) {
    weft_graph *graph = weft_graph_create(model);
    weft_tensor x = weft_constant(graph, WEFT_F32, WEFT_SHAPE(COUNT), (float[COUNT]){1, 2, 3, 4});
    weft_tensor total = weft_sum(weft_output(cube(x), "cubes"), WEFT_ALL_AXES, false);
    weft_tensor slopes;
    weft_status status = weft_gradients(total, &x, 1, &slopes);
    if (status == WEFT_OK) {
        weft_output(slopes, "slopes");
        status = weft_program_create(graph, NULL, program); /* a WGSL error comes back here */
    }
    weft_graph_destroy(graph);
    return status;
}

static weft_status print(weft_program *program, const char *output) {
    float values[COUNT];
    weft_status status = weft_program_read(program, output, values, sizeof values);
    if (status == WEFT_OK)
        printf("%s: %g %g %g %g\n", output, values[0], values[1], values[2], values[3]);
    return status;
}

int main(void) {
    weft_device *device = NULL;
    weft_model *model = NULL;
    weft_program *program = NULL;
    bool good = weft_device_open(NULL, &device) == WEFT_OK &&
                weft_model_create(device, NULL, &model) == WEFT_OK &&
                compile(model, &program) == WEFT_OK && weft_program_run(program) == WEFT_OK &&
                print(program, "cubes") == WEFT_OK && print(program, "slopes") == WEFT_OK;
    if (!good)
        fprintf(stderr, "%s\n", weft_last_error());
    weft_program_destroy(program);
    weft_model_destroy(model);
    weft_device_close(device);
    return good ? 0 : 1;
}

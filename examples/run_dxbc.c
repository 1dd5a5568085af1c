/* Translates a Direct3D compute shader, and runs it as a kernel of a Weft graph. */
#include <stdio.h>
#include <weft/dxbc.h>
#include <weft/weft.h>

enum {
    COUNT = 100,
    COUNT_PER_REPORT = 20
};

/* A program would read this from a .cso file. Its instructions do what this HLSL says:
 *
 *     cbuffer Levels : register(b0) { float gain, bias; };
 *     StructuredBuffer<float> x : register(t0);
 *     RWStructuredBuffer<float> y : register(u0);
 *
 *     [numthreads(64, 1, 1)]
 *     void main(uint i : SV_DispatchThreadID) { y[i] = saturate(x[i] * gain + bias); }
 */
static const uint32_t bytecode[] = {
    0x43425844, 0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000001, 0x00000120, 0x00000003,
    0x0000002c, 0x0000003c, 0x0000004c, 0x4e475349, 0x00000008, 0x00000000, 0x00000008, 0x4e47534f,
    0x00000008, 0x00000000, 0x00000008, 0x58454853, 0x000000cc, 0x00050050, 0x00000033, 0x0100086a,
    0x04000059, 0x00208000, 0x00000000, 0x00000001, 0x040000a2, 0x00107000, 0x00000000, 0x00000004,
    0x0400009e, 0x0011e000, 0x00000000, 0x00000004, 0x0200005f, 0x00020012, 0x02000068, 0x00000001,
    0x0400009b, 0x00000040, 0x00000001, 0x00000001, 0x080000a7, 0x00100012, 0x00000000, 0x0002000a,
    0x00004001, 0x00000000, 0x00107006, 0x00000000, 0x0b002032, 0x00100012, 0x00000000, 0x0010000a,
    0x00000000, 0x0020800a, 0x00000000, 0x00000000, 0x0020801a, 0x00000000, 0x00000000, 0x080000a8,
    0x0011e012, 0x00000000, 0x0002000a, 0x00004001, 0x00000000, 0x0010000a, 0x00000000, 0x0100003e};

/* A custom kernel's inputs are bound from 0 on, and its outputs after them. */
static const weft_dxbc_override places[] = {
    {.target = {WEFT_DXBC_CLASS_B, 0}, .placed = true, .binding = 0},
    {.target = {WEFT_DXBC_CLASS_T, 0}, .placed = true, .binding = 1},
    {.target = {WEFT_DXBC_CLASS_U, 0}, .placed = true, .binding = 2},
};

static void trace(weft_graph *graph, const weft_dxbc *shader) {
    const weft_dxbc_entry_point *entry = weft_dxbc_reflect(shader)->entry_points;
    uint32_t threads = entry->workgroup_size[0];
    weft_tensor inputs[] = {weft_input(graph, "levels", WEFT_F32, WEFT_SHAPE(4)),
                            weft_input(graph, "x", WEFT_F32, WEFT_SHAPE(COUNT))};
    weft_custom_kernel kernel = {
        .name = "levels",
        .wgsl = weft_dxbc_wgsl(shader),
        .entry_point = entry->name,
        /* The threads past the end do no harm: their stores are dropped, as in Direct3D. */
        .workgroups = {(COUNT + threads - 1) / threads},
        .inputs = inputs,
        .input_count = 2,
        .uniform_inputs = 1U << 0,
        .outputs = &(weft_custom_output){WEFT_F32, WEFT_SHAPE(COUNT)},
        .output_count = 1,
    };
    weft_output(weft_custom(graph, &kernel), "y");
}

static weft_status run(weft_program *program) {
    const float levels[4] = {0.02f, -0.5f};
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)i;
    weft_status status = weft_program_set(program, "levels", levels, sizeof levels);
    if (status == WEFT_OK)
        status = weft_program_set(program, "x", x, sizeof x);
    if (status == WEFT_OK)
        status = weft_program_run(program);
    if (status == WEFT_OK)
        status = weft_program_read(program, "y", y, sizeof y);
    for (int i = 0; i < COUNT && status == WEFT_OK; i += COUNT_PER_REPORT)
        printf("y[%d] = %.2f\n", i, y[i]);
    return status;
}

int main(void) {
    weft_dxbc *shader = NULL;
    weft_device *device = NULL;
    weft_model *model = NULL;
    weft_program *program = NULL;
    weft_dxbc_options options = {.overrides = places,
                                 .override_count = sizeof places / sizeof places[0]};
    weft_status status = weft_dxbc_translate(bytecode, sizeof bytecode, &options, &shader);
    if (status == WEFT_OK)
        status = weft_device_open(NULL, &device);
    if (status == WEFT_OK)
        status = weft_model_create(device, NULL, &model);
    if (status == WEFT_OK) {
        weft_graph *graph = weft_graph_create(model);
        trace(graph, shader);
        status = weft_program_create(graph, NULL, &program);
        weft_graph_destroy(graph);
    }
    if (status == WEFT_OK)
        status = run(program);
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    weft_program_destroy(program);
    weft_model_destroy(model);
    weft_device_close(device);
    weft_dxbc_destroy(shader);
    return status == WEFT_OK ? 0 : 1;
}

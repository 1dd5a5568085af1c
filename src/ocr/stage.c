#include "ocr/stage.h"

#include "runtime/launch.h"

enum {
    THREADS = 64
};

weft_status wf_stage_reserve(weft_device *device, int64_t size, weft_buffer **buffer) {
    if (*buffer && weft_buffer_size(*buffer) >= (uint64_t)size)
        return WEFT_OK;
    weft_buffer_destroy(*buffer);
    return weft_buffer_create(device, (uint64_t)size, buffer);
}

void wf_stage_bind(wf_kernel *kernel, const char *name, int buffer, const char *type,
                   wf_access access) {
    wf_binding binding = {.buffer = buffer, .width = 1, .access = access, .type = type};
    wf_define(kernel, name, "%s", wf_bind(kernel, binding));
}

/* OpenCV's fixed-point arithmetic, with weights in 2048ths. Faint text is found or lost over one
 * grey level, so the reference's rounding matters. */
static const char bilinear[] =
    "fn bilinear(position: vec2f) -> vec3f {\n"
    "    let at = vec2i(floor(position - 0.5));\n"
    "    let far = vec2i(round(fract(position - 0.5) * 2048.0));\n"
    "    let near = 2048 - far;\n"
    "    var quarters = vec3i(2);\n"
    "    for (var y = 0; y < 2; y++) {\n"
    "        let left = near.x * vec3i(round($source(at + vec2i(0, y))));\n"
    "        let row = (left + far.x * vec3i(round($source(at + vec2i(1, y))))) >> vec3u(4);\n"
    "        quarters += (select(near.y, far.y, y == 1) * row) >> vec3u(16);\n"
    "    }\n"
    "    return vec3f(quarters >> vec3u(2));\n"
    "}";

void wf_stage_declare_bilinear(wf_kernel *kernel, const char *source) {
    wf_define(kernel, "source", "%s", source);
    wf_declare_once(kernel, bilinear);
}

weft_status wf_stage_run(weft_device *device, wf_kernel *kernel, const char *name, int64_t count,
                         const char *body, weft_buffer *const *buffers) {
    wf_begin_main(kernel, wf_ceil_div(count, THREADS), THREADS);
    wf_line(kernel, "let item = group * %d + thread;", THREADS);
    wf_line(kernel, "if item >= %s { return; }", wf_size_u32(kernel, "items", count));
    wf_emit(kernel, body);
    wf_line(kernel, "}");

    wf_arena arena = {0};
    wf_launch launch;
    weft_status status = wf_kernel_finish(kernel, name, &arena, &launch);
    if (status == WEFT_OK) {
        wf_range ranges[WF_MAX_BINDINGS];
        for (int i = 0; i < launch.buffer_count; i++)
            ranges[i] = (wf_range){buffers[i], 0, weft_buffer_size(buffers[i])};
        status = wf_launch_now(device, &launch, 1, ranges);
    }
    wf_arena_free(&arena);
    return status;
}

#include "ocr/stage.h"

#include "ocr/stage.wgsl.h"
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

void wf_stage_declare_bilinear(wf_kernel *kernel, const char *source) {
    wf_define(kernel, "source", "%s", source);
    wf_declare_once(kernel, bilinear_wgsl);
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

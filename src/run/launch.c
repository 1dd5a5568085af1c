#include "run/launch.h"

#include <string.h>

/* Writes are ordered with submits, so one buffer can hold the uniforms of each call in turn. */
static weft_status upload_uniforms(weft_device *device, const wf_launch *launches, int count,
                                   wf_arena *scratch) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += wf_uniform_stride(&launches[i]);
    char *bytes = WF_NEW(scratch, char, size);
    if (!bytes)
        return wf_fail_memory();
    char *next = bytes;
    for (int i = 0; i < count; next += wf_uniform_stride(&launches[i++]))
        if (launches[i].uniform_bytes > 0)
            memcpy(next, launches[i].uniforms, launches[i].uniform_bytes);
    if (!device->uniforms || device->uniforms->size < size) {
        weft_buffer_destroy(device->uniforms);
        WF_TRY(weft_buffer_create(device, size, &device->uniforms));
    }
    return weft_buffer_write(device->uniforms, 0, bytes, size);
}

static weft_status prepare(weft_device *device, const wf_launch *launches,
                           wf_pipeline *const *pipelines, int count, const wf_range *ranges,
                           wf_arena *scratch, wf_dispatch *dispatches) {
    WF_TRY(upload_uniforms(device, launches, count, scratch));
    uint64_t offset = 0;
    for (int i = 0; i < count; offset += wf_uniform_stride(&launches[i++])) {
        const wf_launch *launch = &launches[i];
        wf_range bound[WF_MAX_BINDINGS];
        for (int b = 0; b < launch->buffer_count; b++)
            bound[b] = ranges[launch->buffers[b]];
        bound[launch->buffer_count] = (wf_range){device->uniforms, offset, launch->uniform_bytes};
        dispatches[i] = (wf_dispatch){pipelines[i], .work = launch->operations};
        memcpy(dispatches[i].workgroups, launch->workgroups, sizeof launch->workgroups);
        WF_TRY(wf_device_bind(device, &launch->shader, pipelines[i], bound,
                              &dispatches[i].bind_group));
    }
    return WEFT_OK;
}

weft_status wf_launch_compiled(weft_device *device, const wf_launch *launches,
                               wf_pipeline *const *pipelines, int count, const wf_range *ranges) {
    wf_arena scratch = {0};
    wf_dispatch *dispatches = WF_NEW(&scratch, wf_dispatch, count);
    weft_status status =
        dispatches ? prepare(device, launches, pipelines, count, ranges, &scratch, dispatches)
                   : wf_fail_memory();
    if (status == WEFT_OK)
        status = wf_device_submit(device, dispatches, count);
    for (int i = 0; dispatches && i < count && dispatches[i].bind_group; i++)
        wf_backend_release_bind_group(dispatches[i].bind_group);
    wf_arena_free(&scratch);
    return status;
}

weft_status wf_launch_now(weft_device *device, const wf_launch *launches, int count,
                          const wf_range *ranges) {
    wf_arena scratch = {0};
    wf_shader *shaders = WF_NEW(&scratch, wf_shader, count);
    wf_pipeline **pipelines = WF_NEW(&scratch, wf_pipeline *, count);
    for (int i = 0; shaders && i < count; i++)
        shaders[i] = launches[i].shader;
    weft_status status = shaders && pipelines
                             ? wf_device_pipelines(device, shaders, count, pipelines)
                             : wf_fail_memory();
    if (status == WEFT_OK)
        status = wf_launch_compiled(device, launches, pipelines, count, ranges);
    wf_arena_free(&scratch);
    return status;
}

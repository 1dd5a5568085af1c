#include "runtime/launch.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_UNIFORM_ROOM = 64 * 1024
};

static weft_status grow_uniforms(weft_device *device, size_t size) {
    wf_uniforms *store = &device->uniforms;
    weft_buffer_destroy(store->buffer);
    free(store->copy);
    *store = (wf_uniforms){.copy = malloc(size)};
    return store->copy ? weft_buffer_create(device, size, &store->buffer) : wf_fail_memory();
}

/* A write between two submits idles a GPU for tens of microseconds, and loops repeat their calls.
 * So uniforms stay in their buffer until it is full, and those that are there are not written
 * again. Writes are ordered with submits, so starting over disturbs no earlier call. */
static weft_status store_uniforms(weft_device *device, const char *bytes, size_t size,
                                  uint64_t *offset) {
    wf_uniforms *store = &device->uniforms;
    for (*offset = 0; *offset + size <= store->used; *offset += WF_BINDING_ALIGNMENT)
        if (size == 0 || memcmp(store->copy + *offset, bytes, size) == 0)
            return WEFT_OK;
    if (weft_buffer_size(store->buffer) < size)
        WF_TRY(grow_uniforms(device, (size_t)wf_max((int64_t)size, LEAST_UNIFORM_ROOM)));
    if (store->used + size > weft_buffer_size(store->buffer))
        store->used = 0;
    *offset = store->used;
    WF_TRY(weft_buffer_write(store->buffer, *offset, bytes, size));
    memcpy(store->copy + *offset, bytes, size);
    store->used += size;
    return WEFT_OK;
}

uint64_t wf_append_uniforms(wf_text *bytes, const wf_launch *launch) {
    static const char padding[WF_BINDING_ALIGNMENT];
    uint64_t offset = bytes->length;
    if (launch->uniform_bytes > 0) {
        wf_text_append(bytes, (const char *)launch->uniforms, launch->uniform_bytes);
        wf_text_append(bytes, padding, -launch->uniform_bytes % WF_BINDING_ALIGNMENT);
    }
    return offset;
}

/* Sets where the uniforms of each launch are in the device's buffer. */
static weft_status upload_uniforms(weft_device *device, const wf_launch *launches, int count,
                                   uint64_t *offsets) {
    wf_text bytes = {0};
    for (int i = 0; i < count; i++)
        offsets[i] = wf_append_uniforms(&bytes, &launches[i]);
    uint64_t first = 0;
    weft_status status =
        bytes.failed ? wf_fail_memory() : store_uniforms(device, bytes.data, bytes.length, &first);
    wf_text_free(&bytes);
    for (int i = 0; i < count; i++)
        offsets[i] += first;
    return status;
}

static weft_status prepare(weft_device *device, const wf_launch *launches,
                           wf_pipeline *const *pipelines, int count, const wf_range *ranges,
                           wf_arena *scratch, wf_dispatch *dispatches) {
    uint64_t *offsets = WF_NEW(scratch, uint64_t, count);
    WF_TRY(offsets ? upload_uniforms(device, launches, count, offsets) : wf_fail_memory());
    for (int i = 0; i < count; i++) {
        const wf_launch *launch = &launches[i];
        wf_range bound[WF_MAX_BINDINGS];
        for (int b = 0; b < launch->buffer_count; b++)
            bound[b] = ranges[launch->buffers[b]];
        bound[launch->buffer_count] =
            (wf_range){device->uniforms.buffer, offsets[i], launch->uniform_bytes};
        dispatches[i] = (wf_dispatch){pipelines[i], .work = launch->operations};
        memcpy(dispatches[i].workgroups, launch->workgroups, sizeof launch->workgroups);
        WF_TRY(wf_device_bind(device, &launch->shader, pipelines[i], bound,
                              &dispatches[i].bind_group));
    }
    return WEFT_OK;
}

/* Times them if `seconds` is not NULL. */
static weft_status dispatch(weft_device *device, const wf_launch *launches,
                            wf_pipeline *const *pipelines, int count, const wf_range *ranges,
                            double *seconds) {
    wf_arena scratch = {0};
    wf_dispatch *dispatches = WF_NEW(&scratch, wf_dispatch, count);
    weft_status status =
        dispatches ? prepare(device, launches, pipelines, count, ranges, &scratch, dispatches)
                   : wf_fail_memory();
    if (status == WEFT_OK)
        status = seconds ? wf_backend_time(device->backend, dispatches, count, seconds)
                         : wf_device_submit(device, dispatches, count);
    for (int i = 0; dispatches && i < count && dispatches[i].bind_group; i++)
        wf_backend_release_bind_group(device->backend, dispatches[i].bind_group);
    wf_arena_free(&scratch);
    return status;
}

weft_status wf_launch_compiled(weft_device *device, const wf_launch *launches,
                               wf_pipeline *const *pipelines, int count, const wf_range *ranges) {
    return dispatch(device, launches, pipelines, count, ranges, NULL);
}

weft_status wf_launch_now(weft_device *device, const wf_launch *launches, int count,
                          const wf_range *ranges) {
    return wf_launch_timed(device, launches, count, ranges, NULL);
}

weft_status wf_launch_timed(weft_device *device, const wf_launch *launches, int count,
                            const wf_range *ranges, double *seconds) {
    wf_arena scratch = {0};
    wf_shader *shaders = WF_NEW(&scratch, wf_shader, count);
    wf_pipeline **pipelines = WF_NEW(&scratch, wf_pipeline *, count);
    for (int i = 0; shaders && i < count; i++)
        shaders[i] = launches[i].shader;
    weft_status status = shaders && pipelines
                             ? wf_device_pipelines(device, shaders, count, pipelines)
                             : wf_fail_memory();
    if (status == WEFT_OK) {
        status = dispatch(device, launches, pipelines, count, ranges, seconds);
        wf_device_let_go(device, shaders, count);
    }
    wf_arena_free(&scratch);
    return status;
}

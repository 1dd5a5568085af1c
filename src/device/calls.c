/* Sends each call to its backend's table.
 *
 * A driver's threads and mappings do not survive a fork. So in a forked child a device of the
 * parent's fails, and what it holds is left for the child's exit. The CPU backend has no driver,
 * and goes on working. */
#include <stdlib.h>

#include "device/forks.h"
#include "device/table.h"

static bool is_inherited(const wf_backend *backend) {
    return backend->table != &wf_cpu_table && backend->forks != wf_fork_count();
}

static weft_status check_process(const wf_backend *backend) {
    if (!is_inherited(backend))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_DEVICE, "the device was opened before a fork, and only the parent "
                                      "process can use it");
}

weft_status wf_backend_create(const wf_backend_table *table, void *self, wf_backend **result) {
    *result = malloc(sizeof **result);
    if (!*result) {
        table->close(self);
        return wf_fail_memory();
    }
    wf_note_device_opened();
    **result = (wf_backend){table, self, wf_fork_count()};
    return WEFT_OK;
}

void wf_backend_close(wf_backend *backend) {
    if (!is_inherited(backend)) {
        backend->table->close(backend->self);
        wf_note_device_closed();
    }
    free(backend);
}

const weft_device_info *wf_backend_info(const wf_backend *backend) {
    return backend->table->info(backend->self);
}

weft_status wf_backend_create_buffer(wf_backend *backend, uint64_t size,
                                     wf_backend_buffer **buffer) {
    WF_TRY(check_process(backend));
    return backend->table->create_buffer(backend->self, size, buffer);
}

void wf_backend_release_buffer(wf_backend *backend, wf_backend_buffer *buffer) {
    if (!is_inherited(backend))
        backend->table->release_buffer(backend->self, buffer);
}

weft_status wf_backend_write(wf_backend *backend, wf_backend_range to, const void *data) {
    WF_TRY(check_process(backend));
    return backend->table->write(backend->self, to, data);
}

weft_status wf_backend_copy(wf_backend *backend, wf_backend_range to, wf_backend_range from) {
    WF_TRY(check_process(backend));
    return backend->table->copy(backend->self, to, from);
}

weft_status wf_backend_read(wf_backend *backend, wf_backend_range from, void *data) {
    WF_TRY(check_process(backend));
    return backend->table->read(backend->self, from, data);
}

weft_status wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                               wf_pipeline **pipelines) {
    WF_TRY(check_process(backend));
    return backend->table->compile(backend->self, shaders, count, pipelines);
}

void wf_backend_release_pipeline(wf_backend *backend, wf_pipeline *pipeline) {
    if (!is_inherited(backend))
        backend->table->release_pipeline(backend->self, pipeline);
}

weft_status wf_backend_bind(wf_backend *backend, wf_pipeline *pipeline,
                            const wf_backend_range *ranges, int count, wf_bind_group **group) {
    WF_TRY(check_process(backend));
    return backend->table->bind(backend->self, pipeline, ranges, count, group);
}

void wf_backend_release_bind_group(wf_backend *backend, wf_bind_group *group) {
    if (!is_inherited(backend))
        backend->table->release_bind_group(backend->self, group);
}

weft_status wf_backend_submit(wf_backend *backend, const wf_dispatch *dispatches, int count) {
    WF_TRY(check_process(backend));
    return backend->table->submit(backend->self, dispatches, count);
}

weft_status wf_backend_time(wf_backend *backend, const wf_dispatch *dispatches, int count,
                            double *seconds) {
    WF_TRY(check_process(backend));
    return backend->table->time(backend->self, dispatches, count, seconds);
}

weft_status wf_backend_wait(wf_backend *backend, bool block, bool *idle) {
    WF_TRY(check_process(backend));
    return backend->table->wait(backend->self, block, idle);
}

bool wf_backend_is_reading(const wf_backend *backend, const void *data, size_t size) {
    return backend->table->is_reading(backend->self, data, size);
}

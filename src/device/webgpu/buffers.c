/* Buffers, and reading them. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"

enum {
    /* Reads up to this size share staging buffers, since making one costs more than the read. */
    SMALL_READ = 16 * 1024
};

typedef struct wf_read {
    struct wf_read *next;
    WGPUBuffer staging;
    void *destination;
    size_t size;
    bool answered, mapped;
} wf_read;

static weft_status create_buffer(wf_webgpu *backend, uint64_t size, WGPUBufferUsage usage,
                                 WGPUBuffer *result) {
    WF_TRY(wf_wgpu_begin(backend));
    WGPUBuffer buffer = wgpuDeviceCreateBuffer(
        backend->device, &(WGPUBufferDescriptor){.usage = usage, .size = size});
    weft_status status = wf_wgpu_end(backend, WEFT_ERROR_LIMIT, "cannot create a buffer");
    if (status == WEFT_OK)
        *result = buffer;
    else if (buffer)
        wgpuBufferRelease(buffer);
    return status;
}

weft_status wf_wgpu_create_buffer(void *self, uint64_t size, wf_backend_buffer **buffer) {
    wf_webgpu *backend = self;
    /* Held commands keep released buffers alive. */
    WF_TRY(wf_wgpu_flush(backend));
    WGPUBuffer made;
    WF_TRY(create_buffer(backend, size,
                         WGPUBufferUsage_Storage | WGPUBufferUsage_Uniform |
                             WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst,
                         &made));
    *buffer = (wf_backend_buffer *)made;
    return WEFT_OK;
}

void wf_wgpu_release_buffer(void *self, wf_backend_buffer *buffer) {
    (void)self;
    wgpuBufferRelease((WGPUBuffer)buffer);
}

static void free_read(wf_read *read) {
    if (read->staging)
        wgpuBufferRelease(read->staging);
    free(read);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *result,
                      void *unused) {
    (void)message;
    (void)unused;
    wf_read *read = result;
    read->answered = true;
    read->mapped = status == WGPUMapAsyncStatus_Success;
}

weft_status wf_wgpu_read(void *self, wf_backend_range from, void *data) {
    wf_webgpu *backend = self;
    wf_read *read = from.size <= SMALL_READ ? backend->spare : NULL;
    if (read)
        backend->spare = read->next;
    else
        read = calloc(1, sizeof *read);
    if (!read)
        return wf_fail_memory();
    *read = (wf_read){.staging = read->staging, .destination = data, .size = (size_t)from.size};

    weft_status status = WEFT_OK;
    if (!read->staging)
        status = create_buffer(backend, (uint64_t)wf_max((int64_t)from.size, SMALL_READ),
                               WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, &read->staging);
    if (status == WEFT_OK)
        status = wf_wgpu_copy(
            backend, (wf_backend_range){(wf_backend_buffer *)read->staging, 0, from.size}, from);
    if (status == WEFT_OK)
        status = wf_wgpu_begin(backend);
    if (status != WEFT_OK) {
        free_read(read);
        return status;
    }
    read->next = backend->reads;
    backend->reads = read;
    wgpuBufferMapAsync(read->staging, WGPUMapMode_Read, 0, read->size,
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowProcessEvents,
                                                   .callback = on_mapped,
                                                   .userdata1 = read});
    return wf_wgpu_end(backend, WEFT_ERROR_DEVICE, "cannot read a buffer");
}

/* Delivers the reads that have an answer. They go in the order in which they were asked for, so
 * that of two with one destination the later stands. */
static void deliver_reads(wf_webgpu *backend) {
    wf_read *answered = NULL;
    for (wf_read **link = &backend->reads; *link;) {
        wf_read *read = *link;
        if (read->answered) {
            *link = read->next;
            read->next = answered;
            answered = read;
        } else {
            link = &read->next;
        }
    }
    while (answered) {
        wf_read *read = answered;
        answered = read->next;
        /* Asking for the range of a buffer that did not map would abort. */
        if (read->mapped) {
            memcpy(read->destination, wgpuBufferGetConstMappedRange(read->staging, 0, read->size),
                   read->size);
            wgpuBufferUnmap(read->staging);
        } else {
            wf_wgpu_fail(backend, WEFT_ERROR_DEVICE_LOST, "the device was lost during a read",
                         (WGPUStringView){0});
        }
        if (read->mapped && read->size <= SMALL_READ) {
            read->next = backend->spare;
            backend->spare = read;
        } else {
            free_read(read);
        }
    }
}

weft_status wf_wgpu_wait(void *self, bool block, bool *idle) {
    wf_webgpu *backend = self;
    WF_TRY(wf_wgpu_flush(backend));
    WF_TRY(wf_wgpu_begin(backend));
    bool drained = wgpuDevicePoll(backend->device, block, NULL);
    if (block || drained)
        backend->given_work = 0;
    /* A loss destroys even the buffers that did map, and reading one would abort. */
    wf_wgpu_touch(backend);
    WF_TRY(wf_wgpu_end(backend, WEFT_ERROR_DEVICE, "the device failed"));
    WF_TRY(wf_wgpu_begin(backend));
    deliver_reads(backend);
    *idle = (block || drained) && !backend->reads;
    return wf_wgpu_end(backend, WEFT_ERROR_DEVICE, "the device failed");
}

bool wf_wgpu_is_reading(const void *self, const void *data, size_t size) {
    const wf_webgpu *backend = self;
    for (const wf_read *read = backend->reads; read; read = read->next)
        if (wf_bytes_overlap(read->destination, read->size, data, size))
            return true;
    return false;
}

void wf_wgpu_release_reads(wf_webgpu *backend) {
    /* The callbacks of unanswered reads point to them, so let those run first. */
    if (backend->reads)
        wgpuDevicePoll(backend->device, true, NULL);
    wf_read *lists[] = {backend->reads, backend->spare};
    for (size_t i = 0; i < WF_COUNT(lists); i++) {
        while (lists[i]) {
            wf_read *next = lists[i]->next;
            free_read(lists[i]);
            lists[i] = next;
        }
    }
}

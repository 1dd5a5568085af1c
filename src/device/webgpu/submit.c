/* Gathering commands into submits. Short runs are held back to share one, until the next read, wait
 * or poll. A long run on an idle device goes in shares that double, so that it starts while it is
 * encoded. */
#include <string.h>

#include "base/size.h"
#include "device/threads.h"
#include "device/webgpu/webgpu.h"

#define LEAST_HEAD_START 3e9 /* work that takes longer than making the next submit */

enum {
    /* Written bytes wait in host memory until the next submit. More than this bring one about, and
     * are on their way while the caller goes on. */
    MOST_UNSUBMITTED = 4 * 1024 * 1024,
    /* One thread copies about 6 GB/s into staging memory, and more than four gain nothing. */
    MOST_WRITERS = 4,
    LEAST_WRITER_BYTES = 2 * 1024 * 1024
};

static const char refused[] = "the device refused the work";

static void end_pass(wf_held *held) {
    if (!held->pass)
        return;
    wgpuComputePassEncoderEnd(held->pass);
    wgpuComputePassEncoderRelease(held->pass);
    held->pass = NULL;
}

WGPUCommandEncoder wf_wgpu_encoder(wf_webgpu *backend) {
    end_pass(&backend->held);
    if (!backend->held.encoder)
        backend->held.encoder = wgpuDeviceCreateCommandEncoder(backend->device, NULL);
    return backend->held.encoder;
}

void wf_wgpu_drop_held(wf_webgpu *backend) {
    wf_held *held = &backend->held;
    if (held->pass)
        wgpuComputePassEncoderRelease(held->pass);
    if (held->encoder)
        wgpuCommandEncoderRelease(held->encoder);
    held->pass = NULL;
    held->encoder = NULL;
    held->work = 0;
    held->byte_count = 0;
}

/* wgpu-native's submit aborts on an invalid command buffer and on a lost device, so both are looked
 * for at the last moment. A loss between that check and the submit cannot be caught. */
weft_status wf_wgpu_submit_held(wf_webgpu *backend) {
    const wf_held *held = &backend->held;
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(wf_wgpu_encoder(backend), NULL);
    if (held->byte_count > 0)
        wgpuQueueWriteBuffer(backend->queue, backend->staging, 0, held->bytes, held->byte_count);
    backend->given_work += held->work;
    backend->unsubmitted_bytes = 0;
    wf_wgpu_drop_held(backend);
    wf_wgpu_touch(backend);
    weft_status status = wf_wgpu_end(backend, WEFT_ERROR_DEVICE, refused);
    if (status == WEFT_OK)
        status = wf_wgpu_begin(backend);
    if (status == WEFT_OK) {
        wgpuQueueSubmit(backend->queue, 1, &commands);
        status = wf_wgpu_end(backend, WEFT_ERROR_ARGUMENT, refused);
    }
    wgpuCommandBufferRelease(commands);
    return status;
}

weft_status wf_wgpu_flush(wf_webgpu *backend) {
    if (!backend->held.encoder)
        return WEFT_OK;
    WF_TRY(wf_wgpu_begin(backend));
    return wf_wgpu_submit_held(backend);
}

static const wf_wgpu_pipeline *pipeline_of(const wf_dispatch *dispatch) {
    return (const wf_wgpu_pipeline *)dispatch->pipeline;
}

void wf_wgpu_encode(WGPUComputePassEncoder pass, const wf_dispatch *dispatches, int count) {
    for (int i = 0; i < count; i++) {
        const wf_dispatch *next = &dispatches[i];
        if (i == 0 || next->pipeline != dispatches[i - 1].pipeline)
            wgpuComputePassEncoderSetPipeline(pass, pipeline_of(next)->pipeline);
        wgpuComputePassEncoderSetBindGroup(pass, 0, (WGPUBindGroup)next->bind_group, 0, NULL);
        wgpuComputePassEncoderDispatchWorkgroups(pass, next->workgroups[0], next->workgroups[1],
                                                 next->workgroups[2]);
    }
}

static weft_status queue(wf_webgpu *backend, const wf_dispatch *dispatches, int count) {
    wf_held *held = &backend->held;
    WF_TRY(wf_wgpu_begin(backend));
    if (!held->pass)
        held->pass = wgpuCommandEncoderBeginComputePass(wf_wgpu_encoder(backend), NULL);
    wf_wgpu_encode(held->pass, dispatches, count);
    /* A kernel of the user's may be refused, and this call must be the one that says so. */
    bool may_hold = !backend->shared;
    for (int i = 0; i < count; i++) {
        held->work += WF_LEAST_DISPATCH_WORK + dispatches[i].work;
        may_hold = may_hold && pipeline_of(&dispatches[i])->trusted;
    }
    if (may_hold && wf_may_hold(held->work, backend->given_work))
        return wf_wgpu_end(backend, WEFT_ERROR_DEVICE, refused);
    return wf_wgpu_submit_held(backend);
}

/* How many of the dispatches to submit before the rest are encoded; 0 if the device is busy. */
static int head_start(const wf_webgpu *backend, const wf_dispatch *dispatches, int count) {
    double wanted = LEAST_HEAD_START + backend->given_work;
    if (backend->shared || wanted > WF_MOST_HELD_WORK)
        return 0;
    int head = 0;
    double work = 0;
    for (int i = 0; i < count; i++) {
        if (!pipeline_of(&dispatches[i])->trusted)
            return 0;
        head += work < wanted;
        work += dispatches[i].work;
    }
    return head < count ? head : 0;
}

weft_status wf_wgpu_submit(void *self, const wf_dispatch *dispatches, int count) {
    wf_webgpu *backend = self;
    for (int head; (head = head_start(backend, dispatches, count)) > 0; count -= head) {
        WF_TRY(queue(backend, dispatches, head));
        dispatches += head;
    }
    return queue(backend, dispatches, count);
}

weft_status wf_wgpu_copy(void *self, wf_backend_range to, wf_backend_range from) {
    wf_webgpu *backend = self;
    WF_TRY(wf_wgpu_begin(backend));
    wgpuCommandEncoderCopyBufferToBuffer(wf_wgpu_encoder(backend), (WGPUBuffer)from.buffer,
                                         from.offset, (WGPUBuffer)to.buffer, to.offset, from.size);
    return wf_wgpu_submit_held(backend);
}

typedef struct upload {
    WGPUQueue queue;
    wf_backend_range to;
    const char *data;
    int64_t share; /* in bytes */
} upload;

static void write_share(void *argument, int index) {
    const upload *work = argument;
    int64_t at = index * work->share;
    wgpuQueueWriteBuffer(work->queue, (WGPUBuffer)work->to.buffer, work->to.offset + (uint64_t)at,
                         work->data + at, (size_t)wf_min(work->share, (int64_t)work->to.size - at));
}

/* Error scopes belong to the device, so the caller's catch the first error of any thread. */
static void write_to_queue(wf_webgpu *backend, wf_backend_range to, const void *data) {
    int64_t writers = wf_max(wf_min((int64_t)to.size / LEAST_WRITER_BYTES, MOST_WRITERS), 1);
    int64_t share = wf_round_up(wf_ceil_div((int64_t)to.size, writers), WF_BINDING_ALIGNMENT);
    wf_side_by_side(write_share, &(upload){backend->queue, to, data, share}, (int)writers,
                    MOST_WRITERS);
}

/* The queue's own writes come before all of the next submit. One that must come after held commands
 * is a copy among them, from the staging buffer. */
weft_status wf_wgpu_write(void *self, wf_backend_range to, const void *data) {
    wf_webgpu *backend = self;
    wf_held *held = &backend->held;
    if (to.size > sizeof held->bytes - held->byte_count)
        WF_TRY(wf_wgpu_flush(backend));
    WF_TRY(wf_wgpu_begin(backend));
    if (held->encoder) {
        wgpuCommandEncoderCopyBufferToBuffer(wf_wgpu_encoder(backend), backend->staging,
                                             held->byte_count, (WGPUBuffer)to.buffer, to.offset,
                                             to.size);
        memcpy(held->bytes + held->byte_count, data, (size_t)to.size);
        held->byte_count += (size_t)to.size;
    } else {
        write_to_queue(backend, to, data);
        backend->unsubmitted_bytes += to.size;
    }
    if (backend->unsubmitted_bytes > MOST_UNSUBMITTED)
        return wf_wgpu_submit_held(backend);
    return wf_wgpu_end(backend, WEFT_ERROR_DEVICE, "cannot write to a buffer");
}

/* Timing dispatches. */
#include <stdlib.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"

/* A query set holds at most 4,096 timestamps. */
enum {
    MOST_TIMED = 2048
};

/* Gives each dispatch a pass of its own, since only a pass can carry timestamps. */
static weft_status submit_timed(wf_webgpu *backend, const wf_dispatch *dispatches, int count,
                                WGPUQuerySet set, WGPUBuffer ticks) {
    WF_TRY(wf_wgpu_begin(backend));
    WGPUCommandEncoder encoder = wf_wgpu_encoder(backend);
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        WGPUComputePassTimestampWrites timestamps = {
            .querySet = set, .beginningOfPassWriteIndex = 2 * i, .endOfPassWriteIndex = 2 * i + 1};
        WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(
            encoder, &(WGPUComputePassDescriptor){.timestampWrites = &timestamps});
        wf_wgpu_encode(pass, &dispatches[i], 1);
        wgpuComputePassEncoderEnd(pass);
        wgpuComputePassEncoderRelease(pass);
    }
    wgpuCommandEncoderResolveQuerySet(encoder, set, 0, 2 * (uint32_t)count, ticks, 0);
    return wf_wgpu_submit_held(backend);
}

static weft_status read_ticks(wf_webgpu *backend, const wf_dispatch *dispatches, int count,
                              uint64_t *ticks) {
    uint32_t queries = 2 * (uint32_t)count;
    wf_backend_range range = {.size = queries * sizeof *ticks};
    WF_TRY(wf_wgpu_begin(backend));
    WGPUQuerySet set = wgpuDeviceCreateQuerySet(
        backend->device,
        &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = queries});
    WGPUBuffer resolved = wgpuDeviceCreateBuffer(
        backend->device,
        &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc,
                                .size = range.size});
    range.buffer = (wf_backend_buffer *)resolved;
    /* An error among commands would stick, and a full device must stay usable. */
    weft_status status = wf_wgpu_end(backend, WEFT_ERROR_LIMIT, "cannot time the kernels");
    if (status == WEFT_OK)
        status = submit_timed(backend, dispatches, count, set, resolved);
    if (status == WEFT_OK)
        status = wf_wgpu_read(backend, range, ticks);
    bool idle;
    if (status == WEFT_OK)
        status = wf_wgpu_wait(backend, true, &idle);
    wgpuBufferRelease(resolved);
    wgpuQuerySetRelease(set);
    return status;
}

weft_status wf_wgpu_time(void *self, const wf_dispatch *dispatches, int count, double *seconds) {
    wf_webgpu *backend = self;
    const double nanosecond = 1e-9;
    double tick = wgpuQueueGetTimestampPeriod(backend->queue) * nanosecond;
    uint64_t (*ticks)[2] = calloc(MOST_TIMED, sizeof *ticks);
    if (!ticks)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    for (int first = 0; first < count && status == WEFT_OK; first += MOST_TIMED) {
        int share = (int)wf_min(count - first, MOST_TIMED);
        status = read_ticks(backend, dispatches + first, share, ticks[0]);
        for (int i = 0; i < share; i++)
            seconds[first + i] = (double)(ticks[i][1] - ticks[i][0]) * tick;
    }
    free(ticks);
    return status;
}

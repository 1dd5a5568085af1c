/* Opening a device, or sharing the caller's. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/resource.h>
#include <unistd.h>
#endif

#include "device/device.h"
#include "device/webgpu/webgpu.h"
#include "weft/interop.h"

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *result, void *unused) {
    (void)unused;
    wf_backend *backend = result;
    if (status == WGPURequestDeviceStatus_Success) {
        backend->device = device;
        return;
    }
    char cause[WF_MESSAGE_SIZE];
    wf_wgpu_copy_cause(message, cause);
    wf_set_error("the adapter did not open: %s", cause);
}

static void request_device(wf_backend *backend, WGPUAdapter adapter,
                           const weft_device_options *options) {
    WGPUFeatureName features[WF_FEATURE_COUNT];
    WGPULimits limits = {0};
    WGPUDeviceDescriptor descriptor = {.requiredFeatures = features};
    if (!options->baseline) {
        for (int i = 0; i < WF_FEATURE_COUNT; i++)
            if (backend->description.info.features & wf_feature_names[i].feature)
                features[descriptor.requiredFeatureCount++] = wf_feature_names[i].name;
        wgpuAdapterGetLimits(adapter, &limits);
        descriptor.requiredLimits = &limits;
    }
    wf_wgpu_listen(backend, &descriptor);
    wf_wgpu_request_device(backend, adapter, descriptor, options->unchecked,
                           (WGPURequestDeviceCallbackInfo){
                               .mode = WGPUCallbackMode_AllowSpontaneous,
                               .callback = on_device,
                               .userdata1 = backend,
                           });
}

/* Takes the features and limits from the device itself, which may have less than its adapter. */
static weft_status finish_opening(wf_backend *backend) {
    weft_device_info *info = &backend->description.info;
    WGPULimits limits = {0};
    wgpuDeviceGetLimits(backend->device, &limits);
    wf_wgpu_describe_limits(&limits, info);
    info->features = 0;
    for (int i = 0; i < WF_FEATURE_COUNT; i++)
        if (wgpuDeviceHasFeature(backend->device, wf_feature_names[i].name))
            info->features |= wf_feature_names[i].feature;
    wf_wgpu_settle_tensor_cores(info);
    wf_wgpu_attach(backend);
    backend->queue = wgpuDeviceGetQueue(backend->device);
    return wf_backend_create_buffer(backend, WF_STAGING_BYTES, &backend->staging);
}

weft_status wf_backend_open(const weft_device_options *options, wf_backend **result) {
    wf_backend *backend = calloc(1, sizeof *backend);
    if (!backend)
        return wf_fail_memory();
    WGPUAdapter adapter;
    weft_status status = wf_wgpu_choose_adapter(options, &backend->instance, &adapter);
    if (status == WEFT_OK) {
        wf_wgpu_describe_adapter(adapter, &backend->description);
        request_device(backend, adapter, options);
        wgpuAdapterRelease(adapter);
        status = backend->device ? finish_opening(backend) : WEFT_ERROR_NO_DEVICE;
    }
    if (status != WEFT_OK) {
        wf_backend_close(backend);
        return status;
    }
    *result = backend;
    return WEFT_OK;
}

void wf_backend_close(wf_backend *backend) {
    wf_wgpu_drop_held(backend);
    wf_wgpu_release_reads(backend);
    if (backend->staging)
        wgpuBufferRelease(backend->staging);
    if (backend->queue)
        wgpuQueueRelease(backend->queue);
    if (backend->device) {
        wf_wgpu_detach(backend);
        wgpuDeviceRelease(backend->device);
    }
    if (backend->instance)
        wgpuInstanceRelease(backend->instance);
    free(backend);
}

const weft_device_info *wf_backend_info(const wf_backend *backend) {
    return &backend->description.info;
}

uint64_t wf_backend_host_memory(void) {
    uint64_t bytes = UINT64_MAX;
#ifdef __linux__
    bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < bytes)
        bytes = limit.rlim_cur;
#endif
    return bytes;
}

weft_status weft_device_wrap(WGPUAdapter adapter, WGPUDevice handle,
                             const weft_device_options *options, weft_device **device) {
    WF_REQUIRE(handle);
    WF_REQUIRE(device);
    *device = NULL;
    wf_backend *backend = calloc(1, sizeof *backend);
    if (!backend)
        return wf_fail_memory();
    weft_device_info *info = &backend->description.info;
    *info = (weft_device_info){.name = "the caller's device", .driver = "", .backend = "WebGPU"};
    if (adapter)
        wf_wgpu_describe_adapter(adapter, &backend->description);
    else
        wf_wgpu_describe_extras(NULL, info);
    wgpuDeviceAddRef(handle);
    backend->borrowed = backend->shared = true;
    backend->device = handle;
    weft_status status = info->unusable
                             ? wf_fail(WEFT_ERROR_NO_DEVICE, "%s: %s", info->name, info->unusable)
                             : finish_opening(backend);
    if (status != WEFT_OK) {
        wf_backend_close(backend);
        return status;
    }
    return wf_device_create(backend, options, device);
}

weft_status weft_buffer_wrap(weft_device *device, WGPUBuffer handle, weft_buffer **buffer) {
    WF_REQUIRE(device);
    WF_REQUIRE(handle);
    WF_REQUIRE(buffer);
    *buffer = NULL;
    WGPUBufferUsage usage = wgpuBufferGetUsage(handle);
    if (!(usage & WGPUBufferUsage_Storage))
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_buffer_wrap: the buffer lacks the usage Storage");
    *buffer = malloc(sizeof **buffer);
    if (!*buffer)
        return wf_fail_memory();
    wgpuBufferAddRef(handle);
    **buffer = (weft_buffer){.device = device,
                             .handle = handle,
                             .size = wgpuBufferGetSize(handle),
                             .readable = (usage & WGPUBufferUsage_CopySrc) != 0,
                             .writable = (usage & WGPUBufferUsage_CopyDst) != 0};
    return WEFT_OK;
}

WGPUDevice weft_device_handle(const weft_device *device) {
    if (!device)
        return NULL;
    /* A failure of this sticks, so the next call reports it. */
    (void)wf_wgpu_flush(device->backend);
    device->backend->shared = true;
    return device->backend->device;
}

WGPUBuffer weft_buffer_handle(const weft_buffer *buffer) {
    return buffer ? buffer->handle : NULL;
}

/* Sharing a WGPUDevice and its buffers with the caller. */
#include "weft/interop.h"

#include <stdlib.h>

#include "device/device.h"
#include "device/native/adapters.h"
#include "device/webgpu/webgpu.h"

static weft_status require_webgpu(const weft_device *device, const char *function) {
    if (device->info.backend_id == WEFT_BACKEND_WEBGPU)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "%s: the device is not on the WebGPU backend; open it with the option "
                   "backend = WEFT_BACKEND_WEBGPU, or with WEFT_BACKEND=webgpu",
                   function);
}

weft_status weft_device_wrap(WGPUAdapter adapter, WGPUDevice handle,
                             const weft_device_options *options, weft_device **device) {
    WF_REQUIRE(handle);
    WF_REQUIRE(device);
    *device = NULL;
    wf_description description;
    wf_wgpu_describe_adapter(adapter, &description);
    wf_refuse_if_faulty(&description.info);
    if (description.info.unusable)
        return wf_fail(WEFT_ERROR_NO_DEVICE, "%s: %s", description.info.name,
                       description.info.unusable);
    void *self;
    wf_backend *backend;
    WF_TRY(wf_wgpu_borrow(adapter, handle, &self));
    WF_TRY(wf_backend_create(&wf_webgpu_table, self, &backend));
    return wf_device_create(backend, options, device);
}

weft_status weft_buffer_wrap(weft_device *device, WGPUBuffer handle, weft_buffer **buffer) {
    WF_REQUIRE(device);
    WF_REQUIRE(handle);
    WF_REQUIRE(buffer);
    *buffer = NULL;
    WF_TRY(require_webgpu(device, __func__));
    WGPUBufferUsage usage = wgpuBufferGetUsage(handle);
    if (!(usage & WGPUBufferUsage_Storage))
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_buffer_wrap: the buffer lacks the usage Storage");
    *buffer = malloc(sizeof **buffer);
    if (!*buffer)
        return wf_fail_memory();
    wgpuBufferAddRef(handle);
    **buffer = (weft_buffer){.device = device,
                             .handle = (wf_backend_buffer *)handle,
                             .size = wgpuBufferGetSize(handle),
                             .readable = (usage & WGPUBufferUsage_CopySrc) != 0,
                             .writable = (usage & WGPUBufferUsage_CopyDst) != 0};
    return WEFT_OK;
}

/* Asking for the handle chooses the backend, if nothing else has and nothing stands on it yet. */
static weft_status move_to_webgpu(weft_device *device) {
    bool is_unused = device->usage.peak_bytes == 0 && device->usage.pipelines == 0;
    if (device->info.backend_id == WEFT_BACKEND_WEBGPU || !is_unused ||
        device->options.backend != WEFT_BACKEND_DEFAULT)
        return require_webgpu(device, "weft_device_handle");
    weft_device_options options = device->options;
    options.name = device->target.is_host ? WF_ANY_WGSL : device->info.name;
    options.backend = WEFT_BACKEND_WEBGPU;
    wf_backend *backend;
    WF_TRY(wf_backend_open(&options, &backend));
    wf_device_adopt(device, backend);
    return WEFT_OK;
}

WGPUDevice weft_device_handle(const weft_device *device) {
    if (!device || move_to_webgpu((weft_device *)device) != WEFT_OK)
        return NULL;
    wf_webgpu *backend = device->backend->self;
    /* A failure of this sticks, so the next call reports it. */
    (void)wf_wgpu_flush(backend);
    backend->shared = true;
    return backend->device;
}

WGPUBuffer weft_buffer_handle(const weft_buffer *buffer) {
    if (!buffer || require_webgpu(buffer->device, __func__) != WEFT_OK)
        return NULL;
    return (WGPUBuffer)buffer->handle;
}

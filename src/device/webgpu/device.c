/* Opening and closing a device, and the backend's table. */
#include <stdlib.h>

#include "device/webgpu/webgpu.h"

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *result, void *unused) {
    (void)unused;
    wf_webgpu *backend = result;
    if (status == WGPURequestDeviceStatus_Success) {
        backend->device = device;
        return;
    }
    char cause[WF_MESSAGE_SIZE];
    wf_wgpu_copy_cause(message, cause);
    wf_set_error("the adapter did not open: %s", cause);
}

static void request_device(wf_webgpu *backend, WGPUAdapter adapter,
                           const weft_device_options *options) {
    WGPUFeatureName features[WF_WGPU_FEATURE_COUNT];
    WGPULimits limits = {0};
    WGPUDeviceDescriptor descriptor = {.requiredFeatures = features};
    if (!options->baseline) {
        for (int i = 0; i < WF_WGPU_FEATURE_COUNT; i++)
            if (backend->description.info.features & wf_feature_names[i].feature)
                features[descriptor.requiredFeatureCount++] = wf_feature_names[i].name;
        wgpuAdapterGetLimits(adapter, &limits);
        descriptor.requiredLimits = &limits;
    }
    wf_wgpu_listen(backend, &descriptor);
    wgpuAdapterRequestDevice(adapter, &descriptor,
                             (WGPURequestDeviceCallbackInfo){
                                 .mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_device,
                                 .userdata1 = backend,
                             });
}

static void close_device(void *self) {
    wf_webgpu *backend = self;
    wf_wgpu_drop_held(backend);
    wf_wgpu_release_reads(backend);
    if (backend->staging)
        wgpuBufferRelease(backend->staging);
    if (backend->queue)
        wgpuQueueRelease(backend->queue);
    if (backend->device)
        wgpuDeviceRelease(backend->device);
    if (backend->instance)
        wgpuInstanceRelease(backend->instance);
    free(backend);
}

/* Takes the features and limits from the device itself, which may have less than its adapter. */
static weft_status prepare(wf_webgpu *backend) {
    weft_device_info *info = &backend->description.info;
    WGPULimits limits = {0};
    wgpuDeviceGetLimits(backend->device, &limits);
    wf_wgpu_describe_limits(&limits, info);
    info->features = 0;
    for (int i = 0; i < WF_WGPU_FEATURE_COUNT; i++)
        if (wgpuDeviceHasFeature(backend->device, wf_feature_names[i].name))
            info->features |= wf_feature_names[i].feature;
    backend->queue = wgpuDeviceGetQueue(backend->device);
    wf_backend_buffer *staging;
    WF_TRY(wf_wgpu_create_buffer(backend, WF_STAGING_BYTES, &staging));
    backend->staging = (WGPUBuffer)staging;
    return WEFT_OK;
}

static weft_status finish_opening(wf_webgpu *backend, void **self) {
    weft_status status = backend->device ? prepare(backend) : WEFT_ERROR_NO_DEVICE;
    if (status == WEFT_OK)
        *self = backend;
    else
        close_device(backend);
    return status;
}

static weft_status open_device(wf_survey *found, const wf_adapter *adapter,
                               const weft_device_options *options, void **self) {
    wf_webgpu *backend = calloc(1, sizeof *backend);
    if (!backend)
        return wf_fail_memory();
    backend->instance = found->instance;
    wgpuInstanceAddRef(backend->instance);
    wf_wgpu_describe_adapter(adapter->handle, &backend->description);
    request_device(backend, adapter->handle, options);
    return finish_opening(backend, self);
}

weft_status wf_wgpu_borrow(WGPUAdapter adapter, WGPUDevice device, void **self) {
    wf_webgpu *backend = calloc(1, sizeof *backend);
    if (!backend)
        return wf_fail_memory();
    wf_wgpu_describe_adapter(adapter, &backend->description);
    wgpuDeviceAddRef(device);
    backend->device = device;
    backend->shared = true;
    return finish_opening(backend, self);
}

static const weft_device_info *describe(const void *self) {
    return &((const wf_webgpu *)self)->description.info;
}

const wf_backend_table wf_webgpu_table = {
    .survey = wf_wgpu_survey,
    .end_survey = wf_wgpu_end_survey,
    .open = open_device,
    .info = describe,
    .close = close_device,
    .create_buffer = wf_wgpu_create_buffer,
    .release_buffer = wf_wgpu_release_buffer,
    .write = wf_wgpu_write,
    .copy = wf_wgpu_copy,
    .read = wf_wgpu_read,
    .compile = wf_wgpu_compile,
    .release_pipeline = wf_wgpu_release_pipeline,
    .bind = wf_wgpu_bind,
    .release_bind_group = wf_wgpu_release_bind_group,
    .submit = wf_wgpu_submit,
    .time = wf_wgpu_time,
    .wait = wf_wgpu_wait,
    .is_reading = wf_wgpu_is_reading,
};

/* Opening and closing a device, and the backend's table. */
#include <stdlib.h>

#include "device/target.h"
#include "device/vulkan/vulkan.h"

static void close_device(void *self) {
    wf_vulkan *backend = self;
    if (backend->device) {
        (void)backend->vk.DeviceWaitIdle(backend->device);
        wf_vk_drop_reads(backend);
        wf_vk_drop_recordings(backend);
        wf_vk_close_queues(backend);
        wf_vk_destroy_blocks(backend);
        backend->vk.DestroyDevice(backend->device, NULL);
    }
    wf_vk_destroy_instance(backend->instance);
    free(backend);
}

static weft_status prepare(wf_vulkan *backend, VkPhysicalDevice handle,
                           const weft_device_options *options) {
    WF_TRY(wf_vk_describe(backend->instance, handle, &backend->adapter, &backend->description));
    if (options->baseline)
        wf_keep_to_baseline(&backend->description.info);
    VkDevice device;
    VkResult result = wf_vk_create_device(backend->instance, &backend->adapter,
                                          backend->description.info.features, &device);
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        return wf_vk_check(backend, result, "the adapter did not open");
    if (result != VK_SUCCESS)
        return wf_fail(WEFT_ERROR_NO_DEVICE, "the adapter did not open: VkResult %d", result);
    backend->device = device;
    wf_vk_load_functions(backend->instance, device, &backend->vk);
    backend->relays = backend->adapter.copy_queues > 0;
    backend->epoch = backend->full_epoch = 1;
    if (options->pipelines)
        backend->store = *options->pipelines;
    return wf_vk_open_queues(backend);
}

static weft_status open_device(wf_survey *found, const wf_adapter *adapter,
                               const weft_device_options *options, void **self) {
    wf_vulkan *backend = calloc(1, sizeof *backend);
    if (!backend)
        return wf_fail_memory();
    backend->instance = found->instance;
    found->instance = NULL;
    weft_status status = prepare(backend, adapter->handle, options);
    if (status == WEFT_OK)
        *self = backend;
    else
        close_device(backend);
    return status;
}

static const weft_device_info *describe(const void *self) {
    return &((const wf_vulkan *)self)->description.info;
}

const wf_backend_table wf_vulkan_table = {
    .survey = wf_vk_survey,
    .end_survey = wf_vk_end_survey,
    .open = open_device,
    .info = describe,
    .close = close_device,
    .create_buffer = wf_vk_create_buffer,
    .release_buffer = wf_vk_release_buffer,
    .write = wf_vk_write,
    .copy = wf_vk_copy,
    .read = wf_vk_read,
    .compile = wf_vk_compile,
    .release_pipeline = wf_vk_release_pipeline,
    .bind = wf_vk_bind,
    .release_bind_group = wf_vk_release_bind_group,
    .submit = wf_vk_submit,
    .time = wf_vk_time,
    .wait = wf_vk_wait,
    .is_reading = wf_vk_is_reading,
};

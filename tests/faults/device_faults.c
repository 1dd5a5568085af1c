#include "faults/device_faults.h"

#include "device/vulkan/vulkan.h"
#include "device/webgpu/webgpu.h"

static weft_status kind; /* of the sweep in progress */
static WGPUDevice latest_device;
static bool buffer_was_refused;

void sweep_buffers(const char *name, scenario *run, void *user) {
    kind = WEFT_ERROR_MEMORY;
    sweep_allocations(name, run, user, (sweep_options){.own_faults = kind});
    kind = WEFT_OK;
}

void sweep_losses(const char *name, scenario *run, void *user) {
    kind = WEFT_ERROR_DEVICE_LOST;
    sweep_allocations(name, run, user, (sweep_options){.by_stack = true, .own_faults = kind});
    kind = WEFT_OK;
}

static void maybe_lose(void) {
    if (kind == WEFT_ERROR_DEVICE_LOST && fault_is_due())
        wgpuDeviceDestroy(latest_device);
}

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(name) __typeof__(wgpu##name) __real_wgpu##name, __wrap_wgpu##name
WRAP(DeviceCreateBuffer);
WRAP(DevicePopErrorScope);
WRAP(DeviceCreateBindGroup);
WRAP(DeviceCreateShaderModule);
WRAP(ComputePassEncoderDispatchWorkgroups);
WRAP(CommandEncoderFinish);
WRAP(QueueSubmit);
WRAP(BufferMapAsync);

/* A CPU adapter never runs out. So it is asked for a buffer that it must refuse, which gives the
 * same invalid handle, and the error is then renamed. */
WGPUBuffer __wrap_wgpuDeviceCreateBuffer(WGPUDevice device, const WGPUBufferDescriptor *wanted) {
    latest_device = device;
    maybe_lose();
    WGPUBufferDescriptor descriptor = *wanted;
    if (kind == WEFT_ERROR_MEMORY && fault_is_due()) {
        descriptor.size = UINT64_C(1) << 60;
        buffer_was_refused = true;
    }
    return __real_wgpuDeviceCreateBuffer(device, &descriptor);
}

static void rename_error(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message,
                         void *user, void *unused) {
    (void)unused;
    const WGPUPopErrorScopeCallbackInfo *asked = user;
    if (type != WGPUErrorType_NoError) {
        type = WGPUErrorType_OutOfMemory;
        buffer_was_refused = false;
    }
    asked->callback(status, type, message, asked->userdata1, asked->userdata2);
}

WGPUFuture __wrap_wgpuDevicePopErrorScope(WGPUDevice device, WGPUPopErrorScopeCallbackInfo info) {
    static WGPUPopErrorScopeCallbackInfo asked;
    if (buffer_was_refused) {
        asked = info;
        info.callback = rename_error;
        info.userdata1 = &asked;
    }
    return __real_wgpuDevicePopErrorScope(device, info);
}

WGPUBindGroup __wrap_wgpuDeviceCreateBindGroup(WGPUDevice device,
                                               const WGPUBindGroupDescriptor *descriptor) {
    maybe_lose();
    return __real_wgpuDeviceCreateBindGroup(device, descriptor);
}

WGPUShaderModule __wrap_wgpuDeviceCreateShaderModule(WGPUDevice device,
                                                     const WGPUShaderModuleDescriptor *descriptor) {
    maybe_lose();
    return __real_wgpuDeviceCreateShaderModule(device, descriptor);
}

void __wrap_wgpuComputePassEncoderDispatchWorkgroups(WGPUComputePassEncoder pass, uint32_t x,
                                                     uint32_t y, uint32_t z) {
    maybe_lose();
    __real_wgpuComputePassEncoderDispatchWorkgroups(pass, x, y, z);
}

WGPUCommandBuffer __wrap_wgpuCommandEncoderFinish(WGPUCommandEncoder encoder,
                                                  const WGPUCommandBufferDescriptor *descriptor) {
    maybe_lose();
    return __real_wgpuCommandEncoderFinish(encoder, descriptor);
}

/* With the work under way. Just before the submit, wgpu-native would abort. */
void __wrap_wgpuQueueSubmit(WGPUQueue queue, size_t count, const WGPUCommandBuffer *commands) {
    __real_wgpuQueueSubmit(queue, count, commands);
    maybe_lose();
}

WGPUFuture __wrap_wgpuBufferMapAsync(WGPUBuffer buffer, WGPUMapMode mode, size_t offset,
                                     size_t size, WGPUBufferMapCallbackInfo info) {
    maybe_lose();
    const WGPUFuture future = __real_wgpuBufferMapAsync(buffer, mode, offset, size, info);
    maybe_lose();
    return future;
}

/* The Vulkan backend's buffers share allocations, so a fault strikes each span. */
__typeof__(wf_vk_allocate) __real_wf_vk_allocate, __wrap_wf_vk_allocate;
weft_status __wrap_wf_vk_allocate(wf_vulkan *backend, wf_vk_pool pool, uint64_t size,
                                  wf_vk_span **span) {
    if (kind != WEFT_OK && fault_is_due())
        return wf_vk_check(backend,
                           kind == WEFT_ERROR_MEMORY ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                                     : VK_ERROR_DEVICE_LOST,
                           "cannot create a buffer");
    return __real_wf_vk_allocate(backend, pool, size, span);
}

static wf_vk_functions driver;

static VkResult or_lost(VkResult result) {
    return kind == WEFT_ERROR_DEVICE_LOST && fault_is_due() ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult queue_submit(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits,
                             VkFence fence) {
    return or_lost(driver.QueueSubmit2(queue, count, submits, fence));
}

static VkResult wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t time) {
    return or_lost(driver.WaitSemaphores(device, info, time));
}

static VkResult get_counter(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    return or_lost(driver.GetSemaphoreCounterValue(device, semaphore, value));
}

static VkResult end_commands(VkCommandBuffer commands) {
    return or_lost(driver.EndCommandBuffer(commands));
}

__typeof__(wf_vk_load_functions) __real_wf_vk_load_functions, __wrap_wf_vk_load_functions;
void __wrap_wf_vk_load_functions(const wf_vk_instance *instance, VkDevice device,
                                 wf_vk_functions *vk) {
    __real_wf_vk_load_functions(instance, device, vk);
    if (kind != WEFT_ERROR_DEVICE_LOST)
        return;
    driver = *vk;
    vk->QueueSubmit2 = queue_submit;
    vk->WaitSemaphores = wait_semaphores;
    vk->GetSemaphoreCounterValue = get_counter;
    vk->EndCommandBuffer = end_commands;
}

/* With times that never change, the autotuner holds the same number of heats in each run. */
__typeof__(wf_backend_time) __real_wf_backend_time, __wrap_wf_backend_time;
weft_status __wrap_wf_backend_time(wf_backend *backend, const wf_dispatch *dispatches, int count,
                                   double *seconds) {
    const weft_status status = __real_wf_backend_time(backend, dispatches, count, seconds);
    for (int i = 0; i < count; i++)
        seconds[i] = 1;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */

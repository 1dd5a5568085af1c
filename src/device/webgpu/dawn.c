/* What is particular to Dawn. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <sched.h>
#include <stdlib.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"

enum {
    LARGEST_MATRIX = 16,
    TRAY_BYTES = 2 * 1024 * 1024
};

const wf_feature_name wf_feature_names[WF_FEATURE_COUNT] = {
    {WEFT_FEATURE_SUBGROUPS, WGPUFeatureName_Subgroups},
    {WEFT_FEATURE_F16, WGPUFeatureName_ShaderF16},
    {WEFT_FEATURE_TIMESTAMPS, WGPUFeatureName_TimestampQuery},
    {WEFT_FEATURE_MATRIX_UNITS, WGPUFeatureName_ChromiumExperimentalSubgroupMatrix},
};

static WGPUDawnTogglesDescriptor toggles_of(const char *const *enabled, size_t count) {
    return (WGPUDawnTogglesDescriptor){.chain.sType = WGPUSType_DawnTogglesDescriptor,
                                       .enabledToggleCount = count,
                                       .enabledToggles = enabled};
}

WGPUInstance wf_wgpu_create_instance(void) {
    /* Subgroup matrices are experimental, and this is what offers experimental features. */
    static const char *const enabled[] = {"allow_unsafe_apis"};
    static const WGPUInstanceFeatureName timed_waits = WGPUInstanceFeatureName_TimedWaitAny;
    WGPUDawnTogglesDescriptor toggles = toggles_of(enabled, WF_COUNT(enabled));
    return wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &toggles.chain,
                                                        .requiredFeatureCount = 1,
                                                        .requiredFeatures = &timed_waits});
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message,
                       void *result, void *unused) {
    (void)status;
    (void)message;
    (void)unused;
    *(WGPUAdapter *)result = adapter;
}

/* What tells adapters apart. It is 0 for the one of the Null backend, which computes nothing. */
static uint64_t identity_of(WGPUAdapter adapter) {
    WGPUAdapterInfo info = {0};
    wgpuAdapterGetInfo(adapter, &info);
    uint64_t identity = ((uint64_t)info.vendorID << 32 | info.deviceID) + 1;
    bool real = info.backendType != WGPUBackendType_Null;
    wgpuAdapterInfoFreeMembers(info);
    return real ? identity : 0;
}

/* Dawn's C interface lists no adapters, so these are its answers for the two kinds of power. */
WGPUAdapter *wf_wgpu_find_adapters(WGPUInstance instance, size_t *count) {
    static const WGPUPowerPreference powers[] = {WGPUPowerPreference_HighPerformance,
                                                 WGPUPowerPreference_LowPower};
    static const char *const enabled[] = {"vulkan_enable_f16_on_nvidia"};
    WGPUDawnTogglesDescriptor toggles = toggles_of(enabled, WF_COUNT(enabled));
    WGPUAdapter *adapters = calloc(WF_COUNT(powers), sizeof(WGPUAdapter));
    *count = 0;
    for (size_t i = 0; adapters && i < WF_COUNT(powers); i++) {
        WGPUAdapter found = NULL;
        WGPURequestAdapterOptions options = {.nextInChain = &toggles.chain,
                                             .powerPreference = powers[i]};
        WGPURequestAdapterCallbackInfo callback = {
            .mode = WGPUCallbackMode_WaitAnyOnly, .callback = on_adapter, .userdata1 = &found};
        WGPUFutureWaitInfo wait = {wgpuInstanceRequestAdapter(instance, &options, callback)};
        wgpuInstanceWaitAny(instance, 1, &wait, UINT64_MAX);
        uint64_t identity = found ? identity_of(found) : 0;
        if (identity != 0 && (*count == 0 || identity != identity_of(adapters[0])))
            adapters[(*count)++] = found;
        else if (found)
            wgpuAdapterRelease(found);
    }
    return adapters;
}

static void describe_matrices(WGPUAdapter adapter, weft_device_info *info) {
    WGPUAdapterPropertiesSubgroupMatrixConfigs shapes = {
        .chain.sType = WGPUSType_AdapterPropertiesSubgroupMatrixConfigs};
    WGPUAdapterInfo found = {.nextInChain = &shapes.chain};
    wgpuAdapterGetInfo(adapter, &found);
    for (size_t i = 0; i < shapes.configCount; i++) {
        const WGPUSubgroupMatrixConfig *shape = &shapes.configs[i];
        if (shape->componentType == WGPUSubgroupMatrixComponentType_F16 &&
            shape->resultComponentType == WGPUSubgroupMatrixComponentType_F32 &&
            shape->M == shape->N && shape->M == shape->K && shape->M <= LARGEST_MATRIX &&
            shape->M > info->matrix_size)
            info->matrix_size = shape->M;
    }
    if (found.subgroupMinSize == found.subgroupMaxSize)
        info->subgroup_size = found.subgroupMinSize;
    wgpuAdapterPropertiesSubgroupMatrixConfigsFreeMembers(shapes);
    wgpuAdapterInfoFreeMembers(found);
}

void wf_wgpu_describe_extras(WGPUAdapter adapter, weft_device_info *info) {
    info->library = "Dawn";
    if (info->features & WEFT_FEATURE_MATRIX_UNITS)
        describe_matrices(adapter, info);
}

void wf_wgpu_request_device(wf_backend *backend, WGPUAdapter adapter,
                            WGPUDeviceDescriptor descriptor, bool unchecked,
                            WGPURequestDeviceCallbackInfo callback) {
    static const char *const no_checks[] = {"disable_robustness", "disable_workgroup_init"};
    /* It would round each time in a profile to 65 microseconds. */
    static const char *const disabled[] = {"timestamp_quantization"};
    WGPUDawnTogglesDescriptor toggles = toggles_of(no_checks, unchecked ? WF_COUNT(no_checks) : 0);
    toggles.disabledToggleCount = WF_COUNT(disabled);
    toggles.disabledToggles = disabled;
    descriptor.nextInChain = &toggles.chain;
    backend->description.info.unchecked = unchecked;
    wf_wgpu_await(backend, wgpuAdapterRequestDevice(adapter, &descriptor, callback));
}

void wf_wgpu_attach(wf_backend *backend) {
    if (!backend->borrowed)
        return;
    WGPUAdapter adapter = wgpuDeviceGetAdapter(backend->device);
    backend->instance = wgpuAdapterGetInstance(adapter);
    wgpuAdapterRelease(adapter);
}

/* Dawn reports the end of a device as a loss. This makes it do so while `backend` is there. */
void wf_wgpu_detach(wf_backend *backend) {
    for (int i = 0; i < WF_TRAY_COUNT && backend->trays[i]; i++)
        wgpuBufferRelease(backend->trays[i]);
    if (!backend->borrowed)
        wgpuDeviceDestroy(backend->device);
}

static bool has_come(const wf_backend *backend, WGPUFuture future, uint64_t nanoseconds) {
    WGPUFutureWaitInfo wait = {future};
    return wgpuInstanceWaitAny(backend->instance, 1, &wait, nanoseconds) != WGPUWaitStatus_TimedOut;
}

void wf_wgpu_await(wf_backend *backend, WGPUFuture future) {
    /* The caller's instance may not have been made for waits that take time. */
    while (!has_come(backend, future, backend->borrowed ? 0 : UINT64_MAX))
        sched_yield();
}

static void on_work_done(WGPUQueueWorkDoneStatus status, WGPUStringView message, void *first,
                         void *second) {
    (void)status;
    (void)message;
    (void)first;
    (void)second;
}

bool wf_wgpu_poll(wf_backend *backend, bool block) {
    if (block || backend->work_done.id == 0)
        backend->work_done = wgpuQueueOnSubmittedWorkDone(
            backend->queue,
            (WGPUQueueWorkDoneCallbackInfo){.mode = WGPUCallbackMode_AllowProcessEvents,
                                            .callback = on_work_done});
    if (block)
        wf_wgpu_await(backend, backend->work_done);
    bool drained = block || has_come(backend, backend->work_done, 0);
    wgpuInstanceProcessEvents(backend->instance);
    return drained;
}

/* No call on a lost device is an error, so the loss itself is asked after. */
void wf_wgpu_touch(wf_backend *backend) {
    if (has_come(backend, wgpuDeviceGetLostFuture(backend->device), 0))
        wf_wgpu_fail(backend, WEFT_ERROR_DEVICE_LOST, "the device was lost", (WGPUStringView){0});
}

double wf_wgpu_nanoseconds_per_tick(const wf_backend *backend) {
    (void)backend;
    return 1;
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *first,
                      void *second) {
    (void)status;
    (void)message;
    (void)first;
    (void)second;
}

/* A tray that the host may fill, or NULL if the device has yet to empty all of them. */
static WGPUBuffer free_tray(wf_backend *backend) {
    for (WGPUBuffer *tray = backend->trays; tray < backend->trays + WF_TRAY_COUNT; tray++) {
        if (!*tray)
            *tray = wgpuDeviceCreateBuffer(
                backend->device,
                &(WGPUBufferDescriptor){.usage = WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc,
                                        .size = TRAY_BYTES,
                                        .mappedAtCreation = true});
        if (!*tray || wgpuBufferGetMapState(*tray) == WGPUBufferMapState_Mapped)
            return *tray;
    }
    return NULL;
}

static void send_tray(wf_backend *backend, WGPUBuffer tray, wf_backend_range to, const void *data) {
    wgpuBufferWriteMappedRange(tray, 0, data, TRAY_BYTES);
    wgpuBufferUnmap(tray);
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(backend->device, NULL);
    wgpuCommandEncoderCopyBufferToBuffer(encoder, tray, 0, to.buffer, to.offset, TRAY_BYTES);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuQueueSubmit(backend->queue, 1, &commands);
    backend->work_done.id = 0;
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
    wgpuBufferMapAsync(tray, WGPUMapMode_Write, 0, TRAY_BYTES,
                       (WGPUBufferMapCallbackInfo){.mode = WGPUCallbackMode_AllowProcessEvents,
                                                   .callback = on_mapped});
}

/* For a large write Dawn allocates staging memory, which takes ten times as long as the copy. So
 * its bytes go on trays, which are mapped again once the device has emptied them. */
void wf_wgpu_write(wf_backend *backend, wf_backend_range to, const void *data) {
    const char *bytes = data;
    for (WGPUBuffer tray; to.size >= TRAY_BYTES && (tray = free_tray(backend));) {
        send_tray(backend, tray, to, bytes);
        bytes += TRAY_BYTES;
        to.offset += TRAY_BYTES;
        to.size -= TRAY_BYTES;
    }
    wgpuQueueWriteBuffer(backend->queue, to.buffer, to.offset, bytes, (size_t)to.size);
}

weft_status wf_wgpu_create_module(wf_backend *backend, const wf_shader *shader,
                                  WGPUShaderModule *module) {
    if (backend->description.info.unchecked && !shader->trusted)
        return wf_fail(WEFT_ERROR_SHADER,
                       "%s: an unchecked device runs only Weft's own kernels; open it without "
                       "`unchecked`, --unchecked and WEFT_UNCHECKED",
                       shader->name);
    WGPUShaderSourceWGSL wgsl = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                 .code = wf_string_view(shader->wgsl)};
    *module = wgpuDeviceCreateShaderModule(
        backend->device, &(WGPUShaderModuleDescriptor){.nextInChain = &wgsl.chain,
                                                       .label = wf_string_view(shader->name)});
    return WEFT_OK;
}

static void on_pipeline(WGPUCreatePipelineAsyncStatus status, WGPUComputePipeline pipeline,
                        WGPUStringView message, void *result, void *outcome) {
    ((wf_pipeline *)result)->pipeline = pipeline;
    if (status != WGPUCreatePipelineAsyncStatus_Success && *(weft_status *)outcome == WEFT_OK) {
        char cause[WF_MESSAGE_SIZE];
        wf_wgpu_copy_cause(message, cause);
        *(weft_status *)outcome = wf_fail(WEFT_ERROR_SHADER, "a kernel did not compile: %s", cause);
    }
}

/* Dawn compiles these on threads of its own. */
weft_status wf_wgpu_create_pipelines(wf_backend *backend,
                                     const WGPUComputePipelineDescriptor *descriptors, int count,
                                     wf_pipeline **pipelines) {
    WGPUFuture *futures = calloc((size_t)count, sizeof *futures);
    if (!futures)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    for (int i = 0; i < count; i++)
        futures[i] = wgpuDeviceCreateComputePipelineAsync(
            backend->device, &descriptors[i],
            (WGPUCreateComputePipelineAsyncCallbackInfo){.mode = WGPUCallbackMode_WaitAnyOnly,
                                                         .callback = on_pipeline,
                                                         .userdata1 = pipelines[i],
                                                         .userdata2 = &status});
    for (int i = 0; i < count; i++)
        wf_wgpu_await(backend, futures[i]);
    free(futures);
    return status;
}

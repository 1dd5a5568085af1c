/* The device, its errors, and reading back. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "gpu_parts.h"

enum {
    ROW_ALIGNMENT = 256
};

/* wgpu-native has this in place of WebGPU's tiers of texture formats. */
static const WGPUFeatureName more_formats =
    (WGPUFeatureName)WGPUNativeFeature_TextureAdapterSpecificFormatFeatures;

WGPUDevice gpu_device;
WGPUQueue gpu_queue;
static WGPUInstance instance;
static WGPUAdapter adapter;
static WGPULimits limits;
static char message[4096];

const char *gpu_error(void) {
    return message[0] ? message : NULL;
}

void gpu_forget_error(void) {
    message[0] = '\0';
}

static void note(WGPUStringView text) {
    if (!message[0])
        snprintf(message, sizeof message, "WebGPU: %.*s", (int)text.length, text.data);
}

/* The callbacks' forms are WebGPU's. NOLINTBEGIN(misc-unused-parameters) */
static void on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView text, void *a,
                     void *b) {
    (void)device, (void)type, (void)a, (void)b;
    note(text);
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter found, WGPUStringView text,
                       void *a, void *b) {
    (void)a, (void)b;
    adapter = found;
    if (status != WGPURequestAdapterStatus_Success)
        note(text);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice found, WGPUStringView text,
                      void *a, void *b) {
    (void)a, (void)b;
    gpu_device = found;
    if (status != WGPURequestDeviceStatus_Success)
        note(text);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView text, void *a, void *b) {
    (void)a, (void)b;
    if (status != WGPUMapAsyncStatus_Success)
        note(text);
}
/* NOLINTEND(misc-unused-parameters) */

const char *gpu_open(void) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): wgpu.h extends the list */
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary};
    instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    wgpuInstanceRequestAdapter(instance, NULL,
                               (WGPURequestAdapterCallbackInfo){.callback = on_adapter});
    if (!adapter)
        return message;
    WGPUDeviceDescriptor descriptor = {.requiredFeatureCount =
                                           wgpuAdapterHasFeature(adapter, more_formats),
                                       .requiredFeatures = &more_formats,
                                       .requiredLimits = &limits,
                                       .uncapturedErrorCallbackInfo.callback = on_error};
    wgpuAdapterGetLimits(adapter, &limits);
    wgpuAdapterRequestDevice(adapter, &descriptor,
                             (WGPURequestDeviceCallbackInfo){.callback = on_device});
    if (!gpu_device)
        return message;
    gpu_queue = wgpuDeviceGetQueue(gpu_device);
    return NULL;
}

void gpu_close(void) {
    wgpuQueueRelease(gpu_queue);
    wgpuDeviceRelease(gpu_device);
    wgpuAdapterRelease(adapter);
    wgpuInstanceRelease(instance);
}

static uint32_t limit_named(const char *name) {
#define LIMIT(field)                                                                               \
    if (strcmp(name, #field) == 0)                                                                 \
    return limits.field
    LIMIT(maxBindGroups);
    LIMIT(maxBindingsPerBindGroup);
    LIMIT(maxSampledTexturesPerShaderStage);
    LIMIT(maxSamplersPerShaderStage);
    LIMIT(maxStorageBuffersPerShaderStage);
    LIMIT(maxStorageTexturesPerShaderStage);
    LIMIT(maxUniformBuffersPerShaderStage);
    LIMIT(maxVertexAttributes);
    LIMIT(maxInterStageShaderVariables);
    LIMIT(maxComputeWorkgroupStorageSize);
    LIMIT(maxComputeInvocationsPerWorkgroup);
    LIMIT(maxComputeWorkgroupSizeX);
    LIMIT(maxComputeWorkgroupSizeY);
    LIMIT(maxComputeWorkgroupSizeZ);
#undef LIMIT
    return 0;
}

bool gpu_can_run(const weft_dxbc_reflection *reflection) {
    for (size_t i = 0; i < reflection->limit_count; i++)
        if (reflection->limits[i].value > limit_named(reflection->limits[i].name))
            return false;
    for (size_t i = 0; i < reflection->feature_count; i++)
        if (!strstr(reflection->features[i], "texture-formats") ||
            !wgpuDeviceHasFeature(gpu_device, more_formats))
            return false;
    return reflection->binding_count <= GPU_MOST_BINDINGS;
}

/* wgpu-native aborts on an invalid command buffer, so none is submitted after an error. */
void gpu_submit(WGPUCommandEncoder encoder) {
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    if (!gpu_error())
        wgpuQueueSubmit(gpu_queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
}

WGPUBuffer gpu_create_buffer(WGPUBufferUsage usage, const void *bytes, size_t size) {
    WGPUBufferDescriptor descriptor = {.usage = usage | WGPUBufferUsage_CopyDst, .size = size};
    WGPUBuffer buffer = wgpuDeviceCreateBuffer(gpu_device, &descriptor);
    if (bytes)
        wgpuQueueWriteBuffer(gpu_queue, buffer, 0, bytes, size);
    return buffer;
}

/* Submits the copy to `staging`, then takes `rows` rows from it and releases it. */
static void finish_reading(WGPUCommandEncoder encoder, WGPUBuffer staging, size_t rows,
                           size_t row_size, size_t pitch, void *bytes) {
    gpu_submit(encoder);
    if (!gpu_error()) {
        wgpuBufferMapAsync(staging, WGPUMapMode_Read, 0, rows * pitch,
                           (WGPUBufferMapCallbackInfo){.callback = on_mapped});
        wgpuDevicePoll(gpu_device, true, NULL);
    }
    if (!gpu_error()) {
        const char *mapped = wgpuBufferGetConstMappedRange(staging, 0, rows * pitch);
        for (size_t row = 0; row < rows; row++)
            memcpy((char *)bytes + row * row_size, mapped + row * pitch, row_size);
        wgpuBufferUnmap(staging);
    }
    wgpuBufferRelease(staging);
}

void gpu_read_buffer(WGPUBuffer buffer, void *bytes, size_t size) {
    WGPUBuffer staging = gpu_create_buffer(WGPUBufferUsage_MapRead, NULL, size);
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_device, NULL);
    wgpuCommandEncoderCopyBufferToBuffer(encoder, buffer, 0, staging, 0, size);
    finish_reading(encoder, staging, 1, size, size, bytes);
}

void gpu_read_texture(WGPUTexture texture, size_t texel_size, void *bytes) {
    WGPUExtent3D extent = {wgpuTextureGetWidth(texture), wgpuTextureGetHeight(texture),
                           wgpuTextureGetDepthOrArrayLayers(texture)};
    size_t rows = (size_t)extent.height * extent.depthOrArrayLayers;
    size_t row_size = extent.width * texel_size;
    size_t pitch = (size_t)wf_round_up((int64_t)row_size, ROW_ALIGNMENT);
    WGPUBuffer staging = gpu_create_buffer(WGPUBufferUsage_MapRead, NULL, rows * pitch);
    WGPUTexelCopyTextureInfo from = {.texture = texture, .aspect = WGPUTextureAspect_All};
    WGPUTexelCopyBufferInfo to = {{0, (uint32_t)pitch, extent.height}, staging};
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_device, NULL);
    wgpuCommandEncoderCopyTextureToBuffer(encoder, &from, &to, &extent);
    finish_reading(encoder, staging, rows, row_size, pitch, bytes);
}

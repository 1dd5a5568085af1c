/* Finding and describing wgpu-native's adapters. */
#include <stdio.h>
#include <stdlib.h>

#include "device/webgpu/webgpu.h"

const wf_feature_name wf_feature_names[WF_WGPU_FEATURE_COUNT] = {
    {WEFT_FEATURE_SUBGROUPS, (WGPUFeatureName)WGPUNativeFeature_Subgroup},
    {WEFT_FEATURE_F16, WGPUFeatureName_ShaderF16},
    {WEFT_FEATURE_F64, (WGPUFeatureName)WGPUNativeFeature_ShaderF64},
    {WEFT_FEATURE_TIMESTAMPS, WGPUFeatureName_TimestampQuery},
};

static const char *backend_name(WGPUBackendType type) {
    switch (type) {
    case WGPUBackendType_Vulkan:
        return "Vulkan";
    case WGPUBackendType_Metal:
        return "Metal";
    case WGPUBackendType_D3D12:
        return "D3D12";
    default:
        return "WebGPU";
    }
}

static weft_device_kind kind_of(WGPUAdapterType type) {
    switch (type) {
    case WGPUAdapterType_DiscreteGPU:
        return WEFT_DEVICE_DISCRETE;
    case WGPUAdapterType_IntegratedGPU:
        return WEFT_DEVICE_INTEGRATED;
    case WGPUAdapterType_CPU:
        return WEFT_DEVICE_CPU;
    default:
        return WEFT_DEVICE_UNKNOWN;
    }
}

void wf_wgpu_describe_limits(const WGPULimits *limits, weft_device_info *info) {
    info->max_buffer_bytes = limits->maxBufferSize;
    info->max_binding_bytes = limits->maxStorageBufferBindingSize;
    info->max_storage_buffers = limits->maxStorageBuffersPerShaderStage;
    info->max_workgroup_bytes = limits->maxComputeWorkgroupStorageSize;
    info->max_workgroup_threads = limits->maxComputeInvocationsPerWorkgroup;
}

void wf_wgpu_describe_adapter(WGPUAdapter adapter, wf_description *description) {
    weft_device_info *info = &description->info;
    *info = (weft_device_info){.name = "the caller's device",
                               .driver = "",
                               .backend = "WebGPU",
                               .library = "wgpu-native 27",
                               .backend_id = WEFT_BACKEND_WEBGPU};
    if (!adapter)
        return;
    WGPUAdapterInfo found = {0};
    wgpuAdapterGetInfo(adapter, &found);
    snprintf(description->name, WF_LABEL_SIZE, "%.*s", (int)found.device.length,
             found.device.data ? found.device.data : "");
    snprintf(description->driver, WF_LABEL_SIZE, "%.*s", (int)found.description.length,
             found.description.data ? found.description.data : "");
    info->name = description->name;
    info->driver = description->driver;
    info->backend = backend_name(found.backendType);
    info->kind = kind_of(found.adapterType);
    wgpuAdapterInfoFreeMembers(found);

    WGPULimits limits = {0};
    wgpuAdapterGetLimits(adapter, &limits);
    wf_wgpu_describe_limits(&limits, info);
    for (int i = 0; i < WF_WGPU_FEATURE_COUNT; i++)
        if (wgpuAdapterHasFeature(adapter, wf_feature_names[i].name))
            info->features |= wf_feature_names[i].feature;
}

WGPUInstance wf_wgpu_create_instance(void) {
    /* Past this share of a GPU's memory a new buffer is an error. Otherwise it would land in host
     * memory, and everything would be slow with no word of why. */
    static const uint8_t most_percent_of_memory = 99;
    /* OpenGL adapters repeat the others, with fewer features. */
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels,
                                 .budgetForDeviceCreation = &most_percent_of_memory};
    return wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
}

weft_status wf_wgpu_survey(wf_survey *found) {
    found->instance = wf_wgpu_create_instance();
    size_t count = found->instance ? wgpuInstanceEnumerateAdapters(found->instance, NULL, NULL) : 0;
    if (count == 0)
        return WEFT_OK;
    WGPUAdapter *handles = calloc(count, sizeof(WGPUAdapter));
    found->adapters = handles ? calloc(count, sizeof *found->adapters) : NULL;
    if (found->adapters)
        found->count = wgpuInstanceEnumerateAdapters(found->instance, NULL, handles);
    for (size_t i = 0; found->adapters && i < found->count; i++) {
        found->adapters[i].handle = handles[i];
        wf_wgpu_describe_adapter(handles[i], &found->adapters[i].description);
    }
    free(handles);
    return found->adapters ? WEFT_OK : wf_fail_memory();
}

void wf_wgpu_end_survey(wf_survey *found) {
    for (size_t i = 0; i < found->count; i++)
        wgpuAdapterRelease(found->adapters[i].handle);
    free(found->adapters);
    if (found->instance)
        wgpuInstanceRelease(found->instance);
}

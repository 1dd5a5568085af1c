#include "device/vulkan/adapters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum {
    MOST_FAMILIES = 16,
    MOST_SHAPES = 128,
    MOST_COPY_QUEUES = 2, /* one for each direction */
    SUBGROUP_OPERATIONS = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
                          VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
                          VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                          VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT | VK_SUBGROUP_FEATURE_QUAD_BIT
};

static const char *const extension_names[WF_VK_EXTENSION_COUNT] = {
    [WF_VK_PUSH_DESCRIPTORS] = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
    [WF_VK_MEMORY_BUDGET] = VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
    [WF_VK_MATRICES] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME,
    [WF_VK_MATRICES_2] = VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME,
    [WF_VK_BFLOAT16] = VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME,
    [WF_VK_RAW_ACCESS] = VK_NV_RAW_ACCESS_CHAINS_EXTENSION_NAME,
};

/* One chain of structs, which must not move. */
typedef struct feature_chain {
    VkPhysicalDeviceFeatures2 head;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrices_2;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
    VkPhysicalDeviceRawAccessChainsFeaturesNV raw_access;
} feature_chain;

static void link_chain(feature_chain *chain, const bool has[WF_VK_EXTENSION_COUNT]) {
    *chain = (feature_chain){
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &chain->v11},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &chain->v12},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &chain->v13},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAW_ACCESS_CHAINS_FEATURES_NV},
    };
    void *optional[WF_VK_EXTENSION_COUNT] = {[WF_VK_MATRICES] = &chain->matrices,
                                             [WF_VK_MATRICES_2] = &chain->matrices_2,
                                             [WF_VK_BFLOAT16] = &chain->bfloat16,
                                             [WF_VK_RAW_ACCESS] = &chain->raw_access};
    for (int i = 0; i < WF_VK_EXTENSION_COUNT; i++) {
        if (!has[i] || !optional[i])
            continue;
        memcpy((char *)optional[i] + offsetof(VkBaseOutStructure, pNext), &chain->v13.pNext,
               sizeof(void *));
        chain->v13.pNext = optional[i];
    }
}

static weft_status find_extensions(const wf_vk_instance *instance, wf_vk_adapter *adapter) {
    uint32_t count = 0;
    instance->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL);
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    if (!all)
        return wf_fail_memory();
    instance->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, all);
    for (uint32_t i = 0; i < count; i++)
        for (int known = 0; known < WF_VK_EXTENSION_COUNT; known++)
            adapter->has[known] |= strcmp(all[i].extensionName, extension_names[known]) == 0;
    free(all);
    return WEFT_OK;
}

static void find_queues(const wf_vk_instance *instance, wf_vk_adapter *adapter,
                        weft_device_info *info) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    instance->GetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    adapter->compute_family = adapter->copy_family = WF_VK_NO_FAMILY;
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFlags flags = families[i].queueFlags & ~(VkQueueFlags)VK_QUEUE_SPARSE_BINDING_BIT;
        /* Where a queue can also draw, NVIDIA's cores give kernels half the workgroup memory. */
        bool is_first = adapter->compute_family == WF_VK_NO_FAMILY;
        if (flags & VK_QUEUE_COMPUTE_BIT &&
            (is_first ||
             families[adapter->compute_family].queueFlags & ~flags & VK_QUEUE_GRAPHICS_BIT)) {
            adapter->compute_family = i;
        } else if (flags == VK_QUEUE_TRANSFER_BIT && info->kind == WEFT_DEVICE_DISCRETE) {
            adapter->copy_family = i;
            adapter->copy_queues = (uint32_t)wf_min(families[i].queueCount, MOST_COPY_QUEUES);
        }
    }
    if (adapter->compute_family == WF_VK_NO_FAMILY)
        return;
    adapter->timestamp_bits = families[adapter->compute_family].timestampValidBits;
    if (adapter->timestamp_bits > 0)
        info->features |= WEFT_FEATURE_TIMESTAMPS;
}

static bool multiplies(const VkCooperativeMatrixPropertiesKHR *shape, VkComponentTypeKHR type) {
    return shape->scope == VK_SCOPE_SUBGROUP_KHR && shape->AType == type && shape->BType == type &&
           shape->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && !shape->saturatingAccumulation;
}

/* Takes the largest shape in f16 that the kernels can use. */
static void find_tensor_cores(const wf_vk_instance *instance, const wf_vk_adapter *adapter,
                              const feature_chain *has, weft_device_info *info) {
    const uint32_t largest_side = 16;
    VkCooperativeMatrixPropertiesKHR shapes[MOST_SHAPES];
    uint32_t count = MOST_SHAPES;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] =
            (VkCooperativeMatrixPropertiesKHR){VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (instance->GetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter->handle, &count, shapes) <
        VK_SUCCESS)
        return;
    for (const VkCooperativeMatrixPropertiesKHR *next = shapes; next < shapes + count; next++) {
        if (!multiplies(next, VK_COMPONENT_TYPE_FLOAT16_KHR) || next->MSize > largest_side ||
            next->NSize > largest_side || next->KSize > largest_side ||
            next->MSize * next->NSize * next->KSize <=
                info->matrix_rows * info->matrix_columns * info->matrix_size)
            continue;
        info->matrix_rows = next->MSize;
        info->matrix_columns = next->NSize;
        info->matrix_size = next->KSize;
        info->subgroup_size = adapter->subgroup_size;
        info->features |= WEFT_FEATURE_MATRIX_UNITS | WEFT_FEATURE_MATRIX_ELEMENTS;
    }
    for (const VkCooperativeMatrixPropertiesKHR *next = shapes; next < shapes + count; next++)
        if (has->bfloat16.shaderBFloat16Type && has->bfloat16.shaderBFloat16CooperativeMatrix &&
            multiplies(next, VK_COMPONENT_TYPE_BFLOAT16_KHR) && next->MSize == info->matrix_rows &&
            next->NSize == info->matrix_columns && next->KSize == info->matrix_size)
            info->features |= WEFT_FEATURE_BF16;
    if (info->matrix_size > 0 && has->matrices_2.cooperativeMatrixReductions &&
        has->matrices_2.cooperativeMatrixConversions)
        info->features |= WEFT_FEATURE_MATRIX_MATH;
}

static void find_features(const wf_vk_instance *instance, const wf_vk_adapter *adapter,
                          weft_device_info *info) {
    feature_chain has;
    link_chain(&has, adapter->has);
    instance->GetPhysicalDeviceFeatures2(adapter->handle, &has.head);
    if (!has.v12.shaderFloat16 || !has.v11.storageBuffer16BitAccess ||
        !has.v11.uniformAndStorageBuffer16BitAccess)
        info->features &= ~(uint32_t)WEFT_FEATURE_F16;
    if (has.head.features.shaderFloat64)
        info->features |= WEFT_FEATURE_F64;
    const uint32_t needed = WEFT_FEATURE_F16 | WEFT_FEATURE_SUBGROUPS;
    if (has.matrices.cooperativeMatrix && (info->features & needed) == needed &&
        adapter->most_subgroups > 0)
        find_tensor_cores(instance, adapter, &has, info);
}

static void find_properties(const wf_vk_instance *instance, wf_vk_adapter *adapter,
                            wf_description *description) {
    VkPhysicalDevicePushDescriptorPropertiesKHR pushes = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PUSH_DESCRIPTOR_PROPERTIES_KHR};
    VkPhysicalDeviceVulkan13Properties v13 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, &pushes};
    VkPhysicalDeviceVulkan12Properties v12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12};
    instance->GetPhysicalDeviceProperties2(
        adapter->handle,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11});
    snprintf(description->driver, WF_LABEL_SIZE, "%s", v12.driverInfo);
    adapter->subgroup_size = v11.subgroupSize;
    if (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT)
        adapter->most_subgroups = v13.maxComputeWorkgroupSubgroups;

    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    weft_device_info *info = &description->info;
    if (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
        (v11.subgroupSupportedOperations & SUBGROUP_OPERATIONS) == SUBGROUP_OPERATIONS)
        info->features |= WEFT_FEATURE_SUBGROUPS;
    if (v12.shaderRoundingModeRTEFloat16)
        info->features |= WEFT_FEATURE_F16; /* unless find_features misses the rest */
    info->max_buffer_bytes = v13.maxBufferSize < v11.maxMemoryAllocationSize
                                 ? v13.maxBufferSize
                                 : v11.maxMemoryAllocationSize;
    info->max_binding_bytes = limits->maxStorageBufferRange;
    /* One descriptor is left for the uniforms. */
    info->max_storage_buffers = (uint32_t)wf_min(limits->maxPerStageDescriptorStorageBuffers,
                                                 (int64_t)pushes.maxPushDescriptors - 1);
    info->max_workgroup_bytes = limits->maxComputeSharedMemorySize;
    info->max_workgroup_threads = limits->maxComputeWorkGroupInvocations;
}

/* In the heap of the device's own memory that has the most. */
static uint64_t find_free_bytes(const wf_vk_instance *instance, const wf_vk_adapter *adapter) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 found = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
        adapter->has[WF_VK_MEMORY_BUDGET] ? &budget : NULL};
    instance->GetPhysicalDeviceMemoryProperties2(adapter->handle, &found);
    int64_t most = 0;
    for (uint32_t i = 0; i < found.memoryProperties.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &found.memoryProperties.memoryHeaps[i];
        int64_t left = (int64_t)budget.heapBudget[i] - (int64_t)budget.heapUsage[i];
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            most = wf_max(most, found.pNext ? left : (int64_t)heap->size);
    }
    return (uint64_t)most;
}

static weft_device_kind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return WEFT_DEVICE_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return WEFT_DEVICE_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return WEFT_DEVICE_CPU;
    default:
        return WEFT_DEVICE_UNKNOWN;
    }
}

weft_status wf_vk_describe(const wf_vk_instance *instance, VkPhysicalDevice handle,
                           wf_vk_adapter *adapter, wf_description *description) {
    *adapter = (wf_vk_adapter){handle};
    instance->GetPhysicalDeviceProperties(handle, &adapter->properties);
    weft_device_info *info = &description->info;
    *description = (wf_description){{.name = description->name,
                                     .driver = description->driver,
                                     .backend = "Vulkan",
                                     .kind = kind_of(adapter->properties.deviceType),
                                     .library = "Weft",
                                     .unchecked = true,
                                     .backend_id = WEFT_BACKEND_VULKAN}};
    snprintf(description->name, WF_LABEL_SIZE, "%s", adapter->properties.deviceName);
    WF_TRY(find_extensions(instance, adapter));
    find_queues(instance, adapter, info);
    if (adapter->properties.apiVersion < VK_API_VERSION_1_3)
        info->unusable = "the Vulkan backend needs Vulkan 1.3";
    else if (!adapter->has[WF_VK_PUSH_DESCRIPTORS])
        info->unusable = "the Vulkan backend needs " VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
    else if (adapter->compute_family == WF_VK_NO_FAMILY)
        info->unusable = "it has no compute queue";
    if (info->unusable)
        return WEFT_OK;
    find_properties(instance, adapter, description);
    find_features(instance, adapter, info);
    if (info->kind != WEFT_DEVICE_CPU)
        info->free_bytes = find_free_bytes(instance, adapter);
    return WEFT_OK;
}

weft_status wf_vk_survey(wf_survey *found) {
    wf_vk_instance *instance;
    WF_TRY(wf_vk_create_instance(&instance));
    found->instance = instance;
    uint32_t count = 0;
    if (!instance || instance->EnumeratePhysicalDevices(instance->handle, &count, NULL) < 0 ||
        count == 0)
        return WEFT_OK;
    VkPhysicalDevice *handles = calloc(count, sizeof(VkPhysicalDevice));
    found->adapters = handles ? calloc(count, sizeof *found->adapters) : NULL;
    weft_status status = found->adapters ? WEFT_OK : wf_fail_memory();
    if (status == WEFT_OK &&
        instance->EnumeratePhysicalDevices(instance->handle, &count, handles) < 0)
        count = 0;
    while (status == WEFT_OK && found->count < count) {
        wf_adapter *next = &found->adapters[found->count];
        next->handle = handles[found->count++];
        status = wf_vk_describe(instance, next->handle, &(wf_vk_adapter){0}, &next->description);
    }
    free(handles);
    return status;
}

void wf_vk_end_survey(wf_survey *found) {
    free(found->adapters);
    wf_vk_destroy_instance(found->instance);
}

static void want_features(feature_chain *want, uint32_t features) {
    /* Vulkan 1.3 promises these. */
    want->v12.timelineSemaphore = want->v12.uniformBufferStandardLayout = true;
    want->v12.shaderSubgroupExtendedTypes = want->v12.subgroupBroadcastDynamicId = true;
    want->v12.vulkanMemoryModel = want->v12.vulkanMemoryModelDeviceScope = true;
    want->v13.synchronization2 = want->v13.maintenance4 = true;
    want->v13.subgroupSizeControl = want->v13.computeFullSubgroups = true;
    want->v13.shaderZeroInitializeWorkgroupMemory = want->v13.shaderIntegerDotProduct = true;

    want->head.features.shaderFloat64 = (features & WEFT_FEATURE_F64) != 0;
    want->v12.shaderFloat16 = want->v11.storageBuffer16BitAccess =
        want->v11.uniformAndStorageBuffer16BitAccess = (features & WEFT_FEATURE_F16) != 0;
    want->matrices.cooperativeMatrix = true;
    want->matrices_2.cooperativeMatrixReductions = true;
    want->matrices_2.cooperativeMatrixConversions = true;
    want->raw_access.shaderRawAccessChains = true;
    want->bfloat16.shaderBFloat16Type = want->bfloat16.shaderBFloat16CooperativeMatrix = true;
}

VkResult wf_vk_create_device(const wf_vk_instance *instance, const wf_vk_adapter *adapter,
                             uint32_t features, VkDevice *device) {
    const bool wanted[WF_VK_EXTENSION_COUNT] = {
        [WF_VK_PUSH_DESCRIPTORS] = true,
        [WF_VK_MEMORY_BUDGET] = adapter->has[WF_VK_MEMORY_BUDGET],
        [WF_VK_MATRICES] = features & WEFT_FEATURE_MATRIX_UNITS,
        [WF_VK_MATRICES_2] = features & WEFT_FEATURE_MATRIX_MATH,
        [WF_VK_BFLOAT16] = features & WEFT_FEATURE_BF16,
        [WF_VK_RAW_ACCESS] = adapter->has[WF_VK_RAW_ACCESS],
    };
    feature_chain want;
    link_chain(&want, wanted);
    want_features(&want, features);

    const float priorities[MOST_COPY_QUEUES] = {1, 1};
    const VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = adapter->compute_family,
         .queueCount = 1, .pQueuePriorities = priorities},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = adapter->copy_family,
         .queueCount = adapter->copy_queues, .pQueuePriorities = priorities},
    };
    const char *extensions[WF_VK_EXTENSION_COUNT];
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &want.head,
                               .queueCreateInfoCount = adapter->copy_queues > 0 ? 2 : 1,
                               .pQueueCreateInfos = queues, .ppEnabledExtensionNames = extensions};
    for (int i = 0; i < WF_VK_EXTENSION_COUNT; i++)
        if (wanted[i])
            extensions[info.enabledExtensionCount++] = extension_names[i];
    return instance->CreateDevice(adapter->handle, &info, NULL, device);
}

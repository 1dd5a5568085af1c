/* What a physical device offers, and what Weft asks of it. */
#ifndef WF_DEVICE_VULKAN_ADAPTERS_H
#define WF_DEVICE_VULKAN_ADAPTERS_H

#include "device/table.h"
#include "device/vulkan/functions.h"

#define WF_VK_NO_FAMILY UINT32_MAX

typedef enum wf_vk_extension {
    WF_VK_PUSH_DESCRIPTORS,
    WF_VK_MEMORY_BUDGET,
    WF_VK_MATRICES,
    WF_VK_MATRICES_2,
    WF_VK_BFLOAT16,
    WF_VK_RAW_ACCESS,
    WF_VK_EXTENSION_COUNT
} wf_vk_extension;

typedef struct wf_vk_adapter {
    VkPhysicalDevice handle;
    bool has[WF_VK_EXTENSION_COUNT];
    VkPhysicalDeviceProperties properties;
    uint32_t subgroup_size;
    uint32_t most_subgroups; /* in a workgroup; 0 if a pipeline cannot ask for that size */
    uint32_t compute_family, timestamp_bits;
    uint32_t copy_family, copy_queues; /* of copy engines, which run beside the kernels */
} wf_vk_adapter;

weft_status wf_vk_survey(wf_survey *found);
void wf_vk_end_survey(wf_survey *found);

/* `description` must not move afterwards. */
weft_status wf_vk_describe(const wf_vk_instance *instance, VkPhysicalDevice handle,
                           wf_vk_adapter *adapter, wf_description *description);

/* Creates a device with these weft_feature bits, a compute queue and the copy queues. */
VkResult wf_vk_create_device(const wf_vk_instance *instance, const wf_vk_adapter *adapter,
                             uint32_t features, VkDevice *device);

#endif

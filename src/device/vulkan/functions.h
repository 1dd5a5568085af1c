/* Vulkan's functions. The loader is opened at run time, so Weft also starts where there is none. */
#ifndef WF_DEVICE_VULKAN_FUNCTIONS_H
#define WF_DEVICE_VULKAN_FUNCTIONS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/error.h"

/* clang-format off */
#define WF_VK_INSTANCE_FUNCTIONS(X)                                                                \
    X(CreateDevice) X(DestroyInstance) X(EnumerateDeviceExtensionProperties)                       \
    X(EnumeratePhysicalDevices) X(GetDeviceProcAddr)                                               \
    X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR) X(GetPhysicalDeviceFeatures2)               \
    X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceProperties)                           \
    X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceQueueFamilyProperties)

#define WF_VK_DEVICE_FUNCTIONS(X)                                                                  \
    X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer) X(BindBufferMemory)          \
    X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdDispatch) X(CmdFillBuffer) X(CmdPipelineBarrier2)     \
    X(CmdPushDescriptorSetKHR) X(CmdResetQueryPool) X(CmdUpdateBuffer) X(CmdWriteTimestamp2)       \
    X(CreateBuffer) X(CreateCommandPool) X(CreateComputePipelines) X(CreateDescriptorSetLayout)    \
    X(CreatePipelineCache) X(CreatePipelineLayout) X(CreateQueryPool) X(CreateSemaphore)           \
    X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool) X(DestroyDescriptorSetLayout)     \
    X(DestroyDevice) X(DestroyPipeline) X(DestroyPipelineCache) X(DestroyPipelineLayout)           \
    X(DestroyQueryPool) X(DestroySemaphore) X(DestroyShaderModule) X(DeviceWaitIdle)               \
    X(EndCommandBuffer) X(FreeCommandBuffers) X(FreeMemory) X(GetBufferMemoryRequirements)         \
    X(GetDeviceQueue) X(GetPipelineCacheData) X(GetQueryPoolResults) X(GetSemaphoreCounterValue)   \
    X(MapMemory) X(QueueSubmit2) X(WaitSemaphores)
/* clang-format on */

#define WF_VK_MEMBER(name) PFN_vk##name name;

typedef struct wf_vk_instance {
    VkInstance handle;
    WF_VK_INSTANCE_FUNCTIONS(WF_VK_MEMBER)
} wf_vk_instance;

typedef struct wf_vk_functions {
    WF_VK_DEVICE_FUNCTIONS(WF_VK_MEMBER)
} wf_vk_functions;

/* NULL, with no failure, where there is no loader or no driver. */
weft_status wf_vk_create_instance(wf_vk_instance **result);
void wf_vk_destroy_instance(wf_vk_instance *instance);

void wf_vk_load_functions(const wf_vk_instance *instance, VkDevice device, wf_vk_functions *vk);

#endif

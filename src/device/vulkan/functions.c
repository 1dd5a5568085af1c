#include "device/vulkan/functions.h"

#include <stdlib.h>

#include "device/native/system.h"

#if defined(_WIN32)
#define LOADER "vulkan-1.dll"
#elif defined(__APPLE__)
#define LOADER "libvulkan.1.dylib"
#else
#define LOADER "libvulkan.so.1"
#endif

static VkResult create(PFN_vkGetInstanceProcAddr find, VkInstance *handle) {
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pEngineName = "Weft", .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};

    /* The loader is handed an installed Weft's own lavapipe, which no manifest names. */
    const char *extension = VK_LUNARG_DIRECT_DRIVER_LOADING_EXTENSION_NAME;
    const VkDirectDriverLoadingInfoLUNARG lavapipe = {
        VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_INFO_LUNARG,
        .pfnGetInstanceProcAddr = (PFN_vkGetInstanceProcAddrLUNARG)wf_find_in_installed_lavapipe(
            "vk_icdGetInstanceProcAddr")};
    const VkDirectDriverLoadingListLUNARG drivers = {
        VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_LIST_LUNARG,
        .mode = VK_DIRECT_DRIVER_LOADING_MODE_INCLUSIVE_LUNARG, .driverCount = 1,
        .pDrivers = &lavapipe};
    if (lavapipe.pfnGetInstanceProcAddr) {
        info.pNext = &drivers;
        info.enabledExtensionCount = 1;
        info.ppEnabledExtensionNames = &extension;
    }
    return ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, handle);
}

weft_status wf_vk_create_instance(wf_vk_instance **result) {
    *result = NULL;
    PFN_vkGetInstanceProcAddr find =
        (PFN_vkGetInstanceProcAddr)wf_find_function(LOADER, "vkGetInstanceProcAddr");
    if (!find)
        return WEFT_OK;
    wf_vk_instance *instance = malloc(sizeof *instance);
    VkResult made = instance ? create(find, &instance->handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (made != VK_SUCCESS) {
        free(instance);
        return made == VK_ERROR_OUT_OF_HOST_MEMORY ? wf_fail_memory() : WEFT_OK;
    }
#define LOAD(name) instance->name = (PFN_vk##name)find(instance->handle, "vk" #name);
    WF_VK_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    *result = instance;
    return WEFT_OK;
}

void wf_vk_destroy_instance(wf_vk_instance *instance) {
    if (instance)
        instance->DestroyInstance(instance->handle, NULL);
    free(instance);
}

void wf_vk_load_functions(const wf_vk_instance *instance, VkDevice device, wf_vk_functions *vk) {
#define LOAD(name) vk->name = (PFN_vk##name)instance->GetDeviceProcAddr(device, "vk" #name);
    WF_VK_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}

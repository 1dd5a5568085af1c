/* Keeping the driver's compiled pipelines in the caller's store, an entry for each. A driver trusts
 * what it is given, so an entry counts only if its checksum holds, and its key names the driver. */
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "device/vulkan/vulkan.h"

/* An entry is its checksum, and then the driver's bytes. */
#define SUM_BYTES sizeof(uint64_t)

static uint64_t with_driver(const wf_vulkan *backend, uint64_t key) {
    const VkPhysicalDeviceProperties *driver = &backend->adapter.properties;
    const uint32_t numbers[] = {driver->vendorID, driver->deviceID, driver->driverVersion};
    return wf_checksum(wf_checksum(key, numbers, sizeof numbers), driver->pipelineCacheUUID,
                       VK_UUID_SIZE);
}

static bool is_whole(uint64_t key, const char *entry, size_t size) {
    if (!entry || size <= SUM_BYTES)
        return false;
    uint64_t sum = wf_checksum(key, entry + SUM_BYTES, size - SUM_BYTES);
    return memcmp(&sum, entry, SUM_BYTES) == 0;
}

static void save(const wf_vulkan *backend, uint64_t key, VkPipelineCache cache) {
    size_t size;
    if (backend->vk.GetPipelineCacheData(backend->device, cache, &size, NULL) != VK_SUCCESS ||
        size <= sizeof(VkPipelineCacheHeaderVersionOne))
        return;
    char *entry = malloc(SUM_BYTES + size);
    if (entry && backend->vk.GetPipelineCacheData(backend->device, cache, &size,
                                                  entry + SUM_BYTES) == VK_SUCCESS) {
        uint64_t sum = wf_checksum(key, entry + SUM_BYTES, size);
        memcpy(entry, &sum, SUM_BYTES);
        backend->store.save(key, entry, SUM_BYTES + size, backend->store.user);
    }
    free(entry);
}

VkResult wf_vk_create_stored_pipeline(const wf_vulkan *backend, uint64_t key,
                                      const VkComputePipelineCreateInfo *info,
                                      VkPipeline *pipeline) {
    const wf_vk_functions *vk = &backend->vk;
    if (!backend->store.load || !backend->store.save)
        return vk->CreateComputePipelines(backend->device, NULL, 1, info, NULL, pipeline);
    key = with_driver(backend, key);
    size_t size = 0;
    char *entry = backend->store.load(key, &size, backend->store.user);
    VkPipelineCacheCreateInfo seed = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    if (is_whole(key, entry, size)) {
        seed.initialDataSize = size - SUM_BYTES;
        seed.pInitialData = entry + SUM_BYTES;
    }
    VkPipelineCache cache;
    VkResult result = vk->CreatePipelineCache(backend->device, &seed, NULL, &cache);
    free(entry);
    if (result != VK_SUCCESS)
        return result;
    result = vk->CreateComputePipelines(backend->device, cache, 1, info, NULL, pipeline);
    if (result == VK_SUCCESS && seed.initialDataSize == 0)
        save(backend, key, cache);
    vk->DestroyPipelineCache(backend->device, cache, NULL);
    return result;
}

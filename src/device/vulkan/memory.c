/* Suballocation. A driver allows only a few thousand allocations and takes long over each, so small
 * spans share blocks. A large span has a block to itself, which goes back when it is freed. */
#include <stdlib.h>

#include "base/size.h"
#include "device/vulkan/vulkan.h"

#define LEAST_BLOCK_BYTES (2 * WF_MIB)
#define MOST_BLOCK_BYTES (64 * WF_MIB)
#define LARGEST_SHARED_SPAN (MOST_BLOCK_BYTES / 4)

typedef struct wf_vk_block {
    wf_vk_retiree retiree;
    struct wf_vk_block *next;
    wf_vk_pool pool;
    VkDeviceMemory memory;
    VkBuffer buffer;
    char *bytes;
    uint64_t size, free_bytes;
    wf_vk_span *spans; /* in order, and with no two free ones side by side */
} block;

typedef struct pool_rules {
    VkMemoryPropertyFlags needed, liked, disliked;
    uint64_t most_idle_bytes; /* of empty blocks, which are kept for the next spans */
} pool_rules;

static const pool_rules rules[WF_VK_POOL_COUNT] = {
    [WF_VK_DEVICE_MEMORY] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0,
                             VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, LARGEST_SHARED_SPAN},
    [WF_VK_HOST_MEMORY] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                               VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                           VK_MEMORY_PROPERTY_HOST_CACHED_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                           2 * MOST_BLOCK_BYTES},
    [WF_VK_RELAY_MEMORY] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0,
                            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, MOST_BLOCK_BYTES},
};

/* Fails if the driver's budget has no room. Past that it would move memory to the host, and all
 * would be slow with no word of why. */
static VkResult choose_type(const wf_vulkan *backend, const pool_rules *pool,
                            const VkMemoryRequirements *needs, uint32_t *chosen) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    /* A CPU adapter counts the whole machine's use against it, cached files included. */
    bool has_budget = backend->adapter.has[WF_VK_MEMORY_BUDGET] &&
                      backend->description.info.kind != WEFT_DEVICE_CPU;
    VkPhysicalDeviceMemoryProperties2 found = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, has_budget ? &budget : NULL};
    backend->instance->GetPhysicalDeviceMemoryProperties2(backend->adapter.handle, &found);
    int best = -1;
    for (uint32_t i = 0; i < found.memoryProperties.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = found.memoryProperties.memoryTypes[i].propertyFlags;
        int merit = 2 * ((flags & pool->liked) != 0) + !(flags & pool->disliked);
        if (needs->memoryTypeBits >> i & 1 && (flags & pool->needed) == pool->needed &&
            merit > best) {
            best = merit;
            *chosen = i;
        }
    }
    if (best < 0)
        return VK_ERROR_FEATURE_NOT_PRESENT;
    uint32_t heap = found.memoryProperties.memoryTypes[*chosen].heapIndex;
    bool fits = has_budget ? budget.heapUsage[heap] + needs->size <= budget.heapBudget[heap]
                           : needs->size <= found.memoryProperties.memoryHeaps[heap].size;
    return fits ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static VkResult fill_block(const wf_vulkan *backend, block *self) {
    const wf_vk_functions *vk = &backend->vk;
    const wf_vk_adapter *adapter = &backend->adapter;
    const uint32_t families[] = {adapter->compute_family, adapter->copy_family};
    bool is_shared = self->pool != WF_VK_DEVICE_MEMORY && adapter->copy_queues > 0;
    const VkBufferCreateInfo buffer = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = self->size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        .sharingMode = is_shared ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = WF_COUNT(families),
        .pQueueFamilyIndices = families};
    VkResult result = vk->CreateBuffer(backend->device, &buffer, NULL, &self->buffer);
    if (result != VK_SUCCESS)
        return result;
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(backend->device, self->buffer, &needs);
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size};
    result = choose_type(backend, &rules[self->pool], &needs, &memory.memoryTypeIndex);
    if (result == VK_SUCCESS)
        result = vk->AllocateMemory(backend->device, &memory, NULL, &self->memory);
    if (result == VK_SUCCESS)
        result = vk->BindBufferMemory(backend->device, self->buffer, self->memory, 0);
    if (result == VK_SUCCESS && self->pool == WF_VK_HOST_MEMORY)
        result = vk->MapMemory(backend->device, self->memory, 0, VK_WHOLE_SIZE, 0,
                               (void **)&self->bytes);
    return result == VK_ERROR_MEMORY_MAP_FAILED ? VK_ERROR_OUT_OF_HOST_MEMORY : result;
}

static void destroy_block(wf_vulkan *backend, wf_vk_retiree *retiree) {
    block *self = (block *)retiree;
    backend->vk.DestroyBuffer(backend->device, self->buffer, NULL);
    backend->vk.FreeMemory(backend->device, self->memory, NULL);
    for (wf_vk_span *next; (next = self->spans); free(next))
        self->spans = next->after;
    free(self);
}

static weft_status add_block(wf_vulkan *backend, wf_vk_pool pool, uint64_t size) {
    block *self = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    *self = (block){.next = backend->blocks[pool],
                    .pool = pool,
                    .size = size,
                    .free_bytes = size,
                    .spans = calloc(1, sizeof(wf_vk_span))};
    weft_status status =
        self->spans ? wf_vk_check(backend, fill_block(backend, self), "cannot create a buffer")
                    : wf_fail_memory();
    if (status != WEFT_OK) {
        destroy_block(backend, &self->retiree);
        return status;
    }
    *self->spans = (wf_vk_span){
        .buffer = self->buffer, .size = size, .bytes = self->bytes, .block = self, .is_free = true};
    backend->blocks[pool] = self;
    return WEFT_OK;
}

/* Shared blocks double, so that a small job takes little and a large one makes few. */
static uint64_t next_block_size(const wf_vulkan *backend, wf_vk_pool pool, uint64_t span) {
    if (span > LARGEST_SHARED_SPAN)
        return span;
    int64_t size = wf_max(LEAST_BLOCK_BYTES, wf_next_power_of_two((int64_t)span));
    int64_t total = 0;
    for (const block *next = backend->blocks[pool]; next; next = next->next)
        total += (int64_t)next->size;
    return (uint64_t)wf_min(wf_max(size, wf_next_power_of_two(total / 2)), MOST_BLOCK_BYTES);
}

static wf_vk_span *find_room(const wf_vulkan *backend, wf_vk_pool pool, uint64_t size) {
    for (const block *next = backend->blocks[pool]; next; next = next->next)
        for (wf_vk_span *span = next->spans; span && next->free_bytes >= size; span = span->after)
            if (span->is_free && span->size >= size)
                return span;
    return NULL;
}

/* Retires a pool's empty blocks, past the first `kept` bytes of them. */
static void trim(wf_vulkan *backend, wf_vk_pool pool, uint64_t kept) {
    for (block **link = &backend->blocks[pool], *next; (next = *link);) {
        bool is_empty = next->free_bytes == next->size;
        if (is_empty && next->size > kept) {
            *link = next->next;
            wf_vk_retire(backend, &next->retiree, destroy_block);
        } else {
            kept -= is_empty ? next->size : 0;
            link = &next->next;
        }
    }
}

/* What was freed may only be waiting for the queued work, so a full device gets a second try. */
static weft_status make_room(wf_vulkan *backend, wf_vk_pool pool, uint64_t size) {
    weft_status status = add_block(backend, pool, next_block_size(backend, pool, size));
    if (status != WEFT_ERROR_MEMORY)
        return status;
    WF_TRY(wf_vk_flush(backend));
    WF_TRY(wf_vk_catch_up(backend, WF_VK_COMPUTE, backend->queues[WF_VK_COMPUTE].submitted));
    for (int each = 0; each < WF_VK_POOL_COUNT; each++)
        trim(backend, each, 0);
    return add_block(backend, pool, size);
}

weft_status wf_vk_allocate(wf_vulkan *backend, wf_vk_pool pool, uint64_t size,
                           wf_vk_span **result) {
    size = (uint64_t)wf_round_up((int64_t)size, WF_BINDING_ALIGNMENT);
    wf_vk_span *room = find_room(backend, pool, size);
    if (!room) {
        WF_TRY(wf_vk_catch_up(backend, WF_VK_COMPUTE, 0));
        room = find_room(backend, pool, size);
    }
    if (!room) {
        WF_TRY(make_room(backend, pool, size));
        room = backend->blocks[pool]->spans;
    }
    /* The span comes from the end of the room, which so stays early in the list. */
    wf_vk_span *span = room->size > size ? malloc(sizeof *span) : room;
    if (!span)
        return wf_fail_memory();
    if (span != room) {
        *span = *room;
        room->size -= size;
        span->offset += room->size;
        span->bytes = span->bytes ? span->bytes + room->size : NULL;
        span->size = size;
        span->before = room;
        room->after = span;
        if (span->after)
            span->after->before = span;
    }
    span->is_free = false;
    span->block->free_bytes -= size;
    *result = span;
    return WEFT_OK;
}

static void join_with_next(wf_vk_span *span) {
    wf_vk_span *next = span ? span->after : NULL;
    if (!next || !span->is_free || !next->is_free)
        return;
    span->size += next->size;
    span->after = next->after;
    if (span->after)
        span->after->before = span;
    free(next);
}

void wf_vk_free(wf_vulkan *backend, wf_vk_retiree *retiree) {
    wf_vk_span *span = (wf_vk_span *)retiree;
    block *owner = span->block;
    span->is_free = true;
    owner->free_bytes += span->size;
    join_with_next(span);
    join_with_next(span->before);
    if (owner->free_bytes == owner->size)
        trim(backend, owner->pool, rules[owner->pool].most_idle_bytes);
}

void wf_vk_destroy_blocks(wf_vulkan *backend) {
    for (int pool = 0; pool < WF_VK_POOL_COUNT; pool++) {
        for (block *next; (next = backend->blocks[pool]);) {
            backend->blocks[pool] = next->next;
            destroy_block(backend, &next->retiree);
        }
    }
}

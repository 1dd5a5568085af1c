/* Buffers, and the barriers between commands that use the same one. */
#include <stdlib.h>

#include "device/vulkan/vulkan.h"

void wf_vk_barrier(wf_vulkan *backend, VkCommandBuffer commands, wf_vk_scope scope) {
    const VkPipelineStageFlags2 kernels = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
                                all = kernels | VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT;
    const VkMemoryBarrier2 barriers[] = {
        [WF_VK_EVERYTHING] = {VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, NULL, all,
                              VK_ACCESS_2_MEMORY_WRITE_BIT, all,
                              VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT},
        [WF_VK_STORAGE] = {
            VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, NULL, kernels, VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT,
            kernels, VK_ACCESS_2_SHADER_STORAGE_READ_BIT | VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT}};
    backend->vk.CmdPipelineBarrier2(
        commands, &(VkDependencyInfo){VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1,
                                      .pMemoryBarriers = &barriers[scope]});
    backend->epoch++;
    if (scope == WF_VK_EVERYTHING) {
        backend->full_epoch = backend->epoch;
        backend->has_transfers = false;
    }
    backend->needs_barrier = false;
}

weft_status wf_vk_begin_transfer(wf_vulkan *backend, wf_backend_buffer *to, wf_backend_buffer *from,
                                 VkCommandBuffer *commands) {
    wf_vk_buffer *written = (wf_vk_buffer *)to, *read = (wf_vk_buffer *)from;
    WF_TRY(wf_vk_open_commands(backend, commands));
    if (backend->needs_barrier ||
        (written && wf_vk_conflicts(written, true, backend->full_epoch)) ||
        (read && wf_vk_conflicts(read, false, backend->full_epoch)))
        wf_vk_barrier(backend, *commands, WF_VK_EVERYTHING);
    backend->has_transfers = true;
    if (written)
        wf_vk_note_use(backend, written, true);
    if (read)
        wf_vk_note_use(backend, read, false);
    return WEFT_OK;
}

weft_status wf_vk_create_buffer(void *self, uint64_t size, wf_backend_buffer **result) {
    wf_vulkan *backend = self;
    WF_TRY(wf_vk_check_alive(backend));
    wf_vk_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return wf_fail_memory();
    /* Its memory may have been another's since the last barrier of everything. */
    *buffer = (wf_vk_buffer){.users = 1, .written_in = backend->freed_in};
    VkCommandBuffer commands;
    weft_status status = wf_vk_allocate(backend, WF_VK_DEVICE_MEMORY, size, &buffer->span);
    if (status == WEFT_OK)
        status = wf_vk_begin_transfer(backend, (wf_backend_buffer *)buffer, NULL, &commands);
    if (status != WEFT_OK) {
        wf_vk_release_buffer(backend, (wf_backend_buffer *)buffer);
        return status;
    }
    backend->vk.CmdFillBuffer(commands, buffer->span->buffer, buffer->span->offset,
                              buffer->span->size, 0);
    *result = (wf_backend_buffer *)buffer;
    return WEFT_OK;
}

/* The memory can serve again at once, since its next user comes later in the same queue. */
void wf_vk_release_buffer(void *self, wf_backend_buffer *handle) {
    wf_vulkan *backend = self;
    wf_vk_buffer *buffer = (wf_vk_buffer *)handle;
    if (--buffer->users > 0)
        return;
    if (wf_vk_conflicts(buffer, true, backend->full_epoch))
        backend->freed_in = backend->epoch;
    if (buffer->span)
        wf_vk_free(backend, &buffer->span->retiree);
    free(buffer);
}

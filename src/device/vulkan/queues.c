/* Command buffers, submits, and freeing what finished submits have used. */
#include <stdio.h>
#include <stdlib.h>

#include "device/vulkan/vulkan.h"

static const char refused[] = "the device refused the work";

weft_status wf_vk_check_alive(const wf_vulkan *backend) {
    return backend->failure == WEFT_OK ? WEFT_OK
                                       : wf_fail(backend->failure, "%s", backend->failure_message);
}

/* After this nothing more is submitted, since the work that it would follow may be missing. */
static weft_status stick(wf_vulkan *backend, VkResult result, const char *action) {
    if (result == VK_SUCCESS || backend->failure != WEFT_OK)
        return wf_vk_check_alive(backend);
    backend->failure = result == VK_ERROR_DEVICE_LOST ? WEFT_ERROR_DEVICE_LOST : WEFT_ERROR_DEVICE;
    if (result == VK_ERROR_DEVICE_LOST)
        snprintf(backend->failure_message, WF_MESSAGE_SIZE, "the device was lost");
    else if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        snprintf(backend->failure_message, WF_MESSAGE_SIZE, "%s: it is out of memory", action);
    else
        snprintf(backend->failure_message, WF_MESSAGE_SIZE, "%s: VkResult %d", action, result);
    return wf_vk_check_alive(backend);
}

weft_status wf_vk_check(wf_vulkan *backend, VkResult result, const char *action) {
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY)
        return wf_fail(WEFT_ERROR_MEMORY, "%s: the driver is out of host memory", action);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        return wf_fail(WEFT_ERROR_MEMORY, "%s: the device is out of memory", action);
    return stick(backend, result, action);
}

static VkResult open_queue(wf_vulkan *backend, wf_vk_queue_use use) {
    const wf_vk_adapter *adapter = &backend->adapter;
    wf_vk_queue *queue = &backend->queues[use];
    bool copies = use != WF_VK_COMPUTE && adapter->copy_queues > 0;
    uint32_t family = copies ? adapter->copy_family : adapter->compute_family;
    backend->vk.GetDeviceQueue(backend->device, family,
                               copies && use == WF_VK_READBACKS ? adapter->copy_queues - 1 : 0,
                               &queue->handle);
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = family};
    const VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                                .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkResult result = backend->vk.CreateCommandPool(backend->device, &pool, NULL, &queue->pool);
    if (result != VK_SUCCESS)
        return result;
    return backend->vk.CreateSemaphore(
        backend->device,
        &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline}, NULL,
        &queue->timeline);
}

weft_status wf_vk_open_queues(wf_vulkan *backend) {
    for (int use = 0; use < WF_VK_QUEUE_COUNT; use++)
        WF_TRY(wf_vk_check(backend, open_queue(backend, use), "the adapter did not open"));
    return WEFT_OK;
}

static void release_retirees(wf_vulkan *backend, uint64_t finished) {
    for (wf_vk_retiree *next; (next = backend->oldest_retiree) && next->after <= finished;) {
        backend->oldest_retiree = next->next;
        next->release(backend, next);
    }
}

void wf_vk_close_queues(wf_vulkan *backend) {
    if (backend->held.open)
        wf_vk_recycle(backend, &backend->held.open->retiree);
    release_retirees(backend, UINT64_MAX);
    for (wf_vk_queue *queue = backend->queues; queue < backend->queues + WF_VK_QUEUE_COUNT;
         queue++) {
        for (wf_vk_retiree *next; (next = queue->spare); free(next))
            queue->spare = next->next;
        backend->vk.DestroyCommandPool(backend->device, queue->pool, NULL);
        backend->vk.DestroySemaphore(backend->device, queue->timeline, NULL);
    }
}

static bool holds_commands(const wf_vulkan *backend) {
    return backend->held.count > 0 || backend->held.open;
}

void wf_vk_retire(wf_vulkan *backend, wf_vk_retiree *retiree,
                  void (*release)(wf_vulkan *backend, wf_vk_retiree *self)) {
    const wf_vk_queue *queue = &backend->queues[WF_VK_COMPUTE];
    *retiree = (wf_vk_retiree){NULL, queue->submitted + holds_commands(backend), release};
    if (retiree->after <= queue->finished && backend->failure == WEFT_OK) {
        release(backend, retiree);
        return;
    }
    *(backend->oldest_retiree ? &backend->newest_retiree->next : &backend->oldest_retiree) =
        retiree;
    backend->newest_retiree = retiree;
}

void wf_vk_recycle(wf_vulkan *backend, wf_vk_retiree *commands) {
    (void)backend;
    wf_vk_queue *queue = ((wf_vk_commands *)commands)->queue;
    commands->next = queue->spare;
    queue->spare = commands;
}

static weft_status add_spare(wf_vulkan *backend, wf_vk_queue *queue) {
    wf_vk_commands *commands = calloc(1, sizeof *commands);
    if (!commands)
        return wf_fail_memory();
    commands->queue = queue;
    const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = queue->pool, .commandBufferCount = 1};
    VkResult result = backend->vk.AllocateCommandBuffers(backend->device, &info, &commands->handle);
    if (result == VK_SUCCESS)
        wf_vk_recycle(backend, &commands->retiree);
    else
        free(commands);
    return wf_vk_check(backend, result, refused);
}

weft_status wf_vk_begin(wf_vulkan *backend, wf_vk_queue_use use, VkCommandBufferUsageFlags usage,
                        wf_vk_commands **commands) {
    wf_vk_queue *queue = &backend->queues[use];
    WF_TRY(queue->spare ? wf_vk_check_alive(backend) : wf_vk_catch_up(backend, WF_VK_COMPUTE, 0));
    if (!queue->spare)
        WF_TRY(add_spare(backend, queue));
    wf_vk_commands *spare = (wf_vk_commands *)queue->spare;
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = usage};
    WF_TRY(wf_vk_check(backend, backend->vk.BeginCommandBuffer(spare->handle, &info), refused));
    queue->spare = spare->retiree.next;
    *commands = spare;
    return WEFT_OK;
}

weft_status wf_vk_open_commands(wf_vulkan *backend, VkCommandBuffer *commands) {
    WF_TRY(wf_vk_check_alive(backend));
    if (!backend->held.open)
        WF_TRY(wf_vk_begin(backend, WF_VK_COMPUTE, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
                           &backend->held.open));
    *commands = backend->held.open->handle;
    return WEFT_OK;
}

static VkCommandBufferSubmitInfo submit_info(VkCommandBuffer commands) {
    return (VkCommandBufferSubmitInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                       .commandBuffer = commands};
}

static weft_status end_open_commands(wf_vulkan *backend) {
    wf_vk_held *held = &backend->held;
    wf_vk_commands *open = held->open;
    if (!open)
        return wf_vk_check_alive(backend);
    held->open = NULL;
    held->ended[held->count++] = submit_info(open->handle);
    wf_vk_retire(backend, &open->retiree, wf_vk_recycle);
    return stick(backend, backend->vk.EndCommandBuffer(open->handle), refused);
}

weft_status wf_vk_hold(wf_vulkan *backend, VkCommandBuffer commands) {
    wf_vk_held *held = &backend->held;
    WF_TRY(end_open_commands(backend));
    held->ended[held->count++] = submit_info(commands);
    return held->count + 2 > WF_VK_MOST_HELD ? wf_vk_flush(backend) : WEFT_OK;
}

/* `awaited` may be NULL. */
static weft_status submit(wf_vulkan *backend, wf_vk_queue *queue, const wf_vk_queue *awaited,
                          const VkCommandBufferSubmitInfo *commands, uint32_t count) {
    const VkSemaphoreSubmitInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, NULL,
                                          queue->timeline, queue->submitted + 1,
                                          VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
    VkSemaphoreSubmitInfo wait = signal;
    if (awaited) {
        wait.semaphore = awaited->timeline;
        wait.value = awaited->submitted;
    }
    const VkSubmitInfo2 info = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .waitSemaphoreInfoCount = awaited != NULL,
        .pWaitSemaphoreInfos = &wait,    .commandBufferInfoCount = count,
        .pCommandBufferInfos = commands, .signalSemaphoreInfoCount = 1,
        .pSignalSemaphoreInfos = &signal};
    WF_TRY(stick(backend, backend->vk.QueueSubmit2(queue->handle, 1, &info, NULL), refused));
    queue->submitted++;
    return WEFT_OK;
}

weft_status wf_vk_flush(wf_vulkan *backend) {
    wf_vk_held *held = &backend->held;
    WF_TRY(end_open_commands(backend));
    if (held->count == 0)
        return WEFT_OK;
    /* Later submits follow this one, so the uploads are as good as finished for them. */
    wf_vk_queue *uploads = &backend->queues[WF_VK_UPLOADS];
    WF_TRY(submit(backend, &backend->queues[WF_VK_COMPUTE],
                  uploads->finished < uploads->submitted ? uploads : NULL, held->ended,
                  held->count));
    uploads->finished = uploads->submitted;
    backend->given_work += held->work;
    held->count = 0;
    held->work = 0;
    return WEFT_OK;
}

weft_status wf_vk_submit_copy(wf_vulkan *backend, wf_vk_commands *commands) {
    WF_TRY(stick(backend, backend->vk.EndCommandBuffer(commands->handle), refused));
    bool reads = commands->queue == &backend->queues[WF_VK_READBACKS];
    const VkCommandBufferSubmitInfo info = submit_info(commands->handle);
    return submit(backend, commands->queue, reads ? &backend->queues[WF_VK_COMPUTE] : NULL, &info,
                  1);
}

weft_status wf_vk_catch_up(wf_vulkan *backend, wf_vk_queue_use use, uint64_t submit) {
    static const char action[] = "the device failed";
    wf_vk_queue *queue = &backend->queues[use];
    WF_TRY(wf_vk_check_alive(backend));
    if (submit > queue->finished) {
        const VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                          .semaphoreCount = 1, .pSemaphores = &queue->timeline,
                                          .pValues = &submit};
        WF_TRY(
            stick(backend, backend->vk.WaitSemaphores(backend->device, &info, UINT64_MAX), action));
    }
    if (queue->finished < queue->submitted) {
        uint64_t finished;
        WF_TRY(
            stick(backend,
                  backend->vk.GetSemaphoreCounterValue(backend->device, queue->timeline, &finished),
                  action));
        /* Some drivers release all waiters of a lost device in this way. */
        WF_TRY(stick(backend, finished > queue->submitted ? VK_ERROR_DEVICE_LOST : VK_SUCCESS,
                     action));
        queue->finished = finished;
    }
    if (use == WF_VK_COMPUTE) {
        release_retirees(backend, queue->finished);
        if (queue->finished == queue->submitted)
            backend->given_work = 0;
    }
    return WEFT_OK;
}

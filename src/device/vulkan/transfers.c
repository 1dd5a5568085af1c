/* Moving bytes to, from and between buffers.
 *
 * Bytes cross the bus through mapped memory. While the kernels are busy, a large transfer crosses
 * on a copy engine, to or from a relay on the device. Only the quick copy between that relay and
 * the buffer then takes its turn in the compute queue. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/threads.h"
#include "device/vulkan/vulkan.h"

#define MOST_INLINE_BYTES (16 * WF_KIB) /* that travel in the command buffer */
#define LEAST_RELAYED_BYTES WF_MIB
#define MOST_STAGED_BYTES (16 * WF_MIB)     /* in one piece */
#define MOST_UPLOADING_BYTES (128 * WF_MIB) /* past this, a write waits for earlier ones */
#define COPIER_BYTES (2 * WF_MIB)

enum {
    MOST_COPIERS = 4 /* one thread copies about 6 GB/s, and more than four gain nothing */
};

/* One crossing of the bus. */
typedef struct wf_vk_crossing {
    wf_vk_retiree retiree;
    wf_vk_span *mapped;
    wf_vk_span *relay; /* with `commands`, if it goes by a copy engine */
    wf_vk_commands *commands;
    size_t size;
    /* Of a read. */
    struct wf_vk_crossing *next;
    void *destination;
    uint64_t submit;
} crossing;

typedef struct host_copy {
    char *to;
    const char *from;
    int64_t size;
} host_copy;

static void copy_share(void *argument, int index) {
    const host_copy *all = argument;
    int64_t at = index * COPIER_BYTES;
    memcpy(all->to + at, all->from + at, (size_t)wf_min(COPIER_BYTES, all->size - at));
}

static void copy_on_host(void *to, const void *from, size_t size) {
    wf_side_by_side(copy_share, &(host_copy){to, from, (int64_t)size},
                    (int)wf_ceil_div((int64_t)size, COPIER_BYTES), MOST_COPIERS);
}

static const wf_vk_span *span_of(wf_backend_range range) {
    return ((const wf_vk_buffer *)range.buffer)->span;
}

static void record_copy(const wf_vulkan *backend, VkCommandBuffer commands, const wf_vk_span *to,
                        uint64_t to_offset, const wf_vk_span *from, uint64_t from_offset,
                        uint64_t size) {
    const VkBufferCopy region = {from->offset + from_offset, to->offset + to_offset, size};
    backend->vk.CmdCopyBuffer(commands, from->buffer, to->buffer, 1, &region);
}

weft_status wf_vk_copy(void *self, wf_backend_range to, wf_backend_range from) {
    VkCommandBuffer commands;
    WF_TRY(wf_vk_begin_transfer(self, to.buffer, from.buffer, &commands));
    record_copy(self, commands, span_of(to), to.offset, span_of(from), from.offset, from.size);
    return WEFT_OK;
}

static void end_crossing(wf_vulkan *backend, crossing *self) {
    if (self->mapped)
        wf_vk_free(backend, &self->mapped->retiree);
    if (self->relay)
        wf_vk_free(backend, &self->relay->retiree);
    if (self->commands)
        wf_vk_recycle(backend, &self->commands->retiree);
    free(self);
}

static weft_status begin_crossing(wf_vulkan *backend, wf_vk_queue_use engine, uint64_t size,
                                  crossing **result) {
    crossing *self = calloc(1, sizeof *self);
    if (!self)
        return wf_fail_memory();
    self->size = (size_t)size;
    weft_status status = wf_vk_allocate(backend, WF_VK_HOST_MEMORY, size, &self->mapped);
    bool is_busy = backend->given_work > 0 || backend->held.work > 0;
    if (status == WEFT_OK && backend->relays && size >= LEAST_RELAYED_BYTES && is_busy) {
        status = wf_vk_allocate(backend, WF_VK_RELAY_MEMORY, size, &self->relay);
        if (status == WEFT_OK)
            status = wf_vk_begin(backend, engine, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
                                 &self->commands);
    }
    if (status == WEFT_OK)
        *result = self;
    else
        end_crossing(backend, self);
    return status;
}

/* ---- Writing ---- */

static void end_upload(wf_vulkan *backend, wf_vk_retiree *retiree) {
    backend->uploading_bytes -= ((crossing *)retiree)->size;
    end_crossing(backend, (crossing *)retiree);
}

static weft_status send(wf_vulkan *backend, const crossing *upload, wf_backend_range to) {
    /* What is held must not wait for the copy engine. */
    weft_status status = upload->relay ? wf_vk_flush(backend) : WEFT_OK;
    VkCommandBuffer commands;
    if (status == WEFT_OK)
        status = wf_vk_begin_transfer(backend, to.buffer, NULL, &commands);
    if (status == WEFT_OK)
        record_copy(backend, commands, span_of(to), to.offset,
                    upload->relay ? upload->relay : upload->mapped, 0, to.size);
    if (!upload->relay)
        return status;
    if (status != WEFT_OK) {
        (void)backend->vk.EndCommandBuffer(upload->commands->handle);
        return status;
    }
    record_copy(backend, upload->commands->handle, upload->relay, 0, upload->mapped, 0, to.size);
    return wf_vk_submit_copy(backend, upload->commands);
}

static weft_status upload(wf_vulkan *backend, wf_backend_range to, const void *data) {
    while (backend->uploading_bytes + to.size > MOST_UPLOADING_BYTES) {
        WF_TRY(wf_vk_flush(backend));
        WF_TRY(wf_vk_catch_up(backend, WF_VK_COMPUTE, backend->oldest_retiree->after));
    }
    crossing *self;
    WF_TRY(begin_crossing(backend, WF_VK_UPLOADS, to.size, &self));
    copy_on_host(self->mapped->bytes, data, self->size);
    weft_status status = send(backend, self, to);
    backend->uploading_bytes += self->size;
    wf_vk_retire(backend, &self->retiree, end_upload);
    WF_TRY(status);
    /* A large one is on its way while the caller goes on. */
    return to.size >= LEAST_RELAYED_BYTES ? wf_vk_flush(backend) : WEFT_OK;
}

weft_status wf_vk_write(void *self, wf_backend_range to, const void *data) {
    wf_vulkan *backend = self;
    WF_TRY(wf_vk_check_alive(backend));
    if (to.size <= MOST_INLINE_BYTES) {
        VkCommandBuffer commands;
        WF_TRY(wf_vk_begin_transfer(backend, to.buffer, NULL, &commands));
        backend->vk.CmdUpdateBuffer(commands, span_of(to)->buffer, span_of(to)->offset + to.offset,
                                    to.size, data);
        return WEFT_OK;
    }
    for (uint64_t done = 0; done < to.size; done += MOST_STAGED_BYTES) {
        uint64_t size = (uint64_t)wf_min((int64_t)(to.size - done), MOST_STAGED_BYTES);
        WF_TRY(upload(backend, (wf_backend_range){to.buffer, to.offset + done, size},
                      (const char *)data + done));
    }
    return WEFT_OK;
}

/* ---- Reading ---- */

static void record_readback(const wf_vulkan *backend, VkCommandBuffer commands,
                            const crossing *read, const wf_vk_span *from, uint64_t offset) {
    record_copy(backend, commands, read->mapped, 0, from, offset, read->size);
    const VkMemoryBarrier2 to_host = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, .srcStageMask = VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT,
        .srcAccessMask = VK_ACCESS_2_TRANSFER_WRITE_BIT,
        .dstStageMask = VK_PIPELINE_STAGE_2_HOST_BIT, .dstAccessMask = VK_ACCESS_2_HOST_READ_BIT};
    backend->vk.CmdPipelineBarrier2(commands, &(VkDependencyInfo){VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                                                  .memoryBarrierCount = 1,
                                                                  .pMemoryBarriers = &to_host});
}

static weft_status request(wf_vulkan *backend, crossing *read, wf_backend_range from) {
    VkCommandBuffer commands;
    weft_status status = wf_vk_begin_transfer(backend, NULL, from.buffer, &commands);
    if (status == WEFT_OK && read->relay)
        record_copy(backend, commands, read->relay, 0, span_of(from), from.offset, from.size);
    else if (status == WEFT_OK)
        record_readback(backend, commands, read, span_of(from), from.offset);
    if (status == WEFT_OK)
        status = wf_vk_flush(backend);
    if (!read->relay)
        return status;
    if (status != WEFT_OK) {
        (void)backend->vk.EndCommandBuffer(read->commands->handle);
        return status;
    }
    record_readback(backend, read->commands->handle, read, read->relay, 0);
    return wf_vk_submit_copy(backend, read->commands);
}

static const wf_vk_queue *queue_of(const wf_vulkan *backend, const crossing *read) {
    return &backend->queues[read->relay ? WF_VK_READBACKS : WF_VK_COMPUTE];
}

static void drop_read(wf_vulkan *backend, wf_vk_retiree *read) {
    end_crossing(backend, (crossing *)read);
}

weft_status wf_vk_read(void *self, wf_backend_range from, void *data) {
    wf_vulkan *backend = self;
    WF_TRY(wf_vk_check_alive(backend));
    crossing *read;
    WF_TRY(begin_crossing(backend, WF_VK_READBACKS, from.size, &read));
    weft_status status = request(backend, read, from);
    if (status != WEFT_OK) {
        wf_vk_retire(backend, &read->retiree, drop_read);
        return status;
    }
    read->destination = data;
    read->submit = queue_of(backend, read)->submitted;
    *(backend->oldest_read ? &backend->newest_read->next : &backend->oldest_read) = read;
    backend->newest_read = read;
    return WEFT_OK;
}

/* Reads are delivered in order, so that of two with one destination the later stands. */
weft_status wf_vk_wait(void *self, bool block, bool *idle) {
    wf_vulkan *backend = self;
    const wf_vk_queue *compute = &backend->queues[WF_VK_COMPUTE];
    WF_TRY(wf_vk_flush(backend));
    WF_TRY(wf_vk_catch_up(backend, WF_VK_COMPUTE, block ? compute->submitted : 0));
    WF_TRY(wf_vk_catch_up(backend, WF_VK_READBACKS,
                          block ? backend->queues[WF_VK_READBACKS].submitted : 0));
    for (crossing *read;
         (read = backend->oldest_read) && read->submit <= queue_of(backend, read)->finished;) {
        backend->oldest_read = read->next;
        copy_on_host(read->destination, read->mapped->bytes, read->size);
        end_crossing(backend, read);
    }
    *idle = compute->finished == compute->submitted && !backend->oldest_read;
    return WEFT_OK;
}

bool wf_vk_is_reading(const void *self, const void *data, size_t size) {
    for (const crossing *read = ((const wf_vulkan *)self)->oldest_read; read; read = read->next)
        if (wf_bytes_overlap(read->destination, read->size, data, size))
            return true;
    return false;
}

void wf_vk_drop_reads(wf_vulkan *backend) {
    for (crossing *read; (read = backend->oldest_read);) {
        backend->oldest_read = read->next;
        end_crossing(backend, read);
    }
}

/* Binding buffers to kernels, and running them.
 *
 * A barrier stands only before a kernel that conflicts with one since the last, so independent
 * kernels overlap. A list of dispatches that comes a second time is recorded once, and from then on
 * a run costs the host one command buffer in a submit. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/vulkan/vulkan.h"

enum {
    FEWEST_RECORDED = 4, /* dispatches; fewer cost less than a command buffer of their own */
    MOST_TIMED = 2048
};

typedef struct binding {
    wf_vk_buffer *buffer;
    VkDescriptorBufferInfo range;
} binding;

typedef struct bind_group {
    const wf_vk_pipeline *pipeline;
    bool has_run;
    int recordings; /* that hold it */
    int count;
    binding bindings[];
} bind_group;

typedef struct wf_vk_recording {
    struct wf_vk_recording *next;
    wf_vk_commands *commands;
    int count;
    wf_dispatch dispatches[];
} recording;

static bind_group *group_of(const wf_dispatch *dispatch) {
    return (bind_group *)dispatch->bind_group;
}

weft_status wf_vk_bind(void *self, wf_pipeline *handle, const wf_backend_range *ranges, int count,
                       wf_bind_group **result) {
    const wf_vk_pipeline *pipeline = (const wf_vk_pipeline *)handle;
    WF_TRY(wf_vk_check_alive(self));
    for (int i = 0; i < count; i++)
        if (ranges[i].size < pipeline->least_bytes[i])
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "cannot bind the buffers: binding %d has %" PRIu64
                           " bytes, but its type in the kernel takes %" PRIu64,
                           i, ranges[i].size, pipeline->least_bytes[i]);
    bind_group *group = malloc(sizeof *group + (size_t)count * sizeof(binding));
    if (!group)
        return wf_fail_memory();
    *group = (bind_group){pipeline, .count = count};
    for (int i = 0; i < count; i++) {
        wf_vk_buffer *buffer = (wf_vk_buffer *)ranges[i].buffer;
        buffer->users++;
        group->bindings[i] = (binding){
            buffer,
            {buffer->span->buffer, buffer->span->offset + ranges[i].offset, ranges[i].size}};
    }
    *result = (wf_bind_group *)group;
    return WEFT_OK;
}

static bool must_wait(const wf_vulkan *backend, const bind_group *group) {
    for (int i = 0; i < group->count; i++)
        if (wf_vk_conflicts(group->bindings[i].buffer, group->pipeline->access[i] == WF_READ_WRITE,
                            backend->epoch))
            return true;
    return false;
}

static bool has_stale_uniform(const wf_vulkan *backend, const bind_group *group) {
    for (int i = 0; i < group->count; i++)
        if (group->pipeline->access[i] == WF_UNIFORM &&
            group->bindings[i].buffer->written_in >= backend->full_epoch)
            return true;
    return false;
}

static void encode(wf_vulkan *backend, VkCommandBuffer commands, const wf_dispatch *dispatch) {
    const wf_vk_functions *vk = &backend->vk;
    bind_group *group = group_of(dispatch);
    const wf_vk_pipeline *pipeline = group->pipeline;
    if (backend->needs_barrier || has_stale_uniform(backend, group))
        wf_vk_barrier(backend, commands, WF_VK_EVERYTHING);
    else if (must_wait(backend, group))
        wf_vk_barrier(backend, commands, backend->has_transfers ? WF_VK_EVERYTHING : WF_VK_STORAGE);
    VkWriteDescriptorSet writes[WF_MAX_BINDINGS];
    for (int i = 0; i < group->count; i++) {
        wf_vk_note_use(backend, group->bindings[i].buffer, pipeline->access[i] == WF_READ_WRITE);
        writes[i] = (VkWriteDescriptorSet){
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstBinding = (uint32_t)i, .descriptorCount = 1,
            .descriptorType = wf_vk_descriptor_type(pipeline->access[i]),
            .pBufferInfo = &group->bindings[i].range};
    }
    vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    vk->CmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                (uint32_t)group->count, writes);
    vk->CmdDispatch(commands, dispatch->workgroups[0], dispatch->workgroups[1],
                    dispatch->workgroups[2]);
    group->has_run = true;
}

/* ---- Recordings ---- */

static bool is_recording_of(const recording *self, const wf_dispatch *dispatches, int count) {
    for (int i = 0; i < count && self->count == count; i++)
        if (self->dispatches[i].bind_group != dispatches[i].bind_group ||
            memcmp(self->dispatches[i].workgroups, dispatches[i].workgroups,
                   sizeof dispatches[i].workgroups) != 0)
            return false;
    return self->count == count;
}

static bool is_worth_recording(const wf_dispatch *dispatches, int count) {
    for (int i = 0; i < count; i++)
        if (!group_of(&dispatches[i])->has_run)
            return false;
    return count >= FEWEST_RECORDED;
}

/* A recording cannot know what comes before or after it, so it starts with a barrier, and the
 * next command gets one. */
static weft_status record(wf_vulkan *backend, const wf_dispatch *dispatches, int count) {
    size_t bytes = (size_t)count * sizeof *dispatches;
    recording *self = malloc(sizeof *self + bytes);
    if (!self)
        return wf_fail_memory();
    *self = (recording){backend->recordings, .count = count};
    weft_status status = wf_vk_begin(backend, WF_VK_COMPUTE,
                                     VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &self->commands);
    if (status == WEFT_OK) {
        VkCommandBuffer commands = self->commands->handle;
        wf_vk_barrier(backend, commands, WF_VK_EVERYTHING);
        for (int i = 0; i < count; i++)
            encode(backend, commands, &dispatches[i]);
        backend->needs_barrier = true;
        status =
            wf_vk_check(backend, backend->vk.EndCommandBuffer(commands), "cannot record a run");
    }
    if (status != WEFT_OK) {
        if (self->commands)
            wf_vk_recycle(backend, &self->commands->retiree);
        free(self);
        return status;
    }
    memcpy(self->dispatches, dispatches, bytes);
    for (int i = 0; i < count; i++)
        group_of(&dispatches[i])->recordings++;
    backend->recordings = self;
    return WEFT_OK;
}

static void drop_recording(wf_vulkan *backend, recording **link) {
    recording *self = *link;
    *link = self->next;
    for (int i = 0; i < self->count; i++)
        group_of(&self->dispatches[i])->recordings--;
    wf_vk_retire(backend, &self->commands->retiree, wf_vk_recycle);
    free(self);
}

void wf_vk_drop_recordings(wf_vulkan *backend) {
    while (backend->recordings)
        drop_recording(backend, &backend->recordings);
}

static bool holds(const recording *self, const bind_group *group) {
    for (int i = 0; i < self->count; i++)
        if (group_of(&self->dispatches[i]) == group)
            return true;
    return false;
}

void wf_vk_release_bind_group(void *self, wf_bind_group *handle) {
    wf_vulkan *backend = self;
    bind_group *group = (bind_group *)handle;
    for (recording **link = &backend->recordings; *link && group->recordings > 0;) {
        if (holds(*link, group))
            drop_recording(backend, link);
        else
            link = &(*link)->next;
    }
    for (int i = 0; i < group->count; i++)
        wf_vk_release_buffer(backend, (wf_backend_buffer *)group->bindings[i].buffer);
    free(group);
}

/* ---- Running ---- */

static weft_status queue(wf_vulkan *backend, const wf_dispatch *dispatches, int count) {
    const recording *known = count >= FEWEST_RECORDED ? backend->recordings : NULL;
    while (known && !is_recording_of(known, dispatches, count))
        known = known->next;
    if (!known && is_worth_recording(dispatches, count)) {
        WF_TRY(record(backend, dispatches, count));
        known = backend->recordings;
    }
    if (known) {
        backend->needs_barrier = true;
        return wf_vk_hold(backend, known->commands->handle);
    }
    VkCommandBuffer commands;
    WF_TRY(wf_vk_open_commands(backend, &commands));
    for (int i = 0; i < count; i++)
        encode(backend, commands, &dispatches[i]);
    return WEFT_OK;
}

weft_status wf_vk_submit(void *self, const wf_dispatch *dispatches, int count) {
    wf_vulkan *backend = self;
    WF_TRY(wf_vk_check_alive(backend));
    WF_TRY(queue(backend, dispatches, count));
    for (int i = 0; i < count; i++)
        backend->held.work += WF_LEAST_DISPATCH_WORK + dispatches[i].work;
    return wf_may_hold(backend->held.work, backend->given_work) ? WEFT_OK : wf_vk_flush(backend);
}

/* Barriers keep the kernels apart, so that each is timed alone. */
static weft_status read_ticks(wf_vulkan *backend, VkQueryPool pool, const wf_dispatch *dispatches,
                              uint32_t count, uint64_t *ticks) {
    const wf_vk_functions *vk = &backend->vk;
    VkCommandBuffer commands;
    WF_TRY(wf_vk_open_commands(backend, &commands));
    vk->CmdResetQueryPool(commands, pool, 0, count + 1);
    for (uint32_t i = 0; i <= count; i++) {
        wf_vk_barrier(backend, commands, WF_VK_EVERYTHING);
        vk->CmdWriteTimestamp2(commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, pool, i);
        if (i < count)
            encode(backend, commands, &dispatches[i]);
    }
    bool idle;
    WF_TRY(wf_vk_wait(backend, true, &idle));
    return wf_vk_check(backend,
                       vk->GetQueryPoolResults(backend->device, pool, 0, count + 1,
                                               (count + 1) * sizeof *ticks, ticks, sizeof *ticks,
                                               VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                       "cannot time the kernels");
}

weft_status wf_vk_time(void *self, const wf_dispatch *dispatches, int count, double *seconds) {
    const double nanosecond = 1e-9;
    wf_vulkan *backend = self;
    WF_TRY(wf_vk_check_alive(backend));
    const VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = MOST_TIMED + 1};
    VkQueryPool pool;
    WF_TRY(wf_vk_check(backend, backend->vk.CreateQueryPool(backend->device, &info, NULL, &pool),
                       "cannot time the kernels"));
    double tick = backend->adapter.properties.limits.timestampPeriod * nanosecond;
    uint64_t valid = UINT64_MAX >> (64 - backend->adapter.timestamp_bits);
    weft_status status = WEFT_OK;
    for (int first = 0; first < count && status == WEFT_OK; first += MOST_TIMED) {
        uint64_t ticks[MOST_TIMED + 1];
        int share = (int)wf_min(count - first, MOST_TIMED);
        status = read_ticks(backend, pool, dispatches + first, (uint32_t)share, ticks);
        for (int i = 0; i < share && status == WEFT_OK; i++)
            seconds[first + i] = (double)((ticks[i + 1] - ticks[i]) & valid) * tick;
    }
    if (backend->failure != WEFT_OK)
        (void)backend->vk.DeviceWaitIdle(backend->device);
    backend->vk.DestroyQueryPool(backend->device, pool, NULL);
    return status;
}

/* What the files of the Vulkan backend share.
 *
 * All work goes to one compute queue, in order. Its timeline semaphore counts the submits, and
 * tells when something that they use can be freed. */
#ifndef WF_DEVICE_VULKAN_VULKAN_H
#define WF_DEVICE_VULKAN_VULKAN_H

#include "device/vulkan/adapters.h"

typedef struct wf_vulkan wf_vulkan;

/* The first member of whatever must outlive the work that has been queued. */
typedef struct wf_vk_retiree {
    struct wf_vk_retiree *next;
    uint64_t after; /* the submit that may use it last */
    void (*release)(wf_vulkan *backend, struct wf_vk_retiree *self);
} wf_vk_retiree;

/* ---- Queues ---- */

typedef enum wf_vk_queue_use {
    WF_VK_COMPUTE,
    WF_VK_UPLOADS, /* these two are copy engines, or else the compute queue again */
    WF_VK_READBACKS,
    WF_VK_QUEUE_COUNT
} wf_vk_queue_use;

typedef struct wf_vk_queue {
    VkQueue handle;
    VkCommandPool pool;
    VkSemaphore timeline;
    uint64_t submitted, finished;
    wf_vk_retiree *spare; /* command buffers */
} wf_vk_queue;

typedef struct wf_vk_commands {
    wf_vk_retiree retiree;
    wf_vk_queue *queue;
    VkCommandBuffer handle;
} wf_vk_commands;

enum {
    WF_VK_MOST_HELD = 64
};

/* The command buffers of the next submit to the compute queue. */
typedef struct wf_vk_held {
    VkCommandBufferSubmitInfo ended[WF_VK_MOST_HELD];
    uint32_t count;
    wf_vk_commands *open; /* follows those; may be NULL */
    double work;
} wf_vk_held;

/* ---- Memory ---- */

typedef enum wf_vk_pool {
    WF_VK_DEVICE_MEMORY,
    WF_VK_HOST_MEMORY,  /* mapped */
    WF_VK_RELAY_MEMORY, /* on the device, between a copy engine and the compute queue */
    WF_VK_POOL_COUNT
} wf_vk_pool;

/* A part of a block of memory. */
typedef struct wf_vk_span {
    wf_vk_retiree retiree;
    VkBuffer buffer; /* covers the whole block */
    uint64_t offset, size;
    char *bytes; /* if it is mapped */
    struct wf_vk_block *block;
    struct wf_vk_span *before, *after;
    bool is_free;
} wf_vk_span;

/* An epoch is the commands between two barriers. */
typedef struct wf_vk_buffer {
    wf_vk_span *span;
    int64_t users;
    uint64_t read_in, written_in; /* the last such epochs */
} wf_vk_buffer;

/* ---- Kernels ---- */

typedef struct wf_vk_pipeline {
    wf_vk_retiree retiree;
    VkPipeline handle;
    VkPipelineLayout layout;
    VkDescriptorSetLayout set_layout;
    wf_access access[WF_MAX_BINDINGS];
    uint64_t least_bytes[WF_MAX_BINDINGS];
} wf_vk_pipeline;

static inline VkDescriptorType wf_vk_descriptor_type(wf_access access) {
    return access == WF_UNIFORM ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

struct wf_vulkan {
    wf_vk_instance *instance;
    wf_vk_adapter adapter;
    wf_description description;
    VkDevice device;
    wf_vk_functions vk;
    weft_pipeline_store store;

    /* The first error of the device, which every later call repeats. */
    weft_status failure;
    char failure_message[WF_MESSAGE_SIZE];

    wf_vk_queue queues[WF_VK_QUEUE_COUNT];
    wf_vk_held held;
    double given_work; /* submitted since the device was last seen idle */
    wf_vk_retiree *oldest_retiree, *newest_retiree;

    uint64_t epoch;
    uint64_t full_epoch; /* the last that began with a barrier of everything */
    bool has_transfers;  /* since then */
    bool needs_barrier;  /* before the next command, whatever that uses */
    uint64_t freed_in;   /* the last epoch that used memory which is free now */

    struct wf_vk_block *blocks[WF_VK_POOL_COUNT];
    bool relays; /* large transfers may go by the copy engines */
    uint64_t uploading_bytes;
    struct wf_vk_crossing *oldest_read, *newest_read;
    struct wf_vk_recording *recordings;
};

/* queues.c */

/* The failure that has stuck, if there is one. */
weft_status wf_vk_check_alive(const wf_vulkan *backend);

/* The status for a result. Any failure but a lack of memory sticks. */
weft_status wf_vk_check(wf_vulkan *backend, VkResult result, const char *action);

weft_status wf_vk_open_queues(wf_vulkan *backend);
void wf_vk_close_queues(wf_vulkan *backend); /* of an idle device; it releases all retirees */

/* Calls `release` once the work that has been queued is done. */
void wf_vk_retire(wf_vulkan *backend, wf_vk_retiree *retiree,
                  void (*release)(wf_vulkan *backend, wf_vk_retiree *self));

/* A command buffer that has begun. wf_vk_recycle, a retiree's `release`, takes it back. */
weft_status wf_vk_begin(wf_vulkan *backend, wf_vk_queue_use use, VkCommandBufferUsageFlags usage,
                        wf_vk_commands **commands);
void wf_vk_recycle(wf_vulkan *backend, wf_vk_retiree *commands);

/* The command buffer at the end of what is held. */
weft_status wf_vk_open_commands(wf_vulkan *backend, VkCommandBuffer *commands);

/* Holds a command buffer that has ended, after the rest. */
weft_status wf_vk_hold(wf_vulkan *backend, VkCommandBuffer commands);

/* Submits what is held. Later commands wait for the uploads that a copy engine has been given. */
weft_status wf_vk_flush(wf_vulkan *backend);

/* Ends and submits a copy engine's commands. A readback waits for the compute queue. */
weft_status wf_vk_submit_copy(wf_vulkan *backend, wf_vk_commands *commands);

/* Waits until a queue has finished `submit`, which may be 0, and releases the retirees that are
 * due. */
weft_status wf_vk_catch_up(wf_vulkan *backend, wf_vk_queue_use use, uint64_t submit);

/* memory.c */

weft_status wf_vk_allocate(wf_vulkan *backend, wf_vk_pool pool, uint64_t size, wf_vk_span **result);
void wf_vk_free(wf_vulkan *backend, wf_vk_retiree *retiree);
void wf_vk_destroy_blocks(wf_vulkan *backend);

/* buffers.c */

/* Whether a command that uses the buffer must wait for one from that epoch on. */
static inline bool wf_vk_conflicts(const wf_vk_buffer *buffer, bool writes, uint64_t epoch) {
    return buffer->written_in >= epoch || (writes && buffer->read_in >= epoch);
}

static inline void wf_vk_note_use(const wf_vulkan *backend, wf_vk_buffer *buffer, bool writes) {
    *(writes ? &buffer->written_in : &buffer->read_in) = backend->epoch;
}

typedef enum wf_vk_scope {
    WF_VK_EVERYTHING,
    WF_VK_STORAGE /* what kernels do to storage buffers; it leaves the other caches warm */
} wf_vk_scope;

/* Records a barrier, which starts an epoch. */
void wf_vk_barrier(wf_vulkan *backend, VkCommandBuffer commands, wf_vk_scope scope);

/* The open command buffer, ready for a transfer between two buffers. Either may be NULL. */
weft_status wf_vk_begin_transfer(wf_vulkan *backend, wf_backend_buffer *to, wf_backend_buffer *from,
                                 VkCommandBuffer *commands);

/* transfers.c */

/* Frees what the reads hold, and delivers none. */
void wf_vk_drop_reads(wf_vulkan *backend);

/* dispatches.c */

void wf_vk_drop_recordings(wf_vulkan *backend);

/* pipeline_store.c */

/* Creates a pipeline through the backend's store. Several threads may call it at once. */
VkResult wf_vk_create_stored_pipeline(const wf_vulkan *backend, uint64_t key,
                                      const VkComputePipelineCreateInfo *info,
                                      VkPipeline *pipeline);

/* The functions of the table. */
weft_status wf_vk_create_buffer(void *self, uint64_t size, wf_backend_buffer **result);
void wf_vk_release_buffer(void *self, wf_backend_buffer *handle);
weft_status wf_vk_write(void *self, wf_backend_range to, const void *data);
weft_status wf_vk_copy(void *self, wf_backend_range to, wf_backend_range from);
weft_status wf_vk_read(void *self, wf_backend_range from, void *data);
weft_status wf_vk_compile(void *self, const wf_shader *shaders, int count, wf_pipeline **pipelines);
void wf_vk_release_pipeline(void *self, wf_pipeline *pipeline);
weft_status wf_vk_bind(void *self, wf_pipeline *handle, const wf_backend_range *ranges, int count,
                       wf_bind_group **result);
void wf_vk_release_bind_group(void *self, wf_bind_group *handle);
weft_status wf_vk_submit(void *self, const wf_dispatch *dispatches, int count);
weft_status wf_vk_time(void *self, const wf_dispatch *dispatches, int count, double *seconds);
weft_status wf_vk_wait(void *self, bool block, bool *idle);
bool wf_vk_is_reading(const void *self, const void *data, size_t size);

#endif

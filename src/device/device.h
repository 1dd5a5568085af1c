/* Devices and buffers, as the rest of the library sees them: the backend behind checks of the
 * limits and the budget, and a cache of pipelines. */
#ifndef WF_DEVICE_DEVICE_H
#define WF_DEVICE_DEVICE_H

#include "base/arena.h"
#include "device/cpu/host.h"
#include "device/target.h"

enum {
    WF_PIPELINE_BUCKETS = 1024,
    WF_MOST_IDLE_PIPELINES = 1024
};

/* The uniforms of kernels that ran with no program. */
typedef struct wf_uniforms {
    weft_buffer *buffer;
    char *copy; /* of its first `used` bytes */
    size_t used;
} wf_uniforms;

typedef struct wf_pipeline_cache {
    struct wf_cached_pipeline *buckets[WF_PIPELINE_BUCKETS];
    int idle, most_idle; /* pipelines that nothing holds */
    uint64_t clock;      /* ticks as each becomes idle */
} wf_pipeline_cache;

struct weft_device {
    wf_backend *backend;
    weft_device_info info;
    wf_target target;
    weft_device_usage usage;
    weft_device_options options; /* as it was opened, but for the name */

    wf_uniforms uniforms;
    wf_tile_choices tile_choices;
    wf_pipeline_cache pipelines;
};

struct weft_buffer {
    weft_device *device;
    wf_backend_buffer *handle;
    uint64_t size;
    uint64_t charged; /* its share of the budget; 0 for the caller's own */
    bool readable, writable;
};

typedef struct wf_range {
    weft_buffer *buffer;
    uint64_t offset, size;
} wf_range;

/* The bytes of a buffer of the CPU backend. */
static inline void *wf_memory_of(const weft_buffer *buffer) {
    return wf_host_memory_of((wf_backend_range){buffer->handle});
}

/* Takes over the backend, even on failure. */
weft_status wf_device_create(wf_backend *backend, const weft_device_options *options,
                             weft_device **result);

/* Has an unused device go on with another backend, which it takes over. */
void wf_device_adopt(weft_device *device, wf_backend *backend);

/* Fails unless `bytes` more fit in the budget. `what` names them in the message. */
weft_status wf_device_check_budget(const weft_device *device, uint64_t bytes, const char *what);

/* The pipelines of `count` shaders; those not seen before compile as one batch. The device holds
 * them until it closes, or until wf_device_let_go of the same shaders. Then it keeps the latest
 * WF_MOST_IDLE_PIPELINES of those that nothing holds. The CPU backend has no pipelines but the
 * shaders' own host kernels, and refuses a shader that has none. */
weft_status wf_device_pipelines(weft_device *device, const wf_shader *shaders, int count,
                                wf_pipeline **pipelines);
void wf_device_let_go(weft_device *device, const wf_shader *shaders, int count);
void wf_device_release_pipelines(weft_device *device);

/* Checks the ranges, one for each binding of the shader, and makes their bind group. */
weft_status wf_device_bind(weft_device *device, const wf_shader *shader, wf_pipeline *pipeline,
                           const wf_range *ranges, wf_bind_group **group);

/* Queues the dispatches as one submit, or as several if a display driver might take one for a
 * hang. */
weft_status wf_device_submit(weft_device *device, const wf_dispatch *dispatches, int count);

#endif

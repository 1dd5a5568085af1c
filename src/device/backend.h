/* The narrow interface to a backend. calls.c sends each call on to vulkan/, webgpu/ or cpu/. In
 * JavaScript the package has its own WebGPU backend.
 *
 * Callers have checked sizes, offsets and limits. Only wf_backend_wait, wf_backend_compile and
 * wf_backend_time block. */
#ifndef WF_DEVICE_BACKEND_H
#define WF_DEVICE_BACKEND_H

#include "weft/device.h"

typedef struct wf_backend wf_backend;
typedef struct wf_pipeline wf_pipeline;
typedef struct wf_bind_group wf_bind_group;
typedef struct wf_backend_buffer wf_backend_buffer;

enum {
    WF_MAX_BINDINGS = 32,
    WF_MAX_WORKGROUPS = 65535, /* in each dimension */
    WF_BINDING_ALIGNMENT = 256,
    WF_MAX_UNIFORM_BYTES = 65536
};

/* The name that stands for every adapter but that of the CPU backend. */
#define WF_ANY_WGSL "wgsl"

typedef enum wf_access {
    WF_READ,
    WF_READ_WRITE,
    WF_UNIFORM
} wf_access;

/* A compute shader in WGSL, with bindings 0 to binding_count - 1 of group 0. */
typedef struct wf_shader {
    const char *name;
    const char *wgsl;
    const char *entry_point;
    int binding_count;
    wf_access access[WF_MAX_BINDINGS];
    /* Weft generated it. It stays inside its arrays, ends its loops and writes workgroup memory
     * before it reads it, so it needs no checks at run time. */
    bool trusted;
    const void *on_host; /* the wf_host_kernel that the CPU backend runs in its place, or NULL */
} wf_shader;

typedef struct wf_backend_range {
    wf_backend_buffer *buffer;
    uint64_t offset, size;
} wf_backend_range;

typedef struct wf_dispatch {
    wf_pipeline *pipeline;
    wf_bind_group *bind_group;
    uint32_t workgroups[3];
    double work; /* about how many arithmetic operations it takes as long as */
} wf_dispatch;

/* Uses the options as they stand: the caller has read the environment. */
weft_status wf_backend_open(const weft_device_options *options, wf_backend **result);
void wf_backend_close(wf_backend *backend);
const weft_device_info *wf_backend_info(const wf_backend *backend);

/* How much more memory this process can have; UINT64_MAX if that is not known. */
uint64_t wf_backend_host_memory(void);

weft_status wf_backend_create_buffer(wf_backend *backend, uint64_t size,
                                     wf_backend_buffer **buffer);
void wf_backend_release_buffer(wf_backend *backend, wf_backend_buffer *buffer);
weft_status wf_backend_write(wf_backend *backend, wf_backend_range to, const void *data);
weft_status wf_backend_copy(wf_backend *backend, wf_backend_range to, wf_backend_range from);

/* The bytes arrive in `data` during a later wf_backend_wait. */
weft_status wf_backend_read(wf_backend *backend, wf_backend_range from, void *data);

/* Compiles the shaders side by side: all of them, or after an error none. */
weft_status wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                               wf_pipeline **pipelines);
void wf_backend_release_pipeline(wf_backend *backend, wf_pipeline *pipeline);

weft_status wf_backend_bind(wf_backend *backend, wf_pipeline *pipeline,
                            const wf_backend_range *ranges, int count, wf_bind_group **group);
void wf_backend_release_bind_group(wf_backend *backend, wf_bind_group *group);

/* Queues the dispatches, in order. Short ones may be held back until the next read, wait
 * or poll, to share it with those that follow. */
weft_status wf_backend_submit(wf_backend *backend, const wf_dispatch *dispatches, int count);

/* Runs the dispatches, waits, and gives the device's time for each. */
weft_status wf_backend_time(wf_backend *backend, const wf_dispatch *dispatches, int count,
                            double *seconds);

/* Delivers finished reads. With `block` it first waits for all work. */
weft_status wf_backend_wait(wf_backend *backend, bool block, bool *idle);

/* Whether a read into any of these bytes has yet to be delivered. */
bool wf_backend_is_reading(const wf_backend *backend, const void *data, size_t size);

#endif

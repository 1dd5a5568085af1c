/* A backend, as a table of functions. calls.c sends device/backend.h's calls to the table of
 * the adapter that was chosen. */
#ifndef WF_DEVICE_TABLE_H
#define WF_DEVICE_TABLE_H

#include "base/error.h"
#include "device/backend.h"

enum {
    WF_LABEL_SIZE = 256
};

/* A weft_device_info with room for its text. It must not move. */
typedef struct wf_description {
    weft_device_info info;
    char name[WF_LABEL_SIZE];
    char driver[WF_LABEL_SIZE];
} wf_description;

typedef struct wf_adapter {
    wf_description description;
    void *handle;
} wf_adapter;

/* The adapters of one backend. A zeroed one has none. */
typedef struct wf_survey {
    void *instance;
    wf_adapter *adapters;
    size_t count;
} wf_survey;

/* From `info` on, these are the functions of device/backend.h, with what `open` gave as `self`. */
typedef struct wf_backend_table {
    /* A machine that lacks the backend has no adapters, which is no failure. end_survey follows in
     * either case. */
    weft_status (*survey)(wf_survey *found);
    void (*end_survey)(wf_survey *found);
    weft_status (*open)(wf_survey *found, const wf_adapter *adapter,
                        const weft_device_options *options, void **self);

    const weft_device_info *(*info)(const void *self);
    void (*close)(void *self);
    weft_status (*create_buffer)(void *self, uint64_t size, wf_backend_buffer **buffer);
    void (*release_buffer)(void *self, wf_backend_buffer *buffer);
    weft_status (*write)(void *self, wf_backend_range to, const void *data);
    weft_status (*copy)(void *self, wf_backend_range to, wf_backend_range from);
    weft_status (*read)(void *self, wf_backend_range from, void *data);
    weft_status (*compile)(void *self, const wf_shader *shaders, int count,
                           wf_pipeline **pipelines);
    void (*release_pipeline)(void *self, wf_pipeline *pipeline);
    weft_status (*bind)(void *self, wf_pipeline *pipeline, const wf_backend_range *ranges,
                        int count, wf_bind_group **group);
    void (*release_bind_group)(void *self, wf_bind_group *group);
    weft_status (*submit)(void *self, const wf_dispatch *dispatches, int count);
    weft_status (*time)(void *self, const wf_dispatch *dispatches, int count, double *seconds);
    weft_status (*wait)(void *self, bool block, bool *idle);
    bool (*is_reading)(const void *self, const void *data, size_t size);
} wf_backend_table;

extern const wf_backend_table wf_vulkan_table, wf_webgpu_table, wf_cpu_table;

struct wf_backend {
    const wf_backend_table *table;
    void *self;
    unsigned forks; /* wf_fork_count() when it was opened */
};

/* Takes over `self`, even on failure. */
weft_status wf_backend_create(const wf_backend_table *table, void *self, wf_backend **result);

/* A GPU idles for some microseconds between two submits, so short runs share one. The first run
 * after a wait goes at once. Later ones are held back while they are less work than the device has
 * been given since. In the unit of wf_dispatch.work, these take a large GPU about 2 ms and 2.5 us.
 */
#define WF_MOST_HELD_WORK 8e10
#define WF_LEAST_DISPATCH_WORK 1e8

static inline bool wf_may_hold(double held_work, double given_work) {
    return held_work < given_work && held_work < WF_MOST_HELD_WORK;
}

static inline bool wf_bytes_overlap(const void *a, size_t a_size, const void *b, size_t b_size) {
    return (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

#endif

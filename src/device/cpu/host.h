/* What the CPU backend has in the place of shaders, and its memory and threads. */
#ifndef WF_DEVICE_CPU_HOST_H
#define WF_DEVICE_CPU_HOST_H

#include "device/backend.h"
#include "device/threads.h"

enum {
    WF_HOST_SCRATCH = 2 << 20 /* bytes, for each of its threads */
};

/* It is the first member of all that it needs to know, and gets the address of each binding. */
typedef struct wf_host_kernel {
    void (*run)(const struct wf_host_kernel *self, void *const *bindings, wf_pool *pool);
} wf_host_kernel;

/* No work is ever pending on this backend, so callers may use both as they please. */
void *wf_host_memory_of(wf_backend_range range);
wf_pool *wf_host_pool_of(const wf_backend *backend);

#endif

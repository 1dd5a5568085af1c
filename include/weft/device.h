/* Devices and their buffers.
 *
 * Work is queued and runs in order. Only weft_device_wait and the functions that read block.
 * Behind other work, a few short runs may be held back until the next read, fetch, wait or poll.
 * After WEFT_ERROR_DEVICE or WEFT_ERROR_DEVICE_LOST every later use of the device fails in the
 * same way; close it and open another. */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

typedef struct weft_device weft_device;
typedef struct weft_buffer weft_buffer;

typedef enum weft_device_kind {
    WEFT_DEVICE_UNKNOWN,
    WEFT_DEVICE_DISCRETE,
    WEFT_DEVICE_INTEGRATED,
    WEFT_DEVICE_CPU
} weft_device_kind;

/* Optional features, as bits. */
typedef enum weft_feature {
    WEFT_FEATURE_SUBGROUPS = 1 << 0,
    WEFT_FEATURE_F16 = 1 << 1,
    WEFT_FEATURE_F64 = 1 << 2,
    WEFT_FEATURE_TIMESTAMPS = 1 << 3,
    /* Tensor cores: cooperative matrices that multiply f16 and sum in f32, with subgroups of one
     * known size. The three after it come only with it. */
    WEFT_FEATURE_MATRIX_UNITS = 1 << 4,
    WEFT_FEATURE_BF16 = 1 << 5,            /* they multiply bf16 too */
    WEFT_FEATURE_MATRIX_ELEMENTS = 1 << 6, /* a thread can reach its share of their elements */
    WEFT_FEATURE_MATRIX_MATH = 1 << 7      /* a result can be reduced, or become an operand */
} weft_feature;

/* What runs the kernels. */
typedef enum weft_backend {
    WEFT_BACKEND_DEFAULT, /* Vulkan, unless only WebGPU has a GPU; with no GPU, the CPU */
    WEFT_BACKEND_VULKAN,
    WEFT_BACKEND_WEBGPU,
    WEFT_BACKEND_CPU /* Weft's own native code, which runs every graph but takes no WGSL */
} weft_backend;

/* "default", "vulkan", "webgpu" or "cpu"; NULL for any other value. */
WEFT_API const char *weft_backend_name(weft_backend backend);

/* What a device offers. In a description that you write, a zero limit is WebGPU's default. */
typedef struct weft_device_info {
    const char *name;
    const char *driver;
    const char *backend; /* the driver's interface: "Vulkan", "Metal", "D3D12" ... */
    weft_device_kind kind;
    uint32_t features; /* weft_feature bits */
    uint64_t max_buffer_bytes;
    uint64_t max_binding_bytes; /* of one storage binding */
    uint32_t max_storage_buffers;
    uint32_t max_workgroup_bytes;
    uint32_t max_workgroup_threads;
    const char *unusable; /* why Weft refuses this adapter, or NULL */
    /* With WEFT_FEATURE_MATRIX_UNITS: the threads of a subgroup, and the depth (k) of a product of
     * its matrices. */
    uint32_t subgroup_size;
    uint32_t matrix_size;
    /* What calls the driver: "Weft", "wgpu-native 27", "Dawn" ...; NULL if it is not known. */
    const char *library;
    bool unchecked; /* Weft's own kernels run without checks of their indices */
    weft_backend backend_id;
    /* The rows and columns of that product's result; 0 stands for matrix_size. */
    uint32_t matrix_rows, matrix_columns;
    /* The GPU's memory that was free when it was found. Only Vulkan tells; elsewhere it is 0. */
    uint64_t free_bytes;
} weft_device_info;

/* Calls `visit` for each adapter on each backend, in order of preference. `info` lasts for that
 * call. */
WEFT_API weft_status weft_list_adapters(void (*visit)(const weft_device_info *info, void *user),
                                        void *user);

typedef enum weft_power {
    WEFT_HIGH_PERFORMANCE, /* a discrete GPU first */
    WEFT_LOW_POWER         /* an integrated GPU first */
} weft_power;

/* A place for compiled pipelines, so that a later process starts sooner. weft/io.h has one on the
 * disk. Several threads call it at once. It may lose or damage an entry, which is then compiled
 * again. */
typedef struct weft_pipeline_store {
    void *(*load)(uint64_t key, size_t *size, void *user); /* from malloc; NULL if it has none */
    void (*save)(uint64_t key, const void *bytes, size_t size, void *user);
    void *user;
} weft_pipeline_store;

typedef struct weft_device_options {
    /* Part of an adapter's name in any letter case, or "high-performance" or "low-power". "wgsl"
     * is any adapter that runs custom kernels: a GPU, or else lavapipe. The default is
     * $WEFT_DEVICE, and then `power`. The CPU is chosen only when it is asked for or there is no
     * GPU; weft_device_describe tells. */
    const char *name;
    weft_power power;
    /* Use WebGPU's default limits, portable tiles and no optional feature; so does
     * WEFT_BASELINE=1. */
    bool baseline;
    /* The most bytes that Weft's buffers may take together. The default is $WEFT_MEMORY_MIB, and
     * then half of the host's memory for a CPU adapter and no bound for a GPU. */
    uint64_t memory_budget;
    /* Sees the WGSL of each kernel before it is first compiled. */
    void (*on_kernel)(const char *name, const char *wgsl, void *user);
    void *user;
    /* Under Node, have Dawn drop the checks of array bounds and the clearing of workgroup memory.
     * They hold for a whole device, so it then refuses custom kernels. Elsewhere it changes
     * nothing: the Vulkan backend checks custom kernels alone, and wgpu-native checks all. */
    bool unchecked;
    /* Chooses among adapters that suit equally well, counting round from 0, so that processes on
     * one machine can take a GPU each. */
    unsigned turn;
    weft_backend backend;                 /* the default is $WEFT_BACKEND, if that is set */
    const weft_pipeline_store *pipelines; /* for the Vulkan backend; may be NULL */
    /* For the CPU backend; they do not change its results. The default is $WEFT_THREADS, and then
     * one for each core that the process may use. */
    int threads;
} weft_device_options;

/* Opens the adapter that the options choose. With none that suits, it is WEFT_ERROR_NO_DEVICE. */
WEFT_API weft_status weft_device_open(const weft_device_options *options, weft_device **device);
WEFT_API void weft_device_close(weft_device *device);

/* The features and limits in use. */
WEFT_API const weft_device_info *weft_device_describe(const weft_device *device);

typedef struct weft_device_usage {
    uint64_t bytes;      /* in Weft's buffers now */
    uint64_t peak_bytes; /* the most at any time */
    uint64_t budget;     /* UINT64_MAX if there is none */
    int pipelines;       /* compiled so far */
} weft_device_usage;

/* The memory and the pipelines of Weft's own on this device. */
WEFT_API weft_device_usage weft_device_get_usage(const weft_device *device);

/* Blocks until all queued work is done and all requested data has arrived. */
WEFT_API weft_status weft_device_wait(weft_device *device);

/* The same without blocking: `idle` tells whether all is done. */
WEFT_API weft_status weft_device_poll(weft_device *device, bool *idle);

/* Polls, and tells whether every fetch into these bytes has arrived, whatever else is queued. With
 * frames in flight a device is never idle, so this is what a frame loop asks. */
WEFT_API weft_status weft_device_poll_fetch(weft_device *device, const void *data, size_t size,
                                            bool *arrived);

/* Buffers start as zeros. Offsets and sizes are in bytes, and multiples of 4. */
WEFT_API weft_status weft_buffer_create(weft_device *device, uint64_t size, weft_buffer **buffer);
WEFT_API void weft_buffer_destroy(weft_buffer *buffer);
WEFT_API uint64_t weft_buffer_size(const weft_buffer *buffer);

/* `data` is copied before the call returns. */
WEFT_API weft_status weft_buffer_write(weft_buffer *buffer, uint64_t offset, const void *data,
                                       size_t size);

/* Waits for the queued work, then reads. */
WEFT_API weft_status weft_buffer_read(weft_buffer *buffer, uint64_t offset, void *data,
                                      size_t size);

/* Queues a read. `data` must stay valid until a wait returns or a poll says that it is there. */
WEFT_API weft_status weft_buffer_fetch(weft_buffer *buffer, uint64_t offset, void *data,
                                       size_t size);

/* Queues a copy between two different buffers of one device. */
WEFT_API weft_status weft_buffer_copy(weft_buffer *to, uint64_t to_offset, weft_buffer *from,
                                      uint64_t from_offset, uint64_t size);

WEFT_END_DECLS

#endif

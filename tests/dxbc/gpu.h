/* Runs a translation on wgpu-native. The pipeline is made from the reflection alone. */
#ifndef TESTS_DXBC_GPU_H
#define TESTS_DXBC_GPU_H

#include "weft/dxbc.h"

enum {
    GPU_SIDE = 16, /* of the render targets, in pixels */
    GPU_PIXELS = GPU_SIDE * GPU_SIDE,
    GPU_TARGETS = 8,
    GPU_SAMPLES = 4, /* of a multisampled texture */
    GPU_MOST_BINDINGS = 128
};

/* What one binding holds. What the shader can write is copied back to `bytes`.
 *
 * A sampled texture is rgba8 (unorm, uint or sint), or depth16unorm; its levels lie one after the
 * other. Each sample of a multisampled one holds the first four bytes. */
typedef struct gpu_data {
    void *bytes;
    size_t size;
    uint32_t width, height, layers, levels; /* a zero counts as 1 */
    bool filters; /* of a sampler; otherwise it takes the nearest texel. All repeat. */
} gpu_data;

typedef struct gpu_image {
    uint32_t targets[GPU_TARGETS][GPU_PIXELS][4]; /* rgba32; they start as zeros */
    float depth[GPU_PIXELS];                      /* starts as ones */
} gpu_image;

typedef struct gpu_job {
    const weft_dxbc_reflection *reflection;
    const char *wgsl;
    gpu_data *data; /* for each of the reflection's bindings */
    uint32_t workgroups[3];

    /* Triangles. A vertex is 16 bytes for each input with a location. A lone pixel shader's
     * vertices start with a position. */
    const void *vertices;
    uint32_t vertex_count, first_vertex, first_instance;
    /* A lone vertex shader's varyings, from this one on, are drawn to targets 1 and up, and the
     * pixel's position to target 0. */
    size_t first_varying;
    gpu_image *image;
} gpu_job;

/* Each gives NULL, or a message that lasts until the next call. */
const char *gpu_open(void);
const char *gpu_check_module(const char *wgsl);
const char *gpu_make_pipeline(const gpu_job *job);
const char *gpu_run(const gpu_job *job);
void gpu_close(void);

/* Whether the device has the features and limits that a translation needs. */
bool gpu_can_run(const weft_dxbc_reflection *reflection);

const char *gpu_texture_format(const weft_dxbc_binding *binding);
/* The bytes of a texture with this shape. */
size_t gpu_texture_size(const weft_dxbc_binding *binding, const gpu_data *data);
size_t gpu_vertex_size(const weft_dxbc_entry_point *entry);

#endif

/* What the files of the harness share. */
#ifndef TESTS_DXBC_GPU_PARTS_H
#define TESTS_DXBC_GPU_PARTS_H

#include <wgpu.h>

#include "gpu.h"

enum {
    GPU_MOST_GROUPS = 8
};

/* The resources of one job. */
typedef struct gpu_bindings {
    WGPUBindGroupLayout layouts[GPU_MOST_GROUPS];
    WGPUBindGroup groups[GPU_MOST_GROUPS];
    uint32_t group_count;
    WGPUPipelineLayout layout;
    WGPUBindGroupEntry entries[GPU_MOST_BINDINGS];
    WGPUTexture textures[GPU_MOST_BINDINGS];
} gpu_bindings;

extern WGPUDevice gpu_device;
extern WGPUQueue gpu_queue;

/* gpu_device.c */
const char *gpu_error(void); /* the first since gpu_forget_error */
void gpu_forget_error(void);
void gpu_submit(WGPUCommandEncoder encoder);
WGPUBuffer gpu_create_buffer(WGPUBufferUsage usage, const void *bytes, size_t size);
void gpu_read_buffer(WGPUBuffer buffer, void *bytes, size_t size);
void gpu_read_texture(WGPUTexture texture, size_t texel_size, void *bytes);

/* gpu_bindings.c */
void gpu_create_layout(const gpu_job *job, gpu_bindings *bindings);
void gpu_create_groups(const gpu_job *job, gpu_bindings *bindings);
void gpu_read_bindings(const gpu_job *job, const gpu_bindings *bindings);
void gpu_release_bindings(gpu_bindings *bindings);

#define GPU_TEXT(text) ((WGPUStringView){text, WGPU_STRLEN})

#endif

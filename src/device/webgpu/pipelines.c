/* Compiling pipelines, and binding buffers to them. */
#include <stdlib.h>
#include <string.h>

#include "device/threads.h"
#include "device/webgpu/webgpu.h"

enum {
    MOST_THREADS = 8 /* a tuned matmul takes a driver 100 to 200 ms */
};

static weft_status create_module(WGPUDevice device, const wf_shader *shader,
                                 WGPUShaderModule *module) {
    size_t size = strlen(shader->wgsl) + 1;
    char *source = malloc(size);
    if (!source)
        return wf_fail_memory();
    memcpy(source, shader->wgsl, size);
    /* The standard requires this line and wgpu-native rejects it. Blanks keep the positions in
     * error messages. */
    static const char directive[] = "enable subgroups;";
    char *found = strstr(source, directive);
    if (found)
        memset(found, ' ', strlen(directive));

    WGPUShaderSourceWGSL wgsl = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                 .code = wf_string_view(source)};
    *module = wgpuDeviceCreateShaderModule(
        device, &(WGPUShaderModuleDescriptor){.nextInChain = &wgsl.chain,
                                              .label = wf_string_view(shader->name)});
    free(source);
    return WEFT_OK;
}

static WGPUBindGroupLayout create_layout(WGPUDevice device, const wf_shader *shader) {
    static const WGPUBufferBindingType types[] = {
        [WF_READ] = WGPUBufferBindingType_ReadOnlyStorage,
        [WF_READ_WRITE] = WGPUBufferBindingType_Storage,
        [WF_UNIFORM] = WGPUBufferBindingType_Uniform,
    };
    WGPUBindGroupLayoutEntry entries[WF_MAX_BINDINGS];
    for (int i = 0; i < shader->binding_count; i++)
        entries[i] = (WGPUBindGroupLayoutEntry){.binding = (uint32_t)i,
                                                .visibility = WGPUShaderStage_Compute,
                                                .buffer.type = types[shader->access[i]]};
    return wgpuDeviceCreateBindGroupLayout(
        device, &(WGPUBindGroupLayoutDescriptor){.entryCount = (size_t)shader->binding_count,
                                                 .entries = entries});
}

/* Ends the scopes around a step of compiling, which itself gave `status`. */
static weft_status end_compiling(wf_webgpu *backend, weft_status status) {
    wf_wgpu_touch(backend);
    weft_status caught = wf_wgpu_end(backend, WEFT_ERROR_SHADER, "a kernel did not compile");
    return caught != WEFT_OK ? caught : status;
}

/* Makes all that a pipeline is made from. */
static weft_status prepare(wf_webgpu *backend, const wf_shader *shader, wf_wgpu_pipeline *pipeline,
                           WGPUComputePipelineDescriptor *descriptor) {
    WF_TRY(wf_wgpu_begin(backend));
    pipeline->trusted = shader->trusted;
    pipeline->layout = create_layout(backend->device, shader);
    WGPUPipelineLayoutDescriptor layout = {.bindGroupLayoutCount = 1,
                                           .bindGroupLayouts = &pipeline->layout};
    *descriptor = (WGPUComputePipelineDescriptor){
        .label = wf_string_view(shader->name),
        .layout = wgpuDeviceCreatePipelineLayout(backend->device, &layout),
        .compute.entryPoint = wf_string_view(shader->entry_point),
    };
    return end_compiling(backend,
                         create_module(backend->device, shader, &descriptor->compute.module));
}

typedef struct batch {
    WGPUDevice device;
    const WGPUComputePipelineDescriptor *descriptors;
    wf_pipeline **pipelines;
} batch;

static void create_pipeline(void *argument, int index) {
    const batch *work = argument;
    ((wf_wgpu_pipeline *)work->pipelines[index])->pipeline =
        wgpuDeviceCreateComputePipeline(work->device, &work->descriptors[index]);
}

weft_status wf_wgpu_compile(void *self, const wf_shader *shaders, int count,
                            wf_pipeline **pipelines) {
    wf_webgpu *backend = self;
    WF_TRY(wf_wgpu_flush(backend));
    WGPUComputePipelineDescriptor *descriptors = calloc((size_t)count, sizeof *descriptors);
    if (!descriptors)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    int begun = 0;
    for (; begun < count && status == WEFT_OK; begun++) {
        wf_wgpu_pipeline *pipeline = calloc(1, sizeof *pipeline);
        pipelines[begun] = (wf_pipeline *)pipeline;
        status = pipeline ? prepare(backend, &shaders[begun], pipeline, &descriptors[begun])
                          : wf_fail_memory();
    }
    if (status == WEFT_OK)
        status = wf_wgpu_begin(backend);
    if (status == WEFT_OK) {
        wf_side_by_side(create_pipeline, &(batch){backend->device, descriptors, pipelines}, count,
                        MOST_THREADS);
        status = end_compiling(backend, WEFT_OK);
    }
    for (int i = 0; i < begun; i++) {
        if (descriptors[i].compute.module)
            wgpuShaderModuleRelease(descriptors[i].compute.module);
        if (descriptors[i].layout)
            wgpuPipelineLayoutRelease(descriptors[i].layout);
        if (status != WEFT_OK && pipelines[i])
            wf_wgpu_release_pipeline(backend, pipelines[i]);
    }
    free(descriptors);
    return status;
}

void wf_wgpu_release_pipeline(void *self, wf_pipeline *handle) {
    (void)self;
    wf_wgpu_pipeline *pipeline = (wf_wgpu_pipeline *)handle;
    if (pipeline->pipeline)
        wgpuComputePipelineRelease(pipeline->pipeline);
    if (pipeline->layout)
        wgpuBindGroupLayoutRelease(pipeline->layout);
    free(pipeline);
}

weft_status wf_wgpu_bind(void *self, wf_pipeline *pipeline, const wf_backend_range *ranges,
                         int count, wf_bind_group **group) {
    wf_webgpu *backend = self;
    WGPUBindGroupEntry entries[WF_MAX_BINDINGS];
    for (int i = 0; i < count; i++)
        entries[i] = (WGPUBindGroupEntry){.binding = (uint32_t)i,
                                          .buffer = (WGPUBuffer)ranges[i].buffer,
                                          .offset = ranges[i].offset,
                                          .size = ranges[i].size};
    WF_TRY(wf_wgpu_begin(backend));
    WGPUBindGroup made = wgpuDeviceCreateBindGroup(
        backend->device,
        &(WGPUBindGroupDescriptor){.layout = ((wf_wgpu_pipeline *)pipeline)->layout,
                                   .entryCount = (size_t)count,
                                   .entries = entries});
    weft_status status = wf_wgpu_end(backend, WEFT_ERROR_ARGUMENT, "cannot bind the buffers");
    if (status == WEFT_OK)
        *group = (wf_bind_group *)made;
    else
        wgpuBindGroupRelease(made);
    return status;
}

void wf_wgpu_release_bind_group(void *self, wf_bind_group *group) {
    (void)self;
    wgpuBindGroupRelease((WGPUBindGroup)group);
}

/* Compiling pipelines, and binding buffers to them. */
#include <stdlib.h>

#include "device/webgpu/webgpu.h"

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
static weft_status end_compiling(wf_backend *backend, weft_status status) {
    wf_wgpu_touch(backend);
    weft_status caught = wf_wgpu_end(backend, WEFT_ERROR_SHADER, "a kernel did not compile");
    return caught != WEFT_OK ? caught : status;
}

/* Makes all that a pipeline is made from. */
static weft_status prepare(wf_backend *backend, const wf_shader *shader, wf_pipeline *pipeline,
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
                         wf_wgpu_create_module(backend, shader, &descriptor->compute.module));
}

weft_status wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                               wf_pipeline **pipelines) {
    WF_TRY(wf_wgpu_flush(backend));
    WGPUComputePipelineDescriptor *descriptors = calloc((size_t)count, sizeof *descriptors);
    if (!descriptors)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    int begun = 0;
    for (; begun < count && status == WEFT_OK; begun++) {
        pipelines[begun] = calloc(1, sizeof(wf_pipeline));
        status = pipelines[begun]
                     ? prepare(backend, &shaders[begun], pipelines[begun], &descriptors[begun])
                     : wf_fail_memory();
    }
    if (status == WEFT_OK)
        status = wf_wgpu_begin(backend);
    if (status == WEFT_OK)
        status = end_compiling(backend,
                               wf_wgpu_create_pipelines(backend, descriptors, count, pipelines));
    for (int i = 0; i < begun; i++) {
        if (descriptors[i].compute.module)
            wgpuShaderModuleRelease(descriptors[i].compute.module);
        if (descriptors[i].layout)
            wgpuPipelineLayoutRelease(descriptors[i].layout);
        if (status != WEFT_OK && pipelines[i])
            wf_backend_release_pipeline(pipelines[i]);
    }
    free(descriptors);
    return status;
}

void wf_backend_release_pipeline(wf_pipeline *pipeline) {
    if (pipeline->pipeline)
        wgpuComputePipelineRelease(pipeline->pipeline);
    if (pipeline->layout)
        wgpuBindGroupLayoutRelease(pipeline->layout);
    free(pipeline);
}

weft_status wf_backend_bind(wf_backend *backend, const wf_pipeline *pipeline,
                            const wf_backend_range *ranges, int count, wf_bind_group **group) {
    WGPUBindGroupEntry entries[WF_MAX_BINDINGS];
    for (int i = 0; i < count; i++)
        entries[i] = (WGPUBindGroupEntry){.binding = (uint32_t)i,
                                          .buffer = ranges[i].buffer,
                                          .offset = ranges[i].offset,
                                          .size = ranges[i].size};
    WF_TRY(wf_wgpu_begin(backend));
    WGPUBindGroup made = wgpuDeviceCreateBindGroup(
        backend->device, &(WGPUBindGroupDescriptor){.layout = pipeline->layout,
                                                    .entryCount = (size_t)count,
                                                    .entries = entries});
    weft_status status = wf_wgpu_end(backend, WEFT_ERROR_ARGUMENT, "cannot bind the buffers");
    if (status == WEFT_OK)
        *group = (wf_bind_group *)made;
    else
        wgpuBindGroupRelease(made);
    return status;
}

void wf_backend_release_bind_group(wf_bind_group *group) {
    wgpuBindGroupRelease((WGPUBindGroup)group);
}

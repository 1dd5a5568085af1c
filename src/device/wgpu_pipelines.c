/* Compiling pipelines on several threads, and binding buffers to them. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/wgpu_backend.h"

/* A tuned matmul takes a driver 100 to 200 ms. */
enum {
    MOST_THREADS = 8
};

typedef struct batch {
    WGPUDevice device;
    const wf_shader *shaders;
    WGPUShaderModule *modules;
    wf_pipeline **pipelines;
    int count;
    atomic_int next;
} batch;

static weft_status create_module(wf_backend *backend, const wf_shader *shader,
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

    weft_status status = wf_wgpu_begin(backend);
    if (status == WEFT_OK) {
        WGPUShaderSourceWGSL wgsl = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                     .code = wf_string_view(source)};
        *module = wgpuDeviceCreateShaderModule(
            backend->device, &(WGPUShaderModuleDescriptor){.nextInChain = &wgsl.chain,
                                                           .label = wf_string_view(shader->name)});
        status = wf_wgpu_end(backend, WEFT_ERROR_SHADER, "a kernel did not compile");
    }
    free(source);
    return status;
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

static void *compile_share(void *argument) {
    batch *work = argument;
    for (int i; (i = atomic_fetch_add(&work->next, 1)) < work->count;) {
        const wf_shader *shader = &work->shaders[i];
        wf_pipeline *result = work->pipelines[i];
        result->layout = create_layout(work->device, shader);
        WGPUPipelineLayout layout = wgpuDeviceCreatePipelineLayout(
            work->device, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1,
                                                          .bindGroupLayouts = &result->layout});
        WGPUComputePipelineDescriptor descriptor = {
            .label = wf_string_view(shader->name),
            .layout = layout,
            .compute = {.module = work->modules[i],
                        .entryPoint = wf_string_view(shader->entry_point)},
        };
        result->pipeline = wgpuDeviceCreateComputePipeline(work->device, &descriptor);
        wgpuPipelineLayoutRelease(layout);
    }
    return NULL;
}

/* Error scopes belong to the device, so one around all threads catches the first error of any. */
static weft_status compile_side_by_side(wf_backend *backend, batch *work) {
    WF_TRY(wf_wgpu_begin(backend));
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < wf_min(work->count, MOST_THREADS) - 1 &&
           pthread_create(&threads[started], NULL, compile_share, work) == 0)
        started++;
    compile_share(work);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    wf_wgpu_touch(backend);
    return wf_wgpu_end(backend, WEFT_ERROR_SHADER, "a kernel did not compile");
}

weft_status wf_backend_compile(wf_backend *backend, const wf_shader *shaders, int count,
                               wf_pipeline **pipelines) {
    batch work = {backend->device, shaders, calloc((size_t)count, sizeof(WGPUShaderModule)),
                  pipelines, count};
    if (!work.modules)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    int begun = 0;
    for (; begun < count && status == WEFT_OK; begun++) {
        pipelines[begun] = calloc(1, sizeof(wf_pipeline));
        status = pipelines[begun] ? create_module(backend, &shaders[begun], &work.modules[begun])
                                  : wf_fail_memory();
    }
    if (status == WEFT_OK)
        status = compile_side_by_side(backend, &work);
    for (int i = 0; i < begun; i++) {
        if (work.modules[i])
            wgpuShaderModuleRelease(work.modules[i]);
        if (status != WEFT_OK && pipelines[i])
            wf_backend_release_pipeline(pipelines[i]);
    }
    free(work.modules);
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

/* Pipelines and passes. A lone vertex or pixel shader gets a stand-in for the other stage. */
#include "base/text.h"
#include "gpu_parts.h"

enum {
    ATTRIBUTE_SIZE = 16,
    MOST_ATTRIBUTES = 33
};

static const char *const vectors[] = {
    [WEFT_DXBC_FLOAT] = "vec4f", [WEFT_DXBC_INT] = "vec4i", [WEFT_DXBC_UINT] = "vec4u"};

static const WGPUTextureFormat target_formats[] = {[WEFT_DXBC_FLOAT] =
                                                       WGPUTextureFormat_RGBA32Float,
                                                   [WEFT_DXBC_INT] = WGPUTextureFormat_RGBA32Sint,
                                                   [WEFT_DXBC_UINT] = WGPUTextureFormat_RGBA32Uint};

/* The first of each four; those with more components follow it. */
static const WGPUVertexFormat vertex_formats[] = {[WEFT_DXBC_FLOAT] = WGPUVertexFormat_Float32,
                                                  [WEFT_DXBC_INT] = WGPUVertexFormat_Sint32,
                                                  [WEFT_DXBC_UINT] = WGPUVertexFormat_Uint32};

typedef struct drawing {
    const weft_dxbc_entry_point *vertex, *pixel;
    WGPUVertexAttribute attributes[MOST_ATTRIBUTES];
    WGPUVertexBufferLayout buffer;
    WGPUColorTargetState targets[GPU_TARGETS];
    size_t target_count;
    wf_text stand_in;
} drawing;

static WGPUShaderModule compile(const char *wgsl) {
    WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                   .code = GPU_TEXT(wgsl)};
    return wgpuDeviceCreateShaderModule(
        gpu_device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
}

const char *gpu_check_module(const char *wgsl) {
    gpu_forget_error();
    wgpuShaderModuleRelease(compile(wgsl));
    return gpu_error();
}

size_t gpu_vertex_size(const weft_dxbc_entry_point *entry) {
    size_t count = entry->stage == WEFT_DXBC_PIXEL;
    for (size_t i = 0; i < entry->input_count; i++)
        count += !entry->inputs[i].builtin;
    return count * ATTRIBUTE_SIZE;
}

static void add_attribute(drawing *d, uint32_t location, weft_dxbc_scalar type,
                          uint32_t components) {
    d->attributes[d->buffer.attributeCount++] =
        (WGPUVertexAttribute){.format = vertex_formats[type] + components - 1,
                              .offset = d->buffer.arrayStride,
                              .shaderLocation = location};
    d->buffer.arrayStride += ATTRIBUTE_SIZE;
}

static void add_target(drawing *d, size_t index, weft_dxbc_scalar type) {
    d->targets[index] =
        (WGPUColorTargetState){.format = target_formats[type], .writeMask = WGPUColorWriteMask_All};
    d->target_count = index + 1;
}

static void declare_varyings(wf_text *text, const weft_dxbc_attribute *list, size_t count) {
    wf_text_line(text, "struct Varyings {");
    wf_text_line(text, "@builtin(position) position: vec4f,");
    for (const weft_dxbc_attribute *a = list; a < list + count; a++) {
        if (a->interpolation)
            wf_text_line(text, "@interpolate(%s)", a->interpolation);
        if (!a->builtin)
            wf_text_line(text, "@location(%u) v%u: %s,", a->location, a->location,
                         vectors[a->type]);
    }
    wf_text_line(text, "}");
}

/* Passes each attribute on as a varying. */
static void write_vertex_stand_in(drawing *d) {
    const weft_dxbc_attribute *end = d->pixel->inputs + d->pixel->input_count;
    declare_varyings(&d->stand_in, d->pixel->inputs, d->pixel->input_count);
    wf_text_printf(&d->stand_in, "@vertex fn main(@location(0) position: vec4f");
    add_attribute(d, 0, WEFT_DXBC_FLOAT, 4);
    for (const weft_dxbc_attribute *a = d->pixel->inputs; a < end; a++) {
        if (a->builtin)
            continue;
        uint32_t location = (uint32_t)d->buffer.attributeCount;
        wf_text_printf(&d->stand_in, ", @location(%u) v%u: %s", location, a->location,
                       vectors[a->type]);
        add_attribute(d, location, a->type, a->components);
    }
    wf_text_printf(&d->stand_in, ") -> Varyings { return Varyings(position");
    for (const weft_dxbc_attribute *a = d->pixel->inputs; a < end; a++)
        if (!a->builtin)
            wf_text_printf(&d->stand_in, ", v%u", a->location);
    wf_text_printf(&d->stand_in, "); }");
}

/* Draws the position and some of the varyings. */
static void write_pixel_stand_in(drawing *d, size_t first) {
    wf_text values = {0};
    declare_varyings(&d->stand_in, d->vertex->outputs, d->vertex->output_count);
    wf_text_printf(&d->stand_in, "struct Targets { @location(0) position: vec4f");
    add_target(d, 0, WEFT_DXBC_FLOAT);
    for (size_t i = first; i < d->vertex->output_count && i < first + GPU_TARGETS - 1; i++) {
        const weft_dxbc_attribute *a = &d->vertex->outputs[i];
        if (a->builtin)
            continue;
        wf_text_printf(&d->stand_in, ", @location(%zu) v%u: %s", i - first + 1, a->location,
                       vectors[a->type]);
        wf_text_printf(&values, ", input.v%u", a->location);
        add_target(d, i - first + 1, a->type);
    }
    wf_text_printf(&d->stand_in,
                   " }\n@fragment fn main(input: Varyings) -> Targets { "
                   "return Targets(input.position%s); }",
                   wf_text_string(&values));
    wf_text_free(&values);
}

static void plan_drawing(const gpu_job *job, drawing *d) {
    for (size_t i = 0; i < job->reflection->entry_point_count; i++) {
        const weft_dxbc_entry_point *entry = &job->reflection->entry_points[i];
        *(entry->stage == WEFT_DXBC_VERTEX ? &d->vertex : &d->pixel) = entry;
    }
    d->buffer = (WGPUVertexBufferLayout){.stepMode = WGPUVertexStepMode_Vertex,
                                         .attributes = d->attributes};
    for (size_t i = 0; d->vertex && i < d->vertex->input_count; i++) {
        const weft_dxbc_attribute *a = &d->vertex->inputs[i];
        if (!a->builtin)
            add_attribute(d, a->location, a->type, a->components);
    }
    for (size_t i = 0; d->pixel && i < d->pixel->output_count; i++)
        if (!d->pixel->outputs[i].builtin)
            add_target(d, d->pixel->outputs[i].location, d->pixel->outputs[i].type);
    if (d->pixel && !d->vertex)
        write_vertex_stand_in(d);
    else if (d->vertex && !d->pixel)
        write_pixel_stand_in(d, job->first_varying);
}

static WGPURenderPipeline create_render_pipeline(const drawing *d, WGPUShaderModule module,
                                                 WGPUPipelineLayout layout) {
    WGPUShaderModule stand_in = compile(wf_text_string(&d->stand_in));
    WGPUStencilFaceState no_stencil = {WGPUCompareFunction_Always, WGPUStencilOperation_Keep,
                                       WGPUStencilOperation_Keep, WGPUStencilOperation_Keep};
    WGPUDepthStencilState depth = {.format = WGPUTextureFormat_Depth32Float,
                                   .depthWriteEnabled = WGPUOptionalBool_True,
                                   .depthCompare = WGPUCompareFunction_Always,
                                   .stencilFront = no_stencil,
                                   .stencilBack = no_stencil};
    WGPUFragmentState fragment = {.module = d->pixel ? module : stand_in,
                                  .entryPoint = GPU_TEXT(d->pixel ? d->pixel->name : "main"),
                                  .targetCount = d->target_count,
                                  .targets = d->targets};
    WGPURenderPipelineDescriptor descriptor = {
        .layout = layout,
        .vertex = {.module = d->vertex ? module : stand_in,
                   .entryPoint = GPU_TEXT(d->vertex ? d->vertex->name : "main"),
                   .bufferCount = d->buffer.attributeCount > 0,
                   .buffers = &d->buffer},
        .primitive = {.topology = WGPUPrimitiveTopology_TriangleList,
                      .frontFace = WGPUFrontFace_CW,
                      .cullMode = WGPUCullMode_None},
        .depthStencil = &depth,
        .multisample = {.count = 1, .mask = UINT32_MAX},
        .fragment = &fragment};
    WGPURenderPipeline pipeline = wgpuDeviceCreateRenderPipeline(gpu_device, &descriptor);
    wgpuShaderModuleRelease(stand_in);
    return pipeline;
}

typedef struct attachment {
    WGPUTexture texture;
    WGPUTextureView view;
} attachment;

static attachment create_attachment(WGPUTextureFormat format) {
    if (format == WGPUTextureFormat_Undefined)
        return (attachment){0};
    WGPUTextureDescriptor descriptor = {.usage = WGPUTextureUsage_RenderAttachment |
                                                 WGPUTextureUsage_CopySrc,
                                        .dimension = WGPUTextureDimension_2D,
                                        .size = {GPU_SIDE, GPU_SIDE, 1},
                                        .format = format,
                                        .mipLevelCount = 1,
                                        .sampleCount = 1};
    WGPUTexture texture = wgpuDeviceCreateTexture(gpu_device, &descriptor);
    return (attachment){texture, wgpuTextureCreateView(texture, NULL)};
}

static void read_attachment(attachment a, size_t texel_size, void *bytes) {
    if (!a.texture)
        return;
    gpu_read_texture(a.texture, texel_size, bytes);
    wgpuTextureViewRelease(a.view);
    wgpuTextureRelease(a.texture);
}

static void draw(const gpu_job *job, const drawing *d, WGPURenderPipeline pipeline,
                 const gpu_bindings *bindings) {
    attachment targets[GPU_TARGETS];
    WGPURenderPassColorAttachment colours[GPU_TARGETS];
    for (size_t i = 0; i < d->target_count; i++) {
        targets[i] = create_attachment(d->targets[i].format);
        colours[i] = (WGPURenderPassColorAttachment){.view = targets[i].view,
                                                     .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                                     .loadOp = WGPULoadOp_Clear,
                                                     .storeOp = WGPUStoreOp_Store};
    }
    attachment depth = create_attachment(WGPUTextureFormat_Depth32Float);
    WGPURenderPassDepthStencilAttachment depth_use = {.view = depth.view,
                                                      .depthLoadOp = WGPULoadOp_Clear,
                                                      .depthStoreOp = WGPUStoreOp_Store,
                                                      .depthClearValue = 1};
    WGPURenderPassDescriptor descriptor = {.colorAttachmentCount = d->target_count,
                                           .colorAttachments = colours,
                                           .depthStencilAttachment = &depth_use};
    size_t size = (job->first_vertex + job->vertex_count) * d->buffer.arrayStride;
    WGPUBuffer vertices =
        gpu_create_buffer(WGPUBufferUsage_Vertex, size ? job->vertices : NULL, size);
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_device, NULL);
    WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, &descriptor);
    wgpuRenderPassEncoderSetPipeline(pass, pipeline);
    for (uint32_t group = 0; group < bindings->group_count; group++)
        wgpuRenderPassEncoderSetBindGroup(pass, group, bindings->groups[group], 0, NULL);
    if (size > 0)
        wgpuRenderPassEncoderSetVertexBuffer(pass, 0, vertices, 0, size);
    wgpuRenderPassEncoderDraw(pass, job->vertex_count, 1, job->first_vertex, job->first_instance);
    wgpuRenderPassEncoderEnd(pass);
    wgpuRenderPassEncoderRelease(pass);
    gpu_submit(encoder);
    wgpuBufferRelease(vertices);
    for (size_t i = 0; i < d->target_count; i++)
        read_attachment(targets[i], sizeof job->image->targets[i][0], job->image->targets[i]);
    read_attachment(depth, sizeof(float), job->image->depth);
}

static void render(const gpu_job *job, WGPUShaderModule module, const gpu_bindings *bindings,
                   bool runs) {
    drawing d = {0};
    plan_drawing(job, &d);
    WGPURenderPipeline pipeline = create_render_pipeline(&d, module, bindings->layout);
    if (runs && !gpu_error())
        draw(job, &d, pipeline, bindings);
    wgpuRenderPipelineRelease(pipeline);
    wf_text_free(&d.stand_in);
}

static void compute(const gpu_job *job, WGPUShaderModule module, const gpu_bindings *bindings,
                    bool runs) {
    WGPUComputePipelineDescriptor descriptor = {
        .layout = bindings->layout,
        .compute = {.module = module,
                    .entryPoint = GPU_TEXT(job->reflection->entry_points[0].name)}};
    WGPUComputePipeline pipeline = wgpuDeviceCreateComputePipeline(gpu_device, &descriptor);
    if (runs && !gpu_error()) {
        const uint32_t *counts = job->workgroups;
        WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_device, NULL);
        WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
        wgpuComputePassEncoderSetPipeline(pass, pipeline);
        for (uint32_t group = 0; group < bindings->group_count; group++)
            wgpuComputePassEncoderSetBindGroup(pass, group, bindings->groups[group], 0, NULL);
        wgpuComputePassEncoderDispatchWorkgroups(
            pass, counts[0] ? counts[0] : 1, counts[1] ? counts[1] : 1, counts[2] ? counts[2] : 1);
        wgpuComputePassEncoderEnd(pass);
        wgpuComputePassEncoderRelease(pass);
        gpu_submit(encoder);
    }
    wgpuComputePipelineRelease(pipeline);
}

static const char *perform(const gpu_job *job, bool runs) {
    gpu_forget_error();
    gpu_bindings bindings = {0};
    WGPUShaderModule module = compile(job->wgsl);
    gpu_create_layout(job, &bindings);
    if (runs && !gpu_error())
        gpu_create_groups(job, &bindings);
    if (!gpu_error() && job->reflection->entry_points[0].stage == WEFT_DXBC_COMPUTE)
        compute(job, module, &bindings, runs);
    else if (!gpu_error())
        render(job, module, &bindings, runs);
    if (runs)
        gpu_read_bindings(job, &bindings);
    gpu_release_bindings(&bindings);
    wgpuShaderModuleRelease(module);
    return gpu_error();
}

const char *gpu_make_pipeline(const gpu_job *job) {
    return perform(job, false);
}

const char *gpu_run(const gpu_job *job) {
    return perform(job, true);
}

/* Layouts and resources, from the reflection's bindings. */
#include <string.h>

#include "base/size.h"
#include "gpu_parts.h"

typedef struct format {
    const char *name;
    WGPUTextureFormat code;
    size_t size;
} format;

static const format formats[] = {
    {"r32float", WGPUTextureFormat_R32Float, 4},
    {"r32uint", WGPUTextureFormat_R32Uint, 4},
    {"r32sint", WGPUTextureFormat_R32Sint, 4},
    {"rg32float", WGPUTextureFormat_RG32Float, 8},
    {"rg32uint", WGPUTextureFormat_RG32Uint, 8},
    {"rg32sint", WGPUTextureFormat_RG32Sint, 8},
    {"rgba32float", WGPUTextureFormat_RGBA32Float, 16},
    {"rgba32uint", WGPUTextureFormat_RGBA32Uint, 16},
    {"rgba32sint", WGPUTextureFormat_RGBA32Sint, 16},
    {"rgba16float", WGPUTextureFormat_RGBA16Float, 8},
    {"rgba8unorm", WGPUTextureFormat_RGBA8Unorm, 4},
    {"rgba8snorm", WGPUTextureFormat_RGBA8Snorm, 4},
    {"rgba8uint", WGPUTextureFormat_RGBA8Uint, 4},
    {"rgba8sint", WGPUTextureFormat_RGBA8Sint, 4},
    {"depth16unorm", WGPUTextureFormat_Depth16Unorm, 2},
};

const char *gpu_texture_format(const weft_dxbc_binding *binding) {
    static const char *const sampled[] = {[WEFT_DXBC_SAMPLE_FLOAT] = "rgba8unorm",
                                          [WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT] = "rgba8unorm",
                                          [WEFT_DXBC_SAMPLE_DEPTH] = "depth16unorm",
                                          [WEFT_DXBC_SAMPLE_SINT] = "rgba8sint",
                                          [WEFT_DXBC_SAMPLE_UINT] = "rgba8uint"};
    return binding->type == WEFT_DXBC_TEXTURE ? sampled[binding->sample_type] : binding->format;
}

static format format_of(const weft_dxbc_binding *binding) {
    const char *name = gpu_texture_format(binding);
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return formats[i];
    return (format){name, WGPUTextureFormat_Undefined};
}

static WGPUTextureViewDimension view_of(const weft_dxbc_binding *binding) {
    static const WGPUTextureViewDimension views[] = {
        [WEFT_DXBC_VIEW_2D] = WGPUTextureViewDimension_2D,
        [WEFT_DXBC_VIEW_2D_ARRAY] = WGPUTextureViewDimension_2DArray,
        [WEFT_DXBC_VIEW_CUBE] = WGPUTextureViewDimension_Cube,
        [WEFT_DXBC_VIEW_CUBE_ARRAY] = WGPUTextureViewDimension_CubeArray,
        [WEFT_DXBC_VIEW_3D] = WGPUTextureViewDimension_3D};
    return views[binding->view];
}

static WGPUBindGroupLayoutEntry layout_entry(const weft_dxbc_binding *binding) {
    static const WGPUBindGroupLayoutEntry kinds[] = {
        [WEFT_DXBC_UNIFORM_BUFFER] = {.buffer.type = WGPUBufferBindingType_Uniform},
        [WEFT_DXBC_STORAGE_BUFFER] = {.buffer.type = WGPUBufferBindingType_Storage},
        [WEFT_DXBC_READ_ONLY_STORAGE_BUFFER] = {.buffer.type =
                                                    WGPUBufferBindingType_ReadOnlyStorage},
        [WEFT_DXBC_FILTERING_SAMPLER] = {.sampler.type = WGPUSamplerBindingType_Filtering},
        [WEFT_DXBC_NON_FILTERING_SAMPLER] = {.sampler.type = WGPUSamplerBindingType_NonFiltering},
        [WEFT_DXBC_COMPARISON_SAMPLER] = {.sampler.type = WGPUSamplerBindingType_Comparison},
        [WEFT_DXBC_WRITE_ONLY_STORAGE_TEXTURE] = {.storageTexture.access =
                                                      WGPUStorageTextureAccess_WriteOnly},
        [WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE] = {.storageTexture.access =
                                                     WGPUStorageTextureAccess_ReadOnly},
        [WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE] = {.storageTexture.access =
                                                      WGPUStorageTextureAccess_ReadWrite},
    };
    static const WGPUTextureSampleType sample_types[] = {
        [WEFT_DXBC_SAMPLE_FLOAT] = WGPUTextureSampleType_Float,
        [WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT] = WGPUTextureSampleType_UnfilterableFloat,
        [WEFT_DXBC_SAMPLE_DEPTH] = WGPUTextureSampleType_Depth,
        [WEFT_DXBC_SAMPLE_SINT] = WGPUTextureSampleType_Sint,
        [WEFT_DXBC_SAMPLE_UINT] = WGPUTextureSampleType_Uint};
    WGPUBindGroupLayoutEntry entry = kinds[binding->type];
    entry.binding = binding->binding;
    entry.visibility = binding->visibility;
    entry.buffer.minBindingSize = binding->min_size;
    if (binding->type == WEFT_DXBC_TEXTURE) {
        entry.texture.sampleType = sample_types[binding->sample_type];
        entry.texture.viewDimension = view_of(binding);
        entry.texture.multisampled = binding->multisampled;
    } else if (binding->view) {
        entry.storageTexture.format = format_of(binding).code;
        entry.storageTexture.viewDimension = view_of(binding);
    }
    return entry;
}

void gpu_create_layout(const gpu_job *job, gpu_bindings *bindings) {
    const weft_dxbc_reflection *reflection = job->reflection;
    for (size_t next = 0; next < reflection->binding_count; bindings->group_count++) {
        WGPUBindGroupLayoutEntry entries[GPU_MOST_BINDINGS];
        WGPUBindGroupLayoutDescriptor descriptor = {.entries = entries};
        for (; next < reflection->binding_count &&
               reflection->bindings[next].group == bindings->group_count;
             next++)
            entries[descriptor.entryCount++] = layout_entry(&reflection->bindings[next]);
        bindings->layouts[bindings->group_count] =
            wgpuDeviceCreateBindGroupLayout(gpu_device, &descriptor);
    }
    WGPUPipelineLayoutDescriptor descriptor = {.bindGroupLayoutCount = bindings->group_count,
                                               .bindGroupLayouts = bindings->layouts};
    bindings->layout = wgpuDeviceCreatePipelineLayout(gpu_device, &descriptor);
}

/* Resources */

static uint32_t shrunk(uint32_t size, uint32_t level) {
    return (uint32_t)wf_max(size >> level, 1);
}

static WGPUExtent3D extent_of(const weft_dxbc_binding *binding, const gpu_data *data,
                              uint32_t level) {
    return (WGPUExtent3D){shrunk(data->width, level), shrunk(data->height, level),
                          shrunk(data->layers, binding->view == WEFT_DXBC_VIEW_3D ? level : 0)};
}

static size_t level_size(const weft_dxbc_binding *binding, const gpu_data *data, uint32_t level) {
    WGPUExtent3D extent = extent_of(binding, data, level);
    return format_of(binding).size * extent.width * extent.height * extent.depthOrArrayLayers;
}

size_t gpu_texture_size(const weft_dxbc_binding *binding, const gpu_data *data) {
    size_t size = 0;
    for (uint32_t level = 0; level < shrunk(data->levels, 0); level++)
        size += level_size(binding, data, level);
    return size;
}

/* A multisampled texture can only be drawn to. */
static void clear_texture(const weft_dxbc_binding *binding, WGPUTextureView view,
                          const uint8_t *texel) {
    double scale = binding->sample_type >= WEFT_DXBC_SAMPLE_SINT ? 1.0 : UINT8_MAX;
    WGPURenderPassColorAttachment target = {
        .view = view,
        .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
        .loadOp = WGPULoadOp_Clear,
        .storeOp = WGPUStoreOp_Store,
        .clearValue = {texel[0] / scale, texel[1] / scale, texel[2] / scale, texel[3] / scale}};
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_device, NULL);
    WGPURenderPassDescriptor descriptor = {.colorAttachmentCount = 1, .colorAttachments = &target};
    WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, &descriptor);
    wgpuRenderPassEncoderEnd(pass);
    wgpuRenderPassEncoderRelease(pass);
    gpu_submit(encoder);
}

static void fill_texture(const weft_dxbc_binding *binding, const gpu_data *data,
                         WGPUTexture texture) {
    const char *bytes = data->bytes;
    for (uint32_t level = 0; level < shrunk(data->levels, 0); level++) {
        WGPUExtent3D extent = extent_of(binding, data, level);
        WGPUTexelCopyTextureInfo to = {
            .texture = texture, .mipLevel = level, .aspect = WGPUTextureAspect_All};
        WGPUTexelCopyBufferLayout layout = {0, extent.width * (uint32_t)format_of(binding).size,
                                            extent.height};
        wgpuQueueWriteTexture(gpu_queue, &to, bytes, level_size(binding, data, level), &layout,
                              &extent);
        bytes += level_size(binding, data, level);
    }
}

static WGPUTexture create_texture(const weft_dxbc_binding *binding, const gpu_data *data,
                                  WGPUTextureView *view) {
    WGPUTextureDescriptor descriptor = {
        .usage = binding->type == WEFT_DXBC_TEXTURE
                     ? WGPUTextureUsage_TextureBinding
                     : WGPUTextureUsage_StorageBinding | WGPUTextureUsage_CopySrc,
        .dimension =
            binding->view == WEFT_DXBC_VIEW_3D ? WGPUTextureDimension_3D : WGPUTextureDimension_2D,
        .size = extent_of(binding, data, 0),
        .format = format_of(binding).code,
        .mipLevelCount = shrunk(data->levels, 0),
        .sampleCount = binding->multisampled ? GPU_SAMPLES : 1};
    descriptor.usage |=
        binding->multisampled ? WGPUTextureUsage_RenderAttachment : WGPUTextureUsage_CopyDst;
    WGPUTexture texture = wgpuDeviceCreateTexture(gpu_device, &descriptor);
    *view = wgpuTextureCreateView(
        texture, &(WGPUTextureViewDescriptor){.dimension = view_of(binding),
                                              .mipLevelCount = descriptor.mipLevelCount,
                                              .arrayLayerCount = WGPU_ARRAY_LAYER_COUNT_UNDEFINED,
                                              .aspect = WGPUTextureAspect_All});
    if (binding->multisampled)
        clear_texture(binding, *view, data->bytes);
    else
        fill_texture(binding, data, texture);
    return texture;
}

static WGPUSampler create_sampler(const weft_dxbc_binding *binding, const gpu_data *data) {
    const float last_level = 32;
    WGPUFilterMode filter = data->filters ? WGPUFilterMode_Linear : WGPUFilterMode_Nearest;
    WGPUSamplerDescriptor descriptor = {
        .addressModeU = WGPUAddressMode_Repeat,
        .addressModeV = WGPUAddressMode_Repeat,
        .addressModeW = WGPUAddressMode_Repeat,
        .magFilter = filter,
        .minFilter = filter,
        .mipmapFilter = data->filters ? WGPUMipmapFilterMode_Linear : WGPUMipmapFilterMode_Nearest,
        .lodMaxClamp = last_level,
        .maxAnisotropy = 1};
    if (binding->type == WEFT_DXBC_COMPARISON_SAMPLER)
        descriptor.compare = WGPUCompareFunction_Less;
    return wgpuDeviceCreateSampler(gpu_device, &descriptor);
}

void gpu_create_groups(const gpu_job *job, gpu_bindings *bindings) {
    const weft_dxbc_reflection *reflection = job->reflection;
    size_t next = 0;
    for (uint32_t group = 0; group < bindings->group_count; group++) {
        WGPUBindGroupDescriptor descriptor = {.layout = bindings->layouts[group],
                                              .entries = &bindings->entries[next]};
        for (; next < reflection->binding_count && reflection->bindings[next].group == group;
             next++) {
            const weft_dxbc_binding *binding = &reflection->bindings[next];
            const gpu_data *data = &job->data[next];
            WGPUBindGroupEntry *entry = &bindings->entries[next];
            WGPUBufferUsage usage =
                WGPUBufferUsage_Uniform | WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc;
            *entry = (WGPUBindGroupEntry){.binding = binding->binding, .size = WGPU_WHOLE_SIZE};
            if (binding->view)
                bindings->textures[next] = create_texture(binding, data, &entry->textureView);
            else if (binding->source.kind == WEFT_DXBC_CLASS_S)
                entry->sampler = create_sampler(binding, data);
            else
                entry->buffer = gpu_create_buffer(usage, data->bytes, data->size);
            descriptor.entryCount++;
        }
        bindings->groups[group] = wgpuDeviceCreateBindGroup(gpu_device, &descriptor);
    }
}

void gpu_read_bindings(const gpu_job *job, const gpu_bindings *bindings) {
    for (size_t i = 0; i < job->reflection->binding_count && !gpu_error(); i++) {
        const weft_dxbc_binding *binding = &job->reflection->bindings[i];
        const gpu_data *data = &job->data[i];
        if (binding->type == WEFT_DXBC_STORAGE_BUFFER)
            gpu_read_buffer(bindings->entries[i].buffer, data->bytes, data->size);
        else if (binding->view && binding->type != WEFT_DXBC_TEXTURE)
            gpu_read_texture(bindings->textures[i], format_of(binding).size, data->bytes);
    }
}

void gpu_release_bindings(gpu_bindings *bindings) {
    for (uint32_t group = 0; group < bindings->group_count; group++) {
        if (bindings->groups[group])
            wgpuBindGroupRelease(bindings->groups[group]);
        wgpuBindGroupLayoutRelease(bindings->layouts[group]);
    }
    for (size_t i = 0; i < GPU_MOST_BINDINGS; i++) {
        if (bindings->entries[i].buffer)
            wgpuBufferRelease(bindings->entries[i].buffer);
        if (bindings->entries[i].sampler)
            wgpuSamplerRelease(bindings->entries[i].sampler);
        if (bindings->textures[i]) {
            wgpuTextureViewRelease(bindings->entries[i].textureView);
            wgpuTextureRelease(bindings->textures[i]);
        }
    }
    wgpuPipelineLayoutRelease(bindings->layout);
}

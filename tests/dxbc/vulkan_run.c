#include "vulkan_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "base/size.h"

enum {
    ATTRIBUTE_SIZE = 16,
    MOST_ATTRIBUTES = 33,
    EVERY_CHANNEL = 0xf
};

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) check(call, #call)

typedef struct resource {
    VkDescriptorBufferInfo buffer;
    VkBufferView texels;
    void *mapped;
    VkImage image;
    VkDescriptorImageInfo view;
    VkImageAspectFlags aspect;
    VkExtent3D extent;
    uint32_t layers;
} resource;

static VkDevice device;
static VkQueue queue;
static VkCommandBuffer commands;

static const struct {
    const char *name;
    VkFormat code;
} formats[] = {
    {"r32float", VK_FORMAT_R32_SFLOAT},
    {"r32uint", VK_FORMAT_R32_UINT},
    {"r32sint", VK_FORMAT_R32_SINT},
    {"rg32float", VK_FORMAT_R32G32_SFLOAT},
    {"rg32uint", VK_FORMAT_R32G32_UINT},
    {"rg32sint", VK_FORMAT_R32G32_SINT},
    {"rgb32float", VK_FORMAT_R32G32B32_SFLOAT},
    {"rgb32uint", VK_FORMAT_R32G32B32_UINT},
    {"rgb32sint", VK_FORMAT_R32G32B32_SINT},
    {"rgba32float", VK_FORMAT_R32G32B32A32_SFLOAT},
    {"rgba32uint", VK_FORMAT_R32G32B32A32_UINT},
    {"rgba32sint", VK_FORMAT_R32G32B32A32_SINT},
    {"rgba8unorm", VK_FORMAT_R8G8B8A8_UNORM},
    {"rgba8snorm", VK_FORMAT_R8G8B8A8_SNORM},
    {"rgba8uint", VK_FORMAT_R8G8B8A8_UINT},
    {"rgba8sint", VK_FORMAT_R8G8B8A8_SINT},
    {"depth16unorm", VK_FORMAT_D16_UNORM},
};

static const VkFormat vector_formats[] = {[WEFT_DXBC_FLOAT] = VK_FORMAT_R32G32B32A32_SFLOAT,
                                          [WEFT_DXBC_INT] = VK_FORMAT_R32G32B32A32_SINT,
                                          [WEFT_DXBC_UINT] = VK_FORMAT_R32G32B32A32_UINT};

static void check(VkResult result, const char *call) {
    if (result == VK_SUCCESS || result == VK_INCOMPLETE)
        return;
    printf("failed: %.40s gave %d\n", call, result);
    exit(1);
}

static VkFormat format_named(const char *name) {
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].code;
    check(VK_ERROR_FORMAT_NOT_SUPPORTED, name);
    return VK_FORMAT_UNDEFINED;
}

/* With every feature on, so that reads outside a resource give zeros, as in Direct3D. */
static void open_device(void) {
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_4};
    VkInstance instance;
    CHECK(vkCreateInstance(
        &(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, NULL,
        &instance));
    VkPhysicalDevice adapter;
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &adapter));
    VkPhysicalDeviceRobustness2FeaturesEXT robust = {
        TYPE(PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT)};
    VkPhysicalDeviceVulkan14Features v14 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_4_FEATURES), &robust};
    VkPhysicalDeviceVulkan13Features v13 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), &v14};
    VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), &v13};
    vkGetPhysicalDeviceFeatures2(adapter, &features);
    const char *extension = VK_EXT_ROBUSTNESS_2_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO),   &features,
                               .queueCreateInfoCount = 1,  .pQueueCreateInfos = &queues,
                               .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    CHECK(vkCreateDevice(adapter, &info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkCommandBufferAllocateInfo allocation = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                              .commandBufferCount = 1};
    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device, &pool, NULL, &allocation.commandPool));
    CHECK(vkAllocateCommandBuffers(device, &allocation, &commands));
}

/* Resources. Lavapipe has one type of memory, which the host can reach. */

static VkDeviceMemory allocate(VkMemoryRequirements needs) {
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(
        device, &(VkMemoryAllocateInfo){TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size},
        NULL, &memory));
    return memory;
}

static resource create_buffer(const void *bytes, size_t size, const char *texel_format) {
    resource r = {.buffer.range = size};
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = size};
    info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    CHECK(vkCreateBuffer(device, &info, NULL, &r.buffer.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, r.buffer.buffer, &needs);
    VkDeviceMemory memory = allocate(needs);
    CHECK(vkBindBufferMemory(device, r.buffer.buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, size, 0, &r.mapped));
    memcpy(r.mapped, bytes, size);
    if (texel_format) {
        VkBufferViewCreateInfo view = {TYPE(BUFFER_VIEW_CREATE_INFO), .buffer = r.buffer.buffer,
                                       .format = format_named(texel_format), .range = size};
        CHECK(vkCreateBufferView(device, &view, NULL, &r.texels));
    }
    return r;
}

static resource create_image(VkImageCreateInfo info, VkImageViewType view_type) {
    bool is_depth = info.format == VK_FORMAT_D16_UNORM || info.format == VK_FORMAT_D32_SFLOAT;
    resource r = {.view.imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                  .aspect = is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT,
                  .extent = info.extent,
                  .layers = info.arrayLayers};
    info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    info.usage |= VK_IMAGE_USAGE_HOST_TRANSFER_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    CHECK(vkCreateImage(device, &info, NULL, &r.image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, r.image, &needs);
    CHECK(vkBindImageMemory(device, r.image, allocate(needs), 0));
    VkImageSubresourceRange whole = {r.aspect, 0, info.mipLevels, 0, info.arrayLayers};
    VkHostImageLayoutTransitionInfo transition = {
        TYPE(HOST_IMAGE_LAYOUT_TRANSITION_INFO), .image = r.image,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL, .subresourceRange = whole};
    CHECK(vkTransitionImageLayout(device, 1, &transition));
    VkImageViewCreateInfo view = {TYPE(IMAGE_VIEW_CREATE_INFO), .image = r.image,
                                  .viewType = view_type, .format = info.format,
                                  .subresourceRange = whole};
    CHECK(vkCreateImageView(device, &view, NULL, &r.view.imageView));
    return r;
}

static void read_image(const resource *r, void *bytes) {
    VkImageToMemoryCopy region = {TYPE(IMAGE_TO_MEMORY_COPY), .pHostPointer = bytes,
                                  .imageSubresource = {r->aspect, 0, 0, r->layers},
                                  .imageExtent = r->extent};
    VkCopyImageToMemoryInfo copy = {TYPE(COPY_IMAGE_TO_MEMORY_INFO), .srcImage = r->image,
                                    .srcImageLayout = VK_IMAGE_LAYOUT_GENERAL, .regionCount = 1,
                                    .pRegions = &region};
    CHECK(vkCopyImageToMemory(device, &copy));
}

static void fill_image(const resource *r, const weft_dxbc_binding *binding, const gpu_data *data) {
    const uint8_t *bytes = data->bytes;
    if (binding->multisampled) {
        VkClearColorValue colour;
        for (int i = 0; i < 4; i++)
            if (binding->sample_type >= WEFT_DXBC_SAMPLE_SINT)
                colour.uint32[i] = bytes[i];
            else
                colour.float32[i] = (float)bytes[i] / UINT8_MAX;
        vkCmdClearColorImage(commands, r->image, VK_IMAGE_LAYOUT_GENERAL, &colour, 1,
                             &(VkImageSubresourceRange){r->aspect, 0, 1, 0, 1});
        return;
    }
    for (gpu_data above = *data, *level = &above; level->levels > 0;) {
        uint32_t index = --level->levels;
        VkExtent3D extent = {(uint32_t)wf_max(r->extent.width >> index, 1),
                             (uint32_t)wf_max(r->extent.height >> index, 1),
                             (uint32_t)wf_max(r->extent.depth >> index, 1)};
        VkMemoryToImageCopy region = {
            TYPE(MEMORY_TO_IMAGE_COPY),
            .pHostPointer = bytes + (index ? gpu_texture_size(binding, level) : 0),
            .imageSubresource = {r->aspect, index, 0, r->layers}, .imageExtent = extent};
        VkCopyMemoryToImageInfo copy = {TYPE(COPY_MEMORY_TO_IMAGE_INFO), .dstImage = r->image,
                                        .dstImageLayout = VK_IMAGE_LAYOUT_GENERAL, .regionCount = 1,
                                        .pRegions = &region};
        CHECK(vkCopyMemoryToImage(device, &copy));
    }
}

static resource create_texture(const weft_dxbc_binding *binding, const gpu_data *data, bool is_1d) {
    static const VkImageViewType views[] = {[WEFT_DXBC_VIEW_2D] = VK_IMAGE_VIEW_TYPE_2D,
                                            [WEFT_DXBC_VIEW_2D_ARRAY] = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                            [WEFT_DXBC_VIEW_CUBE] = VK_IMAGE_VIEW_TYPE_CUBE,
                                            [WEFT_DXBC_VIEW_CUBE_ARRAY] =
                                                VK_IMAGE_VIEW_TYPE_CUBE_ARRAY,
                                            [WEFT_DXBC_VIEW_3D] = VK_IMAGE_VIEW_TYPE_3D};
    bool is_3d = binding->view == WEFT_DXBC_VIEW_3D;
    VkImageCreateInfo info = {.imageType = is_3d ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                              .format = format_named(gpu_texture_format(binding)),
                              .extent = {data->width, data->height, is_3d ? data->layers : 1},
                              .mipLevels = data->levels,
                              .arrayLayers = is_3d ? 1 : data->layers,
                              .samples = binding->multisampled ? GPU_SAMPLES : 1,
                              .usage = binding->type == WEFT_DXBC_TEXTURE
                                           ? VK_IMAGE_USAGE_SAMPLED_BIT
                                           : VK_IMAGE_USAGE_STORAGE_BIT};
    VkImageViewType view = views[binding->view];
    if (binding->view == WEFT_DXBC_VIEW_CUBE || binding->view == WEFT_DXBC_VIEW_CUBE_ARRAY)
        info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    if (is_1d) {
        info.imageType = VK_IMAGE_TYPE_1D;
        view = view == VK_IMAGE_VIEW_TYPE_2D ? VK_IMAGE_VIEW_TYPE_1D : VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    }
    resource r = create_image(info, view);
    fill_image(&r, binding, data);
    return r;
}

static resource create_sampler(const weft_dxbc_binding *binding, const gpu_data *data) {
    VkSamplerCreateInfo info = {TYPE(SAMPLER_CREATE_INFO),
                                .magFilter = data->filters ? VK_FILTER_LINEAR : VK_FILTER_NEAREST,
                                .mipmapMode = data->filters ? VK_SAMPLER_MIPMAP_MODE_LINEAR
                                                            : VK_SAMPLER_MIPMAP_MODE_NEAREST,
                                .compareEnable = binding->type == WEFT_DXBC_COMPARISON_SAMPLER,
                                .compareOp = VK_COMPARE_OP_LESS,
                                .maxLod = VK_LOD_CLAMP_NONE};
    info.minFilter = info.magFilter;
    resource r = {0};
    CHECK(vkCreateSampler(device, &info, NULL, &r.view.sampler));
    return r;
}

static VkDescriptorType create_resource(const weft_dxbc_binding *binding, const gpu_data *data,
                                        const vulkan_binding *how, resource *r) {
    if (binding->view) {
        *r = create_texture(binding, data, how->one_dimensional);
        return binding->type == WEFT_DXBC_TEXTURE ? VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
                                                  : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    }
    if (binding->source.kind == WEFT_DXBC_CLASS_S) {
        *r = create_sampler(binding, data);
        return VK_DESCRIPTOR_TYPE_SAMPLER;
    }
    *r = create_buffer(data->bytes, data->size, how->texel_format);
    if (how->texel_format)
        return binding->source.kind == WEFT_DXBC_CLASS_T ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
                                                         : VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    return binding->type == WEFT_DXBC_UNIFORM_BUFFER ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                     : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

static VkPipelineLayout bind_resources(const gpu_job *job, const vulkan_binding *bindings,
                                       resource *resources, VkPipelineBindPoint point) {
    uint32_t count = (uint32_t)job->reflection->binding_count;
    VkDescriptorSetLayoutBinding entries[GPU_MOST_BINDINGS];
    VkWriteDescriptorSet writes[GPU_MOST_BINDINGS];
    for (uint32_t i = 0; i < count; i++) {
        resource *r = &resources[i];
        VkDescriptorType type =
            create_resource(&job->reflection->bindings[i], &job->data[i], &bindings[i], r);
        entries[i] = (VkDescriptorSetLayoutBinding){i, type, 1, VK_SHADER_STAGE_ALL};
        writes[i] = (VkWriteDescriptorSet){TYPE(WRITE_DESCRIPTOR_SET),
                                           .dstBinding = i,
                                           .descriptorCount = 1,
                                           .descriptorType = type,
                                           &r->view,
                                           &r->buffer,
                                           &r->texels};
    }
    VkDescriptorSetLayoutCreateInfo info = {
        TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT, count, entries};
    VkDescriptorSetLayout set;
    CHECK(vkCreateDescriptorSetLayout(device, &info, NULL, &set));
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(
        device,
        &(VkPipelineLayoutCreateInfo){TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, &set},
        NULL, &layout));
    if (count > 0)
        vkCmdPushDescriptorSet(commands, point, layout, 0, count, writes);
    return layout;
}

/* Passes */

static VkPipelineShaderStageCreateInfo stage_of(spirv code, VkShaderStageFlagBits stage) {
    VkPipelineShaderStageCreateInfo info = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage,
                                            .pName = "main"};
    VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO),
                                       .codeSize = code.count * sizeof *code.words, code.words};
    CHECK(vkCreateShaderModule(device, &module, NULL, &info.module));
    return info;
}

static void submit(void) {
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
}

static void compute(const gpu_job *job, spirv code, VkPipelineLayout layout) {
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                        .stage = stage_of(code, VK_SHADER_STAGE_COMPUTE_BIT),
                                        .layout = layout};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(commands, job->workgroups[0], job->workgroups[1], job->workgroups[2]);
    submit();
}

typedef struct drawing {
    VkPipelineShaderStageCreateInfo stages[2];
    VkVertexInputAttributeDescription attributes[MOST_ATTRIBUTES];
    uint32_t attribute_count;
    VkFormat targets[GPU_TARGETS];
} drawing;

static void plan_drawing(const gpu_job *job, spirv code, drawing *d) {
    const weft_dxbc_entry_point *entry = job->reflection->entry_points;
    bool is_pixel = entry->stage == WEFT_DXBC_PIXEL;
    spirv_copy copies[MOST_ATTRIBUTES] = {
        {is_pixel ? 0 : SPIRV_POSITION, is_pixel ? SPIRV_POSITION : 0, WEFT_DXBC_FLOAT}};
    int copy_count = 1;
    if (is_pixel)
        d->attributes[d->attribute_count++].format = vector_formats[WEFT_DXBC_FLOAT];
    else
        d->targets[0] = vector_formats[WEFT_DXBC_FLOAT];
    for (const weft_dxbc_attribute *a = entry->inputs; a < entry->inputs + entry->input_count;
         a++) {
        uint32_t index = d->attribute_count;
        if (a->builtin)
            continue;
        d->attributes[d->attribute_count++] = (VkVertexInputAttributeDescription){
            is_pixel ? index : a->location, 0, vector_formats[a->type], index * ATTRIBUTE_SIZE};
        if (is_pixel)
            copies[copy_count++] = (spirv_copy){(int)index, (int)a->location, a->type};
    }
    for (size_t i = job->first_varying; i < entry->output_count; i++) {
        const weft_dxbc_attribute *a = &entry->outputs[i];
        size_t target = is_pixel ? a->location : i - job->first_varying + 1;
        if (a->builtin || target >= GPU_TARGETS)
            continue;
        d->targets[target] = vector_formats[a->type];
        if (!is_pixel)
            copies[copy_count++] = (spirv_copy){(int)a->location, (int)target, a->type};
    }
    spirv stand_in =
        spirv_stand_in(is_pixel ? WEFT_DXBC_VERTEX : WEFT_DXBC_PIXEL, copies, copy_count);
    d->stages[0] = stage_of(is_pixel ? stand_in : code, VK_SHADER_STAGE_VERTEX_BIT);
    d->stages[1] = stage_of(is_pixel ? code : stand_in, VK_SHADER_STAGE_FRAGMENT_BIT);
}

/* The viewport is flipped, which makes Vulkan's y point as Direct3D's and WebGPU's do. */
static VkPipeline create_pipeline(const drawing *d, VkPipelineLayout layout) {
    VkVertexInputBindingDescription buffer = {.stride = d->attribute_count * ATTRIBUTE_SIZE};
    VkViewport viewport = {0, GPU_SIDE, GPU_SIDE, -GPU_SIDE, 0, 1};
    VkRect2D scissor = {.extent = {GPU_SIDE, GPU_SIDE}};
    VkPipelineColorBlendAttachmentState blends[GPU_TARGETS];
    for (int i = 0; i < GPU_TARGETS; i++)
        blends[i] = (VkPipelineColorBlendAttachmentState){.colorWriteMask = EVERY_CHANNEL};
    VkGraphicsPipelineCreateInfo info = {
        TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &(VkPipelineRenderingCreateInfo){TYPE(PIPELINE_RENDERING_CREATE_INFO),
                                                  .colorAttachmentCount = GPU_TARGETS, d->targets,
                                                  VK_FORMAT_D32_SFLOAT},
        .stageCount = 2,
        .pStages = d->stages,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
                                                    .vertexBindingDescriptionCount =
                                                        d->attribute_count > 0,
                                                    &buffer, d->attribute_count, d->attributes},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO),
                                                 .viewportCount = 1, &viewport, 1, &scissor},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                .frontFace = VK_FRONT_FACE_CLOCKWISE, .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                    .rasterizationSamples = 1},
        .pDepthStencilState =
            &(VkPipelineDepthStencilStateCreateInfo){
                TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), .depthTestEnable = true,
                .depthWriteEnable = true, .depthCompareOp = VK_COMPARE_OP_ALWAYS},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
                                                   .attachmentCount = GPU_TARGETS, blends},
        .layout = layout};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static VkRenderingAttachmentInfo attach(VkFormat format, VkImageUsageFlags usage, resource *r) {
    VkImageCreateInfo info = {.imageType = VK_IMAGE_TYPE_2D,
                              .format = format,
                              .extent = {GPU_SIDE, GPU_SIDE, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = 1,
                              .usage = usage};
    *r = format ? create_image(info, VK_IMAGE_VIEW_TYPE_2D) : (resource){0};
    return (VkRenderingAttachmentInfo){
        TYPE(RENDERING_ATTACHMENT_INFO), .imageView = r->view.imageView,
        .imageLayout = VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
}

static void render(const gpu_job *job, spirv code, VkPipelineLayout layout) {
    drawing d = {0};
    plan_drawing(job, code, &d);
    resource targets[GPU_TARGETS];
    resource depth;
    VkRenderingAttachmentInfo colours[GPU_TARGETS];
    for (int i = 0; i < GPU_TARGETS; i++)
        colours[i] = attach(d.targets[i], VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, &targets[i]);
    VkRenderingAttachmentInfo depth_use =
        attach(VK_FORMAT_D32_SFLOAT, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, &depth);
    depth_use.clearValue.depthStencil.depth = 1;
    VkRenderingInfo info = {TYPE(RENDERING_INFO),
                            .renderArea.extent = {GPU_SIDE, GPU_SIDE},
                            .layerCount = 1,
                            .colorAttachmentCount = GPU_TARGETS,
                            colours,
                            &depth_use};
    vkCmdBeginRendering(commands, &info);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, create_pipeline(&d, layout));
    if (d.attribute_count > 0) {
        resource vertices = create_buffer(
            job->vertices, (size_t)job->vertex_count * d.attribute_count * ATTRIBUTE_SIZE, NULL);
        vkCmdBindVertexBuffers(commands, 0, 1, &vertices.buffer.buffer, &vertices.buffer.offset);
    }
    vkCmdDraw(commands, job->vertex_count, 1, 0, 0);
    vkCmdEndRendering(commands);
    submit();
    for (int i = 0; i < GPU_TARGETS; i++)
        if (targets[i].image)
            read_image(&targets[i], job->image->targets[i]);
    read_image(&depth, job->image->depth);
}

void vulkan_run(const gpu_job *job, spirv code, const vulkan_binding *bindings) {
    if (!device)
        open_device();
    CHECK(vkBeginCommandBuffer(commands,
                               &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    resource resources[GPU_MOST_BINDINGS];
    if (job->reflection->entry_points[0].stage == WEFT_DXBC_COMPUTE)
        compute(job, code,
                bind_resources(job, bindings, resources, VK_PIPELINE_BIND_POINT_COMPUTE));
    else
        render(job, code,
               bind_resources(job, bindings, resources, VK_PIPELINE_BIND_POINT_GRAPHICS));
    for (size_t i = 0; i < job->reflection->binding_count; i++) {
        const weft_dxbc_binding *binding = &job->reflection->bindings[i];
        if (binding->type == WEFT_DXBC_STORAGE_BUFFER)
            memcpy(job->data[i].bytes, resources[i].mapped, job->data[i].size);
        else if (binding->view && binding->type != WEFT_DXBC_TEXTURE)
            read_image(&resources[i], job->data[i].bytes);
    }
}

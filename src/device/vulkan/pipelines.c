/* From WGSL to pipelines. Weft's own compiler takes a moment for each kernel, and the driver up to
 * a second, so the driver's part runs on several threads. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/size.h"
#include "device/threads.h"
#include "device/vulkan/vulkan.h"
#include "wgsl/wgsl.h"

typedef struct job {
    const wf_vulkan *backend;
    const wf_shader *shader;
    wf_spirv module;
    wf_vk_pipeline *pipeline;
    VkResult result;
} job;

static uint32_t wgsl_features(const wf_vulkan *backend) {
    uint32_t features = backend->description.info.features;
    static const uint32_t pairs[][2] = {
        {WEFT_FEATURE_F16, WF_WGSL_F16},
        {WEFT_FEATURE_F64, WF_WGSL_F64},
        {WEFT_FEATURE_SUBGROUPS, WF_WGSL_SUBGROUPS},
        {WEFT_FEATURE_MATRIX_UNITS, WF_WGSL_MATRICES},
        {WEFT_FEATURE_BF16, WF_WGSL_BF16},
        {WEFT_FEATURE_MATRIX_MATH, WF_WGSL_MATRIX_MATH},
    };
    uint32_t result = WF_WGSL_INTEGER_DOT;
    if (backend->adapter.has[WF_VK_RAW_ACCESS])
        result |= WF_WGSL_RAW_ACCESS;
    if (backend->adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        result |= WF_WGSL_LOCKSTEP;
    for (size_t i = 0; i < WF_COUNT(pairs); i++)
        result |= features & pairs[i][0] ? pairs[i][1] : 0;
    return result;
}

static weft_status check_limits(const wf_vulkan *backend, const wf_spirv *module) {
    const weft_device_info *info = &backend->description.info;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t most = backend->adapter.properties.limits.maxComputeWorkGroupSize[axis];
        if (module->workgroup_size[axis] > most)
            return wf_fail(WEFT_ERROR_SHADER,
                           "its workgroup's %" PRIu32
                           " is past the device's limit maxComputeWorkgroupSize%c, "
                           "%" PRIu32,
                           module->workgroup_size[axis], "XYZ"[axis], most);
        threads *= module->workgroup_size[axis];
    }
    if (threads > info->max_workgroup_threads)
        return wf_fail(WEFT_ERROR_SHADER,
                       "its workgroup is past the device's limit "
                       "maxComputeInvocationsPerWorkgroup, %" PRIu32,
                       info->max_workgroup_threads);
    if (module->workgroup_bytes > info->max_workgroup_bytes)
        return wf_fail(WEFT_ERROR_SHADER,
                       "its %" PRIu64 " bytes of workgroup memory are past the device's limit "
                       "maxComputeWorkgroupStorageSize, %" PRIu32,
                       module->workgroup_bytes, info->max_workgroup_bytes);
    return WEFT_OK;
}

static weft_status check_bindings(const job *self) {
    static const wf_wgsl_access accesses[] = {[WF_READ] = WF_WGSL_READ,
                                              [WF_READ_WRITE] = WF_WGSL_READ_WRITE,
                                              [WF_UNIFORM] = WF_WGSL_UNIFORM};
    static const char *const spellings[] = {[WF_READ] = "storage, read",
                                            [WF_READ_WRITE] = "storage, read_write",
                                            [WF_UNIFORM] = "uniform"};
    const wf_shader *shader = self->shader;
    for (int i = 0; i < self->module.binding_count; i++) {
        const wf_wgsl_binding *used = &self->module.bindings[i];
        if (used->group != 0 || used->binding >= (uint32_t)shader->binding_count)
            return wf_fail(WEFT_ERROR_SHADER,
                           "it uses @group(%" PRIu32 ") @binding(%" PRIu32
                           "), but has %d buffers, in group 0",
                           used->group, used->binding, shader->binding_count);
        wf_access access = shader->access[used->binding];
        if (used->access != accesses[access])
            return wf_fail(WEFT_ERROR_SHADER, "@binding(%" PRIu32 ") must be var<%s>",
                           used->binding, spellings[access]);
        self->pipeline->least_bytes[used->binding] = used->least_bytes;
    }
    return WEFT_OK;
}

static weft_status translate(job *self, wf_arena *arena) {
    const wf_shader *shader = self->shader;
    memcpy(self->pipeline->access, shader->access, sizeof shader->access);
    const wf_wgsl_options options = {shader->entry_point, wgsl_features(self->backend),
                                     !shader->trusted};
    weft_status status = wf_wgsl_compile(shader->wgsl, &options, arena, &self->module);
    if (status == WEFT_OK)
        status = check_limits(self->backend, &self->module);
    if (status == WEFT_OK)
        status = check_bindings(self);
    if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
        return status;
    return wf_fail(WEFT_ERROR_SHADER, "a kernel did not compile: %s:%s%s%s", shader->name,
                   isdigit((unsigned char)weft_last_error()[0]) ? "" : " ", weft_last_error(),
                   status == WEFT_ERROR_UNSUPPORTED
                       ? ". The WebGPU backend takes all standard WGSL: choose it with --backend "
                         "webgpu, WEFT_BACKEND=webgpu or the device option `backend`"
                       : "");
}

static VkResult create_layouts(const job *self) {
    const wf_vulkan *backend = self->backend;
    wf_vk_pipeline *pipeline = self->pipeline;
    VkDescriptorSetLayoutBinding bindings[WF_MAX_BINDINGS];
    for (int i = 0; i < self->shader->binding_count; i++)
        bindings[i] =
            (VkDescriptorSetLayoutBinding){(uint32_t)i, wf_vk_descriptor_type(pipeline->access[i]),
                                           1, VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
        .bindingCount = (uint32_t)self->shader->binding_count, .pBindings = bindings};
    VkResult result =
        backend->vk.CreateDescriptorSetLayout(backend->device, &set, NULL, &pipeline->set_layout);
    if (result != VK_SUCCESS)
        return result;
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &pipeline->set_layout};
    return backend->vk.CreatePipelineLayout(backend->device, &layout, NULL, &pipeline->layout);
}

/* Kernels with subgroups get whole ones, of the size that the device's description gives. */
static bool fixes_subgroups(const job *self) {
    const wf_vk_adapter *adapter = &self->backend->adapter;
    const uint32_t *size = self->module.workgroup_size;
    return self->module.features & (WF_WGSL_SUBGROUPS | WF_WGSL_MATRICES) &&
           size[0] % adapter->subgroup_size == 0 &&
           size[0] * size[1] * size[2] / adapter->subgroup_size <= adapter->most_subgroups;
}

static VkResult create_pipeline(const job *self) {
    const wf_vulkan *backend = self->backend;
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = self->module.word_count * sizeof(uint32_t),
                                           .pCode = self->module.words};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = backend->adapter.subgroup_size};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
        .layout = self->pipeline->layout};
    if (fixes_subgroups(self)) {
        info.stage.pNext = &subgroups;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    VkResult result =
        backend->vk.CreateShaderModule(backend->device, &code, NULL, &info.stage.module);
    if (result != VK_SUCCESS)
        return result;
    uint64_t key = wf_checksum(wf_checksum(0, code.pCode, code.codeSize), self->shader->access,
                               (size_t)self->shader->binding_count * sizeof(wf_access));
    result = wf_vk_create_stored_pipeline(backend, key, &info, &self->pipeline->handle);
    backend->vk.DestroyShaderModule(backend->device, info.stage.module, NULL);
    return result;
}

static void run_job(void *jobs, int index) {
    job *self = (job *)jobs + index;
    self->result = create_layouts(self);
    if (self->result == VK_SUCCESS)
        self->result = create_pipeline(self);
}

static weft_status check_job(wf_vulkan *backend, const job *self) {
    switch (self->result) {
    case VK_SUCCESS:
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_DEVICE_LOST:
        return wf_vk_check(backend, self->result, "a kernel did not compile");
    default:
        return wf_fail(WEFT_ERROR_SHADER, "the driver did not compile the kernel '%s': VkResult %d",
                       self->shader->name, self->result);
    }
}

static void destroy_pipeline(wf_vulkan *backend, wf_vk_retiree *retiree) {
    wf_vk_pipeline *pipeline = (wf_vk_pipeline *)retiree;
    backend->vk.DestroyPipeline(backend->device, pipeline->handle, NULL);
    backend->vk.DestroyPipelineLayout(backend->device, pipeline->layout, NULL);
    backend->vk.DestroyDescriptorSetLayout(backend->device, pipeline->set_layout, NULL);
    free(pipeline);
}

weft_status wf_vk_compile(void *self, const wf_shader *shaders, int count,
                          wf_pipeline **pipelines) {
    wf_vulkan *backend = self;
    /* The device works while the host compiles. */
    WF_TRY(wf_vk_flush(backend));
    wf_arena arena = {0};
    job *jobs = WF_NEW(&arena, job, count);
    weft_status status = jobs ? WEFT_OK : wf_fail_memory();
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        jobs[i] = (job){backend, &shaders[i], .pipeline = calloc(1, sizeof(wf_vk_pipeline))};
        status = jobs[i].pipeline ? translate(&jobs[i], &arena) : wf_fail_memory();
    }
    if (status == WEFT_OK)
        wf_side_by_side(run_job, jobs, count, WF_MOST_THREADS);
    for (int i = 0; i < count && status == WEFT_OK; i++)
        status = check_job(backend, &jobs[i]);
    for (int i = 0; jobs && i < count && jobs[i].pipeline; i++) {
        if (status == WEFT_OK)
            pipelines[i] = (wf_pipeline *)jobs[i].pipeline;
        else
            destroy_pipeline(backend, &jobs[i].pipeline->retiree);
    }
    wf_arena_free(&arena);
    return status;
}

void wf_vk_release_pipeline(void *self, wf_pipeline *pipeline) {
    wf_vk_retire(self, &((wf_vk_pipeline *)pipeline)->retiree, destroy_pipeline);
}

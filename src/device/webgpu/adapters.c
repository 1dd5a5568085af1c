/* Finding, describing and ranking adapters. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/webgpu/webgpu.h"

/* Lavapipe 22.3 ends a loop in silence after 65,535 rounds. This is the first version that is
 * known not to. */
enum {
    FIRST_GOOD_LAVAPIPE = 26
};

typedef struct candidate {
    WGPUAdapter adapter;
    wf_description description;
    bool taken;
} candidate;

typedef struct survey {
    WGPUInstance instance;
    candidate *candidates;
    size_t count;
} survey;

static const char *backend_name(WGPUBackendType type) {
    switch (type) {
    case WGPUBackendType_Vulkan:
        return "Vulkan";
    case WGPUBackendType_Metal:
        return "Metal";
    case WGPUBackendType_D3D12:
        return "D3D12";
    default:
        return "WebGPU";
    }
}

static weft_device_kind kind_of(WGPUAdapterType type) {
    switch (type) {
    case WGPUAdapterType_DiscreteGPU:
        return WEFT_DEVICE_DISCRETE;
    case WGPUAdapterType_IntegratedGPU:
        return WEFT_DEVICE_INTEGRATED;
    case WGPUAdapterType_CPU:
        return WEFT_DEVICE_CPU;
    default:
        return WEFT_DEVICE_UNKNOWN;
    }
}

static bool cuts_loops_short(const weft_device_info *info) {
    static const char mesa[] = "Mesa ";
    const char *version = strstr(info->driver, mesa);
    return strstr(info->name, "llvmpipe") && version &&
           strtol(version + strlen(mesa), NULL, 10) < FIRST_GOOD_LAVAPIPE;
}

void wf_wgpu_describe_limits(const WGPULimits *limits, weft_device_info *info) {
    info->max_buffer_bytes = limits->maxBufferSize;
    info->max_binding_bytes = limits->maxStorageBufferBindingSize;
    info->max_storage_buffers = limits->maxStorageBuffersPerShaderStage;
    info->max_workgroup_bytes = limits->maxComputeWorkgroupStorageSize;
    info->max_workgroup_threads = limits->maxComputeInvocationsPerWorkgroup;
}

void wf_wgpu_settle_tensor_cores(weft_device_info *info) {
    const uint32_t needed = WEFT_FEATURE_MATRIX_UNITS | WEFT_FEATURE_F16 | WEFT_FEATURE_SUBGROUPS;
    if ((info->features & needed) == needed && info->subgroup_size > 0 && info->matrix_size > 0)
        return;
    info->features &= ~(uint32_t)WEFT_FEATURE_MATRIX_UNITS;
    info->subgroup_size = info->matrix_size = 0;
}

void wf_wgpu_describe_adapter(WGPUAdapter adapter, wf_description *description) {
    WGPUAdapterInfo found = {0};
    wgpuAdapterGetInfo(adapter, &found);
    snprintf(description->name, WF_LABEL_SIZE, "%.*s", (int)found.device.length,
             found.device.data ? found.device.data : "");
    snprintf(description->driver, WF_LABEL_SIZE, "%.*s", (int)found.description.length,
             found.description.data ? found.description.data : "");
    weft_device_info *info = &description->info;
    *info = (weft_device_info){.name = description->name,
                               .driver = description->driver,
                               .backend = backend_name(found.backendType),
                               .kind = kind_of(found.adapterType)};
    wgpuAdapterInfoFreeMembers(found);

    WGPULimits limits = {0};
    wgpuAdapterGetLimits(adapter, &limits);
    wf_wgpu_describe_limits(&limits, info);
    for (int i = 0; i < WF_FEATURE_COUNT; i++)
        if (wgpuAdapterHasFeature(adapter, wf_feature_names[i].name))
            info->features |= wf_feature_names[i].feature;
    wf_wgpu_describe_extras(adapter, info);
    wf_wgpu_settle_tensor_cores(info);
    if (cuts_loops_short(info))
        info->unusable = "lavapipe before Mesa 26 may end long loops early";
}

static void end_survey(survey *all) {
    for (size_t i = 0; i < all->count; i++)
        wgpuAdapterRelease(all->candidates[i].adapter);
    free(all->candidates);
    if (all->instance)
        wgpuInstanceRelease(all->instance);
}

static weft_status begin_survey(survey *all) {
    *all = (survey){wf_wgpu_create_instance()};
    if (!all->instance)
        return wf_fail(WEFT_ERROR_NO_DEVICE, "WebGPU did not start");
    size_t count;
    WGPUAdapter *adapters = wf_wgpu_find_adapters(all->instance, &count);
    wf_wgpu_keep_drivers();
    all->candidates = adapters ? calloc(count + 1, sizeof *all->candidates) : NULL;
    if (!all->candidates) {
        for (size_t i = 0; adapters && i < count; i++)
            wgpuAdapterRelease(adapters[i]);
        free(adapters);
        end_survey(all);
        return wf_fail_memory();
    }
    all->count = count;
    for (size_t i = 0; i < all->count; i++) {
        all->candidates[i].adapter = adapters[i];
        wf_wgpu_describe_adapter(adapters[i], &all->candidates[i].description);
    }
    free(adapters);
    return WEFT_OK;
}

/* Lower is better. */
static int rank_of(const weft_device_info *info, weft_power power) {
    enum {
        WANTED,
        OTHER_GPU,
        UNKNOWN,
        CPU,
        UNUSABLE
    };
    if (info->unusable)
        return UNUSABLE;
    if (info->kind == WEFT_DEVICE_CPU)
        return CPU;
    if (info->kind == WEFT_DEVICE_UNKNOWN)
        return UNKNOWN;
    return (info->kind == WEFT_DEVICE_INTEGRATED) == (power == WEFT_LOW_POWER) ? WANTED : OTHER_GPU;
}

/* The best adapter that has not been given yet. */
static candidate *take_next(survey *all, weft_power power) {
    candidate *best = NULL;
    for (size_t i = 0; i < all->count; i++) {
        candidate *next = &all->candidates[i];
        if (!next->taken && (!best || rank_of(&next->description.info, power) <
                                          rank_of(&best->description.info, power)))
            best = next;
    }
    if (best)
        best->taken = true;
    return best;
}

weft_status weft_list_adapters(void (*visit)(const weft_device_info *info, void *user),
                               void *user) {
    WF_REQUIRE(visit);
    survey all;
    WF_TRY(begin_survey(&all));
    for (const candidate *next; (next = take_next(&all, WEFT_HIGH_PERFORMANCE));)
        visit(&next->description.info, user);
    end_survey(&all);
    return WEFT_OK;
}

static bool contains_in_any_case(const char *text, const char *part) {
    for (; *text; text++) {
        size_t i = 0;
        while (part[i] && tolower((unsigned char)text[i]) == tolower((unsigned char)part[i]))
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

static bool is_named(const weft_device_info *info, const char *name) {
    /* Mesa's CPU driver is known as lavapipe, but calls its adapter llvmpipe. */
    return contains_in_any_case(info->name, name) ||
           (strstr(info->name, "llvmpipe") && contains_in_any_case("lavapipe", name));
}

static weft_status fail_no_adapter(const survey *all, const char *name) {
    if (all->count == 0)
        return wf_fail(WEFT_ERROR_NO_DEVICE,
                       "no WebGPU adapter was found: install a GPU driver, or Mesa's lavapipe %d "
                       "or later to run on the CPU",
                       FIRST_GOOD_LAVAPIPE);
    wf_text found = {0};
    for (size_t i = 0; i < all->count; i++) {
        const weft_device_info *info = &all->candidates[i].description.info;
        wf_text_printf(&found, "%s%s", i > 0 ? "; " : "", info->name);
        if (info->unusable)
            wf_text_printf(&found, " (refused: %s)", info->unusable);
    }
    if (name)
        wf_set_error("no usable adapter is named \"%s\"; found: %s", name, wf_text_string(&found));
    else
        wf_set_error("no adapter is usable; found: %s", wf_text_string(&found));
    wf_text_free(&found);
    return WEFT_ERROR_NO_DEVICE;
}

static const candidate *choose(survey *all, weft_device_options options) {
    const candidate *first = NULL;
    unsigned equals = 0;
    for (const candidate *next; (next = take_next(all, options.power));) {
        if (options.name && !is_named(&next->description.info, options.name))
            continue;
        first = first ? first : next;
        if (rank_of(&next->description.info, options.power) !=
            rank_of(&first->description.info, options.power))
            break;
        if (equals++ == options.turn)
            return next;
    }
    if (equals == 0)
        return NULL;
    for (size_t i = 0; i < all->count; i++)
        all->candidates[i].taken = false;
    options.turn %= equals;
    return choose(all, options);
}

weft_status wf_wgpu_choose_adapter(const weft_device_options *options, WGPUInstance *instance,
                                   WGPUAdapter *adapter) {
    survey all;
    WF_TRY(begin_survey(&all));
    const candidate *chosen = choose(&all, *options);
    weft_status status = WEFT_OK;
    if (chosen && !chosen->description.info.unusable) {
        wgpuAdapterAddRef(chosen->adapter);
        wgpuInstanceAddRef(all.instance);
        *adapter = chosen->adapter;
        *instance = all.instance;
    } else {
        status = fail_no_adapter(&all, options->name);
    }
    end_survey(&all);
    return status;
}

/* The cache of pipelines, keyed by source, and the checks before binding buffers to one. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device/device.h"
#include "device/process_limits.h"

enum {
    FEW_PIPELINES = 4 /* are compiled between two checks of the memory that is left */
};

typedef struct wf_cached_pipeline {
    struct wf_cached_pipeline *next;
    wf_shader shader;
    wf_pipeline *pipeline; /* NULL until it has compiled */
    bool queued;
    int64_t holders;
    uint64_t idle_since;
    char text[]; /* the shader's source and entry point */
} cached;

static bool same_shader(const wf_shader *a, const wf_shader *b) {
    return a->binding_count == b->binding_count && a->trusted == b->trusted &&
           memcmp(a->access, b->access, (size_t)a->binding_count * sizeof *a->access) == 0 &&
           strcmp(a->entry_point, b->entry_point) == 0 && strcmp(a->wgsl, b->wgsl) == 0;
}

/* The link to the shader's entry, or the empty one at the end of its bucket. Sources seldom have
 * the same length, and measuring one takes a fraction of the time that hashing it would. */
static cached **find(wf_pipeline_cache *cache, const wf_shader *shader) {
    cached **link = &cache->buckets[strlen(shader->wgsl) % WF_PIPELINE_BUCKETS];
    while (*link && !same_shader(&(*link)->shader, shader))
        link = &(*link)->next;
    return link;
}

static cached *create_entry(const wf_shader *shader) {
    size_t source_size = strlen(shader->wgsl) + 1;
    size_t name_size = strlen(shader->entry_point) + 1;
    cached *entry = calloc(1, sizeof *entry + source_size + name_size);
    if (!entry)
        return NULL;
    entry->shader = *shader;
    entry->shader.name = NULL;
    entry->shader.wgsl = memcpy(entry->text, shader->wgsl, source_size);
    entry->shader.entry_point = memcpy(entry->text + source_size, shader->entry_point, name_size);
    return entry;
}

static void remove_entry(weft_device *device, cached **link) {
    cached *entry = *link;
    *link = entry->next;
    if (entry->pipeline)
        wf_backend_release_pipeline(device->backend, entry->pipeline);
    free(entry);
}

/* NULL if there is no memory. */
static cached *hold(wf_pipeline_cache *cache, const wf_shader *shader) {
    cached **link = find(cache, shader);
    if (*link)
        cache->idle -= (*link)->holders == 0;
    else
        *link = create_entry(shader);
    if (*link)
        (*link)->holders++;
    return *link;
}

static void remove_longest_idle(weft_device *device) {
    wf_pipeline_cache *cache = &device->pipelines;
    cached **oldest = NULL;
    for (int i = 0; i < WF_PIPELINE_BUCKETS; i++)
        for (cached **link = &cache->buckets[i]; *link; link = &(*link)->next)
            if ((*link)->holders == 0 && (!oldest || (*link)->idle_since < (*oldest)->idle_since))
                oldest = link;
    if (oldest)
        remove_entry(device, oldest);
}

void wf_device_let_go(weft_device *device, const wf_shader *shaders, int count) {
    wf_pipeline_cache *cache = &device->pipelines;
    for (int i = 0; i < count && !device->target.is_host; i++) {
        cached **link = find(cache, &shaders[i]);
        if (!*link || --(*link)->holders > 0)
            continue;
        (*link)->idle_since = cache->clock++;
        if ((*link)->pipeline)
            cache->idle++;
        else
            remove_entry(device, link);
    }
    for (; cache->idle > cache->most_idle; cache->idle--)
        remove_longest_idle(device);
}

/* Compiles each distinct shader whose entry has no pipeline. */
static weft_status compile_missing(weft_device *device, const wf_shader *shaders, cached **entries,
                                   int count, wf_arena *scratch) {
    wf_shader *batch = WF_NEW(scratch, wf_shader, count);
    cached **owners = WF_NEW(scratch, cached *, count);
    wf_pipeline **compiled = WF_NEW(scratch, wf_pipeline *, count);
    if (scratch->failed)
        return wf_fail_memory();
    int missing = 0;
    for (int i = 0; i < count; i++) {
        if (entries[i]->pipeline || entries[i]->queued)
            continue;
        entries[i]->queued = true;
        owners[missing] = entries[i];
        batch[missing++] = shaders[i];
        if (device->options.on_kernel)
            device->options.on_kernel(shaders[i].name, shaders[i].wgsl, device->options.user);
    }
    weft_status status = WEFT_OK;
    const int at_once = wf_address_space_is_limited() ? FEW_PIPELINES : missing;
    int done = 0;
    while (done < missing && status == WEFT_OK) {
        int size = missing - done < at_once ? missing - done : at_once;
        status = wf_check_address_space(0, "compiling kernels");
        if (status == WEFT_OK)
            status = wf_backend_compile(device->backend, batch + done, size, compiled + done);
        done += status == WEFT_OK ? size : 0;
    }
    for (int i = 0; i < missing; i++) {
        owners[i]->queued = false;
        owners[i]->pipeline = i < done ? compiled[i] : NULL;
    }
    device->usage.pipelines += done;
    return status;
}

static weft_status refuse_wgsl(const char *what) {
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "%s needs WGSL, which the backend cpu does not run; set WEFT_DEVICE=" WF_ANY_WGSL
                   ", and with no GPU install " WF_GET_LAVAPIPE,
                   what);
}

static weft_status take_host_kernels(const wf_shader *shaders, int count, wf_pipeline **pipelines) {
    for (int i = 0; i < count; i++) {
        if (!shaders[i].on_host)
            return refuse_wgsl(shaders[i].name);
        pipelines[i] = (wf_pipeline *)shaders[i].on_host;
    }
    return WEFT_OK;
}

weft_status wf_device_pipelines(weft_device *device, const wf_shader *shaders, int count,
                                wf_pipeline **pipelines) {
    if (device->target.is_host)
        return take_host_kernels(shaders, count, pipelines);
    wf_arena scratch = {0};
    cached **entries = WF_NEW(&scratch, cached *, count);
    int held = 0;
    while (entries && held < count && (entries[held] = hold(&device->pipelines, &shaders[held])))
        held++;
    weft_status status = entries && held == count
                             ? compile_missing(device, shaders, entries, count, &scratch)
                             : wf_fail_memory();
    if (status != WEFT_OK)
        wf_device_let_go(device, shaders, held);
    for (int i = 0; i < count && status == WEFT_OK; i++)
        pipelines[i] = entries[i]->pipeline;
    wf_arena_free(&scratch);
    return status;
}

void wf_device_release_pipelines(weft_device *device) {
    for (int i = 0; i < WF_PIPELINE_BUCKETS; i++)
        while (device->pipelines.buckets[i])
            remove_entry(device, &device->pipelines.buckets[i]);
}

static weft_status check_range(const weft_device *device, const wf_shader *shader,
                               const wf_range *ranges, int index) {
    const wf_range *range = &ranges[index];
    bool uniform = shader->access[index] == WF_UNIFORM;
    uint64_t limit = uniform ? WF_MAX_UNIFORM_BYTES : device->info.max_binding_bytes;
    if (range->buffer->device != device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: a buffer belongs to another device", shader->name);
    /* wgpu-native aborts on an empty binding. */
    if (range->size == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: binding %d is empty", shader->name, index);
    if (range->size > limit)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "%s: a binding of %" PRIu64 " bytes is past the device's limit "
                       "max%sBufferBindingSize, %" PRIu64,
                       shader->name, range->size, uniform ? "Uniform" : "Storage", limit);
    /* wgpu-native lets some of these through, but the standard and Dawn do not. */
    bool may_share = device->target.is_vulkan && shader->trusted;
    for (int i = 0; i < index; i++) {
        int writers =
            (shader->access[i] == WF_READ_WRITE) + (shader->access[index] == WF_READ_WRITE);
        bool overlap = ranges[i].offset < range->offset + range->size &&
                       range->offset < ranges[i].offset + ranges[i].size;
        if (ranges[i].buffer->handle == range->buffer->handle &&
            ((writers == 1 && !may_share) || (writers > 0 && overlap)))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "%s: bindings %d and %d share a buffer that the kernel writes",
                           shader->name, i, index);
    }
    return WEFT_OK;
}

weft_status wf_device_bind(weft_device *device, const wf_shader *shader, wf_pipeline *pipeline,
                           const wf_range *ranges, wf_bind_group **group) {
    wf_backend_range checked[WF_MAX_BINDINGS];
    for (int i = 0; i < shader->binding_count; i++) {
        WF_TRY(check_range(device, shader, ranges, i));
        checked[i] = (wf_backend_range){ranges[i].buffer->handle, ranges[i].offset, ranges[i].size};
    }
    return wf_backend_bind(device->backend, pipeline, checked, shader->binding_count, group);
}

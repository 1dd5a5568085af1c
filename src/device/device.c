#include "device/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/process_limits.h"

enum {
    MOST_THREADS = 1024
};

/* Display drivers reset a GPU after about two seconds. Each bound is well under one second for a
 * slow device of its class. */
static const double most_work_in_a_submit[] = {
    [WF_CLASS_PORTABLE] = 1e11,
    [WF_CLASS_DISCRETE] = 2e12,
    [WF_CLASS_CPU] = 1e18,
};

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static bool is_set(const char *name) {
    const char *value = setting(name);
    return value && strcmp(value, "0") != 0;
}

static bool wants_baseline(const weft_device_options *options) {
    return options->baseline || is_set("WEFT_BASELINE");
}

/* Gives 0 if the variable is not set. */
static weft_status read_count(const char *name, int64_t most, int64_t *count) {
    const char *text = setting(name);
    char *end;
    *count = text ? strtoll(text, &end, 10) : 0;
    if (text && (*end != '\0' || *count <= 0 || *count > most))
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s must be a positive whole number, not \"%s\"", name,
                       text);
    return WEFT_OK;
}

static weft_status choose_threads(int *threads) {
    int64_t count = *threads;
    if (count == 0)
        WF_TRY(read_count("WEFT_THREADS", INT64_MAX, &count));
    if (count < 0 || count > MOST_THREADS)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a device takes 1 to %d threads, not %" PRId64,
                       MOST_THREADS, count);
    *threads = (int)count;
    return WEFT_OK;
}

static weft_status choose_budget(const weft_device *device, uint64_t wanted, uint64_t *budget) {
    int64_t mebibytes = 0;
    if (wanted == 0)
        WF_TRY(read_count("WEFT_MEMORY_MIB", INT64_MAX / WF_MIB, &mebibytes));
    if (wanted > 0) {
        *budget = wanted;
    } else if (mebibytes > 0) {
        *budget = (uint64_t)(mebibytes * WF_MIB);
    } else {
        /* A CPU adapter never reports that it is out of memory; it crashes. */
        *budget = device->info.kind == WEFT_DEVICE_CPU ? wf_backend_host_memory() / 2 : UINT64_MAX;
    }
    return WEFT_OK;
}

void wf_device_adopt(weft_device *device, wf_backend *backend) {
    if (device->backend)
        wf_backend_close(device->backend);
    device->backend = backend;
    device->info = *wf_backend_info(backend);
    bool baseline = wants_baseline(&device->options) && device->info.backend_id != WEFT_BACKEND_CPU;
    if (baseline)
        wf_keep_to_baseline(&device->info);
    device->target = wf_target_of(baseline ? NULL : &device->info);
    device->target.tile_choices = &device->tile_choices;
}

weft_status wf_device_create(wf_backend *backend, const weft_device_options *options,
                             weft_device **result) {
    weft_device *device = calloc(1, sizeof *device);
    if (!device) {
        wf_backend_close(backend);
        return wf_fail_memory();
    }
    if (options)
        device->options = *options;
    device->options.name = NULL;
    device->pipelines.most_idle = WF_MOST_IDLE_PIPELINES;
    wf_device_adopt(device, backend);
    weft_status status =
        choose_budget(device, device->options.memory_budget, &device->usage.budget);
    if (status != WEFT_OK) {
        weft_device_close(device);
        return status;
    }
    *result = device;
    return WEFT_OK;
}

static weft_status choose_backend(weft_backend *backend) {
    if (!weft_backend_name(*backend))
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_device_open: there is no backend %d", *backend);
    const char *wanted = setting("WEFT_BACKEND");
    if (*backend != WEFT_BACKEND_DEFAULT || !wanted)
        return WEFT_OK;
    for (const char *name; (name = weft_backend_name(*backend)); ++*backend)
        if (strcmp(name, wanted) == 0)
            return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "WEFT_BACKEND must be vulkan, webgpu or cpu, not \"%s\"",
                   wanted);
}

weft_status weft_device_open(const weft_device_options *options, weft_device **device) {
    WF_REQUIRE(device);
    *device = NULL;
    weft_device_options given = options ? *options : (weft_device_options){0};
    const char *name = given.name && given.name[0] ? given.name : setting("WEFT_DEVICE");
    if (name && (strcmp(name, "low-power") == 0 || strcmp(name, "high-performance") == 0)) {
        given.power = strcmp(name, "low-power") == 0 ? WEFT_LOW_POWER : WEFT_HIGH_PERFORMANCE;
        name = NULL;
    }
    given.name = name;
    given.baseline = wants_baseline(&given);
    given.unchecked = given.unchecked || is_set("WEFT_UNCHECKED");
    WF_TRY(choose_backend(&given.backend));
    if (given.backend == WEFT_BACKEND_CPU && name && strcmp(name, WF_ANY_WGSL) == 0)
        given.name = NULL;
    WF_TRY(choose_threads(&given.threads));
    if (given.backend != WEFT_BACKEND_CPU)
        WF_TRY(wf_check_room_for_drivers());
    wf_backend *backend;
    WF_TRY(wf_backend_open(&given, &backend));
    return wf_device_create(backend, &given, device);
}

void weft_device_close(weft_device *device) {
    if (!device)
        return;
    weft_buffer_destroy(device->uniforms.buffer);
    free(device->uniforms.copy);
    wf_arena_free(&device->tile_choices.arena);
    wf_device_release_pipelines(device);
    wf_backend_close(device->backend);
    free(device);
}

const weft_device_info *weft_device_describe(const weft_device *device) {
    return device ? &device->info : NULL;
}

weft_device_usage weft_device_get_usage(const weft_device *device) {
    return device ? device->usage : (weft_device_usage){0};
}

weft_status weft_device_wait(weft_device *device) {
    WF_REQUIRE(device);
    bool idle;
    return wf_backend_wait(device->backend, true, &idle);
}

weft_status weft_device_poll(weft_device *device, bool *idle) {
    WF_REQUIRE(device);
    WF_REQUIRE(idle);
    return wf_backend_wait(device->backend, false, idle);
}

weft_status weft_device_poll_fetch(weft_device *device, const void *data, size_t size,
                                   bool *arrived) {
    WF_REQUIRE(device);
    WF_REQUIRE(arrived);
    *arrived = false;
    bool idle;
    WF_TRY(weft_device_poll(device, &idle));
    *arrived = !wf_backend_is_reading(device->backend, data, size);
    return WEFT_OK;
}

weft_status wf_device_submit(weft_device *device, const wf_dispatch *dispatches, int count) {
    if (wf_imitates_a_gpu(&device->info)) /* which compiles a kernel when it first runs */
        WF_TRY(wf_check_address_space(0, "running kernels"));
    const double bound = most_work_in_a_submit[device->target.device_class];
    for (int first = 0; first < count;) {
        int end = first + 1;
        for (double work = dispatches[first].work;
             end < count && work + dispatches[end].work <= bound; end++)
            work += dispatches[end].work;
        WF_TRY(wf_backend_submit(device->backend, dispatches + first, end - first));
        first = end;
    }
    return WEFT_OK;
}

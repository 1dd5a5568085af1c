/* What is particular to wgpu-native, versions 27 and 29. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"

enum {
    MOST_THREADS = 8, /* a tuned matmul takes a driver 100 to 200 ms */
    /* One thread copies about 6 GB/s into staging memory, and more than four gain nothing. */
    MOST_WRITERS = 4,
    LEAST_WRITER_BYTES = 2 * 1024 * 1024
};

const wf_feature_name wf_feature_names[WF_FEATURE_COUNT] = {
    {WEFT_FEATURE_SUBGROUPS, (WGPUFeatureName)WGPUNativeFeature_Subgroup},
    {WEFT_FEATURE_F16, WGPUFeatureName_ShaderF16},
    {WEFT_FEATURE_F64, (WGPUFeatureName)WGPUNativeFeature_ShaderF64},
    {WEFT_FEATURE_TIMESTAMPS, WGPUFeatureName_TimestampQuery},
};

WGPUInstance wf_wgpu_create_instance(void) {
    /* Past this share of a GPU's memory a new buffer is an error. Otherwise it would land in host
     * memory, and everything would be slow with no word of why. */
    static const uint8_t most_percent_of_memory = 99;
    /* OpenGL adapters repeat the others, with fewer features. */
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels,
                                 .budgetForDeviceCreation = &most_percent_of_memory};
    return wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
}

WGPUAdapter *wf_wgpu_find_adapters(WGPUInstance instance, size_t *count) {
    WGPUAdapter *adapters =
        calloc(wgpuInstanceEnumerateAdapters(instance, NULL, NULL) + 1, sizeof(WGPUAdapter));
    *count = adapters ? wgpuInstanceEnumerateAdapters(instance, NULL, adapters) : 0;
    return adapters;
}

void wf_wgpu_describe_extras(WGPUAdapter adapter, weft_device_info *info) {
    (void)adapter;
#ifdef WF_WGPU_29
    info->library = "wgpu-native 29";
    info->unchecked = true;
#else
    info->library = "wgpu-native 27";
#endif
}

void wf_wgpu_request_device(wf_backend *backend, WGPUAdapter adapter,
                            WGPUDeviceDescriptor descriptor, bool unchecked,
                            WGPURequestDeviceCallbackInfo callback) {
    (void)backend;
    (void)unchecked;
    wgpuAdapterRequestDevice(adapter, &descriptor, callback);
}

void wf_wgpu_attach(wf_backend *backend) {
    (void)backend;
}

void wf_wgpu_detach(wf_backend *backend) {
    (void)backend;
}

/* Its error scopes answer at once, and wgpuInstanceWaitAny would abort. */
void wf_wgpu_await(wf_backend *backend, WGPUFuture future) {
    (void)backend;
    (void)future;
}

bool wf_wgpu_poll(wf_backend *backend, bool block) {
    return wgpuDevicePoll(backend->device, block, NULL);
}

/* A write reports a loss to the open scopes, even one of no bytes. */
void wf_wgpu_touch(wf_backend *backend) {
    const uint32_t nothing = 0;
    wgpuQueueWriteBuffer(backend->queue, backend->staging, 0, &nothing, 0);
}

double wf_wgpu_nanoseconds_per_tick(const wf_backend *backend) {
    return wgpuQueueGetTimestampPeriod(backend->queue);
}

weft_status wf_wgpu_create_module(wf_backend *backend, const wf_shader *shader,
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
    WGPUShaderModuleDescriptor descriptor = {.nextInChain = &wgsl.chain,
                                             .label = wf_string_view(shader->name)};
#ifdef WF_WGPU_29
    if (shader->trusted)
        *module = wgpuDeviceCreateShaderModuleTrusted(backend->device, &descriptor,
                                                      WGPUShaderRuntimeChecks_None);
    else
#endif
        *module = wgpuDeviceCreateShaderModule(backend->device, &descriptor);
    free(source);
    return WEFT_OK;
}

/* Runs `work` on up to `count` threads, this one among them, and waits for all. Error scopes belong
 * to the device, so the caller's catch the first error of any thread. */
static void side_by_side(void *(*work)(void *), void *argument, int64_t count) {
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < wf_min(count, MOST_THREADS) - 1 &&
           pthread_create(&threads[started], NULL, work, argument) == 0)
        started++;
    work(argument);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}

typedef struct upload {
    WGPUQueue queue;
    wf_backend_range to;
    const char *data;
    int64_t share; /* in bytes */
    atomic_int next;
} upload;

static void *write_share(void *argument) {
    upload *work = argument;
    int64_t size = (int64_t)work->to.size;
    for (int64_t at; (at = atomic_fetch_add(&work->next, 1) * work->share) < size;)
        wgpuQueueWriteBuffer(work->queue, work->to.buffer, work->to.offset + (uint64_t)at,
                             work->data + at, (size_t)wf_min(work->share, size - at));
    return NULL;
}

void wf_wgpu_write(wf_backend *backend, wf_backend_range to, const void *data) {
    int64_t writers = wf_max(wf_min((int64_t)to.size / LEAST_WRITER_BYTES, MOST_WRITERS), 1);
    int64_t share = wf_round_up(wf_ceil_div((int64_t)to.size, writers), WF_BINDING_ALIGNMENT);
    side_by_side(write_share, &(upload){backend->queue, to, data, share}, writers);
}

typedef struct batch {
    WGPUDevice device;
    const WGPUComputePipelineDescriptor *descriptors;
    wf_pipeline **pipelines;
    int count;
    atomic_int next;
} batch;

static void *compile_share(void *argument) {
    batch *work = argument;
    for (int i; (i = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->pipelines[i]->pipeline =
            wgpuDeviceCreateComputePipeline(work->device, &work->descriptors[i]);
    return NULL;
}

weft_status wf_wgpu_create_pipelines(wf_backend *backend,
                                     const WGPUComputePipelineDescriptor *descriptors, int count,
                                     wf_pipeline **pipelines) {
    side_by_side(compile_share, &(batch){backend->device, descriptors, pipelines, count}, count);
    return WEFT_OK;
}

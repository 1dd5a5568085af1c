/* The CPU backend's side of backend.h. A buffer is host memory, a pipeline is a wf_host_kernel, and
 * all work is done by the time that its call returns. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "base/size.h"
#include "device/cpu/host.h"
#include "device/float_mode.h"
#include "device/table.h"

#define NANOSECOND 1e-9

/* Natively no tensor is cut into pieces. */
#define MOST_BYTES (SIZE_MAX > UINT32_MAX ? 1024 * (uint64_t)WF_GIB : INT32_MAX)

typedef struct host {
    wf_description description;
    wf_pool *pool;
} host;

/* The processor's own name for itself. */
static void name_processor(char text[WF_LABEL_SIZE]) {
#if defined(__x86_64__)
    const unsigned first_leaf = 0x80000002;
    unsigned words[4][4] = {0};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(first_leaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
    const char *name = (const char *)words;
    name += strspn(name, " ");
#elif defined(__wasm__)
    const char *name = "WebAssembly";
#else
    const char *name = "the host's processor";
#endif
    snprintf(text, WF_LABEL_SIZE, "%s", name);
}

static void describe(wf_description *self) {
    name_processor(self->driver);
    self->info = (weft_device_info){.name = "CPU",
                                    .driver = self->driver,
                                    .backend = "native code",
                                    .kind = WEFT_DEVICE_CPU,
                                    .features = WEFT_FEATURE_F64 | WEFT_FEATURE_TIMESTAMPS,
                                    .max_buffer_bytes = MOST_BYTES,
                                    .max_binding_bytes = MOST_BYTES,
                                    .max_storage_buffers = WF_MAX_BINDINGS - 1,
                                    .library = "Weft",
                                    .backend_id = WEFT_BACKEND_CPU};
}

static weft_status survey(wf_survey *found) {
    found->adapters = calloc(1, sizeof *found->adapters);
    if (!found->adapters)
        return wf_fail_memory();
    found->count = 1;
    describe(&found->adapters->description);
    return WEFT_OK;
}

static void end_survey(wf_survey *found) {
    free(found->adapters);
}

static weft_status open_cpu(wf_survey *found, const wf_adapter *adapter,
                            const weft_device_options *options, void **self) {
    (void)found, (void)adapter;
    host *cpu = calloc(1, sizeof *cpu);
    if (cpu)
        cpu->pool = wf_pool_create(options->threads > 0 ? options->threads : wf_usable_cores(),
                                   WF_HOST_SCRATCH);
    if (!cpu || !cpu->pool) {
        free(cpu);
        return wf_fail_memory();
    }
    describe(&cpu->description);
    *self = cpu;
    return WEFT_OK;
}

static void close_cpu(void *self) {
    wf_pool_destroy(((host *)self)->pool);
    free(self);
}

static const weft_device_info *info(const void *self) {
    return &((const host *)self)->description.info;
}

wf_pool *wf_host_pool_of(const wf_backend *backend) {
    return ((const host *)backend->self)->pool;
}

/* ---- Buffers ---- */

/* A handle is what calloc gave, which clears a large block for nothing. The bytes start at the next
 * line of the cache. */
void *wf_host_memory_of(wf_backend_range range) {
    return (char *)range.buffer + -(uintptr_t)range.buffer % WF_CACHE_LINE + range.offset;
}

/* Huge pages are quicker to fill and to walk through. The system is free to refuse them. */
static void ask_for_huge_pages(char *bytes, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t page = 2 * WF_MIB, skipped = -(uintptr_t)bytes % page;
    if (size >= skipped + page)
        (void)madvise(bytes + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
#else
    (void)bytes, (void)size;
#endif
}

static weft_status create_buffer(void *self, uint64_t size, wf_backend_buffer **buffer) {
    (void)self;
    *buffer = calloc((size_t)size + WF_CACHE_LINE, 1);
    if (!*buffer)
        return wf_fail(WEFT_ERROR_MEMORY, "cannot create a buffer of %.1f MiB: out of memory",
                       (double)size / (double)WF_MIB);
    ask_for_huge_pages((char *)*buffer, (size_t)size);
    return WEFT_OK;
}

static void release_buffer(void *self, wf_backend_buffer *buffer) {
    (void)self;
    free(buffer);
}

static weft_status write_range(void *self, wf_backend_range to, const void *data) {
    (void)self;
    memcpy(wf_host_memory_of(to), data, (size_t)to.size);
    return WEFT_OK;
}

static weft_status copy_range(void *self, wf_backend_range to, wf_backend_range from) {
    return write_range(self, to, wf_host_memory_of(from));
}

static weft_status read_range(void *self, wf_backend_range from, void *data) {
    (void)self;
    memcpy(data, wf_host_memory_of(from), (size_t)from.size);
    return WEFT_OK;
}

/* ---- Kernels ---- */

/* A bind group is the address of each binding. */
static weft_status bind_ranges(void *self, wf_pipeline *pipeline, const wf_backend_range *ranges,
                               int count, wf_bind_group **group) {
    (void)self, (void)pipeline;
    void **addresses = (void **)calloc((size_t)count, sizeof *addresses);
    if (!addresses)
        return wf_fail_memory();
    for (int i = 0; i < count; i++)
        addresses[i] = wf_host_memory_of(ranges[i]);
    *group = (wf_bind_group *)addresses;
    return WEFT_OK;
}

static void release_bind_group(void *self, wf_bind_group *group) {
    (void)self;
    free(group);
}

static weft_status submit(void *self, const wf_dispatch *dispatches, int count) {
    const unsigned callers_mode = wf_float_mode();
    wf_set_float_mode(WF_FLOATS_AS_ON_A_GPU);
    for (int i = 0; i < count; i++) {
        const wf_host_kernel *kernel = (const wf_host_kernel *)dispatches[i].pipeline;
        kernel->run(kernel, (void *const *)dispatches[i].bind_group, ((host *)self)->pool);
    }
    wf_set_float_mode(callers_mode);
    return WEFT_OK;
}

static weft_status time_each(void *self, const wf_dispatch *dispatches, int count,
                             double *seconds) {
    for (int i = 0; i < count; i++) {
        struct timespec start, end;
        (void)timespec_get(&start, TIME_UTC);
        WF_TRY(submit(self, &dispatches[i], 1));
        (void)timespec_get(&end, TIME_UTC);
        seconds[i] = (double)(end.tv_sec - start.tv_sec) +
                     (double)(end.tv_nsec - start.tv_nsec) * NANOSECOND;
    }
    return WEFT_OK;
}

static weft_status wait_for_nothing(void *self, bool block, bool *idle) {
    (void)self, (void)block;
    *idle = true;
    return WEFT_OK;
}

static bool is_reading(const void *self, const void *data, size_t size) {
    (void)self, (void)data, (void)size;
    return false;
}

/* It compiles nothing: wf_device_pipelines takes each shader's wf_host_kernel as it is. */
const wf_backend_table wf_cpu_table = {
    .survey = survey,
    .end_survey = end_survey,
    .open = open_cpu,
    .info = info,
    .close = close_cpu,
    .create_buffer = create_buffer,
    .release_buffer = release_buffer,
    .write = write_range,
    .copy = copy_range,
    .read = read_range,
    .bind = bind_ranges,
    .release_bind_group = release_bind_group,
    .submit = submit,
    .time = time_each,
    .wait = wait_for_nothing,
    .is_reading = is_reading,
};

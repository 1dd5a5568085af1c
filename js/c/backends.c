/* The package's two backends: WebGPU, which src/gpu/backend.ts implements, and the CPU's. */
#include "device/forks.h"
#include "device/table.h"

/* The imports. wf_webgpu_open leaves `found` false where the CPU is to stand in. */
weft_status wf_webgpu_open(const weft_device_options *options, bool *found);
weft_status wf_take_turns(void);

#define IMPORT(name) __typeof__(*wf_cpu_table.name) wf_webgpu_##name;
#define ENTRY(name) .name = wf_webgpu_##name,
/* clang-format off */
#define EACH_FUNCTION(X)                                                                           \
    X(info) X(close) X(create_buffer) X(release_buffer) X(write) X(copy) X(read) X(compile)        \
    X(release_pipeline) X(bind) X(release_bind_group) X(submit) X(time) X(wait) X(is_reading)
/* clang-format on */

EACH_FUNCTION(IMPORT)

const wf_backend_table wf_webgpu_table = {EACH_FUNCTION(ENTRY)};

/* The CPU has nothing to wait for, but a request to stop arrives only while C waits. */
static weft_status wait_on_cpu(void *self, bool block, bool *idle) {
    WF_TRY(wf_take_turns());
    return wf_cpu_table.wait(self, block, idle);
}

weft_status wf_backend_open(const weft_device_options *options, wf_backend **result) {
    static wf_backend_table cpu;
    bool found = false;
    if (options->backend != WEFT_BACKEND_CPU)
        WF_TRY(wf_webgpu_open(options, &found));
    if (found)
        return wf_backend_create(&wf_webgpu_table, NULL, result);
    cpu = wf_cpu_table;
    cpu.wait = wait_on_cpu;
    void *self;
    WF_TRY(cpu.open(NULL, NULL, options, &self));
    return wf_backend_create(&cpu, self, result);
}

uint64_t wf_backend_host_memory(void) {
    return UINT64_MAX;
}

/* WebAssembly cannot fork. */
unsigned wf_fork_count(void) {
    return 0;
}

void wf_note_device_opened(void) {
}

void wf_note_device_closed(void) {
}

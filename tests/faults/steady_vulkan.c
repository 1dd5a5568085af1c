/* A sweep needs each run to allocate as the last did, and must not take long over it. The linker
 * sends two functions of the Vulkan backend here. */
#include "device/vulkan/vulkan.h"
#include "faults/blocks.h"
#include "faults/faults.h"
#include "wgsl/wgsl.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(wf_wgsl_compile) __real_wf_wgsl_compile, __wrap_wf_wgsl_compile;
__typeof__(wf_vk_flush) __real_wf_vk_flush, __wrap_wf_vk_flush;

/* The WGSL compiler has a sweep of its own, so here all of it counts as one allocation. */
weft_status __wrap_wf_wgsl_compile(const char *source, const wf_wgsl_options *options,
                                   wf_arena *arena, wf_spirv *module) {
    if (allocation_must_fail())
        return wf_fail_memory();
    pause_faults();
    weft_status status = __real_wf_wgsl_compile(source, options, arena, module);
    resume_faults();
    return status;
}

/* What the backend can use again depends on how far the device has come, so each submit ends at
 * once. */
weft_status __wrap_wf_vk_flush(wf_vulkan *backend) {
    WF_TRY(__real_wf_vk_flush(backend));
    return wf_vk_catch_up(backend, WF_VK_COMPUTE, backend->queues[WF_VK_COMPUTE].submitted);
}
/* NOLINTEND(bugprone-reserved-identifier) */

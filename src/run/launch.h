/* Running kernels with no graph and no plan. */
#ifndef WF_RUN_LAUNCH_H
#define WF_RUN_LAUNCH_H

#include "kernels/kernel.h"

/* Queues the kernels in order. A launch's buffers are indices into `ranges`. */
weft_status wf_launch_now(weft_device *device, const wf_launch *launches, int count,
                          const wf_range *ranges);

/* The same for a caller that kept the pipelines, and so saves looking each up by its source. */
weft_status wf_launch_compiled(weft_device *device, const wf_launch *launches,
                               wf_pipeline *const *pipelines, int count, const wf_range *ranges);

/* The bytes from one launch's uniforms to the next one's, when they share a buffer. */
static inline size_t wf_uniform_stride(const wf_launch *launch) {
    return (size_t)wf_round_up((int64_t)launch->uniform_bytes, WF_BINDING_ALIGNMENT);
}

/* Runs the kernels, waits, and gives the device's time for each. It needs timestamps. */
weft_status wf_launch_timed(weft_device *device, const wf_launch *launches, int count,
                            const wf_range *ranges, double *seconds);

#endif

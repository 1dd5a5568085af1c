/* Running kernels with no graph and no plan. */
#ifndef WF_RUNTIME_LAUNCH_H
#define WF_RUNTIME_LAUNCH_H

#include "kernels/kernel.h"

/* Queues the kernels in order. A launch's buffers are indices into `ranges`. */
weft_status wf_launch_now(weft_device *device, const wf_launch *launches, int count,
                          const wf_range *ranges);

/* The same for a caller that kept the pipelines, and so saves looking each up by its source. */
weft_status wf_launch_compiled(weft_device *device, const wf_launch *launches,
                               wf_pipeline *const *pipelines, int count, const wf_range *ranges);

/* Appends a launch's uniforms to the bytes of a buffer that several share, and gives their offset.
 */
uint64_t wf_append_uniforms(wf_text *bytes, const wf_launch *launch);

/* Runs the kernels, waits, and gives the device's time for each. It needs timestamps. */
weft_status wf_launch_timed(weft_device *device, const wf_launch *launches, int count,
                            const wf_range *ranges, double *seconds);

#endif

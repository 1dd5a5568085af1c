/* What the kernels around the networks share. Each has one thread for each item that it writes. */
#ifndef WF_OCR_STAGE_H
#define WF_OCR_STAGE_H

#include "kernels/kernel.h"

/* Makes sure that `*buffer` has `size` bytes or more. What it held may be lost. */
weft_status wf_stage_reserve(weft_device *device, int64_t size, weft_buffer **buffer);

/* Binds buffer number `buffer`, an array of `type`, as $name. */
void wf_stage_bind(wf_kernel *kernel, const char *name, int buffer, const char *type,
                   wf_access access);

/* Declares `bilinear(vec2f) -> vec3f` over the function `source`, from vec2i to vec3f. Both give
 * levels from 0 to 255. The centre of the first pixel is at (0.5, 0.5). */
void wf_stage_declare_bilinear(wf_kernel *kernel, const char *source);

/* Ends the kernel with a main() that runs `body` for each `item` below `count`, queues it, and
 * frees it. `buffers` are in the order of their numbers. */
weft_status wf_stage_run(weft_device *device, wf_kernel *kernel, const char *name, int64_t count,
                         const char *body, weft_buffer *const *buffers);

#endif

/* What the kernels around the networks share. Each has one thread for each item that it writes, and
 * a twin in C for the CPU backend. */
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

/* ---- On the CPU backend ---- */

/* Blue, green and red from 0 to 255, and a lane that is not used. */
typedef float wf_color __attribute__((vector_size(16)));
typedef int32_t wf_levels __attribute__((vector_size(16)));

static inline wf_color wf_color_of(wf_levels levels) {
    return __builtin_convertvector(levels, wf_color);
}

/* To the nearest, and a half to the even one, as WGSL rounds. */
static inline wf_levels wf_levels_of(wf_color color) {
    return __builtin_convertvector(color + 0x1p23f - 0x1p23f, wf_levels);
}

/* The first of two pixels that a position lies between, and the weight of the second in 2048ths. */
typedef struct wf_between {
    int at, far;
} wf_between;

static inline wf_between wf_between_of(float position) {
    float centred = position - 0.5f;
    int at = (int)centred - (centred < (float)(int)centred);
    return (wf_between){at, wf_levels_of((wf_color){(centred - (float)at) * 2048})[0]};
}

typedef wf_levels wf_pixel_source(void *image, int x, int y);

/* The twin of `bilinear`. */
static inline wf_color wf_bilinear(wf_pixel_source *source, void *image, float across, float down) {
    const wf_between x = wf_between_of(across), y = wf_between_of(down);
    wf_levels quarters = {2, 2, 2};
    for (int i = 0; i < 2; i++) {
        wf_levels row = (2048 - x.far) * source(image, x.at, y.at + i) +
                        x.far * source(image, x.at + 1, y.at + i);
        quarters += (i == 0 ? 2048 - y.far : y.far) * (row >> 4) >> 16;
    }
    return wf_color_of(quarters >> 2);
}

/* Writes a pixel of a network's input, whose channels are `plane` apart. */
static inline void wf_put_pixel(float *blue, int64_t plane, wf_color color) {
    const wf_color value = color / 127.5f - 1;
    for (int channel = 0; channel < 3; channel++)
        blue[channel * plane] = value[channel];
}

/* Runs the task for each index below `count` on the device's threads. */
static inline weft_status wf_stage_share(weft_device *device, wf_task *task, const void *job,
                                         int64_t count) {
    wf_pool_run(wf_host_pool_of(device->backend), task, (void *)job, count);
    return WEFT_OK;
}

#endif

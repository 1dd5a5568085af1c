/* Plans: what the compiler makes of a graph. Planning needs no device. */
#ifndef WEFT_PLAN_H
#define WEFT_PLAN_H

#include "weft/graph.h"

WEFT_BEGIN_DECLS

typedef struct weft_plan weft_plan;

/* Inputs, outputs and variables are f32 at every precision, and so is every sum. */
typedef enum weft_precision {
    WEFT_PRECISION_F32,
    /* The operands of products, convolutions and attention are stored in 16 bits, and go through
     * tensor cores where the device has them. They are bf16 if those take it. Otherwise they are
     * f16, which ends at 65,504, and a trainer scales its loss. */
    WEFT_PRECISION_MIXED,
    /* The same with weights of 8 bits, for a decoder's generation and evaluation alone. */
    WEFT_PRECISION_INT8,
    /* Mixed, with f16 on every device: three more bits than bf16, and less range. */
    WEFT_PRECISION_MIXED_F16
} weft_precision;

typedef struct weft_compile_options {
    /* By default sizes and scalars reach kernels as uniforms, so the same graph at another size
     * reuses the device's pipelines. This writes them into the WGSL, which runs a little faster
     * and suits a graph whose sizes never change. */
    bool fixed_sizes;
    /* To find a fault: a kernel for each op as it was traced, with nothing folded. */
    bool no_fusion;
    weft_precision precision;
} weft_compile_options;

/* Plans a graph's outputs and writes for `target`; NULL is a device with WebGPU's default limits.
 */
WEFT_API weft_status weft_plan_create(const weft_graph *graph, const weft_device_info *target,
                                      const weft_compile_options *options, weft_plan **plan);
WEFT_API void weft_plan_destroy(weft_plan *plan);

/* One dispatch. */
typedef struct weft_plan_step {
    const char *name; /* the ops that it fuses, and their sizes */
    const char *wgsl;
    uint32_t workgroups[3];
    double operations; /* arithmetic, estimated */
    double bytes;      /* read and written, at the least */
} weft_plan_step;

/* The dispatches, in order. NULL if there is no such one. */
WEFT_API int weft_plan_step_count(const weft_plan *plan);
WEFT_API const weft_plan_step *weft_plan_get_step(const weft_plan *plan, int index);

/* The device bytes of inputs, outputs, constants and intermediates; not of the model. */
WEFT_API uint64_t weft_plan_memory(const weft_plan *plan);

WEFT_END_DECLS

#endif

/* A device as the compiler sees it. */
#ifndef WF_DEVICE_TARGET_H
#define WF_DEVICE_TARGET_H

#include "device/tile_choices.h"
#include "weft/plan.h"

enum {
    WF_WIDEST_SUBGROUP = 64 /* with tensor cores; four of them are a workgroup */
};

/* Which tiles suit a device. */
typedef enum wf_device_class {
    WF_CLASS_PORTABLE, /* any GPU, within the default limits */
    WF_CLASS_DISCRETE,
    WF_CLASS_CPU
} wf_device_class;

/* Of one product on tensor cores: [m, k] times [k, n]. */
typedef struct wf_matrix_shape {
    int m, n, k;
} wf_matrix_shape;

/* All that the compiler knows of a device. */
typedef struct wf_target {
    wf_device_class device_class;
    uint32_t features;
    int64_t max_binding_bytes;
    int max_storage_buffers;
    int max_workgroup_bytes;
    int subgroup_size; /* 0 without tensor cores */
    wf_matrix_shape matrix;
    bool is_host;   /* the CPU backend, whose kernels are those of cpu/ and not WGSL */
    bool is_vulkan; /* so it takes Weft's extensions of WGSL, and overflows f16 to infinity */
    weft_precision precision;            /* of the plan in hand */
    const wf_tile_choices *tile_choices; /* NULL with no device */
} wf_target;

/* Zero limits, and NULL, stand for WebGPU's defaults. */
wf_target wf_target_of(const weft_device_info *info);

/* Has the compiler use the tensor cores that `info` lists, if it has kernels for their shape. */
void wf_target_use_tensor_cores(wf_target *target, const weft_device_info *info);

/* Whether a plan's products go through tensor cores. */
static inline bool wf_uses_tensor_cores(const wf_target *target) {
    return target->precision != WEFT_PRECISION_F32 && target->matrix.k > 0;
}

/* Whether its 16 bits are bf16 and not f16. */
static inline bool wf_uses_bf16(const wf_target *target) {
    return target->precision == WEFT_PRECISION_MIXED && target->matrix.k > 0 &&
           target->features & WEFT_FEATURE_BF16;
}

/* The end of a message to someone who needs WGSL and has no GPU. */
#define WF_GET_LAVAPIPE "Mesa's lavapipe 26 or later (`make lavapipe`, or from the system)"

/* Whether it is a driver that runs shaders on the CPU, as lavapipe does. */
static inline bool wf_imitates_a_gpu(const weft_device_info *info) {
    return info->kind == WEFT_DEVICE_CPU && info->backend_id != WEFT_BACKEND_CPU;
}

/* Leaves a description with WebGPU's default limits and no features. */
void wf_keep_to_baseline(weft_device_info *info);

#endif

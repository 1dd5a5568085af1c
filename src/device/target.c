#include "device/target.h"

#include "base/size.h"
#include "device/backend.h"

/* What WebGPU guarantees. */
static const weft_device_info default_limits = {
    .max_buffer_bytes = 256 * WF_MIB,
    .max_binding_bytes = 128 * WF_MIB,
    .max_storage_buffers = 8,
    .max_workgroup_bytes = 16 * WF_KIB,
    .max_workgroup_threads = 256,
};

static int64_t limit_or_default(uint64_t limit, uint64_t standard, int64_t most) {
    uint64_t chosen = limit ? limit : standard;
    return chosen < (uint64_t)most ? (int64_t)chosen : most;
}

static bool is_matrix_side(int side) {
    return side == 8 || side == 16;
}

void wf_target_use_tensor_cores(wf_target *target, const weft_device_info *info) {
    int k = (int)info->matrix_size;
    wf_matrix_shape shape = {info->matrix_rows ? (int)info->matrix_rows : k,
                             info->matrix_columns ? (int)info->matrix_columns : k, k};
    if (info->features & WEFT_FEATURE_MATRIX_UNITS && is_matrix_side(shape.m) &&
        is_matrix_side(shape.n) && is_matrix_side(shape.k) && shape.n <= shape.k &&
        (int)info->subgroup_size >= shape.n && info->subgroup_size <= WF_WIDEST_SUBGROUP) {
        target->subgroup_size = (int)info->subgroup_size;
        target->matrix = shape;
    }
}

wf_target wf_target_of(const weft_device_info *info) {
    if (!info)
        info = &default_limits;
    /* Shaders count a binding's bytes in 32 bits. */
    const int64_t most_bytes = info->backend_id == WEFT_BACKEND_CPU ? INT64_MAX : INT32_MAX;
    wf_target target = {
        .features = info->features,
        .is_host = info->backend_id == WEFT_BACKEND_CPU,
        .is_vulkan = info->backend_id == WEFT_BACKEND_VULKAN,
        .max_binding_bytes = wf_min(
            limit_or_default(info->max_binding_bytes, default_limits.max_binding_bytes, most_bytes),
            limit_or_default(info->max_buffer_bytes, default_limits.max_buffer_bytes, most_bytes)),
        /* One binding is left for the uniforms. */
        .max_storage_buffers = (int)limit_or_default(
            info->max_storage_buffers, default_limits.max_storage_buffers, WF_MAX_BINDINGS - 1),
        .max_workgroup_bytes = (int)limit_or_default(info->max_workgroup_bytes,
                                                     default_limits.max_workgroup_bytes, INT32_MAX),
    };
    /* A CPU adapter only imitates tensor cores, and takes a second to compile each kernel. */
    if (info->kind != WEFT_DEVICE_CPU)
        wf_target_use_tensor_cores(&target, info);
    if (info->kind == WEFT_DEVICE_CPU || target.is_host)
        target.device_class = WF_CLASS_CPU;
    else if (info->kind == WEFT_DEVICE_DISCRETE)
        target.device_class = WF_CLASS_DISCRETE;
    return target;
}

void wf_keep_to_baseline(weft_device_info *info) {
    info->features = 0;
    info->max_buffer_bytes = default_limits.max_buffer_bytes;
    info->max_binding_bytes = default_limits.max_binding_bytes;
    info->max_storage_buffers = default_limits.max_storage_buffers;
    info->max_workgroup_bytes = default_limits.max_workgroup_bytes;
    info->max_workgroup_threads = default_limits.max_workgroup_threads;
    info->subgroup_size = info->matrix_size = info->matrix_rows = info->matrix_columns = 0;
}

const char *weft_backend_name(weft_backend backend) {
    static const char *const names[] = {[WEFT_BACKEND_DEFAULT] = "default",
                                        [WEFT_BACKEND_VULKAN] = "vulkan",
                                        [WEFT_BACKEND_WEBGPU] = "webgpu",
                                        [WEFT_BACKEND_CPU] = "cpu"};
    return (size_t)backend < WF_COUNT(names) ? names[backend] : NULL;
}

/* Compiling a WGSL compute shader to SPIR-V, for the Vulkan backend. */
#ifndef WF_WGSL_WGSL_H
#define WF_WGSL_WGSL_H

#include <stdint.h>

#include "base/arena.h"

/* What a shader may need of its device, as bits. */
typedef enum wf_wgsl_feature {
    WF_WGSL_F16 = 1 << 0, /* with shaderRoundingModeRTEFloat16 */
    WF_WGSL_F64 = 1 << 1,
    WF_WGSL_SUBGROUPS = 1 << 2,
    WF_WGSL_MATRICES = 1 << 3,    /* cooperative ones */
    WF_WGSL_BF16 = 1 << 4,        /* as their components, and converted from f32 */
    WF_WGSL_MATRIX_MATH = 1 << 5, /* their reductions, and conversions between their uses */
    WF_WGSL_INTEGER_DOT = 1 << 6, /* without it, packed dot products are spelled out */
    WF_WGSL_RAW_ACCESS = 1 << 7,  /* NVIDIA's driver checks each access to a buffer but these */
    WF_WGSL_LOCKSTEP = 1 << 8     /* a subgroup's invocations never part */
} wf_wgsl_feature;

typedef struct wf_wgsl_options {
    const char *entry_point; /* NULL for the only one */
    uint32_t features;       /* those that the device has */
    /* Keeps each index inside its array, clears workgroup memory, and gives an unsigned division
     * by zero WGSL's result. Weft's own kernels need none of that. */
    bool checked;
} wf_wgsl_options;

typedef enum wf_wgsl_access {
    WF_WGSL_READ,
    WF_WGSL_READ_WRITE,
    WF_WGSL_UNIFORM
} wf_wgsl_access;

/* A buffer that the entry point uses. */
typedef struct wf_wgsl_binding {
    uint32_t group, binding;
    wf_wgsl_access access;
    uint64_t least_bytes; /* with one element in an array of no fixed length */
} wf_wgsl_binding;

/* A SPIR-V 1.6 module for Vulkan 1.3, whose entry point is named "main". */
typedef struct wf_spirv {
    const uint32_t *words;
    size_t word_count;
    uint32_t features; /* those that it uses */
    uint32_t workgroup_size[3];
    uint64_t workgroup_bytes;
    const wf_wgsl_binding *bindings;
    int binding_count;
} wf_spirv;

/* The module lives in `arena`. Invalid WGSL is WEFT_ERROR_SHADER, and WGSL that this compiler or
 * the device lacks is WEFT_ERROR_UNSUPPORTED. Both messages start with "line:column: ". */
weft_status wf_wgsl_compile(const char *source, const wf_wgsl_options *options, wf_arena *arena,
                            wf_spirv *module);

#endif

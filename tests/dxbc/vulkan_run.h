/* Runs SPIR-V on lavapipe through plain Vulkan 1.4, just as gpu_run runs WGSL. It is made for a
 * short-lived process: it frees nothing, and exits on a failure. */
#ifndef TESTS_DXBC_VULKAN_RUN_H
#define TESTS_DXBC_VULKAN_RUN_H

#include "gpu.h"

typedef struct spirv {
    uint32_t *words;
    size_t count;
} spirv;

/* How vkd3d binds a resource, where that differs from the translation. */
typedef struct vulkan_binding {
    bool one_dimensional;
    const char *texel_format; /* of a texel buffer */
} vulkan_binding;

/* Binding n of set 0 is the reflection's nth. */
void vulkan_run(const gpu_job *job, spirv code, const vulkan_binding *bindings);

/* A value that a stand-in stage copies. Its place is a location, or the position. */
typedef struct spirv_copy {
    int from, to;
    weft_dxbc_scalar type;
} spirv_copy;

enum {
    SPIRV_POSITION = -1
};

/* spirv_tools.c */
spirv spirv_stand_in(weft_dxbc_stage stage, const spirv_copy *copies, int count);
bool spirv_rebind(spirv code, const char *variable, uint32_t binding);

#endif

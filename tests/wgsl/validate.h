#ifndef WF_TESTS_WGSL_VALIDATE_H
#define WF_TESTS_WGSL_VALIDATE_H

#include "wgsl/wgsl.h"

enum {
    ALL_FEATURES = 2 * WF_WGSL_RAW_ACCESS - 1
};

/* Does what `spirv-val --target-env vulkan1.3` does, with the layouts that the backend enables. A
 * module that it refuses is WEFT_ERROR_ARGUMENT, which the compiler never gives. */
weft_status validate_spirv(const wf_spirv *module);

#endif

/* The kernels that check themselves. Each line with check(condition) must run, and hold in every
 * invocation. I(x), U(x) and F(x) give an i32, a u32 and an f32: once as a constant, which the
 * compiler folds, and once as a value that only the device knows. */
#ifndef TESTS_WGSL_KERNELS_H
#define TESTS_WGSL_KERNELS_H

#include "base/text.h"

enum {
    KERNEL_LINES = 256
};

typedef struct test_kernel {
    wf_text source;
    bool checks[KERNEL_LINES]; /* by line */
} test_kernel;

/* Their names, and then NULL. Those in portable/ run on every backend, those in vulkan_only/ on
 * that one, and the rest are only compiled. */
extern const char *const all_kernels[];

/* Makes a whole shader from a file of tests/wgsl, whose lines keep their numbers. */
weft_status read_kernel(const char *name, bool folded, unsigned matrix_side, test_kernel *kernel);

#endif

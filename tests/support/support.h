/* What the tests of the engine share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <cmocka.h>

#include "weft/weft.h"

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != WEFT_OK)                                                                     \
            fail_with("%s: %s", #call, weft_last_error());                                         \
    } while (0)

/* The call gives this status, with a message of one line that contains `part`. */
#define assert_fails(call, status, part) check_failure(call, status, part, #call)
void check_failure(weft_status found, weft_status expected, const char *part, const char *call);

/* Ends the test. */
_Noreturn void fail_with(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Opens a device that leaves each kernel in the folder $WEFT_TEST_KERNELS, for Dawn to compile.
 * With no GPU that is lavapipe, unless the options or the environment ask for the CPU backend.
 * $WEFT_TEST_AS=discrete makes the compiler take any adapter for a discrete GPU. */
weft_device *open_device(weft_device_options options);

/* Has mixed precision use the device's tensor cores from now on, even a CPU's; or skips the test.
 */
void use_tensor_cores(weft_device *device);

/* Writes a kernel into the folder that the tests "dawn" and "spirv" compile. */
void leave_kernel(const char *name, const char *wgsl, void *folder);

/* Has them work on matrices of 16 by 8 by 16, if the device is NVIDIA's and so takes those. */
bool use_oblong_matrices(weft_device *device);

/* Group set-up and tear-down that keep such a device in the state. */
int set_up_device(void **state);
int tear_down_device(void **state);

/* A model and one graph of it; then their program. */
typedef struct fixture {
    weft_model *model;
    weft_graph *graph;
    weft_program *program;
} fixture;

fixture begin_fixture(weft_device *device);
void end_fixture(fixture *self);

/* Compiles the graph, if that is not done, and runs it once. */
void run_fixture(fixture *self);

/* An output's values, within `tolerance` times (1 + |expected|). */
void expect_floats(weft_program *program, const char *output, const float *expected, size_t count,
                   double tolerance);

#endif

/* Running one graph in two ways, a fast one and a plain one, and comparing all its outputs. */
#ifndef TESTS_SUPPORT_COMPARE_H
#define TESTS_SUPPORT_COMPARE_H

#include "base/size.h"
#include "device/device.h"
#include "support/support.h"

/* How a graph is compiled. */
typedef struct way {
    wf_target target;
    weft_compile_options options;
} way;

/* Traces a loss and the tensors that its gradients are wanted for; gives how many. */
typedef int tracer(weft_graph *graph, const void *user, weft_tensor *result, weft_tensor *sources);

typedef struct trial {
    tracer *trace;
    const void *user;
    way how;
} trial;

/* Checks that the result, and the gradient of a random weighting of it by each source, agree within
 * `tolerance` times their largest value. The fast plan's WGSL must contain `sign`, and the plain
 * one's must not. With no sign, the plans must differ in their number of steps. */
void expect_agreement(weft_device *device, trial fast, trial plain, const char *sign,
                      double tolerance);

/* The same for one graph. */
static inline void expect_ways_agree(weft_device *device, tracer *trace, const void *user, way fast,
                                     way plain, const char *sign, double tolerance) {
    expect_agreement(device, (trial){trace, user, fast}, (trial){trace, user, plain}, sign,
                     tolerance);
}

/* A parameter of standard normal values. */
weft_tensor normal(weft_graph *graph, const char *name, weft_shape shape);

#endif

/* What the property tests at the ends of f32 share. */
#ifndef TESTS_NUMERICS_EXTREMES_H
#define TESTS_NUMERICS_EXTREMES_H

#include "base/random.h"
#include "support/compare.h"

/* Compiles the fixture's graph, and checks that the WGSL of some step contains `sign`, if given. */
void compile_as(fixture *test, weft_device *device, way how, const char *sign);

/* The device's own way, but with the kernels of another class of device. */
way as_class(const weft_device *device, wf_device_class device_class);

/* Whether `found` is within `error` of `expected`. A reference beyond f32 stands for an infinity,
 * and NaN matches NaN alone. */
bool is_near(float found, double expected, double error);

#endif

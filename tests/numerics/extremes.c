#include "extremes.h"

#include <float.h>
#include <math.h>
#include <string.h>

void compile_as(fixture *test, weft_device *device, way how, const char *sign) {
    const wf_target own = device->target;
    device->target = how.target;
    weft_status status = weft_program_create(test->graph, &how.options, &test->program);
    device->target = own;
    assert_ok(status);
    const weft_plan *plan = weft_program_plan(test->program);
    bool has_sign = !sign;
    for (int i = 0; i < weft_plan_step_count(plan) && !has_sign; i++)
        has_sign = strstr(weft_plan_get_step(plan, i)->wgsl, sign);
    assert_true(has_sign);
}

way as_class(const weft_device *device, wf_device_class device_class) {
    way how = {device->target};
    how.target.device_class = device_class;
    return how;
}

bool is_near(float found, double expected, double error) {
    if (isnan(expected))
        return isnan(found);
    if (isinf(found))
        return copysign(1, found) * expected + (isinf(expected) ? 0 : error) > FLT_MAX;
    return isfinite(expected) && fabs(found - expected) <= error;
}

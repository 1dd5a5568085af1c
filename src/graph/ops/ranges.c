/* Evenly spaced values. */
#include <math.h>

#include "graph/ops/compose.h"

static weft_tensor steps_from(double start, double step, weft_tensor steps, weft_dtype dtype) {
    return weft_add_scalar(weft_mul_scalar(weft_cast(steps, dtype), step), start);
}

weft_tensor weft_range(weft_graph *graph, weft_dtype dtype, double start, double stop,
                       double step) {
    WF_GOOD_GRAPH(graph);
    if (dtype != WEFT_F32 && dtype != WEFT_I32)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "range: dtype must be f32 or i32, not %s",
                          weft_dtype_name(dtype));
    double count = ceil((stop - start) / step);
    if (step == 0 || !isfinite(step) || !isfinite(start) || !(count <= WF_MAX_ELEMENTS))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "range: start %g does not reach stop %g in 2^31 - 1 times step %g", start,
                          stop, step);
    weft_tensor steps = weft_arange(graph, (int64_t)fmax(count, 0));
    if (dtype == WEFT_I32) {
        WF_NUMBER("range", steps, start);
        WF_NUMBER("range", steps, step);
        double last = start + (fmax(count, 1) - 1) * step;
        WF_CHECK(steps, wf_check_number("range", "the last value", steps, last));
    }
    return steps_from(start, step, steps, dtype);
}

/* Each half counts from its own end, so that both ends are exact. */
weft_tensor weft_linspace(weft_graph *graph, double start, double stop, int64_t count) {
    WF_GOOD_GRAPH(graph);
    if (!wf_check_count(graph, "linspace", "count", count))
        return &graph->failed;
    double step = (stop - start) / (double)wf_max(count - 1, 1);
    weft_tensor steps = weft_arange(graph, count);
    weft_tensor steps_left = weft_flip(steps, 0);
    return weft_where(weft_less_equal(steps, steps_left), steps_from(start, step, steps, WEFT_F32),
                      steps_from(stop, -step, steps_left, WEFT_F32));
}

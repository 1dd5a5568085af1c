/* For sweeps of what stands on the compiler, which has a sweep of its own. The linker sends the
 * making of plans here, where all of it counts as one allocation. */
#include "compile/plan.h"
#include "faults/blocks.h"
#include "faults/faults.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(wf_plan_create) __real_wf_plan_create, __wrap_wf_plan_create;

weft_status __wrap_wf_plan_create(const weft_graph *graph, const wf_target *device,
                                  const weft_compile_options *given, weft_plan **result) {
    *result = NULL;
    if (allocation_must_fail())
        return wf_fail_memory();
    pause_faults();
    weft_status status = __real_wf_plan_create(graph, device, given, result);
    resume_faults();
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Timing the rival tiles of a plan's kernels. */
#ifndef WF_RUNTIME_AUTOTUNER_H
#define WF_RUNTIME_AUTOTUNER_H

#include "compile/plan.h"

/* Gives the device a tuning for each step that has rivals. A later plan then uses them. */
weft_status wf_tune_plan(weft_device *device, const weft_plan *plan);

#endif

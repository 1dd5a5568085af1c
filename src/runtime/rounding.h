/* Programs that read narrow copies of their weights. Decoding reads every weight once for each
 * token, so it is as fast as the weights are small. */
#ifndef WF_RUNTIME_ROUNDING_H
#define WF_RUNTIME_ROUNDING_H

#include "graph/model.h"
#include "weft/program.h"

/* Start from {model, precision}. The copies are state of that model. */
typedef struct wf_rounder {
    weft_model *model;
    weft_precision precision;
    wf_arena arena;
    WF_LIST(const weft_variable *) weights;
    weft_program *copier; /* of all of those */
} wf_rounder;

/* As weft_program_create, at the rounder's precision. The weights are the parameters [n, k] that
 * products take transposed, as linear layers do. */
weft_status wf_rounder_compile(wf_rounder *rounder, const weft_graph *graph, bool fixed_sizes,
                               weft_program **program);

/* Queues the copying again, for weights that may have changed. */
weft_status wf_rounder_refresh(wf_rounder *rounder);

void wf_rounder_free(wf_rounder *rounder);

#endif

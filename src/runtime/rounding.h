/* Programs for inference in mixed precision. Decoding reads every weight once for each token, so it
 * is as fast as the weights are small. Where they are stored in more bits than the precision asks
 * for, the programs read copies, and the weights stay as they are. */
#ifndef WF_RUNTIME_ROUNDING_H
#define WF_RUNTIME_ROUNDING_H

#include "graph/model.h"
#include "weft/program.h"

typedef struct wf_rounded_weight {
    wf_variable *weight, *copy;
    bool is_copied;
    uint64_t version; /* of the weight, when it was */
} wf_rounded_weight;

/* Start from {model, precision}. The copies are state of that model. */
typedef struct wf_rounder {
    weft_model *model;
    weft_precision precision;
    wf_arena arena;
    WF_LIST(wf_rounded_weight) weights;
} wf_rounder;

/* As weft_program_create, at the rounder's precision. The weights are the parameters [n, k] that
 * products take transposed, as linear layers do. */
weft_status wf_rounder_compile(wf_rounder *rounder, const weft_graph *graph, bool fixed_sizes,
                               weft_program **program);

/* Copies again the weights that have changed. */
weft_status wf_rounder_refresh(wf_rounder *rounder);

void wf_rounder_free(wf_rounder *rounder);

#endif

#include "train/scaling.h"

#include "graph/model.h"
#include "graph/ops/compose.h"

enum {
    FIRST_SCALE = 1 << 16,
    MOST_SCALE = 1 << 24,
    UPDATES_BEFORE_DOUBLING = 2000
};

static weft_tensor declare(weft_graph *graph, const char *name, double first_value) {
    return wf_declare(graph, &(weft_variable){name, WEFT_ROLE_OPTIMIZER, WEFT_F32, WEFT_SCALAR},
                      &(weft_init){WEFT_INIT_CONSTANT, first_value});
}

weft_tensor wf_loss_scale(weft_graph *graph) {
    return declare(graph, WF_LOSS_SCALE, FIRST_SCALE);
}

static weft_tensor finite_updates(weft_graph *graph) {
    return declare(graph, "optimizer.finite_updates", 0);
}

void wf_declare_loss_scaling(weft_graph *graph) {
    wf_loss_scale(graph);
    finite_updates(graph);
}

void wf_adjust_loss_scale(weft_tensor finite) {
    weft_graph *graph = finite->graph;
    weft_tensor scale = wf_loss_scale(graph);
    weft_tensor streak = finite_updates(graph);
    weft_tensor longer = weft_add_scalar(streak, 1);
    weft_tensor goes_on = wf_below(longer, UPDATES_BEFORE_DOUBLING);
    weft_tensor doubled = weft_minimum(weft_mul_scalar(scale, 2), weft_scalar(graph, MOST_SCALE));
    weft_tensor halved =
        weft_maximum(weft_mul_scalar(scale, 0.5), weft_scalar(graph, WF_LEAST_LOSS_SCALE));
    weft_assign(scale, weft_where(finite, weft_where(goes_on, scale, doubled), halved));
    weft_assign(streak,
                weft_where(weft_logical_and(finite, goes_on), longer, weft_scalar(graph, 0)));
}

/* The scores of a WF_ATTENTION or its gradient, `node`, spelled out in other ops. */
#ifndef WF_GRAPH_SCORES_H
#define WF_GRAPH_SCORES_H

#include "graph/ops/compose.h"

static inline bool wf_adds_mask(const wf_node *node) {
    return node->inputs[WF_MASK]->dtype == WEFT_F32;
}

/* A product in which causal attention can skip a triangle. */
weft_tensor wf_causal_product(const wf_node *node, weft_tensor a, weft_tensor b,
                              wf_triangle triangle);

/* Scaled, and with an additive mask added. Those of hidden pairs may be anything. */
weft_tensor wf_attention_scores(const wf_node *node);

/* `x` for the pairs that no mask of another kind hides. */
weft_tensor wf_where_visible(const wf_node *node, weft_tensor x, double elsewhere);

#endif

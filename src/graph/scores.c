#include "graph/scores.h"

#include <float.h>

weft_tensor wf_causal_product(const wf_node *node, weft_tensor a, weft_tensor b,
                              wf_triangle triangle) {
    bool square = weft_dim(node->inputs[WF_QUERY], -2) == weft_dim(node->inputs[WF_KEY], -2);
    return wf_matmul(a, b, node->attributes.is_causal && square ? triangle : WF_FULL);
}

weft_tensor wf_attention_scores(const wf_node *node) {
    weft_tensor keys = weft_transpose(node->inputs[WF_KEY], -2, -1);
    weft_tensor raw = wf_causal_product(node, node->inputs[WF_QUERY], keys, WF_LOWER_RESULT);
    weft_tensor scaled = weft_mul_scalar(raw, node->attributes.value);
    if (!wf_adds_mask(node))
        return scaled;
    /* The minimum keeps a driver from fusing the scale into the sum in one pass and not the other.
     * It also keeps the sum out of f16, whose range a mask may pass. */
    return weft_add(weft_minimum(scaled, weft_full_like(scaled, FLT_MAX)), node->inputs[WF_MASK]);
}

weft_tensor wf_where_visible(const wf_node *node, weft_tensor x, double elsewhere) {
    weft_tensor visible = wf_adds_mask(node) ? weft_full(x->graph, WEFT_BOOL, x->shape, 1)
                                             : weft_broadcast(node->inputs[WF_MASK], x->shape);
    if (visible->dtype == WEFT_I32)
        visible = weft_less_equal(visible, wf_axis_index(x->graph, x->shape, x->shape.rank - 1));
    if (node->attributes.is_causal) {
        weft_shape shape = visible->shape;
        weft_tensor query = wf_axis_index(visible->graph, shape, shape.rank - 2);
        weft_tensor key = wf_axis_index(visible->graph, shape, shape.rank - 1);
        double earlier_keys = (double)(weft_dim(visible, -1) - weft_dim(visible, -2));
        visible =
            weft_logical_and(visible, weft_less_equal(key, weft_add_scalar(query, earlier_keys)));
    }
    return weft_where(visible, x, weft_full_like(x, elsewhere));
}

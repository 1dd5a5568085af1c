#include "graph/ops/routed.h"

#include "graph/rules.h"

weft_tensor wf_routed_matmul(weft_tensor matrices, weft_tensor choices, weft_tensor x) {
    WF_OPERANDS("routed_matmul", matrices, choices, x);
    return wf_add(x->graph, &(wf_node){.op = WF_ROUTED_MATMUL, .inputs = {matrices, choices, x}});
}

bool wf_infer_routed(wf_node *node) {
    node->dtype = WEFT_F32;
    node->shape = node->inputs[2]->shape;
    node->shape.dims[2] = node->inputs[0]->shape.dims[1];
    return true;
}

weft_tensor wf_grad_routed(weft_tensor node, weft_tensor upstream, int index) {
    weft_tensor matrices = node->inputs[0], choices = node->inputs[1], x = node->inputs[2];
    if (index == 2)
        return wf_routed_matmul(weft_transpose(matrices, 1, 2), choices, upstream);
    weft_tensor of_blocks = wf_matmul(weft_transpose(upstream, 1, 2), x, WF_FULL);
    return weft_segment_sum(of_blocks, choices, weft_dim(matrices, 0));
}

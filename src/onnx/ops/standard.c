/* The standard ops on which contrib ops stand. */
#include "onnx/call.h"

static const wf_onnx_op *const tables[] = {wf_onnx_elementwise_ops, wf_onnx_product_ops,
                                           wf_onnx_reduction_ops,   wf_onnx_shape_ops,
                                           wf_onnx_window_ops,      NULL};

weft_tensor wf_call_standard(const wf_call *call, const char *op, const weft_tensor *inputs,
                             int count) {
    wf_onnx_node node = *call->node;
    node.op = wf_onnx_find_op(tables, op);
    wf_call inner = {call->tracer,        call->graph,
                     call->frame,         &node,
                     call->opset,         WF_ROOM(call->tracer, wf_onnx_value, count),
                     .input_count = count};
    WF_STOP_IF_FAILED(call);
    for (int i = 0; i < count; i++)
        if (inputs[i])
            inner.inputs[i] = (wf_onnx_value){inputs[i], wf_onnx_usual_type(inputs[i]->dtype)};
    weft_tensor result = node.op->build(&inner);
    return result ? result : &call->graph->failed;
}

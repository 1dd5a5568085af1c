/* Reverse-mode differentiation: the gradients are more nodes of the same graph. */
#include "graph/graph.h"

/* Marks the f32 nodes that depend on a marked one. */
static void mark_dependents(const weft_graph *graph, int count, bool *marked) {
    for (int id = 0; id < count; id++) {
        const wf_node *node = graph->nodes.items[id];
        /* A further result may be f32 although the op's first is not. */
        const wf_node *op = node->op == WF_RESULT ? node->inputs[0] : node;
        for (int i = 0; i < op->input_count && node->dtype == WEFT_F32; i++)
            marked[id] = marked[id] || marked[op->inputs[i]->id];
    }
}

weft_tensor wf_gradient_checkpoint(weft_tensor from, weft_tensor to) {
    WF_OPERANDS("recompute", from, to);
    int64_t stretch = from->id + 1;
    for (int id = from->id + 1; id < to->id; id++) {
        wf_node *node = from->graph->nodes.items[id];
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] == from || node->inputs[i]->attributes.stretch == stretch)
                node->attributes.stretch = stretch;
    }
    return to;
}

/* The id of the earliest node of its stretch that `last` may need. */
static int start_of_stretch(const wf_node *last) {
    int64_t stretch = last->attributes.stretch;
    int first = last->id;
    for (int id = last->id; id >= first; id--) {
        const wf_node *node = last->graph->nodes.items[id];
        for (int i = 0; i < node->input_count && node->attributes.stretch == stretch; i++)
            if (node->inputs[i]->attributes.stretch == stretch)
                first = (int)wf_min(first, node->inputs[i]->id);
    }
    return first;
}

/* Traces a stretch again, up to its node `last`. `twins` receives the new nodes, by the old ids. */
static void retrace(weft_tensor last, weft_tensor *twins) {
    weft_graph *graph = last->graph;
    int64_t stretch = last->attributes.stretch;
    for (int id = start_of_stretch(last); id <= last->id; id++) {
        wf_node node = *graph->nodes.items[id];
        if (node.attributes.stretch != stretch || node.op == WF_RESULT)
            continue;
        node.attributes.stretch = -stretch;
        for (int i = 0; i < node.input_count; i++)
            if (node.inputs[i]->attributes.stretch == stretch)
                node.inputs[i] = twins[node.inputs[i]->id];
        weft_tensor twin = wf_add(graph, &node);
        for (int i = 0; i < node.result_count; i++)
            twins[id + i] = wf_result(twin, i);
    }
}

/* The rule reads the values of `twin`, which is the node or its second working. */
static void pass_back(weft_tensor node, weft_tensor twin, const bool *marked, weft_tensor *sums) {
    const wf_op_info *info = &wf_ops[node->op];
    for (int i = 0; i < node->input_count; i++) {
        weft_tensor input = node->inputs[i];
        if (!marked[input->id] && node->op != WF_RESULT)
            continue;
        if (!info->gradient) {
            wf_mistake(node->graph, WEFT_ERROR_UNSUPPORTED,
                       "gradients: the loss depends on %s, which has no gradient", info->name);
            return;
        }
        weft_tensor share = info->gradient(twin, sums[node->id], i);
        if (!share)
            continue;
        if (share->graph != node->graph || share->dtype != WEFT_F32 ||
            !wf_shape_equal(&share->shape, &input->shape))
            wf_mistake(node->graph, WEFT_ERROR_SHAPE,
                       "%s: the gradient of input %d is %s %s, not f32 %s of this graph",
                       info->name, i, weft_dtype_name(share->dtype),
                       wf_shape_text(&share->shape).text, wf_shape_text(&input->shape).text);
        sums[input->id] = sums[input->id] ? weft_add(sums[input->id], share) : share;
    }
}

static weft_status check_arguments(weft_tensor loss, const weft_tensor *tensors, int count) {
    WF_TRY(weft_graph_status(loss->graph));
    if (loss->dtype != WEFT_F32 || loss->count != 1)
        return wf_fail(WEFT_ERROR_SHAPE, "gradients: the loss must be one f32, not %s %s",
                       weft_dtype_name(loss->dtype), wf_shape_text(&loss->shape).text);
    for (int i = 0; i < count; i++)
        if (!tensors[i] || tensors[i]->graph != loss->graph || tensors[i]->dtype != WEFT_F32)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "gradients: tensors[%d] is not an f32 tensor of the loss's graph", i);
    return WEFT_OK;
}

weft_status wf_gradients(weft_tensor loss, const weft_tensor *tensors, int count,
                         weft_tensor *gradients) {
    WF_TRY(check_arguments(loss, tensors, count));
    weft_graph *graph = loss->graph;
    int node_count = graph->nodes.count;
    bool *marked = WF_NEW(&graph->arena, bool, node_count);
    weft_tensor *sums = WF_NEW(&graph->arena, weft_tensor, node_count);
    weft_tensor *twins = WF_NEW(&graph->arena, weft_tensor, node_count);
    if (!marked || !sums || !twins)
        return wf_fail_memory();
    for (int i = 0; i < count; i++)
        marked[tensors[i]->id] = true;
    mark_dependents(graph, node_count, marked);

    sums[loss->id] = weft_full_like(loss, 1);
    for (int id = loss->id; id >= 0 && graph->status == WEFT_OK; id--) {
        weft_tensor node = graph->nodes.items[id];
        if (!sums[id] || !marked[id])
            continue;
        if (node->attributes.stretch > 0 && !twins[id])
            retrace(node, twins);
        if (graph->status == WEFT_OK)
            pass_back(node, twins[id] ? twins[id] : node, marked, sums);
    }
    for (int i = 0; i < count; i++)
        gradients[i] = sums[tensors[i]->id];
    return weft_graph_status(graph);
}

weft_status weft_gradients(weft_tensor loss, const weft_tensor *tensors, int count,
                           weft_tensor *gradients) {
    WF_REQUIRE(loss);
    WF_REQUIRE(tensors);
    WF_REQUIRE(gradients);
    WF_TRY(wf_gradients(loss, tensors, count, gradients));
    for (int i = 0; i < count; i++)
        if (!gradients[i])
            gradients[i] = weft_full_like(tensors[i], 0);
    return weft_graph_status(loss->graph);
}

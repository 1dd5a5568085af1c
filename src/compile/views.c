/* Reshapes, permutations, slices and broadcasts become index arithmetic in their readers. */
#include "compile/passes.h"

weft_tensor wf_add_view(weft_tensor source, weft_shape shape, const wf_view *view) {
    WF_OPERANDS("view", source);
    if (wf_shape_equal(&shape, &source->shape) && wf_view_is_dense(view, source->count))
        return source;
    const wf_view *copy = wf_arena_copy(&source->graph->arena, view, sizeof *view);
    if (!copy)
        return wf_out_of_memory(source->graph);
    return wf_add(source->graph, &(wf_node){.op = WF_VIEW,
                                            .dtype = source->dtype,
                                            .shape = shape,
                                            .inputs = {source},
                                            .attributes.view = copy});
}

/* wf_split takes boxes of views that are, or look at, more than one binding. Each axis of those
 * must have a single stride. */
static bool can_be_cut(const wf_target *target, const wf_node *node, const wf_view *view) {
    int64_t bytes = wf_max(wf_bytes_of(node), wf_bytes_of(wf_source_of(node->inputs[0])));
    if (bytes <= target->max_binding_bytes)
        return true;
    wf_aligned_view aligned;
    bool simple = wf_view_align(view, &node->shape, &aligned);
    for (int axis = 0; axis < node->shape.rank && simple; axis++)
        simple = aligned.first[axis + 1] - aligned.first[axis] <= 1;
    return simple;
}

/* Applies a view op to the view of its input. */
static bool compose(const wf_node *node, wf_view *view) {
    const weft_shape *shape = &node->inputs[0]->shape;
    const wf_attributes *given = &node->attributes;
    switch (node->op) {
    case WF_PERMUTE:
        return wf_view_permute(view, shape, given->list);
    case WF_SLICE:
        return wf_view_slice(view, shape, (int)given->axis, given->start, given->step,
                             node->shape.dims[given->axis]);
    case WF_BROADCAST:
        return wf_view_broadcast(view, shape, &node->shape);
    case WF_VIEW:
        if (!wf_view_is_dense(view, wf_source_of(node->inputs[0])->count))
            return false;
        *view = wf_view_of(node);
        return true;
    default:
        return true;
    }
}

static weft_tensor resolve(const wf_target *target, const wf_node *node) {
    weft_tensor input = node->inputs[0];
    wf_view view = wf_view_of(input);
    if (compose(node, &view) && (node->op == WF_VIEW || can_be_cut(target, node, &view)))
        return wf_add_view(wf_source_of(input), node->shape, &view);
    /* As when part of a flattened transpose is sliced. Any view of a dense copy is one. */
    wf_node of_copy = *node;
    of_copy.inputs[0] = wf_unary(WF_COPY, input);
    return of_copy.inputs[0]->op == WF_FAILED ? of_copy.inputs[0] : resolve(target, &of_copy);
}

static void resolve_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    if (wf_class_of(node) == WF_CLASS_VIEW) {
        results[0] = resolve(rewriter->context, node);
        return;
    }
    /* A user's kernel knows only whole, dense buffers of plain values. */
    for (int i = 0; i < node->input_count && node->op == WF_CUSTOM; i++) {
        const wf_node *whole = wf_unshaped(node->inputs[i]);
        if (!whole || wf_class_of(whole) == WF_CLASS_GENERATED ||
            wf_storage_of(whole)->storage != WEFT_STORAGE_PLAIN)
            node->inputs[i] = wf_unary(WF_COPY, node->inputs[i]);
    }
    wf_keep(rewriter, node, results);
}

bool wf_has_view_to_resolve(const wf_node *node, const wf_target *target) {
    (void)target;
    if (node->op != WF_VIEW)
        return wf_class_of(node) == WF_CLASS_VIEW || node->op == WF_CUSTOM;
    const wf_node *input = node->inputs[0];
    return input->op == WF_VIEW ||
           (wf_unshaped(node) && wf_shape_equal(&node->shape, &input->shape));
}

weft_graph *wf_resolve_views(const weft_graph *graph, const wf_target *target) {
    wf_target copy = *target;
    return wf_rewrite(graph, resolve_node, &copy, NULL);
}

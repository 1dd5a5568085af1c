/* Tensors whose values are known when they are traced. */
#include "graph/ops/compose.h"

weft_tensor weft_full(weft_graph *graph, weft_dtype dtype, weft_shape shape, double value) {
    WF_GOOD_GRAPH(graph);
    double stored =
        graph->keeps_doubles && dtype == WEFT_F32 ? value : wf_dtype_round(dtype, value);
    if (dtype == WEFT_I32 && stored != value)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "constant: %.17g is not an i32", value);
    return wf_add(
        graph,
        &(wf_node){.op = WF_CONSTANT, .dtype = dtype, .shape = shape, .attributes.value = stored});
}

weft_tensor weft_scalar(weft_graph *graph, double value) {
    return weft_full(graph, WEFT_F32, WEFT_SCALAR, value);
}

weft_tensor weft_full_like(weft_tensor x, double value) {
    WF_OPERANDS("full_like", x);
    return weft_full(x->graph, x->dtype, x->shape, value);
}

weft_tensor weft_constant(weft_graph *graph, weft_dtype dtype, weft_shape shape, const void *data) {
    WF_GOOD_GRAPH(graph);
    if (!wf_check_type_and_shape(graph, "constant", dtype, &shape))
        return &graph->failed;
    size_t size = (size_t)weft_shape_count(shape) * weft_dtype_size(dtype);
    if (!data && size > 0)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "constant: data is NULL");
    const void *copy = wf_arena_copy(&graph->arena, data, size);
    if (!copy)
        return wf_out_of_memory(graph);
    return wf_add(
        graph,
        &(wf_node){.op = WF_DATA, .dtype = dtype, .shape = shape, .attributes.elements = copy});
}

weft_tensor weft_arange(weft_graph *graph, int64_t count) {
    WF_GOOD_GRAPH(graph);
    if (!wf_check_count(graph, "arange", "count", count))
        return &graph->failed;
    return wf_add(graph, &(wf_node){.op = WF_IOTA, .dtype = WEFT_I32, .shape = WEFT_SHAPE(count)});
}

/* Where values enter and leave a graph: inputs, outputs, variables, constants and random numbers.
 */
#include <string.h>

#include "graph/graph.h"
#include "graph/model.h"

static weft_tensor add_port(weft_graph *graph, wf_node port, const char *name) {
    const char *op = wf_ops[port.op].name;
    if (!name || !name[0])
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: the name is empty", op);
    for (int i = 0; i < graph->ports.count; i++)
        if (strcmp(graph->ports.items[i]->attributes.name, name) == 0)
            return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                              "%s: the graph already has an %s named \"%s\"", op,
                              wf_ops[graph->ports.items[i]->op].name, name);
    port.attributes.name = wf_arena_copy(&graph->arena, name, strlen(name) + 1);
    weft_tensor added = wf_add(graph, &port);
    if (!port.attributes.name || !WF_PUSH(&graph->arena, &graph->ports, added))
        return wf_out_of_memory(graph);
    return added;
}

weft_tensor weft_input(weft_graph *graph, const char *name, weft_dtype dtype, weft_shape shape) {
    WF_GOOD_GRAPH(graph);
    return add_port(graph, (wf_node){.op = WF_INPUT, .dtype = dtype, .shape = shape}, name);
}

weft_tensor weft_output(weft_tensor x, const char *name) {
    WF_OPERANDS("output", x);
    weft_tensor output = add_port(x->graph, (wf_node){.op = WF_OUTPUT, .inputs = {x}}, name);
    return output->op == WF_FAILED ? output : x;
}

static const char *current_scope(const weft_graph *graph) {
    return graph->scopes.count > 0 ? graph->scopes.items[graph->scopes.count - 1] : "";
}

void weft_scope_begin(weft_graph *graph, const char *name, int index) {
    if (!graph)
        return;
    if (!name || !name[0]) {
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "scope_begin: the name is empty");
        return;
    }
    const char *prefix = wf_format(&graph->arena, "%s%s.", current_scope(graph), name);
    if (index >= 0)
        prefix = wf_format(&graph->arena, "%s%d.", prefix, index);
    if (!WF_PUSH(&graph->arena, &graph->scopes, prefix) || graph->arena.failed)
        wf_out_of_memory(graph);
}

void weft_scope_end(weft_graph *graph) {
    if (graph && graph->scopes.count > 0)
        graph->scopes.count--;
    else if (graph)
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "scope_end: no scope is open");
}

static weft_tensor declare_in_scope(weft_graph *graph, weft_variable info, const weft_init *init) {
    WF_GOOD_GRAPH(graph);
    if (!info.name || !info.name[0])
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "a variable's name is empty");
    info.name = wf_format(&graph->arena, "%s%s", current_scope(graph), info.name);
    return graph->arena.failed ? wf_out_of_memory(graph) : wf_declare(graph, &info, init);
}

weft_tensor weft_parameter(weft_graph *graph, const char *name, weft_shape shape,
                           const weft_init *init) {
    return declare_in_scope(graph, (weft_variable){name, WEFT_ROLE_PARAMETER, WEFT_F32, shape},
                            init);
}

weft_tensor weft_state(weft_graph *graph, const char *name, weft_dtype dtype, weft_shape shape,
                       const weft_init *init) {
    return declare_in_scope(graph, (weft_variable){name, WEFT_ROLE_STATE, dtype, shape}, init);
}

weft_tensor weft_assign(weft_tensor variable, weft_tensor value) {
    WF_OPERANDS("assign", variable, value);
    weft_graph *graph = variable->graph;
    if (variable->op != WF_VARIABLE && variable->op != WF_ASSIGN)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "assign: the target is a result of %s, not a parameter or state",
                          wf_ops[variable->op].name);
    const wf_variable *declared = variable->attributes.data;
    weft_tensor *latest = &graph->variables.items[declared->index];
    if (*latest != variable)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "assign: this value of %s is already overwritten; pass the result of the "
                          "last weft_assign",
                          declared->info.name);
    *latest = wf_add(graph, &(wf_node){.op = WF_ASSIGN,
                                       .inputs = {variable, value},
                                       .attributes = variable->attributes});
    return *latest;
}

weft_tensor weft_full(weft_graph *graph, weft_dtype dtype, weft_shape shape, double value) {
    WF_GOOD_GRAPH(graph);
    double stored = wf_dtype_round(dtype, value);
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
        graph, &(wf_node){.op = WF_DATA, .dtype = dtype, .shape = shape, .attributes.data = copy});
}

weft_tensor weft_arange(weft_graph *graph, int64_t count) {
    return wf_add(graph, &(wf_node){.op = WF_IOTA, .dtype = WEFT_I32, .shape = WEFT_SHAPE(count)});
}

weft_tensor wf_axis_index(weft_graph *graph, weft_shape shape, int axis) {
    weft_shape column = {shape.rank};
    for (int i = 0; i < shape.rank; i++)
        column.dims[i] = i == axis ? shape.dims[i] : 1;
    return weft_broadcast(weft_reshape(weft_arange(graph, shape.dims[axis]), column), shape);
}

static weft_tensor add_random(weft_graph *graph, weft_shape shape, wf_random_mode mode,
                              double rate) {
    WF_GOOD_GRAPH(graph);
    if (!graph->random_key)
        graph->random_key = weft_input(graph, WF_RANDOM_KEY, WEFT_I32, WEFT_SHAPE(2));
    wf_attributes attributes = {.start = graph->random_streams++, .mode = mode, .value = rate};
    return wf_add(graph, &(wf_node){.op = WF_RANDOM,
                                    .shape = shape,
                                    .inputs = {graph->random_key},
                                    .attributes = attributes});
}

weft_tensor weft_random_uniform(weft_graph *graph, weft_shape shape) {
    return add_random(graph, shape, WF_RANDOM_UNIFORM, 0);
}

weft_tensor wf_dropout_factors(weft_graph *graph, const char *op, weft_shape shape, double rate) {
    if (!(rate >= 0 && rate <= 1))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: the dropout rate %g is not from 0 to 1",
                          op, rate);
    if (rate == 0 || rate == 1)
        return weft_full(graph, WEFT_F32, shape, 1 - rate);
    return add_random(graph, shape, WF_RANDOM_DROPOUT, rate);
}

weft_tensor weft_dropout(weft_tensor x, double rate) {
    WF_OPERANDS("dropout", x);
    if (!wf_check_dtype("dropout", "x", x, WEFT_F32))
        return &x->graph->failed;
    return weft_mul(x, wf_dropout_factors(x->graph, "dropout", x->shape, rate));
}

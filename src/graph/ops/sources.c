/* Where values enter and leave a graph: inputs, outputs and variables. */
#include <string.h>

#include "graph/model.h"
#include "graph/ops/compose.h"

static const wf_node *find_port(const weft_graph *graph, const char *name) {
    int place = wf_table_get(&graph->port_names, name, strlen(name));
    if (place == WF_NOWHERE || place >= graph->ports.count)
        return NULL;
    const wf_node *port = graph->ports.items[place];
    return strcmp(port->attributes.name, name) == 0 ? port : NULL;
}

static weft_tensor add_port(weft_graph *graph, wf_node port, const char *name) {
    const char *op = wf_ops[port.op].name;
    if (!name || !name[0])
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: the name is empty", op);
    const wf_node *known = find_port(graph, name);
    if (known)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "%s: the graph already has an %s named \"%s\"", op,
                          wf_ops[known->op].name, name);
    wf_arena *arena = &graph->arena;
    name = port.attributes.name = wf_arena_copy(arena, name, strlen(name) + 1);
    if (!name || !wf_table_set(arena, &graph->port_names, name, strlen(name), graph->ports.count))
        return wf_out_of_memory(graph);
    weft_tensor added = wf_add(graph, &port);
    if (added->op != WF_FAILED && !WF_PUSH(arena, &graph->ports, added))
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

weft_tensor weft_frozen(weft_graph *graph, const char *name, weft_dtype dtype, weft_shape shape,
                        const void *data) {
    return declare_in_scope(graph, (weft_variable){name, WEFT_ROLE_FROZEN, dtype, shape},
                            &(weft_init){WEFT_INIT_VALUES, .data = data});
}

weft_tensor wf_add_write(const wf_node *write) {
    weft_tensor variable = write->inputs[0];
    weft_graph *graph = variable->graph;
    if (variable->op != WF_VARIABLE && !wf_overwrites(variable))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "assign: the target is a result of %s, not a parameter or state",
                          wf_ops[variable->op].name);
    const wf_node *first = variable;
    while (wf_overwrites(first))
        first = first->inputs[0];
    const wf_variable *declared = first->attributes.variable;
    if (declared->info.role == WEFT_ROLE_FROZEN)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "assign: %s is frozen", declared->info.name);
    weft_tensor *latest = &graph->variables.items[declared->index];
    if (*latest != variable)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "assign: this value of %s is already overwritten; pass the result of the "
                          "last weft_assign",
                          declared->info.name);
    *latest = wf_add(graph, write);
    return *latest;
}

weft_tensor weft_assign(weft_tensor variable, weft_tensor value) {
    WF_OPERANDS("assign", variable, value);
    return wf_add_write(&(wf_node){.op = WF_ASSIGN, .inputs = {variable, value}});
}

weft_tensor wf_assign_rows(weft_tensor variable, weft_tensor places, weft_tensor part) {
    WF_OPERANDS("assign_rows", variable, places, part);
    if (!wf_check_dtype("assign_rows", "places", places, WEFT_I32) ||
        !wf_check_dtype("assign_rows", "part", part, variable->dtype))
        return &variable->graph->failed;
    if (variable->shape.rank != 2 || part->shape.rank != 2 || places->count != weft_dim(part, 0) ||
        weft_dim(part, 1) != weft_dim(variable, 1))
        return wf_mistake(variable->graph, WEFT_ERROR_SHAPE,
                          "assign_rows: %s at places %s are not rows of %s",
                          wf_shape_text(&part->shape).text, wf_shape_text(&places->shape).text,
                          wf_shape_text(&variable->shape).text);
    if (part->count == 0 || variable->count == 0)
        return variable;
    return wf_add_write(&(wf_node){.op = WF_ASSIGN_ROWS, .inputs = {variable, part, places}});
}

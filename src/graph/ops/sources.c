/* Where values enter and leave a graph: inputs, outputs, variables and constants. */
#include <math.h>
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

weft_tensor wf_axis_index(weft_graph *graph, weft_shape shape, int axis) {
    WF_GOOD_GRAPH(graph);
    weft_shape column = {shape.rank};
    for (int i = 0; i < shape.rank; i++)
        column.dims[i] = i == axis ? shape.dims[i] : 1;
    return weft_broadcast(weft_reshape(weft_arange(graph, shape.dims[axis]), column), shape);
}

static weft_tensor steps_from(double start, double step, weft_tensor steps, weft_dtype dtype) {
    return weft_add_scalar(weft_mul_scalar(weft_cast(steps, dtype), step), start);
}

weft_tensor weft_range(weft_graph *graph, weft_dtype dtype, double start, double stop,
                       double step) {
    WF_GOOD_GRAPH(graph);
    if (dtype != WEFT_F32 && dtype != WEFT_I32)
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "range: dtype must be f32 or i32, not %s",
                          weft_dtype_name(dtype));
    double count = ceil((stop - start) / step);
    if (step == 0 || !isfinite(step) || !isfinite(start) || !(count <= WF_MAX_ELEMENTS))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                          "range: start %g does not reach stop %g in 2^31 - 1 times step %g", start,
                          stop, step);
    weft_tensor steps = weft_arange(graph, (int64_t)fmax(count, 0));
    if (dtype == WEFT_I32) {
        WF_NUMBER("range", steps, start);
        WF_NUMBER("range", steps, step);
        double last = start + (fmax(count, 1) - 1) * step;
        WF_CHECK(steps, wf_check_number("range", "the last value", steps, last));
    }
    return steps_from(start, step, steps, dtype);
}

/* Each half counts from its own end, so that both ends are exact. */
weft_tensor weft_linspace(weft_graph *graph, double start, double stop, int64_t count) {
    WF_GOOD_GRAPH(graph);
    if (!wf_check_count(graph, "linspace", "count", count))
        return &graph->failed;
    double step = (stop - start) / (double)wf_max(count - 1, 1);
    weft_tensor steps = weft_arange(graph, count);
    weft_tensor steps_left = weft_flip(steps, 0);
    return weft_where(weft_less_equal(steps, steps_left), steps_from(start, step, steps, WEFT_F32),
                      steps_from(stop, -step, steps_left, WEFT_F32));
}

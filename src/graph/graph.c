/* A graph's life, its nodes and its first mistake. */
#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"

weft_graph *weft_graph_create(weft_model *model) {
    weft_graph *graph = calloc(1, sizeof *graph);
    if (graph) {
        graph->model = model;
        graph->failed = (wf_node){.graph = graph, .op = WF_FAILED, .count = 1};
    }
    return graph;
}

void weft_graph_destroy(weft_graph *graph) {
    if (!graph)
        return;
    wf_arena_free(&graph->node_arena);
    wf_arena_free(&graph->arena);
    free(graph);
}

weft_status weft_graph_status(const weft_graph *graph) {
    if (!graph)
        return wf_fail(WEFT_ERROR_MEMORY, "the graph is NULL, as after running out of memory");
    return graph->status == WEFT_OK ? WEFT_OK : wf_fail(graph->status, "%s", graph->message);
}

weft_tensor wf_mistake(weft_graph *graph, weft_status status, const char *format, ...) {
    if (graph->status == WEFT_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(graph->message, sizeof graph->message, format, arguments);
        va_end(arguments);
        graph->status = status;
    }
    return &graph->failed;
}

weft_tensor wf_out_of_memory(weft_graph *graph) {
    return wf_mistake(graph, WEFT_ERROR_MEMORY, "out of host memory");
}

weft_tensor weft_graph_fail(weft_graph *graph, const char *message) {
    WF_GOOD_GRAPH(graph);
    return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s", message ? message : "the graph failed");
}

weft_tensor weft_called_from(weft_tensor x, const char *file, int line) {
    if (x && x->op == WF_FAILED && !x->graph->message_has_site && file) {
        weft_graph *graph = x->graph;
        wf_set_error("%s:%d: %s", file, line, graph->message);
        snprintf(graph->message, sizeof graph->message, "%s", weft_last_error());
        graph->message_has_site = true;
    }
    return x;
}

/* Entry `index` of a list of names, in brackets; nothing if that is more than a name. */
static const char *name_in(wf_arena *arena, const char *names, int index) {
    const char *comma = strchr(names, ',');
    if (index > 0)
        return comma ? name_in(arena, comma + 1, index - 1) : "";
    names += strspn(names, " ");
    int length = (int)strcspn(names, ",");
    return length == 0 || memchr(names, ' ', (size_t)length)
               ? ""
               : wf_format(arena, " (%.*s)", length, names);
}

bool wf_check_named(const char *op, const char *names, const weft_tensor *operands, int count,
                    weft_tensor *failed) {
    weft_graph *graph = NULL;
    for (int i = 0; i < count && !graph; i++)
        graph = weft_graph_of(operands[i]);
    *failed = graph ? &graph->failed : NULL;
    if (!graph) {
        /* There is no graph to hold the mistake. */
        wf_set_error("%s: %s", op, count > 0 ? "its operands are NULL" : "the list is empty");
        return false;
    }
    for (int i = 0; i < count && graph->status == WEFT_OK; i++)
        if (!operands[i] || operands[i]->graph != graph)
            wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: operand %d is %s%s", op, i + 1,
                       operands[i] ? "from another graph" : "NULL",
                       name_in(&graph->arena, names, i));
    return graph->status == WEFT_OK;
}

bool wf_check_operands(const char *op, const weft_tensor *operands, int count,
                       weft_tensor *failed) {
    return wf_check_named(op, "", operands, count, failed);
}

bool wf_check_axis(const char *op, weft_tensor x, int *axis) {
    if (*axis < -x->shape.rank || *axis >= x->shape.rank) {
        wf_mistake(x->graph, WEFT_ERROR_SHAPE, "%s: the shape %s has no axis %d", op,
                   wf_shape_text(&x->shape).text, *axis);
        return false;
    }
    if (*axis < 0)
        *axis += x->shape.rank;
    return true;
}

bool wf_check_type_and_shape(weft_graph *graph, const char *op, weft_dtype dtype,
                             const weft_shape *shape) {
    if (!wf_dtype_is_valid(dtype))
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: %d is not a weft_dtype", op, (int)dtype);
    if (weft_shape_count(*shape) >= 0)
        return graph->status == WEFT_OK;
    bool negative = shape->rank < 0;
    for (int i = 0; i < shape->rank && i < WEFT_MAX_RANK; i++)
        negative = negative || shape->dims[i] < 0;
    if (negative)
        wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: the shape %s has a negative size", op,
                   wf_shape_text(shape).text);
    else
        wf_mistake(graph, WEFT_ERROR_LIMIT,
                   "%s: the shape %s is past the limit of %d axes and 2^31 - 1 elements", op,
                   wf_shape_text(shape).text, WEFT_MAX_RANK);
    return false;
}

/* Blocks can be written only as rows of Q8_0. */
static bool can_write(wf_op op, const wf_node *target) {
    if (op == WF_ASSIGN_ROWS && target->storage == WEFT_STORAGE_Q8_0)
        return target->shape.dims[1] % WF_ASSIGNED_VALUES == 0;
    return (op != WF_ASSIGN && op != WF_ASSIGN_ROWS) || !wf_is_quantized(target->storage);
}

wf_node *wf_draft(weft_graph *graph, const wf_node *prototype) {
    wf_node *draft = wf_arena_copy(&graph->node_arena, prototype, sizeof *prototype);
    if (!draft)
        wf_out_of_memory(graph);
    return draft;
}

static weft_tensor append(weft_graph *graph, wf_node *draft) {
    if (!WF_PUSH(&graph->node_arena, &graph->nodes, draft))
        return wf_out_of_memory(graph);
    draft->graph = graph;
    draft->id = graph->nodes.count - 1;
    draft->result_count = 1;
    return draft;
}

static bool count_elements(weft_graph *graph, wf_node *draft) {
    draft->count = weft_shape_count(draft->shape);
    return (draft->count >= 0 && wf_dtype_is_valid(draft->dtype)) ||
           wf_check_type_and_shape(graph, wf_ops[draft->op].name, draft->dtype, &draft->shape);
}

static void add_results(weft_graph *graph, wf_node *node) {
    for (; graph->status == WEFT_OK; node->result_count++) {
        wf_node extra = {.op = WF_RESULT,
                         .inputs = {node},
                         .input_count = 1,
                         .attributes.result_index = node->result_count};
        if (!wf_ops[node->op].extra_result(node, node->result_count, &extra))
            return;
        wf_node *draft = count_elements(graph, &extra) ? wf_draft(graph, &extra) : NULL;
        if (draft)
            append(graph, draft);
    }
}

weft_tensor wf_add_draft(weft_graph *graph, wf_node *draft) {
    WF_GOOD_GRAPH(graph);
    /* A variable's type may change between tracing and planning, which adds each node again. */
    if (draft->op == WF_VARIABLE)
        draft->storage = draft->attributes.variable->info.storage;
    if (draft->input_count > 0 && !can_write(draft->op, draft->inputs[0]))
        return wf_mistake(graph, WEFT_ERROR_UNSUPPORTED, "assign: the target is stored as %s",
                          weft_storage_name(draft->inputs[0]->storage));
    append(graph, draft);
    if (wf_ops[draft->op].extra_result)
        add_results(graph, draft);
    return graph->status == WEFT_OK ? draft : &graph->failed;
}

weft_tensor wf_add(weft_graph *graph, const wf_node *prototype) {
    WF_GOOD_GRAPH(graph);
    const wf_op_info *info = &wf_ops[prototype->op];
    wf_node *node = wf_draft(graph, prototype);
    if (!node)
        return &graph->failed;
    node->graph = graph;
    node->input_count = 0;
    while (node->input_count < WF_MAX_INPUTS && node->inputs[node->input_count])
        node->input_count++;
    if (node->input_count > 0 && info->dtypes && !(info->dtypes & WF_BIT(node->inputs[0]->dtype)))
        return wf_mistake(graph, WEFT_ERROR_SHAPE, "%s: is not defined for %s; use weft_cast",
                          info->name, weft_dtype_name(node->inputs[0]->dtype));
    if ((info->infer && !info->infer(node)) || !count_elements(graph, node))
        return &graph->failed;
    return wf_add_draft(graph, node);
}

weft_tensor wf_result(weft_tensor node, int index) {
    return node->op == WF_FAILED ? node : node->graph->nodes.items[node->id + index];
}

weft_graph *weft_graph_of(weft_tensor x) {
    return x ? x->graph : NULL;
}

weft_dtype weft_dtype_of(weft_tensor x) {
    return x ? x->dtype : WEFT_F32;
}

weft_shape weft_shape_of(weft_tensor x) {
    return x ? x->shape : WEFT_SCALAR;
}

int64_t weft_dim(weft_tensor x, int axis) {
    if (!x || axis < -x->shape.rank || axis >= x->shape.rank)
        return 1;
    return x->shape.dims[axis < 0 ? axis + x->shape.rank : axis];
}

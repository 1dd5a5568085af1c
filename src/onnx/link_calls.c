/* What each node calls: a function of the model, or else an op of the importer. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "onnx/call.h"

static int by_name(const void *a, const void *b) {
    return strcmp((*(wf_onnx_body *const *)a)->name, (*(wf_onnx_body *const *)b)->name);
}

static wf_onnx_body *find_function(const weft_onnx *onnx, const char *name) {
    if (onnx->functions.count == 0)
        return NULL;
    const wf_onnx_body *key = &(wf_onnx_body){name};
    wf_onnx_body **found = bsearch(&key, onnx->functions.items, (size_t)onnx->functions.count,
                                   sizeof(wf_onnx_body *), by_name);
    return found ? *found : NULL;
}

#define TABLE(family) wf_onnx_##family##_ops,
static const wf_onnx_op *const tables[] = {WF_ONNX_FAMILIES(TABLE) NULL};

static void measure_body(wf_wire_reader *wire, wf_onnx_body *body, int level);

static bool check_level(wf_wire_reader *wire, int level) {
    return level <= WF_ONNX_DEEPEST ||
           wf_wire_fail(wire, WEFT_ERROR_LIMIT,
                        "functions and subgraphs are nested past the limit of %d levels",
                        WF_ONNX_DEEPEST);
}

/* Adds a graph that is `depth` levels into `body`, which is itself at `level`. */
static void measure_graph(wf_wire_reader *wire, wf_onnx_body *body, const wf_onnx_graph *graph,
                          int level, int depth) {
    body->depth = (int)wf_max(body->depth, depth);
    for (int index = 0; index < graph->nodes.count && wf_wire_is_good(wire); index++) {
        const wf_onnx_node *node = graph->nodes.items[index];
        if (node->function) {
            measure_body(wire, node->function, level + depth + 1);
            body->steps += node->function->steps;
            body->depth = (int)wf_max(body->depth, depth + 1 + node->function->depth);
        }
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i]->graph)
                measure_graph(wire, body, node->attributes.items[i]->graph, level, depth + 1);
        if (++body->steps > WF_ONNX_MOST_STEPS)
            wf_wire_fail(wire, WEFT_ERROR_LIMIT,
                         "with its functions written out, the model is past the limit of %d nodes",
                         WF_ONNX_MOST_STEPS);
    }
}

static void measure_body(wf_wire_reader *wire, wf_onnx_body *body, int level) {
    if (body->is_being_measured)
        wf_wire_fail(wire, WEFT_ERROR_FORMAT, "the function %s calls itself, in a cycle",
                     body->name);
    if (body->steps == 0 && check_level(wire, level) && wf_wire_is_good(wire)) {
        body->is_being_measured = true;
        measure_graph(wire, body, &body->graph, level, 0);
        body->is_being_measured = false;
    }
    check_level(wire, level + body->depth);
}

void wf_onnx_link_calls(wf_onnx_reader *reader) {
    weft_onnx *onnx = reader->onnx;
    if (!wf_wire_is_good(&reader->wire))
        return;
    if (onnx->functions.count > 0)
        qsort(onnx->functions.items, (size_t)onnx->functions.count, sizeof(wf_onnx_body *),
              by_name);
    for (int i = 0; i < onnx->all_nodes.count; i++)
        onnx->all_nodes.items[i]->function = find_function(onnx, onnx->all_nodes.items[i]->op_name);
    measure_body(&reader->wire, &onnx->main, 0);
    for (int i = 0; i < onnx->all_nodes.count && wf_wire_is_good(&reader->wire); i++)
        if (!onnx->all_nodes.items[i]->function)
            onnx->all_nodes.items[i]->op =
                wf_onnx_find_op(tables, onnx->all_nodes.items[i]->op_name);
}

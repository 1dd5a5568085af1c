#include "dxbc/graph.h"

void wf_dx_connect(wf_dx_graph *graph, int from, int to) {
    while (graph->edges.count <= from)
        if (!WF_PUSH(graph->arena, &graph->edges, NULL))
            return;
    wf_dx_edge *edge = WF_NEW(graph->arena, wf_dx_edge, 1);
    if (!edge)
        return;
    *edge = (wf_dx_edge){to, graph->edges.items[from]};
    graph->edges.items[from] = edge;
}

const wf_dx_edge *wf_dx_edges_from(const wf_dx_graph *graph, int node) {
    return node < graph->edges.count ? graph->edges.items[node] : NULL;
}

void wf_dx_spread(const wf_dx_graph *graph, bool *marks, int node_count) {
    int *pending = WF_NEW(graph->arena, int, node_count);
    if (!pending)
        return;
    int count = 0;
    for (int node = 0; node < node_count; node++)
        if (marks[node])
            pending[count++] = node;
    while (count > 0) {
        int node = pending[--count];
        for (const wf_dx_edge *edge = wf_dx_edges_from(graph, node); edge; edge = edge->next) {
            if (!marks[edge->to])
                pending[count++] = edge->to;
            marks[edge->to] = true;
        }
    }
}

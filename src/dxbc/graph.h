/* A directed graph on numbered nodes, for the analyses that spread a property along edges. */
#ifndef WF_DXBC_GRAPH_H
#define WF_DXBC_GRAPH_H

#include "base/arena.h"

typedef struct wf_dx_edge {
    int to;
    struct wf_dx_edge *next;
} wf_dx_edge;

/* Running out of memory drops edges and sets the arena's `failed`. */
typedef struct wf_dx_graph {
    wf_arena *arena;
    WF_LIST(wf_dx_edge *) edges; /* those that leave each node */
} wf_dx_graph;

void wf_dx_connect(wf_dx_graph *graph, int from, int to);
const wf_dx_edge *wf_dx_edges_from(const wf_dx_graph *graph, int node);

/* Marks every node that can be reached from one that is marked. */
void wf_dx_spread(const wf_dx_graph *graph, bool *marks, int node_count);

#endif

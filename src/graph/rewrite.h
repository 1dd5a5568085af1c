/* Making a new graph from an old one, node by node. Every compiler pass on graphs is a rule for
 * this. Nodes that nothing needs are left out. */
#ifndef WF_GRAPH_REWRITE_H
#define WF_GRAPH_REWRITE_H

#include "graph/graph.h"

typedef struct wf_rewriter {
    weft_graph *graph;         /* the new one */
    const wf_node *original;   /* the node in hand, in the old graph */
    weft_tensor *replacements; /* of the old graph's nodes so far, by id */
    void *context;
    wf_node *draft; /* of the node in hand, until it is kept */
} wf_rewriter;

/* Sets `results` to what replaces each result of `node`, whose inputs are already in the new
 * graph. The rule may change `node`. */
typedef void wf_rule(wf_rewriter *rewriter, wf_node *node, weft_tensor *results);

/* The rule that changes nothing. The node in hand may have other inputs, of the same shapes. */
wf_rule wf_keep;

/* The new graph shares names and data with the old, which must outlive it. It keeps the inputs,
 * the outputs, the writes and, if that is given, `*also`, which becomes its replacement. Failures
 * are the new graph's mistakes. */
weft_graph *wf_rewrite(const weft_graph *graph, wf_rule *rule, void *context, weft_tensor *also);

/* Takes out the nodes that a rewrite would leave out, and numbers the rest anew. */
void wf_prune(weft_graph *graph);

#endif

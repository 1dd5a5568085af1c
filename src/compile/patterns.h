/* What the passes that look for patterns share. They match in the old graph, whose uses are
 * counted, and build on the replacements of a pattern's leaves. The next pass drops its inside. */
#ifndef WF_COMPILE_PATTERNS_H
#define WF_COMPILE_PATTERNS_H

#include "compile/passes.h"

/* Each is more particular than the one before. */
typedef enum wf_knowledge {
    WF_VARIES,
    WF_KNOWN, /* f32 that the host can work out, with no result larger than what it comes from */
    WF_FROZEN /* the same, from at least one frozen variable */
} wf_knowledge;

typedef struct wf_facts {
    int uses; /* by the nodes that the outputs and writes need */
    wf_knowledge knowledge;
} wf_facts;

/* Those of each node, by id. NULL if there is no memory. */
wf_facts *wf_gather_facts(const weft_graph *graph, wf_arena *arena);

/* Gives what replaces the node in hand, rewriter->original, or NULL to keep it. */
typedef weft_tensor wf_matcher(const wf_rewriter *rewriter, const wf_facts *facts);

/* A pass that offers each node with one result to the matchers in turn. NULL ends the list. */
weft_graph *wf_rewrite_matches(const weft_graph *graph, wf_matcher *const *matchers);

static inline weft_tensor wf_replacement(const wf_rewriter *rewriter, const wf_node *node) {
    return rewriter->replacements[node->id];
}

/* The node behind any reshapes, which has the same elements in the same order. */
const wf_node *wf_bare(const wf_node *node);

/* Likewise behind products with, and divisions by, single numbers, which go into `factor`. */
const wf_node *wf_unscaled(const wf_node *node, double *factor);

/* Whether nothing else uses `node` or what lies between it and `inner`, inclusive, which is one of
 * the two above. */
bool wf_is_private(const wf_facts *facts, const wf_node *node, const wf_node *inner);

/* Whether they differ by no more than writing a constant in f32, and a few steps with it, do. */
bool wf_is_about(double value, double expected);

/* GELU in both forms and hard swish, however their constants are arranged. */
wf_matcher wf_match_activation;

#endif

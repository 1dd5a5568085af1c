/* A write overwrites its variable in place, after every op that was traced before it. An op traced
 * after it that wants the old value, or the write itself if it moves elements about, gets a copy.
 */
#include "compile/passes.h"

static void find_late_reads(const weft_graph *graph, bool *overwritten, bool *copied) {
    for (int id = 0; id < graph->nodes.count; id++) {
        const wf_node *node = graph->nodes.items[id];
        if (node->op == WF_VIEW)
            continue;
        bool writes = wf_overwrites(node);
        if (writes)
            overwritten[node->inputs[0]->id] = true;
        for (int i = writes ? 1 : 0; i < node->input_count; i++) {
            int source = wf_source_of(node->inputs[i])->id;
            copied[source] = copied[source] || overwritten[source];
        }
    }
}

static void protect_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const bool *copied = rewriter->context;
    if (wf_overwrites(node) && node->inputs[0]->op == WF_COPY)
        node->inputs[0] = node->inputs[0]->inputs[0];
    wf_keep(rewriter, node, results);
    if (copied[rewriter->original->id])
        results[0] = wf_unary(WF_COPY, results[0]);
}

weft_graph *wf_protect_old_values(const weft_graph *graph, const wf_target *target) {
    (void)target;
    wf_arena scratch = {0};
    bool *overwritten = WF_NEW(&scratch, bool, graph->nodes.count);
    bool *copied = WF_NEW(&scratch, bool, graph->nodes.count);
    weft_graph *result = NULL;
    if (!scratch.failed) {
        find_late_reads(graph, overwritten, copied);
        result = wf_rewrite(graph, protect_node, copied, NULL);
    }
    wf_arena_free(&scratch);
    return result;
}

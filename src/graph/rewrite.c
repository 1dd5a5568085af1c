#include "graph/rewrite.h"

void wf_keep(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const int count = node->result_count;
    const bool is_draft = node == rewriter->draft;
    weft_tensor added =
        (is_draft ? wf_add_draft(rewriter->graph, node) : wf_add(rewriter->graph, node));
    if (is_draft)
        rewriter->draft = NULL;
    for (int i = 0; i < count; i++)
        results[i] = wf_result(added, i);
}

static bool *find_live(const weft_graph *graph, int wanted, wf_arena *arena) {
    bool *live = WF_NEW(arena, bool, graph->nodes.count);
    if (live && graph->live_count == graph->nodes.count)
        return memset(live, true, (size_t)graph->nodes.count);
    for (int id = graph->nodes.count - 1; id >= 0 && live; id--) {
        const wf_node *node = graph->nodes.items[id];
        if (id == wanted || node->op == WF_INPUT || node->op == WF_OUTPUT || wf_overwrites(node))
            live[id] = true;
        for (int i = 0; i < node->input_count && live[id]; i++)
            live[node->inputs[i]->id] = true;
    }
    return live;
}

/* Lets tracing go on in the new graph. */
static void carry_over(const weft_graph *from, weft_graph *to, const weft_tensor *replacements) {
    to->random_streams = from->random_streams;
    to->random_key = from->random_key ? replacements[from->random_key->id] : NULL;
    for (int i = 0; i < from->check_messages.count; i++)
        if (!WF_PUSH(&to->arena, &to->check_messages,
                     wf_format(&to->arena, "%s", from->check_messages.items[i])))
            wf_out_of_memory(to);
    for (int i = 0; i < from->variables.count; i++) {
        weft_tensor latest = from->variables.items[i];
        if (!WF_PUSH(&to->arena, &to->variables, latest ? replacements[latest->id] : NULL))
            wf_out_of_memory(to);
    }
}

weft_graph *wf_rewrite(const weft_graph *graph, wf_rule *rule, void *context, weft_tensor *also) {
    wf_rewriter rewriter = {.graph = weft_graph_create(graph->model), .context = context};
    weft_graph *result = rewriter.graph;
    if (!result)
        return NULL;
    int wanted = also ? (*also)->id : -1;
    const bool *live = find_live(graph, wanted, &result->arena);
    weft_tensor *replacements = WF_NEW(&result->arena, weft_tensor, graph->nodes.count);
    rewriter.replacements = replacements;
    if (!live || !replacements) {
        wf_out_of_memory(result);
        return result;
    }
    for (int id = 0; id < graph->nodes.count && result->status == WEFT_OK; id++) {
        rewriter.original = graph->nodes.items[id];
        if (!live[id] || rewriter.original->op == WF_RESULT)
            continue;
        wf_node *node = rewriter.draft ? memcpy(rewriter.draft, rewriter.original, sizeof *node)
                                       : wf_draft(result, rewriter.original);
        rewriter.draft = node;
        for (int i = 0; node && i < node->input_count; i++)
            node->inputs[i] = replacements[node->inputs[i]->id];
        if (node)
            rule(&rewriter, node, &replacements[id]);
    }
    carry_over(graph, result, replacements);
    if (also)
        *also = result->status == WEFT_OK ? replacements[wanted] : &result->failed;
    return result;
}

void wf_prune(weft_graph *graph) {
    bool *live = find_live(graph, -1, &graph->node_arena);
    if (!live) {
        wf_out_of_memory(graph);
        return;
    }
    if (graph->random_key && !live[graph->random_key->id])
        graph->random_key = NULL;
    for (int i = 0; i < graph->variables.count; i++)
        if (graph->variables.items[i] && !live[graph->variables.items[i]->id])
            graph->variables.items[i] = NULL;
    int kept = 0;
    for (int id = 0; id < graph->nodes.count; id++) {
        wf_node *node = graph->nodes.items[id];
        if (!live[id])
            continue;
        for (int i = 1; i < node->result_count; i++)
            live[id + i] = true;
        node->id = kept;
        graph->nodes.items[kept++] = node;
    }
    graph->nodes.count = graph->live_count = kept;
}

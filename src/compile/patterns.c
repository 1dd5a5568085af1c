#include "compile/patterns.h"

#include <math.h>

#include "cpu/evaluate.h"

#define TOLERANCE 2e-6

enum {
    MOST_FACTORS = 8 /* bounds the time that a long chain of them takes */
};

static wf_knowledge knowledge_of(const wf_node *node, const wf_facts *facts) {
    if (node->dtype != WEFT_F32)
        return WF_VARIES;
    if (node->op == WF_CONSTANT || node->op == WF_DATA)
        return WF_KNOWN;
    if (node->op == WF_VARIABLE) {
        const wf_variable *variable = node->attributes.variable;
        /* What is folded becomes f32, so a weight that came in a smaller type is left alone. */
        bool is_plain = variable->init_storage == WEFT_STORAGE_PLAIN;
        return variable->info.role == WEFT_ROLE_FROZEN && is_plain ? WF_FROZEN : WF_VARIES;
    }
    if (node->op == WF_VIEW)
        return facts[node->inputs[0]->id].knowledge;
    if (node->op != WF_COPY && !wf_can_evaluate(node))
        return WF_VARIES;
    /* A slice or a broadcast of a weight may differ for each size of the inputs. */
    bool has_whole_input = false;
    wf_knowledge most = WF_KNOWN;
    for (int i = 0; i < node->input_count; i++) {
        const wf_node *source = wf_source_of(node->inputs[i]);
        if (facts[source->id].knowledge == WF_VARIES)
            return WF_VARIES;
        most = (wf_knowledge)wf_max(most, facts[source->id].knowledge);
        has_whole_input |= source->op != WF_CONSTANT && source->count == node->count;
    }
    return has_whole_input ? most : WF_VARIES;
}

wf_facts *wf_gather_facts(const weft_graph *graph, wf_arena *arena) {
    wf_facts *facts = WF_NEW(arena, wf_facts, graph->nodes.count + 1);
    if (!facts)
        return NULL;
    for (int id = 0; id < graph->nodes.count; id++)
        facts[id].knowledge = knowledge_of(graph->nodes.items[id], facts);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        bool needed = facts[id].uses > 0 || node->op == WF_OUTPUT || wf_overwrites(node);
        for (int i = 0; i < node->input_count && needed; i++)
            facts[node->inputs[i]->id].uses++;
    }
    return facts;
}

typedef struct matching {
    wf_matcher *const *matchers;
    const wf_facts *facts;
} matching;

static void match_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const matching *self = rewriter->context;
    for (int i = 0; self->matchers[i] && node->result_count == 1; i++) {
        weft_tensor found = self->matchers[i](rewriter, self->facts);
        if (found) {
            results[0] = weft_reshape(found, node->shape);
            return;
        }
    }
    wf_keep(rewriter, node, results);
}

weft_graph *wf_rewrite_matches(const weft_graph *graph, wf_matcher *const *matchers) {
    wf_arena scratch = {0};
    matching self = {matchers, wf_gather_facts(graph, &scratch)};
    weft_graph *result = self.facts ? wf_rewrite(graph, match_node, &self, NULL) : NULL;
    wf_arena_free(&scratch);
    return result;
}

const wf_node *wf_bare(const wf_node *node) {
    while (node->op == WF_RESHAPE)
        node = node->inputs[0];
    return node;
}

/* The input of a reshape, or that of a product or a quotient which is not the number. */
static const wf_node *step_inwards(const wf_node *node) {
    return node->inputs[node->op == WF_MUL && node->inputs[0]->op == WF_CONSTANT];
}

const wf_node *wf_unscaled(const wf_node *node, double *factor) {
    node = wf_bare(node);
    for (int i = 0; i < MOST_FACTORS && (node->op == WF_MUL || node->op == WF_DIV); i++) {
        const wf_node *inner = step_inwards(node);
        const wf_node *number = node->inputs[inner == node->inputs[0]];
        if (number->op != WF_CONSTANT)
            break;
        *factor *= node->op == WF_MUL ? number->attributes.value : 1 / number->attributes.value;
        node = wf_bare(inner);
    }
    return node;
}

bool wf_is_private(const wf_facts *facts, const wf_node *node, const wf_node *inner) {
    while (node != inner && facts[node->id].uses == 1)
        node = step_inwards(node);
    return facts[node->id].uses == 1;
}

bool wf_is_about(double value, double expected) {
    return isfinite(expected) && fabs(value - expected) <= TOLERANCE * fabs(expected);
}

/* Works out on the host what follows from frozen variables alone. Each result that a kernel reads
 * becomes a variable that the model keeps under a hash of its recipe, so the plan for another input
 * size finds it there, already on the device. */
#include <stdlib.h>

#include "base/checksum.h"
#include "compile/patterns.h"
#include "cpu/evaluate.h"

typedef struct entry {
    uint64_t recipe;
    bool is_read; /* by an op that runs on the device */
    bool is_needed;
    const float *values; /* if it is needed */
    float *own_values;   /* the same, unless they belong to something else */
    int readers;         /* needed nodes that have yet to be done with them */
} entry;

typedef struct evaluator {
    wf_arena arena;
    const wf_facts *facts;
    entry *entries; /* by the ids of the old graph */
} evaluator;

static uint64_t recipe_of(const evaluator *self, const wf_node *node) {
    const wf_attributes *given = &node->attributes;
    uint64_t hash = wf_checksum(0, &node->op, sizeof node->op);
    hash = wf_checksum(hash, node->shape.dims, (size_t)node->shape.rank * sizeof(int64_t));
    for (int i = 0; i < node->input_count; i++)
        hash = wf_checksum(hash, &self->entries[node->inputs[i]->id].recipe, sizeof(uint64_t));
    if (node->op == WF_DATA)
        return wf_checksum(hash, given->elements, (size_t)node->count * sizeof(float));
    if (node->op == WF_VARIABLE)
        return wf_checksum(hash, &given->variable->index, sizeof(int));
    if (node->op != WF_VIEW)
        return wf_checksum(hash, &given->value, sizeof given->value);
    const wf_view *view = given->view;
    hash = wf_checksum(hash, &view->offset, sizeof view->offset);
    hash = wf_checksum(hash, view->sizes, (size_t)view->rank * sizeof(int64_t));
    return wf_checksum(hash, view->strides, (size_t)view->rank * sizeof(int64_t));
}

static bool is_folded(const evaluator *self, const wf_node *node) {
    return self->entries[node->id].is_read && self->facts[node->id].knowledge == WF_FROZEN &&
           wf_class_of(node) == WF_CLASS_ELEMENTWISE;
}

static void find_needs(const evaluator *self, const weft_graph *graph) {
    for (int id = 0; id < graph->nodes.count; id++)
        if (self->facts[id].knowledge != WF_VARIES)
            self->entries[id].recipe = recipe_of(self, graph->nodes.items[id]);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        entry *own = &self->entries[id];
        own->is_read |= node->op == WF_OUTPUT || wf_overwrites(node);
        bool folded = is_folded(self, node);
        own->is_needed |= folded && !wf_model_find_derived(graph->model, own->recipe);
        for (int i = 0; i < node->input_count; i++) {
            self->entries[node->inputs[i]->id].is_read |= own->is_read && !folded;
            self->entries[node->inputs[i]->id].is_needed |= own->is_needed;
            self->entries[node->inputs[i]->id].readers += own->is_needed;
        }
    }
}

static const float *values_of(const evaluator *self, const wf_node *node, int input) {
    return self->entries[node->inputs[input]->id].values;
}

static bool shares_values(const wf_node *node) {
    return node->op == WF_COPY || (node->op == WF_VIEW && wf_unshaped(node));
}

/* Frees values that have no reader left, so that a long chain holds few at a time. */
static void free_if_unread(const evaluator *self, const wf_node *node) {
    while (self->entries[node->id].readers == 0 && shares_values(node)) {
        node = node->inputs[0];
        self->entries[node->id].readers--;
    }
    entry *own = &self->entries[node->id];
    if (own->readers == 0) {
        free(own->own_values);
        own->own_values = NULL;
    }
}

/* NULL if there is no memory. */
static const float *evaluate(evaluator *self, const wf_node *node) {
    if (node->op == WF_DATA)
        return node->attributes.elements;
    if (node->op == WF_VARIABLE)
        return node->attributes.variable->init.data;
    if (shares_values(node))
        return values_of(self, node, 0);
    float *values = calloc((size_t)node->count + 1, sizeof *values);
    self->entries[node->id].own_values = values;
    const void *inputs[WF_MAX_INPUTS];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = values_of(self, node, i);
    if (values)
        wf_evaluate(node, inputs, values);
    return values;
}

static weft_tensor add_derived(weft_graph *graph, const wf_node *node, const entry *own) {
    const wf_variable *variable = wf_model_find_derived(graph->model, own->recipe);
    if (!variable)
        variable = wf_model_add_derived(graph->model, own->recipe, node->shape, own->values);
    if (!variable)
        return wf_out_of_memory(graph);
    return wf_add(graph, &(wf_node){.op = WF_VARIABLE,
                                    .dtype = WEFT_F32,
                                    .shape = node->shape,
                                    .attributes.variable = variable});
}

static void precompute_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    evaluator *self = rewriter->context;
    entry *own = &self->entries[node->id];
    if (own->is_needed)
        own->values = evaluate(self, rewriter->original);
    if (own->is_needed && !own->values)
        results[0] = wf_out_of_memory(rewriter->graph);
    else if (is_folded(self, node))
        results[0] = add_derived(rewriter->graph, node, own);
    else
        wf_keep(rewriter, node, results);
    if (!own->is_needed)
        return;
    const wf_node *original = rewriter->original;
    for (int i = 0; i < original->input_count && !shares_values(original); i++) {
        self->entries[original->inputs[i]->id].readers--;
        free_if_unread(self, original->inputs[i]);
    }
    free_if_unread(self, original);
}

bool wf_may_precompute(const wf_node *node, const wf_target *target) {
    (void)target;
    if (wf_class_of(node) != WF_CLASS_ELEMENTWISE || node->dtype != WEFT_F32)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const wf_op op = wf_source_of(node->inputs[i])->op;
        if (op != WF_CONSTANT && op != WF_DATA && op != WF_VARIABLE)
            return false;
    }
    return true;
}

weft_graph *wf_precompute(const weft_graph *graph, const wf_target *target) {
    (void)target;
    evaluator self = {0};
    self.facts = wf_gather_facts(graph, &self.arena);
    self.entries = WF_NEW(&self.arena, entry, graph->nodes.count);
    weft_graph *result = NULL;
    if (!self.arena.failed) {
        find_needs(&self, graph);
        result = wf_rewrite(graph, precompute_node, &self, NULL);
        for (int id = 0; id < graph->nodes.count; id++)
            free(self.entries[id].own_values);
    }
    wf_arena_free(&self.arena);
    return result;
}

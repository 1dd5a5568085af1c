/* Constant folding, algebraic identities and the merging of common subexpressions. The rewrite
 * itself drops dead code. */
#include <string.h>

#include "base/checksum.h"
#include "compile/passes.h"
#include "cpu/evaluate.h"

enum {
    NONE = -1,
    ID_FACTOR = 1000003 /* a prime about as large as a graph */
};

/* The nodes so far, by hash, with open addressing. */
typedef struct node_set {
    weft_tensor *slots;
    size_t size; /* a power of two */
} node_set;

static uint64_t hash_of(const wf_node *node) {
    const wf_attributes *given = &node->attributes;
    int64_t words[] = {
        node->op, node->count, 0, given->start, (intptr_t)given->elements, (intptr_t)given->name};
    for (int i = 0; i < node->input_count; i++)
        words[0] = (int64_t)((uint64_t)words[0] * ID_FACTOR + (uint64_t)node->inputs[i]->id);
    memcpy(&words[2], &given->value, sizeof given->value);
    return wf_checksum(0, words, sizeof words);
}

static bool same_node(const wf_node *a, const wf_node *b) {
    /* Constants must match in every bit. */
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
    bool same_attributes = memcmp(&a->attributes, &b->attributes, sizeof a->attributes) == 0;
    return same_attributes && a->op == b->op && a->dtype == b->dtype &&
           wf_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->inputs, b->inputs, sizeof a->inputs) == 0;
}

static weft_tensor keep(wf_rewriter *rewriter, wf_node *node) {
    weft_tensor results[WF_MAX_RESULTS];
    wf_keep(rewriter, node, results);
    return results[0];
}

static weft_tensor add_once(wf_rewriter *rewriter, wf_node *node) {
    const node_set *set = rewriter->context;
    if (!set)
        return keep(rewriter, node);
    size_t slot = hash_of(node) & (set->size - 1);
    while (set->slots[slot] && !same_node(set->slots[slot], node))
        slot = (slot + 1) & (set->size - 1);
    if (!set->slots[slot])
        set->slots[slot] = keep(rewriter, node);
    return set->slots[slot];
}

static weft_tensor constant_like(wf_rewriter *rewriter, const wf_node *node, double value) {
    return add_once(rewriter, &(wf_node){.op = WF_CONSTANT,
                                         .dtype = node->dtype,
                                         .shape = node->shape,
                                         .count = node->count,
                                         .result_count = 1,
                                         .attributes.value = value});
}

static bool is_frozen_number(const wf_node *node, double *value) {
    const wf_variable *variable = node->attributes.variable;
    if (variable->info.role != WEFT_ROLE_FROZEN || node->dtype != WEFT_F32 || node->count != 1)
        return false;
    *value = *(const float *)variable->init.data;
    return true;
}

/* The value of a node whose inputs are all constants. */
static bool fold(const wf_node *node, double *value) {
    if (node->op == WF_VARIABLE)
        return is_frozen_number(node, value);
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i]->op != WF_CONSTANT)
            return false;
    if (wf_class_of(node) == WF_CLASS_VIEW) {
        *value = node->inputs[0]->attributes.value;
        return true;
    }
    if (node->op == WF_REDUCE && wf_is_constant(node->inputs[0], 0) && node->inputs[0]->count > 0) {
        *value = 0;
        return true;
    }
    if (!wf_can_evaluate(node))
        return false;
    *value = wf_evaluate_constants(node);
    return true;
}

static int other_than(const wf_node *node, double neutral, bool commutes) {
    if (wf_is_constant(node->inputs[1], neutral))
        return 0;
    return commutes && wf_is_constant(node->inputs[0], neutral) ? 1 : NONE;
}

/* Which input the node merely passes on, if any. */
static int passed_on(const wf_node *node) {
    switch (node->op) {
    case WF_STOP_GRADIENT:
    case WF_WITH_SLOPE:
        return 0;
    case WF_ADD:
    case WF_OR:
    case WF_SUB:
        return other_than(node, 0, node->op != WF_SUB);
    case WF_MUL:
    case WF_DIV:
        return other_than(node, 1, node->op != WF_DIV);
    case WF_AND:
        return other_than(node, node->dtype == WEFT_BOOL ? 1 : -1, true);
    case WF_WHERE:
        if (node->inputs[0]->op != WF_CONSTANT)
            return NONE;
        return wf_is_constant(node->inputs[0], 0) ? 2 : 1;
    case WF_PLACE:
        return node->inputs[1]->count == 0 ? 0 : NONE;
    default:
        return NONE;
    }
}

/* No kernel sees an empty tensor: sums of nothing are zeros. */
static bool involves_nothing(const wf_node *node) {
    bool empty = node->count == 0;
    for (int i = 0; i < node->input_count; i++)
        empty = empty || node->inputs[i]->count == 0;
    return empty && node->op != WF_INPUT && node->op != WF_OUTPUT;
}

static void simplify_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const wf_node *original = rewriter->original;
    double value;
    int passed = passed_on(node);
    if (passed != NONE) {
        results[0] = node->inputs[passed];
    } else if (involves_nothing(node)) {
        for (int i = 0; i < node->result_count; i++)
            results[i] = constant_like(rewriter, original->graph->nodes.items[original->id + i], 0);
    } else if (fold(node, &value)) {
        results[0] = constant_like(rewriter, node, value);
    } else {
        weft_tensor added = add_once(rewriter, node);
        for (int i = 0; i < original->result_count; i++)
            results[i] = wf_result(added, i);
    }
}

bool wf_can_fold(const wf_node *node, const wf_target *target) {
    (void)target;
    return passed_on(node) != NONE || (involves_nothing(node) && node->op != WF_CONSTANT) ||
           fold(node, &(double){0});
}

weft_graph *wf_simplify(const weft_graph *graph, const wf_target *target) {
    (void)target;
    wf_arena scratch = {0};
    node_set set = {.size = (size_t)wf_next_power_of_two(2 * (int64_t)graph->nodes.count + 1)};
    set.slots = WF_NEW(&scratch, weft_tensor, set.size);
    weft_graph *result = set.slots ? wf_rewrite(graph, simplify_node, &set, NULL) : NULL;
    wf_arena_free(&scratch);
    return result;
}

weft_graph *wf_fold(const weft_graph *graph, const wf_target *target) {
    (void)target;
    return wf_rewrite(graph, simplify_node, NULL, NULL);
}

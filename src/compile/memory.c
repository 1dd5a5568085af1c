/* Intermediates take turns in whole buffers, not in ranges of one: a dispatch may not bind a buffer
 * both read-only and writable, and read-only bindings are the faster. */
#include "compile/passes.h"

enum {
    NONE = -1,
    /* A free buffer this many times too large is left for a better tenant. */
    MOST_WASTE = 4
};

typedef struct planner {
    weft_plan *plan;
    wf_arena *arena;
    int *buffer_of; /* for each node */
    int *last_step; /* that uses each node */
    WF_LIST(int) free_buffers;
} planner;

static bool add_buffer(planner *self, const wf_node *node, wf_plan_buffer buffer) {
    buffer.bytes = wf_bytes_of(node);
    buffer.dtype = node->dtype;
    buffer.piece = (int)node->attributes.piece;
    self->buffer_of[node->id] = self->plan->buffers.count;
    return WF_PUSH(&self->plan->arena, &self->plan->buffers, buffer);
}

/* The nodes that keep their contents between runs. */
static void add_lasting_buffer(planner *self, const wf_node *node) {
    wf_arena *arena = &self->plan->arena;
    const wf_attributes *given = &node->attributes;
    if (node->op == WF_INPUT || node->op == WF_OUTPUT) {
        wf_buffer_use use = node->op == WF_INPUT ? WF_BUFFER_INPUT : WF_BUFFER_OUTPUT;
        add_buffer(self, node, (wf_plan_buffer){use, .name = wf_format(arena, "%s", given->name)});
    } else if (node->op == WF_DATA) {
        size_t size = (size_t)node->count * weft_dtype_size(node->dtype);
        add_buffer(
            self, node,
            (wf_plan_buffer){WF_BUFFER_DATA, .data = wf_arena_copy(arena, given->data, size)});
    } else if (node->op == WF_VARIABLE) {
        int index = ((const wf_variable *)given->data)->index;
        add_buffer(self, node,
                   (wf_plan_buffer){WF_BUFFER_VARIABLE,
                                    .variable = node->graph->model->variables.items[index]});
    }
}

/* The smallest free buffer that is large enough, or else the largest, which grows. */
static int best_free_buffer(const planner *self, int64_t bytes) {
    int best = NONE;
    int64_t best_bytes = 0;
    for (int i = 0; i < self->free_buffers.count; i++) {
        int64_t size = self->plan->buffers.items[self->free_buffers.items[i]].bytes;
        bool better = best_bytes < bytes ? size > best_bytes : size >= bytes && size < best_bytes;
        if (better && size <= MOST_WASTE * bytes && size * MOST_WASTE > bytes) {
            best = i;
            best_bytes = size;
        }
    }
    return best;
}

static void acquire(planner *self, const wf_node *node) {
    int found = best_free_buffer(self, wf_bytes_of(node));
    if (found == NONE) {
        add_buffer(self, node, (wf_plan_buffer){WF_BUFFER_SCRATCH});
        return;
    }
    int index = self->free_buffers.items[found];
    self->free_buffers.items[found] = self->free_buffers.items[--self->free_buffers.count];
    int64_t *bytes = &self->plan->buffers.items[index].bytes;
    *bytes = wf_max(*bytes, wf_bytes_of(node));
    self->buffer_of[node->id] = index;
}

static void plan_step(planner *self, const weft_graph *graph, int step) {
    wf_launch *launch = &self->plan->steps.items[step]->launch;
    for (int i = 0; i < launch->buffer_count; i++)
        if (self->buffer_of[launch->buffers[i]] == NONE)
            acquire(self, graph->nodes.items[launch->buffers[i]]);
    for (int i = 0; i < launch->buffer_count && !self->plan->arena.failed; i++) {
        int id = launch->buffers[i];
        int index = launch->buffers[i] = self->buffer_of[id];
        if (self->last_step[id] == step &&
            self->plan->buffers.items[index].use == WF_BUFFER_SCRATCH)
            (void)WF_PUSH(self->arena, &self->free_buffers, index);
        if (self->last_step[id] == step)
            self->last_step[id] = NONE;
    }
}

weft_status wf_plan_memory(const weft_graph *graph, wf_arena *arena, weft_plan *plan) {
    planner self = {plan, arena, WF_NEW(arena, int, graph->nodes.count),
                    WF_NEW(arena, int, graph->nodes.count)};
    if (!self.buffer_of || !self.last_step)
        return wf_fail_memory();
    for (int id = 0; id < graph->nodes.count; id++) {
        self.buffer_of[id] = NONE;
        add_lasting_buffer(&self, graph->nodes.items[id]);
    }
    for (int step = 0; step < plan->steps.count; step++) {
        const wf_launch *launch = &plan->steps.items[step]->launch;
        for (int i = 0; i < launch->buffer_count; i++)
            self.last_step[launch->buffers[i]] = step;
    }
    for (int step = 0; step < plan->steps.count && !plan->arena.failed; step++)
        plan_step(&self, graph, step);
    return plan->arena.failed || arena->failed ? wf_fail_memory() : WEFT_OK;
}

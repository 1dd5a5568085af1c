/* Intermediates take turns in whole buffers, not in ranges of one: a dispatch may not bind a buffer
 * both read-only and writable, and read-only bindings are the faster. */
#include <stdlib.h>

#include "compile/passes.h"

enum {
    NONE = -1,
    STEPS_IN_A_WORD = 64
};

/* An intermediate, from the step that writes it to the last that reads it. */
typedef struct lifetime {
    const wf_node *node;
    int first, last;
} lifetime;

typedef struct scratch_buffer {
    int index;      /* in the plan */
    uint64_t *busy; /* a bit for each step */
} scratch_buffer;

typedef struct planner {
    weft_plan *plan;
    wf_arena *arena;
    int *buffer_of; /* for each node */
    WF_LIST(scratch_buffer) scratch;
} planner;

static bool add_buffer(planner *self, const wf_node *node, wf_plan_buffer buffer) {
    buffer.bytes = wf_stored_bytes_of(node);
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
        add_buffer(self, node,
                   (wf_plan_buffer){WF_BUFFER_VARIABLE, .variable = (wf_variable *)given->data});
    }
}

/* The steps of a lifetime that fall in one word. */
static uint64_t steps_in(const lifetime *life, int word) {
    int64_t base = (int64_t)word * STEPS_IN_A_WORD;
    int64_t first = wf_max(life->first - base, 0);
    int64_t last = wf_min(life->last - base, STEPS_IN_A_WORD - 1);
    return (UINT64_MAX << first) & (UINT64_MAX >> (STEPS_IN_A_WORD - 1 - last));
}

static bool is_free(const scratch_buffer *buffer, const lifetime *life) {
    for (int word = life->first / STEPS_IN_A_WORD; word <= life->last / STEPS_IN_A_WORD; word++)
        if (buffer->busy[word] & steps_in(life, word))
            return false;
    return true;
}

/* The largest are placed first, so every buffer so far is large enough, and the last that is free
 * is the smallest. */
static bool place(planner *self, const lifetime *life) {
    int found = self->scratch.count - 1;
    while (found >= 0 && !is_free(&self->scratch.items[found], life))
        found--;
    if (found < 0) {
        scratch_buffer added = {
            self->plan->buffers.count,
            WF_NEW(self->arena, uint64_t, self->plan->steps.count / STEPS_IN_A_WORD + 1)};
        if (!added.busy || !add_buffer(self, life->node, (wf_plan_buffer){WF_BUFFER_SCRATCH}) ||
            !WF_PUSH(self->arena, &self->scratch, added))
            return false;
        found = self->scratch.count - 1;
    }
    const scratch_buffer *buffer = &self->scratch.items[found];
    for (int word = life->first / STEPS_IN_A_WORD; word <= life->last / STEPS_IN_A_WORD; word++)
        buffer->busy[word] |= steps_in(life, word);
    self->buffer_of[life->node->id] = buffer->index;
    return true;
}

/* The largest first, and then the earliest. Entries with no node come last. */
static int compare_lifetimes(const void *left, const void *right) {
    const lifetime *a = left;
    const lifetime *b = right;
    if (!a->node || !b->node)
        return !a->node - !b->node;
    if (wf_stored_bytes_of(a->node) != wf_stored_bytes_of(b->node))
        return wf_stored_bytes_of(a->node) > wf_stored_bytes_of(b->node) ? -1 : 1;
    return a->first != b->first ? a->first - b->first : a->node->id - b->node->id;
}

static void find_lifetimes(const planner *self, const weft_graph *graph, lifetime *lives) {
    for (int step = 0; step < self->plan->steps.count; step++) {
        const wf_launch *launch = &self->plan->steps.items[step]->launch;
        for (int i = 0; i < launch->buffer_count; i++) {
            int id = launch->buffers[i];
            if (self->buffer_of[id] == NONE && !lives[id].node)
                lives[id] = (lifetime){graph->nodes.items[id], step};
            lives[id].last = step;
        }
    }
}

weft_status wf_plan_memory(const weft_graph *graph, wf_arena *arena, weft_plan *plan) {
    int count = graph->nodes.count;
    planner self = {plan, arena, WF_NEW(arena, int, count)};
    lifetime *lives = WF_NEW(arena, lifetime, count);
    if (!self.buffer_of || !lives)
        return wf_fail_memory();
    for (int id = 0; id < count; id++) {
        self.buffer_of[id] = NONE;
        add_lasting_buffer(&self, graph->nodes.items[id]);
    }
    find_lifetimes(&self, graph, lives);
    qsort(lives, (size_t)count, sizeof *lives, compare_lifetimes);
    for (int i = 0; i < count && lives[i].node; i++)
        if (!place(&self, &lives[i]))
            return wf_fail_memory();
    for (int step = 0; step < plan->steps.count; step++) {
        wf_launch *launch = &plan->steps.items[step]->launch;
        for (int i = 0; i < launch->buffer_count; i++)
            launch->buffers[i] = self.buffer_of[launch->buffers[i]];
    }
    return plan->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* Intermediates take turns in whole buffers, not in ranges of one: a dispatch may not bind a buffer
 * both read-only and writable, and read-only bindings are the faster. */
#include <limits.h>
#include <stdlib.h>

#include "compile/passes.h"

enum {
    NONE = -1,
    ROOT = 1
};

/* An intermediate, from the wave that writes it to the last that reads it. */
typedef struct lifetime {
    const wf_node *node;
    int first, last;
    struct lifetime *next; /* in its buffer */
} lifetime;

typedef struct scratch_buffer {
    int index;         /* in the plan */
    lifetime *turns;   /* in order */
    lifetime **coming; /* the link to the first that is not known to be over */
} scratch_buffer;

/* Of the coming turns of some buffers. */
typedef struct outlook {
    int latest_start, earliest_end;
} outlook;

typedef struct planner {
    weft_plan *plan;
    int *buffer_of; /* for each node */
    scratch_buffer *scratch;
    int scratch_count;
    /* A binary tree over those buffers, so that a search passes over all that are in use. The
     * children of entry i are 2 i and 2 i + 1, and buffer b is entry leaves + b. */
    outlook *outlooks;
    int leaves;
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

static void set_coming(const planner *self, int buffer, lifetime **coming) {
    self->scratch[buffer].coming = coming;
    outlook *tree = self->outlooks;
    size_t at = (size_t)self->leaves + (size_t)buffer;
    tree[at] = *coming ? (outlook){(*coming)->first, (*coming)->last} : (outlook){INT_MAX, INT_MAX};
    for (; at > ROOT; at /= 2)
        tree[at / 2] = (outlook){(int)wf_max(tree[at].latest_start, tree[at ^ 1].latest_start),
                                 (int)wf_min(tree[at].earliest_end, tree[at ^ 1].earliest_end)};
}

/* The last buffer under an entry of the tree that is free for all of a lifetime, or NONE. */
static int find_free(const planner *self, int at, const lifetime *life) {
    const outlook seen = self->outlooks[at];
    if (seen.latest_start <= life->last && seen.earliest_end >= life->first)
        return NONE;
    if (at < self->leaves) {
        int found = find_free(self, 2 * at + 1, life);
        return found != NONE ? found : find_free(self, 2 * at, life);
    }
    int buffer = at - self->leaves;
    lifetime **coming = self->scratch[buffer].coming;
    while (*coming && (*coming)->last < life->first)
        coming = &(*coming)->next;
    set_coming(self, buffer, coming);
    return !*coming || (*coming)->first > life->last ? buffer : NONE;
}

/* The largest are placed first, so every buffer so far is large enough, and the last that is free
 * is the smallest. */
static bool place(planner *self, lifetime *life) {
    int found = find_free(self, ROOT, life);
    if (found == NONE) {
        found = self->scratch_count++;
        scratch_buffer *added = &self->scratch[found];
        *added = (scratch_buffer){self->plan->buffers.count, .coming = &added->turns};
        if (!add_buffer(self, life->node, (wf_plan_buffer){WF_BUFFER_SCRATCH}))
            return false;
    }
    const scratch_buffer *buffer = &self->scratch[found];
    life->next = *buffer->coming;
    *buffer->coming = life;
    set_coming(self, found, buffer->coming);
    self->buffer_of[life->node->id] = buffer->index;
    return true;
}

/* Time runs forward through the lifetimes of one size, and starts again with the next. */
static weft_status place_all(planner *self, wf_arena *arena, lifetime *lives, int count) {
    self->leaves = (int)wf_next_power_of_two(count);
    self->scratch = WF_NEW(arena, scratch_buffer, count);
    self->outlooks = WF_NEW(arena, outlook, 2 * (size_t)self->leaves);
    if (!self->scratch || !self->outlooks)
        return wf_fail_memory();
    for (int at = ROOT; at < 2 * self->leaves; at++)
        self->outlooks[at] = (outlook){0, INT_MAX};
    for (int i = 0; i < count; i++) {
        bool starts_again = i > 0 && lives[i].first < lives[i - 1].first;
        for (int b = 0; starts_again && b < self->scratch_count; b++)
            if (self->scratch[b].coming != &self->scratch[b].turns)
                set_coming(self, b, &self->scratch[b].turns);
        if (!place(self, &lives[i]))
            return wf_fail_memory();
    }
    return WEFT_OK;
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
        int wave = self->plan->steps.items[step]->wave;
        for (int i = 0; i < launch->buffer_count; i++) {
            int id = launch->buffers[i];
            if (self->buffer_of[id] == NONE && !lives[id].node)
                lives[id] = (lifetime){graph->nodes.items[id], wave};
            lives[id].last = wave;
        }
    }
}

weft_status wf_plan_memory(const weft_graph *graph, wf_arena *arena, weft_plan *plan) {
    int count = graph->nodes.count;
    planner self = {plan, WF_NEW(arena, int, count)};
    lifetime *lives = WF_NEW(arena, lifetime, count);
    if (!self.buffer_of || !lives)
        return wf_fail_memory();
    for (int id = 0; id < count; id++) {
        self.buffer_of[id] = NONE;
        add_lasting_buffer(&self, graph->nodes.items[id]);
    }
    find_lifetimes(&self, graph, lives);
    qsort(lives, (size_t)count, sizeof *lives, compare_lifetimes);
    int intermediates = 0;
    while (intermediates < count && lives[intermediates].node)
        intermediates++;
    WF_TRY(place_all(&self, arena, lives, intermediates));
    for (int step = 0; step < plan->steps.count; step++) {
        wf_launch *launch = &plan->steps.items[step]->launch;
        for (int i = 0; i < launch->buffer_count; i++)
            launch->buffers[i] = self.buffer_of[launch->buffers[i]];
    }
    return plan->arena.failed ? wf_fail_memory() : WEFT_OK;
}

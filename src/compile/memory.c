/* Intermediates take turns in buffers. WebGPU may not bind one buffer both read-only and writable,
 * so there each turn has a whole buffer. Vulkan may, and there large ones are cut into parts. */
#include <limits.h>
#include <stdlib.h>

#include "compile/passes.h"

enum {
    NONE = -1,
    ROOT = 1,
    /* Barriers go by whole buffers, so the users of parts wait for each other. Only kernels with
     * less than this much to do feel that. */
    LEAST_IN_A_PART = 1024 * 1024,
    LEAST_PART = 16 * LEAST_IN_A_PART
};

/* An intermediate, from the wave that writes it to the last that reads it. */
typedef struct lifetime {
    const wf_node *node;
    int first, last;
    int64_t bytes;
    struct lifetime *next; /* in its buffer */
} lifetime;

typedef struct scratch_buffer {
    int index; /* in the plan */
    int64_t offset, bytes;
    bool is_part;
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
    int64_t *offset_of;
    wf_arena *arena;
    int parts_left; /* that may yet be cut off */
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
            (wf_plan_buffer){WF_BUFFER_DATA, .data = wf_arena_copy(arena, given->elements, size)});
    } else if (node->op == WF_VARIABLE) {
        add_buffer(
            self, node,
            (wf_plan_buffer){WF_BUFFER_VARIABLE, .variable = (wf_variable *)given->variable});
    } else if (wf_overwrites(node) && node->count > 0 && !arena->failed) {
        self->plan->buffers.items[self->buffer_of[wf_storage_of(node)->id]].is_written = true;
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
        *added =
            (scratch_buffer){self->plan->buffers.count, 0, life->bytes, .coming = &added->turns};
        if (!add_buffer(self, life->node, (wf_plan_buffer){WF_BUFFER_SCRATCH}))
            return false;
    }
    const scratch_buffer *buffer = &self->scratch[found];
    life->next = *buffer->coming;
    *buffer->coming = life;
    set_coming(self, found, buffer->coming);
    self->buffer_of[life->node->id] = buffer->index;
    self->offset_of[life->node->id] = buffer->offset;
    return true;
}

/* Cuts the first `bytes` off a buffer. Both parts are taken whenever the whole was. */
static bool cut_off(planner *self, scratch_buffer *whole, int64_t bytes) {
    whole->is_part = true;
    scratch_buffer *part = &self->scratch[self->scratch_count];
    *part = (scratch_buffer){whole->index, whole->offset, bytes, true};
    whole->offset += bytes;
    whole->bytes -= bytes;
    lifetime **link = &part->turns;
    for (const lifetime *turn = whole->turns; turn; turn = turn->next, link = &(*link)->next)
        if (!(*link = wf_arena_copy(self->arena, turn, sizeof *turn)))
            return false;
    set_coming(self, self->scratch_count++, &part->turns);
    self->parts_left--;
    return true;
}

/* Readies the buffers for the lifetimes of a smaller size. */
static bool begin_size(planner *self, int64_t bytes) {
    bytes = wf_round_up(bytes, WF_BINDING_ALIGNMENT);
    for (int b = 0; b < self->scratch_count; b++) {
        scratch_buffer *buffer = &self->scratch[b];
        while (bytes >= LEAST_PART && buffer->bytes >= 2 * bytes && self->parts_left > 0)
            if (!cut_off(self, buffer, bytes))
                return false;
        if (buffer->is_part && bytes < LEAST_IN_A_PART) {
            *buffer->turns = (lifetime){.last = INT_MAX};
            buffer->coming = NULL;
        }
        if (buffer->coming != &buffer->turns)
            set_coming(self, b, &buffer->turns);
    }
    return true;
}

/* Time runs forward through the lifetimes of one size, and starts again with the next. */
static weft_status place_all(planner *self, lifetime *lives, int count) {
    self->leaves = (int)wf_next_power_of_two(count + self->parts_left);
    self->scratch = WF_NEW(self->arena, scratch_buffer, count + self->parts_left);
    self->outlooks = WF_NEW(self->arena, outlook, 2 * (size_t)self->leaves);
    if (!self->scratch || !self->outlooks)
        return wf_fail_memory();
    for (int at = ROOT; at < 2 * self->leaves; at++)
        self->outlooks[at] = (outlook){0, INT_MAX};
    int64_t size = 0;
    for (int i = 0; i < count; i++) {
        int64_t bytes = lives[i].bytes;
        if (bytes != size && !begin_size(self, bytes))
            return wf_fail_memory();
        size = bytes;
        if (!place(self, &lives[i]))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* The largest first, and then the earliest. */
static int compare_lifetimes(const void *left, const void *right) {
    const lifetime *a = left;
    const lifetime *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return a->first != b->first ? a->first - b->first : a->node->id - b->node->id;
}

static void find_lifetimes(const planner *self, const weft_graph *graph, lifetime *lives) {
    for (int index = 0; index < self->plan->steps.count; index++) {
        const wf_step *step = self->plan->steps.items[index];
        const wf_launch *launch = &step->launch;
        int wave = step->wave;
        for (int i = 0; i < launch->buffer_count; i++) {
            int id = launch->buffers[i];
            if (self->buffer_of[id] == NONE && !lives[id].node)
                lives[id] =
                    (lifetime){graph->nodes.items[id], wave, .bytes = step->binding_bytes[i]};
            lives[id].last = wave;
        }
    }
}

weft_status wf_plan_memory(const weft_graph *graph, const wf_target *target, wf_arena *arena,
                           weft_plan *plan) {
    int count = graph->nodes.count;
    planner self = {plan, WF_NEW(arena, int, count), WF_NEW(arena, int64_t, count), arena,
                    target->is_vulkan ? count : 0};
    lifetime *lives = WF_NEW(arena, lifetime, count);
    if (!self.buffer_of || !self.offset_of || !lives)
        return wf_fail_memory();
    for (int id = 0; id < count; id++) {
        self.buffer_of[id] = NONE;
        add_lasting_buffer(&self, graph->nodes.items[id]);
    }
    find_lifetimes(&self, graph, lives);
    int intermediates = 0;
    for (int id = 0; id < count; id++)
        if (lives[id].node)
            lives[intermediates++] = lives[id];
    qsort(lives, (size_t)intermediates, sizeof *lives, compare_lifetimes);
    WF_TRY(place_all(&self, lives, intermediates));
    for (int step = 0; step < plan->steps.count; step++) {
        wf_launch *launch = &plan->steps.items[step]->launch;
        for (int i = 0; i < launch->buffer_count; i++) {
            plan->steps.items[step]->binding_offsets[i] = self.offset_of[launch->buffers[i]];
            launch->buffers[i] = self.buffer_of[launch->buffers[i]];
        }
    }
    return plan->arena.failed ? wf_fail_memory() : WEFT_OK;
}

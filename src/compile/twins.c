/* The layers of a model have the same kernels, on other buffers. To find those, each group is
 * described by all that its generator may look at (kernels/fused.h), with its nodes numbered in the
 * order in which they are met. */
#include <string.h>

#include "compile/passes.h"
#include "graph/ops/paged.h"
#include "graph/window.h"

/* What is known of a node, which counts only while that group is described. */
typedef struct sighting {
    int member_of, met_in; /* groups, counted from 1 */
    int number;
    bool stored;
} sighting;

typedef struct describer {
    wf_arena *arena;
    sighting *sightings; /* by node */
    int group;
    WF_LIST(int64_t) words;
    WF_LIST(int) ids; /* of the nodes that have been met */
} describer;

static void add_word(describer *self, int64_t word) {
    (void)WF_PUSH(self->arena, &self->words, word);
}

static void add_words(describer *self, const void *bytes, size_t size) {
    int64_t word;
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        add_word(self, word);
    }
}

static void describe_view(describer *self, const wf_view *view) {
    add_word(self, view->rank);
    add_word(self, view->offset);
    add_words(self, view->sizes, (size_t)view->rank * sizeof(int64_t));
    add_words(self, view->strides, (size_t)view->rank * sizeof(int64_t));
}

/* An output's name is no part of its kernel. */
static void describe_attributes(describer *self, const wf_node *node) {
    const wf_attributes *given = &node->attributes;
    const bool has_numbers = wf_has_numbers(given);
    add_word(self, has_numbers);
    if (has_numbers)
        add_words(self, given, offsetof(wf_attributes, name));
    if (node->op == WF_VIEW)
        describe_view(self, given->view);
    else if (wf_has_window(node))
        add_words(self, given->window, sizeof *given->window);
    else if (node->op == WF_LINEAR)
        add_word(self, given->fusion->gate << 2 | given->fusion->has_norm << 1 |
                           given->fusion->has_shift);
    else if (node->op == WF_PAGED_ATTENTION || node->op == WF_PAGED_FLASH ||
             node->op == WF_DECODE_ATTENTION)
        add_words(self, given->paged, sizeof *given->paged);
    else
        add_word(self, (intptr_t)given->elements);
}

static void describe(describer *self, const wf_node *node) {
    sighting *seen = &self->sightings[node->id];
    if (seen->met_in == self->group) {
        add_word(self, -1 - seen->number);
        return;
    }
    seen->met_in = self->group;
    seen->number = self->ids.count;
    (void)WF_PUSH(self->arena, &self->ids, node->id);

    const bool is_member = seen->member_of == self->group;
    const bool is_open =
        is_member || node->op == WF_VIEW || wf_class_of(node) == WF_CLASS_GENERATED;
    const bool keeps_op = is_open || node->op == WF_VARIABLE || wf_overwrites(node);
    const uint8_t kind[sizeof(int64_t)] = {(uint8_t)(keeps_op ? node->op : WF_INPUT),
                                           (uint8_t)node->dtype,
                                           (uint8_t)node->storage,
                                           (uint8_t)node->shape.rank,
                                           (uint8_t)(is_member + (is_member && seen->stored)),
                                           (uint8_t)(is_open ? node->input_count : 0)};
    add_words(self, kind, sizeof kind);
    add_words(self, node->shape.dims, (size_t)node->shape.rank * sizeof(int64_t));
    if (is_open)
        describe_attributes(self, node);
    for (int i = 0; i < (is_open ? node->input_count : wf_overwrites(node)); i++)
        describe(self, node->inputs[i]);
    for (int i = 1; i < node->result_count && is_member; i++)
        describe(self, node->graph->nodes.items[node->id + i]);
}

static void describe_group(describer *self, const wf_group *group) {
    const wf_member *members = group->members.items;
    self->group++;
    self->words.count = self->ids.count = 0;
    for (int i = 0; i < group->members.count; i++) {
        self->sightings[members[i].node->id].member_of = self->group;
        self->sightings[members[i].node->id].stored = members[i].stored;
    }
    for (int i = 0; i < group->members.count; i++)
        describe(self, members[i].node);
}

wf_twin *wf_find_twins(const weft_graph *graph, const wf_groups *groups, wf_arena *arena) {
    describer self = {arena, WF_NEW(arena, sighting, graph->nodes.count)};
    wf_twin *twins = WF_NEW(arena, wf_twin, groups->count);
    wf_table firsts = {0};
    for (int g = 0; g < groups->count && !arena->failed; g++) {
        describe_group(&self, groups->items[g]);
        const size_t size = (size_t)self.words.count * sizeof(int64_t);
        const int first = wf_table_get(&firsts, self.words.items, size);
        twins[g] = (wf_twin){first == WF_NOWHERE ? g : first,
                             wf_arena_copy(arena, self.ids.items, self.ids.count * sizeof(int))};
        const void *key = first == WF_NOWHERE ? wf_arena_copy(arena, self.words.items, size) : NULL;
        if (key)
            wf_table_set(arena, &firsts, key, size, g);
    }
    return arena->failed ? NULL : twins;
}

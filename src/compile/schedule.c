/* The order of the kernels: first for little memory, and then for few barriers. */
#include <stdlib.h>

#include "compile/passes.h"
#include "graph/window.h"

typedef struct turn {
    int time;
    int place; /* in the order so far, which settles ties */
    wf_group *group;
} turn;

/* For each node, by id. */
typedef struct times {
    int written, last_read;
} times;

static int compare_turns(const void *left, const void *right) {
    const turn *a = left;
    const turn *b = right;
    return a->time != b->time ? a->time - b->time : a->place - b->place;
}

enum {
    MOST_WAVES_BACK = 4,
    LEAST_HEAVY_WORK = 1000 * 1000 * 1000, /* multiply-adds */
    /* A kernel joins an earlier wave only if one of the two has at most this much memory. */
    MOST_OVERLAPPED_BYTES = 64 * 1024 * 1024
};

/* The latest time of what the group waits for. */
static int awaited_time(const wf_group *group, const times *known) {
    int64_t time = 0;
    for (int m = 0; m < group->members.count; m++) {
        const wf_node *node = group->members.items[m].node;
        for (int i = 0; i < node->input_count; i++)
            time = wf_max(time, known[wf_source_of(node->inputs[i])->id].written);
        if (wf_overwrites(node))
            time = wf_max(time, known[node->inputs[0]->id].last_read);
    }
    return (int)time;
}

static void record(const wf_group *group, int time, times *known) {
    for (int m = 0; m < group->members.count; m++) {
        const wf_node *node = group->members.items[m].node;
        for (int i = 0; i < node->result_count; i++)
            known[node->id + i].written = time;
        for (int i = 0; i < node->input_count; i++) {
            int *last_read = &known[wf_source_of(node->inputs[i])->id].last_read;
            *last_read = (int)wf_max(*last_read, time);
        }
    }
}

static void take_turns(turn *turns, wf_groups *groups) {
    qsort(turns, (size_t)groups->count, sizeof *turns, compare_turns);
    for (int i = 0; i < groups->count; i++)
        groups->items[i] = turns[i].group;
}

/* Fusion may have drawn an anchor down to a user traced much later, as a weight's gradient is to
 * its accumulation. Left there, it would keep its inputs alive all that while. */
weft_status wf_schedule(const weft_graph *graph, wf_arena *arena, wf_groups *groups) {
    times *known = WF_NEW(arena, times, graph->nodes.count);
    turn *turns = WF_NEW(arena, turn, groups->count);
    if (!known || !turns)
        return wf_fail_memory();
    for (int i = 0; i < groups->count; i++) {
        wf_group *group = groups->items[i];
        int traced = (group->anchor ? group->anchor : group->members.items[0].node)->id;
        turns[i] = (turn){(int)wf_max(traced, awaited_time(group, known)), i, group};
        record(group, turns[i].time, known);
    }
    take_turns(turns, groups);
    return WEFT_OK;
}

/* Of intermediates: those that the group writes, or with `reads` those that it reads too. */
static int64_t scratch_bytes(const wf_group *group, bool reads) {
    int64_t bytes = 0;
    for (int m = 0; m < group->members.count; m++) {
        const wf_node *node = group->members.items[m].node;
        if (group->members.items[m].stored && !wf_overwrites(node))
            bytes += wf_stored_bytes_of(node);
        for (int i = 0; reads && i < node->input_count; i++) {
            const wf_node *source = wf_storage_of(node->inputs[i]);
            if (wf_class_of(source) >= WF_CLASS_ELEMENTWISE && !wf_find_member(group, source))
                bytes += wf_stored_bytes_of(source);
        }
    }
    return bytes;
}

/* Such a kernel starts its wave. On an H200, a large product that followed a small kernel with no
 * barrier between them made a training step up to a seventh slower. */
static bool is_heavy(const wf_group *group) {
    const wf_node *anchor = group->anchor;
    if (anchor && anchor->op == WF_MATMUL)
        return weft_dim(anchor->inputs[0], 2) * anchor->count / anchor->attributes.parts >
               LEAST_HEAVY_WORK;
    return anchor && (wf_is_conv(anchor) || anchor->op == WF_FLASH ||
                      anchor->op == WF_FLASH_QUERIES || anchor->op == WF_FLASH_KEYS);
}

weft_status wf_gather_waves(const weft_graph *graph, wf_arena *arena, wf_groups *groups) {
    times *known = WF_NEW(arena, times, graph->nodes.count);
    turn *turns = WF_NEW(arena, turn, groups->count);
    int64_t *wave_bytes = WF_NEW(arena, int64_t, groups->count + 2);
    if (!known || !turns || !wave_bytes)
        return wf_fail_memory();
    for (int i = 0, last = 0; i < groups->count; i++) {
        wf_group *group = groups->items[i];
        int earliest = (int)wf_max(awaited_time(group, known), last - MOST_WAVES_BACK) + 1;
        bool is_small = scratch_bytes(group, false) <= MOST_OVERLAPPED_BYTES;
        int wave = last + 1;
        while (wave > earliest && (is_small || wave_bytes[wave - 1] <= MOST_OVERLAPPED_BYTES))
            wave--;
        last = (int)wf_max(last, wave);
        wave_bytes[wave] += scratch_bytes(group, true);
        group->wave = wave;
        turns[i] = (turn){wave, is_heavy(group) ? i - groups->count : i, group};
        record(group, wave, known);
    }
    take_turns(turns, groups);
    return WEFT_OK;
}

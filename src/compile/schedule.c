/* Fusion may have drawn an anchor down to a user traced much later, as a weight's gradient is to
 * its accumulation. Left there, it would keep its inputs alive all that while. */
#include <stdlib.h>

#include "compile/passes.h"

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

/* The time of the anchor, or else as soon after as what the group waits for allows. */
static int time_of(const wf_group *group, const times *known) {
    int64_t time = (group->anchor ? group->anchor : group->members.items[0].node)->id;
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

weft_status wf_schedule(const weft_graph *graph, wf_arena *arena, wf_groups *groups) {
    times *known = WF_NEW(arena, times, graph->nodes.count);
    turn *turns = WF_NEW(arena, turn, groups->count);
    if (!known || !turns)
        return wf_fail_memory();
    for (int i = 0; i < groups->count; i++) {
        turns[i] = (turn){time_of(groups->items[i], known), i, groups->items[i]};
        record(groups->items[i], turns[i].time, known);
    }
    qsort(turns, (size_t)groups->count, sizeof *turns, compare_turns);
    for (int i = 0; i < groups->count; i++)
        groups->items[i] = turns[i].group;
    return WEFT_OK;
}

/* Fusion, in one sweep from the last node to the first.
 *
 * A kernel's position is that of its last node. A node joins the earliest kernel that uses it, if
 * that kernel reads it element for element. Every other user then runs later and reads it from
 * memory, so fusion never makes a cycle and never computes anything twice. */
#include <limits.h>

#include "compile/passes.h"

enum {
    MOST_BINDINGS = 16
};

/* How a kernel reads a node. Reads of one node in one way, other than APART, share a binding. */
typedef enum reading {
    APART,  /* at places of its own */
    SCALAR, /* one value for all threads */
    BEFORE, /* element for element, on the way into the anchor */
    AFTER   /* element for element with the kernel's results */
} reading;

typedef struct read {
    const wf_node *node;
    reading way;
} read;

typedef struct bindings {
    read reads[MOST_BINDINGS + WF_MAX_INPUTS];
    int read_count, write_count;
} bindings;

typedef struct kernel {
    wf_group group;
    int position;
    bindings used;
} kernel;

/* What the sweep has seen of a node's users. */
typedef struct uses {
    kernel *earliest;
    reading way; /* in the earliest; APART if it has several */
    bool elsewhere;
    int deadline;   /* it must be computed before this position */
    kernel *writer; /* of the next value, if the node is a variable's */
} uses;

typedef struct fuser {
    wf_arena *arena;
    uses *uses;
    int most_bindings;
    bool no_fusion;
} fuser;

/* How `node`, which sits on `side` of its kernel's anchor, reads one input. */
static reading way_of(const wf_node *node, int input, reading side) {
    bool special = wf_ops[node->op].special_inputs & WF_BIT(input);
    bool elementwise = wf_class_of(node) == WF_CLASS_ELEMENTWISE;
    if (elementwise == special)
        return APART;
    if (wf_unshaped(node->inputs[input]))
        return elementwise ? side : BEFORE;
    return wf_is_uniform(node->inputs[input]) ? SCALAR : APART;
}

static void add_read(bindings *used, const wf_node *source, reading way) {
    if (source->op == WF_RANDOM)
        add_read(used, source->inputs[0], SCALAR);
    if (wf_class_of(source) == WF_CLASS_GENERATED)
        return;
    for (int i = 0; i < used->read_count && way != APART; i++)
        if (used->reads[i].node == source && used->reads[i].way == way)
            return;
    used->reads[used->read_count++] = (read){source, way};
}

/* The bindings of a kernel once `node` is part of it. A write to a variable shares the binding of
 * its old value, which counts as read. */
static bindings with_node(bindings used, const wf_node *node, reading side, bool stored) {
    for (int i = 0; i < used.read_count; i++)
        if (used.reads[i].node == node)
            used.reads[i--] = used.reads[--used.read_count];
    for (int i = 0; i < node->input_count; i++)
        add_read(&used, wf_source_of(node->inputs[i]), way_of(node, i, side));
    used.write_count += (stored && !wf_overwrites(node)) + node->result_count - 1;
    return used;
}

static bool must_be_stored(const wf_node *node, const uses *seen) {
    return seen->elsewhere || node->op == WF_OUTPUT || wf_overwrites(node);
}

/* A variable is read before the kernel that overwrites it, or in it at the very same element. */
static bool reads_in_time(const fuser *self, const wf_node *node, const kernel *host,
                          reading side) {
    for (int i = 0; i < node->input_count; i++) {
        const kernel *writer = self->uses[wf_source_of(node->inputs[i])->id].writer;
        if (writer && writer->position <= host->position &&
            !(writer == host && way_of(node, i, side) == AFTER))
            return false;
    }
    return true;
}

static bool can_join(const fuser *self, const wf_node *node) {
    const uses *seen = &self->uses[node->id];
    const kernel *host = seen->earliest;
    if (self->no_fusion || !host || seen->way < BEFORE || host->position >= seen->deadline ||
        host->group.members.count >= WF_MAX_GROUP || wf_class_of(node) == WF_CLASS_OPAQUE)
        return false;
    if (wf_class_of(node) == WF_CLASS_ANCHOR && host->group.anchor)
        return false;
    bool stored = must_be_stored(node, seen);
    if ((stored && seen->way == BEFORE) || !reads_in_time(self, node, host, seen->way))
        return false;
    bindings used = with_node(host->used, node, seen->way, stored);
    return used.read_count + used.write_count <= self->most_bindings;
}

static void note_use(fuser *self, const wf_node *source, kernel *user, reading way) {
    /* A further result is written by its op's own kernel, which must therefore come first. */
    if (source->op == WF_RESULT) {
        int *deadline = &self->uses[source->inputs[0]->id].deadline;
        *deadline = (int)wf_min(*deadline, user->position);
        return;
    }
    uses *seen = &self->uses[source->id];
    if (seen->earliest == user) {
        seen->way = seen->way == way ? way : APART;
        return;
    }
    seen->elsewhere = seen->earliest != NULL;
    if (!seen->earliest || user->position < seen->earliest->position) {
        seen->earliest = user;
        seen->way = way;
    }
}

/* Gives the node's kernel, or NULL if there is no memory. */
static kernel *place(fuser *self, const wf_node *node) {
    const uses *seen = &self->uses[node->id];
    bool joins = can_join(self, node);
    kernel *host = joins ? seen->earliest : WF_NEW(self->arena, kernel, 1);
    wf_member member = {node, !joins || must_be_stored(node, seen)};
    if (!host || !WF_PUSH(self->arena, &host->group.members, member))
        return NULL;
    reading side = joins ? seen->way : AFTER;
    if (!joins)
        host->position = node->id;
    if (wf_class_of(node) != WF_CLASS_ELEMENTWISE)
        host->group.anchor = node;
    host->used = with_node(host->used, node, side, member.stored);
    for (int i = 0; i < node->input_count; i++)
        note_use(self, wf_source_of(node->inputs[i]), host, way_of(node, i, side));
    if (wf_overwrites(node))
        self->uses[node->inputs[0]->id].writer = host;
    return host;
}

weft_status wf_fuse(const weft_graph *graph, const wf_target *target, bool no_fusion,
                    wf_arena *arena, wf_groups *groups) {
    fuser self = {arena, WF_NEW(arena, uses, graph->nodes.count),
                  (int)wf_min(target->max_storage_buffers, MOST_BINDINGS), no_fusion};
    if (!self.uses)
        return wf_fail_memory();
    for (int id = 0; id < graph->nodes.count; id++)
        self.uses[id].deadline = INT_MAX;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        if (wf_class_of(node) < WF_CLASS_ELEMENTWISE || node->count == 0)
            continue;
        kernel *host = place(&self, node);
        if (!host || (host->position == id && !WF_PUSH(arena, groups, &host->group)))
            return wf_fail_memory();
    }
    for (int first = 0, last = groups->count - 1; first < last; first++, last--) {
        wf_group *swapped = groups->items[first];
        groups->items[first] = groups->items[last];
        groups->items[last] = swapped;
    }
    return WEFT_OK;
}

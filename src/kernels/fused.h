/* Groups: the nodes that one kernel computes.
 *
 * A group has at most one anchor. Its other nodes are elementwise, and either feed the anchor as it
 * reads (they are never stored) or take its result as it writes. All on one side have the same
 * number of elements in the same order. A generator sees neither: it calls functions. */
#ifndef WF_KERNELS_FUSED_H
#define WF_KERNELS_FUSED_H

#include "kernels/operand.h"

enum {
    WF_MAX_GROUP = 48 /* nodes */
};

typedef struct wf_member {
    const wf_node *node;
    bool stored;
} wf_member;

typedef struct wf_group {
    const wf_node *anchor;      /* NULL if all is elementwise */
    WF_LIST(wf_member) members; /* the anchor too; the last to be computed comes first */
    int wave;                   /* from 1 on, if kernels that may run at once were gathered */
} wf_group;

/* NULL if the node is not in the group. */
const wf_member *wf_find_member(const wf_group *group, const wf_node *node);

/* The node that `node` is, or is a mere reshape of; NULL for any other view. */
const wf_node *wf_unshaped(const wf_node *node);

/* Emits `fn <name>(<coordinates>) -> value`, which gives input `index` of the anchor. */
void wf_emit_input(wf_kernel *kernel, const wf_group *group, int index, const char *name,
                   const wf_position *position);

/* Emits `fn <name>(<coordinates>, value)`, which takes the anchor's result at a position, computes
 * what follows, and stores. With no anchor it has no `value`. */
void wf_emit_store(wf_kernel *kernel, const wf_group *group, const char *name,
                   const wf_position *position);

/* Each generator writes the whole kernel of a group. It may look at the members, their results, and
 * the views and generated ops that they read. Of a tensor in memory it may look only at the type,
 * the shape and the storage, since groups that differ in no more share one kernel. */
typedef void wf_generator(wf_kernel *kernel, const wf_group *group);
wf_generator wf_generate_map, wf_generate_reduce, wf_generate_rows, wf_generate_matmul,
    wf_generate_merge, wf_generate_segment_sum;
wf_generator wf_generate_scan, wf_generate_search;
wf_generator wf_generate_assign_rows;
wf_generator wf_generate_routed;

#endif

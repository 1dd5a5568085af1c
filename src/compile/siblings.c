/* Neighbouring kernels that update variables of one size, and have nothing to do with each other,
 * become one. So an optimizer takes as many tensors in a launch as the device has bindings for. */
#include "compile/passes.h"

/* A buffer read as single values takes one binding, and so does each other way of reading it. */
typedef struct binding {
    const wf_node *node;
    bool scalar;
} binding;

typedef struct reads {
    binding bindings[WF_MAX_BINDINGS];
    int count;
} reads;

static bool only_updates(const wf_group *group) {
    for (int i = 0; i < group->members.count; i++) {
        const wf_member *member = &group->members.items[i];
        if (wf_ops[member->node->op].special_inputs ||
            (member->stored && member->node->op != WF_ASSIGN))
            return false;
    }
    return !group->anchor;
}

static bool writes(const wf_group *group, const wf_node *storage) {
    for (int i = 0; i < group->members.count; i++)
        if (group->members.items[i].stored &&
            wf_storage_of(group->members.items[i].node) == storage)
            return true;
    return false;
}

static bool add_binding(reads *found, binding wanted, int most) {
    for (int i = 0; i < found->count; i++)
        if (found->bindings[i].node == wanted.node && found->bindings[i].scalar == wanted.scalar)
            return true;
    found->bindings[found->count++] = wanted;
    return found->count <= most;
}

/* False if the group touches what `other` writes, or takes more bindings than `most`. */
static bool add_reads(const wf_group *group, const wf_group *other, int most, reads *found) {
    for (int m = 0; m < group->members.count; m++) {
        const wf_node *node = group->members.items[m].node;
        for (int i = 0; i < node->input_count; i++) {
            weft_tensor input = node->inputs[i];
            const wf_node *source = wf_source_of(input);
            if (writes(other, wf_storage_of(source)))
                return false;
            if (source->op == WF_CONSTANT || wf_find_member(group, source))
                continue;
            bool scalar = input->op == WF_VIEW && wf_is_uniform(input);
            if (!add_binding(found, (binding){scalar ? source : input, scalar}, most))
                return false;
        }
    }
    return true;
}

static bool can_merge(const wf_group *first, const wf_group *second, const wf_target *target) {
    reads found = {0};
    return only_updates(first) && only_updates(second) &&
           first->members.items[0].node->count == second->members.items[0].node->count &&
           add_reads(first, second, target->max_storage_buffers, &found) &&
           add_reads(second, first, target->max_storage_buffers, &found);
}

weft_status wf_merge_siblings(const wf_target *target, wf_arena *arena, wf_groups *groups) {
    int kept = 0;
    for (int g = 0; g < groups->count; g++) {
        wf_group *group = groups->items[g];
        if (kept == 0 || !can_merge(groups->items[kept - 1], group, target)) {
            groups->items[kept++] = group;
            continue;
        }
        for (int i = 0; i < group->members.count; i++)
            if (!WF_PUSH(arena, &groups->items[kept - 1]->members, group->members.items[i]))
                return wf_fail_memory();
    }
    groups->count = kept;
    return WEFT_OK;
}

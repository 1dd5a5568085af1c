/* From the members of a group to instructions. As on a GPU, all is computed before anything is
 * stored, since a variable may be both read and overwritten. Where that cannot matter, a value is
 * then computed straight into its buffer. */
#include "cpu/instruction.h"

enum {
    NONE = -1,
    LONGEST_BLOCK = 1024,
    WIDEST_VECTOR = 16
};

typedef struct draft {
    wf_cpu_builder *builder;
    int anchor_binding;
    wf_instruction instructions[WF_MOST_INSTRUCTIONS];
    const wf_node *nodes[WF_MOST_INSTRUCTIONS]; /* whose value each is, or NULL */
    int count;
} draft;

static int add(draft *self, wf_instruction instruction) {
    if (instruction.kind != WF_DO_STORE)
        instruction.destination = WF_NO_BINDING;
    self->instructions[self->count] = instruction;
    self->nodes[self->count] = NULL;
    return self->count++;
}

static int value_of(draft *self, const wf_node *node);

static int add_indexed(draft *self, const wf_node *node) {
    bool places = node->op == WF_PLACE;
    const wf_node *source = node->inputs[places ? 1 : 0];
    const wf_indexing indexing = {
        node->shape.dims[1],   source->shape.dims[1],
        node->shape.dims[2],   node->attributes.start,
        node->attributes.step, places ? NULL : wf_source_create(self->builder, node->inputs[1])};
    int base = places ? value_of(self, node->inputs[0]) : NONE;
    return add(self, (wf_instruction){places ? WF_DO_PLACE : WF_DO_GATHER,
                                      {base},
                                      places,
                                      .source = wf_source_create(self->builder, source),
                                      .indexing = wf_arena_copy(self->builder->arena, &indexing,
                                                                sizeof indexing)});
}

static int add_member(draft *self, const wf_node *node) {
    self->builder->launch->operations += (double)node->count;
    if (node->op == WF_GATHER || node->op == WF_PLACE)
        return add_indexed(self, node);
    wf_instruction map = {WF_DO_MAP, .loop = wf_map_loop_of(node)};
    if (!map.loop)
        return value_of(self, node->inputs[node->op == WF_ASSIGN]);
    for (; map.operand_count < node->input_count; map.operand_count++)
        map.operands[map.operand_count] = value_of(self, node->inputs[map.operand_count]);
    return add(self, map);
}

/* Adds whatever the node needs, once, and gives the instruction that has its value. */
static int value_of(draft *self, const wf_node *node) {
    const wf_group *group = self->builder->group;
    if (wf_unshaped(node))
        node = wf_unshaped(node);
    for (int i = 0; i < self->count; i++)
        if (self->nodes[i] == node)
            return i;
    const wf_member *member = wf_find_member(group, node);
    int value;
    if (node == group->anchor)
        value = add(self, (wf_instruction){WF_DO_ANCHOR});
    else if (member)
        value = add_member(self, node);
    else
        value = add(self,
                    (wf_instruction){WF_DO_READ, .source = wf_source_create(self->builder, node)});
    /* Users in this kernel must see the same value as those that read it from memory. */
    weft_storage_type storage = wf_storage_of(node)->storage;
    if (member && member->stored && member != group->members.items && storage != WEFT_STORAGE_PLAIN)
        value = add(self, (wf_instruction){WF_DO_ROUND, {value}, 1, .storage = storage});
    if (!self->nodes[value])
        self->nodes[value] = node;
    return value;
}

/* The binding in which an instruction's value may be left lying. */
static int binding_read_by(const draft *self, const wf_instruction *instruction) {
    if (instruction->kind == WF_DO_ANCHOR)
        return self->anchor_binding;
    return instruction->kind == WF_DO_READ ? instruction->source->binding : WF_NO_BINDING;
}

static void find_last_uses(const draft *self, int *last_uses) {
    for (int i = 0; i < self->count; i++) {
        last_uses[i] = i;
        for (int k = 0; k < self->instructions[i].operand_count; k++)
            last_uses[self->instructions[i].operands[k]] = i;
    }
}

/* Whether the store's value can go to its buffer as soon as it is computed. */
static bool can_store_early(const draft *self, const wf_instruction *store, const int *last_uses) {
    int value = store->operands[0];
    if (store->storage != WEFT_STORAGE_PLAIN ||
        self->instructions[value].destination != WF_NO_BINDING)
        return false;
    for (int i = 0; i < self->count; i++) {
        const wf_instruction *other = &self->instructions[i];
        if ((other != store && other->destination == store->destination) ||
            (binding_read_by(self, other) == store->destination && last_uses[i] > value))
            return false;
    }
    return true;
}

/* The stores are the last instructions, from `first` on. */
static void store_early(draft *self, int first) {
    int last_uses[WF_MOST_INSTRUCTIONS];
    find_last_uses(self, last_uses);
    int kept = first;
    bool is_early[WF_MAX_GROUP];
    for (int i = first; i < self->count; i++) {
        const wf_instruction *store = &self->instructions[i];
        is_early[i - first] = can_store_early(self, store, last_uses);
        if (is_early[i - first])
            self->instructions[store->operands[0]].destination = store->destination;
    }
    for (int i = first; i < self->count; i++)
        if (!is_early[i - first])
            self->instructions[kept++] = self->instructions[i];
    self->count = kept;
}

/* Gives the number of registers. One is free again for the last instruction that uses it. */
static int assign_registers(draft *self) {
    int last_uses[WF_MOST_INSTRUCTIONS], taken_until[WF_MOST_INSTRUCTIONS], count = 0;
    find_last_uses(self, last_uses);
    for (int i = 0; i < self->count; i++) {
        int home = 0;
        while (home < count && taken_until[home] > i)
            home++;
        count += home == count;
        taken_until[home] = last_uses[i];
        self->instructions[i].home = home;
    }
    return count;
}

static const wf_chain *finish(draft *self) {
    wf_arena *arena = self->builder->arena;
    int64_t room = WF_REGISTER_FILE / wf_max(assign_registers(self), 1);
    wf_chain chain = {
        wf_arena_copy(arena, self->instructions, (size_t)self->count * sizeof(wf_instruction)),
        self->count, wf_min(LONGEST_BLOCK, room / WIDEST_VECTOR * WIDEST_VECTOR)};
    return wf_arena_copy(arena, &chain, sizeof chain);
}

const wf_chain *wf_prologue_create(wf_cpu_builder *builder, const wf_node *input) {
    draft self;
    self.builder = builder;
    self.count = 0;
    value_of(&self, input);
    return finish(&self);
}

/* A value that merely lies in some buffer gets a copy, since a store might change that buffer. */
static int own_value_of(draft *self, const wf_node *node) {
    int value = value_of(self, node);
    wf_instruction_kind kind = self->instructions[value].kind;
    if (kind != WF_DO_READ && kind != WF_DO_ANCHOR)
        return value;
    return add(self, (wf_instruction){WF_DO_MAP, {value}, 1, wf_best_loops()->copy});
}

const wf_chain *wf_epilogue_create(wf_cpu_builder *builder, int anchor_binding) {
    draft self;
    self.builder = builder;
    self.anchor_binding = anchor_binding;
    self.count = 0;
    const wf_group *group = builder->group;
    wf_instruction stores[WF_MAX_GROUP];
    int store_count = 0;
    for (int i = group->members.count - 1; i >= 0; i--) {
        const wf_node *node = group->members.items[i].node;
        if (group->members.items[i].stored && node != group->anchor)
            stores[store_count++] =
                (wf_instruction){WF_DO_STORE,
                                 {own_value_of(&self, node)},
                                 1,
                                 .storage = wf_storage_of(node)->storage,
                                 .destination = wf_cpu_bind(builder, node, WF_READ_WRITE)};
    }
    if (builder->arena->failed)
        return NULL;
    int first_store = self.count;
    for (int i = 0; i < store_count; i++)
        add(&self, stores[i]);
    store_early(&self, first_store);
    return finish(&self);
}

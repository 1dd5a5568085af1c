/* Splits each lane of each register into webs: the writes that can reach the same reads.
 *
 * A compiler reuses r0.x for many unrelated values. Each is a web of its own, and so can have its
 * own name and type. From each read this walks back through the blocks to the writes, and visits a
 * block once for each lane that lives in it. */
#include "base/size.h"
#include "dxbc/shader.h"

enum {
    MOST_VISITS = 1 << 26 /* about a second's work */
};

/* A read or write of one lane. */
typedef struct access {
    wf_dx_web *web;
    int step;
    bool writes;
    struct access *next;
} access;

typedef struct lane_accesses {
    access *first, *last;
} lane_accesses;

/* What is known of the present lane in a block. */
typedef struct block_state {
    const lane_accesses *lane; /* the lane that the rest is for */
    wf_dx_web *at_entry, *last_write;
} block_state;

typedef struct finder {
    wf_dx_shader *shader;
    lane_accesses *lanes; /* of the declared temporaries, then of the outputs */
    const lane_accesses *lane;
    block_state *blocks;
    int *pending;
    int visits;
} finder;

int wf_dx_register_of(const wf_dx_operand *operand) {
    if (operand->array)
        return -1;
    if (operand->file == REG_TEMP)
        return (int)operand->index[0].offset;
    bool is_output = operand->file == REG_OUTPUT || operand->file == REG_COVERAGE_OUT ||
                     wf_dx_io_index(operand) == IO_DEPTH;
    return is_output ? MOST_TEMPS + wf_dx_io_index(operand) : -1;
}

static wf_dx_web *root_of(wf_dx_web *web) {
    while (web->parent) {
        if (web->parent->parent)
            web->parent = web->parent->parent;
        web = web->parent;
    }
    return web;
}

static void merge(wf_dx_web *a, wf_dx_web *b) {
    a = root_of(a);
    b = root_of(b);
    if (a == b)
        return;
    b->parent = a;
    a->first = (int)wf_min(a->first, b->first);
    a->last = (int)wf_max(a->last, b->last);
    a->writes += b->writes;
    a->read |= b->read;
}

/* Gives each lane of an operand a web of its own, for a start. */
static void note_accesses(finder *f, int step, wf_dx_operand *operand, bool writes) {
    wf_arena *arena = f->shader->arena;
    int index = wf_dx_register_of(operand);
    if (index < 0)
        return;
    if (index >= MOST_TEMPS)
        index += (int)f->shader->temp_count - MOST_TEMPS;
    FOR_EACH_LANE (lane, operand->lanes) {
        wf_dx_web *web = WF_NEW(arena, wf_dx_web, 1);
        access *added = WF_NEW(arena, access, 1);
        if (!web || !added)
            return;
        int position = 2 * step + writes;
        *web = (wf_dx_web){.first = position, .last = position, .writes = writes, .read = !writes};
        *added = (access){web, step, writes};
        operand->webs[lane] = web;
        lane_accesses *list = &f->lanes[index * LANE_COUNT + operand->swizzle[lane]];
        *(list->last ? &list->last->next : &list->first) = added;
        list->last = added;
    }
}

static block_state *state_of(finder *f, int block) {
    block_state *state = &f->blocks[block];
    if (state->lane != f->lane)
        *state = (block_state){f->lane};
    return state;
}

/* Notes that `web` lives at a block's entry. True if no web was known to. */
static bool enter(finder *f, int block, wf_dx_web *web) {
    block_state *state = state_of(f, block);
    if (state->at_entry) {
        merge(state->at_entry, web);
        return false;
    }
    state->at_entry = web;
    f->visits++;
    /* What is carried from round to round must be declared outside the loop. */
    int loop = f->shader->loop_of_block.items[block];
    wf_dx_web *root = root_of(web);
    if (loop >= 0)
        root->first = (int)wf_min(root->first, 2 * (int64_t)loop);
    return true;
}

static void walk_back(finder *f, int start, wf_dx_web *web) {
    int count = 0;
    if (enter(f, start, web))
        f->pending[count++] = start;
    while (count > 0) {
        const wf_dx_edge *edge = wf_dx_edges_from(&f->shader->predecessors, f->pending[--count]);
        for (; edge; edge = edge->next) {
            wf_dx_web *write = state_of(f, edge->to)->last_write;
            if (write)
                merge(write, web);
            else if (enter(f, edge->to, web))
                f->pending[count++] = edge->to;
        }
    }
}

static void join_lane(finder *f) {
    const wf_dx_step *steps = f->shader->steps.items;
    /* A lane that a subroutine touches is one variable for the whole module. */
    if (steps[f->lane->last->step].function != 0) {
        for (const access *a = f->lane->first; a; a = a->next)
            merge(f->lane->first->web, a->web);
        root_of(f->lane->first->web)->global = true;
        return;
    }
    for (const access *a = f->lane->first; a; a = a->next) {
        block_state *state = state_of(f, steps[a->step].block);
        if (a->writes)
            state->last_write = a->web;
        else if (state->last_write)
            merge(state->last_write, a->web);
    }
    /* The reads that are still on their own come before any write in their block. */
    for (const access *a = f->lane->first; a; a = a->next)
        if (!a->writes && !a->web->parent)
            walk_back(f, steps[a->step].block, a->web);
}

/* Points an operand at its final webs, and drops the lanes that nothing reads from a result. */
static void settle(wf_dx_shader *shader, wf_dx_operand *operand) {
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        wf_dx_web *web = operand->webs[lane] ? root_of(operand->webs[lane]) : NULL;
        if (!web)
            continue;
        operand->webs[lane] = web->read ? web : NULL;
        if (!web->read) {
            operand->lanes &= ~(1U << lane);
        } else if (web->node == 0) {
            web->node = shader->node_count++;
            (void)WF_PUSH(shader->arena, &shader->webs, web);
        }
    }
}

static void settle_all(wf_dx_shader *shader) {
    shader->node_count = 1; /* node 0 stands for none */
    for (int i = 0; i < shader->arrays.count; i++)
        shader->arrays.items[i]->node = shader->node_count++;
    for (int i = 0; i < shader->steps.count; i++) {
        const wf_dx_step *step = &shader->steps.items[i];
        for (int k = 0; k < step->reads.count; k++)
            settle(shader, step->reads.items[k]);
        for (int k = 0; k < wf_dx_result_count(step->instruction); k++)
            settle(shader, &step->instruction->operands[k]);
    }
}

weft_status wf_dx_find_webs(wf_dx_shader *shader) {
    int lane_count = ((int)shader->temp_count + IO_COUNT) * LANE_COUNT;
    finder f = {.shader = shader};
    f.lanes = WF_NEW(shader->arena, lane_accesses, lane_count);
    f.blocks = WF_NEW(shader->arena, block_state, shader->loop_of_block.count);
    f.pending = WF_NEW(shader->arena, int, shader->loop_of_block.count);
    if (!f.lanes || !f.blocks || !f.pending)
        return wf_fail_memory();
    for (int i = 0; i < shader->steps.count; i++) {
        const wf_dx_step *step = &shader->steps.items[i];
        for (int k = 0; k < step->reads.count; k++)
            note_accesses(&f, i, step->reads.items[k], false);
        for (int k = 0; k < wf_dx_result_count(step->instruction); k++)
            note_accesses(&f, i, &step->instruction->operands[k], true);
    }
    WF_TRY(wf_dx_memory_status(shader));
    for (f.lane = f.lanes; f.lane < f.lanes + lane_count; f.lane++) {
        if (f.lane->first)
            join_lane(&f);
        if (f.visits > MOST_VISITS)
            return wf_fail(WEFT_ERROR_LIMIT,
                           "past a limit: the lanes that live in each block add up to more than %d",
                           MOST_VISITS);
    }
    settle_all(shader);
    return wf_dx_memory_status(shader);
}

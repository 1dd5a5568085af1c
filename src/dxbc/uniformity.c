/* Finds the derivatives and barriers that WGSL's uniformity analysis would reject.
 *
 * Values and points of the control flow are nodes, with an edge to each that depends on them. A
 * node is *varying* if it can differ between threads, and *unproven* if WGSL must assume so: that
 * also goes for all that is read from writable memory or private variables, and for every lane of a
 * vector that has such a lane.
 *
 * An unproven derivative needs the diagnostic turned off. A barrier cannot be excused so. Where it
 * is unproven but not varying, each condition that leads to it is passed through
 * workgroupUniformLoad, which WGSL trusts. */
#include "dxbc/shader.h"

enum {
    LEAVES_BY_BREAK = 1,
    LEAVES_BY_CONTINUE = 2,
    LEAVES_BY_RETURN = 4
};

typedef struct construct {
    bool falls_through;
    int outer, inner; /* the control flow before it, and at the start of a branch or a round */
    int merged;       /* depends on the ends of all its branches */
    unsigned leaves;
} construct;

typedef struct analysis {
    wf_dx_shader *shader;
    wf_dx_graph real;     /* what depends on what */
    wf_dx_graph assumed;  /* the same, with what WGSL assumes */
    wf_dx_graph governed; /* from control flow back to the conditions that lead there */
    int node_count;
    int varying, unproven;          /* the two sources */
    int first_function, first_step; /* a node for each entry, and for each step's condition */
    int *required;                  /* for each step: what must be uniform for it, or 0 */
    int control;
    construct open[MOST_NESTING]; /* by the depth of their scope */
} analysis;

static void depend(analysis *a, int node, int on) {
    wf_dx_connect(&a->real, on, node);
    wf_dx_connect(&a->assumed, on, node);
}

static void govern(analysis *a, int control, int by) {
    depend(a, control, by);
    wf_dx_connect(&a->governed, control, by);
}

static int new_control(analysis *a, int after, int condition) {
    int control = a->node_count++;
    govern(a, control, after);
    if (condition)
        govern(a, control, condition);
    return control;
}

/* Values */

static void depend_on_lane(analysis *a, int node, const wf_dx_operand *source, int lane) {
    if (wf_dx_node_of(source, lane))
        depend(a, node, wf_dx_node_of(source, lane));
    else if (wf_dx_io_index(source) >= 0 && source->file != REG_GROUP_ID)
        depend(a, node, a->varying);
}

static void depend_on_indices(analysis *a, int node, const wf_dx_operand *operand) {
    for (int i = 0; i < operand->index_count; i++)
        if (operand->index[i].relative)
            depend_on_lane(a, node, operand->index[i].relative, 0);
}

static void depend_on_reads(analysis *a, int node, const wf_dx_step *step) {
    for (int i = 0; i < step->reads.count; i++)
        FOR_EACH_LANE (lane, step->reads.items[i]->lanes)
            if (wf_dx_register_of(step->reads.items[i]) < MOST_TEMPS &&
                step->reads.items[i]->file != REG_OUTPUT) /* not what a retc returns */
                depend_on_lane(a, node, step->reads.items[i], lane);
}

static void note_results(analysis *a, const wf_dx_step *step, int shared) {
    const wf_dx_instruction *instruction = step->instruction;
    const wf_dx_operand *handle = wf_dx_operand_in_role(instruction, "tM");
    int result_count = wf_dx_result_count(instruction);
    depend(a, shared, a->control);
    if (wf_dx_takes_derivatives(instruction) || wf_dx_kind_of(instruction) == KIND_ATOMIC)
        depend(a, shared, a->varying);
    if (handle && (handle->file == REG_UAV || handle->file == REG_SHARED))
        depend(a, shared, a->unproven);
    if (!wf_dx_is_lanewise(instruction))
        depend_on_reads(a, shared, step);
    for (int i = 0; i < instruction->operand_count; i++)
        depend_on_indices(a, shared, &instruction->operands[i]);
    for (int k = 0; k < result_count; k++) {
        FOR_EACH_LANE (lane, instruction->operands[k].lanes) {
            int node = wf_dx_node_of(&instruction->operands[k], lane);
            depend(a, node, shared);
            for (int i = result_count;
                 wf_dx_is_lanewise(instruction) && i < instruction->operand_count; i++)
                depend_on_lane(a, node, &instruction->operands[i], lane);
        }
    }
}

static void note_storage(analysis *a) {
    const wf_dx_shader *shader = a->shader;
    for (int i = 0; i < shader->webs.count; i++) {
        const wf_dx_web *web = shader->webs.items[i];
        if (web->global)
            depend(a, web->node, a->unproven);
        FOR_EACH_LANE (lane, web->variable ? web->variable->lanes : 0)
            wf_dx_connect(&a->assumed, web->node, web->variable->webs[lane]->node);
    }
    for (int i = 0; shader->functions.count > 1 && i < shader->arrays.count; i++)
        depend(a, shader->arrays.items[i]->node, a->unproven);
    if (shader->inputs.array)
        depend(a, shader->inputs.array->node, a->varying);
}

/* Control flow */

static void leave(analysis *a, const wf_dx_step *step, unsigned how) {
    if (step->scope->parent)
        a->open[step->scope->parent->depth].leaves |= how;
}

static void open_construct(analysis *a, const wf_dx_step *step, int condition) {
    construct *c = &a->open[step->scope->depth];
    *c = (construct){step->falls_through, a->control, new_control(a, a->control, condition)};
    c->merged = new_control(a, c->inner, 0);
    a->control = c->inner;
}

static void next_branch(analysis *a, const wf_dx_step *step) {
    construct *c = &a->open[step->scope->parent->depth];
    govern(a, c->merged, a->control);
    if (!c->falls_through)
        a->control = c->inner;
}

/* Threads meet again after a construct, unless some can jump further than its end. */
static void close_construct(analysis *a, const wf_dx_step *step) {
    construct *c = &a->open[step->scope->depth];
    wf_dx_opcode op = step->instruction->opcode;
    govern(a, op == OP_ENDLOOP ? c->inner : c->merged, a->control);
    if (op != OP_ENDIF)
        c->leaves &= ~(unsigned)LEAVES_BY_BREAK;
    if (op == OP_ENDLOOP)
        c->leaves &= ~(unsigned)LEAVES_BY_CONTINUE;
    a->control = c->leaves ? c->merged : c->outer;
    leave(a, step, c->leaves);
}

static void note_jump(analysis *a, const wf_dx_step *step, int condition, unsigned how) {
    if (condition)
        a->control = new_control(a, a->control, condition);
    leave(a, step, how);
}

static void note_flow(analysis *a, const wf_dx_step *step, int index) {
    bool is_conditional = wf_dx_operand_in_role(step->instruction, "cb") != NULL;
    int condition = is_conditional ? a->first_step + index : 0;
    if (is_conditional)
        depend_on_reads(a, condition, step);
    switch (step->instruction->opcode) {
    case OP_IF:
    case OP_LOOP:
    case OP_SWITCH:
        open_construct(a, step, condition);
        break;
    case OP_ELSE:
    case OP_CASE:
    case OP_DEFAULT:
        next_branch(a, step);
        break;
    case OP_ENDIF:
    case OP_ENDLOOP:
    case OP_ENDSWITCH:
        close_construct(a, step);
        break;
    case OP_BREAK:
    case OP_BREAKC:
        note_jump(a, step, condition, LEAVES_BY_BREAK);
        break;
    case OP_CONTINUE:
    case OP_CONTINUEC:
        note_jump(a, step, condition, LEAVES_BY_CONTINUE);
        break;
    case OP_RET:
    case OP_RETC:
        note_jump(a, step, condition, LEAVES_BY_RETURN);
        break;
    case OP_CALL:
    case OP_CALLC:
        govern(a, a->first_function + step->callee, new_control(a, a->control, condition));
        break;
    case OP_SYNC:
        a->required[index] = a->control;
        break;
    default: /* a discarded pixel goes on as a helper */
        break;
    }
}

static void note_step(analysis *a, int index) {
    const wf_dx_step *step = &a->shader->steps.items[index];
    const wf_dx_instruction *instruction = step->instruction;
    if (index == a->shader->functions.items[step->function].first)
        a->control = a->first_function + step->function;
    if (wf_dx_kind_of(instruction) == KIND_FLOW) {
        note_flow(a, step, index);
        return;
    }
    note_results(a, step, a->first_step + index);
    if (!wf_dx_takes_derivatives(instruction) || instruction->operands[0].lanes == 0)
        return;
    /* A texture that is chosen at run time is sampled inside a switch. */
    a->required[index] = new_control(a, a->control, 0);
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].role == 't' || instruction->operands[i].role == 's')
            depend_on_indices(a, a->required[index], &instruction->operands[i]);
}

static weft_status conclude(analysis *a, const bool *varying, const bool *unproven, bool *leads) {
    wf_dx_shader *shader = a->shader;
    for (int i = 0; i < shader->steps.count; i++) {
        const wf_dx_instruction *instruction = shader->steps.items[i].instruction;
        int node = a->required[i];
        if (!node || !unproven[node])
            continue;
        if (instruction->opcode != OP_SYNC)
            shader->varying_derivatives = true;
        else if (varying[node])
            return wf_dx_refuse(instruction, "barrier in varying control flow");
        else
            leads[node] = true;
    }
    wf_dx_spread(&a->governed, leads, a->node_count);
    for (int i = 0; i < shader->steps.count; i++) {
        shader->steps.items[i].agreed = leads[a->first_step + i] && unproven[a->first_step + i];
        if (shader->steps.items[i].agreed)
            shader->thread_index = wf_dx_need_thread_index(shader);
    }
    return wf_dx_memory_status(shader);
}

weft_status wf_dx_analyse_uniformity(wf_dx_shader *shader) {
    wf_arena *arena = shader->arena;
    analysis a = {shader, {arena}, {arena}, {arena}};
    a.varying = shader->node_count;
    a.unproven = a.varying + 1;
    a.first_function = a.unproven + 1;
    a.first_step = a.first_function + shader->functions.count;
    a.node_count = a.first_step + shader->steps.count;
    a.required = WF_NEW(arena, int, shader->steps.count);
    if (!a.required)
        return wf_fail_memory();
    note_storage(&a);
    for (int i = 0; i < shader->steps.count; i++)
        note_step(&a, i);

    bool *varying = WF_NEW(arena, bool, a.node_count);
    bool *unproven = WF_NEW(arena, bool, a.node_count);
    bool *leads_to_barrier = WF_NEW(arena, bool, a.node_count);
    if (!varying || !unproven || !leads_to_barrier)
        return wf_fail_memory();
    varying[a.varying] = unproven[a.varying] = unproven[a.unproven] = true;
    wf_dx_spread(&a.real, varying, a.node_count);
    wf_dx_spread(&a.assumed, unproven, a.node_count);
    WF_TRY(wf_dx_memory_status(shader));
    return conclude(&a, varying, unproven, leads_to_barrier);
}

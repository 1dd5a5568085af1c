/* Control flow: checks the nesting, drops what cannot be reached, and gives each step that remains
 * its function, scope and basic block. */
#include "base/size.h"
#include "dxbc/shader.h"

enum {
    NO_BLOCK = -1, /* as the current block: this point cannot be reached */
    MOST_FUNCTIONS = 1024,
    MOST_CALL_DEPTH = 32,
    MOST_CASES = 1023 /* in one switch, as WGSL guarantees */
};

/* An if, loop or switch that is open. */
typedef struct construct {
    wf_dx_opcode opcode;
    int step;
    int entry;            /* the block that ends with it; NO_BLOCK if it is dropped */
    int header;           /* of a loop */
    int exit;             /* NO_BLOCK until something leads there */
    bool has_alternative; /* an else or a default */
    bool returns;
    wf_dx_scope *outer;
    WF_LIST(uint32_t) cases;
} construct;

typedef struct tracer {
    wf_dx_shader *shader;
    construct open[MOST_NESTING];
    int depth;
    int block;
    wf_dx_scope *scope;
    wf_dx_opcode previous;
} tracer;

static int new_block(tracer *t, int predecessor) {
    int block = t->shader->loop_of_block.count;
    (void)WF_PUSH(t->shader->arena, &t->shader->loop_of_block, -1);
    if (predecessor != NO_BLOCK)
        wf_dx_connect(&t->shader->predecessors, block, predecessor);
    return block;
}

static void jump(tracer *t, int from, int *to) {
    if (from == NO_BLOCK)
        return;
    if (*to == NO_BLOCK)
        *to = new_block(t, from);
    else
        wf_dx_connect(&t->shader->predecessors, *to, from);
}

static void open_scope(tracer *t, wf_dx_scope *parent, int opener) {
    wf_dx_scope scope = {parent, parent ? parent->depth + 1 : 0, opener};
    t->scope = wf_arena_copy(t->shader->arena, &scope, sizeof scope);
}

static weft_status keep(tracer *t, wf_dx_instruction *instruction) {
    wf_dx_step step = {instruction, t->scope, t->block, t->shader->functions.count - 1};
    return WF_PUSH(t->shader->arena, &t->shader->steps, step) ? WEFT_OK : wf_fail_memory();
}

static construct *innermost(tracer *t, wf_dx_opcode opcode) {
    return t->depth > 0 && t->open[t->depth - 1].opcode == opcode ? &t->open[t->depth - 1] : NULL;
}

static weft_status open_construct(tracer *t, wf_dx_instruction *instruction) {
    if (t->depth == MOST_NESTING)
        return wf_dx_too_large(instruction, "control flow nested more than %d deep", MOST_NESTING);
    construct *c = &t->open[t->depth++];
    *c = (construct){instruction->opcode, t->shader->steps.count, t->block, .exit = NO_BLOCK,
                     .outer = t->scope};
    if (c->entry == NO_BLOCK)
        return WEFT_OK;
    WF_TRY(keep(t, instruction));
    open_scope(t, c->outer, c->step);
    t->block = c->header = c->opcode == OP_SWITCH ? NO_BLOCK : new_block(t, c->entry);
    WF_TRY(wf_dx_memory_status(t->shader));
    if (c->opcode == OP_LOOP)
        t->shader->loop_of_block.items[c->header] = c->step;
    return WEFT_OK;
}

static weft_status trace_else(tracer *t, wf_dx_instruction *instruction) {
    construct *c = innermost(t, OP_IF);
    if (!c || c->has_alternative)
        return wf_dx_malformed(instruction, "an else that belongs to no if");
    c->has_alternative = true;
    if (c->entry == NO_BLOCK)
        return WEFT_OK;
    jump(t, t->block, &c->exit);
    t->block = new_block(t, c->entry);
    open_scope(t, c->outer, c->step);
    return keep(t, instruction);
}

static weft_status note_case(tracer *t, construct *c, const wf_dx_instruction *instruction) {
    if (instruction->opcode == OP_DEFAULT) {
        if (c->has_alternative)
            return wf_dx_malformed(instruction, "a second default");
        c->has_alternative = true;
        return WEFT_OK;
    }
    const wf_dx_operand *value = &instruction->operands[0];
    if (value->file != REG_IMMEDIATE)
        return wf_dx_malformed(instruction, "a case that is not a constant");
    if (c->cases.count == MOST_CASES - 1)
        return wf_dx_too_large(instruction, "more than %d cases", MOST_CASES - 1);
    for (int i = 0; i < c->cases.count; i++)
        if (c->cases.items[i] == value->immediate[0])
            return wf_dx_malformed(instruction, "a case that comes twice");
    return WF_PUSH(t->shader->arena, &c->cases, value->immediate[0]) ? WEFT_OK : wf_fail_memory();
}

static weft_status trace_case(tracer *t, wf_dx_instruction *instruction) {
    construct *c = innermost(t, OP_SWITCH);
    if (!c)
        return wf_dx_malformed(instruction, "a case that belongs to no switch");
    WF_TRY(note_case(t, c, instruction));
    if (c->entry == NO_BLOCK)
        return WEFT_OK;
    if (t->previous != OP_CASE && t->previous != OP_DEFAULT) {
        int block = new_block(t, c->entry);
        if (t->block != NO_BLOCK)
            t->shader->steps.items[c->step].falls_through = true;
        jump(t, t->block, &block);
        t->block = block;
        open_scope(t, c->outer, c->step);
    }
    return keep(t, instruction);
}

static weft_status close_construct(tracer *t, wf_dx_instruction *instruction, wf_dx_opcode opener) {
    construct *c = innermost(t, opener);
    if (!c)
        return wf_dx_malformed(instruction, "the end of no %s", wf_dx_opcodes[opener].name);
    t->depth--;
    if (c->entry == NO_BLOCK)
        return WEFT_OK;
    jump(t, t->block, opener == OP_LOOP ? &c->header : &c->exit);
    if (opener != OP_LOOP && !c->has_alternative)
        jump(t, c->entry, &c->exit);
    if (opener == OP_LOOP && c->exit == NO_BLOCK && !c->returns)
        return wf_dx_refuse(t->shader->steps.items[c->step].instruction, "loop with no way out");
    t->block = c->exit;
    t->scope = c->outer;
    t->shader->steps.items[c->step].end = t->shader->steps.count;
    return keep(t, instruction);
}

/* break, continue and ret, and their conditional forms. */
static weft_status trace_jump(tracer *t, wf_dx_instruction *instruction) {
    wf_dx_opcode op = instruction->opcode;
    bool breaks = op == OP_BREAK || op == OP_BREAKC;
    bool returns = op == OP_RET || op == OP_RETC;
    construct *target = NULL;
    for (int i = t->depth - 1; i >= 0 && !target && !returns; i--)
        if (t->open[i].opcode == OP_LOOP || (breaks && t->open[i].opcode == OP_SWITCH))
            target = &t->open[i];
    if (!target && !returns)
        return wf_dx_malformed(instruction, "a jump out of no loop");
    if (t->block == NO_BLOCK)
        return WEFT_OK;
    WF_TRY(keep(t, instruction));
    if (target)
        jump(t, t->block, breaks ? &target->exit : &target->header);
    for (int i = 0; returns && i < t->depth; i++)
        t->open[i].returns = true;
    t->block = instruction->operand_count > 0 ? new_block(t, t->block) : NO_BLOCK;
    return WEFT_OK;
}

static weft_status open_function(tracer *t, uint32_t label) {
    wf_dx_function function = {label, t->shader->steps.count};
    (void)WF_PUSH(t->shader->arena, &t->shader->functions, function);
    t->block = new_block(t, NO_BLOCK);
    open_scope(t, NULL, function.first);
    return wf_dx_memory_status(t->shader);
}

/* A function's last ret may be left out; it is supplied here. */
static weft_status close_function(tracer *t, const wf_dx_instruction *last) {
    wf_dx_shader *shader = t->shader;
    if (t->depth > 0)
        return wf_dx_malformed_at(last->offset, "a function that ends inside its %s",
                                  wf_dx_opcodes[t->open[t->depth - 1].opcode].name);
    if (t->block != NO_BLOCK) {
        wf_dx_instruction ret = {.opcode = OP_RET, .offset = last->offset, .number = last->number};
        WF_TRY(keep(t, wf_arena_copy(shader->arena, &ret, sizeof ret)));
    }
    shader->functions.items[shader->functions.count - 1].end = shader->steps.count;
    return wf_dx_memory_status(shader);
}

/* Gives the subroutine with a label operand's number, or 0 if there is none. */
static int find_function(const wf_dx_shader *shader, const wf_dx_operand *label) {
    for (int i = 1; i < shader->functions.count; i++)
        if (shader->functions.items[i].label == label->index[0].offset)
            return i;
    return 0;
}

static weft_status trace_label(tracer *t, const wf_dx_instruction *instruction) {
    const wf_dx_operand *label = &instruction->operands[0];
    if (label->file != REG_LABEL || label->index_count != 1 || find_function(t->shader, label))
        return wf_dx_malformed(instruction, "a label that is wrong or comes twice");
    if (t->shader->functions.count > MOST_FUNCTIONS)
        return wf_dx_too_large(instruction, "more than %d subroutines", MOST_FUNCTIONS);
    WF_TRY(close_function(t, instruction));
    return open_function(t, label->index[0].offset);
}

static weft_status trace(tracer *t, wf_dx_instruction *instruction) {
    switch (instruction->opcode) {
    case OP_IF:
    case OP_LOOP:
    case OP_SWITCH:
        return open_construct(t, instruction);
    case OP_ELSE:
        return trace_else(t, instruction);
    case OP_CASE:
    case OP_DEFAULT:
        return trace_case(t, instruction);
    case OP_ENDIF:
        return close_construct(t, instruction, OP_IF);
    case OP_ENDLOOP:
        return close_construct(t, instruction, OP_LOOP);
    case OP_ENDSWITCH:
        return close_construct(t, instruction, OP_SWITCH);
    case OP_BREAK:
    case OP_BREAKC:
    case OP_CONTINUE:
    case OP_CONTINUEC:
    case OP_RET:
    case OP_RETC:
        return trace_jump(t, instruction);
    case OP_LABEL:
        return trace_label(t, instruction);
    default:
        return t->block == NO_BLOCK ? WEFT_OK : keep(t, instruction);
    }
}

/* Ties the calls of a function, and of all that it calls, to their callees. Its height, 0
 * until then, counts the functions of its longest chain of calls. */
static weft_status resolve_calls(wf_dx_shader *shader, int index, int depth, int *heights) {
    if (heights[index] > 0)
        return WEFT_OK;
    int height = 1;
    const wf_dx_function *function = &shader->functions.items[index];
    for (int i = function->first; i < function->end; i++) {
        wf_dx_step *step = &shader->steps.items[i];
        const wf_dx_operand *label = wf_dx_operand_in_role(step->instruction, "l");
        if (!label)
            continue;
        step->callee = find_function(shader, label);
        if (label->file != REG_LABEL || step->callee == 0)
            return wf_dx_malformed(step->instruction, "a call of no label");
        if (depth + wf_max(heights[step->callee], 1) > MOST_CALL_DEPTH)
            return wf_dx_malformed(step->instruction,
                                   "calls that recurse or nest more than %d deep", MOST_CALL_DEPTH);
        WF_TRY(resolve_calls(shader, step->callee, depth + 1, heights));
        height = (int)wf_max(height, heights[step->callee] + 1);
    }
    heights[index] = height;
    return WEFT_OK;
}

/* WGSL nests statements at most 127 deep, and each construct is several. Some are kept for the
 * function itself and for what the innermost instruction needs. */
static weft_status check_statement_depth(const wf_dx_shader *shader) {
    enum {
        MOST_STATEMENTS = 118,
        OF_BRANCH = 2,
        OF_SWITCH = 3
    };
    int depths[MOST_NESTING + 1] = {0};
    for (int i = 0; i < shader->steps.count; i++) {
        const wf_dx_step *step = &shader->steps.items[i];
        wf_dx_opcode op = step->instruction->opcode;
        if (op != OP_IF && op != OP_LOOP && op != OP_SWITCH)
            continue;
        int *inner = &depths[step->scope->depth + 1];
        *inner = inner[-1] + (op == OP_SWITCH ? OF_SWITCH : OF_BRANCH) +
                 (step->falls_through ? OF_BRANCH : 0);
        if (*inner > MOST_STATEMENTS)
            return wf_dx_too_large(step->instruction,
                                   "control flow nested deeper than WGSL allows");
    }
    return WEFT_OK;
}

weft_status wf_dx_trace_flow(wf_dx_shader *shader) {
    tracer t = {.shader = shader};
    shader->predecessors.arena = shader->arena;
    const wf_dx_instruction start = {.offset = shader->program.offset};
    const wf_dx_instruction *last = &start;
    WF_TRY(open_function(&t, 0));
    for (int i = 0; i < shader->program.instructions.count; i++) {
        wf_dx_instruction *instruction = &shader->program.instructions.items[i];
        if (wf_dx_kind_of(instruction) == KIND_DECLARATION || instruction->opcode == OP_NOP)
            continue;
        WF_TRY(trace(&t, instruction));
        WF_TRY(wf_dx_memory_status(shader));
        t.previous = instruction->opcode;
        last = instruction;
    }
    WF_TRY(close_function(&t, last));

    int heights[MOST_FUNCTIONS + 1] = {0};
    for (int i = 0; i < shader->functions.count; i++)
        WF_TRY(resolve_calls(shader, i, 0, heights));
    return check_statement_depth(shader);
}

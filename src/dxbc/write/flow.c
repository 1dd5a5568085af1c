/* The statements of a function, and its control flow. */
#include "dxbc/write/writer.h"

/* A switch that is open. */
typedef struct open_cases {
    const char *entry; /* if it falls through: the variable that says which body runs first */
    int bodies;
    bool has_default;
    wf_dx_type type;
} open_cases;

typedef struct flow {
    wf_dx_writer *w;
    open_cases switches[MOST_NESTING]; /* by the depth of their scope */
} flow;

static wf_dx_value agree(wf_dx_writer *w, wf_dx_value value) {
    wf_dx_value thread = wf_dx_named(w->shader->thread_index->name, TYPE_U32, 1);
    return wf_dx_call_helper(w, HELPER_AGREE, ARGUMENTS(value, thread));
}

static const char *condition_of(wf_dx_writer *w) {
    const wf_dx_instruction *instruction = w->step->instruction;
    const wf_dx_operand *source = &instruction->operands[0];
    bool nonzero = instruction->token & TOKEN_NONZERO;
    wf_dx_type type = wf_dx_held_type(w, source, 1);
    if (w->step->agreed || (type != TYPE_BOOL && type != TYPE_I32))
        type = TYPE_U32;
    wf_dx_value value = wf_dx_read(w, source, 1, type);
    if (type == TYPE_BOOL)
        return nonzero ? value.text : wf_dx_prefix(w, "!", value).text;
    if (w->step->agreed)
        value = agree(w, value);
    return wf_dx_binary(w, value, nonzero ? "!=" : "==", wf_dx_splat(w, 0, 1, type)).text;
}

/* Switches */

static bool is_case(const wf_dx_step *step) {
    return step->instruction->opcode == OP_CASE || step->instruction->opcode == OP_DEFAULT;
}

/* The head of the clause for a run of cases. */
static const char *clause_of(wf_dx_writer *w, open_cases *cases, const wf_dx_step *step) {
    wf_text values = {0};
    bool is_default = false;
    for (; is_case(step); step++) {
        if (step->instruction->opcode == OP_DEFAULT) {
            is_default = cases->has_default = true;
            continue;
        }
        uint32_t bits = step->instruction->operands[0].immediate[0];
        wf_text_printf(&values, "%s%s", values.length ? ", " : "",
                       wf_dx_splat(w, bits, 1, cases->type).text);
    }
    const char *clause = is_default ? "default" : FORMAT(w, "case %s", wf_text_string(&values));
    w->arena->failed |= values.failed;
    wf_text_free(&values);
    return clause;
}

/* WGSL has no fall-through. So one switch finds the number of the body to start at; then each body
 * runs if its number is not less, inside a second switch that a break can leave. */
static void open_falling_switch(wf_dx_writer *w, open_cases *cases, wf_dx_value selector) {
    const char *entry = wf_dx_new_temporary(w);
    wf_dx_line(w, "var %s = 0xffffffffu;", entry);
    wf_dx_line(w, "switch %s {", selector.text);
    int body = 0;
    for (const wf_dx_step *step = w->step + 1; step < &w->shader->steps.items[w->step->end];
         step++) {
        if (is_case(step) && !is_case(step - 1))
            wf_dx_line(w, "%s { %s = %du; }", clause_of(w, cases, step), entry, body++);
        if (step->instruction->opcode == OP_SWITCH)
            step = &w->shader->steps.items[step->end];
    }
    if (!cases->has_default)
        wf_dx_line(w, "default {}");
    wf_dx_line(w, "}");
    wf_dx_line(w, "switch 0u {");
    wf_dx_line(w, "default {");
    cases->entry = entry;
}

static void open_switch(flow *f) {
    wf_dx_writer *w = f->w;
    const wf_dx_operand *source = &w->step->instruction->operands[0];
    bool is_signed = !w->step->agreed && wf_dx_held_type(w, source, 1) == TYPE_I32;
    wf_dx_value selector = wf_dx_read(w, source, 1, is_signed ? TYPE_I32 : TYPE_U32);
    if (w->step->agreed)
        selector = agree(w, selector);
    open_cases *cases = &f->switches[w->step->scope->depth];
    *cases = (open_cases){.type = selector.type};
    if (w->step->falls_through)
        open_falling_switch(w, cases, selector);
    else
        wf_dx_line(w, "switch %s {", selector.text);
}

static void write_case(flow *f) {
    wf_dx_writer *w = f->w;
    open_cases *cases = &f->switches[w->step->scope->parent->depth];
    if (is_case(w->step - 1))
        return;
    if (cases->bodies > 0)
        wf_dx_line(w, "}");
    if (cases->entry)
        wf_dx_line(w, "if %s <= %du {", cases->entry, cases->bodies);
    else
        wf_dx_line(w, "%s {", clause_of(w, cases, w->step));
    cases->bodies++;
}

static void close_switch(flow *f) {
    const open_cases *cases = &f->switches[f->w->step->scope->depth];
    if (cases->bodies > 0)
        wf_dx_line(f->w, "}");
    if (cases->entry)
        wf_dx_line(f->w, "}");
    else if (!cases->has_default)
        wf_dx_line(f->w, "default {}");
    wf_dx_line(f->w, "}");
}

/* A WGSL case ends by itself. */
static bool ends_case(const flow *f, const wf_dx_step *step) {
    bool is_last = is_case(step + 1) || step[1].instruction->opcode == OP_ENDSWITCH;
    return is_last && !f->switches[step->scope->parent->depth].entry;
}

/* Other statements */

static bool rereads_texture(const wf_dx_shader *shader) {
    for (int i = 0; i < shader->resources.count; i++)
        if (shader->resources.items[i]->binding_type == WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE)
            return true;
    return false;
}

/* Each WGSL barrier also makes the threads wait, which is more than a fence asks. */
static void write_barrier(wf_dx_writer *w) {
    uint32_t token = w->step->instruction->token;
    bool orders_uavs = token & (TOKEN_SYNC_UAV_GROUP | TOKEN_SYNC_UAV_GLOBAL);
    if (orders_uavs)
        wf_dx_line(w, "storageBarrier();");
    if (orders_uavs && rereads_texture(w->shader))
        wf_dx_line(w, "textureBarrier();");
    if (!orders_uavs || token & TOKEN_SYNC_SHARED)
        wf_dx_line(w, "workgroupBarrier();");
}

static void write_jump(flow *f) {
    wf_dx_writer *w = f->w;
    const wf_dx_instruction *instruction = w->step->instruction;
    bool is_conditional = wf_dx_operand_in_role(instruction, "c") != NULL;
    if (is_conditional)
        wf_dx_line(w, "if %s {", condition_of(w));
    switch (instruction->opcode) {
    case OP_BREAK:
    case OP_BREAKC:
        if (is_conditional || !ends_case(f, w->step))
            wf_dx_line(w, "break;");
        break;
    case OP_CONTINUE:
    case OP_CONTINUEC:
        wf_dx_line(w, "continue;");
        break;
    case OP_CALL:
    case OP_CALLC:
        wf_dx_line(w, "%s(%s);", w->function_names[w->step->callee], w->arguments);
        break;
    case OP_DISCARD:
        wf_dx_line(w, "discard;");
        break;
    default:
        wf_dx_write_return(w);
    }
    if (is_conditional)
        wf_dx_line(w, "}");
}

static void write_flow(flow *f) {
    wf_dx_writer *w = f->w;
    switch (w->step->instruction->opcode) {
    case OP_IF:
        wf_dx_line(w, "if %s {", condition_of(w));
        break;
    case OP_ELSE:
        wf_dx_line(w, "} else {");
        break;
    case OP_LOOP:
        wf_dx_line(w, "loop {");
        break;
    case OP_ENDIF:
    case OP_ENDLOOP:
        wf_dx_line(w, "}");
        break;
    case OP_SWITCH:
        open_switch(f);
        break;
    case OP_CASE:
    case OP_DEFAULT:
        write_case(f);
        break;
    case OP_ENDSWITCH:
        close_switch(f);
        break;
    case OP_SYNC:
        write_barrier(w);
        break;
    default:
        write_jump(f);
    }
}

void wf_dx_write_steps(wf_dx_writer *w, const wf_dx_function *function) {
    flow f = {.w = w};
    for (int i = function->first; i < function->end && !wf_dx_is_full(w); i++) {
        w->step = &w->shader->steps.items[i];
        w->reads_changing = false;
        wf_dx_declare_variables(w, w->step->declares);
        switch (wf_dx_kind_of(w->step->instruction)) {
        case KIND_FLOW:
            write_flow(&f);
            break;
        case KIND_LANES:
        case KIND_DERIVATIVE:
        case KIND_DOT:
            wf_dx_write_arithmetic(w);
            break;
        default:
            wf_dx_write_access(w);
        }
        wf_dx_commit(w);
    }
    w->step = NULL;
}

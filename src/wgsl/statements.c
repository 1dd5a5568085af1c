/* Statements, as SPIR-V's structured control flow. Those that cannot run are only checked. */
#include "wgsl/walk.h"

/* Where the jumps inside a loop or a switch go. */
typedef struct wf_wg_exits {
    wf_wg_label *on_break, *on_continue; /* NULL where one is not allowed */
    bool is_continuing;
    struct wf_wg_exits *loop; /* the innermost */
    /* Of a loop: the number of locals in its body's scope at its first continue, or -1. */
    int locals_at_continue;
    int body_locals; /* that number before the statement at hand */
} wf_wg_exits;

static void statement(wf_wg_compiler *c, const wf_wg_node *node);

static int open_scope(wf_wg_compiler *c) {
    const int outer = c->scope;
    c->scope = c->locals.count;
    return outer;
}

static void close_scope(wf_wg_compiler *c, int outer) {
    while (c->locals.count > c->scope) {
        const wf_wg_local *local = &c->locals.items[--c->locals.count];
        local->name->local = local->shadowed;
    }
    c->scope = outer;
}

void wf_wg_declare_local(wf_wg_compiler *c, const wf_wg_node *declaration, wf_wg_value value) {
    wf_wg_name *name = declaration->name;
    c->at = declaration->at;
    if (name->local > c->scope)
        wf_wg_fail(c, "%s is declared twice", name->text);
    else if (WF_WG_PUSH(c, &c->locals, (wf_wg_local){name, value, name->local}))
        name->local = c->locals.count;
}

static void statements(wf_wg_compiler *c, const wf_wg_node *first) {
    for (; first && !c->status; first = first->next)
        statement(c, first);
}

static void block(wf_wg_compiler *c, const wf_wg_node *node) {
    const int outer = open_scope(c);
    statements(c, node->list);
    close_scope(c, outer);
}

static void variable(wf_wg_compiler *c, const wf_wg_node *node) {
    if (wf_wg_declared_space(c, node) != WF_WG_FUNCTION)
        wf_wg_fail(c, "a variable in a function must be in the function address space");
    const wf_wg_value initial =
        node->value ? wf_wg_concrete(c, wf_wg_initializer(c, node))
                    : (wf_wg_value){wf_wg_type_of(c, node->type), .known = &wf_wg_zero};
    wf_wg_check_storable(c, WF_WG_FUNCTION, initial.type);
    const wf_wg_value reference = wf_wg_new_variable(c, initial.type);
    wf_wg_store(c, reference, initial);
    wf_wg_declare_local(c, node, reference);
}

static void named_value(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_declare_local(c, node,
                        node->kind == WF_WG_CONST
                            ? wf_wg_constant_initializer(c, node)
                            : wf_wg_at_run_time(c, wf_wg_initializer(c, node)));
}

static void assignment(wf_wg_compiler *c, const wf_wg_node *node) {
    if (!node->target) {
        wf_wg_value_of(c, node->value);
        return;
    }
    const wf_wg_value target = wf_wg_evaluate(c, node->target);
    c->at = node->at;
    if (target.role != WF_WG_REFERENCE)
        wf_wg_fail(c, "only a variable, or one part of it, can be assigned to");
    else if (!node->value && !wf_wg_is_integer(target.type->kind))
        wf_wg_fail(c, "%c%c takes an integer, not %s", node->op, node->op,
                   wf_wg_type_name(c, target.type));
    const wf_wg_value old = node->op ? wf_wg_load(c, target) : target;
    const wf_wg_value value = node->value ? wf_wg_value_of(c, node->value)
                                          : wf_wg_number(c, wf_wg_scalar(c, WF_WG_ABSTRACT_INT), 1);
    c->at = node->at;
    wf_wg_store(c, target, node->op ? wf_wg_binary(c, node->op, old, value) : value);
}

static uint32_t condition_id(wf_wg_compiler *c, const wf_wg_node *node) {
    return wf_wg_id(c, wf_wg_coerce(c, wf_wg_value_of(c, node), wf_wg_scalar(c, WF_WG_BOOL)));
}

/* Each `else if` is a selection inside the one before it. */
static void if_statement(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_label *merges = WF_WG_NEW(c, wf_wg_label, wf_wg_list_length(node->list));
    int open = 0;
    for (const wf_wg_node *clause = node->list; merges && clause; clause = clause->next) {
        if (!clause->value) {
            block(c, clause->body);
            break;
        }
        const uint32_t condition = condition_id(c, clause->value);
        wf_wg_label yes = wf_wg_new_label(c), no = wf_wg_new_label(c), *merge = &merges[open++];
        *merge = wf_wg_new_label(c);
        wf_wg_branch_if(c, condition, &yes, clause->next ? &no : merge, merge);
        wf_wg_enter(c, &yes);
        block(c, clause->body);
        wf_wg_branch(c, merge);
        wf_wg_enter(c, &no);
    }
    while (open-- > 0) {
        wf_wg_branch(c, &merges[open]);
        /* In a continuing block, SPIR-V wants even a block that cannot run to lead on. */
        merges[open].reached |= merges[open].named && c->exits->is_continuing;
        wf_wg_enter(c, &merges[open]);
    }
}

typedef struct switch_case {
    wf_wg_value value;
    uint32_t label, at;
} switch_case;

typedef WF_LIST(switch_case) switch_cases;

/* Evaluates the cases, and gives the label of the default. */
static uint32_t read_cases(wf_wg_compiler *c, const wf_wg_node *node, const wf_wg_label *labels,
                           switch_cases *cases) {
    uint32_t fallback = 0;
    for (const wf_wg_node *clause = node->list; clause; clause = clause->next, labels++)
        for (const wf_wg_node *each = clause->list; each && !c->status; each = each->next) {
            c->at = each->at;
            if (each->kind == WF_WG_DEFAULT && fallback)
                wf_wg_fail(c, "a switch has two defaults");
            else if (each->kind == WF_WG_DEFAULT)
                fallback = labels->id;
            else if (cases->count == WF_WG_MAX_LIST)
                wf_wg_past_limit(c, "cases", WF_WG_MAX_LIST);
            else
                WF_WG_PUSH(c, cases, (switch_case){wf_wg_value_of(c, each), labels->id, each->at});
        }
    c->at = node->at;
    if (!fallback)
        wf_wg_fail(c, "a switch needs a default");
    return fallback;
}

static wf_wg_words switch_operands(wf_wg_compiler *c, const wf_wg_node *node,
                                   const wf_wg_label *labels) {
    const wf_wg_value selector = wf_wg_value_of(c, node->value);
    if (!wf_wg_is_integer(selector.type->kind))
        wf_wg_fail(c, "a switch takes an integer, not %s", wf_wg_type_name(c, selector.type));
    switch_cases cases = {0};
    const uint32_t fallback = read_cases(c, node, labels, &cases);
    wf_wg_type *type = selector.type;
    for (int i = 0; i < cases.count && type->kind == WF_WG_ABSTRACT_INT; i++)
        if (wf_wg_is_integer(cases.items[i].value.type->kind))
            type = cases.items[i].value.type;
    type = wf_wg_concrete_type(c, type);
    wf_wg_words operands = {0};
    wf_table seen = {0};
    wf_wg_append(c, &operands, WF_WG_WORDS(wf_wg_id(c, wf_wg_coerce(c, selector, type)), fallback));
    for (int i = 0; i < cases.count && !c->status; i++) {
        c->at = cases.items[i].at;
        const wf_wg_constant *known = wf_wg_coerce(c, cases.items[i].value, type).known;
        const uint32_t bits = known ? (uint32_t)known->integer : 0;
        if (!known)
            wf_wg_fail(c, "a case must be a constant expression");
        else if (wf_table_get(&seen, &bits, sizeof bits) != WF_NOWHERE)
            wf_wg_fail(c, "a switch has this case twice");
        wf_wg_remember(c, &seen, &bits, sizeof bits, i);
        wf_wg_append(c, &operands, WF_WG_WORDS(bits, cases.items[i].label));
    }
    return operands;
}

static void switch_statement(wf_wg_compiler *c, const wf_wg_node *node) {
    const int count = wf_wg_list_length(node->list);
    wf_wg_label *labels = WF_WG_NEW(c, wf_wg_label, count), merge = wf_wg_new_label(c);
    if (!labels)
        return;
    merge.named = c->module.block != 0;
    for (int i = 0; i < count; i++)
        labels[i] = (wf_wg_label){wf_wg_new_id(c), .reached = merge.named};
    const wf_wg_words operands = switch_operands(c, node, labels);
    wf_wg_emit(c, SpvOpSelectionMerge, WF_WG_WORDS(merge.id, SpvSelectionControlMaskNone));
    wf_wg_end_block(c, SpvOpSwitch, operands.items, operands.count);
    wf_wg_exits *outer = c->exits, exits = *outer;
    exits.on_break = &merge;
    c->exits = &exits;
    for (const wf_wg_node *clause = node->list; clause; clause = clause->next) {
        wf_wg_enter(c, labels++);
        block(c, clause->body);
        wf_wg_branch(c, &merge);
    }
    c->exits = outer;
    wf_wg_enter(c, &merge);
}

static uint32_t loop_control(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_node *hint = node->attributes;
    if (!hint)
        return SpvLoopControlMaskNone;
    wf_wg_require(c, WF_WG_ENABLE_LOOP_HINTS, "a loop's hint");
    if (hint->next || hint->list)
        wf_wg_fail(c, "a loop takes one hint, with no arguments");
    return wf_wg_attribute(node, "unroll") ? SpvLoopControlUnrollMask
                                           : SpvLoopControlDontUnrollMask;
}

/* Writes the continuing block of a `loop` or the update of a `for`, and the branch back. */
static void continuing(wf_wg_compiler *c, const wf_wg_node *node, wf_wg_label *header,
                       wf_wg_label *merge) {
    const int outer = open_scope(c);
    const wf_wg_node *each = node && node->kind == WF_WG_BLOCK ? node->list : node;
    for (; each && !(each->kind == WF_WG_BREAK_IF && !each->next); each = each->next)
        statement(c, each);
    if (each)
        wf_wg_branch_if(c, condition_id(c, each->value), merge, header, NULL);
    else
        wf_wg_branch(c, header);
    close_scope(c, outer);
}

static void loop_body(wf_wg_compiler *c, const wf_wg_node *node, wf_wg_exits *exits) {
    for (const wf_wg_node *each = node->body->list; each && !c->status; each = each->next) {
        exits->body_locals = c->locals.count;
        statement(c, each);
    }
    wf_wg_branch(c, exits->on_continue);
    /* Only a `loop` lets its continuing block see its body's declarations. */
    if (node->kind != WF_WG_LOOP)
        close_scope(c, c->scope);
    for (int i = exits->locals_at_continue; i >= 0 && i < c->locals.count; i++)
        c->locals.items[i].skipped = true;
}

static void loop(wf_wg_compiler *c, const wf_wg_node *node) {
    const uint32_t control = loop_control(c, node);
    const int outer_scope = open_scope(c);
    if (node->target)
        statement(c, node->target);
    wf_wg_label header = wf_wg_new_label(c), test = wf_wg_new_label(c), body = wf_wg_new_label(c);
    wf_wg_label next = wf_wg_new_label(c), merge = wf_wg_new_label(c);
    merge.named = c->module.block != 0;
    wf_wg_branch(c, &header);
    wf_wg_enter(c, &header);
    wf_wg_emit(c, SpvOpLoopMerge, WF_WG_WORDS(merge.id, next.id, control));
    wf_wg_branch(c, node->value ? &test : &body);
    if (node->value) {
        wf_wg_enter(c, &test);
        wf_wg_branch_if(c, condition_id(c, node->value), &body, &merge, NULL);
    }
    wf_wg_enter(c, &body);

    wf_wg_exits *outer = c->exits;
    wf_wg_exits exits = {&merge, &next, outer->is_continuing, &exits, .locals_at_continue = -1};
    c->exits = &exits;
    const int head_scope = open_scope(c);
    loop_body(c, node, &exits);
    /* SPIR-V wants the branch back even if nothing leads to it. */
    if (merge.named && !next.reached) {
        wf_wg_enter(c, &(wf_wg_label){next.id, .reached = true});
        wf_wg_branch(c, &header);
    }
    wf_wg_enter(c, &next);
    exits = (wf_wg_exits){.is_continuing = true};
    continuing(c, node->continuing, &header, &merge);
    c->exits = outer;
    close_scope(c, head_scope);
    close_scope(c, outer_scope);
    c->at = node->at;
    if (outer->is_continuing && merge.named && !merge.reached)
        wf_wg_fail(c, "a loop in a continuing block must have an end");
    wf_wg_enter(c, &merge);
}

static void jump(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_exits *exits = c->exits;
    wf_wg_label *to = node->kind == WF_WG_BREAK ? exits->on_break : exits->on_continue;
    if (!to) {
        wf_wg_fail(c, "%s is not allowed here", wf_wg_spelling(c, node->kind));
        return;
    }
    if (node->kind == WF_WG_CONTINUE && exits->loop->locals_at_continue < 0)
        exits->loop->locals_at_continue = exits->loop->body_locals;
    wf_wg_branch(c, to);
}

static void return_statement(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_type *type = c->function->value.type;
    if (c->exits->is_continuing)
        wf_wg_fail(c, "return is not allowed in a continuing block");
    else if (!node->value != (type->kind == WF_WG_VOID))
        wf_wg_fail(c, "this function returns %s", wf_wg_type_name(c, type));
    else if (node->value)
        wf_wg_end_block(
            c, SpvOpReturnValue,
            WF_WG_WORDS(wf_wg_id(c, wf_wg_coerce(c, wf_wg_value_of(c, node->value), type))));
    else
        wf_wg_end_block(c, SpvOpReturn, NULL, 0);
}

static void statement(wf_wg_compiler *c, const wf_wg_node *node) {
    const int kind = node->kind;
    const bool is_loop = kind == WF_WG_FOR || kind == WF_WG_WHILE || kind == WF_WG_LOOP;
    wf_wg_allow_attributes(c, node, is_loop ? " unroll no_unroll " : "");
    if (c->status)
        return;
    // clang-format off
    switch (kind) {
    case WF_WG_VAR:          variable(c, node); break;
    case WF_WG_LET:
    case WF_WG_CONST:        named_value(c, node); break;
    case WF_WG_CONST_ASSERT: wf_wg_assert(c, node); break;
    case '=':             assignment(c, node); break;
    case WF_WG_CALL:         wf_wg_evaluate(c, node); break;
    case WF_WG_BLOCK:        block(c, node); break;
    case WF_WG_IF:           if_statement(c, node); break;
    case WF_WG_SWITCH:       switch_statement(c, node); break;
    case WF_WG_BREAK:
    case WF_WG_CONTINUE:     jump(c, node); break;
    case WF_WG_RETURN:       return_statement(c, node); break;
    case WF_WG_BREAK_IF:     wf_wg_fail(c, "break if must end a continuing block"); break;
    case WF_WG_DISCARD:      wf_wg_fail(c, "discard is only for fragment shaders"); break;
    default:              loop(c, node);
    }
    // clang-format on
}

void wf_wg_write_body(wf_wg_compiler *c, const wf_wg_node *body) {
    wf_wg_exits none = {0};
    c->exits = &none;
    statements(c, body->list);
    close_scope(c, 0);
    c->exits = NULL;
    c->at = c->function->node->at;
    if (c->module.block && c->function->value.type->kind != WF_WG_VOID)
        wf_wg_fail(c, "%s can end without returning a value", c->function->node->name->text);
    wf_wg_end_block(c, SpvOpReturn, NULL, 0);
}

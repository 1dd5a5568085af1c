/* Evaluating expressions, from left to right. The parser has bounded their depth. */
#include <string.h>

#include "wgsl/builtins/builtins.h"
#include "wgsl/walk.h"

enum {
    MOST_TEMPLATES = 3
};

typedef struct templates {
    wf_wg_value items[MOST_TEMPLATES];
    int count;
} templates;

static wf_wg_value literal(wf_wg_compiler *c, const wf_wg_token *token) {
    const wf_wg_kind kind = token->number_kind;
    if (kind == WF_WG_F16)
        wf_wg_require(c, WF_WG_ENABLE_F16, "f16");
    const wf_wg_value number =
        wf_wg_is_float(kind)
            ? wf_wg_known(c, wf_wg_scalar(c, WF_WG_ABSTRACT_FLOAT),
                          (wf_wg_constant){.real = token->real})
            : wf_wg_known(c, wf_wg_scalar(c, WF_WG_ABSTRACT_INT), (wf_wg_constant){token->integer});
    return wf_wg_convert(c, number, kind);
}

/* Evaluates the list of an identifier or a `var`. */
static bool read_templates(wf_wg_compiler *c, const wf_wg_node *node, templates *list) {
    list->count = 0;
    for (const wf_wg_node *each = node->list; each && !c->status; each = each->next)
        if (list->count == MOST_TEMPLATES)
            wf_wg_fail(c, "a template has too many arguments");
        else
            list->items[list->count++] = wf_wg_evaluate(c, each);
    c->at = node->at;
    return !c->status;
}

static wf_wg_value unknown(wf_wg_compiler *c, const wf_wg_name *name) {
    return wf_wg_fail(c, "%s is not declared", name->text);
}

/* Refuses the types and functions of textures before their templates, whose words are unknown. */
static bool is_texture(wf_wg_compiler *c, const wf_wg_name *name) {
    const char *text = name->text;
    const bool found = *text == 't' && strncmp(text, "texture", 7) == 0 &&
                       (text[7] == '_' || (text[7] >= 'A' && text[7] <= 'Z'));
    if (found)
        wf_wg_refuse(c, "%s is not supported, nor are other textures and samplers", text);
    return found;
}

static wf_wg_value declared(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_name *name = node->name;
    if (node->list)
        return wf_wg_fail(c, "%s takes no template arguments", name->text);
    if (name->local) {
        const wf_wg_local *local = &c->locals.items[name->local - 1];
        if (local->skipped)
            return wf_wg_fail(c, "a continue skips the declaration of %s", name->text);
        return local->value;
    }
    const wf_wg_value value = name->global->value;
    const int kind = name->global->node->kind;
    if (kind == WF_WG_FN)
        return wf_wg_fail(c, "%s is a function, which can only be called", name->text);
    if (kind == WF_WG_OVERRIDE && !value.known)
        return wf_wg_refuse(c, "the override %s needs a default, since nothing sets it",
                            name->text);
    if (kind == WF_WG_VAR && !c->function)
        return wf_wg_fail(c, "%s is a variable, which a constant expression cannot use",
                          name->text);
    if (kind == WF_WG_VAR)
        wf_wg_variable_id(c, value.place->variable); /* to name a buffer is to use its binding */
    return value;
}

static wf_wg_value identifier(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_name *name = node->name;
    if (name->local || name->global)
        return declared(c, node);
    templates list;
    if (is_texture(c, name) || !read_templates(c, node, &list))
        return wf_wg_nothing(c);
    wf_wg_type *type = wf_wg_predeclared_type(c, name, list.items, list.count, NULL, 0);
    if (type)
        return (wf_wg_value){type, WF_WG_TYPE};
    if (!node->list && wf_wg_is_template_word(name))
        return (wf_wg_value){wf_wg_scalar(c, WF_WG_VOID), WF_WG_WORD, .word = name};
    if (wf_wg_find_builtin(name))
        return wf_wg_fail(c, "%s is a function, which can only be called", name->text);
    return unknown(c, name);
}

static wf_wg_value call_declared(wf_wg_compiler *c, const wf_wg_node *callee,
                                 wf_wg_value *arguments, int count) {
    const wf_wg_name *name = callee->name;
    if (!name->local && name->global->node->kind == WF_WG_FN && !callee->list)
        return wf_wg_call_function(c, callee, arguments, count);
    const wf_wg_value named = declared(c, callee);
    if (named.role != WF_WG_TYPE)
        return wf_wg_fail(c, "%s is neither a function nor a type", name->text);
    return wf_wg_construct(c, named.type, arguments, count);
}

static wf_wg_value call_predeclared(wf_wg_compiler *c, const wf_wg_node *callee,
                                    wf_wg_value *arguments, int count) {
    wf_wg_name *name = callee->name;
    templates list;
    if (!read_templates(c, callee, &list))
        return wf_wg_nothing(c);
    wf_wg_type *type =
        name->builtin ? NULL
                      : wf_wg_predeclared_type(c, name, list.items, list.count, arguments, count);
    if (c->status)
        return wf_wg_nothing(c);
    if (type)
        return wf_wg_construct(c, type, arguments, count);
    if (!wf_wg_find_builtin(name))
        return unknown(c, name);
    return wf_wg_call_builtin(
        c, &(wf_wg_call){name->builtin, list.items, arguments, list.count, count});
}

static wf_wg_value call(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_name *name = node->target->name;
    const bool is_declared = name->local || name->global;
    const int count = wf_wg_list_length(node->list);
    if (count > WF_WG_MAX_LIST)
        return wf_wg_past_limit(c, "arguments", WF_WG_MAX_LIST);
    wf_wg_value *arguments = WF_WG_NEW(c, wf_wg_value, count), *next = arguments;
    if (!arguments || (!is_declared && is_texture(c, name)))
        return wf_wg_nothing(c);
    for (const wf_wg_node *each = node->list; each; each = each->next)
        *next++ = wf_wg_value_of(c, each);
    c->at = node->at;
    if (c->status)
        return wf_wg_nothing(c);
    return (is_declared ? call_declared : call_predeclared)(c, node->target, arguments, count);
}

static wf_wg_value condition(wf_wg_compiler *c, const wf_wg_node *node) {
    return wf_wg_coerce(c, wf_wg_value_of(c, node), wf_wg_scalar(c, WF_WG_BOOL));
}

/* The right side of && or || after a constant that decides the result. It is only checked. */
static wf_wg_value skip(wf_wg_compiler *c, wf_wg_value left, const wf_wg_node *node) {
    const uint32_t block = c->module.block;
    c->module.block = 0;
    c->unevaluated++;
    const wf_wg_value right = condition(c, node);
    c->unevaluated--;
    c->module.block = block;
    return right.known ? left : wf_wg_at_run_time(c, left);
}

static wf_wg_value short_circuit(wf_wg_compiler *c, wf_wg_value left, const wf_wg_node *step) {
    const bool is_or = step->op == WF_WG_OR_OR;
    left = wf_wg_coerce(c, left, wf_wg_scalar(c, WF_WG_BOOL));
    if (left.known)
        return left.known->integer == is_or ? skip(c, left, step->value)
                                            : condition(c, step->value);
    const uint32_t before = c->module.block;
    wf_wg_label other = wf_wg_new_label(c), merge = wf_wg_new_label(c);
    wf_wg_branch_if(c, left.id, is_or ? &merge : &other, is_or ? &other : &merge, &merge);
    wf_wg_enter(c, &other);
    const uint32_t right = wf_wg_id(c, condition(c, step->value)), after = c->module.block;
    wf_wg_branch(c, &merge);
    wf_wg_enter(c, &merge);
    return wf_wg_instruction(c, SpvOpPhi, left.type, WF_WG_WORDS(left.id, before, right, after));
}

static wf_wg_value chain(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_value left = wf_wg_value_of(c, node->value);
    for (const wf_wg_node *step = node->list; step && !c->status; step = step->next) {
        if (step->op == WF_WG_AND_AND || step->op == WF_WG_OR_OR) {
            left = short_circuit(c, left, step);
            continue;
        }
        const wf_wg_value right = wf_wg_value_of(c, step->value);
        c->at = step->at;
        left = wf_wg_binary(c, step->op, left, right);
    }
    return left;
}

/* A value or a reference. */
static wf_wg_value operand(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_value value = wf_wg_evaluate(c, node);
    c->at = node->at;
    if (value.role == WF_WG_TYPE)
        return wf_wg_fail(c, "expected a value, but found the type %s",
                          wf_wg_type_name(c, value.type));
    if (value.role == WF_WG_WORD)
        return unknown(c, value.word);
    if (value.type->kind == WF_WG_VOID)
        return wf_wg_fail(c, "this function gives no value");
    return value;
}

static wf_wg_value unary(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_value value =
        node->op == '&' ? operand(c, node->value) : wf_wg_value_of(c, node->value);
    c->at = node->at;
    if (node->op == '&')
        return wf_wg_address_of(c, value);
    return node->op == '*' ? wf_wg_dereference(c, value) : wf_wg_unary(c, node->op, value);
}

static wf_wg_value access(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_value whole = operand(c, node->target);
    if (node->kind == '[')
        return wf_wg_index(c, whole, wf_wg_value_of(c, node->value));
    c->at = node->at;
    return wf_wg_select_member(c, whole, node->name);
}

static wf_wg_value evaluate(wf_wg_compiler *c, const wf_wg_node *node) {
    switch (node->kind) {
    case WF_WG_NUMBER:
        return literal(c, node->token);
    case WF_WG_IDENTIFIER:
        return identifier(c, node);
    case WF_WG_CALL:
        return call(c, node);
    case WF_WG_CHAIN:
        return chain(c, node);
    case WF_WG_UNARY:
        return unary(c, node);
    case '[':
    case '.':
        return access(c, node);
    default:
        return wf_wg_number(c, wf_wg_scalar(c, WF_WG_BOOL), node->kind == WF_WG_TRUE);
    }
}

wf_wg_value wf_wg_evaluate(wf_wg_compiler *c, const wf_wg_node *node) {
    c->at = node->at;
    /* The parser's count leaves out the accesses that follow a bracket, as in ((a.x).x).x. */
    if (++c->depth > 2 * WF_WG_MAX_NESTING)
        wf_wg_past_limit(c, "levels of nesting", WF_WG_MAX_NESTING);
    const wf_wg_value value = c->status ? wf_wg_nothing(c) : evaluate(c, node);
    c->depth--;
    return c->status ? wf_wg_nothing(c) : value;
}

wf_wg_value wf_wg_value_of(wf_wg_compiler *c, const wf_wg_node *node) {
    return wf_wg_load(c, operand(c, node));
}

wf_wg_type *wf_wg_type_of(wf_wg_compiler *c, const wf_wg_node *node) {
    const wf_wg_value value = wf_wg_evaluate(c, node);
    c->at = node->at;
    return value.role == WF_WG_TYPE ? value.type
                                    : wf_wg_fail(c, "%s is not a type", node->name->text).type;
}

wf_wg_value wf_wg_initializer(wf_wg_compiler *c, const wf_wg_node *declaration) {
    wf_wg_type *type = declaration->type ? wf_wg_type_of(c, declaration->type) : NULL;
    const wf_wg_value value = wf_wg_value_of(c, declaration->value);
    return type ? wf_wg_coerce(c, value, type) : value;
}

wf_wg_value wf_wg_constant_initializer(wf_wg_compiler *c, const wf_wg_node *declaration) {
    c->wants_constant = true;
    const wf_wg_value value = wf_wg_initializer(c, declaration);
    c->wants_constant = false;
    if (!value.known)
        return wf_wg_fail(c, "the value of %s is not a constant expression",
                          declaration->name->text);
    return value;
}

wf_wg_space wf_wg_declared_space(wf_wg_compiler *c, const wf_wg_node *declaration) {
    templates list;
    if (!read_templates(c, declaration, &list) || list.count == 0)
        return WF_WG_FUNCTION;
    if (list.count > 2)
        wf_wg_fail(c, "a template has too many arguments");
    return wf_wg_space_of(c, &list.items[0], list.count == 2 ? &list.items[1] : NULL);
}

void wf_wg_assert(wf_wg_compiler *c, const wf_wg_node *assertion) {
    const wf_wg_value holds = condition(c, assertion->value);
    if (!holds.known)
        wf_wg_fail(c, "const_assert needs a constant expression");
    else if (!holds.known->integer)
        wf_wg_fail(c, "this const_assert is false");
}

/* The declarations at the top of a module, which may come in any order. */
#include "wgsl/walk.h"

typedef void visitor(wf_wg_compiler *c, wf_wg_global *global);

typedef struct visit {
    wf_wg_global *global;
    int next_need;
} visit;

enum {
    UNSEEN,
    OPEN,
    DONE
};

/* Visits either the functions or the other globals, each after those that it needs. */
static void visit_in_order(wf_wg_compiler *c, bool functions, visitor *finish) {
    WF_LIST(visit) stack = {0};
    for (int i = 0; i < c->globals.count; i++) {
        wf_wg_global *next = c->globals.items[i];
        do {
            if (next && next->visited == UNSEEN && (next->node->kind == WF_WG_FN) == functions &&
                WF_WG_PUSH(c, &stack, (visit){next}))
                next->visited = OPEN;
            if (stack.count == 0)
                break;
            visit *top = &stack.items[stack.count - 1];
            next = NULL;
            if (top->next_need < top->global->needs.count) {
                const wf_wg_node *need = top->global->needs.items[top->next_need++];
                next = need->name->global;
                c->at = need->at;
                if (next && next->visited == OPEN)
                    wf_wg_fail(c, functions ? "%s calls itself" : "%s is defined by itself",
                               need->name->text);
            } else {
                top->global->visited = DONE;
                stack.count--;
                if (finish)
                    finish(c, top->global);
            }
        } while (!c->status);
        if (c->status)
            return;
    }
}

/* The one argument of an attribute, or 0 if the node does not have the attribute. */
static uint32_t attribute_number(wf_wg_compiler *c, const wf_wg_node *node, const char *name,
                                 uint32_t least) {
    const wf_wg_node *attribute = wf_wg_attribute(node, name);
    if (!attribute)
        return 0;
    c->at = attribute->at;
    if (wf_wg_list_length(attribute->list) != 1) {
        wf_wg_fail(c, "@%s takes one argument", name);
        return least;
    }
    return wf_wg_constant_count(c, wf_wg_value_of(c, attribute->list), least,
                                wf_format(&c->arena, "@%s", name));
}

static void add_member(wf_wg_compiler *c, wf_wg_type *type, const wf_wg_node *node) {
    wf_wg_allow_attributes(c, node, " align size builtin ");
    for (uint32_t i = 0; i < type->count; i++)
        if (type->members[i].name == node->name)
            wf_wg_fail(c, "%s is declared twice", node->name->text);
    wf_wg_type *member = wf_wg_type_of(c, node->type);
    if (member->traits & WF_WG_UNSTORABLE)
        wf_wg_fail(c, "a struct cannot hold %s", wf_wg_type_name(c, member));
    if (member->traits & WF_WG_UNSIZED && (node->next || member->kind != WF_WG_ARRAY))
        wf_wg_fail(c,
                   "an array of no fixed length must be the last member of the outermost struct");
    const uint32_t alignment = attribute_number(c, node, "align", member->alignment);
    if (alignment & (alignment - 1))
        wf_wg_fail(c, "@align must be a power of two");
    const uint32_t size = attribute_number(c, node, "size", member->size);
    if (size && member->traits & WF_WG_UNSIZED)
        wf_wg_fail(c, "an array of no fixed length cannot have a @size");
    wf_wg_add_member(c, type, (wf_wg_member){node->name, member, .node = node}, alignment, size);
}

static wf_wg_value resolve_struct(wf_wg_compiler *c, const wf_wg_node *node) {
    const int count = wf_wg_list_length(node->list);
    if (count == 0)
        return wf_wg_fail(c, "a struct needs a member");
    if (count > WF_WG_MAX_MEMBERS)
        return wf_wg_past_limit(c, "members", WF_WG_MAX_MEMBERS);
    wf_wg_type *type = wf_wg_begin_struct(c, node->name->text, count);
    for (const wf_wg_node *each = node->list; type && each && !c->status; each = each->next)
        add_member(c, type, each);
    return type ? (wf_wg_value){type, WF_WG_TYPE} : wf_wg_nothing(c);
}

static wf_wg_value resolve_variable(wf_wg_compiler *c, const wf_wg_node *node) {
    wf_wg_variable *variable = WF_WG_NEW(c, wf_wg_variable, 1);
    if (!variable)
        return wf_wg_nothing(c);
    const wf_wg_value initial = node->value ? wf_wg_concrete(c, wf_wg_constant_initializer(c, node))
                                            : (wf_wg_value){wf_wg_type_of(c, node->type)};
    const wf_wg_space space = wf_wg_declared_space(c, node);
    wf_wg_allow_attributes(c, node, wf_wg_is_buffer(space) ? " group binding " : "");
    if (space == WF_WG_FUNCTION)
        wf_wg_fail(c, "%s needs an address space other than function", node->name->text);
    else if (node->value && space != WF_WG_PRIVATE)
        wf_wg_fail(c, "a %s variable cannot have an initializer", wf_wg_space_name(space));
    else if (wf_wg_is_buffer(space) &&
             !(wf_wg_attribute(node, "group") && wf_wg_attribute(node, "binding")))
        wf_wg_fail(c, "%s needs a @group and a @binding", node->name->text);
    wf_wg_check_storable(c, space, initial.type);
    *variable = (wf_wg_variable){initial.type, space, .initial = initial.known};
    variable->group = attribute_number(c, node, "group", 0);
    variable->binding = attribute_number(c, node, "binding", 0);
    return wf_wg_reference(c, variable);
}

/* Nothing sets an override, so it is a constant if it has a default. */
static wf_wg_value resolve_override(wf_wg_compiler *c, const wf_wg_node *node) {
    attribute_number(c, node, "id", 0);
    const wf_wg_value value = node->value ? wf_wg_concrete(c, wf_wg_constant_initializer(c, node))
                                          : (wf_wg_value){wf_wg_type_of(c, node->type)};
    return wf_wg_is_scalar(value.type) ? value : wf_wg_fail(c, "an override must be a scalar");
}

static void resolve(wf_wg_compiler *c, wf_wg_global *global) {
    const wf_wg_node *node = global->node;
    if (node->kind != WF_WG_VAR)
        wf_wg_allow_attributes(c, node, node->kind == WF_WG_OVERRIDE ? " id " : "");
    if (node->kind == WF_WG_VAR)
        global->value = resolve_variable(c, node);
    else if (node->kind == WF_WG_CONST)
        global->value = wf_wg_constant_initializer(c, node);
    else if (node->kind == WF_WG_OVERRIDE)
        global->value = resolve_override(c, node);
    else if (node->kind == WF_WG_STRUCT_KEYWORD)
        global->value = resolve_struct(c, node);
    else if (node->kind == WF_WG_ALIAS)
        global->value = (wf_wg_value){wf_wg_type_of(c, node->type), WF_WG_TYPE};
    else
        wf_wg_assert(c, node);
}

static void resolve_signature(wf_wg_compiler *c, wf_wg_global *function) {
    const wf_wg_node *node = function->node;
    const bool is_entry = wf_wg_attribute(node, "compute");
    wf_wg_allow_attributes(c, node, is_entry ? " compute workgroup_size " : " must_use ");
    if (wf_wg_list_length(node->list) > WF_WG_MAX_PARAMETERS)
        wf_wg_past_limit(c, "parameters", WF_WG_MAX_PARAMETERS);
    function->parameters = WF_WG_NEW(c, wf_wg_type *, wf_wg_list_length(node->list));
    for (const wf_wg_node *each = node->list; each && !c->status; each = each->next) {
        wf_wg_allow_attributes(c, each, is_entry ? " builtin " : "");
        wf_wg_type *type = wf_wg_type_of(c, each->type);
        if (!wf_wg_is_constructible(type) && type->kind != WF_WG_POINTER)
            wf_wg_fail(c, "a function cannot take %s", wf_wg_type_name(c, type));
        function->parameters[function->parameter_count++] = type;
    }
    function->value = wf_wg_nothing(c);
    if (!node->type)
        return;
    wf_wg_allow_attributes(c, node->type, "");
    wf_wg_type *result = function->value.type = wf_wg_type_of(c, node->type);
    if (is_entry || !wf_wg_is_constructible(result))
        wf_wg_fail(c, "%s cannot return %s", node->name->text, wf_wg_type_name(c, result));
}

void wf_wg_resolve_globals(wf_wg_compiler *c) {
    visit_in_order(c, false, resolve);
    for (int i = 0; i < c->globals.count && !c->status; i++)
        if (c->globals.items[i]->node->kind == WF_WG_FN)
            resolve_signature(c, c->globals.items[i]);
}

void wf_wg_check_for_recursion(wf_wg_compiler *c) {
    visit_in_order(c, true, NULL);
}

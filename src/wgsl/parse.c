/* Parsing statements, declarations and directives. */
#include <string.h>

#include "wgsl/compiler.h"

static wf_wg_node *parse_statement(wf_wg_compiler *c);

int wf_wg_list_length(const wf_wg_node *first) {
    int length = 0;
    for (; first; first = first->next)
        length++;
    return length;
}

static bool is_among(wf_wg_compiler *c, const char *name, const char *words) {
    return strstr(words, wf_format(&c->arena, " %s ", name)) != NULL;
}

const wf_wg_node *wf_wg_attribute(const wf_wg_node *node, const char *name) {
    const wf_wg_node *attribute = node->attributes;
    while (attribute && strcmp(attribute->name->text, name) != 0)
        attribute = attribute->next;
    return attribute;
}

void wf_wg_allow_attributes(wf_wg_compiler *c, const wf_wg_node *node, const char *allowed) {
    static const char graphics[] = " vertex fragment location interpolate invariant blend_src ";
    for (const wf_wg_node *each = node->attributes; each && !c->status; each = each->next) {
        const char *name = each->name->text;
        c->at = each->at;
        if (is_among(c, name, graphics))
            wf_wg_refuse(c, "@%s is not supported: only compute shaders are", name);
        else if (!is_among(c, name, allowed))
            wf_wg_fail(c, "@%s is not an attribute that can be here", name);
        else if (wf_wg_attribute(node, name) != each)
            wf_wg_fail(c, "@%s is given twice", name);
    }
    c->at = node->at;
}

/* Uniformity is not analyzed, so there is no diagnostic to control. */
static void skip_diagnostic(wf_wg_compiler *c) {
    wf_wg_expect(c, '(');
    c->at = wf_wg_peek(c)->at;
    const char *severity = wf_wg_parse_name(c)->text;
    if (!is_among(c, severity, " error warning info off "))
        wf_wg_fail(c, "%s is not a diagnostic's severity", severity);
    wf_wg_expect(c, ',');
    wf_wg_parse_name(c);
    if (wf_wg_accept(c, '.'))
        wf_wg_parse_name(c);
    wf_wg_accept(c, ',');
    wf_wg_expect(c, ')');
}

static wf_wg_node *parse_attributes(wf_wg_compiler *c) {
    wf_wg_node *first = NULL, **link = &first;
    while (wf_wg_accept(c, '@')) {
        if (wf_wg_accept(c, WF_WG_DIAGNOSTIC)) {
            skip_diagnostic(c);
            continue;
        }
        wf_wg_node *attribute = *link = wf_wg_new_node(c, '@');
        link = &attribute->next;
        attribute->name = wf_wg_parse_name(c);
        wf_wg_global *declaring = c->declaring;
        if (strcmp(attribute->name->text, "builtin") == 0)
            c->declaring = NULL; /* its argument names no declaration */
        if (wf_wg_accept(c, '('))
            attribute->list = wf_wg_parse_list(c, ')');
        c->declaring = declaring;
    }
    return first;
}

/* A node for the keyword that comes next. */
static wf_wg_node *take_keyword(wf_wg_compiler *c) {
    wf_wg_node *node = wf_wg_new_node(c, wf_wg_peek(c)->kind);
    c->next_token++;
    return node;
}

/* var, let, const or override. */
static wf_wg_node *parse_variable(wf_wg_compiler *c) {
    wf_wg_node *node = take_keyword(c);
    if (node->kind == WF_WG_VAR && wf_wg_accept(c, WF_WG_TEMPLATE_OPEN))
        node->list = wf_wg_parse_list(c, WF_WG_TEMPLATE_CLOSE);
    node->at = wf_wg_peek(c)->at;
    node->name = wf_wg_parse_name(c);
    if (wf_wg_accept(c, ':'))
        node->type = wf_wg_parse_type(c);
    if (wf_wg_accept(c, '='))
        node->value = wf_wg_parse_expression(c);
    else if (node->kind == WF_WG_LET || node->kind == WF_WG_CONST || !node->type)
        wf_wg_expect(c, '=');
    return node;
}

/* What the head of a `for` can hold: a declaration, an assignment or a call. */
static wf_wg_node *parse_simple(wf_wg_compiler *c) {
    const int first = wf_wg_peek(c)->kind;
    if (first == WF_WG_VAR || first == WF_WG_LET || first == WF_WG_CONST)
        return parse_variable(c);
    if (first != WF_WG_IDENTIFIER && first != '_' && first != '(' && first != '*' && first != '&')
        wf_wg_unexpected(c, "a statement");
    wf_wg_node *target = wf_wg_accept(c, '_') ? NULL : wf_wg_parse_unary(c);
    if (target && target->kind == WF_WG_CALL)
        return target;
    const int kind = wf_wg_peek(c)->kind;
    wf_wg_node *node = wf_wg_new_node(c, '=');
    node->target = target;
    const bool decrements = kind == '-' && c->source[node->at + 1] == '-';
    if (target && (kind == WF_WG_INCREMENT || decrements)) {
        c->next_token++;
        if (decrements)
            wf_wg_expect(c, '-');
        node->op = kind == WF_WG_INCREMENT ? '+' : '-';
        return node;
    }
    if (target && kind >= WF_WG_COMPOUND)
        node->op = kind - WF_WG_COMPOUND;
    wf_wg_expect(c, node->op ? kind : '=');
    node->value = wf_wg_parse_expression(c);
    return node;
}

static void open_brace(wf_wg_compiler *c) {
    wf_wg_node holder = {.attributes = parse_attributes(c)};
    wf_wg_allow_attributes(c, &holder, "");
    wf_wg_expect(c, '{');
}

/* With `continuing`, this is the body of a `loop`, which may end in such a block. */
static wf_wg_node *parse_block(wf_wg_compiler *c, wf_wg_node **continuing) {
    wf_wg_node *block = wf_wg_new_node(c, WF_WG_BLOCK), **link = &block->list;
    open_brace(c);
    wf_wg_descend(c);
    while (!c->status && wf_wg_peek(c)->kind != '}' && wf_wg_peek(c)->kind != WF_WG_END) {
        if (continuing && wf_wg_accept(c, WF_WG_CONTINUING)) {
            *continuing = parse_block(c, NULL);
            break;
        }
        if (!wf_wg_accept(c, ';')) {
            *link = parse_statement(c);
            link = &(*link)->next;
        }
    }
    c->depth--;
    wf_wg_expect(c, '}');
    return block;
}

static void parse_if(wf_wg_compiler *c, wf_wg_node *node) {
    const int outer = c->else_ifs;
    bool has_condition = true;
    for (wf_wg_node **link = &node->list; !c->status; link = &(*link)->next) {
        wf_wg_node *clause = *link = wf_wg_new_node(c, WF_WG_CASE);
        clause->value = has_condition ? wf_wg_parse_expression(c) : NULL;
        clause->body = parse_block(c, NULL);
        if (!has_condition || !wf_wg_accept(c, WF_WG_ELSE))
            break;
        c->at = wf_wg_peek(c)->at;
        has_condition = wf_wg_accept(c, WF_WG_IF);
        if (has_condition && ++c->else_ifs > WF_WG_MAX_ELSE_IFS)
            wf_wg_past_limit(c, "clauses of else if", WF_WG_MAX_ELSE_IFS);
    }
    c->else_ifs = outer;
}

static wf_wg_node *parse_selectors(wf_wg_compiler *c) {
    if (wf_wg_peek(c)->kind == WF_WG_DEFAULT)
        return take_keyword(c);
    wf_wg_expect(c, WF_WG_CASE);
    wf_wg_node *first = NULL, **link = &first;
    do {
        *link = wf_wg_peek(c)->kind == WF_WG_DEFAULT ? take_keyword(c) : wf_wg_parse_expression(c);
        link = &(*link)->next;
    } while (wf_wg_accept(c, ',') && wf_wg_peek(c)->kind != ':' && wf_wg_peek(c)->kind != '{');
    return first;
}

static void parse_switch(wf_wg_compiler *c, wf_wg_node *node) {
    node->value = wf_wg_parse_expression(c);
    open_brace(c);
    for (wf_wg_node **link = &node->list; !c->status && !wf_wg_accept(c, '}');
         link = &(*link)->next) {
        wf_wg_node *clause = *link = wf_wg_new_node(c, WF_WG_CASE);
        clause->list = parse_selectors(c);
        wf_wg_accept(c, ':');
        clause->body = parse_block(c, NULL);
    }
}

static void parse_for(wf_wg_compiler *c, wf_wg_node *node) {
    wf_wg_expect(c, '(');
    if (wf_wg_peek(c)->kind != ';')
        node->target = parse_simple(c);
    wf_wg_expect(c, ';');
    if (wf_wg_peek(c)->kind != ';')
        node->value = wf_wg_parse_expression(c);
    wf_wg_expect(c, ';');
    const int next = wf_wg_peek(c)->kind;
    if (next == WF_WG_VAR || next == WF_WG_LET || next == WF_WG_CONST)
        wf_wg_unexpected(c, "an assignment or a call");
    if (next != ')')
        node->continuing = parse_simple(c);
    wf_wg_expect(c, ')');
    node->body = parse_block(c, NULL);
}

/* A statement that ends in a block, or NULL if the next is not one. */
static wf_wg_node *parse_compound(wf_wg_compiler *c) {
    const int kind = wf_wg_peek(c)->kind;
    if (kind == '{')
        return parse_block(c, NULL);
    if (kind != WF_WG_IF && kind != WF_WG_SWITCH && kind != WF_WG_FOR && kind != WF_WG_WHILE &&
        kind != WF_WG_LOOP)
        return NULL;
    wf_wg_node *node = take_keyword(c);
    if (kind == WF_WG_IF) {
        parse_if(c, node);
    } else if (kind == WF_WG_SWITCH) {
        parse_switch(c, node);
    } else if (kind == WF_WG_FOR) {
        parse_for(c, node);
    } else {
        node->value = kind == WF_WG_WHILE ? wf_wg_parse_expression(c) : NULL;
        node->body = parse_block(c, kind == WF_WG_LOOP ? &node->continuing : NULL);
    }
    return node;
}

static wf_wg_node *parse_statement(wf_wg_compiler *c) {
    wf_wg_node *attributes = parse_attributes(c), *node = parse_compound(c);
    if (!node) {
        const int kind = wf_wg_peek(c)->kind;
        const bool has_keyword = kind == WF_WG_RETURN || kind == WF_WG_BREAK ||
                                 kind == WF_WG_CONTINUE || kind == WF_WG_DISCARD ||
                                 kind == WF_WG_CONST_ASSERT;
        node = has_keyword ? take_keyword(c) : parse_simple(c);
        if (kind == WF_WG_BREAK && wf_wg_accept(c, WF_WG_IF))
            node->kind = WF_WG_BREAK_IF;
        if (node->kind == WF_WG_BREAK_IF || kind == WF_WG_CONST_ASSERT ||
            (kind == WF_WG_RETURN && wf_wg_peek(c)->kind != ';'))
            node->value = wf_wg_parse_expression(c);
        wf_wg_expect(c, ';');
    }
    node->attributes = attributes;
    return node;
}

/* The members of a struct or the parameters of a function. */
static wf_wg_node *parse_typed_names(wf_wg_compiler *c, int opener, int closer) {
    wf_wg_node *first = NULL;
    wf_wg_expect(c, opener);
    for (wf_wg_node **link = &first; !c->status && wf_wg_peek(c)->kind != closer;
         link = &(*link)->next) {
        wf_wg_node *attributes = parse_attributes(c), *node = *link = wf_wg_new_node(c, WF_WG_LET);
        node->attributes = attributes;
        node->name = wf_wg_parse_name(c);
        wf_wg_expect(c, ':');
        node->type = wf_wg_parse_type(c);
        if (!wf_wg_accept(c, ','))
            break;
    }
    wf_wg_expect(c, closer);
    return first;
}

static void parse_function(wf_wg_compiler *c, wf_wg_node *node) {
    c->declaring = NULL; /* every other declaration is resolved before the functions are */
    node->list = parse_typed_names(c, '(', ')');
    if (wf_wg_accept(c, WF_WG_ARROW)) {
        wf_wg_node *attributes = parse_attributes(c);
        node->type = wf_wg_parse_type(c);
        node->type->attributes = attributes;
    }
    node->body = parse_block(c, NULL);
}

static wf_wg_node *parse_declaration(wf_wg_compiler *c) {
    const int kind = wf_wg_peek(c)->kind;
    wf_wg_node *node = &c->spare_node;
    if (kind == WF_WG_VAR || kind == WF_WG_CONST || kind == WF_WG_OVERRIDE) {
        node = parse_variable(c);
    } else if (kind == WF_WG_CONST_ASSERT) {
        node = take_keyword(c);
        node->value = wf_wg_parse_expression(c);
    } else if (kind == WF_WG_FN || kind == WF_WG_STRUCT_KEYWORD || kind == WF_WG_ALIAS) {
        node = take_keyword(c);
        node->at = wf_wg_peek(c)->at;
        node->name = wf_wg_parse_name(c);
    } else {
        wf_wg_unexpected(c, "a declaration");
    }
    if (kind == WF_WG_ALIAS) {
        wf_wg_expect(c, '=');
        node->type = wf_wg_parse_type(c);
    }
    if (kind == WF_WG_FN)
        parse_function(c, node);
    else if (kind == WF_WG_STRUCT_KEYWORD)
        node->list = parse_typed_names(c, '{', '}');
    else
        wf_wg_expect(c, ';');
    return node;
}

static void require_language_feature(wf_wg_compiler *c, const char *name) {
    if (!is_among(c, name,
                  " packed_4x8_integer_dot_product unrestricted_pointer_parameters"
                  " pointer_composite_access uniform_buffer_standard_layout subgroup_id "))
        wf_wg_refuse(c, "the language feature %s is not supported", name);
}

static void parse_directives(wf_wg_compiler *c) {
    for (;;) {
        const int kind = wf_wg_peek(c)->kind;
        if (wf_wg_accept(c, WF_WG_DIAGNOSTIC)) {
            skip_diagnostic(c);
        } else if (wf_wg_accept(c, WF_WG_ENABLE) || wf_wg_accept(c, WF_WG_REQUIRES)) {
            do {
                c->at = wf_wg_peek(c)->at;
                (kind == WF_WG_ENABLE ? wf_wg_enable
                                      : require_language_feature)(c, wf_wg_parse_name(c)->text);
            } while (wf_wg_accept(c, ',') && wf_wg_peek(c)->kind != ';');
        } else {
            return;
        }
        wf_wg_expect(c, ';');
    }
}

void wf_wg_parse(wf_wg_compiler *c) {
    parse_directives(c);
    while (wf_wg_peek(c)->kind != WF_WG_END) {
        if (wf_wg_accept(c, ';'))
            continue;
        wf_wg_global *global = c->declaring = WF_WG_NEW(c, wf_wg_global, 1);
        wf_wg_node *attributes = parse_attributes(c), *node = parse_declaration(c);
        if (!global || c->status || !WF_WG_PUSH(c, &c->globals, global))
            return;
        node->attributes = attributes;
        global->node = node;
        c->at = node->at;
        if (node->name && node->name->global)
            wf_wg_fail(c, "%s is declared twice", node->name->text);
        else if (node->name)
            node->name->global = global;
    }
}

/* Taking tokens, and parsing expressions. A type is parsed as an expression too. */
#include "wgsl/compiler.h"

const wf_wg_token *wf_wg_peek(const wf_wg_compiler *c) {
    return &c->tokens.items[c->status ? c->tokens.count - 1 : c->next_token];
}

bool wf_wg_accept(wf_wg_compiler *c, int kind) {
    const bool found = wf_wg_peek(c)->kind == kind;
    c->next_token += found;
    return found;
}

void wf_wg_unexpected(wf_wg_compiler *c, const char *expected) {
    const wf_wg_token *token = wf_wg_peek(c);
    c->at = token->at;
    if (token->kind == WF_WG_END)
        wf_wg_fail(c, "expected %s, but the source ends", expected);
    else
        wf_wg_fail(c, "expected %s, but found \"%.*s\"", expected, (int)token->length,
                   c->source + token->at);
}

void wf_wg_expect(wf_wg_compiler *c, int kind) {
    if (!wf_wg_accept(c, kind) && !c->status)
        wf_wg_unexpected(c, wf_format(&c->arena, "\"%s\"", wf_wg_spelling(c, kind)));
}

wf_wg_node *wf_wg_new_node(wf_wg_compiler *c, int kind) {
    wf_wg_node *node = WF_WG_NEW(c, wf_wg_node, 1);
    if (!node)
        return &c->spare_node;
    node->kind = kind;
    node->token = wf_wg_peek(c);
    node->at = node->token->at;
    return node;
}

bool wf_wg_descend(wf_wg_compiler *c) {
    if (++c->depth > WF_WG_MAX_NESTING) {
        c->at = wf_wg_peek(c)->at;
        wf_wg_past_limit(c, "levels of nesting", WF_WG_MAX_NESTING);
    }
    return !c->status;
}

wf_wg_name *wf_wg_parse_name(wf_wg_compiler *c) {
    const wf_wg_token *token = wf_wg_peek(c);
    if (wf_wg_accept(c, WF_WG_IDENTIFIER))
        return token->name;
    wf_wg_unexpected(c, "a name");
    return &c->spare_name;
}

wf_wg_node *wf_wg_parse_list(wf_wg_compiler *c, int closer) {
    wf_wg_node *first = NULL;
    for (wf_wg_node **link = &first; !c->status && wf_wg_peek(c)->kind != closer;
         link = &(*link)->next) {
        *link = wf_wg_parse_expression(c);
        if (!wf_wg_accept(c, ','))
            break;
    }
    wf_wg_expect(c, closer);
    return first;
}

wf_wg_node *wf_wg_parse_type(wf_wg_compiler *c) {
    wf_wg_node *node = wf_wg_new_node(c, WF_WG_IDENTIFIER);
    node->name = wf_wg_parse_name(c);
    if (c->declaring)
        WF_WG_PUSH(c, &c->declaring->needs, node);
    if (wf_wg_accept(c, WF_WG_TEMPLATE_OPEN)) {
        if (wf_wg_peek(c)->kind == WF_WG_TEMPLATE_CLOSE)
            wf_wg_unexpected(c, "a template's argument");
        node->list = wf_wg_parse_list(c, WF_WG_TEMPLATE_CLOSE);
    }
    return node;
}

static wf_wg_node *parse_primary(wf_wg_compiler *c) {
    const int kind = wf_wg_peek(c)->kind;
    if (kind == WF_WG_IDENTIFIER) {
        wf_wg_node *name = wf_wg_parse_type(c);
        if (!wf_wg_accept(c, '('))
            return name;
        wf_wg_node *call = wf_wg_new_node(c, WF_WG_CALL);
        call->at = name->at;
        call->target = name;
        call->list = wf_wg_parse_list(c, ')');
        return call;
    }
    if (wf_wg_accept(c, '(')) {
        wf_wg_node *inner = wf_wg_parse_expression(c);
        wf_wg_expect(c, ')');
        return inner;
    }
    wf_wg_node *literal = wf_wg_new_node(c, kind);
    if (!wf_wg_accept(c, WF_WG_NUMBER) && !wf_wg_accept(c, WF_WG_TRUE) &&
        !wf_wg_accept(c, WF_WG_FALSE))
        wf_wg_unexpected(c, "an expression");
    return literal;
}

static wf_wg_node *parse_accesses(wf_wg_compiler *c, wf_wg_node *node) {
    for (int kind; ((kind = wf_wg_peek(c)->kind) == '[' || kind == '.') && wf_wg_descend(c);) {
        wf_wg_node *access = wf_wg_new_node(c, kind);
        c->next_token++;
        access->target = node;
        if (kind == '.') {
            access->name = wf_wg_parse_name(c);
        } else {
            access->value = wf_wg_parse_expression(c);
            wf_wg_expect(c, ']');
        }
        node = access;
    }
    return node;
}

wf_wg_node *wf_wg_parse_unary(wf_wg_compiler *c) {
    const int depth = c->depth, kind = wf_wg_peek(c)->kind;
    wf_wg_node *node;
    if (!wf_wg_descend(c)) {
        node = &c->spare_node;
    } else if (kind == '-' || kind == '!' || kind == '~' || kind == '*' || kind == '&') {
        node = wf_wg_new_node(c, WF_WG_UNARY);
        c->next_token++;
        node->op = kind;
        node->value = wf_wg_parse_unary(c);
    } else {
        node = parse_accesses(c, parse_primary(c));
    }
    c->depth = depth;
    return node;
}

/* WGSL wants brackets between some of these. Like wgpu, this takes C's order without them. */
static int precedence(int kind) {
    static const signed char levels[WF_WG_ALIAS] = {[WF_WG_OR_OR] = 1,
                                                    [WF_WG_AND_AND] = 2,
                                                    ['|'] = 3,
                                                    ['^'] = 4,
                                                    ['&'] = 5,
                                                    [WF_WG_EQUAL] = 6,
                                                    [WF_WG_NOT_EQUAL] = 6,
                                                    ['<'] = 7,
                                                    ['>'] = 7,
                                                    [WF_WG_AT_MOST] = 7,
                                                    [WF_WG_AT_LEAST] = 7,
                                                    [WF_WG_SHIFT_LEFT] = 8,
                                                    [WF_WG_SHIFT_RIGHT] = 8,
                                                    ['+'] = 9,
                                                    ['-'] = 9,
                                                    ['*'] = 10,
                                                    ['/'] = 10,
                                                    ['%'] = 10};
    return kind < WF_WG_ALIAS ? levels[kind] : 0;
}

/* A sum of any length is one node with a list, so it does not count as nesting. */
static wf_wg_node *parse_chain(wf_wg_compiler *c, int above) {
    wf_wg_node *first = wf_wg_parse_unary(c);
    if (precedence(wf_wg_peek(c)->kind) <= above)
        return first;
    wf_wg_node *chain = wf_wg_new_node(c, WF_WG_CHAIN), **link = &chain->list;
    chain->at = first->at;
    chain->value = first;
    wf_wg_descend(c);
    for (int op; precedence(op = wf_wg_peek(c)->kind) > above; link = &(*link)->next) {
        wf_wg_node *step = *link = wf_wg_new_node(c, op);
        c->next_token++;
        step->op = op;
        step->value = parse_chain(c, precedence(op));
    }
    c->depth--;
    return chain;
}

wf_wg_node *wf_wg_parse_expression(wf_wg_compiler *c) {
    return parse_chain(c, 0);
}

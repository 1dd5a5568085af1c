/* Jinja's expressions, from the operators that bind most tightly to those that bind least. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/template/syntax.h"

enum {
    MOST_DEPTH = 64
};

/* ---- Lexemes ---- */

void wf_parse_fail(wf_parser *parser, const char *format, ...) {
    char reason[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (parser->status == WEFT_OK)
        parser->status = wf_fail(WEFT_ERROR_FORMAT, "line %d of the chat template: %s",
                                 parser->at->line, reason);
    parser->at = parser->end;
}

wf_syntax *wf_parse_node(wf_parser *parser, wf_syntax_kind kind, wf_syntax *a, wf_syntax *b) {
    wf_syntax *node = WF_NEW(parser->arena, wf_syntax, 1);
    if (!node) {
        parser->status = wf_fail_memory();
        parser->at = parser->end;
        node = &parser->spare;
    }
    *node = (wf_syntax){kind, parser->at->line, "", .a = a, .b = b};
    return node;
}

bool wf_parse_descend(wf_parser *parser) {
    if (++parser->depth > MOST_DEPTH)
        wf_parse_fail(parser, "it is nested deeper than the limit of %d", MOST_DEPTH);
    return parser->status == WEFT_OK;
}

bool wf_parse_sees(const wf_parser *parser, const char *spelling) {
    return strcmp(parser->at->spelling, spelling) == 0;
}

bool wf_parse_takes(wf_parser *parser, const char *spelling) {
    bool seen = wf_parse_sees(parser, spelling);
    parser->at += seen;
    return seen;
}

static void fail_expecting(wf_parser *parser, const char *quote, const char *wanted) {
    const wf_lexeme *found = parser->at;
    if (found->spelling[0])
        wf_parse_fail(parser, "expected %s%s%s, not \"%s\"", quote, wanted, quote, found->spelling);
    else
        wf_parse_fail(parser, "expected %s%s%s, not %s", quote, wanted, quote,
                      found == parser->end ? "the end" : "a literal");
}

void wf_parse_expect(wf_parser *parser, const char *spelling) {
    if (!wf_parse_takes(parser, spelling))
        fail_expecting(parser, "\"", spelling);
}

const char *wf_parse_name(wf_parser *parser) {
    if (parser->at->kind == WF_LEXEME_NAME)
        return parser->at++->spelling;
    fail_expecting(parser, "", "a name");
    return "";
}

/* Whether a list in brackets has another item. It may end with a comma. */
static bool goes_on(wf_parser *parser, bool first, const char *closing) {
    if (!first && !wf_parse_sees(parser, closing))
        wf_parse_expect(parser, ",");
    return !wf_parse_takes(parser, closing) && parser->status == WEFT_OK;
}

/* ---- Operands ---- */

static wf_syntax *literal(wf_parser *parser, wf_value value) {
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_LITERAL, NULL, NULL);
    node->value = value;
    return node;
}

static bool sees_string(const wf_parser *parser) {
    return parser->at->kind == WF_LEXEME_LITERAL && parser->at->value.kind == WF_VALUE_STRING;
}

/* Strings side by side are one. */
static wf_syntax *parse_strings(wf_parser *parser) {
    wf_text text = {0};
    for (; sees_string(parser); parser->at++)
        wf_text_append(&text, parser->at->value.string.bytes, parser->at->value.string.size);
    wf_string joined = {wf_arena_copy(parser->arena, wf_text_string(&text), text.length + 1),
                        text.length};
    parser->arena->failed |= text.failed;
    wf_text_free(&text);
    return literal(parser, wf_string_value(joined));
}

static wf_syntax *parse_name(wf_parser *parser) {
    if (wf_parse_takes(parser, "true") || wf_parse_takes(parser, "True"))
        return literal(parser, wf_bool_value(true));
    if (wf_parse_takes(parser, "false") || wf_parse_takes(parser, "False"))
        return literal(parser, wf_bool_value(false));
    if (wf_parse_takes(parser, "none") || wf_parse_takes(parser, "None"))
        return literal(parser, WF_NONE);
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_NAME, NULL, NULL);
    node->name = wf_parse_name(parser);
    return node;
}

static wf_syntax *parse_container(wf_parser *parser, wf_syntax_kind kind, const char *closing) {
    wf_syntax *node = wf_parse_node(parser, kind, NULL, NULL);
    for (wf_syntax **link = &node->a; goes_on(parser, link == &node->a, closing);
         link = &(*link)->next) {
        *link = wf_parse_expression(parser);
        if (kind == WF_SYNTAX_DICT) {
            wf_parse_expect(parser, ":");
            link = &(*link)->next;
            *link = wf_parse_expression(parser);
        }
    }
    return node;
}

static wf_syntax *parse_primary(wf_parser *parser) {
    if (sees_string(parser))
        return parse_strings(parser);
    if (parser->at->kind == WF_LEXEME_LITERAL)
        return literal(parser, parser->at++->value);
    if (parser->at->kind == WF_LEXEME_NAME)
        return parse_name(parser);
    if (wf_parse_takes(parser, "["))
        return parse_container(parser, WF_SYNTAX_LIST, "]");
    if (wf_parse_takes(parser, "{"))
        return parse_container(parser, WF_SYNTAX_DICT, "}");
    if (!wf_parse_takes(parser, "("))
        fail_expecting(parser, "", "a value");
    if (parser->status != WEFT_OK || wf_parse_takes(parser, ")"))
        return wf_parse_node(parser, WF_SYNTAX_TUPLE, NULL, NULL);
    wf_syntax *inner = wf_parse_tuple(parser, true);
    wf_parse_expect(parser, ")");
    return inner;
}

/* After the opening bracket. */
static wf_syntax *parse_arguments(wf_parser *parser) {
    wf_syntax *first = NULL;
    int count = 0;
    for (wf_syntax **link = &first; goes_on(parser, !first, ")"); link = &(*link)->next) {
        const char *label = NULL;
        if (parser->at->kind == WF_LEXEME_NAME && strcmp(parser->at[1].spelling, "=") == 0) {
            label = wf_parse_name(parser);
            parser->at++;
        }
        *link = wf_parse_expression(parser);
        (*link)->label = label;
        if (++count > WF_MOST_ARGUMENTS)
            wf_parse_fail(parser, "a call has more than %d arguments", WF_MOST_ARGUMENTS);
    }
    return first;
}

static wf_syntax *parse_bound(wf_parser *parser) {
    bool missing = wf_parse_sees(parser, ":") || wf_parse_sees(parser, "]");
    return missing ? literal(parser, WF_NONE) : wf_parse_expression(parser);
}

/* After the opening bracket. */
static wf_syntax *parse_subscript(wf_parser *parser, wf_syntax *whole) {
    wf_syntax *first =
        wf_parse_sees(parser, ":") ? parse_bound(parser) : wf_parse_expression(parser);
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_ITEM, whole, first);
    if (wf_parse_takes(parser, ":")) {
        node->kind = WF_SYNTAX_SLICE;
        wf_syntax *second = first->next = parse_bound(parser);
        second->next = wf_parse_takes(parser, ":") ? parse_bound(parser) : literal(parser, WF_NONE);
    }
    wf_parse_expect(parser, "]");
    return node;
}

static wf_syntax *parse_postfix(wf_parser *parser) {
    for (wf_syntax *node = parse_primary(parser);;) {
        if (wf_parse_takes(parser, "(")) {
            node = wf_parse_node(parser, WF_SYNTAX_CALL, node, parse_arguments(parser));
        } else if (wf_parse_takes(parser, "[")) {
            node = parse_subscript(parser, node);
        } else if (!wf_parse_takes(parser, ".")) {
            return node;
        } else if (parser->at->value.kind == WF_VALUE_INTEGER) {
            node = wf_parse_node(parser, WF_SYNTAX_ITEM, node, parse_primary(parser));
        } else {
            node = wf_parse_node(parser, WF_SYNTAX_ATTRIBUTE, node, NULL);
            node->name = wf_parse_name(parser);
        }
    }
}

wf_syntax *wf_parse_filter(wf_parser *parser, wf_syntax *filtered) {
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_FILTER, filtered, NULL);
    node->name = wf_parse_name(parser);
    node->b = wf_parse_takes(parser, "(") ? parse_arguments(parser) : NULL;
    return node;
}

/* After "is". One argument needs no brackets. */
static wf_syntax *parse_test(wf_parser *parser, wf_syntax *tested) {
    bool negated = wf_parse_takes(parser, "not");
    wf_syntax *node = wf_parse_filter(parser, tested);
    node->kind = WF_SYNTAX_TEST;
    bool named = parser->at->kind == WF_LEXEME_NAME && !wf_parse_sees(parser, "else") &&
                 !wf_parse_sees(parser, "or") && !wf_parse_sees(parser, "and");
    if (parser->status == WEFT_OK && parser->at[-1].kind == WF_LEXEME_NAME &&
        (named || parser->at->kind == WF_LEXEME_LITERAL || wf_parse_sees(parser, "[") ||
         wf_parse_sees(parser, "{")))
        node->b = parse_postfix(parser);
    return negated ? wf_parse_node(parser, WF_SYNTAX_NOT, node, NULL) : node;
}

/* ---- Operators ---- */

static wf_syntax *operation(wf_parser *parser, const char *name, wf_syntax *a, wf_syntax *b) {
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_OPERATOR, a, b);
    node->name = name;
    return node;
}

static wf_syntax *parse_signed(wf_parser *parser) {
    if (!wf_parse_sees(parser, "-") && !wf_parse_sees(parser, "+"))
        return parse_postfix(parser);
    const char *sign = parser->at++->spelling;
    wf_syntax *operand = wf_parse_descend(parser) ? parse_signed(parser) : NULL;
    parser->depth--;
    return operation(parser, sign, literal(parser, wf_integer_value(0)), operand);
}

static wf_syntax *parse_filtered(wf_parser *parser) {
    for (wf_syntax *node = parse_signed(parser);;) {
        if (wf_parse_takes(parser, "|"))
            node = wf_parse_filter(parser, node);
        else if (wf_parse_takes(parser, "is"))
            node = parse_test(parser, node);
        else
            return node;
    }
}

/* Steps over one of the symbols, whose list ends with NULL, and gives it. */
static const char *take_one_of(wf_parser *parser, const char *const *symbols) {
    while (*symbols && !wf_parse_takes(parser, *symbols))
        symbols++;
    return *symbols;
}

static wf_syntax *parse_arithmetic(wf_parser *parser, size_t level) {
    static const char *const levels[][5] = {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}};
    if (level == WF_COUNT(levels))
        return parse_filtered(parser);
    wf_syntax *node = parse_arithmetic(parser, level + 1);
    for (const char *symbol; (symbol = take_one_of(parser, levels[level]));)
        node = operation(parser, symbol, node, parse_arithmetic(parser, level + 1));
    return node;
}

static const char *take_comparison(wf_parser *parser) {
    static const char *const symbols[] = {"==", "!=", "<", "<=", ">", ">=", "in", NULL};
    if (!wf_parse_sees(parser, "not") || strcmp(parser->at[1].spelling, "in") != 0)
        return take_one_of(parser, symbols);
    parser->at += 2;
    return "not in";
}

static wf_syntax *parse_comparison(wf_parser *parser) {
    wf_syntax *left = parse_arithmetic(parser, 0), *first = NULL, **link = &first;
    for (const char *symbol; (symbol = take_comparison(parser)); link = &(*link)->next) {
        *link = parse_arithmetic(parser, 0);
        (*link)->label = symbol;
    }
    return first ? wf_parse_node(parser, WF_SYNTAX_COMPARE, left, first) : left;
}

static wf_syntax *parse_not(wf_parser *parser) {
    if (!wf_parse_takes(parser, "not"))
        return parse_comparison(parser);
    wf_syntax *operand = wf_parse_descend(parser) ? parse_not(parser) : NULL;
    parser->depth--;
    return wf_parse_node(parser, WF_SYNTAX_NOT, operand, NULL);
}

static wf_syntax *parse_and(wf_parser *parser) {
    wf_syntax *node = parse_not(parser);
    while (wf_parse_takes(parser, "and"))
        node = wf_parse_node(parser, WF_SYNTAX_AND, node, parse_not(parser));
    return node;
}

static wf_syntax *parse_or(wf_parser *parser) {
    wf_syntax *node = parse_and(parser);
    while (wf_parse_takes(parser, "or"))
        node = wf_parse_node(parser, WF_SYNTAX_OR, node, parse_and(parser));
    return node;
}

wf_syntax *wf_parse_expression(wf_parser *parser) {
    wf_syntax *node = wf_parse_descend(parser) ? parse_or(parser) : literal(parser, WF_NONE);
    while (wf_parse_takes(parser, "if")) {
        node = wf_parse_node(parser, WF_SYNTAX_CHOICE, parse_or(parser), node);
        node->c = wf_parse_takes(parser, "else") ? wf_parse_expression(parser)
                                                 : literal(parser, WF_UNDEFINED);
    }
    parser->depth--;
    return node;
}

wf_syntax *wf_parse_tuple(wf_parser *parser, bool with_choice) {
    wf_syntax *(*parse_item)(wf_parser *) = with_choice ? wf_parse_expression : parse_or;
    wf_syntax *first = parse_item(parser);
    if (!wf_parse_sees(parser, ","))
        return first;
    for (wf_syntax *last = first; wf_parse_takes(parser, ","); last = last->next) {
        if (wf_parse_sees(parser, ")") || wf_parse_sees(parser, "%}") ||
            wf_parse_sees(parser, "}}"))
            break;
        last->next = parse_item(parser);
    }
    return wf_parse_node(parser, WF_SYNTAX_TUPLE, first, NULL);
}

/* Jinja's statements. */
#include <string.h>

#include "base/size.h"
#include "tokenizer/template/syntax.h"
#include "tokenizer/template/template.h"

static wf_syntax *parse_statements(wf_parser *parser);

/* From the end of one tag to the word of the tag that ends the body. */
static wf_syntax *parse_body(wf_parser *parser) {
    wf_parse_takes(parser, ":");
    wf_parse_expect(parser, "%}");
    wf_syntax *body = wf_parse_descend(parser) ? parse_statements(parser) : NULL;
    parser->depth--;
    wf_parse_takes(parser, "{%");
    return body;
}

/* A body that no `break` can leave. */
static wf_syntax *parse_closed_body(wf_parser *parser, const char *ending) {
    int loops = parser->loops;
    parser->loops = 0;
    wf_syntax *body = parse_body(parser);
    parser->loops = loops;
    wf_parse_expect(parser, ending);
    return body;
}

static wf_syntax *named(wf_parser *parser, wf_syntax_kind kind, wf_syntax *a) {
    wf_syntax *node = wf_parse_node(parser, kind, a, NULL);
    node->name = wf_parse_name(parser);
    return node;
}

/* What is assigned to: a name, a namespace's attribute, or a tuple of those. */
static wf_syntax *parse_target(wf_parser *parser) {
    wf_syntax *first = NULL, **link = &first;
    do {
        if (wf_parse_takes(parser, "(")) {
            *link = wf_parse_descend(parser) ? parse_target(parser) : &parser->spare;
            parser->depth--;
            wf_parse_expect(parser, ")");
        } else {
            *link = named(parser, WF_SYNTAX_NAME, NULL);
            if (wf_parse_takes(parser, "."))
                *link = named(parser, WF_SYNTAX_ATTRIBUTE, *link);
        }
        link = &(*link)->next;
    } while (wf_parse_takes(parser, ","));
    return first->next ? wf_parse_node(parser, WF_SYNTAX_TUPLE, first, NULL) : first;
}

static wf_syntax *parse_if(wf_parser *parser) {
    wf_syntax *first = NULL, **link = &first;
    do {
        wf_syntax *branch = *link =
            wf_parse_node(parser, WF_SYNTAX_IF, wf_parse_tuple(parser, false), NULL);
        branch->b = parse_body(parser);
        link = &branch->c;
    } while (wf_parse_takes(parser, "elif"));
    if (wf_parse_takes(parser, "else"))
        *link = parse_body(parser);
    wf_parse_expect(parser, "endif");
    return first;
}

static wf_syntax *parse_for(wf_parser *parser) {
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_FOR, parse_target(parser), NULL);
    wf_parse_expect(parser, "in");
    node->b = wf_parse_tuple(parser, false);
    node->c = wf_parse_takes(parser, "if") ? wf_parse_expression(parser) : NULL;
    parser->loops++;
    node->d = parse_body(parser);
    parser->loops--;
    node->e = wf_parse_takes(parser, "else") ? parse_body(parser) : NULL;
    wf_parse_expect(parser, "endfor");
    return node;
}

static wf_syntax *parse_capture(wf_parser *parser, wf_syntax *target, wf_syntax *filters,
                                const char *ending) {
    while (wf_parse_takes(parser, "|"))
        filters = wf_parse_filter(parser, filters);
    wf_syntax *node = wf_parse_node(parser, WF_SYNTAX_CAPTURE, target, NULL);
    node->c = filters;
    node->b = parse_closed_body(parser, ending);
    return node;
}

static wf_syntax *parse_set(wf_parser *parser) {
    wf_syntax *target = parse_target(parser);
    if (!wf_parse_takes(parser, "="))
        return parse_capture(parser, target, NULL, "endset");
    return wf_parse_node(parser, WF_SYNTAX_SET, target, wf_parse_tuple(parser, true));
}

static wf_syntax *parse_filter_block(wf_parser *parser) {
    return parse_capture(parser, NULL, wf_parse_filter(parser, NULL), "endfilter");
}

static wf_syntax *parse_macro(wf_parser *parser) {
    wf_syntax *node = named(parser, WF_SYNTAX_MACRO, NULL);
    wf_parse_expect(parser, "(");
    for (wf_syntax **link = &node->a; parser->status == WEFT_OK && !wf_parse_takes(parser, ")");) {
        if (node->a)
            wf_parse_expect(parser, ",");
        wf_syntax *parameter = *link = named(parser, WF_SYNTAX_NAME, NULL);
        parameter->a = wf_parse_takes(parser, "=") ? wf_parse_expression(parser) : NULL;
        link = &parameter->next;
    }
    node->b = parse_closed_body(parser, "endmacro");
    return node;
}

/* Transformers' mark around a reply, which changes no text. */
static wf_syntax *parse_generation(wf_parser *parser) {
    return wf_parse_node(parser, WF_SYNTAX_SCOPE, parse_closed_body(parser, "endgeneration"), NULL);
}

static wf_syntax *parse_block(wf_parser *parser) {
    static const struct {
        const char *word;
        wf_syntax *(*parse)(wf_parser *);
    } blocks[] = {{"if", parse_if},       {"for", parse_for},
                  {"set", parse_set},     {"filter", parse_filter_block},
                  {"macro", parse_macro}, {"generation", parse_generation}};
    const char *word = wf_parse_name(parser);
    for (size_t i = 0; i < WF_COUNT(blocks); i++)
        if (strcmp(word, blocks[i].word) == 0)
            return blocks[i].parse(parser);
    bool breaks = strcmp(word, "break") == 0;
    if (!breaks && strcmp(word, "continue") != 0)
        wf_parse_fail(parser, "Weft has no tag \"%s\"", word);
    if (parser->loops == 0)
        wf_parse_fail(parser, "\"%s\" is outside a loop", word);
    return wf_parse_node(parser, breaks ? WF_SYNTAX_BREAK : WF_SYNTAX_CONTINUE, NULL, NULL);
}

static bool sees_end_of_body(const wf_parser *parser) {
    if (!wf_parse_sees(parser, "{%"))
        return parser->at == parser->end;
    const char *word = parser->at[1].spelling;
    return strncmp(word, "end", strlen("end")) == 0 || strcmp(word, "else") == 0 ||
           strcmp(word, "elif") == 0;
}

static wf_syntax *parse_statements(wf_parser *parser) {
    wf_syntax *first = NULL;
    for (wf_syntax **link = &first; !sees_end_of_body(parser); link = &(*link)->next) {
        if (wf_parse_takes(parser, "{%")) {
            *link = parse_block(parser);
            wf_parse_expect(parser, "%}");
        } else if (wf_parse_takes(parser, "{{")) {
            *link = wf_parse_node(parser, WF_SYNTAX_PRINT, wf_parse_tuple(parser, true), NULL);
            wf_parse_expect(parser, "}}");
        } else {
            wf_value text = parser->at++->value;
            *link = wf_parse_node(parser, WF_SYNTAX_LITERAL, NULL, NULL);
            (*link)->value = text;
        }
    }
    return first;
}

weft_status wf_template_parse(const char *source, wf_arena *arena, const wf_template **parsed) {
    if (strlen(source) > WF_MIB)
        return wf_fail(WEFT_ERROR_LIMIT, "the chat template is past the limit of 1 MiB");
    wf_arena scratch = {0};
    wf_lexemes lexemes = {0};
    wf_parser parser = {arena, .status = wf_template_lex(source, arena, &scratch, &lexemes)};
    if (parser.status == WEFT_OK) {
        parser.at = lexemes.items;
        parser.end = &lexemes.items[lexemes.count - 1];
        *parsed = wf_parse_node(&parser, WF_SYNTAX_SCOPE, parse_statements(&parser), NULL);
        if (parser.at != parser.end)
            wf_parse_fail(&parser, "\"%s\" has nothing to end", parser.at[1].spelling);
    }
    wf_arena_free(&scratch);
    return arena->failed ? wf_fail_memory() : parser.status;
}

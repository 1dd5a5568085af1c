/* A template's source as tokens, and then as a tree. */
#ifndef WF_TOKENIZER_TEMPLATE_SYNTAX_H
#define WF_TOKENIZER_TEMPLATE_SYNTAX_H

#include "tokenizer/template/value.h"

typedef enum wf_lexeme_kind {
    WF_LEXEME_END, /* of the template */
    WF_LEXEME_TEXT,
    WF_LEXEME_LITERAL,
    WF_LEXEME_NAME,
    WF_LEXEME_SYMBOL /* an operator, a bracket, or the start or end of a tag, such as "{%" */
} wf_lexeme_kind;

typedef struct wf_lexeme {
    wf_lexeme_kind kind;
    int line;
    const char *spelling; /* of a name or a symbol; otherwise "" */
    wf_value value;       /* of a text or a literal */
} wf_lexeme;

typedef WF_LIST(wf_lexeme) wf_lexemes;

/* The list goes into `scratch`, and its strings into `arena`. The last lexeme is the end. */
weft_status wf_template_lex(const char *source, wf_arena *arena, wf_arena *scratch,
                            wf_lexemes *lexemes);

/* Reads a number from the start of a text, as Jinja writes one, and gives its length or 0. */
size_t wf_read_number(const char *text, size_t size, bool may_be_float, wf_value *number);

/* Each kind's comment names the parts that it has. A "list" is linked by `next`. */
typedef enum wf_syntax_kind {
    WF_SYNTAX_LITERAL,   /* value */
    WF_SYNTAX_NAME,      /* name */
    WF_SYNTAX_LIST,      /* a: a list */
    WF_SYNTAX_TUPLE,     /* a: a list */
    WF_SYNTAX_DICT,      /* a: a list of keys and values in turn */
    WF_SYNTAX_ATTRIBUTE, /* a.name */
    WF_SYNTAX_ITEM,      /* a[b] */
    WF_SYNTAX_SLICE,     /* a[b], where b is a list of three bounds */
    WF_SYNTAX_CALL,      /* a(b), where b is a list */
    WF_SYNTAX_FILTER,    /* a | name(b); with no a, it filters a block's text */
    WF_SYNTAX_TEST,      /* a is name(b) */
    WF_SYNTAX_NOT,       /* a */
    WF_SYNTAX_AND,       /* a, b */
    WF_SYNTAX_OR,        /* a, b */
    WF_SYNTAX_OPERATOR,  /* a name b */
    WF_SYNTAX_COMPARE,   /* a, then b: a list of operands, each labelled with its operator */
    WF_SYNTAX_CHOICE,    /* b if a else c */
    /* Statements, whose bodies are lists */
    WF_SYNTAX_PRINT,   /* a */
    WF_SYNTAX_IF,      /* if a: b, else: c */
    WF_SYNTAX_FOR,     /* for a in b if c: d, else: e */
    WF_SYNTAX_SET,     /* a = b */
    WF_SYNTAX_CAPTURE, /* the text of the body b, through the filters c, is set to a, or printed */
    WF_SYNTAX_SCOPE,   /* the body a, with variables of its own */
    WF_SYNTAX_MACRO,   /* name(a): b; each parameter is a name, with its default as its own a */
    WF_SYNTAX_BREAK,
    WF_SYNTAX_CONTINUE
} wf_syntax_kind;

typedef struct wf_syntax {
    wf_syntax_kind kind;
    int line;
    const char *name;
    const char *label; /* of an argument that is given by name */
    wf_value value;
    struct wf_syntax *a, *b, *c, *d, *e, *next;
} wf_syntax;

/* ---- What the parsers of statements and of expressions share ---- */

/* After a failure it stands at the end, so that every loop stops. */
typedef struct wf_parser {
    wf_arena *arena;
    const wf_lexeme *at, *end;
    int depth, loops; /* that it is within */
    weft_status status;
    wf_syntax spare; /* stands in for a node that there is no memory for */
} wf_parser;

void wf_parse_fail(wf_parser *parser, const char *format, ...) WF_PRINTF(2, 3);
wf_syntax *wf_parse_node(wf_parser *parser, wf_syntax_kind kind, wf_syntax *a, wf_syntax *b);

/* Goes one level deeper, or fails. Either way the caller then lowers `depth` again. */
bool wf_parse_descend(wf_parser *parser);

/* Whether the next lexeme is this name or symbol. The second steps over it, and the third must. */
bool wf_parse_sees(const wf_parser *parser, const char *spelling);
bool wf_parse_takes(wf_parser *parser, const char *spelling);
void wf_parse_expect(wf_parser *parser, const char *spelling);
const char *wf_parse_name(wf_parser *parser);

wf_syntax *wf_parse_expression(wf_parser *parser);

/* An expression, or several with commas. `with_choice` allows "x if y" outside brackets. */
wf_syntax *wf_parse_tuple(wf_parser *parser, bool with_choice);

/* A filter after its "|". */
wf_syntax *wf_parse_filter(wf_parser *parser, wf_syntax *filtered);

#endif

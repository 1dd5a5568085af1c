/* A shader as tokens, and then as a tree. */
#ifndef WF_WGSL_SYNTAX_H
#define WF_WGSL_SYNTAX_H

#include "wgsl/types.h"

/* The kind of a token of one character is that character. */
enum {
    WF_WG_END = 0,
    WF_WG_IDENTIFIER = 128,
    WF_WG_NUMBER,
    WF_WG_TEMPLATE_OPEN,
    WF_WG_TEMPLATE_CLOSE,
    WF_WG_ARROW,
    WF_WG_AND_AND,
    WF_WG_OR_OR,
    WF_WG_EQUAL,
    WF_WG_NOT_EQUAL,
    WF_WG_AT_MOST,
    WF_WG_AT_LEAST,
    WF_WG_SHIFT_LEFT,
    WF_WG_SHIFT_RIGHT,
    WF_WG_INCREMENT, /* -- is two tokens, as in a--b */
    /* The keywords */
    WF_WG_ALIAS,
    WF_WG_BREAK,
    WF_WG_CASE,
    WF_WG_CONST,
    WF_WG_CONST_ASSERT,
    WF_WG_CONTINUE,
    WF_WG_CONTINUING,
    WF_WG_DEFAULT,
    WF_WG_DIAGNOSTIC,
    WF_WG_DISCARD,
    WF_WG_ELSE,
    WF_WG_ENABLE,
    WF_WG_FALSE,
    WF_WG_FN,
    WF_WG_FOR,
    WF_WG_IF,
    WF_WG_LET,
    WF_WG_LOOP,
    WF_WG_OVERRIDE,
    WF_WG_REQUIRES,
    WF_WG_RETURN,
    WF_WG_STRUCT_KEYWORD,
    WF_WG_SWITCH,
    WF_WG_TRUE,
    WF_WG_VAR,
    WF_WG_WHILE,
    /* Nodes that start with no token of their own */
    WF_WG_BLOCK,
    WF_WG_BREAK_IF,
    WF_WG_CALL,
    WF_WG_CHAIN,
    WF_WG_UNARY,
    /* Added to an operator, as in += */
    WF_WG_COMPOUND = 256
};

/* There is one for each spelling, so names compare as pointers. */
struct wf_wg_name {
    const char *text;
    int token; /* a keyword, or WF_WG_IDENTIFIER */
    /* What it means now: the first of these that is set. */
    int local; /* one more than its place among the locals */
    struct wf_wg_global *global;
    wf_wg_type *type; /* the last two are predeclared, and found at the first use */
    const struct wf_wg_builtin *builtin;
};

typedef struct wf_wg_token {
    int kind;
    uint32_t at, length; /* in the source */
    wf_wg_kind number_kind;
    union {
        wf_wg_name *name;
        int64_t integer;
        double real;
    };
} wf_wg_token;

/* Lists are linked by `next`. A node's kind says which fields it uses:
 *
 *   number                  token
 *   identifier              name<list>
 *   call                    target(list)
 *   unary                   op value
 *   chain                   value, then for each of list: op value; applied from the left
 *   '['                     target[value]
 *   '.'                     target.name
 *   '@'                     @name(list)
 *   var, let, const, ...    var<list> name: type = value; also a member or a parameter
 *   '='                     target op= value, where a phony assignment has no target
 *   if, switch              value, and a list of clauses with their value or list, and body
 *   loop                    for (target; value; continuing) body
 *   block                   { list }
 *   fn, struct              name(list) -> type body */
typedef struct wf_wg_node {
    int kind, op;
    uint32_t at;
    wf_wg_name *name;
    const wf_wg_token *token;
    struct wf_wg_node *target, *value, *type, *list, *body, *continuing, *attributes, *next;
} wf_wg_node;

/* tokens.c */
wf_wg_name *wf_wg_intern(wf_wg_compiler *c, const char *text, size_t length);
/* Fills c->tokens, the last of which is WF_WG_END. */
void wf_wg_tokenize(wf_wg_compiler *c);
const char *wf_wg_spelling(wf_wg_compiler *c, int kind);

/* numbers.c. Reads the literal that starts at token->at. */
void wf_wg_read_number(wf_wg_compiler *c, wf_wg_token *token);

/* parse_expressions.c. After a failure, the next token is always WF_WG_END. */
const wf_wg_token *wf_wg_peek(const wf_wg_compiler *c);
bool wf_wg_accept(wf_wg_compiler *c, int kind);
void wf_wg_expect(wf_wg_compiler *c, int kind);
void wf_wg_unexpected(wf_wg_compiler *c, const char *expected);
/* A node at the next token. Never NULL. */
wf_wg_node *wf_wg_new_node(wf_wg_compiler *c, int kind);
/* Counts a level of the tree, which the caller takes off c->depth again. False past the limit. */
bool wf_wg_descend(wf_wg_compiler *c);
wf_wg_name *wf_wg_parse_name(wf_wg_compiler *c);
wf_wg_node *wf_wg_parse_list(wf_wg_compiler *c, int closer);
wf_wg_node *wf_wg_parse_type(wf_wg_compiler *c);
wf_wg_node *wf_wg_parse_unary(wf_wg_compiler *c);
wf_wg_node *wf_wg_parse_expression(wf_wg_compiler *c);

/* parse.c. Fills c->globals and c->enabled. */
void wf_wg_parse(wf_wg_compiler *c);
const wf_wg_node *wf_wg_attribute(const wf_wg_node *node, const char *name);
/* Refuses the node's attributes but for those in `allowed`, in which spaces surround each name. */
void wf_wg_allow_attributes(wf_wg_compiler *c, const wf_wg_node *node, const char *allowed);
int wf_wg_list_length(const wf_wg_node *first);

#endif

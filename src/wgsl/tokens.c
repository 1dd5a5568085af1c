/* Cutting the source into tokens, and telling the brackets of templates from comparisons. */
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "wgsl/compiler.h"

/* In the order of their kinds, from WF_WG_ARROW on. */
// clang-format off
static const char *const spellings[] = {
    "->", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "++",
    "alias", "break", "case", "const", "const_assert", "continue", "continuing", "default",
    "diagnostic", "discard", "else", "enable", "false", "fn", "for", "if", "let", "loop",
    "override", "requires", "return", "struct", "switch", "true", "var", "while"};
// clang-format on

/* A "<" after a name, which opens a template if a ">" follows inside the same brackets. */
typedef struct candidate {
    int token, depth;
} candidate;

typedef struct lexer {
    wf_wg_compiler *c;
    const char *next, *end;
    WF_LIST(candidate) candidates;
    int depth; /* of round and square brackets */
} lexer;

const char *wf_wg_spelling(wf_wg_compiler *c, int kind) {
    if (kind >= WF_WG_ARROW)
        return spellings[kind - WF_WG_ARROW];
    return wf_format(&c->arena, "%c",
                     kind == WF_WG_TEMPLATE_OPEN    ? '<'
                     : kind == WF_WG_TEMPLATE_CLOSE ? '>'
                                                    : kind);
}

wf_wg_name *wf_wg_intern(wf_wg_compiler *c, const char *text, size_t length) {
    const int place = wf_table_get(&c->name_table, text, length);
    if (place != WF_NOWHERE)
        return c->names.items[place];
    wf_wg_name *name = WF_WG_NEW(c, wf_wg_name, 1);
    char *copy = WF_WG_NEW(c, char, length + 1);
    if (!name || !copy || !WF_WG_PUSH(c, &c->names, name))
        return &c->spare_name;
    *name = (wf_wg_name){.text = memcpy(copy, text, length), .token = WF_WG_IDENTIFIER};
    wf_wg_allocated(c, wf_table_set(&c->arena, &c->name_table, copy, length, c->names.count - 1));
    return name;
}

/* The next character, and its length: 0 at the end, or if it is not UTF-8. */
static size_t look(const lexer *self, uint32_t *character) {
    *character = (unsigned char)*self->next;
    if (*character < 0x80)
        return *character != 0;
    return wf_utf8_decode(self->next, (size_t)(self->end - self->next), character);
}

static bool ends_line(uint32_t character) {
    return (character >= '\n' && character <= '\r') || character == 0x85 || character == 0x2028 ||
           character == 0x2029;
}

static bool is_blank(uint32_t character) {
    return character == ' ' || character == '\t' || ends_line(character) || character == 0x200e ||
           character == 0x200f;
}

static bool is_digit(uint32_t character) {
    return character >= '0' && character <= '9';
}

static bool is_in_name(uint32_t character) {
    return is_digit(character) || character == '_' ||
           ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') ||
           (character > 0xa0 && !is_blank(character));
}

static bool is_next(const lexer *self, const char pair[2]) {
    return self->next[0] == pair[0] && self->next[1] == pair[1];
}

static void skip_block_comment(lexer *self) {
    self->c->at = (uint32_t)(self->next - self->c->source);
    int depth = 0;
    do {
        const int change = is_next(self, "/*") - is_next(self, "*/");
        depth += change;
        self->next += change ? 2 : 1;
    } while (depth > 0 && *self->next);
    if (depth > 0)
        wf_wg_fail(self->c, "this comment has no end");
}

static void skip_blanks(lexer *self) {
    for (;;) {
        uint32_t character;
        size_t length = look(self, &character);
        if (length && is_blank(character)) {
            self->next += length;
        } else if (is_next(self, "/*")) {
            skip_block_comment(self);
        } else if (is_next(self, "//")) {
            for (; *self->next && !(length && ends_line(character));
                 length = look(self, &character))
                self->next += length ? length : 1;
        } else {
            return;
        }
    }
}

static void read_name(lexer *self, wf_wg_token *token) {
    const char *start = self->next;
    uint32_t character;
    for (size_t length; (length = look(self, &character)) && is_in_name(character);)
        self->next += length;
    token->length = (uint32_t)(self->next - start);
    token->name = wf_wg_intern(self->c, start, token->length);
    token->kind = token->length == 1 && *start == '_' ? '_' : token->name->token;
}

static const candidate *open_candidate(const lexer *self) {
    const int count = self->candidates.count;
    const candidate *last = count > 0 ? &self->candidates.items[count - 1] : NULL;
    return last && last->depth == self->depth ? last : NULL;
}

static void read_symbol(lexer *self, wf_wg_token *token) {
    token->kind = (unsigned char)*self->next;
    token->length = 1;
    const candidate *opener = token->kind == '>' ? open_candidate(self) : NULL;
    if (opener) {
        self->c->tokens.items[opener->token].kind = WF_WG_TEMPLATE_OPEN;
        self->candidates.count--;
        token->kind = WF_WG_TEMPLATE_CLOSE;
        return;
    }
    if (!strchr("()[]{},;:.@=<>+-*/%&|^!~", token->kind)) {
        wf_wg_fail(self->c,
                   token->kind > ' ' && token->kind < 0x7f ? "unexpected character \"%c\""
                                                           : "unexpected byte 0x%02x",
                   token->kind);
        return;
    }
    for (int kind = WF_WG_ARROW; kind < WF_WG_ALIAS; kind++)
        if (is_next(self, spellings[kind - WF_WG_ARROW])) {
            token->kind = kind;
            token->length = 2;
        }
    const bool shifts = token->kind == WF_WG_SHIFT_LEFT || token->kind == WF_WG_SHIFT_RIGHT;
    if (self->next[token->length] == '=' &&
        (shifts || (token->length == 1 && strchr("+-*/%&|^", token->kind)))) {
        token->kind += WF_WG_COMPOUND;
        token->length++;
    }
}

/* The specification's "template list discovery". */
static void track_templates(lexer *self, int kind) {
    wf_wg_compiler *c = self->c;
    const int before = c->tokens.count > 0 ? c->tokens.items[c->tokens.count - 1].kind : WF_WG_END;
    if (kind == '<' && (before == WF_WG_IDENTIFIER || before == WF_WG_VAR)) {
        WF_WG_PUSH(c, &self->candidates, (candidate){c->tokens.count, self->depth});
    } else if (kind == '(' || kind == '[') {
        self->depth++;
    } else if (kind == ')' || kind == ']' || kind == WF_WG_AND_AND || kind == WF_WG_OR_OR) {
        while (open_candidate(self))
            self->candidates.count--;
        self->depth -= (kind == ')' || kind == ']') && self->depth > 0;
    } else if (kind == '=' || kind >= WF_WG_COMPOUND || kind == ';' || kind == '{' || kind == ':') {
        self->candidates.count = self->depth = 0;
    }
}

void wf_wg_tokenize(wf_wg_compiler *c) {
    const size_t size = strlen(c->source);
    if (size > WF_WG_MAX_SOURCE_BYTES)
        wf_wg_past_limit(c, "bytes of source", WF_WG_MAX_SOURCE_BYTES);
    for (int kind = WF_WG_ALIAS; kind <= WF_WG_WHILE; kind++)
        wf_wg_intern(c, spellings[kind - WF_WG_ARROW], strlen(spellings[kind - WF_WG_ARROW]))
            ->token = kind;
    lexer self = {c, c->source + wf_utf8_bom_size(c->source, size), c->source + size};
    for (bool more = true; more && !c->status;) {
        skip_blanks(&self);
        wf_wg_token token = {.at = c->at = (uint32_t)(self.next - c->source)};
        uint32_t first;
        const bool is_character = look(&self, &first) > 0;
        if (is_digit(first) || (first == '.' && is_digit((unsigned char)self.next[1])))
            wf_wg_read_number(c, &token);
        else if (is_character && is_in_name(first))
            read_name(&self, &token);
        else if (*self.next)
            read_symbol(&self, &token);
        self.next = c->source + token.at + token.length;
        track_templates(&self, token.kind);
        more = WF_WG_PUSH(c, &c->tokens, token) && token.kind != WF_WG_END;
    }
    static const char barrier[] = "storageBarrier";
    c->shares_storage = wf_table_get(&c->name_table, barrier, strlen(barrier)) != WF_NOWHERE;
}

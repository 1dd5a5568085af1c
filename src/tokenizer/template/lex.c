/* Jinja's lexer, with the settings of Transformers: trim_blocks and lstrip_blocks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "tokenizer/template/syntax.h"
#include "tokenizer/template/text.h"

enum {
    OCTAL = 8,
    DECIMAL = 10,
    HEXADECIMAL = 16,
    MOST_DIGITS = 64,
    MOST_EXPONENT = 9999
};

typedef struct lexer {
    const char *start, *at, *end; /* the source ends with a NUL */
    const char *counted;          /* up to where `line` is */
    int line;
    wf_arena *arena, *scratch;
    wf_lexemes *lexemes;
} lexer;

static int line_of(lexer *self) {
    for (; self->counted < self->at; self->counted++)
        self->line += *self->counted == '\n';
    return self->line;
}

static weft_status fail(lexer *self, const char *reason) {
    return wf_fail(WEFT_ERROR_FORMAT, "line %d of the chat template: %s", line_of(self), reason);
}

static weft_status add(lexer *self, wf_lexeme_kind kind, const char *spelling, wf_value value) {
    wf_lexeme lexeme = {kind, line_of(self), spelling, value};
    bool added = WF_PUSH(self->scratch, self->lexemes, lexeme);
    return added && !self->arena->failed ? WEFT_OK : wf_fail_memory();
}

static bool takes(lexer *self, const char *text) {
    size_t size = strlen(text);
    bool found = strncmp(self->at, text, size) == 0;
    self->at += found ? size : 0;
    return found;
}

static void skip_spaces(lexer *self) {
    self->at += wf_leading(self->at, (size_t)(self->end - self->at), wf_is_python_space);
}

/* ---- Literals ---- */

/* The value of a digit; for any other character it is at least the base. */
static int digit_of(char letter) {
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    int lower = letter | ('a' - 'A');
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + DECIMAL : HEXADECIMAL;
}

/* Digits with single underscores between them. */
static size_t skip_digits(const char *text, size_t size, size_t at) {
    size_t start = at;
    while (at < size &&
           (digit_of(text[at]) < DECIMAL ||
            (text[at] == '_' && at > start && at + 1 < size && digit_of(text[at + 1]) < DECIMAL)))
        at++;
    return at;
}

/* strtod gets the digits with no point, since that differs with the locale. */
size_t wf_read_number(const char *text, size_t size, bool may_be_float, wf_value *number) {
    size_t whole = skip_digits(text, size, 0), end = whole;
    if (may_be_float && whole + 1 < size && text[whole] == '.' &&
        digit_of(text[whole + 1]) < DECIMAL)
        end = skip_digits(text, size, whole + 1);
    if (whole == 0 || end > MOST_DIGITS)
        return 0;
    char digits[2 * MOST_DIGITS];
    int count = 0, exponent = 0, written = 0;
    for (size_t i = 0; i < end; i++) {
        if (digit_of(text[i]) < DECIMAL) {
            digits[count++] = text[i];
            exponent -= i > whole;
        }
    }
    size_t power = end + 1 + (end + 1 < size && (text[end + 1] == '+' || text[end + 1] == '-'));
    if (may_be_float && power < size && (text[end] == 'e' || text[end] == 'E') &&
        digit_of(text[power]) < DECIMAL) {
        for (end = power; end < size && digit_of(text[end]) < DECIMAL; end++)
            written = (int)wf_min(written * DECIMAL + digit_of(text[end]), MOST_EXPONENT);
        exponent += text[power - 1] == '-' ? -written : written;
    }
    snprintf(digits + count, MOST_DIGITS, "e%d", exponent);
    *number = end > whole ? wf_float_value(strtod(digits, NULL))
                          : wf_integer_value(strtoll(digits, NULL, DECIMAL));
    return end > whole || number->integer < INT64_MAX ? end : 0;
}

/* Reads what follows a backslash, as Python does. An unknown escape stays as it is. */
static weft_status read_escape(lexer *self, wf_text *text) {
    static const char names[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *named = *self->at ? strchr(names, *self->at) : NULL;
    if (named || takes(self, "\n")) {
        wf_text_append(text, named ? &meanings[named - names] : "", named != NULL);
        self->at += named != NULL;
        return WEFT_OK;
    }
    int needed = takes(self, "x") ? 2 : takes(self, "u") ? 4 : takes(self, "U") ? OCTAL : 0;
    int base = needed > 0 ? HEXADECIMAL : OCTAL, count = 0;
    uint32_t letter = 0;
    for (; count < (needed > 0 ? needed : 3) && digit_of(*self->at) < base; count++)
        letter = letter * (uint32_t)base + (uint32_t)digit_of(*self->at++);
    char bytes[WF_UTF8_MOST_BYTES] = "\\";
    size_t size = count > 0 && letter < WF_CODE_POINTS ? wf_utf8_encode(letter, bytes) : 1;
    if (count < needed || letter >= WF_CODE_POINTS || !wf_utf8_is_valid(bytes, size))
        return fail(self, "a string has an escape that is no character");
    wf_text_append(text, bytes, size);
    return WEFT_OK;
}

static weft_status read_string(lexer *self) {
    char quote = *self->at++;
    wf_text text = {0};
    weft_status status = WEFT_OK;
    while (status == WEFT_OK && *self->at != quote) {
        if (self->at == self->end)
            status = fail(self, "a string does not end");
        else if (takes(self, "\\"))
            status = read_escape(self, &text);
        else
            wf_text_append(&text, self->at++, 1);
    }
    wf_string string = {wf_arena_copy(self->arena, wf_text_string(&text), text.length + 1),
                        text.length};
    self->arena->failed |= text.failed;
    wf_text_free(&text);
    WF_TRY(status);
    self->at++;
    return add(self, WF_LEXEME_LITERAL, "", wf_string_value(string));
}

/* ---- Tags ---- */

static weft_status read_lexeme(lexer *self, int *brackets) {
    static const char *const symbols[] = {"//", "**", "==", "!=", "<=", ">=", "+", "-", "*",
                                          "/",  "%",  "~",  "<",  ">",  "=",  ".", ",", ":",
                                          "|",  "(",  ")",  "[",  "]",  "{",  "}"};
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (*self->at == '"' || *self->at == '\'')
        return read_string(self);
    if (digit_of(*self->at) < DECIMAL) {
        wf_value number;
        size_t size =
            wf_read_number(self->at, (size_t)(self->end - self->at), self->at[-1] != '.', &number);
        self->at += size;
        return size > 0 ? add(self, WF_LEXEME_LITERAL, "", number)
                        : fail(self, "a number is too long");
    }
    int size = (int)strspn(self->at, letters);
    if (size > 0) {
        const char *name = wf_format(self->arena, "%.*s", size, self->at);
        self->at += size;
        return add(self, WF_LEXEME_NAME, name, WF_UNDEFINED);
    }
    for (size_t i = 0; i < WF_COUNT(symbols); i++) {
        if (takes(self, symbols[i])) {
            *brackets += !!strchr("([{", symbols[i][0]) - !!strchr(")]}", symbols[i][0]);
            return add(self, WF_LEXEME_SYMBOL, symbols[i], WF_UNDEFINED);
        }
    }
    return fail(self, self->at == self->end ? "a tag does not end"
                                            : "a tag has a character that Jinja does not know");
}

/* Steps over the end of a tag, and the spaces that it takes along. */
static bool takes_end(lexer *self, const char *end) {
    char sign = *self->at;
    bool is_output = end[0] == '}', has_sign = sign == '-' || (sign == '+' && !is_output);
    if (strncmp(self->at + has_sign, end, 2) != 0)
        return false;
    self->at += has_sign + 2;
    if (sign == '-')
        skip_spaces(self);
    else if (!has_sign && !is_output)
        takes(self, "\n");
    return true;
}

static weft_status read_tag(lexer *self, const char *start, const char *end) {
    WF_TRY(add(self, WF_LEXEME_SYMBOL, start, WF_UNDEFINED));
    int brackets = 0;
    for (skip_spaces(self); brackets > 0 || !takes_end(self, end); skip_spaces(self))
        WF_TRY(read_lexeme(self, &brackets));
    return add(self, WF_LEXEME_SYMBOL, end, WF_UNDEFINED);
}

/* Adds the text up to a tag, less the spaces that the tag takes, and steps over the tag's start. */
static weft_status read_text(lexer *self, const char *tag) {
    size_t size = (size_t)(tag - self->at);
    const char *sign = *tag ? &tag[2] : tag;
    size_t kept = size - wf_trailing(self->at, size, wf_is_python_space), line = size;
    while (line > kept && self->at[line - 1] != '\n')
        line--;
    bool starts_line = self->at + line == self->start || (self->at + line)[-1] == '\n';
    if (*sign == '-')
        size = kept;
    else if (*tag && *sign != '+' && tag[1] != '{' && starts_line)
        size = line;
    if (size > 0)
        WF_TRY(add(self, WF_LEXEME_TEXT, "", wf_string_value((wf_string){self->at, size})));
    self->at = sign + (*sign == '-' || *sign == '+');
    return WEFT_OK;
}

/* Steps over the rest of a tag that has this word alone. */
static bool takes_tag(lexer *self, const char *word) {
    const char *start = self->at;
    skip_spaces(self);
    bool named = takes(self, word);
    skip_spaces(self);
    if (named && takes_end(self, "%}"))
        return true;
    self->at = start;
    return false;
}

static weft_status read_raw(lexer *self) {
    if (self->at[-1] == '\n' && self->at[-2] == '}' && self->at[-4] != '-')
        self->at--; /* this one tag keeps the line break after it */
    for (const char *tag = strstr(self->at, "{%"); tag; tag = strstr(tag + 1, "{%")) {
        lexer ahead = *self;
        ahead.at = tag + 2 + (tag[2] == '-' || tag[2] == '+');
        if (takes_tag(&ahead, "endraw")) {
            WF_TRY(read_text(self, tag));
            self->at = ahead.at;
            return WEFT_OK;
        }
    }
    return fail(self, "\"raw\" has no \"endraw\"");
}

static weft_status read_comment(lexer *self) {
    while (!takes_end(self, "#}"))
        if (self->at++ == self->end)
            return fail(self, "a comment does not end");
    return WEFT_OK;
}

/* Each line break becomes LF, and the last one is dropped. */
static size_t tidy_lines(const char *source, char *tidy) {
    size_t size = 0;
    for (; *source; source++)
        if (source[0] != '\r' || source[1] != '\n')
            tidy[size++] = (char)(*source == '\r' ? '\n' : *source);
    size -= size > 0 && tidy[size - 1] == '\n';
    tidy[size] = '\0';
    return size;
}

weft_status wf_template_lex(const char *source, wf_arena *arena, wf_arena *scratch,
                            wf_lexemes *lexemes) {
    char *tidy = WF_NEW(arena, char, strlen(source) + 1);
    if (!tidy)
        return wf_fail_memory();
    lexer self = {tidy, tidy, tidy + tidy_lines(source, tidy), tidy, 1, arena, scratch, lexemes};
    while (self.at < self.end) {
        const char *tag = self.at;
        while (*tag && !(tag[0] == '{' && tag[1] && strchr("{%#", tag[1])))
            tag++;
        WF_TRY(read_text(&self, tag));
        if (!*tag)
            break;
        if (tag[1] == '{')
            WF_TRY(read_tag(&self, "{{", "}}"));
        else if (tag[1] == '#')
            WF_TRY(read_comment(&self));
        else
            WF_TRY(takes_tag(&self, "raw") ? read_raw(&self) : read_tag(&self, "{%", "%}"));
    }
    return add(&self, WF_LEXEME_END, "", WF_UNDEFINED);
}

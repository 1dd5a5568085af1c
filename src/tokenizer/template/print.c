/* Values as text: Python's `str`, `repr` and `json.dumps`. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "tokenizer/template/functions.h"

enum {
    NUMBER_SIZE = 48,
    DECIMAL = 10,
    LEAST_PLAIN_EXPONENT = -4,
    MOST_PLAIN_EXPONENT = 15,
    DELETE = 0x7f,
    FIRST_ASTRAL = 0x10000,
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_VALUES = 0x400
};

/* ---- Numbers ---- */

/* The fewest digits that read back as the number, and the power of ten of the first. */
static int shortest_digits(double real, char digits[NUMBER_SIZE]) {
    char written[NUMBER_SIZE];
    for (int precision = 0; precision < DBL_DECIMAL_DIG; precision++) {
        snprintf(written, sizeof written, "%.*e", precision, real);
        if (strtod(written, NULL) == real)
            break;
    }
    const char *at = written;
    for (; *at != 'e'; at++) /* the point differs with the locale */
        if (*at >= '0' && *at <= '9')
            *digits++ = *at;
    *digits = '\0';
    return (int)strtol(at + 1, NULL, DECIMAL);
}

static void put_float(wf_builder *text, double real, const char *infinity, const char *nan) {
    static const char zeros[] = "000000000000000";
    wf_put_literal(text, signbit(real) && !isnan(real) ? "-" : "");
    if (!isfinite(real) || !wf_spend(text->run, NUMBER_SIZE)) {
        wf_put_literal(text, isnan(real) ? nan : infinity);
        return;
    }
    char digits[NUMBER_SIZE] = "", written[2 * NUMBER_SIZE];
    int exponent = shortest_digits(fabs(real), digits), count = (int)strlen(digits);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT)
        snprintf(written, sizeof written, "%c%s%se%+03d", digits[0], count > 1 ? "." : "",
                 digits + 1, exponent);
    else if (exponent < 0)
        snprintf(written, sizeof written, "0.%.*s%s", -exponent - 1, zeros, digits);
    else if (count <= exponent + 1)
        snprintf(written, sizeof written, "%s%.*s.0", digits, exponent + 1 - count, zeros);
    else
        snprintf(written, sizeof written, "%.*s.%s", exponent + 1, digits, digits + exponent + 1);
    wf_put_literal(text, written);
}

static void put_integer(wf_builder *text, int64_t integer) {
    char written[NUMBER_SIZE];
    snprintf(written, sizeof written, "%" PRId64, integer);
    wf_put_literal(text, written);
}

/* ---- Quoted strings ---- */

/* Python asks Unicode's tables. These are its controls, spaces, formats and private characters. */
static bool is_unprintable(uint32_t code_point) {
    static const uint32_t ranges[][2] = {{0, 0x1f},        {0x7f, 0xa0},       {0xad, 0xad},
                                         {0x600, 0x605},   {0x61c, 0x61c},     {0x1680, 0x1680},
                                         {0x180e, 0x180e}, {0x2000, 0x200f},   {0x2028, 0x202f},
                                         {0x205f, 0x206f}, {0x3000, 0x3000},   {0xe000, 0xf8ff},
                                         {0xfeff, 0xfeff}, {0xe0000, 0xe00ff}, {0xf0000, 0x10ffff}};
    for (size_t i = 0; i < WF_COUNT(ranges) && code_point >= ranges[i][0]; i++)
        if (code_point <= ranges[i][1])
            return true;
    return false;
}

/* Writes how a character is escaped, or nothing if it is not. With no style it is for `repr`. */
static void escape(uint32_t letter, char quote, const wf_json_style *style, char *written) {
    static const char controls[] = "\b\f\n\r\t", names[] = "bfnrt"; /* `repr` has the last three */
    const char *named =
        letter > 0 && letter < ' ' ? strchr(style ? controls : &controls[2], (int)letter) : NULL;
    if (named || letter == '\\' || letter == (uint32_t)quote) {
        snprintf(written, NUMBER_SIZE, "\\%c", named ? names[named - controls] : (char)letter);
    } else if (!style && is_unprintable(letter)) {
        snprintf(written, NUMBER_SIZE,
                 letter <= UINT8_MAX     ? "\\x%02x"
                 : letter < FIRST_ASTRAL ? "\\u%04x"
                                         : "\\U%08x",
                 (unsigned)letter);
    } else if (style && style->ascii_only && letter >= FIRST_ASTRAL) {
        unsigned above = letter - FIRST_ASTRAL;
        snprintf(written, NUMBER_SIZE, "\\u%04x\\u%04x", HIGH_SURROGATES + above / SURROGATE_VALUES,
                 LOW_SURROGATES + above % SURROGATE_VALUES);
    } else if (style && (letter < ' ' || (style->ascii_only && letter >= DELETE))) {
        snprintf(written, NUMBER_SIZE, "\\u%04x", (unsigned)letter);
    }
}

static void put_quoted(wf_builder *text, wf_string string, const wf_json_style *style) {
    bool doubled = style || (memchr(string.bytes, '\'', string.size) &&
                             !memchr(string.bytes, '"', string.size));
    const char *quote = doubled ? "\"" : "'";
    wf_put_literal(text, quote);
    size_t done = 0;
    for (size_t at = 0, next; at < string.size && text->run->status == WEFT_OK; at = next) {
        uint32_t letter = 0;
        next = wf_next_character(string.bytes, string.size, at);
        wf_utf8_decode(string.bytes + at, next - at, &letter);
        char written[NUMBER_SIZE];
        written[0] = '\0';
        escape(letter, quote[0], style, written);
        if (!written[0])
            continue;
        wf_put(text, wf_substring(string, done, at));
        wf_put(text, (wf_string){written, strlen(written), .origin = wf_origin_at(string, at)});
        done = next;
    }
    wf_put(text, wf_substring(string, done, string.size));
    wf_put_literal(text, quote);
}

/* ---- Python's forms ---- */

static void put_container(wf_builder *text, wf_value value) {
    bool is_dict = value.kind == WF_VALUE_DICT, is_tuple = value.kind == WF_VALUE_TUPLE;
    size_t count = is_dict ? value.dict->count : value.list.count;
    wf_put_literal(text, is_dict ? "{" : is_tuple ? "(" : "[");
    for (size_t i = 0; i < count && text->run->status == WEFT_OK; i++) {
        wf_put_literal(text, i > 0 ? ", " : "");
        if (is_dict) {
            wf_put_repr(text, value.dict->entries[i].key);
            wf_put_literal(text, ": ");
        }
        wf_put_repr(text, is_dict ? value.dict->entries[i].value : value.list.items[i]);
    }
    wf_put_literal(text, is_dict ? "}" : !is_tuple ? "]" : count == 1 ? ",)" : ")");
}

void wf_put_repr(wf_builder *text, wf_value value) {
    if (value.kind == WF_VALUE_STRING)
        put_quoted(text, value.string, NULL);
    else if (value.kind == WF_VALUE_UNDEFINED)
        wf_put_literal(text, "Undefined");
    else
        wf_put_value(text, value);
}

void wf_put_value(wf_builder *text, wf_value value) {
    switch (value.kind) {
    case WF_VALUE_UNDEFINED:
        break;
    case WF_VALUE_NONE:
        wf_put_literal(text, "None");
        break;
    case WF_VALUE_BOOL:
        wf_put_literal(text, value.integer ? "True" : "False");
        break;
    case WF_VALUE_INTEGER:
        put_integer(text, value.integer);
        break;
    case WF_VALUE_FLOAT:
        put_float(text, value.real, "inf", "nan");
        break;
    case WF_VALUE_STRING:
        wf_put(text, value.string);
        break;
    case WF_VALUE_LIST:
    case WF_VALUE_TUPLE:
    case WF_VALUE_DICT:
        if (wf_descend(text->run)) {
            put_container(text, value);
            text->run->depth--;
        }
        break;
    default: /* Python would print its address */
        wf_cannot(text->run, "print", value);
    }
}

wf_string wf_string_of(wf_rendering *run, wf_value value) {
    if (value.kind == WF_VALUE_STRING)
        return value.string;
    wf_builder text = {run};
    wf_put_value(&text, value);
    return wf_built(&text).string;
}

/* ---- JSON ---- */

static void put_json(wf_builder *text, wf_value value, const wf_json_style *style, int level);

static void break_line(wf_builder *text, const wf_json_style *style, int level) {
    wf_put_literal(text, style->indented ? "\n" : "");
    for (int i = 0; style->indented && i < level; i++)
        wf_put(text, style->indent);
}

static void put_json_key(wf_builder *text, wf_value key, const wf_json_style *style) {
    if (key.kind > WF_VALUE_STRING)
        wf_cannot(text->run, "make a key of JSON from", key);
    const char *quote = key.kind == WF_VALUE_STRING ? "" : "\"";
    wf_put_literal(text, quote);
    put_json(text, key, style, 0);
    wf_put_literal(text, quote);
    wf_put(text, style->colon);
}

static void put_json_container(wf_builder *text, wf_value value, const wf_json_style *style,
                               int level) {
    wf_rendering *run = text->run;
    bool is_dict = value.kind == WF_VALUE_DICT;
    wf_values items = wf_items_of(run, is_dict ? wf_dict_pairs(run, value) : value);
    if (is_dict && style->sorted)
        items = wf_sorted(run, items, wf_items_of(run, value).items, false);
    wf_put_literal(text, is_dict ? "{" : "[");
    for (size_t i = 0; i < items.count && run->status == WEFT_OK; i++) {
        if (i > 0)
            wf_put(text, style->comma);
        break_line(text, style, level + 1);
        if (is_dict)
            put_json_key(text, items.items[i].list.items[0], style);
        put_json(text, is_dict ? items.items[i].list.items[1] : items.items[i], style, level + 1);
    }
    if (items.count > 0)
        break_line(text, style, level);
    wf_put_literal(text, is_dict ? "}" : "]");
}

static void put_json(wf_builder *text, wf_value value, const wf_json_style *style, int level) {
    if (!wf_descend(text->run))
        return;
    if (value.kind == WF_VALUE_NONE)
        wf_put_literal(text, "null");
    else if (value.kind == WF_VALUE_BOOL)
        wf_put_literal(text, value.integer ? "true" : "false");
    else if (value.kind == WF_VALUE_INTEGER)
        put_integer(text, value.integer);
    else if (value.kind == WF_VALUE_FLOAT)
        put_float(text, value.real, "Infinity", "NaN");
    else if (value.kind == WF_VALUE_STRING)
        put_quoted(text, value.string, style);
    else if (value.kind == WF_VALUE_DICT || value.kind == WF_VALUE_LIST ||
             value.kind == WF_VALUE_TUPLE)
        put_json_container(text, value, style, level);
    else
        wf_cannot(text->run, "make JSON from", value);
    text->run->depth--;
}

void wf_put_json(wf_builder *text, wf_value value, const wf_json_style *style) {
    put_json(text, value, style, 0);
}

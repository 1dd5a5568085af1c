#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/print.h"
#include "base/size.h"

enum {
    SHORT_TEXT = 128,
    INDENT = 4,
    FIRST_CAPACITY = 256
};

static bool grow(wf_text *text, size_t extra) {
    size_t capacity;
    char *data = NULL;
    if (wf_size_add(text->length + FIRST_CAPACITY, extra, &capacity) &&
        wf_size_add(capacity, text->length, &capacity))
        data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

/* Makes room for `extra` more bytes and a NUL. */
static inline bool reserve(wf_text *text, size_t extra) {
    return !text->failed && (text->capacity - text->length > extra || grow(text, extra));
}

void wf_text_append(wf_text *text, const void *bytes, size_t size) {
    if (!reserve(text, size))
        return;
    if (size > 0)
        memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

void wf_text_vprintf(wf_text *text, const char *format, va_list arguments) {
    if (!reserve(text, SHORT_TEXT))
        return;
    va_list again;
    va_copy(again, arguments);
    const size_t room = text->capacity - text->length;
    const size_t size = wf_vprint(text->data + text->length, room, format, again);
    va_end(again);
    if (size >= room) {
        text->data[text->length] = '\0';
        if (!reserve(text, size))
            return;
        wf_vprint(text->data + text->length, size + 1, format, arguments);
    }
    text->length += size;
}

void wf_text_printf(wf_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wf_text_vprintf(text, format, arguments);
    va_end(arguments);
}

static void begin_line(wf_text *text, char first) {
    if (first == '}' && text->depth > 0)
        text->depth--;
    const size_t size = (size_t)text->depth * INDENT;
    if (!reserve(text, size))
        return;
    memset(text->data + text->length, ' ', size);
    text->length += size;
    text->data[text->length] = '\0';
}

static void end_line(wf_text *text) {
    if (!reserve(text, 1))
        return;
    text->depth += text->length > 0 && text->data[text->length - 1] == '{';
    text->data[text->length++] = '\n';
    text->data[text->length] = '\0';
}

void wf_text_lines(wf_text *text, const char *lines) {
    while (*lines) {
        while (*lines == ' ')
            lines++;
        const char *end = strchr(lines, '\n');
        const size_t length = end ? (size_t)(end - lines) : strlen(lines);
        if (length > 0)
            begin_line(text, lines[0]);
        wf_text_append(text, lines, length);
        end_line(text);
        lines += length + (end != NULL);
    }
}

void wf_text_vline(wf_text *text, const char *format, va_list arguments) {
    begin_line(text, format[0]);
    wf_text_vprintf(text, format, arguments);
    end_line(text);
}

void wf_text_line(wf_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wf_text_vline(text, format, arguments);
    va_end(arguments);
}

void wf_text_json_string(wf_text *text, const char *string, size_t size) {
    wf_text_append(text, "\"", 1);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)string[i];
        if (byte == '"' || byte == '\\')
            wf_text_printf(text, "\\%c", byte);
        else if (byte < ' ')
            wf_text_printf(text, "\\u%04x", byte);
        else
            wf_text_append(text, &byte, 1);
    }
    wf_text_append(text, "\"", 1);
}

void wf_text_json_number(wf_text *text, double value) {
    char digits[sizeof "-1.2345678901234567e-308"] = "null";
    for (int precision = DBL_DIG; isfinite(value) && precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    char *comma = strchr(digits, ','); /* the decimal point of some locales */
    if (comma)
        *comma = '.';
    wf_text_append(text, digits, strlen(digits));
}

const char *wf_text_string(const wf_text *text) {
    return text->data ? text->data : "";
}

void wf_text_free(wf_text *text) {
    free(text->data);
    *text = (wf_text){0};
}

bool wf_ascii_same(const char *first, const char *second) {
    for (; wf_ascii_lower(*first) == wf_ascii_lower(*second); first++, second++)
        if (*first == '\0')
            return true;
    return false;
}

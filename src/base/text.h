/* Growable text. A zeroed wf_text is empty and ready. Running out of memory sets `failed` and
 * drops later writes, so a writer checks once at its end. */
#ifndef WF_BASE_TEXT_H
#define WF_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct wf_text {
    char *data; /* ends with a NUL; NULL until the first write */
    size_t length, capacity;
    int depth; /* the indentation of wf_text_line */
    bool failed;
} wf_text;

void wf_text_append(wf_text *text, const void *bytes, size_t size);
void wf_text_printf(wf_text *text, const char *format, ...) WF_PRINTF(2, 3);
void wf_text_vprintf(wf_text *text, const char *format, va_list arguments) WF_PRINTF(2, 0);

/* Writes one line of code. A line that ends with '{' indents those after it, and one that starts
 * with '}' ends that. */
void wf_text_line(wf_text *text, const char *format, ...) WF_PRINTF(2, 3);
void wf_text_vline(wf_text *text, const char *format, va_list arguments) WF_PRINTF(2, 0);

/* The same for each line of a text, in place of the indentation that it has. */
void wf_text_lines(wf_text *text, const char *lines);

/* Writes UTF-8 as a JSON string, with its quotes. */
void wf_text_json_string(wf_text *text, const char *string, size_t size);

/* Writes the shortest JSON number that reads back as `value`, or null if it is not finite. */
void wf_text_json_number(wf_text *text, double value);

/* tolower with no locale, in some of which "I" is not the capital of "i". */
static inline int wf_ascii_lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

/* Whether two texts differ in nothing but the case of their ASCII letters. */
bool wf_ascii_same(const char *first, const char *second);

/* The text so far; never NULL. */
const char *wf_text_string(const wf_text *text);

void wf_text_free(wf_text *text);

#endif

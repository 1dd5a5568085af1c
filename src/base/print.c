#include "base/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_INTEGER = sizeof "-9223372036854775808"
};

/* Each gives the end of what it wrote, or NULL if that may not fit before `end`. */

static char *put_text(char *at, const char *end, const char *text) {
    for (; *text && at < end; text++)
        *at++ = *text;
    return *text ? NULL : at;
}

static char *put_integer(char *at, const char *end, int64_t value) {
    if (end - at < LONGEST_INTEGER)
        return NULL;
    if (value < 0)
        *at++ = '-';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (uint64_t left = rest; left >= 10; left /= 10)
        at++;
    char *digit = at;
    do
        *digit-- = (char)('0' + rest % 10);
    while (rest /= 10);
    return at + 1;
}

/* Also NULL if the format has a flag, a width or a conversion that is left to libc. */
static char *put_all(char *at, const char *end, const char *format, va_list arguments) {
    for (; at && *format; format++) {
        if (at == end)
            return NULL;
        if (*format != '%') {
            *at++ = *format;
            continue;
        }
        format++;
        if (*format == 's') {
            const char *text = va_arg(arguments, const char *);
            at = text ? put_text(at, end, text) : NULL;
        } else if (*format == 'd') {
            at = put_integer(at, end, va_arg(arguments, int));
        } else if (*format == 'c' || *format == '%') {
            *at++ = (char)(*format == 'c' ? va_arg(arguments, int) : '%');
        } else if (strncmp(format, PRId64, strlen(PRId64)) == 0) {
            at = put_integer(at, end, va_arg(arguments, int64_t));
            format += strlen(PRId64) - 1;
        } else {
            return NULL;
        }
    }
    return at;
}

size_t wf_vprint(char *text, size_t size, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = put_all(text, text + size - 1, format, again);
    va_end(again);
    if (!end)
        return (size_t)vsnprintf(text, size, format, arguments);
    *end = '\0';
    return (size_t)(end - text);
}

size_t wf_print(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = wf_vprint(text, size, format, arguments);
    va_end(arguments);
    return length;
}

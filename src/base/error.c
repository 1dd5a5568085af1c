#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void wf_set_error(const char *format, ...) {
    char message[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* A name from a file must not break the line, or steer a terminal. */
    for (char *next = message; *next; next++)
        if ((unsigned char)*next < ' ')
            *next = '?';
    weft_set_last_error(message);
}

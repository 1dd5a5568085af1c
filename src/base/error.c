#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void wf_set_error(const char *format, ...) {
    char message[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    weft_set_last_error(message);
}

/* The public part of error reporting. It is linked into libweft alone, so that every library
 * built on it shares one message for each thread. */
#include <string.h>

#include "base/error.h"

static _Thread_local char last_error[WF_MESSAGE_SIZE];

void weft_set_last_error(const char *message) {
    size_t length = message ? strlen(message) : 0;
    if (length >= sizeof last_error)
        length = sizeof last_error - 1;
    if (length > 0)
        memmove(last_error, message, length);
    last_error[length] = '\0';
}

const char *weft_last_error(void) {
    return last_error;
}

const char *weft_status_text(weft_status status) {
#define DESCRIBE(name, description)                                                                \
    case name:                                                                                     \
        return description;
    switch (status) { WEFT_STATUSES(DESCRIBE) }
#undef DESCRIBE
    return "unknown status";
}

const char *weft_version(void) {
    return WEFT_VERSION;
}

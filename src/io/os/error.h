/* Failures that name a file. */
#ifndef WF_IO_OS_ERROR_H
#define WF_IO_OS_ERROR_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

/* Fails with "cannot <action> <path>" and errno's reason. */
static inline weft_status wf_fail_errno(const char *action, const char *path) {
    weft_status status = errno == ENOMEM ? WEFT_ERROR_MEMORY : WEFT_ERROR_IO;
    return wf_fail(status, "cannot %s %s: %s", action, path, strerror(errno));
}

/* Refuses an output that is the same file as an input. */
static inline weft_status wf_fail_input(const char *output, const char *input) {
    bool named_alike = strcmp(output, input) == 0;
    return wf_fail(WEFT_ERROR_ARGUMENT, "cannot write %s: it is an input%s%s", output,
                   named_alike ? "" : ", as ", named_alike ? "" : input);
}

/* Gives `status`; if it is a failure, puts the path before the message. */
static inline weft_status wf_blame_file(const char *path, weft_status status) {
    return status == WEFT_OK ? WEFT_OK : wf_fail(status, "%s: %s", path, weft_last_error());
}

#endif

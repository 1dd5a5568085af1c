/* Running another program. No shell takes part, so each argument arrives as it is. */
#ifndef WF_IO_OS_PROCESS_H
#define WF_IO_OS_PROCESS_H

#include <stdint.h>

#include "base/error.h"
#include "weft/host.h"

typedef struct wf_process_limits {
    double seconds;
    uint64_t memory; /* in bytes; it is looked at about ten times a second */
    uint64_t output; /* in bytes, or 0 if the writer sets the limit */
} wf_process_limits;

typedef struct wf_process_end {
    int exit_status;                  /* 0 is success; after a crash it is above 128 or negative */
    char errors[WF_MESSAGE_SIZE / 2]; /* the start of its standard error */
} wf_process_end;

/* Runs the program `arguments[0]`, a name with no folder and no ".exe", and waits for its end. It
 * is looked for in Weft's runtime, in the bin folder beside that, and then on PATH. The arguments
 * end with NULL. Its standard input is empty, and its output goes to `output` as it comes.
 *
 * A program that runs to its end is a success, whatever its exit status. One that is not found is
 * WEFT_ERROR_UNSUPPORTED. It is killed if `output` fails, and with WEFT_ERROR_LIMIT if it passes
 * one of `most` or prints 16 MiB of errors. */
weft_status wf_process_run(const char *const *arguments, wf_process_limits most, weft_writer output,
                           wf_process_end *end);

#endif

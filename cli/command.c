/* A command's ways to end. */
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int cli_wrong_call(const cli_command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "weft %s: ", command->name);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, " (see weft %s --help)\n", command->name);
    va_end(arguments);
    return CLI_WRONG_CALL;
}

int cli_finish(weft_status status) {
    if (status == WEFT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = wf_fail(WEFT_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
    if (status == WEFT_OK)
        return CLI_SUCCESS;
    fprintf(stderr, "weft: %s\n", weft_last_error());
    return CLI_FAILURE;
}

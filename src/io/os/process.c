#include "io/os/process.h"

#include "io/os/child.h"
#include "io/os/clock.h"
#include "io/os/error.h"

enum {
    READ_BYTES = 64 * 1024
};

static weft_status start(const char *const *arguments, wf_child *child) {
    wf_arena arena = {0};
    weft_status status = WEFT_OK;
    if (!wf_child_start(&arena, arguments, child))
        status = errno == ENOENT ? wf_fail(WEFT_ERROR_UNSUPPORTED,
                                           "the program %s is not installed", arguments[0])
                                 : wf_fail_errno("run", arguments[0]);
    wf_arena_free(&arena);
    return status;
}

static weft_status keep_errors(const void *bytes, size_t size, void *user) {
    wf_process_end *end = user;
    const size_t room = sizeof end->errors - 1 - strlen(end->errors);
    strncat(end->errors, bytes, size < room ? size : room);
    return WEFT_OK;
}

static weft_status follow(wf_child *child, const char *name, double most_seconds,
                          weft_writer output, wf_process_end *end) {
    const weft_writer writers[WF_CHILD_PIPES] = {output, {keep_errors, end}};
    const double deadline = wf_clock_seconds() + most_seconds;
    while (child->id) {
        if (wf_clock_seconds() > deadline)
            return wf_fail(WEFT_ERROR_LIMIT, "%s took more than the limit of %g seconds", name,
                           most_seconds);
        char block[READ_BYTES];
        int pipe;
        const size_t size = wf_child_read(child, block, sizeof block, &pipe);
        if (size > 0)
            WF_TRY(writers[pipe].write(block, size, writers[pipe].user));
        if (child->pipes[0] < 0 && child->pipes[1] < 0 &&
            !wf_child_collect(child, &end->exit_status))
            return wf_fail_errno("wait for", name);
    }
    return WEFT_OK;
}

weft_status wf_process_run(const char *const *arguments, double most_seconds, weft_writer output,
                           wf_process_end *end) {
    *end = (wf_process_end){0};
    wf_child child = {0, {-1, -1}};
    weft_status status = start(arguments, &child);
    if (status == WEFT_OK)
        status = follow(&child, arguments[0], most_seconds, output, end);
    if (child.id)
        wf_child_kill(&child);
    for (int i = 0; i < WF_CHILD_PIPES; i++)
        wf_child_close_pipe(&child, i);
    return status;
}

#include "io/os/process.h"

#include "base/size.h"
#include "io/os/child.h"
#include "io/os/clock.h"
#include "io/os/error.h"

#define SECONDS_BETWEEN_LOOKS 0.05
#define MOST_ERRORS (16 * WF_MIB)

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

static weft_status check_size(const char *name, const char *what, uint64_t size, uint64_t most) {
    if (most == 0 || size <= most)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT, "%s passed the limit of %d MiB of %s", name,
                   (int)(most / WF_MIB), what);
}

/* Memory is watched, and not denied by the system. A program that is denied it may go on without,
 * or crash, and neither tells the cause. */
static weft_status follow(wf_child *child, const char *name, wf_process_limits most,
                          weft_writer output, wf_process_end *end) {
    const weft_writer writers[WF_CHILD_PIPES] = {output, {keep_errors, end}};
    uint64_t printed[WF_CHILD_PIPES] = {0};
    for (double started = wf_clock_seconds(), looked = started; child->id;) {
        const double now = wf_clock_seconds();
        if (now - started > most.seconds)
            return wf_fail(WEFT_ERROR_LIMIT, "%s took more than the limit of %g seconds", name,
                           most.seconds);
        if (now - looked > SECONDS_BETWEEN_LOOKS) {
            WF_TRY(check_size(name, "memory", wf_child_memory(child), most.memory));
            looked = now;
        }
        char block[READ_BYTES];
        int pipe;
        const size_t size = wf_child_read(child, block, sizeof block, &pipe);
        if (size > 0) {
            printed[pipe] += size;
            WF_TRY(check_size(name, "output", printed[0], most.output));
            WF_TRY(check_size(name, "error messages", printed[1], MOST_ERRORS));
            WF_TRY(writers[pipe].write(block, size, writers[pipe].user));
        }
        if (child->pipes[0] < 0 && child->pipes[1] < 0 &&
            !wf_child_collect(child, &end->exit_status))
            return wf_fail_errno("wait for", name);
    }
    return WEFT_OK;
}

weft_status wf_process_run(const char *const *arguments, wf_process_limits most, weft_writer output,
                           wf_process_end *end) {
    *end = (wf_process_end){0};
    wf_child child = {0, {-1, -1}};
    weft_status status = start(arguments, &child);
    if (status == WEFT_OK)
        status = follow(&child, arguments[0], most, output, end);
    if (child.id)
        wf_child_kill(&child);
    for (int i = 0; i < WF_CHILD_PIPES; i++)
        wf_child_close_pipe(&child, i);
    return status;
}

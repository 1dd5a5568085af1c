#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/os/clock.h"
#include "io/os/error.h"
#include "io/os/library.h"
#include "io/os/path.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

enum {
    OUTPUT,
    ERRORS,
    PIPE_COUNT,
    READ_BYTES = 64 * 1024,
    KILLED_BY_SIGNAL = 128, /* is added to its number, as a shell does */
    LOOK_EVERY_MILLISECONDS = 100
};

typedef struct child {
    const char *name;
    pid_t id; /* 0 once it has ended */
    struct pollfd pipes[PIPE_COUNT];
} child;

static const char *find_program(wf_arena *arena, const char *name) {
    const char *runtime = wf_runtime_folder(arena);
    if (!runtime)
        return name;
    const char *path = wf_path_join(arena, runtime, name);
    if (access(path, X_OK) != 0)
        path = wf_format(arena, "%s/../bin/%s", runtime, name);
    return access(path, X_OK) == 0 ? path : name;
}

static bool open_pipe(int *reader, int *writer) {
    int ends[2];
#ifdef __APPLE__
    if (pipe(ends) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
#else
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
#endif
    *reader = ends[0];
    *writer = ends[1];
    return true;
}

/* Gives 0, or a value of errno. */
static int spawn(const char *path, const char *const *arguments, const int *writers, pid_t *id) {
    posix_spawn_file_actions_t actions;
    int reason = posix_spawn_file_actions_init(&actions);
    if (reason)
        return reason;
    if (posix_spawn_file_actions_adddup2(&actions, writers[OUTPUT], STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, writers[ERRORS], STDERR_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0))
        reason = ENOMEM;
    else
        reason = posix_spawnp(id, path, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return reason;
}

static weft_status start(child *process, const char *const *arguments) {
    wf_arena arena = {0};
    int writers[PIPE_COUNT] = {-1, -1}, reason;
    pid_t id = 0;
    if (open_pipe(&process->pipes[OUTPUT].fd, &writers[OUTPUT]) &&
        open_pipe(&process->pipes[ERRORS].fd, &writers[ERRORS]))
        reason = spawn(find_program(&arena, process->name), arguments, writers, &id);
    else
        reason = errno;
    wf_arena_free(&arena);
    for (int i = 0; i < PIPE_COUNT; i++)
        if (writers[i] >= 0)
            close(writers[i]);
    if (reason == ENOENT)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the program %s is not installed", process->name);
    process->id = reason ? 0 : id;
    errno = reason;
    return reason ? wf_fail_errno("run", process->name) : WEFT_OK;
}

static weft_status keep_errors(const void *bytes, size_t size, void *user) {
    wf_process_end *end = user;
    const size_t room = sizeof end->errors - 1 - strlen(end->errors);
    strncat(end->errors, bytes, size < room ? size : room);
    return WEFT_OK;
}

static weft_status pass_on(struct pollfd *source, weft_writer writer) {
    char block[READ_BYTES];
    const ssize_t size = read(source->fd, block, sizeof block);
    if (size > 0)
        return writer.write(block, (size_t)size, writer.user);
    if (size == 0 || errno != EINTR) {
        close(source->fd);
        source->fd = -1;
    }
    return WEFT_OK;
}

static weft_status collect_status(child *process, wf_process_end *end) {
    int how;
    const pid_t ended = waitpid(process->id, &how, WNOHANG);
    if (ended != 0)
        process->id = 0;
    if (ended > 0)
        end->exit_status = WIFEXITED(how) ? WEXITSTATUS(how) : KILLED_BY_SIGNAL + WTERMSIG(how);
    return ended < 0 ? wf_fail_errno("wait for", process->name) : WEFT_OK;
}

static weft_status follow(child *process, double most_seconds, weft_writer output,
                          wf_process_end *end) {
    const weft_writer writers[PIPE_COUNT] = {output, {keep_errors, end}};
    const double deadline = wf_clock_seconds() + most_seconds;
    while (process->id) {
        if (wf_clock_seconds() > deadline)
            return wf_fail(WEFT_ERROR_LIMIT, "%s took more than the limit of %g seconds",
                           process->name, most_seconds);
        const bool is_silent = process->pipes[OUTPUT].fd < 0 && process->pipes[ERRORS].fd < 0;
        const int ready = poll(process->pipes, PIPE_COUNT, is_silent ? 1 : LOOK_EVERY_MILLISECONDS);
        for (int i = 0; ready > 0 && i < PIPE_COUNT; i++)
            if (process->pipes[i].revents)
                WF_TRY(pass_on(&process->pipes[i], writers[i]));
        if (is_silent)
            WF_TRY(collect_status(process, end));
    }
    return WEFT_OK;
}

weft_status wf_process_run(const char *const *arguments, double most_seconds, weft_writer output,
                           wf_process_end *end) {
    *end = (wf_process_end){0};
    child process = {arguments[0], 0, {{-1, POLLIN}, {-1, POLLIN}}};
    weft_status status = start(&process, arguments);
    if (status == WEFT_OK)
        status = follow(&process, most_seconds, output, end);
    if (process.id && kill(process.id, SIGKILL) == 0)
        while (waitpid(process.id, NULL, 0) < 0 && errno == EINTR)
            continue;
    for (int i = 0; i < PIPE_COUNT; i++)
        if (process.pipes[i].fd >= 0)
            close(process.pipes[i].fd);
    return status;
}

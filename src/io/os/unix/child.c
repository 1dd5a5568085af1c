#include "io/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/os/library.h"
#include "io/os/path.h"

#ifdef __APPLE__
#include <crt_externs.h>
#include <libproc.h>
#define environ (*_NSGetEnviron())
#endif

enum {
    OUTPUT,
    ERRORS,
    KILLED_BY_SIGNAL = 128, /* is added to its number, as a shell does */
    LOOK_EVERY_MILLISECONDS = 100,
    LINE_SIZE = 128
};

static const char *find_program(wf_arena *arena, const char *name) {
    const char *runtime = wf_runtime_folder(arena);
    if (!runtime)
        return name;
    const char *path = wf_path_join(arena, runtime, name);
    if (access(path, X_OK) != 0)
        path = wf_format(arena, "%s/../bin/%s", runtime, name);
    return access(path, X_OK) == 0 ? path : name;
}

static bool open_pipe(intptr_t *reader, int *writer) {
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

bool wf_child_start(wf_arena *arena, const char *const *arguments, wf_child *child) {
    int writers[WF_CHILD_PIPES] = {-1, -1}, reason;
    pid_t id = 0;
    if (open_pipe(&child->pipes[OUTPUT], &writers[OUTPUT]) &&
        open_pipe(&child->pipes[ERRORS], &writers[ERRORS]))
        reason = spawn(find_program(arena, arguments[0]), arguments, writers, &id);
    else
        reason = errno;
    for (int i = 0; i < WF_CHILD_PIPES; i++)
        if (writers[i] >= 0)
            close(writers[i]);
    child->id = reason ? 0 : id;
    errno = reason;
    return reason == 0;
}

size_t wf_child_read(wf_child *child, char *block, size_t room, int *pipe) {
    struct pollfd pipes[] = {{(int)child->pipes[OUTPUT], POLLIN},
                             {(int)child->pipes[ERRORS], POLLIN}};
    const bool is_ending = pipes[OUTPUT].fd < 0 && pipes[ERRORS].fd < 0;
    if (poll(pipes, WF_CHILD_PIPES, is_ending ? 1 : LOOK_EVERY_MILLISECONDS) <= 0)
        return 0;
    *pipe = pipes[OUTPUT].revents ? OUTPUT : ERRORS;
    const ssize_t size = read(pipes[*pipe].fd, block, room);
    if (size == 0 || (size < 0 && errno != EINTR))
        wf_child_close_pipe(child, *pipe);
    return size > 0 ? (size_t)size : 0;
}

void wf_child_close_pipe(wf_child *child, int pipe) {
    if (child->pipes[pipe] >= 0)
        close((int)child->pipes[pipe]);
    child->pipes[pipe] = -1;
}

#ifdef __APPLE__
uint64_t wf_child_memory(const wf_child *child) {
    struct rusage_info_v0 usage;
    const int failed = proc_pid_rusage((pid_t)child->id, RUSAGE_INFO_V0, (rusage_info_t *)&usage);
    return failed ? 0 : usage.ri_phys_footprint;
}
#else
/* The file starts with three counts of pages: all, those in memory, and those of files there. */
uint64_t wf_child_memory(const wf_child *child) {
    char path[LINE_SIZE], line[LINE_SIZE] = {0}, *rest;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)child->id);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t size = read(file, line, sizeof line - 1);
    close(file);
    const uint64_t resident = strtoull(line + strcspn(line, " "), &rest, 0);
    const uint64_t of_files = strtoull(rest, NULL, 0);
    return size > 0 ? (resident - of_files) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}
#endif

bool wf_child_collect(wf_child *child, int *exit_status) {
    int how;
    const pid_t ended = waitpid((pid_t)child->id, &how, WNOHANG);
    if (ended != 0)
        child->id = 0;
    if (ended > 0)
        *exit_status = WIFEXITED(how) ? WEXITSTATUS(how) : KILLED_BY_SIGNAL + WTERMSIG(how);
    return ended >= 0;
}

void wf_child_kill(wf_child *child) {
    if (kill((pid_t)child->id, SIGKILL) == 0)
        while (waitpid((pid_t)child->id, NULL, 0) < 0 && errno == EINTR)
            continue;
}

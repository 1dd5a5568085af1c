/* Linked into a copy of the command. Each call that changes the disk is a stage, and
 * $WEFT_STAGE_FAULT says what happens there:
 *   pause      the process stops before each stage, so that a test can see what a kill would leave
 *   full:N     the disk is full from stage N on
 *   memory:N   Weft's allocations fail from stage N on
 *   signal:N   the process gets SIGTERM at stage N */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

static long stage;

/* How many stages ago this kind of fault struck, or a negative number. */
static long since(const char *kind) {
    const int decimal = 10;
    const char *fault = getenv("WEFT_STAGE_FAULT");
    if (!fault || strncmp(fault, kind, strlen(kind)) != 0)
        return -1;
    return stage - strtol(fault + strlen(kind), NULL, decimal);
}

static void enter_stage(void) {
    stage++;
    if (since("pause") >= 0)
        raise(SIGSTOP);
    if (since("signal:") == 0)
        raise(SIGTERM);
}

static bool has_room(void) {
    enter_stage();
    errno = ENOSPC;
    return since("full:") < 0;
}

static bool has_memory(void) {
    bool fails = since("memory:") >= 0;
    errno = fails ? ENOMEM : errno;
    return !fails;
}

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(int, mkdir, (const char *path, mode_t mode)) {
    return access(path, F_OK) == 0 || has_room() ? __real_mkdir(path, mode) : -1;
}

WRAP(FILE *, fopen, (const char *path, const char *mode)) {
    return mode[0] == 'r' || has_room() ? __real_fopen(path, mode) : NULL;
}

WRAP(ssize_t, write, (int descriptor, const void *bytes, size_t size)) {
    return has_room() ? __real_write(descriptor, bytes, size) : -1;
}

/* No test here survives the machine, so none waits for the disk. */
WRAP(int, fsync, (int descriptor)) {
    (void)descriptor;
    return has_room() ? 0 : -1;
}

/* A rename back to a name that was just freed takes no room. */
WRAP(int, rename, (const char *from, const char *to)) {
    return has_room() || since("full:") > 0 ? __real_rename(from, to) : -1;
}

WRAP(int, remove, (const char *path)) {
    enter_stage();
    return __real_remove(path);
}

WRAP(void *, malloc, (size_t size)) {
    return has_memory() ? __real_malloc(size) : NULL;
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return has_memory() ? __real_calloc(count, size) : NULL;
}

WRAP(void *, realloc, (void *block, size_t size)) {
    return has_memory() ? __real_realloc(block, size) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

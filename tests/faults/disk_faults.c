#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "faults/disk_faults.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static scenario *job; /* of the sweep in progress */
static bool full;

void make_room(void) {
    full = false;
}

static weft_status run_job(void *user) {
    weft_status status = job(user);
    make_room();
    if (status != WEFT_OK && !strstr(weft_last_error(), strerror(ENOSPC)))
        fail_with("the message does not name the cause: %s", weft_last_error());
    return status;
}

void sweep_disk(const char *name, scenario *run, void *user) {
    job = run;
    sweep_allocations(name, run_job, user,
                      (sweep_options){.by_stack = true, .own_faults = WEFT_ERROR_IO});
    job = NULL;
}

static bool is_full(void) {
    full = full || (job && fault_is_due());
    if (full)
        errno = ENOSPC;
    return full;
}

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(mkdir);
WRAP(mkstemp);
WRAP(fopen);
WRAP(fwrite);
WRAP(write);
WRAP(fflush);
WRAP(fsync);
WRAP(fclose);
WRAP(rename);

int __wrap_mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && is_full() ? -1 : __real_mkdir(path, mode);
}

int __wrap_mkstemp(char *pattern) {
    return is_full() ? -1 : __real_mkstemp(pattern);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    return mode[0] != 'r' && is_full() ? NULL : __real_fopen(path, mode);
}

size_t __wrap_fwrite(const void *bytes, size_t size, size_t count, FILE *stream) {
    size_t written = __real_fwrite(bytes, size, is_full() ? count / 2 : count, stream);
    errno = full ? ENOSPC : errno;
    return written;
}

ssize_t __wrap_write(int descriptor, const void *bytes, size_t size) {
    if (full && is_full())
        return -1;
    return __real_write(descriptor, bytes, is_full() ? size / 2 : size);
}

int __wrap_fflush(FILE *stream) {
    return is_full() ? EOF : __real_fflush(stream);
}

/* No test here survives the machine, so none waits for the disk. */
int __wrap_fsync(int descriptor) {
    (void)descriptor;
    return is_full() ? -1 : 0;
}

int __wrap_fclose(FILE *stream) {
    bool writes = (fcntl(fileno(stream), F_GETFL) & O_ACCMODE) != O_RDONLY;
    int result = __real_fclose(stream);
    return writes && is_full() ? EOF : result;
}

/* Only the rename that fills the disk fails: one back to a name that was just freed takes no room.
 */
int __wrap_rename(const char *from, const char *to) {
    return !full && is_full() ? -1 : __real_rename(from, to);
}
/* NOLINTEND(bugprone-reserved-identifier) */

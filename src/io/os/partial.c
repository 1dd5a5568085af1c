#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/os/file.h"

static bool lock(int descriptor) {
    int result;
    do
        result = flock(descriptor, LOCK_EX);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* Whoever held the lock before may have renamed or removed the file. */
static bool still_has_its_name(wf_partial *partial) {
    struct stat opened, named;
    if (fstat(partial->descriptor, &opened) != 0 || stat(partial->path, &named) != 0)
        return false;
    partial->size = opened.st_size;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static weft_status open_own(const char *path, wf_arena *arena, wf_partial *partial) {
    char *pattern = (char *)wf_format(arena, "%s.partial-XXXXXX", path);
    if (arena->failed)
        return wf_fail_memory();
    *partial = (wf_partial){pattern, mkostemp(pattern, O_APPEND | O_CLOEXEC)};
    return partial->descriptor < 0 ? wf_fail_errno("write", path) : WEFT_OK;
}

weft_status wf_partial_open(const char *path, wf_arena *arena, wf_partial *partial) {
    *partial = (wf_partial){wf_format(arena, "%s.partial", path), -1, .shared = true};
    if (arena->failed)
        return wf_fail_memory();
    for (;;) {
        partial->descriptor = open(
            partial->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
        if (partial->descriptor < 0)
            return wf_fail_errno("write", path);
        if (!lock(partial->descriptor)) {
            close(partial->descriptor);
            partial->descriptor = -1;
            return open_own(path, arena, partial);
        }
        if (still_has_its_name(partial))
            return WEFT_OK;
        close(partial->descriptor);
    }
}

weft_status wf_partial_append(wf_partial *partial, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(partial->descriptor, (const char *)bytes + done, size - done);
        if (written < 0)
            return wf_fail_errno("write", partial->path);
        done += (size_t)written;
        partial->size += written;
    }
    return WEFT_OK;
}

weft_status wf_partial_clear(wf_partial *partial) {
    if (partial->size > 0 && ftruncate(partial->descriptor, 0) != 0)
        return wf_fail_errno("write", partial->path);
    partial->size = 0;
    return WEFT_OK;
}

/* A forked child shares the lock, so closing alone might not end it. */
static void release(wf_partial *partial) {
    flock(partial->descriptor, LOCK_UN);
    close(partial->descriptor);
    partial->descriptor = -1;
}

weft_status wf_partial_finish(wf_partial *partial, const char *path) {
    if (fsync(partial->descriptor) != 0 || rename(partial->path, path) != 0)
        return wf_fail_errno("write", path);
    release(partial);
    return WEFT_OK;
}

void wf_partial_close(wf_partial *partial, bool keep) {
    if (partial->descriptor < 0)
        return;
    if (!keep || !partial->shared || partial->size == 0)
        unlink(partial->path);
    release(partial);
}

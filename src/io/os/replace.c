/* Replacing one file: write, then rename. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/os/file.h"

typedef struct open_file {
    FILE *stream;
    const char *name; /* for messages */
} open_file;

static weft_status write_piece(const void *bytes, size_t size, void *user) {
    open_file *file = user;
    if (size > 0 && fwrite(bytes, 1, size, file->stream) != size)
        return wf_fail_errno("write", file->name);
    return WEFT_OK;
}

/* Closes the stream. */
static weft_status write_all(FILE *stream, const wf_new_file *wanted, bool flush) {
    open_file file = {stream, wanted->path};
    if (!stream)
        return wf_fail_errno("write", file.name);
    weft_status status = wanted->produce((weft_writer){write_piece, &file}, wanted->user);
    if (status == WEFT_OK && (fflush(stream) != 0 || (flush && fsync(fileno(stream)) != 0)))
        status = wf_fail_errno("write", file.name);
    if (fclose(stream) != 0 && status == WEFT_OK)
        status = wf_fail_errno("write", file.name);
    return status;
}

static bool is_open_as(const char *path, int descriptor) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* /dev/stdout is a link that may lead to a plain file. */
static bool is_stream(const char *path) {
    wf_path_info info = wf_path_describe(path);
    return info.kind == WF_PATH_SPECIAL || (info.is_link && is_open_as(path, STDOUT_FILENO));
}

/* Writers of one path take turns. The one before may have renamed the file that was waited for.
 * Gives the descriptor that holds the lock, or -1. */
static int claim(const char *temporary) {
    for (;;) {
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
        if (descriptor < 0)
            return -1;
        bool interrupted = flock(descriptor, LOCK_EX) != 0 && errno == EINTR;
        if (!interrupted && is_open_as(temporary, descriptor))
            return descriptor;
        close(descriptor);
    }
}

void wf_file_copy_permissions(const char *from, const char *to) {
    struct stat old, new;
    if (stat(from, &old) == 0 && lstat(to, &new) == 0 && S_ISREG(old.st_mode) &&
        S_ISREG(new.st_mode))
        chmod(to, (old.st_mode & ACCESSPERMS) | S_IWUSR);
}

static weft_status replace_through(const char *temporary, const wf_new_file *file, bool flush) {
    wf_path_info left = wf_path_describe(temporary);
    if (left.is_link && left.kind != WF_PATH_SPECIAL) /* what it leads to is not ours */
        unlink(temporary);
    int lock = claim(temporary);
    if (lock < 0)
        return wf_fail_errno("write", file->path);
    wf_file_copy_permissions(file->path, temporary);
    weft_status status = write_all(fopen(temporary, "wbe"), file, flush);
    if (status == WEFT_OK)
        status = wf_file_rename(temporary, file->path);
    if (status != WEFT_OK)
        unlink(temporary);
    flock(lock, LOCK_UN);
    close(lock);
    return status;
}

static weft_status replace(const wf_new_file *file, bool flush) {
    if (is_stream(file->path))
        return write_all(fopen(file->path, "abe"), file, false);
    wf_text temporary = {0};
    wf_text_printf(&temporary, "%s" WF_TEMPORARY_ENDING, file->path);
    weft_status status =
        temporary.failed ? wf_fail_memory() : replace_through(temporary.data, file, flush);
    wf_text_free(&temporary);
    return status;
}

weft_status wf_file_produce(const char *path, wf_producer produce, void *user) {
    return replace(&(wf_new_file){path, produce, user}, true);
}

weft_status wf_file_produce_unflushed(const char *path, wf_producer produce, void *user) {
    return replace(&(wf_new_file){path, produce, user}, false);
}

weft_status wf_file_replace(const char *path, const void *bytes, size_t size) {
    return wf_file_produce(path, wf_produce_bytes, &(weft_bytes){bytes, size});
}

/* Replacing one file: write, then rename. */
#include "io/os/calls.h"
#include "io/os/file.h"
#include "io/os/terminal.h"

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
    if (status == WEFT_OK &&
        (fflush(stream) != 0 || (flush && !wf_os_flush(wf_os_descriptor(stream)))))
        status = wf_fail_errno("write", file.name);
    if (fclose(stream) != 0 && status == WEFT_OK)
        status = wf_fail_errno("write", file.name);
    return status;
}

/* /dev/stdout is a link that may lead to a plain file. */
static bool is_stream(const char *path) {
    wf_path_info info = wf_path_describe(path);
    return info.kind == WF_PATH_SPECIAL ||
           (info.is_link && wf_os_is_open_as(path, WF_STANDARD_OUTPUT));
}

/* Writers of one path take turns. The one before may have renamed the file that was waited for.
 * Gives the descriptor that holds the lock, or -1. */
static int claim(const char *temporary) {
    for (;;) {
        int descriptor = wf_os_open(temporary, WF_OS_APPEND);
        if (descriptor < 0)
            return -1;
        (void)wf_os_lock(descriptor);
        if (wf_os_is_open_as(temporary, descriptor))
            return descriptor;
        wf_os_close(descriptor);
    }
}

static weft_status replace_through(const char *temporary, const wf_new_file *file, bool flush) {
    wf_path_info left = wf_path_describe(temporary);
    if (left.is_link && left.kind != WF_PATH_SPECIAL) /* what it leads to is not ours */
        wf_os_remove_file(temporary);
    int lock = claim(temporary);
    if (lock < 0)
        return wf_fail_errno("write", file->path);
    wf_file_copy_permissions(file->path, temporary);
    weft_status status = write_all(wf_os_open_stream(temporary, 'w'), file, flush);
    if (status == WEFT_OK)
        status = wf_file_rename(temporary, file->path);
    if (status != WEFT_OK)
        wf_os_remove_file(temporary);
    wf_os_unlock(lock);
    wf_os_close(lock);
    return status;
}

static weft_status replace(const wf_new_file *file, bool flush) {
    if (is_stream(file->path))
        return write_all(wf_os_open_stream(file->path, 'a'), file, false);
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

/* Whole files. Every failure's message names the path and the system's reason. */
#ifndef WF_IO_OS_FILE_H
#define WF_IO_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"
#include "weft/host.h"

/* Appends a file's bytes to `contents`. A file of more than `limit` bytes is refused. */
weft_status wf_file_read(const char *path, size_t limit, wf_text *contents);

/* Replaces a file in one step: the bytes go to `<path>.tmp`, are flushed to the disk, and are then
 * renamed. After a failure or a crash, `path` holds what it held before. */
weft_status wf_file_replace(const char *path, const void *bytes, size_t size);

/* The same for bytes that `produce` gives piece by piece. */
typedef weft_status (*wf_producer)(weft_writer writer, void *user);
weft_status wf_file_produce(const char *path, wf_producer produce, void *user);

/* The same for files that belong together. All are on the disk before the first is renamed. */
typedef struct wf_new_file {
    const char *path;
    wf_producer produce;
    void *user;
} wf_new_file;

weft_status wf_files_produce(const wf_new_file *files, size_t count);

/* The producer whose `user` is a weft_bytes. */
weft_status wf_produce_bytes(weft_writer writer, void *bytes);

/* A writer that appends to a text. */
weft_writer wf_text_writer(wf_text *text);

/* Maps a file for reading, until the `release` of `bytes` is called. */
weft_status wf_file_map(const char *path, weft_bytes *bytes);

/* A file that is missing counts as removed. */
weft_status wf_file_remove(const char *path);

/* Fails with "cannot <action> <path>" and errno's reason. */
weft_status wf_fail_errno(const char *action, const char *path);

/* Gives `status`; if it is a failure, puts the path before the message. */
weft_status wf_blame_file(const char *path, weft_status status);

/* Creates a folder and those above it, where they are missing. */
weft_status wf_folder_create(const char *path);

bool wf_path_exists(const char *path);
bool wf_path_is_folder(const char *path);

#endif

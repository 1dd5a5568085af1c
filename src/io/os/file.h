/* Whole files. Every failure's message names the path and the system's reason. */
#ifndef WF_IO_OS_FILE_H
#define WF_IO_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"
#include "io/os/error.h"
#include "io/os/path.h"
#include "weft/host.h"

#define WF_TEMPORARY_ENDING ".weft.tmp"

/* Appends a file's bytes to `contents`. A file of more than `limit` bytes is refused. */
weft_status wf_file_read(const char *path, size_t limit, wf_text *contents);

/* Replaces a file in one step: the bytes go to `<path>.weft.tmp`, are flushed to the disk, and are
 * then renamed. After a failure or a crash, `path` holds what it held before. The new file has the
 * old one's permissions. A pipe or a device is written to, and not replaced. */
weft_status wf_file_replace(const char *path, const void *bytes, size_t size);

/* The same for bytes that `produce` gives piece by piece. */
typedef weft_status (*wf_producer)(weft_writer writer, void *user);
weft_status wf_file_produce(const char *path, wf_producer produce, void *user);

/* The same with no flush, for the many small files that are quickly made again. */
weft_status wf_file_produce_unflushed(const char *path, wf_producer produce, void *user);

/* The same for files of one folder that belong together, through a swap (swap.h). */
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

/* Whether a file can be read, and has just these bytes. */
bool wf_file_holds(const char *path, const void *bytes, size_t size);

/* Hears of each file that this thread is about to read or map. A failure is that of the read. */
typedef struct wf_read_watcher {
    weft_status (*on_read)(const char *path, void *user);
    void *user;
} wf_read_watcher;

void wf_watch_reads(wf_read_watcher chosen);

/* Gives a file that is to replace another that one's permissions, if both are plain files. */
void wf_file_copy_permissions(const char *from, const char *to);

weft_status wf_file_rename(const char *from, const char *to);

/* A file that is missing counts as removed. */
weft_status wf_file_remove(const char *path);

#endif

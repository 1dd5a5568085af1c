/* Whole files. Every failure's message names the path and the system's reason. */
#ifndef WF_IO_FILE_H
#define WF_IO_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"

/* Appends a file's bytes to `contents`. A file of more than `limit` bytes is refused. */
weft_status wf_file_read(const char *path, size_t limit, wf_text *contents);

/* Replaces a file in one step: the bytes go to `<path>.tmp`, are flushed to the disk, and are then
 * renamed. After a failure or a crash, `path` holds what it held before. */
weft_status wf_file_replace(const char *path, const void *bytes, size_t size);

/* Creates a folder and those above it, where they are missing. */
weft_status wf_folder_create(const char *path);

bool wf_path_exists(const char *path);
bool wf_path_is_folder(const char *path);

#endif

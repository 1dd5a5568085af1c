/* The calls on files that each platform's folder provides, and that the rest of this folder is
 * built on. Paths are UTF-8. A failure is false, -1 or NULL, with its reason in errno. */
#ifndef WF_IO_OS_CALLS_H
#define WF_IO_OS_CALLS_H

#include <stdio.h>

#include "io/os/path.h"
#include "weft/host.h"

/* The characters that end the name of a folder in a path. The first is '/'. */
extern const char wf_os_separators[];

/* The length of a path's start that no folder can be created for, such as "/" or "C:\". */
size_t wf_os_root_length(const char *path);

/* ---- Open files. No child program inherits one, and others may rename or remove it. ---- */

typedef enum wf_os_access {
    WF_OS_READ,
    WF_OS_READ_AT_ONCE, /* does not wait for a pipe's writer */
    WF_OS_APPEND,       /* this and the next create a file that is missing */
    WF_OS_APPEND_NO_LINK
} wf_os_access;

int wf_os_open(const char *path, wf_os_access access);

/* Creates a file to append to and to map, with a new name in place of the "XXXXXX" that ends
 * `pattern`. */
int wf_os_open_unique(char *pattern);

/* `mode` is 'r', 'w' or 'a', as for fopen. */
FILE *wf_os_open_stream(const char *path, char mode);
int wf_os_descriptor(FILE *stream);

void wf_os_close(int descriptor);

/* 0 for what is not a plain file. */
int64_t wf_os_size(int descriptor);

/* It may write fewer bytes than it is given, and tells how many. */
int64_t wf_os_write(int descriptor, const void *bytes, size_t size);

bool wf_os_truncate(int descriptor, int64_t size);
bool wf_os_flush(int descriptor);

/* The mapping outlasts the descriptor. */
bool wf_os_map(int descriptor, weft_bytes *bytes);

/* Waits for a lock that holds back only those who ask for it; false where there are no locks. */
bool wf_os_lock(int descriptor);
void wf_os_unlock(int descriptor);

bool wf_os_is_open_as(const char *path, int descriptor);

/* ---- Names ---- */

/* Replaces `to`, even if it is open or mapped. */
bool wf_os_rename(const char *from, const char *to);
bool wf_os_remove_file(const char *path);

/* Follows no link. On Unix it takes no memory from Weft, so it works when that has run out. */
bool wf_os_remove_tree(const char *path);

bool wf_os_create_folder(const char *path);

/* Adds a folder's entries but "." and "..", in any order. */
bool wf_os_read_folder(wf_arena *arena, const char *folder, wf_names *names);

/* Signals, or Ctrl-C, wait until `work` has returned. */
void wf_os_uninterrupted(void (*work)(void *user), void *user);

#endif

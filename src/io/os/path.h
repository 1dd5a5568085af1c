/* What a path leads to, and the entries of folders. */
#ifndef WF_IO_OS_PATH_H
#define WF_IO_OS_PATH_H

#include <stdint.h>

#include "base/arena.h"

typedef enum wf_path_kind {
    WF_PATH_MISSING,
    WF_PATH_FILE,
    WF_PATH_FOLDER,
    WF_PATH_SPECIAL /* a pipe, a device or a socket */
} wf_path_kind;

/* Two paths lead to the same file if and only if they have the same id. */
typedef struct wf_file_id {
    uint64_t device, inode;
} wf_file_id;

typedef struct wf_path_info {
    wf_path_kind kind; /* of what the links lead to, as is all but is_link */
    bool is_link;
    wf_file_id id;
    int64_t size, changed; /* in bytes, and in seconds since 1970 began */
} wf_path_info;

/* For a path that is missing, errno has the reason. */
wf_path_info wf_path_describe(const char *path);

bool wf_path_exists(const char *path);
bool wf_path_is_folder(const char *path);

/* Whether both exist and are one file, by whatever links. */
bool wf_path_same(const char *first, const char *second);
bool wf_is_same_file(wf_path_info a, wf_path_info b);

/* The path from the root, with no link in it, and with '/' between its names. */
weft_status wf_path_resolve(wf_arena *arena, const char *path, const char **real);

/* With one '/' between them. As wf_format does, these give "" when there is no memory. */
const char *wf_path_join(wf_arena *arena, const char *folder, const char *name);
const char *wf_path_folder(wf_arena *arena, const char *path);

/* What follows the last '/', or on Windows the last '\' or the drive. */
const char *wf_path_name(const char *path);

/* Whether it starts from a root, and not from the working folder. */
bool wf_path_is_absolute(const char *path);

/* Creates a folder and those above it, where they are missing. */
weft_status wf_folder_create(const char *path);

/* Keeps other users out of a folder in the user's home, if the system does not already. */
void wf_folder_make_private(const char *path);

/* Removes a folder if it is empty, and otherwise leaves it. */
void wf_folder_remove_if_empty(const char *path);

typedef WF_LIST(const char *) wf_names;

/* A folder's entries but "." and "..", in the order of their bytes. */
weft_status wf_folder_list(wf_arena *arena, const char *folder, wf_names *names);

#endif

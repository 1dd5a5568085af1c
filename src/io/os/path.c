#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/path.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/os/error.h"

wf_path_info wf_path_describe(const char *path) {
    struct stat entry;
    if (lstat(path, &entry) != 0)
        return (wf_path_info){0};
    wf_path_info info = {.is_link = S_ISLNK(entry.st_mode)};
    if (info.is_link && stat(path, &entry) != 0)
        return info;
    info.id = (wf_file_id){entry.st_dev, entry.st_ino};
    if (S_ISREG(entry.st_mode))
        info.kind = WF_PATH_FILE;
    else
        info.kind = S_ISDIR(entry.st_mode) ? WF_PATH_FOLDER : WF_PATH_SPECIAL;
    return info;
}

bool wf_path_exists(const char *path) {
    return wf_path_describe(path).kind != WF_PATH_MISSING;
}

bool wf_path_is_folder(const char *path) {
    return wf_path_describe(path).kind == WF_PATH_FOLDER;
}

bool wf_path_same(const char *first, const char *second) {
    wf_path_info a = wf_path_describe(first), b = wf_path_describe(second);
    return a.kind != WF_PATH_MISSING && a.kind == b.kind && a.id.device == b.id.device &&
           a.id.inode == b.id.inode;
}

weft_status wf_path_resolve(wf_arena *arena, const char *path, const char **real) {
    char resolved[PATH_MAX];
    if (arena->failed)
        return wf_fail_memory();
    if (!realpath(path, resolved))
        return wf_fail_errno("read", path);
    *real = wf_format(arena, "%s", resolved);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

const char *wf_path_join(wf_arena *arena, const char *folder, const char *name) {
    bool has_slash = folder[0] != '\0' && folder[strlen(folder) - 1] == '/';
    return wf_format(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

const char *wf_path_folder(wf_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? wf_format(arena, "%.*s", slash == path ? 1 : (int)(slash - path), path) : ".";
}

const char *wf_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Another process may make it at the same moment. */
static weft_status create_one_folder(const char *path) {
    if (mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0)
        return WEFT_OK;
    int reason = errno;
    if (wf_path_is_folder(path))
        return WEFT_OK;
    errno = reason;
    return wf_fail_errno("create the folder", path);
}

weft_status wf_folder_create(const char *path) {
    if (path[0] == '\0')
        return wf_fail(WEFT_ERROR_ARGUMENT, "the folder's name is empty");
    char *prefix = strdup(path);
    if (!prefix)
        return wf_fail_memory();
    weft_status status = WEFT_OK;
    size_t length = strlen(path);
    for (size_t end = 1; end <= length && status == WEFT_OK; end++) {
        if (end < length && path[end] != '/')
            continue;
        prefix[end] = '\0';
        status = create_one_folder(prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

void wf_folder_remove_if_empty(const char *path) {
    rmdir(path);
}

static int by_bytes(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

weft_status wf_folder_list(wf_arena *arena, const char *folder, wf_names *names) {
    *names = (wf_names){0};
    DIR *entries = opendir(folder);
    if (!entries)
        return wf_fail_errno("read", folder);
    for (const struct dirent *entry; errno = 0, (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            (void)WF_PUSH(arena, names, wf_format(arena, "%s", entry->d_name));
    weft_status status = errno != 0 ? wf_fail_errno("read", folder) : WEFT_OK;
    closedir(entries);
    if (names->count > 0)
        qsort(names->items, (size_t)names->count, sizeof *names->items, by_bytes);
    return arena->failed ? wf_fail_memory() : status;
}

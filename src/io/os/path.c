#include "io/os/path.h"

#include <stdlib.h>

#include "io/os/calls.h"
#include "io/os/error.h"

static bool is_separator(char character) {
    return character != '\0' && strchr(wf_os_separators, character);
}

bool wf_path_exists(const char *path) {
    return wf_path_describe(path).kind != WF_PATH_MISSING;
}

bool wf_path_is_folder(const char *path) {
    return wf_path_describe(path).kind == WF_PATH_FOLDER;
}

bool wf_is_same_file(wf_path_info a, wf_path_info b) {
    return a.kind != WF_PATH_MISSING && a.kind == b.kind && a.id.device == b.id.device &&
           a.id.inode == b.id.inode;
}

bool wf_path_same(const char *first, const char *second) {
    return wf_is_same_file(wf_path_describe(first), wf_path_describe(second));
}

const char *wf_path_join(wf_arena *arena, const char *folder, const char *name) {
    bool has_slash = folder[0] != '\0' && is_separator(folder[strlen(folder) - 1]);
    return wf_format(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

const char *wf_path_folder(wf_arena *arena, const char *path) {
    const size_t length = (size_t)(wf_path_name(path) - path);
    if (length == 0)
        return ".";
    return wf_format(arena, "%.*s", (int)length - (length > wf_os_root_length(path)), path);
}

const char *wf_path_name(const char *path) {
    const char *name = path + strlen(path), *first = path + wf_os_root_length(path);
    while (name > first && !is_separator(name[-1]))
        name--;
    return name;
}

bool wf_path_is_absolute(const char *path) {
    return wf_os_root_length(path) > 0;
}

/* Another process may make it at the same moment. */
static weft_status create_one_folder(const char *path) {
    if (wf_os_create_folder(path))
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
    for (size_t end = wf_os_root_length(path) + 1; end <= length && status == WEFT_OK; end++) {
        if (end < length && !is_separator(path[end]))
            continue;
        prefix[end] = '\0';
        status = create_one_folder(prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

static int by_bytes(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

weft_status wf_folder_list(wf_arena *arena, const char *folder, wf_names *names) {
    *names = (wf_names){0};
    if (!wf_os_read_folder(arena, folder, names))
        return wf_fail_errno("read", folder);
    if (names->count > 0)
        qsort(names->items, (size_t)names->count, sizeof *names->items, by_bytes);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

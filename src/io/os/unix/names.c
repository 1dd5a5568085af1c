/* The calls that take paths and open nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/os/cache.h"
#include "io/os/calls.h"
#include "io/os/file.h"

enum {
    MOST_OPEN_FOLDERS = 4
};

const char wf_os_separators[] = "/";

size_t wf_os_root_length(const char *path) {
    return path[0] == '/';
}

wf_path_info wf_path_describe(const char *path) {
    struct stat entry;
    if (lstat(path, &entry) != 0)
        return (wf_path_info){0};
    wf_path_info info = {.is_link = S_ISLNK(entry.st_mode)};
    if (info.is_link && stat(path, &entry) != 0)
        return info;
    info.id = (wf_file_id){(uint64_t)entry.st_dev, entry.st_ino};
    info.size = entry.st_size;
    info.changed = entry.st_mtime;
    if (S_ISREG(entry.st_mode))
        info.kind = WF_PATH_FILE;
    else
        info.kind = S_ISDIR(entry.st_mode) ? WF_PATH_FOLDER : WF_PATH_SPECIAL;
    return info;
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

void wf_cache_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

void wf_file_copy_permissions(const char *from, const char *to) {
    struct stat old, new;
    if (stat(from, &old) == 0 && lstat(to, &new) == 0 && S_ISREG(old.st_mode) &&
        S_ISREG(new.st_mode))
        chmod(to, (old.st_mode & ACCESSPERMS) | S_IWUSR);
}

void wf_folder_make_private(const char *path) {
    chmod(path, S_IRWXU);
}

bool wf_os_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

bool wf_os_remove_file(const char *path) {
    return unlink(path) == 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

bool wf_os_remove_tree(const char *path) {
    return nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0;
}

bool wf_os_create_folder(const char *path) {
    return mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0;
}

void wf_folder_remove_if_empty(const char *path) {
    rmdir(path);
}

bool wf_os_read_folder(wf_arena *arena, const char *folder, wf_names *names) {
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    for (const struct dirent *entry; errno = 0, (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            (void)WF_PUSH(arena, names, wf_format(arena, "%s", entry->d_name));
    const int reason = errno;
    closedir(entries);
    errno = reason;
    return reason == 0;
}

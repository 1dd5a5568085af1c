/* Renaming and removing files that may be in use.
 *
 * Windows will not replace or remove a file that is mapped, nor on older file systems one that is
 * open. It will rename it. So such a file is set aside under a hidden name, and goes when its last
 * user lets go of it. */
#include <stdatomic.h>
#include <wchar.h>

#include "io/os/calls.h"
#include "io/os/file.h"
#include "wide.h"

/* A virus scanner or an indexer may hold a new file for a moment. */
enum {
    MOST_TRIES = 40,
    PAUSE_MILLISECONDS = 50
};

/* Of FILE_RENAME_INFO, from Windows 10 on. */
enum {
    REPLACE_IF_EXISTS = 1,
    POSIX_SEMANTICS = 2
};

static bool is_in_use(void) {
    return errno == EACCES || errno == EBUSY;
}

static bool should_try_again(int *tries) {
    if (!is_in_use() || ++*tries == MOST_TRIES)
        return false;
    Sleep(PAUSE_MILLISECONDS);
    return true;
}

static bool is_plain_file(const wchar_t *path) {
    return !(GetFileAttributesW(path) & FILE_ATTRIBUTE_DIRECTORY); /* all bits, if it is missing */
}

/* In one step, even if `to` is open. */
static bool rename_as_posix(wf_arena *arena, const wchar_t *from, const wchar_t *to) {
    const size_t bytes = wcslen(to) * sizeof *to;
    FILE_RENAME_INFO *info = wf_arena_alloc(arena, sizeof *info + bytes, 1);
    HANDLE file =
        info ? wf_open_wide(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT) : NULL;
    if (!file)
        return false;
    info->Flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS;
    info->FileNameLength = (DWORD)bytes;
    memcpy((char *)info + offsetof(FILE_RENAME_INFO, FileName), to, bytes);
    const bool renamed =
        SetFileInformationByHandle(file, FileRenameInfoEx, info, (DWORD)(sizeof *info + bytes));
    CloseHandle(file);
    return renamed;
}

static bool move(const wchar_t *from, const wchar_t *to) {
    return wf_note_failure(MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING));
}

/* Moves a file into the folder of `neighbour`, and gives its new path or NULL. */
static const wchar_t *set_aside(wf_arena *arena, const wchar_t *path, const char *neighbour) {
    static atomic_uint count;
    const char *name =
        wf_format(arena, ".%lu-%u" WF_TEMPORARY_ENDING, GetCurrentProcessId(), count++);
    const wchar_t *aside =
        wf_wide_path(arena, wf_path_join(arena, wf_path_folder(arena, neighbour), name));
    return aside && !arena->failed && is_plain_file(path) && move(path, aside) ? aside : NULL;
}

static void remove_once_unused(const wchar_t *path) {
    SetFileAttributesW(path, FILE_ATTRIBUTE_HIDDEN); /* and no longer read-only */
    HANDLE file = wf_open_wide(path, DELETE, OPEN_EXISTING,
                               FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
    if (file)
        CloseHandle(file);
}

static bool try_rename(wf_arena *arena, const char *from, const char *to) {
    const wchar_t *source = wf_wide_path(arena, from), *target = wf_wide_path(arena, to);
    if (!source || !target)
        return false;
    if (rename_as_posix(arena, source, target) || move(source, target))
        return true;
    const wchar_t *aside = is_in_use() ? set_aside(arena, target, to) : NULL;
    if (!aside)
        return false;
    const bool renamed = move(source, target);
    if (renamed)
        remove_once_unused(aside);
    else
        MoveFileW(aside, target);
    return renamed;
}

bool wf_os_rename(const char *from, const char *to) {
    wf_arena arena = {0};
    bool renamed;
    for (int tries = 0; !(renamed = try_rename(&arena, from, to)) && should_try_again(&tries);)
        continue;
    wf_arena_free(&arena);
    return renamed;
}

/* A removed file may keep its name while it is in use. So it first goes beside `top`, and then the
 * folders below that can be removed. */
static bool try_remove(wf_arena *arena, const wchar_t *path, const char *top) {
    const wchar_t *aside = set_aside(arena, path, top);
    if (!aside)
        return wf_note_failure(is_plain_file(path) ? DeleteFileW(path) : RemoveDirectoryW(path));
    remove_once_unused(aside);
    return true;
}

static bool remove_entry(wf_arena *arena, const char *path, const char *top) {
    const wchar_t *wide = wf_wide_path(arena, path);
    for (int tries = 0; wide && !try_remove(arena, wide, top);)
        if (!should_try_again(&tries))
            return false;
    return wide;
}

static bool remove_all(wf_arena *arena, const char *path, const char *top) {
    const wf_path_info info = wf_path_describe(path);
    wf_names names = {0};
    if (info.kind == WF_PATH_FOLDER && !info.is_link && !wf_os_read_folder(arena, path, &names))
        return false;
    for (int i = 0; i < names.count; i++) {
        const char *entry = wf_path_join(arena, path, names.items[i]);
        errno = ENOMEM;
        if (arena->failed || !remove_all(arena, entry, top))
            return false;
    }
    return remove_entry(arena, path, top);
}

bool wf_os_remove_tree(const char *path) {
    wf_arena arena = {0};
    const bool removed = remove_all(&arena, path, path);
    wf_arena_free(&arena);
    return removed;
}

bool wf_os_remove_file(const char *path) {
    const wf_path_info info = wf_path_describe(path);
    errno = EISDIR;
    return (info.kind != WF_PATH_FOLDER || info.is_link) && wf_os_remove_tree(path);
}

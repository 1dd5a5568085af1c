/* The calls that take paths and leave nothing open. */
#include <wchar.h>

#include "io/os/cache.h"
#include "io/os/calls.h"
#include "io/os/file.h"
#include "wide.h"

/* These need the types of windows.h. */
#include <aclapi.h>
#include <io.h>

const char wf_os_separators[] = "/\\";

/* A root is a drive, or a machine and its share as in \\host\share, and the separator after it. */
size_t wf_os_root_length(const char *path) {
    const char *end = path;
    if (wf_ascii_lower(path[0]) >= 'a' && wf_ascii_lower(path[0]) <= 'z' && path[1] == ':') {
        end += 2;
    } else if (strspn(path, wf_os_separators) == 2) {
        for (int part = 0; part < 2; part++) {
            end += strspn(end, wf_os_separators);
            end += strcspn(end, wf_os_separators);
        }
    }
    return (size_t)(end - path) + (strspn(end, wf_os_separators) > 0);
}

/* Symbolic links and junctions. A file that OneDrive keeps is a reparse point of another kind. */
static bool is_link(const char *path) {
    HANDLE entry =
        wf_open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
    if (!entry)
        return false;
    FILE_ATTRIBUTE_TAG_INFO info;
    const bool known =
        GetFileInformationByHandleEx(entry, FileAttributeTagInfo, &info, sizeof info);
    CloseHandle(entry);
    return known && (info.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
           IsReparseTagNameSurrogate(info.ReparseTag);
}

wf_path_info wf_path_describe(const char *path) {
    if (wf_named_stream(path) >= 0) {
        wf_path_info stream = wf_describe_handle((HANDLE)_get_osfhandle(wf_named_stream(path)));
        stream.is_link = true;
        return stream;
    }
    const bool linked = is_link(path);
    HANDLE handle = wf_open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    wf_path_info info = {0};
    if (handle) {
        info = wf_describe_handle(handle);
        CloseHandle(handle);
    }
    info.is_link = linked;
    return info;
}

weft_status wf_path_resolve(wf_arena *arena, const char *path, const char **real) {
    if (arena->failed)
        return wf_fail_memory();
    HANDLE handle = wf_open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    if (!handle)
        return wf_fail_errno("read", path);
    const DWORD count = GetFinalPathNameByHandleW(handle, NULL, 0, 0) + 1;
    wchar_t *wide = WF_NEW(arena, wchar_t, count);
    const bool named = wide && wf_note_failure(GetFinalPathNameByHandleW(handle, wide, count, 0));
    CloseHandle(handle);
    if (wide && !named)
        return wf_fail_errno("read", path);
    *real = named ? wf_narrow_path(arena, wide) : NULL;
    return *real ? WEFT_OK : wf_fail_memory();
}

void wf_cache_touch(const char *path) {
    HANDLE file = wf_open_path(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, 0);
    if (!file)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

static void copy_access_list(const wchar_t *from, wchar_t *to) {
    PSECURITY_DESCRIPTOR security;
    PACL list;
    SECURITY_DESCRIPTOR_CONTROL control = 0;
    if (GetNamedSecurityInfoW(from, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &list,
                              NULL, &security) != ERROR_SUCCESS)
        return;
    GetSecurityDescriptorControl(security, &control, &(DWORD){0});
    const DWORD inheriting = control & SE_DACL_PROTECTED ? PROTECTED_DACL_SECURITY_INFORMATION
                                                         : UNPROTECTED_DACL_SECURITY_INFORMATION;
    if (list)
        SetNamedSecurityInfoW(to, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION | inheriting, NULL,
                              NULL, list, NULL);
    LocalFree(security);
}

void wf_file_copy_permissions(const char *from, const char *to) {
    const wf_path_info new = wf_path_describe(to);
    wf_arena arena = {0};
    wchar_t *wide_from = wf_wide_path(&arena, from), *wide_to = wf_wide_path(&arena, to);
    if (wide_from && wide_to && wf_path_describe(from).kind == WF_PATH_FILE &&
        new.kind == WF_PATH_FILE && !new.is_link)
        copy_access_list(wide_from, wide_to);
    wf_arena_free(&arena);
}

bool wf_os_create_folder(const char *path) {
    wf_arena arena = {0};
    const wchar_t *wide = wf_wide_path(&arena, path);
    const bool created = wide && wf_note_failure(CreateDirectoryW(wide, NULL));
    wf_arena_free(&arena);
    return created;
}

/* A user's profile is private already, and passes that on. */
void wf_folder_make_private(const char *path) {
    (void)path;
}

/* Windows would remove a link to a folder too. */
void wf_folder_remove_if_empty(const char *path) {
    wf_arena arena = {0};
    const wchar_t *wide = wf_wide_path(&arena, path);
    if (wide && !is_link(path))
        RemoveDirectoryW(wide);
    wf_arena_free(&arena);
}

bool wf_os_read_folder(wf_arena *arena, const char *folder, wf_names *names) {
    const wchar_t *pattern = wf_wide_path(arena, wf_path_join(arena, folder, "*"));
    if (!pattern)
        return false;
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern, &entry);
    if (search == INVALID_HANDLE_VALUE) /* the root of a drive has not even "." */
        return wf_note_failure(GetLastError() == ERROR_FILE_NOT_FOUND);
    do
        if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0) {
            const char *name = wf_narrow(arena, entry.cFileName);
            (void)WF_PUSH(arena, names, name ? name : "");
        }
    while (FindNextFileW(search, &entry));
    const bool is_whole = wf_note_failure(GetLastError() == ERROR_NO_MORE_FILES);
    FindClose(search);
    return is_whole;
}

#include "wide.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/size.h"

#define LONG_FORM L"\\\\?\\"
#define DEVICE_FORM L"\\\\.\\"
#define LONG_NETWORK_FORM LONG_FORM L"UNC\\"

static void *allocate(wf_arena *arena, size_t count, size_t item_size) {
    void *room = count > 0 ? wf_arena_alloc(arena, count, item_size) : NULL;
    if (!room)
        errno = count > 0 ? ENOMEM : EILSEQ;
    return room;
}

wchar_t *wf_widen(wf_arena *arena, const char *text) {
    const int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = allocate(arena, (size_t)count, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *wf_narrow(wf_arena *arena, const wchar_t *text) {
    const int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = allocate(arena, (size_t)count, 1);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
    return narrow;
}

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return wcsncmp(text, start, wcslen(start)) == 0;
}

/* Writes `start` in the room before `text`. */
static wchar_t *prepend(const wchar_t *start, wchar_t *text) {
    return wmemcpy(text - wcslen(start), start, wcslen(start));
}

wchar_t *wf_wide_path(wf_arena *arena, const char *path) {
    const wchar_t *given = wf_widen(arena, path);
    const DWORD count = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    if (!given || !wf_note_failure(count > 0))
        return NULL;
    wchar_t *whole = allocate(arena, WF_COUNT(LONG_NETWORK_FORM) + count, sizeof *whole);
    if (!whole)
        return NULL;
    whole += WF_COUNT(LONG_NETWORK_FORM);
    GetFullPathNameW(given, count, whole, NULL);
    if (starts_with(whole, LONG_FORM) || starts_with(whole, DEVICE_FORM))
        return whole;
    /* After a colon, a name would be that of a hidden stream in another file. */
    if (wcschr(whole + wcslen(L"C:"), L':')) {
        errno = EINVAL;
        return NULL;
    }
    return starts_with(whole, L"\\\\") ? prepend(LONG_NETWORK_FORM, whole + 2)
                                       : prepend(LONG_FORM, whole);
}

char *wf_narrow_path(wf_arena *arena, const wchar_t *path) {
    const bool on_network = starts_with(path, LONG_NETWORK_FORM);
    if (starts_with(path, LONG_FORM))
        path += on_network ? wcslen(LONG_NETWORK_FORM) - 2 : wcslen(LONG_FORM);
    char *narrow = wf_narrow(arena, path);
    if (narrow && on_network)
        narrow[0] = '/';
    for (char *slash = narrow; slash && (slash = strchr(slash, '\\'));)
        *slash = '/';
    return narrow;
}

static int errno_of(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_DISK_QUOTA_EXCEEDED:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
        return EINVAL;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_DIR_NOT_EMPTY:
        return ENOTEMPTY;
    case ERROR_NOT_SAME_DEVICE:
        return EXDEV;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_BAD_EXE_FORMAT:
        return ENOEXEC;
    default:
        return EIO;
    }
}

bool wf_note_failure(bool succeeded) {
    if (!succeeded)
        errno = errno_of(GetLastError());
    return succeeded;
}

const char *wf_windows_error(DWORD code) {
    static _Thread_local char words[WF_MESSAGE_SIZE];
    wchar_t wide[WF_MESSAGE_SIZE / 4];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, wide, WF_COUNT(wide), NULL);
    while (length > 0 && wcschr(L". ", wide[length - 1]))
        wide[--length] = L'\0';
    if (length == 0 || !WideCharToMultiByte(CP_UTF8, 0, wide, -1, words, sizeof words, NULL, NULL))
        snprintf(words, sizeof words, "Windows error %lu", code);
    return words;
}

HANDLE wf_open_wide(const wchar_t *path, DWORD rights, DWORD creation, DWORD flags) {
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE handle = CreateFileW(path, rights, sharing, NULL, creation,
                                flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return wf_note_failure(handle != INVALID_HANDLE_VALUE) ? handle : NULL;
}

HANDLE wf_open_path(const char *path, DWORD rights, DWORD creation, DWORD flags) {
    wf_arena arena = {0};
    const wchar_t *wide = wf_wide_path(&arena, strcmp(path, "/dev/null") == 0 ? "NUL" : path);
    HANDLE handle = wide ? wf_open_wide(wide, rights, creation, flags) : NULL;
    wf_arena_free(&arena);
    return handle;
}

/* Windows counts tenths of microseconds since 1601 began. */
static int64_t seconds_since_1970(FILETIME time) {
    const int64_t ticks_a_second = 10000000, seconds_before_1970 = 11644473600;
    const ULARGE_INTEGER ticks = {{time.dwLowDateTime, time.dwHighDateTime}};
    return (int64_t)ticks.QuadPart / ticks_a_second - seconds_before_1970;
}

wf_path_info wf_describe_handle(HANDLE handle) {
    BY_HANDLE_FILE_INFORMATION file;
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return (wf_path_info){WF_PATH_SPECIAL};
    if (!wf_note_failure(GetFileInformationByHandle(handle, &file)))
        return (wf_path_info){0};
    const ULARGE_INTEGER index = {{file.nFileIndexLow, file.nFileIndexHigh}};
    const ULARGE_INTEGER size = {{file.nFileSizeLow, file.nFileSizeHigh}};
    return (wf_path_info){
        file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? WF_PATH_FOLDER : WF_PATH_FILE,
        .id = {file.dwVolumeSerialNumber, index.QuadPart}, .size = (int64_t)size.QuadPart,
        .changed = seconds_since_1970(file.ftLastWriteTime)};
}

int wf_named_stream(const char *path) {
    static const char *const names[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int i = 0; i < (int)WF_COUNT(names); i++)
        if (strcmp(path, names[i]) == 0)
            return i;
    return -1;
}

/* What the files of this folder share: Windows's text, which is UTF-16, and its errors. */
#ifndef WF_IO_OS_WINDOWS_WIDE_H
#define WF_IO_OS_WINDOWS_WIDE_H

#include <windows.h>

#include "io/os/path.h"

/* These give NULL, with errno set, if there is no memory or the text is not Unicode. */
wchar_t *wf_widen(wf_arena *arena, const char *text);
char *wf_narrow(wf_arena *arena, const wchar_t *text);

/* A whole path, in the form that has no limit of 260 characters; NULL, with errno set, if it cannot
 * be a file's. */
wchar_t *wf_wide_path(wf_arena *arena, const char *path);

/* The path in its usual form, with '/' between its names. */
char *wf_narrow_path(wf_arena *arena, const wchar_t *path);

/* Gives `succeeded`. If that is false, errno gets the nearest to Windows's last error. */
bool wf_note_failure(bool succeeded);

/* Windows's own words for an error, which last until the thread's next call. */
const char *wf_windows_error(DWORD code);

/* Opens a file or a folder, which others may go on to write, rename or remove; NULL if it fails. */
HANDLE wf_open_wide(const wchar_t *path, DWORD rights, DWORD creation, DWORD flags);
HANDLE wf_open_path(const char *path, DWORD rights, DWORD creation, DWORD flags);

wf_path_info wf_describe_handle(HANDLE handle);

/* The descriptor that "/dev/stdin", "/dev/stdout" or "/dev/stderr" stands for; otherwise -1. */
int wf_named_stream(const char *path);

#endif

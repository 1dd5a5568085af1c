/* Open files. The C runtime's descriptors wrap handles that are opened here, since its own allow no
 * rename. */
#include "io/os/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "base/size.h"
#include "io/os/entropy.h"
#include "wide.h"

#define PLACEHOLDER "XXXXXX"

static HANDLE handle_of(int descriptor) {
    return (HANDLE)_get_osfhandle(descriptor);
}

static int open_descriptor(const char *path, DWORD rights, DWORD creation, int flags) {
    if (wf_named_stream(path) >= 0)
        return _dup(wf_named_stream(path));
    HANDLE handle = wf_open_path(path, rights, creation, 0);
    if (!handle)
        return -1;
    int descriptor = -1;
    if (wf_describe_handle(handle).kind == WF_PATH_FOLDER)
        errno = EISDIR;
    else
        descriptor = _open_osfhandle((intptr_t)handle, flags | _O_NOINHERIT);
    if (descriptor < 0)
        CloseHandle(handle);
    return descriptor;
}

int wf_os_open(const char *path, wf_os_access access) {
    if (access == WF_OS_READ || access == WF_OS_READ_AT_ONCE)
        return open_descriptor(path, GENERIC_READ, OPEN_EXISTING, _O_RDONLY);
    if (access == WF_OS_APPEND_NO_LINK && wf_path_describe(path).is_link) {
        errno = ELOOP;
        return -1;
    }
    return open_descriptor(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS, _O_APPEND);
}

int wf_os_open_unique(char *pattern) {
    char *end = pattern + strlen(pattern) - strlen(PLACEHOLDER);
    int descriptor = -1;
    errno = EEXIST;
    for (unsigned char bytes[3];
         descriptor < 0 && errno == EEXIST && wf_get_entropy(bytes, sizeof bytes) == WEFT_OK;) {
        snprintf(end, sizeof PLACEHOLDER, "%02x%02x%02x", bytes[0], bytes[1], bytes[2]);
        descriptor = open_descriptor(pattern, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, _O_APPEND);
    }
    return descriptor;
}

FILE *wf_os_open_stream(const char *path, char mode) {
    const int descriptor = wf_os_open(path, mode == 'r' ? WF_OS_READ : WF_OS_APPEND);
    if (descriptor < 0)
        return NULL;
    const bool is_ready = mode != 'w' || wf_os_truncate(descriptor, 0);
    FILE *stream = is_ready ? _fdopen(descriptor, (char[]){mode, 'b', '\0'}) : NULL;
    if (!stream)
        _close(descriptor);
    return stream;
}

int wf_os_descriptor(FILE *stream) {
    return _fileno(stream);
}

void wf_os_close(int descriptor) {
    _close(descriptor);
}

int64_t wf_os_size(int descriptor) {
    return wf_describe_handle(handle_of(descriptor)).size;
}

int64_t wf_os_write(int descriptor, const void *bytes, size_t size) {
    return _write(descriptor, bytes, (unsigned)wf_min((int64_t)size, WF_GIB));
}

bool wf_os_truncate(int descriptor, int64_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = size};
    return wf_note_failure(
        SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end));
}

bool wf_os_flush(int descriptor) {
    return wf_note_failure(FlushFileBuffers(handle_of(descriptor)));
}

static void unmap(const weft_bytes *bytes) {
    if (bytes->size > 0)
        UnmapViewOfFile(bytes->data);
}

bool wf_os_map(int descriptor, weft_bytes *bytes) {
    *bytes = (weft_bytes){"", (size_t)wf_os_size(descriptor), unmap};
    if (bytes->size == 0)
        return true;
    HANDLE mapping = CreateFileMappingW(handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    bytes->data = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, bytes->size) : NULL;
    const bool mapped = wf_note_failure(bytes->data);
    if (mapping)
        CloseHandle(mapping);
    return mapped;
}

/* A lock keeps everyone from its bytes, so it lies on one that no file reaches. */
#define LOCKED_BYTE (&(OVERLAPPED){.OffsetHigh = INT32_MAX})

bool wf_os_lock(int descriptor) {
    return wf_note_failure(
        LockFileEx(handle_of(descriptor), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, LOCKED_BYTE));
}

void wf_os_unlock(int descriptor) {
    UnlockFileEx(handle_of(descriptor), 0, 1, 0, LOCKED_BYTE);
}

bool wf_os_is_open_as(const char *path, int descriptor) {
    return wf_is_same_file(wf_path_describe(path), wf_describe_handle(handle_of(descriptor)));
}

static SRWLOCK at_work = SRWLOCK_INIT;

static BOOL WINAPI hold_back(DWORD event) {
    (void)event;
    AcquireSRWLockExclusive(&at_work);
    ReleaseSRWLockExclusive(&at_work);
    return FALSE;
}

/* The handler that was added last runs first, in a thread of its own. */
void wf_os_uninterrupted(void (*work)(void *user), void *user) {
    AcquireSRWLockShared(&at_work);
    SetConsoleCtrlHandler(hold_back, TRUE);
    work(user);
    ReleaseSRWLockShared(&at_work);
    SetConsoleCtrlHandler(hold_back, FALSE);
}

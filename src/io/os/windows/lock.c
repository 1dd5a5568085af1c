/* Windows has no locks on folders. So the lock is an event that is named after the folder's id: the
 * one who creates it holds it, and it ends with its handle. It holds only on this machine. */
#include "io/os/lock.h"

#include <wchar.h>

#include "base/size.h"
#include "io/os/error.h"
#include "wide.h"

enum {
    PAUSE_MILLISECONDS = 50
};

static weft_status attempt(wf_lock *lock, const char *folder) {
    const wf_path_info info = wf_path_describe(folder);
    if (info.kind == WF_PATH_MISSING)
        return wf_fail_errno("open", folder);
    wchar_t name[MAX_PATH];
    swprintf(name, WF_COUNT(name), L"Global\\weft-lock-%llx-%llx", info.id.device, info.id.inode);
    SetLastError(ERROR_SUCCESS);
    HANDLE event = CreateEventW(NULL, FALSE, FALSE, name);
    const DWORD reason = GetLastError();
    if (!event && reason != ERROR_ACCESS_DENIED) /* which means that another user has it */
        return wf_fail(WEFT_ERROR_IO, "cannot lock %s: %s", folder, wf_windows_error(reason));
    if (event && reason != ERROR_ALREADY_EXISTS)
        *lock = (wf_lock){(intptr_t)event, (long)GetCurrentProcessId()};
    else if (event)
        CloseHandle(event);
    return WEFT_OK;
}

weft_status wf_lock_take(wf_lock *lock, const char *folder) {
    for (DWORD pause = 0; !wf_lock_is_held(lock); pause = PAUSE_MILLISECONDS) {
        Sleep(pause);
        WF_TRY(attempt(lock, folder));
    }
    return WEFT_OK;
}

weft_status wf_lock_try(wf_lock *lock, const char *folder, const char *activity) {
    if (!wf_lock_is_held(lock))
        WF_TRY(attempt(lock, folder));
    return wf_lock_is_held(lock) ? WEFT_OK
                                 : wf_fail(WEFT_ERROR_IO, "another process is %s", activity);
}

void wf_lock_release(wf_lock *lock) {
    if (wf_lock_is_held(lock))
        CloseHandle((HANDLE)lock->handle);
    *lock = (wf_lock){0};
}

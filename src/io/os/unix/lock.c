#include "io/os/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/os/calls.h"
#include "io/os/error.h"

static weft_status open_folder(wf_lock *lock, const char *folder) {
    if (lock->process)
        return WEFT_OK;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return wf_fail_errno("open", folder);
    *lock = (wf_lock){descriptor, getpid()};
    return WEFT_OK;
}

weft_status wf_lock_take(wf_lock *lock, const char *folder) {
    WF_TRY(open_folder(lock, folder));
    (void)wf_os_lock((int)lock->handle);
    return WEFT_OK;
}

weft_status wf_lock_try(wf_lock *lock, const char *folder, const char *activity) {
    WF_TRY(open_folder(lock, folder));
    if (flock((int)lock->handle, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return WEFT_OK;
    wf_lock_release(lock);
    return wf_fail(WEFT_ERROR_IO, "another process is %s", activity);
}

/* A forked child shares the descriptor, so closing it is not enough, and the child must not end
 * its parent's lock. */
void wf_lock_release(wf_lock *lock) {
    if (lock->process == getpid())
        flock((int)lock->handle, LOCK_UN);
    if (lock->process)
        close((int)lock->handle);
    *lock = (wf_lock){0};
}

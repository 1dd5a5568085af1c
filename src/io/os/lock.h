/* Locks on folders. One ends with its process, so a kill leaves none behind. Where the file system
 * has no locks, these succeed without one. */
#ifndef WF_IO_OS_LOCK_H
#define WF_IO_OS_LOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "weft/status.h"

/* A zeroed one is not held. */
typedef struct wf_lock {
    intptr_t handle;
    long process; /* that took it */
} wf_lock;

/* Waits for the lock, unless it is held already. */
weft_status wf_lock_take(wf_lock *lock, const char *folder);

/* Does not wait: if another has the lock, it fails with "another process is <activity>". */
weft_status wf_lock_try(wf_lock *lock, const char *folder, const char *activity);

static inline bool wf_lock_is_held(const wf_lock *lock) {
    return lock->process != 0;
}

void wf_lock_release(wf_lock *lock);

#endif

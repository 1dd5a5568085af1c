#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "device/forks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <dlfcn.h>
#include <unistd.h>
#endif

#include "device/native/system.h"

static atomic_uint forks, open_devices;

#ifdef __GLIBC__
static bool has_inherited_devices;

static void leave_child(int status, void *unused) {
    (void)unused;
    if (!has_inherited_devices)
        return;
    fflush(NULL);
    _exit(status);
}

/* NVIDIA's own exit handler crashes on a device that came through a fork. This one is registered
 * later, so it runs first, and such a child ends there. It must outlive any dlclose. */
static void guard_exit(void) {
    Dl_info self;
    if (!wf_keep_drivers() || !dladdr(&forks, &self))
        return;
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    on_exit(leave_child, NULL);
}
#endif

#ifndef _WIN32
static void count_fork(void) {
    forks++;
#ifdef __GLIBC__
    has_inherited_devices = open_devices > 0;
#endif
}
#endif

static void watch_forks(void) {
#ifndef _WIN32
    pthread_atfork(NULL, NULL, count_fork);
#endif
#ifdef __GLIBC__
    guard_exit();
#endif
}

unsigned wf_fork_count(void) {
    return forks;
}

void wf_note_device_opened(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    open_devices++;
}

void wf_note_device_closed(void) {
    open_devices--;
}

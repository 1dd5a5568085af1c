#include "io/os/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int wf_os_open(const char *path, wf_os_access access) {
    static const int flags[] = {[WF_OS_READ] = O_RDONLY,
                                [WF_OS_READ_AT_ONCE] = O_RDONLY | O_NONBLOCK,
                                [WF_OS_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
                                [WF_OS_APPEND_NO_LINK] =
                                    O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW};
    return open(path, flags[access] | O_CLOEXEC, DEFFILEMODE);
}

int wf_os_open_unique(char *pattern) {
    return mkostemp(pattern, O_APPEND | O_CLOEXEC);
}

FILE *wf_os_open_stream(const char *path, char mode) {
    return fopen(path, (char[]){mode, 'b', 'e', '\0'});
}

int wf_os_descriptor(FILE *stream) {
    return fileno(stream);
}

void wf_os_close(int descriptor) {
    close(descriptor);
}

int64_t wf_os_size(int descriptor) {
    struct stat info;
    return fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

int64_t wf_os_write(int descriptor, const void *bytes, size_t size) {
    return write(descriptor, bytes, size);
}

bool wf_os_truncate(int descriptor, int64_t size) {
    return ftruncate(descriptor, size) == 0;
}

bool wf_os_flush(int descriptor) {
    return fsync(descriptor) == 0;
}

static void unmap(const weft_bytes *bytes) {
    if (bytes->size > 0)
        munmap((void *)bytes->data, bytes->size);
}

bool wf_os_map(int descriptor, weft_bytes *bytes) {
    struct stat info;
    if (fstat(descriptor, &info) != 0)
        return false;
    if (S_ISDIR(info.st_mode)) {
        errno = EISDIR;
        return false;
    }
    size_t size = (size_t)info.st_size;
    const void *data = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    *bytes = (weft_bytes){data, size, unmap};
    return size == 0 || data != MAP_FAILED; /* NOLINT(performance-no-int-to-ptr) */
}

bool wf_os_lock(int descriptor) {
    int result;
    do
        result = flock(descriptor, LOCK_EX);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* A forked child shares the lock, so closing alone might not end it. */
void wf_os_unlock(int descriptor) {
    flock(descriptor, LOCK_UN);
}

bool wf_os_is_open_as(const char *path, int descriptor) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

void wf_os_uninterrupted(void (*work)(void *user), void *user) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    work(user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

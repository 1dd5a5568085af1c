/* A file that grows under the name `<path>.partial`, perhaps over several runs of the program, and
 * takes a name of its own once it is whole. */
#ifndef WF_IO_OS_PARTIAL_H
#define WF_IO_OS_PARTIAL_H

#include <stdint.h>

#include "base/arena.h"

typedef struct wf_partial {
    const char *path;
    int descriptor; /* -1 once it is closed */
    int64_t size;
    bool shared; /* a later run can find it */
} wf_partial;

/* Opens what an earlier run left, or an empty file, and waits while another thread or process has
 * it. Where the file system has no locks, each caller gets an empty file of its own. */
weft_status wf_partial_open(const char *path, wf_arena *arena, wf_partial *partial);

weft_status wf_partial_append(wf_partial *partial, const void *bytes, size_t size);
weft_status wf_partial_clear(wf_partial *partial);

/* Flushes it to the disk, gives it its name, and closes it. */
weft_status wf_partial_finish(wf_partial *partial, const char *path);

/* Closes it if it is open. It stays for a later run only with `keep`, and if it holds something. */
void wf_partial_close(wf_partial *partial, bool keep);

#endif

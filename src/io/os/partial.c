#include "io/os/partial.h"

#include "io/os/calls.h"
#include "io/os/file.h"

static weft_status open_own(const char *path, wf_arena *arena, wf_partial *partial) {
    char *pattern = (char *)wf_format(arena, "%s.partial-XXXXXX", path);
    if (arena->failed)
        return wf_fail_memory();
    *partial = (wf_partial){pattern, wf_os_open_unique(pattern)};
    return partial->descriptor < 0 ? wf_fail_errno("write", path) : WEFT_OK;
}

weft_status wf_partial_open(const char *path, wf_arena *arena, wf_partial *partial) {
    *partial = (wf_partial){wf_format(arena, "%s.partial", path), -1, .shared = true};
    if (arena->failed)
        return wf_fail_memory();
    for (;;) {
        partial->descriptor = wf_os_open(partial->path, WF_OS_APPEND_NO_LINK);
        if (partial->descriptor < 0)
            return wf_fail_errno("write", path);
        if (!wf_os_lock(partial->descriptor)) {
            wf_os_close(partial->descriptor);
            partial->descriptor = -1;
            return open_own(path, arena, partial);
        }
        partial->size = wf_os_size(partial->descriptor);
        /* Whoever held the lock before may have renamed or removed the file. */
        if (wf_os_is_open_as(partial->path, partial->descriptor))
            return WEFT_OK;
        wf_os_close(partial->descriptor);
    }
}

weft_status wf_partial_append(wf_partial *partial, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        int64_t written = wf_os_write(partial->descriptor, (const char *)bytes + done, size - done);
        if (written < 0)
            return wf_fail_errno("write", partial->path);
        done += (size_t)written;
        partial->size += written;
    }
    return WEFT_OK;
}

weft_status wf_partial_clear(wf_partial *partial) {
    if (partial->size > 0 && !wf_os_truncate(partial->descriptor, 0))
        return wf_fail_errno("write", partial->path);
    partial->size = 0;
    return WEFT_OK;
}

static void release(wf_partial *partial) {
    wf_os_unlock(partial->descriptor);
    wf_os_close(partial->descriptor);
    partial->descriptor = -1;
}

weft_status wf_partial_finish(wf_partial *partial, const char *path) {
    if (!wf_os_flush(partial->descriptor) || !wf_os_rename(partial->path, path))
        return wf_fail_errno("write", path);
    release(partial);
    return WEFT_OK;
}

void wf_partial_close(wf_partial *partial, bool keep) {
    if (partial->descriptor < 0)
        return;
    if (!keep || !partial->shared || partial->size == 0)
        wf_os_remove_file(partial->path);
    release(partial);
}

#include "io/os/scratch.h"

#include <stdlib.h>

#include "io/os/calls.h"
#include "io/os/error.h"

struct wf_scratch_file {
    const char *folder;
    int descriptor;
    weft_bytes mapped;
};

weft_status wf_scratch_file_open(const char *folder, wf_scratch_file **file) {
    wf_arena arena = {0};
    char *path = (char *)wf_path_join(&arena, folder, "scratch-XXXXXX");
    *file = arena.failed ? NULL : malloc(sizeof **file);
    weft_status status = *file ? WEFT_OK : wf_fail_memory();
    if (*file) {
        **file = (wf_scratch_file){folder, wf_os_open_unique(path)};
        if ((*file)->descriptor < 0 || !wf_os_remove_file(path)) {
            status = wf_fail_errno("write in", folder);
            wf_scratch_file_close(*file);
            *file = NULL;
        }
    }
    wf_arena_free(&arena);
    return status;
}

weft_status wf_scratch_file_append(wf_scratch_file *file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        int64_t written = wf_os_write(file->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return wf_fail_errno("write in", file->folder);
        done += written > 0 ? (size_t)written : 0;
    }
    return WEFT_OK;
}

weft_status wf_scratch_file_map(wf_scratch_file *file, const void **bytes) {
    weft_bytes mapped;
    if (!wf_os_map(file->descriptor, &mapped))
        return wf_fail_errno("read in", file->folder);
    file->mapped = mapped;
    *bytes = mapped.data;
    return WEFT_OK;
}

void wf_scratch_file_close(wf_scratch_file *file) {
    if (!file)
        return;
    if (file->mapped.release)
        file->mapped.release(&file->mapped);
    if (file->descriptor >= 0)
        wf_os_close(file->descriptor);
    free(file);
}

#include "io/os/temporary.h"

#include <inttypes.h>

#include "base/size.h"
#include "io/os/calls.h"
#include "io/os/entropy.h"
#include "io/os/error.h"
#include "wide.h"

/* The folder of temporary files is the user's own, and passes its permissions on. */
weft_status wf_temporary_folder(wf_arena *arena, const char **path) {
    wchar_t wide[MAX_PATH + 1];
    if (!wf_note_failure(GetTempPathW(WF_COUNT(wide), wide)))
        return wf_fail_errno("find", "the folder of temporary files");
    uint64_t number;
    WF_TRY(wf_get_entropy(&number, sizeof number));
    const char *parent = wf_narrow_path(arena, wide);
    *path = parent ? wf_format(arena, "%sweft-%016" PRIx64, parent, number) : "";
    if (arena->failed)
        return wf_fail_memory();
    return wf_os_create_folder(*path) ? WEFT_OK : wf_fail_errno("make a folder in", parent);
}

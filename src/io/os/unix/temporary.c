#include "io/os/temporary.h"

#include <stdlib.h>
#include <unistd.h>

#include "io/os/cache.h"
#include "io/os/error.h"
#include "io/os/path.h"

weft_status wf_temporary_folder(wf_arena *arena, const char **path) {
    const char *chosen = wf_environment("TMPDIR"), *parent = chosen ? chosen : "/tmp";
    char *name = (char *)wf_path_join(arena, parent, "weft-XXXXXX");
    if (arena->failed)
        return wf_fail_memory();
    if (!mkdtemp(name)) /* NOLINTNEXTLINE(clang-analyzer-unix.Errno): it takes NULL for success */
        return wf_fail(WEFT_ERROR_IO, "cannot make a folder in %s: %s", parent, strerror(errno));
    *path = name;
    return WEFT_OK;
}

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
    if (mkdtemp(name) != name)
        return wf_fail_errno("make a folder in", parent);
    *path = name;
    return WEFT_OK;
}

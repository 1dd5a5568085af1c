/* Room for files that last only while Weft runs. */
#ifndef WF_IO_OS_TEMPORARY_H
#define WF_IO_OS_TEMPORARY_H

#include "base/arena.h"

/* Makes a new folder among the system's temporary files, which only the user can open. The caller
 * removes it. */
weft_status wf_temporary_folder(wf_arena *arena, const char **path);

#endif

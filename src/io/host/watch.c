/* This is apart from io/os/, of which the command has a copy of its own. */
#include "io/os/file.h"
#include "weft/io.h"

void weft_watch_reads(weft_status (*on_read)(const char *path, void *user), void *user) {
    wf_watch_reads((wf_read_watcher){on_read, user});
}

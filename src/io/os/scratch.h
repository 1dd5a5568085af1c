/* A temporary file with no name, so that even a kill leaves nothing behind. */
#ifndef WF_IO_OS_SCRATCH_H
#define WF_IO_OS_SCRATCH_H

#include "weft/host.h"

typedef struct wf_scratch_file wf_scratch_file;

/* It takes its room on the disk of `folder`, whose name must outlive it. */
weft_status wf_scratch_file_open(const char *folder, wf_scratch_file **file);
weft_status wf_scratch_file_append(wf_scratch_file *file, const void *bytes, size_t size);

/* Maps its bytes until it is closed. Nothing may be added after. */
weft_status wf_scratch_file_map(wf_scratch_file *file, const void **bytes);

void wf_scratch_file_close(wf_scratch_file *file);

#endif

#ifndef WF_IO_OS_ENTROPY_H
#define WF_IO_OS_ENTROPY_H

#include <stddef.h>

#include "weft/status.h"

/* At most 256 bytes that nobody can predict. */
weft_status wf_get_entropy(void *bytes, size_t size);

#endif

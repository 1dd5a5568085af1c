/* The ids of replies and of tool calls. */
#ifndef WF_IO_SERVE_ID_H
#define WF_IO_SERVE_ID_H

#include <stddef.h>

#include "weft/status.h"

/* Writes `length` random letters and digits, and a NUL. */
weft_status wf_random_id(char *id, size_t length);

#endif

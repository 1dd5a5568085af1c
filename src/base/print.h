/* Formatting into a buffer. Kernels are printed a few words at a time, and libc takes longer to set
 * up each call than to print. */
#ifndef WF_BASE_PRINT_H
#define WF_BASE_PRINT_H

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

/* As vsnprintf, for a `size` above 0. It prints %s, %c, %d and PRId64 by itself. */
size_t wf_vprint(char *text, size_t size, const char *format, va_list arguments) WF_PRINTF(3, 0);
size_t wf_print(char *text, size_t size, const char *format, ...) WF_PRINTF(3, 4);

#endif

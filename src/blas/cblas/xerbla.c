/* In a file of its own, so that no compiler binds the calls to it: a program may define its own. */
#include <stdarg.h>
#include <stdio.h>

#include "weft/cblas.h"

void cblas_xerbla(int position, const char *routine, const char *format, ...) {
    if (position > 0)
        fprintf(stderr, "%s did nothing, because of argument %d: ", routine, position);
    else
        fprintf(stderr, "%s did nothing: ", routine);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

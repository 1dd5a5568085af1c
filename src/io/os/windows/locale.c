#include "io/os/locale.h"

#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The result is the name of the thread's own locale, or NULL if it followed the process's. */
void *wf_utf8_locale_begin(void) {
    const bool had_own =
        _configthreadlocale(_ENABLE_PER_THREAD_LOCALE) == _ENABLE_PER_THREAD_LOCALE;
    char *before = had_own ? _strdup(setlocale(LC_CTYPE, NULL)) : NULL;
    setlocale(LC_CTYPE, ".UTF8");
    return before;
}

void wf_utf8_locale_end(void *before) {
    if (before)
        setlocale(LC_CTYPE, before);
    else
        _configthreadlocale(_DISABLE_PER_THREAD_LOCALE);
    free(before);
}

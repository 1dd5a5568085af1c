#include "io/os/locale.h"

#include <locale.h>
#include <pthread.h>
#ifdef __APPLE__
#include <xlocale.h>
#define NAME "UTF-8"
#else
#define NAME "C.UTF-8"
#endif

static locale_t utf8; /* 0 if the system lacks it, and uselocale then changes nothing */

static void create(void) {
    utf8 = newlocale(LC_CTYPE_MASK, NAME, (locale_t)0);
}

void *wf_utf8_locale_begin(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create);
    return uselocale(utf8);
}

void wf_utf8_locale_end(void *before) {
    uselocale(before);
}

/* Finding the host's BLAS. It takes no lock, which another thread might hold as the process forks.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdlib.h>

#include "blas/cblas/host.h"
#include "device/native/system.h"
#include "weft/cblas.h"

#if defined(_WIN32)
#define OPENBLAS "openblas.dll"
#elif defined(__APPLE__)
#define OPENBLAS "libopenblas.0.dylib"
#else
#define OPENBLAS "libopenblas.so.0"
#endif

#ifdef __linux__
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

typedef struct loaded {
    int to_skip;
    char path[PATH_MAX];
} loaded;

static int take_path(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    loaded *self = argument;
    if (!library->dlpi_name[0] || self->to_skip-- > 0)
        return 0;
    snprintf(self->path, sizeof self->path, "%s", library->dlpi_name);
    return 1;
}

/* In this library or in another copy of it, which might pass the call back. */
static bool is_ours(void *library, const void *symbol) {
    const void *mark = dlsym(library, "weft_cblas_device");
    Dl_info its, marked;
    return mark && dladdr(symbol, &its) && dladdr(mark, &marked) &&
           its.dli_fbase == marked.dli_fbase;
}

/* A library that has the function stays open. */
static void *find_in(const char *path, int flags, const char *name) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
    void *symbol = library ? dlsym(library, name) : NULL;
    if (symbol && !is_ours(library, symbol))
        return symbol;
    if (library && flags & RTLD_NOLOAD)
        dlclose(library);
    return NULL;
}

wf_any_function *wf_find_on_host(const char *name) {
    void *symbol = dlsym(RTLD_NEXT, name);
    /* That does not see what a plug-in brought for itself, as Python's modules do. */
    for (int i = 0; !symbol; i++) {
        loaded library = {i};
        if (!dl_iterate_phdr(take_path, &library))
            break;
        symbol = find_in(library.path, RTLD_NOLOAD, name);
    }
    if (!symbol)
        symbol = find_in(OPENBLAS, 0, name);
    wf_any_function *function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}
#else
/* Here a program's calls are bound to one library when it is linked, so it has no other BLAS. */
wf_any_function *wf_find_on_host(const char *name) {
    return wf_find_function(OPENBLAS, name);
}
#endif

void wf_give_up(const char *routine, const char *reason) {
    cblas_xerbla(0, routine, "%s; and no other BLAS can take the call, not even " OPENBLAS "\n",
                 reason);
    abort();
}

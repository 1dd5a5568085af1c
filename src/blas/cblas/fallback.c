#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "blas/cblas/fallback.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/cblas.h"

#ifdef __APPLE__
#define OPENBLAS "libopenblas.0.dylib"
#else
#define OPENBLAS "libopenblas.so.0"
#endif

/* It takes no lock of its own, which another thread might hold as the process forks. */
static void *find_in_openblas(const char *name) {
    static void *_Atomic library;
    if (!library)
        library = dlopen(OPENBLAS, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, name) : NULL;
}

wf_any_function *wf_fallback_routine(const char *name, const char *reason) {
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    void *symbol = dlsym(RTLD_NEXT, name);
    symbol = symbol ? symbol : find_in_openblas(name);
    if (!symbol) {
        cblas_xerbla(0, name, "%s; and no other BLAS can take the call: %s\n", reason, dlerror());
        abort();
    }
    if (!atomic_flag_test_and_set(&has_told))
        fprintf(stderr, "%s runs on the host, as will others that the device cannot do: %s\n", name,
                reason);
    wf_any_function *routine;
    memcpy(&routine, &symbol, sizeof routine);
    return routine;
}

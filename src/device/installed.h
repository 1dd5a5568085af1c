/* An installed Weft keeps a few files beside the libraries of its runtime, wherever that has been
 * moved to. This is for Linux, and needs _GNU_SOURCE. It is inline because libweft and libweft_io
 * each use it. */
#ifndef WF_DEVICE_INSTALLED_H
#define WF_DEVICE_INSTALLED_H

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Whether a file `name` can be read beside the library that holds `address`; if so, at `path`. */
static inline bool wf_find_beside(const void *address, const char *name, char path[PATH_MAX]) {
    Dl_info library;
    char real[PATH_MAX];
    if (!dladdr(address, &library) || !realpath(library.dli_fname, real))
        return false;
    snprintf(path, PATH_MAX, "%s/%s", dirname(real), name);
    return access(path, R_OK) == 0;
}

#endif

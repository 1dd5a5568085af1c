#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "device/native/system.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "base/size.h"

#ifdef __linux__
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Whether a file `name` can be read beside the library that holds `address`; if so, at `path`. */
static bool find_beside(const void *address, const char *name, char path[PATH_MAX]) {
    Dl_info library;
    char real[PATH_MAX];
    if (!dladdr(address, &library) || !realpath(library.dli_fname, real))
        return false;
    snprintf(path, PATH_MAX, "%s/%s", dirname(real), name);
    return access(path, R_OK) == 0;
}
#endif

wf_function *wf_find_function(const char *library, const char *name) {
#ifdef _WIN32
    HMODULE loaded = LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    return loaded ? (wf_function *)GetProcAddress(loaded, name) : NULL;
#else
    void *loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    return loaded ? __extension__(wf_function *) dlsym(loaded, name) : NULL;
#endif
}

wf_function *wf_find_in_installed_lavapipe(const char *name) {
#ifdef __linux__
    char path[PATH_MAX];
    wf_function *in_loader = wf_find_function("libvulkan.so.1", "vkGetInstanceProcAddr");
    const void *loader = __extension__(void *) in_loader;
    if (loader && find_beside(loader, "weft-lavapipe.json", path) &&
        find_beside(loader, "libvulkan_lvp.so", path))
        return wf_find_function(path, name);
#endif
    (void)name;
    return NULL;
}

/* Each time that NVIDIA's driver is loaded it takes static thread-local storage, which unloading
 * does not give back. After thirty devices a process would find no GPU. */
bool wf_keep_drivers(void) {
    bool has_nvidia = false;
#ifdef __linux__
    static const char *const drivers[] = {"libGLX_nvidia.so.0", "libEGL_nvidia.so.0"};
    for (size_t i = 0; i < WF_COUNT(drivers); i++) {
        void *loaded = dlopen(drivers[i], RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        has_nvidia = has_nvidia || loaded;
        if (loaded)
            dlclose(loaded);
    }
#endif
    return has_nvidia;
}

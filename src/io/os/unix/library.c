#include "io/os/library.h"

#include <dlfcn.h>
#include <string.h>

#include "io/os/path.h"

/* The run path of Weft's own binaries leads dlopen to the runtime. */
weft_status wf_library_load(const wf_library *library, const char *const *names, void *table,
                            const char *purpose) {
#ifdef __APPLE__
    const char *file = library->dylib;
#else
    const char *file = library->so;
#endif
    void *loaded = dlopen(file, RTLD_NOW | RTLD_LOCAL), *symbol = loaded;
    for (size_t i = 0; symbol && names[i]; i++) {
        symbol = dlsym(loaded, names[i]);
        memcpy((char *)table + i * sizeof symbol, &symbol, sizeof symbol);
    }
    return symbol ? WEFT_OK
                  : wf_fail(WEFT_ERROR_UNSUPPORTED, "%s needs %s: %s", purpose, file, dlerror());
}

/* Of all the runtime, wgpu-native is the one library that is always loaded. */
const char *wf_runtime_folder(wf_arena *arena) {
    const void *function = dlsym(RTLD_DEFAULT, "wgpuCreateInstance");
    Dl_info library;
    const char *path;
    if (!function || !dladdr(function, &library) ||
        wf_path_resolve(arena, library.dli_fname, &path) != WEFT_OK)
        return NULL;
    return wf_path_folder(arena, path);
}

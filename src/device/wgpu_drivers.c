/* What Vulkan's drivers need on Linux. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "device/wgpu_backend.h"

#ifdef __linux__
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/size.h"

/* An installed Weft has lavapipe's manifest beside its WebGPU library, wherever that has been moved
 * to, and only the environment can lead the Vulkan loader there. This runs as the library is
 * loaded, since setenv is not safe once there are threads. */
__attribute__((constructor)) static void offer_installed_lavapipe(void) {
    Dl_info library;
    char path[PATH_MAX], manifest[PATH_MAX];
    if (!dladdr(__extension__(void *) wgpuCreateInstance, &library) ||
        !realpath(library.dli_fname, path))
        return;
    snprintf(manifest, sizeof manifest, "%s/weft-lavapipe.json", dirname(path));
    if (access(manifest, R_OK) == 0)
        setenv("VK_ADD_DRIVER_FILES", manifest, false);
}

/* Each time that NVIDIA's driver is loaded it takes static thread-local storage, which unloading
 * does not give back. After thirty devices a process would find no GPU. */
void wf_wgpu_keep_drivers(void) {
    static const char *const drivers[] = {"libGLX_nvidia.so.0", "libEGL_nvidia.so.0"};
    for (size_t i = 0; i < WF_COUNT(drivers); i++) {
        void *loaded = dlopen(drivers[i], RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        if (loaded)
            dlclose(loaded);
    }
}
#else
void wf_wgpu_keep_drivers(void) {
}
#endif

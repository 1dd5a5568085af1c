/* What Vulkan's drivers need on Linux. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "device/webgpu/webgpu.h"

#ifdef __linux__
#include "base/size.h"
#include "device/installed.h"

/* Only the environment can lead the Vulkan loader to an installed lavapipe. This runs as the
 * library is loaded, since setenv is not safe once there are threads. */
__attribute__((constructor)) static void offer_installed_lavapipe(void) {
    char manifest[PATH_MAX];
    if (wf_find_beside(__extension__(void *) wgpuCreateInstance, "weft-lavapipe.json", manifest))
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

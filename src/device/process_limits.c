#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "device/process_limits.h"

#include "base/error.h"
#include "base/size.h"

#ifdef __linux__
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* What lavapipe and its LLVM take: to load, and to compile a few kernels. */
#define LOADING_BYTES (224 * WF_MIB)
#define COMPILING_BYTES (192 * WF_MIB)
#define STACK_BYTES (8 * WF_MIB)
/* Of its file, for transfers and for the unused ends of blocks. */
#define SPARE_FILE_BYTES (512 * WF_MIB)

enum {
    THREADS_A_CORE = 2,
    MOST_CORES_USED = 32
};

static rlim_t limit_of(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

bool wf_address_space_is_limited(void) {
    return limit_of(RLIMIT_AS) != RLIM_INFINITY;
}

weft_status wf_check_address_space(uint64_t bytes, const char *what) {
    if (!wf_address_space_is_limited())
        return WEFT_OK;
    size_t size = (size_t)bytes + COMPILING_BYTES;
    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return wf_fail(WEFT_ERROR_MEMORY,
                       "%s needs %" PRId64 " MiB more memory, past the process's limit of %" PRId64
                       " MiB (ulimit -v)",
                       what, (int64_t)size / WF_MIB, (int64_t)limit_of(RLIMIT_AS) / WF_MIB);
    munmap(room, size);
    return WEFT_OK;
}

weft_status wf_check_room_for_drivers(void) {
    int64_t threads = THREADS_A_CORE * wf_min(sysconf(_SC_NPROCESSORS_ONLN), MOST_CORES_USED);
    return wf_check_address_space((uint64_t)(LOADING_BYTES + threads * STACK_BYTES),
                                  "opening a device");
}

/* Gaps between the buffers may take as much as they do. */
weft_status wf_check_file_size(uint64_t bytes) {
    uint64_t needed = 2 * bytes + SPARE_FILE_BYTES;
    if (needed <= limit_of(RLIMIT_FSIZE))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_LIMIT,
                   "the CPU's driver keeps its memory in a file, which needs %" PRId64
                   " MiB, past the process's limit of %" PRId64 " MiB (ulimit -f)",
                   (int64_t)needed / WF_MIB, (int64_t)limit_of(RLIMIT_FSIZE) / WF_MIB);
}
#else
bool wf_address_space_is_limited(void) {
    return false;
}

weft_status wf_check_address_space(uint64_t bytes, const char *what) {
    (void)bytes, (void)what;
    return WEFT_OK;
}

weft_status wf_check_room_for_drivers(void) {
    return WEFT_OK;
}

weft_status wf_check_file_size(uint64_t bytes) {
    (void)bytes;
    return WEFT_OK;
}
#endif

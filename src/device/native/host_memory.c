/* How much more memory the process can have: the least of what the machine, its address space and
 * its control groups have left. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "device/backend.h"

#ifdef __linux__
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define NO_BOUND UINT64_MAX

/* The number that follows `key` at the start of a line of the file; `otherwise` if there is none.
 */
static uint64_t number_in(const char *folder, const char *name, const char *key,
                          uint64_t otherwise) {
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "r");
    if (!file)
        return otherwise;
    uint64_t result = otherwise;
    while (fgets(text, sizeof text, file)) {
        if (strncmp(text, key, strlen(key)) != 0)
            continue;
        char *end;
        uint64_t number = strtoull(text + strlen(key), &end, 10);
        if (end > text + strlen(key))
            result = number;
        break;
    }
    fclose(file);
    return result;
}

static uint64_t at_most_left(uint64_t bytes, uint64_t limit, uint64_t used) {
    uint64_t left = limit > used ? limit - used : 0;
    return limit != NO_BOUND && left < bytes ? left : bytes;
}

typedef struct cgroup_version {
    const char *mark; /* stands before the group's path in /proc/self/cgroup */
    const char *root, *limit;
    const char *used; /* its key in memory.stat; cached files do not count, since they give way */
} cgroup_version;

static const cgroup_version versions[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
};

/* Each group above the process's own has a limit too. */
static uint64_t within_groups(uint64_t bytes, const cgroup_version *version, const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", version->root, (int)strcspn(path, "\n"), path);
    while (strlen(folder) >= strlen(version->root)) {
        bytes = at_most_left(bytes, number_in(folder, version->limit, "", NO_BOUND),
                             number_in(folder, "memory.stat", version->used, 0));
        *strrchr(folder, '/') = '\0';
    }
    return bytes;
}

uint64_t wf_backend_host_memory(void) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * page;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = at_most_left(bytes, limit.rlim_cur, number_in("/proc/self", "statm", "", 0) * page);
    FILE *groups = fopen("/proc/self/cgroup", "r");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
            const char *mark = strstr(line, versions[i].mark);
            if (mark)
                bytes = within_groups(bytes, &versions[i], mark + strlen(versions[i].mark));
        }
    }
    if (groups)
        fclose(groups);
    return bytes;
}
#else
uint64_t wf_backend_host_memory(void) {
    return UINT64_MAX;
}
#endif

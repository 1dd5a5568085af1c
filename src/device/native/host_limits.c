/* How much memory and how many cores the process can have: the least of what the machine, the
 * process's own limits and its control groups allow. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <unistd.h>

#include "base/size.h"
#include "device/backend.h"
#include "device/threads.h"

#ifdef __linux__
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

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

/* Cached files do not count as used, since they give way. */
static uint64_t memory_of_v2(uint64_t bytes, const char *group) {
    return at_most_left(bytes, number_in(group, "memory.max", "", NO_BOUND),
                        number_in(group, "memory.stat", "anon ", 0));
}

static uint64_t memory_of_v1(uint64_t bytes, const char *group) {
    return at_most_left(bytes, number_in(group, "memory.limit_in_bytes", "", NO_BOUND),
                        number_in(group, "memory.stat", "total_rss ", 0));
}

/* A group may run for `quota` microseconds in each `period`. */
static uint64_t within_quota(uint64_t cores, uint64_t quota, uint64_t period) {
    return quota == NO_BOUND || period == 0 ? cores
                                            : at_most_left(cores, (quota + period - 1) / period, 0);
}

static uint64_t cores_of_v2(uint64_t cores, const char *group) {
    uint64_t quota = number_in(group, "cpu.max", "", NO_BOUND);
    char before_period[32];
    snprintf(before_period, sizeof before_period, "%llu ", (unsigned long long)quota);
    return within_quota(cores, quota, number_in(group, "cpu.max", before_period, 0));
}

static uint64_t cores_of_v1(uint64_t cores, const char *group) {
    return within_quota(cores, number_in(group, "cpu.cfs_quota_us", "", NO_BOUND),
                        number_in(group, "cpu.cfs_period_us", "", 0));
}

typedef struct controller {
    const char *mark; /* stands before the group's path in /proc/self/cgroup */
    const char *root;
    uint64_t (*bound)(uint64_t amount, const char *group);
} controller;

static const controller memory_controllers[] = {
    {"0::", "/sys/fs/cgroup", memory_of_v2},
    {":memory:", "/sys/fs/cgroup/memory", memory_of_v1},
    {NULL},
};

static const controller core_controllers[] = {
    {"0::", "/sys/fs/cgroup", cores_of_v2},
    {":cpu:", "/sys/fs/cgroup/cpu", cores_of_v1},
    {":cpu,cpuacct:", "/sys/fs/cgroup/cpu", cores_of_v1},
    {NULL},
};

/* Each group above the process's own has a limit too. */
static uint64_t within_path(uint64_t amount, const controller *kind, const char *path) {
    char group[PATH_MAX];
    snprintf(group, sizeof group, "%s%.*s", kind->root, (int)strcspn(path, "\n"), path);
    for (; strlen(group) >= strlen(kind->root); *strrchr(group, '/') = '\0')
        amount = kind->bound(amount, group);
    return amount;
}

static uint64_t within_groups(uint64_t amount, const controller *kinds) {
    FILE *groups = fopen("/proc/self/cgroup", "r");
    if (!groups)
        return amount;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        for (const controller *kind = kinds; kind->mark; kind++) {
            const char *mark = strstr(line, kind->mark);
            if (mark)
                amount = within_path(amount, kind, mark + strlen(kind->mark));
        }
    }
    fclose(groups);
    return amount;
}

uint64_t wf_backend_host_memory(void) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * page;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = at_most_left(bytes, limit.rlim_cur, number_in("/proc/self", "statm", "", 0) * page);
    return within_groups(bytes, memory_controllers);
}

int wf_usable_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)wf_max((int64_t)within_groups((uint64_t)cores, core_controllers), 1);
}
#elif defined(_WIN32)
#include <windows.h>

uint64_t wf_backend_host_memory(void) {
    MEMORYSTATUSEX memory = {sizeof memory};
    return GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : UINT64_MAX;
}

int wf_usable_cores(void) {
    return pthread_num_processors_np(); /* those of the process's affinity mask */
}
#else
uint64_t wf_backend_host_memory(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

int wf_usable_cores(void) {
    return (int)wf_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}
#endif

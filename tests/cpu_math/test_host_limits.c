/* The limits of control groups, read from files that the test makes up. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "device/backend.h"
#include "device/threads.h"

typedef struct file {
    const char *path, *text;
} file;

static const file *files;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
FILE *__wrap_fopen(const char *path, const char *mode);

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
FILE *__wrap_fopen(const char *path, const char *mode) {
    for (const file *at = files; at->path; at++)
        if (strcmp(at->path, path) == 0)
            return fmemopen((void *)at->text, strlen(at->text), mode);
    return NULL;
}

static void a_group_of_version_2_has_the_limits_of_those_above(void **state) {
    (void)state;
    files = (const file[]){{"/proc/self/cgroup", "0::/pod/job\n"},
                           {"/sys/fs/cgroup/pod/job/memory.max", "max\n"},
                           {"/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"},
                           {"/sys/fs/cgroup/pod/memory.max", "9000000\n"},
                           {"/sys/fs/cgroup/pod/memory.stat", "anon 2000000\nfile 6000000\n"},
                           {"/sys/fs/cgroup/pod/cpu.max", "50000 100000\n"},
                           {NULL}};
    assert_int_equal(wf_backend_host_memory(), 7000000);
    assert_int_equal(wf_usable_cores(), 1);
}

static void a_container_of_version_1_sees_its_group_at_the_root(void **state) {
    (void)state;
    files =
        (const file[]){{"/proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n"},
                       {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "9000000\n"},
                       {"/sys/fs/cgroup/memory/memory.stat", "cache 5000000\ntotal_rss 3000000\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                       {NULL}};
    assert_int_equal(wf_backend_host_memory(), 6000000);
    assert_int_equal(wf_usable_cores(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_of_version_2_has_the_limits_of_those_above),
        cmocka_unit_test(a_container_of_version_1_sees_its_group_at_the_root)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

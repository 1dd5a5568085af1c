#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <cmocka.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/threads.h"

enum {
    THREADS = 4,
    MOST_TASKS = 50
};

/* Nothing here is atomic, so ThreadSanitizer sees any hand-off that the pool does not order. */
typedef struct tally {
    wf_pool *pool;
    int round, done[MOST_TASKS];
} tally;

static void count_task(void *argument, int64_t index, int thread) {
    tally *all = argument;
    all->done[index] += all->round;
    ++*(int *)wf_pool_scratch(all->pool, thread);
    sched_yield();
}

static void each_task_runs_once(void **state) {
    (void)state;
    tally all = {wf_pool_create(THREADS, sizeof(int))};
    int tasks = 0;
    for (all.round = 1; all.round < 200; all.round++) {
        int count = all.round % MOST_TASKS;
        wf_pool_run(all.pool, count_task, &all, count);
        for (int i = 0; i < MOST_TASKS; all.done[i++] = 0)
            assert_int_equal(all.done[i], i < count ? all.round : 0);
        tasks += count;
        if (all.round % 16 == 0)
            usleep(2000); /* the workers fall asleep */
    }
    for (int thread = 0; thread < THREADS; thread++)
        tasks -= *(int *)wf_pool_scratch(all.pool, thread);
    assert_int_equal(tasks, 0);
    wf_pool_destroy(all.pool);
}

/* Ends only if every thread takes a task. The caller then has to sleep until the others end. */
static void meet(void *argument, int64_t index, int thread) {
    (void)index;
    atomic_int *arrived = argument;
    for (++*arrived; *arrived < THREADS;)
        sched_yield();
    if (thread > 0)
        usleep(2000);
}

static int hold_meeting(wf_pool *pool) {
    atomic_int arrived = 0;
    wf_pool_run(pool, meet, &arrived, THREADS);
    return arrived;
}

static void all_threads_take_part(void **state) {
    (void)state;
    wf_pool *pool = wf_pool_create(THREADS, 0);
    for (int i = 0; i < 10; i++)
        assert_int_equal(hold_meeting(pool), THREADS);
    wf_pool_destroy(pool);
}

#ifndef WITHOUT_FORK /* ThreadSanitizer cannot follow threads that start in a child */
static void a_forked_child_has_all_its_threads(void **state) {
    (void)state;
    wf_pool *pool = wf_pool_create(THREADS, 0), *unused = wf_pool_create(THREADS, 0);
    hold_meeting(pool);
    hold_meeting(unused);
    pid_t child = fork();
    alarm(60);
    hold_meeting(pool);
    wf_pool_destroy(pool);
    wf_pool_destroy(unused);
    if (child == 0)
        _exit(0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
#endif

static void the_cores_follow_the_affinity(void **state) {
    (void)state;
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_in_range(wf_usable_cores(), 1, CPU_COUNT(&before));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(wf_usable_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(all_threads_take_part),
#ifndef WITHOUT_FORK
        cmocka_unit_test(a_forked_child_has_all_its_threads),
#endif
        cmocka_unit_test(the_cores_follow_the_affinity),
    };
    alarm(60);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A run is a count of tasks that threads take one by one. The caller waits for the tasks and not
 * for the threads, so a thread that the system has put aside holds nothing up. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "device/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#ifndef __wasm__
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

#include "base/size.h"
#include "device/float_mode.h"

#ifndef __wasm__
typedef struct worker {
    wf_pool *pool;
    pthread_t handle;
} worker;

/* Where threads sleep until something holds. */
typedef struct bell {
    pthread_mutex_t lock;
    pthread_cond_t rung;
    atomic_int sleepers;
} bell;
#endif

struct wf_pool {
    int threads;
    size_t scratch_bytes;
    char *memory; /* the scratch of all threads, from its first whole cache line on */
#ifndef __wasm__
    /* The run. A thread reads it only while it holds a task, and so while it cannot change. */
    wf_task *task;
    void *argument;
    int64_t count;
    unsigned float_mode; /* the caller's */
    _Atomic int64_t untaken, unfinished;

    atomic_bool closing;
    bell for_work, for_end;
    int started;
    unsigned process; /* in which the workers were started; 0 for none */
    worker workers[]; /* from 1 on */
#endif
};

#ifdef __wasm__
int wf_usable_cores(void) {
    return 1;
}

static wf_pool *new_pool(int threads) {
    (void)threads;
    wf_pool *pool = calloc(1, sizeof *pool);
    if (pool)
        pool->threads = 1;
    return pool;
}

static void share(wf_pool *pool, wf_task *task, void *argument, int64_t count) {
    (void)pool, (void)task, (void)argument, (void)count;
}

static void stop_workers(wf_pool *pool) {
    (void)pool;
}
#else
enum {
    /* To wake a thread takes tens of microseconds, which is as long as a small kernel. So one that
     * waits first spins, then offers its core to others, and sleeps only after that. */
    SPINS = 256,
    AWAKE_NANOSECONDS = 300000
};

/* Tells this process from those that it was forked from. */
static atomic_uint this_process = 1;

#ifdef _WIN32
static void watch_forks(void) {
}
#else
static void count_fork(void) {
    this_process++;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}
#endif

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void wait_until(bool (*holds)(wf_pool *), wf_pool *pool, bell *alarm) {
    for (int i = 0; i < SPINS; i++, relax())
        if (holds(pool))
            return;
    for (int64_t end = nanoseconds() + AWAKE_NANOSECONDS; nanoseconds() < end; sched_yield())
        if (holds(pool))
            return;
    pthread_mutex_lock(&alarm->lock);
    alarm->sleepers++;
    while (!holds(pool))
        pthread_cond_wait(&alarm->rung, &alarm->lock);
    alarm->sleepers--;
    pthread_mutex_unlock(&alarm->lock);
}

static void ring(bell *alarm) {
    if (alarm->sleepers == 0)
        return;
    pthread_mutex_lock(&alarm->lock);
    pthread_cond_broadcast(&alarm->rung);
    pthread_mutex_unlock(&alarm->lock);
}

static bool has_news(wf_pool *pool) {
    return pool->untaken > 0 || pool->closing;
}

static bool has_ended(wf_pool *pool) {
    return pool->unfinished == 0;
}

static void take_tasks(wf_pool *pool, int thread) {
    int64_t taken = 0;
    for (int64_t left = pool->untaken; left > 0;) {
        if (!atomic_compare_exchange_weak(&pool->untaken, &left, left - 1))
            continue;
        if (taken == 0 && thread > 0)
            wf_set_float_mode(pool->float_mode);
        pool->task(pool->argument, pool->count - left, thread);
        taken++;
        left = pool->untaken;
    }
    if (taken > 0 && atomic_fetch_sub(&pool->unfinished, taken) == taken)
        ring(&pool->for_end);
}

static void *serve(void *argument) {
    worker *self = argument;
    wf_pool *pool = self->pool;
    while (!pool->closing) {
        take_tasks(pool, (int)(self - pool->workers));
        wait_until(has_news, pool, &pool->for_work);
    }
    return NULL;
}

/* If the system refuses a thread, those that it gave do all the work. */
static void start_workers(wf_pool *pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pool->process = this_process;
    pool->for_work = pool->for_end = (bell){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    for (pool->started = 1; pool->started < pool->threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if (pthread_create(&next->handle, NULL, serve, next) != 0)
            break;
    }
}

static void stop_workers(wf_pool *pool) {
    if (pool->process != this_process)
        return;
    pool->closing = true;
    ring(&pool->for_work);
    for (int i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].handle, NULL);
}

static wf_pool *new_pool(int threads) {
    wf_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(worker));
    if (pool)
        pool->threads = threads;
    return pool;
}

static void share(wf_pool *pool, wf_task *task, void *argument, int64_t count) {
    if (pool->process != this_process)
        start_workers(pool);
    pool->task = task;
    pool->argument = argument;
    pool->count = count;
    pool->float_mode = wf_float_mode();
    pool->unfinished = count;
    pool->untaken = count;
    ring(&pool->for_work);
    take_tasks(pool, 0);
    wait_until(has_ended, pool, &pool->for_end);
}
#endif

wf_pool *wf_pool_create(int threads, size_t scratch_bytes) {
    wf_pool *pool = new_pool((int)wf_max(threads, 1));
    if (!pool)
        return NULL;
    pool->scratch_bytes = (size_t)wf_round_up((int64_t)scratch_bytes, WF_CACHE_LINE);
    pool->memory = calloc((size_t)pool->threads, pool->scratch_bytes + WF_CACHE_LINE);
    if (pool->memory)
        return pool;
    free(pool);
    return NULL;
}

void wf_pool_destroy(wf_pool *pool) {
    if (!pool)
        return;
    stop_workers(pool);
    free(pool->memory);
    free(pool);
}

int wf_pool_threads(const wf_pool *pool) {
    return pool->threads;
}

void *wf_pool_scratch(const wf_pool *pool, int thread) {
    size_t skipped = -(uintptr_t)pool->memory % WF_CACHE_LINE;
    return pool->memory + skipped + (size_t)thread * pool->scratch_bytes;
}

void wf_pool_run(wf_pool *pool, wf_task *task, void *argument, int64_t count) {
    if (count > 1 && pool->threads > 1)
        share(pool, task, argument, count);
    else
        for (int64_t i = 0; i < count; i++)
            task(argument, i, 0);
}

typedef struct indexed_work {
    void (*work)(void *argument, int index);
    void *argument;
} indexed_work;

static void do_work(void *argument, int64_t index, int thread) {
    (void)thread;
    const indexed_work *all = argument;
    all->work(all->argument, (int)index);
}

void wf_side_by_side(void (*work)(void *argument, int index), void *argument, int count,
                     int most_threads) {
    wf_pool alone = {.threads = 1};
    int threads = (int)wf_min(count, wf_min(most_threads, WF_MOST_THREADS));
    wf_pool *pool = threads > 1 ? wf_pool_create(threads, 0) : NULL;
    wf_pool_run(pool ? pool : &alone, do_work, &(indexed_work){work, argument}, count);
    wf_pool_destroy(pool);
}

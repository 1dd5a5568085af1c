/* Sharing work among the host's threads. WebAssembly has only one. */
#ifndef WF_DEVICE_THREADS_H
#define WF_DEVICE_THREADS_H

#include <stddef.h>
#include <stdint.h>

enum {
    WF_MOST_THREADS = 16, /* for work that the memory's speed or a driver's locks bound */
    WF_CACHE_LINE = 64
};

/* The cores that the process's affinity and its control groups' quotas allow; at least one. */
int wf_usable_cores(void);

/* Threads that wait for work. One caller at a time may use a pool, and is its thread 0. The others
 * start when they are first needed, and again in a forked child. */
typedef struct wf_pool wf_pool;

/* No two tasks run on the same `thread` at once. */
typedef void wf_task(void *argument, int64_t index, int thread);

/* Each thread gets `scratch_bytes` of its own. NULL if there is no memory. */
wf_pool *wf_pool_create(int threads, size_t scratch_bytes);
void wf_pool_destroy(wf_pool *pool);

int wf_pool_threads(const wf_pool *pool);

/* It starts on a cache line. */
void *wf_pool_scratch(const wf_pool *pool, int thread);

/* Runs the task for each index below `count`, and returns when all are done. Whichever thread is
 * free takes the next index, at a cost of about 0.1 microseconds. A task may not call this. */
void wf_pool_run(wf_pool *pool, wf_task *task, void *argument, int64_t count);

/* Calls `work` for each index below `count`, on at most `most_threads`, this one among them. The
 * others last only as long as the call. */
void wf_side_by_side(void (*work)(void *argument, int index), void *argument, int count,
                     int most_threads);

#endif

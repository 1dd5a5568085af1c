#include "device/threads.h"

#include <stdatomic.h>
#ifndef __wasm__
#include <pthread.h>
#endif

#include "base/size.h"

typedef struct shared_work {
    void (*work)(void *argument, int index);
    void *argument;
    int count;
    atomic_int next;
} shared_work;

static void *take_shares(void *argument) {
    shared_work *all = argument;
    for (int index; (index = atomic_fetch_add(&all->next, 1)) < all->count;)
        all->work(all->argument, index);
    return NULL;
}

void wf_side_by_side(void (*work)(void *argument, int index), void *argument, int count,
                     int most_threads) {
    shared_work all = {work, argument, count};
#ifdef __wasm__
    (void)most_threads;
    take_shares(&all);
#else
    pthread_t threads[WF_MOST_THREADS];
    int started = 0;
    while (started + 1 < wf_min(count, wf_min(most_threads, WF_MOST_THREADS)) &&
           pthread_create(&threads[started], NULL, take_shares, &all) == 0)
        started++;
    take_shares(&all);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
#endif
}

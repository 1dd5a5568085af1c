/* Sharing work among the host's threads. WebAssembly has only one. */
#ifndef WF_DEVICE_THREADS_H
#define WF_DEVICE_THREADS_H

enum {
    WF_MOST_THREADS = 16
};

/* Calls `work` for each index below `count`, on at most `most_threads`, this one among them. */
void wf_side_by_side(void (*work)(void *argument, int index), void *argument, int count,
                     int most_threads);

#endif

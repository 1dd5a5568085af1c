/* The calls on a child program that each platform's folder provides, for process.c. */
#ifndef WF_IO_OS_CHILD_H
#define WF_IO_OS_CHILD_H

#include <stdint.h>

#include "base/arena.h"

enum {
    WF_CHILD_PIPES = 2
};

typedef struct wf_child {
    intptr_t id;                    /* 0 unless it is still to be collected */
    intptr_t pipes[WF_CHILD_PIPES]; /* from its output and from its errors; -1 unless open */
} wf_child;

/* A failure is in errno, which is ENOENT if there is no such program. It may leave pipes open. */
bool wf_child_start(wf_arena *arena, const char *const *arguments, wf_child *child);

/* Waits a moment for either pipe, and gives the number of bytes read from it, which may be 0. A
 * pipe is closed at its end. */
size_t wf_child_read(wf_child *child, char *block, size_t room, int *pipe);
void wf_child_close_pipe(wf_child *child, int pipe);

/* The bytes of memory that it holds, apart from files that it has mapped. 0 if the system does not
 * say, as once it has ended. */
uint64_t wf_child_memory(const wf_child *child);

/* Collects a child if it has ended, and does not wait. A failure is in errno. */
bool wf_child_collect(wf_child *child, int *exit_status);

/* Ends it, and collects it. */
void wf_child_kill(wf_child *child);

#endif

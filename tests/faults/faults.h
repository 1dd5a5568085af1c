/* Making each allocation fail in turn. Every malloc, calloc, realloc and strdup of the program's
 * own objects counts, and so does each request to an arena; those of shared libraries do not. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include "support/support.h"

/* Does a job from start to end, frees all that it made, and gives the first failure's status.
 * It must allocate in the same order each time, once a first run has filled the caches. */
typedef weft_status scenario(void *user);

typedef struct sweep_options {
    /* Of the allocations that share a call stack, only the first and the last fail. A long job
     * needs this, since the time of a full sweep is quadratic. $WEFT_FAULTS=all overrules it. */
    bool by_stack;
    /* The faults are the test's own, at its calls of fault_is_due, and give this status. */
    weft_status own_faults;
} sweep_options;

typedef struct sweep_counts {
    int failed, all;
} sweep_counts;

/* Runs the scenario once for each allocation, with that one failing. A run must give either
 * WEFT_ERROR_MEMORY and a message, or WEFT_OK and the clean run's result; and it must leave no
 * block behind. Prints the counts, and for each bad run the stack of its allocation.
 * $WEFT_FAULTS=N makes only allocation N fail, and leaves a crash to the debugger. */
void sweep_allocations(const char *name, scenario *run, void *user, sweep_options options);

/* The same, for a test that adds up the counts of many sweeps and prints them itself. */
sweep_counts sweep_quietly(const char *name, scenario *run, void *user, sweep_options options);

/* Marks a place where a fault of the test's own could strike, and tells whether it must now. */
bool fault_is_due(void);

/* Adds bytes to the running scenario's result. */
void note_result(const void *bytes, size_t size);

/* Whether this run's allocation has failed yet. None fails after it, so a scenario can go on to
 * check that its objects still work. */
bool fault_has_struck(void);

/* Between these two, allocations neither fail nor count: for a scenario's own set-up and checks. */
void pause_faults(void);
void resume_faults(void);

#endif

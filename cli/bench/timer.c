#include <math.h>
#include <stdlib.h>

#include "bench/workloads.h"
#include "io/os/clock.h"

#define LEAST_WARMUP_SHARE 0.5 /* of a round's time, for the clocks to come up */

enum {
    ROUNDS = 5
};

typedef struct timed_work {
    weft_device *device;
    weft_status (*queue)(void *user);
    void *user;
} timed_work;

static weft_status time_round(const timed_work *work, int64_t runs, double *seconds) {
    double started = wf_clock_seconds();
    for (int64_t i = 0; i < runs; i++)
        WF_TRY(work->queue(work->user));
    WF_TRY(weft_device_wait(work->device));
    *seconds = wf_clock_seconds() - started;
    return WEFT_OK;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

weft_status cli_time(cli_trial *trial, weft_status (*queue)(void *user), void *user) {
    timed_work work = {trial->device, queue, user};
    double round_seconds = trial->budget / ROUNDS;
    double seconds;
    WF_TRY(time_round(&work, 1, &seconds)); /* drivers finish compiling in the first run */
    int64_t runs = 1;
    WF_TRY(time_round(&work, runs, &seconds));
    while (seconds < round_seconds * LEAST_WARMUP_SHARE) {
        runs *= 2;
        WF_TRY(time_round(&work, runs, &seconds));
    }
    if (seconds > trial->budget) { /* too slow to repeat */
        trial->seconds = seconds / (double)runs;
        trial->runs = runs;
        return WEFT_OK;
    }
    runs = (int64_t)ceil(round_seconds / seconds * (double)runs);
    double rounds[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        WF_TRY(time_round(&work, runs, &rounds[i]));
    qsort(rounds, ROUNDS, sizeof rounds[0], ascending);
    trial->seconds = rounds[ROUNDS / 2] / (double)runs;
    trial->runs = runs * ROUNDS;
    return WEFT_OK;
}

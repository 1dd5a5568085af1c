#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/clock.h"

#include <time.h>

#define SECONDS_PER_NANOSECOND 1e-9

double wf_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * SECONDS_PER_NANOSECOND;
}

void wf_sleep(long seconds) {
    nanosleep(&(struct timespec){seconds}, NULL);
}

double wf_clock_local_time(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (double)(now + local.tm_gmtoff);
}

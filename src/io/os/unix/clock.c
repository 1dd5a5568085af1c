#include "io/os/clock.h"

#include <time.h>

#define SECONDS_PER_NANOSECOND 1e-9

double wf_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * SECONDS_PER_NANOSECOND;
}

void wf_sleep(double seconds) {
    const time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) / SECONDS_PER_NANOSECOND)},
              NULL);
}

double wf_clock_local_time(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (double)(now + local.tm_gmtoff);
}

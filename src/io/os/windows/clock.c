#include "io/os/clock.h"

#include <time.h>
#include <windows.h>

#define MILLISECONDS_PER_SECOND 1000

double wf_clock_seconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

void wf_sleep(double seconds) {
    Sleep((DWORD)(seconds * MILLISECONDS_PER_SECOND));
}

double wf_clock_local_time(void) {
    struct tm local = {0};
    localtime_s(&local, &(time_t){time(NULL)});
    return (double)_mkgmtime(&local);
}

#ifndef WF_IO_OS_CLOCK_H
#define WF_IO_OS_CLOCK_H

/* Seconds on a clock that never jumps. */
double wf_clock_seconds(void);

/* Seconds since 1970 began, as the clocks of this time zone show them. */
double wf_clock_local_time(void);

/* A signal may end it early. */
void wf_sleep(double seconds);

#endif

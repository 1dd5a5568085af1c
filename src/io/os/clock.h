#ifndef WF_IO_OS_CLOCK_H
#define WF_IO_OS_CLOCK_H

/* Seconds on a clock that never jumps. */
double wf_clock_seconds(void);

/* A signal may end it early. */
void wf_sleep(long seconds);

#endif

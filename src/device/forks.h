/* Telling a forked child from the process that opened a device. */
#ifndef WF_DEVICE_FORKS_H
#define WF_DEVICE_FORKS_H

/* How many forks lie between this process and the first that opened a device. */
unsigned wf_fork_count(void);

void wf_note_device_opened(void);
void wf_note_device_closed(void);

#endif

/* A run's log.jsonl: one object a line, in order of step. */
#ifndef WF_IO_CHECKPOINTS_LOG_H
#define WF_IO_CHECKPOINTS_LOG_H

#include "io/checkpoints/chart.h"
#include "io/os/journal.h"

typedef struct wf_run_log {
    wf_journal file;
    wf_losses losses; /* that its lines hold */
} wf_run_log;

/* Opens a zeroed log to go on after `step`. Lines past it, left by a run that died after its last
 * checkpoint, are dropped, because those steps will be logged again. */
weft_status wf_run_log_open(wf_run_log *log, const char *path, int64_t step);
void wf_run_log_close(wf_run_log *log);

/* A failure leaves no part of the line. */
weft_status wf_run_log_append(wf_run_log *log, const char *line);

/* Puts the lines so far on the disk. */
weft_status wf_run_log_sync(wf_run_log *log);

#endif

/* A run's log.jsonl: one object a line, in order of step. */
#ifndef WF_IO_RUN_LOG_H
#define WF_IO_RUN_LOG_H

#include <stdio.h>

#include "weft/lm.h"

typedef struct wf_run_log {
    const char *path;
    FILE *stream;
} wf_run_log;

/* Opens the log to go on after `step`. Lines past it, left by a run that died after its last
 * checkpoint, are dropped, because those steps will be logged again. */
weft_status wf_run_log_open(wf_run_log *log, const char *path, int64_t step);
void wf_run_log_close(wf_run_log *log);

weft_status wf_run_log_append(wf_run_log *log, const weft_train_report *report,
                              const weft_lm_progress *progress);

/* Puts the lines so far on the disk. */
weft_status wf_run_log_sync(wf_run_log *log);

#endif

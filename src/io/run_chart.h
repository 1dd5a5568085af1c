#ifndef WF_IO_RUN_CHART_H
#define WF_IO_RUN_CHART_H

#include <stdint.h>

#include "weft/status.h"

/* Draws the losses of a log.jsonl, up to `last_step`, as an SVG file. */
weft_status wf_run_chart_draw(const char *log_path, int64_t last_step, const char *chart_path);

#endif

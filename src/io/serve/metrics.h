/* A server's figures, in the text format of Prometheus. */
#ifndef WF_IO_SERVE_METRICS_H
#define WF_IO_SERVE_METRICS_H

#include "io/serve/http.h"
#include "weft/context.h"

enum {
    WF_HISTOGRAM_BOUNDS = 12
};

typedef struct wf_histogram {
    int64_t counts[WF_HISTOGRAM_BOUNDS + 1]; /* the last has no bound */
    double sum;
} wf_histogram;

typedef struct wf_metrics {
    int64_t responses[WF_HTTP_STATUSES];
    int64_t abandoned; /* requests whose clients left */
    int64_t waiting;   /* replies that have no place in the batch yet */
    int64_t embedded;  /* texts */
    weft_lm_context_info context;
    wf_histogram first_token, duration;
} wf_metrics;

void wf_histogram_add(wf_histogram *histogram, double seconds);
void wf_metrics_write(const wf_metrics *metrics, wf_text *text);

#endif

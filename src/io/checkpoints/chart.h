/* A run's loss.svg, drawn from a summary of its log whose size does not grow with the run. */
#ifndef WF_IO_CHECKPOINTS_CHART_H
#define WF_IO_CHECKPOINTS_CHART_H

#include <stdint.h>

#include "weft/status.h"

typedef enum wf_curve {
    WF_TRAINING_CURVE,
    WF_VALIDATION_CURVE,
    WF_CURVES
} wf_curve;

enum {
    WF_LOSS_BINS = 2048 /* half of them are still more than the chart has columns of pixels */
};

typedef struct wf_loss_bin {
    double count, steps, losses; /* the last two are sums */
} wf_loss_bin;

/* A zeroed one is empty and ready. */
typedef struct wf_losses {
    int doublings; /* of the one step that a bin spans at first */
    wf_loss_bin bins[WF_CURVES][WF_LOSS_BINS];
} wf_losses;

void wf_losses_add(wf_losses *losses, wf_curve which, int64_t step, double loss);

/* No loss may be of a step past `last_step`. With no losses it writes no file. */
weft_status wf_run_chart_draw(const wf_losses *losses, int64_t last_step, const char *path);

#endif

/* Where a product is faster. This is arithmetic alone: its callers hold the clock and the device.
 */
#ifndef WF_BLAS_CBLAS_COSTS_H
#define WF_BLAS_CBLAS_COSTS_H

#include <stdbool.h>

/* Multiply-adds. A host does fewer, those of a cube of 256, before a device could answer. */
#define WF_LEAST_WORK 0x1p24

typedef struct wf_workload {
    double work;      /* multiply-adds */
    double bytes;     /* to the device and back */
    int element_cost; /* of a multiply-add on the host, beside one of floats */
} wf_workload;

/* A device's times in seconds, as they were measured when it opened. */
typedef struct wf_costs {
    double latency, per_byte, per_work;
} wf_costs;

/* What the calls of one function have shown. It starts as zeros. Threads may race to change it,
 * which only loses a measurement. */
typedef struct wf_history {
    _Atomic double host_per_work; /* the host's best */
    _Atomic double excess;        /* of the device's time over the estimate, as a share of that */
} wf_history;

void wf_note_host_time(wf_history *history, wf_workload load, double seconds);
void wf_note_device_time(wf_history *history, wf_workload load, const wf_costs *costs,
                         double seconds);

/* Adds to `forgone` what the best of devices would save on this call, and gives whether that now
 * covers the opening of one. */
bool wf_is_worth_opening(_Atomic double *forgone, const wf_history *history, wf_workload load,
                         int cores);

bool wf_device_is_faster(wf_history *history, wf_workload load, int cores, const wf_costs *costs);

#endif

/* Every doubt is settled for the host, so that no program is slower for having this library. */
#include "blas/cblas/costs.h"

#include <math.h>

/* Until the host has been timed, it is taken to be as fast as any: this is for a core, in floats.
 */
#define BEST_HOST_PER_WORK (1 / 6e10)
/* A few times what it takes to load a driver, measure the device and compile a kernel. */
#define OPENING_SECONDS 2.0
/* The device must be so many times as fast by the estimate. */
#define MARGIN 1.25
/* Each call that stays on the host forgets a little of a slow one, which may have been chance. */
#define MEMORY 0.99

static const wf_costs best_device = {.latency = 50e-6, .per_byte = 1 / 25e9};

static double host_seconds(const wf_history *history, wf_workload load, int cores) {
    double measured = history->host_per_work;
    return load.work * (measured > 0 ? measured : BEST_HOST_PER_WORK * load.element_cost / cores);
}

static double device_seconds(const wf_costs *costs, wf_workload load) {
    return costs->latency + load.bytes * costs->per_byte + load.work * costs->per_work;
}

void wf_note_host_time(wf_history *history, wf_workload load, double seconds) {
    double best = history->host_per_work;
    if (seconds > 0 && (best == 0 || seconds / load.work < best))
        history->host_per_work = seconds / load.work;
}

void wf_note_device_time(wf_history *history, wf_workload load, const wf_costs *costs,
                         double seconds) {
    if (seconds > 0)
        history->excess = (history->excess + seconds / device_seconds(costs, load) - 1) / 2;
}

bool wf_is_worth_opening(_Atomic double *forgone, const wf_history *history, wf_workload load,
                         int cores) {
    double saving =
        host_seconds(history, load, cores) - MARGIN * device_seconds(&best_device, load);
    if (saving <= 0)
        return false;
    *forgone = *forgone + saving;
    return *forgone >= OPENING_SECONDS;
}

bool wf_device_is_faster(wf_history *history, wf_workload load, int cores, const wf_costs *costs) {
    double excess = history->excess;
    if (MARGIN * device_seconds(costs, load) * (1 + fmax(excess, 0)) <
        host_seconds(history, load, cores))
        return true;
    history->excess = excess * MEMORY;
    return false;
}

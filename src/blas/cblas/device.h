/* What the threads share: one device, behind one lock. */
#ifndef WF_BLAS_CBLAS_DEVICE_H
#define WF_BLAS_CBLAS_DEVICE_H

#include "blas/call.h"
#include "blas/cblas/costs.h"

/* Takes the lock, or without `waits` gives false if another thread has it. All below need it. */
bool wf_take_device(bool waits);
void wf_leave_device(void);

/* Starts a call: gives the handle, opening the device if need be. With none it gives NULL, and the
 * last error has the reason. */
weft_blas *wf_begin_on_device(wf_numbers numbers);

/* Brings back the results. After a failure no array has changed. */
weft_status wf_end_on_device(void);

/* Why the host had to finish some tiles of the call, or NULL. */
const char *wf_trouble_with_tiles(void);

/* Times transfers and a product. */
weft_status wf_measure_device(weft_blas *blas, wf_costs *costs);

double wf_seconds_now(void);

#endif

/* Routing, for a routine that is made of others. */
#ifndef WF_BLAS_CBLAS_ROUTE_H
#define WF_BLAS_CBLAS_ROUTE_H

#include "blas/cblas/request.h"

/* Of so many multiply-adds, with so many elements to move. */
wf_workload wf_workload_of(wf_numbers numbers, double work, double elements);

/* Whether a call of that size would now go to the device. */
bool wf_suits_device(wf_symbol *symbol, wf_workload load);

/* The host's function. If there is none, this aborts. */
wf_any_function *wf_need_host(wf_symbol *symbol);

/* These go around a call of the host's, and time it if it is large. */
double wf_start_on_host(wf_workload load);
void wf_stop_on_host(wf_symbol *symbol, wf_workload load, double started);

#endif

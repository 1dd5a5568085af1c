/* Requests as calls of weft/blas.h. */
#ifndef WF_BLAS_CBLAS_PERFORM_H
#define WF_BLAS_CBLAS_PERFORM_H

#include "blas/cblas/request.h"

/* Does a request that needs no device: rotg, rotmg, and level 1 with nothing to work on. Gives
 * whether it was one. */
bool wf_perform_at_once(wf_request *request);

/* `blas` has a wf_host, through which the operands go. A sum is then on its way to `sum`, which
 * wf_take_sum makes the request's result. */
weft_status wf_perform(weft_blas *blas, const wf_request *request, wf_scalar *sum);
void wf_take_sum(wf_request *request, const wf_scalar *sum);

/* Gives a function whose argument was refused the result NaN. */
void wf_take_no_sum(wf_request *request);

#endif

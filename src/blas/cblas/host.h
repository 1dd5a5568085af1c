/* What the CBLAS front shares among its threads: one device, behind one lock.
 *
 * This folder is libweft_cblas alone. It is the only code with global state, or that prints. */
#ifndef WF_BLAS_CBLAS_HOST_H
#define WF_BLAS_CBLAS_HOST_H

#include "blas/call.h"

/* An array in host memory, which stands in for a buffer until a routine has checked its arguments
 * and knows which elements it needs. */
typedef struct wf_host_array {
    weft_buffer stand_in;
    const void *data;
} wf_host_array;

#define WF_HOST_BUFFER(pointer) ((pointer) ? &(wf_host_array){.data = (pointer)}.stand_in : NULL)

/* Takes the lock, and gives the handle; or NULL if there is no device. */
weft_blas *wf_host_begin(weft_blas_precision precision);

/* Brings back the results and gives up the lock. A bad argument goes to cblas_xerbla. After any
 * other failure no array has changed, the last error has the reason, and this gives true: the call
 * is still to be done. `parameters` are the routine's names for them, as "(n, x, incx)". */
bool wf_host_end(weft_status status, const char *routine, const char *parameters);

#endif

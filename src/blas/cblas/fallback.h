/* The host's BLAS, which takes the calls that the device cannot. */
#ifndef WF_BLAS_CBLAS_FALLBACK_H
#define WF_BLAS_CBLAS_FALLBACK_H

typedef void wf_any_function(void);

/* The routine of the BLAS that the program would have used without this one, or else OpenBLAS's.
 * `reason` is why the device did not do the call; the first is printed. With no such routine this
 * calls cblas_xerbla and aborts, since CBLAS has no way to say that a result is missing. */
wf_any_function *wf_fallback_routine(const char *name, const char *reason);

#endif

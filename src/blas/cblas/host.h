/* The host's side: its BLAS, and arrays in its memory. */
#ifndef WF_BLAS_CBLAS_HOST_H
#define WF_BLAS_CBLAS_HOST_H

#include "blas/call.h"
#include "blas/cblas/request.h"

/* An array in host memory, which stands in for a buffer until a routine has checked its arguments
 * and knows which elements it needs. */
typedef struct wf_host_array {
    weft_buffer stand_in;
    const void *data;
} wf_host_array;

#define WF_HOST_BUFFER(pointer) ((pointer) ? &(wf_host_array){.data = (pointer)}.stand_in : NULL)

static inline char *wf_data_of(const wf_array *array) {
    return (char *)((const wf_host_array *)array->buffer)->data;
}

/* Copies the elements of `host`, which are in `data`, to their places in `mirror` as `compact` has
 * them; or back. Nothing between them is touched, which another thread may be using. */
void wf_copy_lines(const wf_array *host, char *data, const wf_array *compact, char *mirror,
                   bool to_mirror);

/* The function of the BLAS that the program would have used without this one, or else OpenBLAS's,
 * or NULL. */
wf_any_function *wf_find_on_host(const char *name);

/* CBLAS has no way to say that a result is missing, so this calls cblas_xerbla and aborts. */
_Noreturn void wf_give_up(const char *routine, const char *reason);

bool wf_host_has_gemm(wf_numbers numbers);

/* c = alpha a b + beta c on host arrays, with the host's gemm. Only c may be a triangle. */
void wf_multiply_on_host(wf_call *call, wf_scalar alpha, wf_array a, wf_array b, wf_scalar beta,
                         wf_array c);

#endif

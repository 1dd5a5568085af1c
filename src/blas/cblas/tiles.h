/* Products of host arrays that go through the device in tiles. */
#ifndef WF_BLAS_CBLAS_TILES_H
#define WF_BLAS_CBLAS_TILES_H

#include "blas/call.h"

/* Whether c = a b is large enough for that, and of a kind that can. */
bool wf_suits_tiles(const weft_blas *blas, const wf_array *a, const wf_array *c);

/* c = alpha a b + beta c. If the device fails, the host does the tiles that are left, so the result
 * is complete whatever this gives. */
weft_status wf_multiply_in_tiles(wf_call *call, wf_scalar alpha, wf_array a, wf_array b,
                                 wf_scalar beta, wf_array c);

#endif

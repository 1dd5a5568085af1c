/* A call of libweft_cblas, whichever interface it came through.
 *
 * This folder is libweft_cblas alone. It is the only code with global state, or that prints.
 *
 *   routines.h, entries.h   make the exported functions, each of which fills a request
 *   route.c, costs.c        decide where it goes
 *   perform.c               turns it into a call of weft/blas.h
 *   device.c, tiles.c       move its operands to the device and back
 *   find.c, host.c          find the host's BLAS, and multiply with it
 *   lu.c                    makes LAPACK's getrf and gesv of those functions */
#ifndef WF_BLAS_CBLAS_REQUEST_H
#define WF_BLAS_CBLAS_REQUEST_H

#include <stdatomic.h>

#include "blas/cblas/costs.h"
#include "blas/numbers.h"

/* A real symmetric routine goes by the name of the Hermitian one, where that is the same. */
typedef enum wf_routine {
    /* These work on a few numbers, and need no device. */
    WF_ROTG,
    WF_ROTMG,
    /* Level 1. */
    WF_AXPY,
    WF_COPY,
    WF_SWAP,
    WF_ROT,
    WF_ROTM,
    WF_SCAL,
    WF_DOT,
    WF_DOTC,
    WF_DSDOT,
    WF_SDSDOT,
    WF_NRM2,
    WF_ASUM,
    WF_IAMAX,
    /* Level 2. */
    WF_GEMV,
    WF_GBMV,
    WF_HEMV,
    WF_HBMV,
    WF_HPMV,
    WF_TRMV,
    WF_TBMV,
    WF_TPMV,
    WF_TRSV,
    WF_TBSV,
    WF_TPSV,
    WF_GERU,
    WF_GERC,
    WF_HER,
    WF_HPR,
    WF_HER2,
    WF_HPR2,
    /* Level 3. */
    WF_GEMM,
    WF_GEMM_BATCHED,
    WF_GEMMTR,
    WF_SYMM,
    WF_HEMM,
    WF_SYRK,
    WF_HERK,
    WF_SYR2K,
    WF_HER2K,
    WF_TRMM,
    WF_TRSM
} wf_routine;

enum {
    WF_KINDS = 4 /* of numbers, in the order s, d, c, z */
};

static inline int wf_kind_of(wf_numbers numbers) {
    return 2 * numbers.is_complex + (numbers.precision != WEFT_BLAS_SINGLE);
}

typedef void wf_any_function(void);

/* One exported function. */
typedef struct wf_symbol {
    const char *name;
    const char *parameters; /* their names, each after a space */
    wf_routine routine;
    wf_numbers numbers;
    bool is_fortran;
    /* With 64-bit integers: the same function, made of the one with 32. */
    wf_any_function *narrowed;

    wf_any_function *_Atomic host;
    atomic_bool is_direct; /* a small call may go straight to `host` */
    wf_history history;
    _Atomic uint64_t on_host, on_device;
    atomic_bool is_listed;
    struct wf_symbol *next; /* in the report */
} wf_symbol;

/* The arguments go by their names in routines.h, and those that the routine lacks are zero. */
typedef struct wf_request {
    wf_symbol *symbol;
    int layout, side, uplo, trans, trans_a, trans_b, diag;
    int64_t m, n, k, kl, ku, batches;
    int64_t lda, ldb, ldc, incx, incy, stridea, strideb, stridec;
    wf_scalar alpha, beta;
    const void *a, *b, *c, *s, *x, *y, *d1, *d2, *param, *result;

    wf_scalar value; /* what a function returns */
    double started;  /* when a large call went to the host */
} wf_request;

/* Gives whether the call is done. If it is not, the caller passes it to symbol->host, and then
 * calls wf_served_by_host. */
bool wf_serve(wf_request *request);
void wf_served_by_host(const wf_request *request);

/* The constant of CBLAS for one of Fortran's letters, which are in the order of those from `first`;
 * or 0, which is none. */
int wf_constant_of(char letter, const char *letters, int first);

#endif

#include "blas/cblas/perform.h"

#include <math.h>
#include <string.h>

#include "blas/cblas/host.h"

enum {
    PARAM_LENGTH = 5
};

#define VECTOR(x) {WF_HOST_BUFFER(r->x), 0, r->inc##x}
#define MATRIX(a) {WF_HOST_BUFFER(r->a), 0, r->ld##a, r->stride##a}

static weft_blas_complex parts_of(wf_scalar value) {
    return (weft_blas_complex){creal(value), cimag(value)};
}

/* ---- Numbers in the caller's memory ---- */

static wf_scalar get(const wf_request *r, const void *array, int index) {
    wf_numbers numbers = r->symbol->numbers;
    int bytes = wf_number_bytes(numbers);
    return wf_load_scalar((const char *)array + (ptrdiff_t)index * bytes, bytes,
                          numbers.is_complex);
}

static void put(const wf_request *r, const void *array, int index, wf_scalar value) {
    wf_numbers numbers = r->symbol->numbers;
    int bytes = wf_number_bytes(numbers);
    wf_store_scalar((char *)array + (ptrdiff_t)index * bytes, bytes, numbers.is_complex, value);
}

static double *param_of(const wf_request *r, double param[PARAM_LENGTH]) {
    for (int i = 0; i < PARAM_LENGTH; i++)
        param[i] = creal(get(r, r->param, i));
    return param;
}

static void give(wf_request *r, wf_scalar value) {
    r->value = value;
    if (r->result)
        put(r, r->result, 0, value);
}

void wf_take_sum(wf_request *r, const wf_scalar *sum) {
    wf_routine routine = r->symbol->routine;
    uint32_t index;
    memcpy(&index, sum, sizeof index);
    if (routine == WF_IAMAX)
        give(r, index + r->symbol->is_fortran);
    else if (routine == WF_DOT || routine == WF_DOTC)
        give(r, get(r, sum, 0));
    else
        give(r, wf_load_scalar(sum,
                               routine == WF_DSDOT ? (int)sizeof(double)
                                                   : wf_real_bytes(r->symbol->numbers),
                               false));
}

void wf_take_no_sum(wf_request *r) {
    give(r, r->symbol->routine == WF_IAMAX ? 0 : NAN);
}

/* ---- With no device ---- */

static void find_rotation(const wf_request *r) {
    double a = creal(get(r, r->a, 0)), b = creal(get(r, r->b, 0)), c, s;
    weft_blas_rotg(&a, &b, &c, &s);
    put(r, r->a, 0, a);
    put(r, r->b, 0, b);
    put(r, r->c, 0, c);
    put(r, r->s, 0, s);
}

static void find_complex_rotation(const wf_request *r) {
    weft_blas_complex a, s;
    double c;
    weft_blas_complex_rotg(parts_of(get(r, r->a, 0)), parts_of(get(r, r->b, 0)), &a, &c, &s);
    put(r, r->a, 0, wf_scalar_of(a));
    wf_store_scalar((void *)r->c, wf_real_bytes(r->symbol->numbers), false, c);
    put(r, r->s, 0, wf_scalar_of(s));
}

/* The entries of param that its form leaves out stay as they were. */
static void find_modified_rotation(const wf_request *r) {
    double d1 = creal(get(r, r->d1, 0)), d2 = creal(get(r, r->d2, 0)), x = creal(get(r, r->x, 0));
    double param[PARAM_LENGTH];
    weft_blas_rotmg(&d1, &d2, &x, creal(r->alpha), param_of(r, param));
    put(r, r->d1, 0, d1);
    put(r, r->d2, 0, d2);
    put(r, r->x, 0, x);
    for (int i = 0; i < PARAM_LENGTH; i++)
        put(r, r->param, i, param[i]);
}

/* Level 1 refuses no size and no increment. */
bool wf_perform_at_once(wf_request *r) {
    wf_routine routine = r->symbol->routine;
    bool goes_forward = routine == WF_SCAL || routine == WF_ASUM || routine == WF_IAMAX;
    if (routine == WF_ROTG)
        (r->symbol->numbers.is_complex ? find_complex_rotation : find_rotation)(r);
    else if (routine == WF_ROTMG)
        find_modified_rotation(r);
    else if (routine < WF_GEMV && (r->n <= 0 || (goes_forward && r->incx <= 0)))
        give(r, routine == WF_SDSDOT ? r->alpha : 0);
    else
        return false;
    return true;
}

/* ---- With one ---- */

static weft_status level_1(weft_blas *blas, const wf_request *r, wf_scalar *sum) {
    const weft_blas_complex alpha = parts_of(r->alpha), beta = parts_of(r->beta);
    const weft_vector x = VECTOR(x), y = VECTOR(y), result = {WF_HOST_BUFFER(sum)};
    switch (r->symbol->routine) {
    case WF_AXPY:
        return weft_blas_complex_axpy(blas, r->n, alpha, x, y);
    case WF_COPY:
        if (r->incy == 0) /* only the last element stays */
            return weft_blas_copy(blas, 1,
                                  (weft_vector){x.buffer, wf_max(r->incx, 0) * (r->n - 1), 1},
                                  (weft_vector){y.buffer, 0, 1});
        return weft_blas_copy(blas, r->n, x, y);
    case WF_SWAP:
        return weft_blas_swap(blas, r->n, x, y);
    case WF_ROT:
        return weft_blas_rot(blas, r->n, x, y, alpha.real, beta.real);
    case WF_ROTM:
        return weft_blas_rotm(blas, r->n, x, y, param_of(r, (double[PARAM_LENGTH]){0}));
    case WF_SCAL:
        return weft_blas_complex_scal(blas, r->n, alpha, x);
    case WF_DOT:
        return weft_blas_dot(blas, r->n, x, y, result);
    case WF_DOTC:
        return weft_blas_dotc(blas, r->n, x, y, result);
    case WF_DSDOT:
        return weft_blas_dsdot(blas, r->n, x, y, result);
    case WF_SDSDOT:
        return weft_blas_sdsdot(blas, r->n, (float)alpha.real, x, y, result);
    case WF_NRM2:
        return weft_blas_nrm2(blas, r->n, x, result);
    case WF_ASUM:
        return weft_blas_asum(blas, r->n, x, result);
    default:
        return weft_blas_iamax(blas, r->n, x, result);
    }
}

static weft_status level_2(weft_blas *blas, const wf_request *r) {
    const weft_blas_complex alpha = parts_of(r->alpha), beta = parts_of(r->beta);
    const weft_vector x = VECTOR(x), y = VECTOR(y);
    const weft_matrix a = MATRIX(a);
    switch (r->symbol->routine) {
    case WF_GEMV:
        return weft_blas_complex_gemv(blas, r->layout, r->trans, r->m, r->n, alpha, a, x, beta, y);
    case WF_GBMV:
        return weft_blas_complex_gbmv(blas, r->layout, r->trans, r->m, r->n, r->kl, r->ku, alpha, a,
                                      x, beta, y);
    case WF_HEMV:
        return weft_blas_hemv(blas, r->layout, r->uplo, r->n, alpha, a, x, beta, y);
    case WF_HBMV:
        return weft_blas_hbmv(blas, r->layout, r->uplo, r->n, r->k, alpha, a, x, beta, y);
    case WF_HPMV:
        return weft_blas_hpmv(blas, r->layout, r->uplo, r->n, alpha, a, x, beta, y);
    case WF_TRMV:
        return weft_blas_trmv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, a, x);
    case WF_TBMV:
        return weft_blas_tbmv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, r->k, a, x);
    case WF_TPMV:
        return weft_blas_tpmv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, a, x);
    case WF_TRSV:
        return weft_blas_trsv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, a, x);
    case WF_TBSV:
        return weft_blas_tbsv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, r->k, a, x);
    case WF_TPSV:
        return weft_blas_tpsv(blas, r->layout, r->uplo, r->trans, r->diag, r->n, a, x);
    case WF_GERU:
        return weft_blas_geru(blas, r->layout, r->m, r->n, alpha, x, y, a);
    case WF_GERC:
        return weft_blas_gerc(blas, r->layout, r->m, r->n, alpha, x, y, a);
    case WF_HER:
        return weft_blas_her(blas, r->layout, r->uplo, r->n, alpha.real, x, a);
    case WF_HPR:
        return weft_blas_hpr(blas, r->layout, r->uplo, r->n, alpha.real, x, a);
    case WF_HER2:
        return weft_blas_her2(blas, r->layout, r->uplo, r->n, alpha, x, y, a);
    default:
        return weft_blas_hpr2(blas, r->layout, r->uplo, r->n, alpha, x, y, a);
    }
}

static weft_status level_3(weft_blas *blas, const wf_request *r) {
    const weft_blas_complex alpha = parts_of(r->alpha), beta = parts_of(r->beta);
    const weft_matrix a = MATRIX(a), b = MATRIX(b), c = MATRIX(c);
    switch (r->symbol->routine) {
    case WF_GEMM:
        return weft_blas_complex_gemm(blas, r->layout, r->trans_a, r->trans_b, r->m, r->n, r->k,
                                      alpha, a, b, beta, c);
    case WF_GEMM_BATCHED:
        return weft_blas_complex_gemm_batched(blas, r->layout, r->trans_a, r->trans_b, r->m, r->n,
                                              r->k, alpha, a, b, beta, c, r->batches);
    case WF_GEMMTR:
        return weft_blas_complex_gemmtr(blas, r->layout, r->uplo, r->trans_a, r->trans_b, r->n,
                                        r->k, alpha, a, b, beta, c);
    case WF_SYMM:
        return weft_blas_complex_symm(blas, r->layout, r->side, r->uplo, r->m, r->n, alpha, a, b,
                                      beta, c);
    case WF_HEMM:
        return weft_blas_hemm(blas, r->layout, r->side, r->uplo, r->m, r->n, alpha, a, b, beta, c);
    case WF_SYRK:
        return weft_blas_complex_syrk(blas, r->layout, r->uplo, r->trans, r->n, r->k, alpha, a,
                                      beta, c);
    case WF_HERK:
        return weft_blas_herk(blas, r->layout, r->uplo, r->trans, r->n, r->k, alpha.real, a,
                              beta.real, c);
    case WF_SYR2K:
        return weft_blas_complex_syr2k(blas, r->layout, r->uplo, r->trans, r->n, r->k, alpha, a, b,
                                       beta, c);
    case WF_HER2K:
        return weft_blas_her2k(blas, r->layout, r->uplo, r->trans, r->n, r->k, alpha, a, b,
                               beta.real, c);
    case WF_TRMM:
        return weft_blas_complex_trmm(blas, r->layout, r->side, r->uplo, r->trans, r->diag, r->m,
                                      r->n, alpha, a, b);
    default:
        return weft_blas_complex_trsm(blas, r->layout, r->side, r->uplo, r->trans, r->diag, r->m,
                                      r->n, alpha, a, b);
    }
}

weft_status wf_perform(weft_blas *blas, const wf_request *request, wf_scalar *sum) {
    if (request->symbol->routine < WF_GEMV)
        return level_1(blas, request, sum);
    return request->symbol->routine < WF_GEMM ? level_2(blas, request) : level_3(blas, request);
}

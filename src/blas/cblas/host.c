#include "blas/cblas/host.h"

#include <string.h>

#include "device/threads.h"

enum {
    COPIER_BYTES = 2 * 1024 * 1024,
    MOST_COPIERS = 4
};

/* ---- Arrays ---- */

typedef struct copying {
    const wf_array *host, *compact;
    char *data, *mirror;
    bool to_mirror;
    int shares;
} copying;

static void copy_share(void *argument, int share) {
    const copying *self = argument;
    const wf_array *host = self->host;
    int64_t size = host->element_bytes;
    wf_span lines = wf_lines_of(host);
    int64_t count = lines.end - lines.begin;
    int64_t all = count * (host->batch_stride != 0 ? host->batches : 1);
    for (int64_t i = all * share / self->shares; i < all * (share + 1) / self->shares; i++) {
        int64_t batch = i / count, line = lines.begin + i % count;
        int64_t place[2] = {0};
        place[host->major] = line;
        wf_span span = wf_line_of(host, line);
        place[1 - host->major] = span.begin - wf_address_of(host, place[0], place[1]);
        int64_t at = wf_address_of(self->compact, place[0], place[1]);
        char *theirs = self->data + (span.begin + batch * host->batch_stride) * size;
        char *ours = self->mirror + (at + batch * self->compact->batch_stride) * size;
        memcpy(self->to_mirror ? ours : theirs, self->to_mirror ? theirs : ours,
               (size_t)((span.end - span.begin) * size));
    }
}

void wf_copy_lines(const wf_array *host, char *data, const wf_array *compact, char *mirror,
                   bool to_mirror) {
    int64_t bytes = wf_extent_of(compact).end * host->element_bytes;
    int shares = (int)wf_min(wf_ceil_div(bytes, COPIER_BYTES), MOST_COPIERS);
    wf_side_by_side(copy_share, &(copying){host, compact, data, mirror, to_mirror, shares}, shares,
                    MOST_COPIERS);
}

/* ---- Products ---- */

typedef void fortran_gemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                          const int *k, const void *alpha, const void *a, const int *lda,
                          const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                          size_t, size_t);

static fortran_gemm *gemm_for(wf_numbers numbers) {
    static const char *const names[WF_KINDS] = {"sgemm_", "dgemm_", "cgemm_", "zgemm_"};
    static wf_any_function *_Atomic found[WF_KINDS];
    int kind = wf_kind_of(numbers);
    if (!found[kind])
        found[kind] = wf_find_on_host(names[kind]);
    return (fortran_gemm *)found[kind];
}

bool wf_host_has_gemm(wf_numbers numbers) {
    return gemm_for(numbers) != NULL;
}

/* An operand that is not read may have no array. */
static char *start_of(const wf_array *array, int64_t batch) {
    return array->buffer ? wf_data_of(array) +
                               (array->offset + batch * array->batch_stride) * array->element_bytes
                         : NULL;
}

static const char *letter_of(const wf_array *array) {
    return array->major == WF_COLUMNS ? "N" : array->conjugated ? "C" : "T";
}

/* gemm would read those parts, and leave its rounding errors there. */
static void clear_imaginary_diagonal(const wf_array *c) {
    size_t half = (size_t)c->element_bytes / 2;
    for (int64_t i = 0; c->hermitian && c->diagonal == 0 && i < c->size[WF_ROWS]; i++)
        memset(wf_data_of(c) + wf_address_of(c, i, i) * c->element_bytes + half, 0, half);
}

#define LEADING(array) (&(int){(int)(array).stride[(array).major]})

void wf_multiply_on_host(wf_call *call, wf_scalar alpha, wf_array a, wf_array b, wf_scalar beta,
                         wf_array c) {
    if (c.major == WF_ROWS) {
        wf_multiply_on_host(call, alpha, wf_transposed(b), wf_transposed(a), beta,
                            wf_transposed(c));
        return;
    }
    fortran_gemm *gemm = gemm_for(call->blas->numbers);
    if (!gemm)
        wf_give_up("gemm", "the device cannot do it");
    wf_scalar factors[2];
    wf_store_scalar(&factors[0], c.element_bytes, c.is_complex, alpha);
    wf_store_scalar(&factors[1], c.element_bytes, c.is_complex, beta);
    clear_imaginary_diagonal(&c);
    int64_t width = wf_is_dense(&c) ? c.size[WF_COLUMNS] : 1;
    for (int64_t first = 0; first < c.size[WF_COLUMNS]; first += width) {
        wf_span columns = {first, first + width};
        wf_span rows = {wf_max(first - c.highest, 0),
                        wf_min(first + 1 - c.lowest, c.size[WF_ROWS])};
        wf_array left = wf_slice_of(a, WF_ROWS, rows), right = wf_slice_of(b, WF_COLUMNS, columns);
        wf_array to = wf_block_of(c, rows, columns);
        for (int64_t batch = 0; batch < c.batches; batch++)
            gemm(letter_of(&left), letter_of(&right), &(int){(int)to.size[WF_ROWS]},
                 &(int){(int)width}, &(int){(int)a.size[WF_COLUMNS]}, &factors[0],
                 start_of(&left, batch), LEADING(left), start_of(&right, batch), LEADING(right),
                 &factors[1], start_of(&to, batch), LEADING(to), 1, 1);
    }
    clear_imaginary_diagonal(&c);
}

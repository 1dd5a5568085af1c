/* LAPACK's getrf and gesv, which is what a dense solver calls. OpenBLAS and MKL factor with their
 * own kernels, so that none of their products would come to this library. A large matrix is
 * therefore halved here, which leaves nearly all the work in trsm and gemm. The host factors the
 * small parts. */
#include "blas/cblas/host.h"
#include "blas/cblas/route.h"

enum {
    /* About how often the halving moves each element of the matrix to the device or back. */
    TRANSFERS = 6
};

#define ADDRESSES_6                                                                                \
    const void *, const void *, const void *, const void *, const void *, const void *

typedef void getrf_function(ADDRESSES_6);
typedef void gesv_function(ADDRESSES_6, const void *, const void *);
typedef void laswp_function(ADDRESSES_6, const void *);
typedef void trsm_function(ADDRESSES_6, const void *, const void *, const void *, const void *,
                           const void *);
typedef void gemm_function(ADDRESSES_6, ADDRESSES_6, const void *);

/* The routines for one type of number, under one way of naming them. */
typedef struct lapack {
    wf_symbol getrf, gesv, laswp; /* for the host's */
    trsm_function *trsm;
    gemm_function *gemm;
    bool has_64_bits;
} lapack;

/* A block of a column-major matrix. */
typedef struct block {
    char *data;
    int64_t rows, columns, leading;
} block;

typedef union integer {
    int32_t narrow;
    int64_t wide;
} integer;

static integer integer_of(const lapack *self, int64_t value) {
    return self->has_64_bits ? (integer){.wide = value} : (integer){.narrow = (int32_t)value};
}

static wf_scalar number_of(const lapack *self, double value) {
    wf_numbers numbers = self->getrf.numbers;
    wf_scalar stored = 0;
    wf_store_scalar(&stored, wf_number_bytes(numbers), numbers.is_complex, value);
    return stored;
}

/* Fortran takes each by its address. */
#define INTEGER(value) ((integer[]){integer_of(self, value)})
#define NUMBER(value) ((wf_scalar[]){number_of(self, value)})
#define BLOCK(a) (a).data, INTEGER((a).leading)

static int64_t get(const lapack *self, const void *integers, int64_t i) {
    return self->has_64_bits ? ((const int64_t *)integers)[i] : ((const int32_t *)integers)[i];
}

static void put(const lapack *self, void *integers, int64_t i, int64_t value) {
    if (self->has_64_bits)
        ((int64_t *)integers)[i] = value;
    else
        ((int32_t *)integers)[i] = (int32_t)value;
}

static block part_of(const lapack *self, block a, int64_t row, int64_t column, int64_t rows,
                     int64_t columns) {
    int64_t offset = (row + column * a.leading) * wf_number_bytes(self->getrf.numbers);
    return (block){a.data + offset, rows, columns, a.leading};
}

/* Zeros for a call that is small, or that the host is to refuse. */
static wf_workload workload_of(const lapack *self, block a, int64_t right_sides) {
    double m = (double)a.rows, n = (double)a.columns, k = m < n ? m : n;
    double work = m * n * k - (m + n) * k * k / 2 + k * k * k / 3 + m * m * (double)right_sides;
    if (k < 2 || a.leading < a.rows || work < WF_LEAST_WORK)
        return (wf_workload){0};
    return wf_workload_of(self->getrf.numbers, work, TRANSFERS * m * (n + (double)right_sides));
}

/* Some libraries have 64-bit integers under the plain names, and their callers then do too. */
static bool host_has_wider_integers(lapack *self) {
    int64_t one = 1, pivot = -1, info = 0;
    if (!self->has_64_bits)
        ((getrf_function *)wf_need_host(&self->getrf))(&one, &one, NUMBER(1), &one, &pivot, &info);
    return pivot == 1;
}

static bool suits_halving(lapack *self, wf_symbol *symbol, wf_workload load) {
    return load.work > 0 && wf_suits_device(symbol, load) && !host_has_wider_integers(self);
}

static void swap_rows(lapack *self, block a, const void *pivots, int64_t begin, int64_t end) {
    ((laswp_function *)wf_need_host(&self->laswp))(INTEGER(a.columns), BLOCK(a), INTEGER(begin + 1),
                                                   INTEGER(end), pivots, INTEGER(1));
}

static void solve(const lapack *self, const char *triangle, const char *diagonal, block a,
                  block b) {
    self->trsm("L", triangle, "N", diagonal, INTEGER(b.rows), INTEGER(b.columns), NUMBER(1),
               BLOCK(a), BLOCK(b));
}

static void getrf(lapack *self, const void *m, const void *n, void *a, const void *lda,
                  void *pivots, void *info);

/* Both give the first pivot that is zero, from 1; or 0. */
static int64_t factor(lapack *self, block a, void *pivots) {
    integer info;
    getrf(self, INTEGER(a.rows), INTEGER(a.columns), BLOCK(a), pivots, &info);
    return get(self, &info, 0);
}

static int64_t factor_by_halves(lapack *self, block a, char *pivots) {
    const int64_t order = wf_min(a.rows, a.columns), half = order / 2;
    const int64_t rows = a.rows - half, columns = a.columns - half;
    const block left = part_of(self, a, 0, 0, a.rows, half),
                below = part_of(self, a, half, 0, rows, half);
    const block right = part_of(self, a, 0, half, half, columns),
                rest = part_of(self, a, half, half, rows, columns);
    int64_t first_zero = factor(self, left, pivots);
    swap_rows(self, right, pivots, 0, half);
    solve(self, "L", "U", left, right);
    self->gemm("N", "N", INTEGER(rows), INTEGER(columns), INTEGER(half), NUMBER(-1), BLOCK(below),
               BLOCK(right), NUMBER(1), BLOCK(rest));
    int64_t later_zero =
        factor(self, rest,
               pivots + (size_t)half * (self->has_64_bits ? sizeof(int64_t) : sizeof(int32_t)));
    for (int64_t i = half; i < order; i++)
        put(self, pivots, i, get(self, pivots, i) + half);
    swap_rows(self, left, pivots, half, order);
    return first_zero == 0 && later_zero > 0 ? half + later_zero : first_zero;
}

static void getrf(lapack *self, const void *m, const void *n, void *a, const void *lda,
                  void *pivots, void *info) {
    const block matrix = {a, get(self, m, 0), get(self, n, 0), get(self, lda, 0)};
    const wf_workload load = workload_of(self, matrix, 0);
    if (suits_halving(self, &self->getrf, load)) {
        put(self, info, 0, factor_by_halves(self, matrix, pivots));
        return;
    }
    double started = wf_start_on_host(load);
    ((getrf_function *)wf_need_host(&self->getrf))(m, n, a, lda, pivots, info);
    wf_stop_on_host(&self->getrf, load, started);
}

static void gesv(lapack *self, const void *n, const void *count, void *a, const void *lda,
                 void *pivots, void *b, const void *ldb, void *info) {
    const int64_t order = get(self, n, 0);
    const block matrix = {a, order, order, get(self, lda, 0)};
    const block sides = {b, order, get(self, count, 0), get(self, ldb, 0)};
    const wf_workload load = sides.columns > 0 && sides.leading >= order
                                 ? workload_of(self, matrix, sides.columns)
                                 : (wf_workload){0};
    if (!suits_halving(self, &self->gesv, load)) {
        double started = wf_start_on_host(load);
        ((gesv_function *)wf_need_host(&self->gesv))(n, count, a, lda, pivots, b, ldb, info);
        wf_stop_on_host(&self->gesv, load, started);
        return;
    }
    put(self, info, 0, factor_by_halves(self, matrix, pivots));
    if (get(self, info, 0) != 0)
        return;
    swap_rows(self, sides, pivots, 0, order);
    solve(self, "L", "U", matrix, sides);
    solve(self, "U", "N", matrix, sides);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EXPORT(start, end, has_64_bits, ...)                                                       \
    WEFT_API trsm_function start##trsm##end;                                                       \
    WEFT_API gemm_function start##gemm##end;                                                       \
    WEFT_API getrf_function start##getrf##end;                                                     \
    WEFT_API gesv_function start##gesv##end;                                                       \
    static lapack start##lapack##end = {                                                           \
        {#start "getrf" #end, .numbers = {__VA_ARGS__}},                                           \
        {#start "gesv" #end, .numbers = {__VA_ARGS__}},                                            \
        {#start "laswp" #end}, start##trsm##end, start##gemm##end, has_64_bits};                   \
    void start##getrf##end(const void *m, const void *n, const void *a, const void *lda,           \
                           const void *pivots, const void *info) {                                 \
        getrf(&start##lapack##end, m, n, (void *)a, lda, (void *)pivots, (void *)info);            \
    }                                                                                              \
    void start##gesv##end(const void *n, const void *count, const void *a, const void *lda,        \
                          const void *pivots, const void *b, const void *ldb, const void *info) {  \
        gesv(&start##lapack##end, n, count, (void *)a, lda, (void *)pivots, (void *)b, ldb,        \
             (void *)info);                                                                        \
    }

#define EXPORT_EACH_NAME(letter, ...)                                                              \
    EXPORT(letter, _, false, __VA_ARGS__)                                                          \
    EXPORT(letter, _64_, true, __VA_ARGS__)                                                        \
    EXPORT(scipy_##letter, _, false, __VA_ARGS__)                                                  \
    EXPORT(scipy_##letter, _64_, true, __VA_ARGS__)

EXPORT_EACH_NAME(s, WEFT_BLAS_SINGLE, false)
EXPORT_EACH_NAME(d, WEFT_BLAS_DOUBLE, false)
EXPORT_EACH_NAME(c, WEFT_BLAS_SINGLE, true)
EXPORT_EACH_NAME(z, WEFT_BLAS_DOUBLE, true)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* The routines' kernels for the CPU backend, on which each is done as it is added. General products
 * of floats have cpu/math's kernel. All else is plain loops that sum in doubles. */
#include <math.h>
#include <string.h>

#include "blas/kernels.h"
#include "cpu/math/math.h"
#include "storage/floats.h"

enum {
    STRIP = 256,                /* columns of a row of a product, in a task */
    LEAST_SHARED_WORK = 1 << 15 /* multiply-adds */
};

/* ---- Elements ---- */

static char *address(const wf_array *array, int64_t batch, int64_t row, int64_t column) {
    int64_t at = batch * array->batch_stride + wf_address_of(array, row, column);
    return (char *)wf_memory_of(array->buffer) + at * array->element_bytes;
}

/* Real operands stay real, and a real factor scales each part on its own, whatever is infinite. */
static wf_scalar times(wf_scalar a, wf_scalar b) {
    if (cimag(a) != 0)
        return a * b;
    return cimag(b) == 0 ? creal(a) * creal(b) : creal(a) * b;
}

static wf_scalar over(wf_scalar a, wf_scalar b) {
    if (cimag(b) != 0)
        return a / b;
    return cimag(a) == 0 ? creal(a) / creal(b) : a / creal(b);
}

static bool is_real_at(const wf_array *array, int64_t row, int64_t column) {
    return array->hermitian && column - row == array->diagonal;
}

static wf_scalar get(const wf_array *array, int64_t batch, int64_t row, int64_t column) {
    const void *from = address(array, batch, row, column);
    if (array->storage != WEFT_STORAGE_PLAIN) {
        uint16_t bits = *(const uint16_t *)from;
        return array->storage == WEFT_STORAGE_F16 ? wf_from_f16(bits) : wf_from_bf16(bits);
    }
    wf_scalar value = wf_load_scalar(from, array->element_bytes, array->is_complex);
    if (is_real_at(array, row, column))
        return creal(value);
    return array->conjugated ? conj(value) : value;
}

static void put(const wf_array *array, int64_t batch, int64_t row, int64_t column,
                wf_scalar value) {
    void *to = address(array, batch, row, column);
    if (array->storage == WEFT_STORAGE_PLAIN)
        wf_store_scalar(to, array->element_bytes, array->is_complex,
                        is_real_at(array, row, column) ? creal(value) : value);
    else
        *(uint16_t *)to =
            (array->storage == WEFT_STORAGE_F16 ? wf_to_f16 : wf_to_bf16)((float)creal(value));
}

/* c = value + beta c, where a beta of zero does not read c. */
static void update(const wf_array *c, int64_t batch, int64_t row, int64_t column, wf_scalar value,
                   wf_scalar beta) {
    put(c, batch, row, column, beta == 0 ? value : value + times(beta, get(c, batch, row, column)));
}

/* The columns that exist in a row. */
static wf_span columns_of(const wf_array *array, int64_t row) {
    return (wf_span){wf_max(row + array->lowest, 0),
                     wf_min(row + array->highest + 1, array->size[WF_COLUMNS])};
}

static void share(const wf_call *call, wf_task *task, void *job, int64_t count, double work) {
    if (work >= LEAST_SHARED_WORK)
        wf_pool_run(wf_host_pool_of(call->blas->device->backend), task, job, count);
    else
        for (int64_t i = 0; i < count; i++)
            task(job, i, 0);
}

/* ---- Vectors ---- */

static wf_scalar value_of(const wf_factor *factor) {
    wf_scalar value = times(factor->value, factor->times.buffer ? get(&factor->times, 0, 0, 0) : 1);
    wf_scalar divisor = factor->over.buffer ? get(&factor->over, 0, 0, 0) : 1;
    return divisor == 0 ? 0 : over(value, divisor);
}

static void axpby(wf_call *call, const wf_factor *alpha, const wf_array *x, const wf_factor *beta,
                  const wf_array *y) {
    (void)call;
    const wf_scalar of_x = value_of(alpha), of_y = value_of(beta);
    for (int64_t i = 0; i < y->size[WF_ROWS]; i++) {
        wf_scalar scaled = beta->value == 0 ? 0 : times(of_y, get(y, 0, i, 0));
        put(y, 0, i, 0, alpha->value == 0 ? scaled : scaled + times(of_x, get(x, 0, i, 0)));
    }
}

static void scal(wf_call *call, wf_scalar alpha, const wf_array *x) {
    (void)call;
    for (int64_t i = 0; i < x->size[WF_ROWS]; i++)
        put(x, 0, i, 0, times(alpha, get(x, 0, i, 0)));
}

static void copy(wf_call *call, const wf_array *x, const wf_array *y) {
    (void)call;
    for (int64_t i = 0; i < y->size[WF_ROWS]; i++)
        for (int64_t k = 0; k < y->size[WF_COLUMNS]; k++)
            memmove(address(y, 0, i, k), address(x, 0, i, k), (size_t)y->element_bytes);
}

static void swap(wf_call *call, const wf_array *x, const wf_array *y) {
    (void)call;
    const size_t bytes = (size_t)y->element_bytes;
    for (int64_t i = 0; i < y->size[WF_ROWS]; i++) {
        char old[sizeof(wf_scalar)];
        memcpy(old, address(y, 0, i, 0), bytes);
        memmove(address(y, 0, i, 0), address(x, 0, i, 0), bytes);
        memcpy(address(x, 0, i, 0), old, bytes);
    }
}

static void rotation(wf_call *call, const wf_array *x, const wf_array *y, const double h[4]) {
    (void)call;
    for (int64_t i = 0; i < y->size[WF_ROWS]; i++) {
        wf_scalar u = get(x, 0, i, 0), v = get(y, 0, i, 0);
        put(x, 0, i, 0, h[0] * u + h[1] * v);
        put(y, 0, i, 0, h[2] * u + h[3] * v);
    }
}

static double magnitude(const wf_array *x, int64_t i) {
    wf_scalar value = get(x, 0, i, 0);
    return fabs(creal(value)) + fabs(cimag(value));
}

/* As in the reference, a NaN is the greatest only if it comes first. */
static int64_t index_of_greatest(const wf_array *x) {
    int64_t best = 0;
    for (int64_t i = 1; i < x->size[WF_ROWS]; i++)
        best = magnitude(x, i) > magnitude(x, best) ? i : best;
    return best;
}

/* Of x y in units of unit^2, or of |x| with no y. Summing by halves keeps the error small. */
static wf_scalar sum_of(const wf_array *x, const wf_array *y, double unit, wf_span span) {
    int64_t middle = (span.begin + span.end) / 2;
    if (span.end - span.begin > STRIP)
        return sum_of(x, y, unit, (wf_span){span.begin, middle}) +
               sum_of(x, y, unit, (wf_span){middle, span.end});
    wf_scalar sum = 0;
    for (int64_t i = span.begin; i < span.end; i++)
        sum += y ? times(get(x, 0, i, 0) / unit, get(y, 0, i, 0) / unit) : magnitude(x, i);
    return sum;
}

/* In units of the greatest part, no square overflows or vanishes. */
static double norm_of(const wf_array *x) {
    double unit = 0;
    for (int64_t i = 0; i < x->size[WF_ROWS]; i++)
        unit = fmax(unit, fmax(fabs(creal(get(x, 0, i, 0))), fabs(cimag(get(x, 0, i, 0)))));
    unit = unit > 0 && isfinite(unit) ? ldexp(1, ilogb(unit)) : 1;
    const wf_array conjugate = wf_conjugated(*x);
    return sqrt(creal(sum_of(&conjugate, x, unit, (wf_span){0, x->size[WF_ROWS]}))) * unit;
}

static void total(wf_call *call, wf_total kind, const wf_array *x, const wf_array *y, double addend,
                  const wf_array *result) {
    (void)call;
    if (kind == WF_TOTAL_GREATEST)
        *(uint32_t *)address(result, 0, 0, 0) = (uint32_t)index_of_greatest(x);
    else if (kind == WF_TOTAL_NORM)
        put(result, 0, 0, 0, norm_of(x));
    else
        put(result, 0, 0, 0, addend + sum_of(x, y, 1, (wf_span){0, x->size[WF_ROWS]}));
}

/* ---- Matrices ---- */

static void scaling(wf_call *call, wf_scalar beta, const wf_array *c) {
    (void)call;
    for (int64_t batch = 0; batch < c->batches && beta != 1; batch++)
        for (int64_t i = 0; i < c->size[WF_ROWS]; i++)
            for (wf_span k = columns_of(c, i); k.begin < k.end; k.begin++)
                update(c, batch, i, k.begin, 0, beta);
}

static wf_array scratch_copy(wf_call *call, wf_scratch purpose, const wf_array *array,
                             bool padded) {
    (void)padded;
    const int64_t *size = array->size;
    wf_array result = wf_in_scratch(call, purpose, wf_dense_array(size[0], size[1], size[1]));
    if (call->status == WEFT_OK)
        copy(call, array, &result);
    return result;
}

static void outer_product(wf_call *call, wf_scalar alpha, const wf_array *x, const wf_array *y,
                          bool mirrored, const wf_array *a) {
    (void)call;
    for (int64_t i = 0; i < a->size[WF_ROWS]; i++) {
        for (wf_span k = columns_of(a, i); k.begin < k.end; k.begin++) {
            wf_scalar term = times(alpha, times(get(x, 0, i, 0), get(y, 0, k.begin, 0)));
            if (mirrored) {
                wf_scalar image = times(alpha, times(get(y, 0, i, 0), get(x, 0, k.begin, 0)));
                term += a->hermitian ? conj(image) : image;
            }
            update(a, 0, i, k.begin, term, 1);
        }
    }
}

/* c = alpha a b + beta c. Only `a` has a structure, and only `b` is always dense. */
typedef struct job {
    wf_scalar alpha, beta;
    wf_array a, b, c;
} job;

static wf_scalar coefficient(const wf_array *a, int64_t batch, int64_t row, int64_t column) {
    if (a->structure == WF_UNIT_TRIANGULAR && row == column)
        return 1;
    bool exists = column - row >= a->lowest && column - row <= a->highest;
    if (exists)
        return get(a, batch, row, column);
    return a->hermitian ? conj(get(a, batch, column, row)) : get(a, batch, column, row);
}

static void multiply_strip(void *argument, int64_t index, int thread) {
    (void)thread;
    const job *self = argument;
    const wf_array *a = &self->a, *b = &self->b, *c = &self->c;
    const int64_t strips = wf_ceil_div(c->size[WF_COLUMNS], STRIP), line = index / strips;
    const int64_t batch = line / c->size[WF_ROWS], row = line % c->size[WF_ROWS];
    const int64_t first = wf_max(index % strips * STRIP, columns_of(c, row).begin);
    const int64_t count = wf_min((index % strips + 1) * STRIP, columns_of(c, row).end) - first;
    const bool of_doubles = !b->is_complex && b->element_bytes == sizeof(double);
    wf_scalar sums[STRIP] = {0};
    wf_span k =
        a->structure == WF_SYMMETRIC ? (wf_span){0, a->size[WF_COLUMNS]} : columns_of(a, row);
    for (; k.begin < k.end && count > 0; k.begin++) {
        const wf_scalar factor = coefficient(a, batch, row, k.begin);
        const void *from = address(b, batch, k.begin, first);
        for (int64_t i = 0; i < count; i++)
            sums[i] += of_doubles
                           ? creal(factor) * ((const double *)from)[i * b->stride[WF_COLUMNS]]
                           : times(factor, get(b, batch, k.begin, first + i));
    }
    for (int64_t i = 0; i < count; i++)
        update(c, batch, row, first + i, times(self->alpha, sums[i]), self->beta);
}

static void finish_block(void *argument, const wf_block *block, int thread) {
    (void)thread;
    const job *self = argument;
    const float alpha = (float)creal(self->alpha), beta = (float)creal(self->beta);
    for (int64_t i = 0; i < block->rows; i++) {
        const wf_span exist = columns_of(&self->c, block->row + i);
        const float *from = block->values + i * block->stride;
        float *to = (float *)address(&self->c, block->batch, block->row + i, 0);
        for (int64_t k = wf_max(exist.begin, block->column);
             k < wf_min(exist.end, block->column + block->columns); k++)
            to[k] = alpha * from[k - block->column] + (beta == 0 ? 0 : beta * to[k]);
    }
}

static wf_matrices matrices_of(const wf_array *array) {
    return (wf_matrices){.data = address(array, 0, 0, 0),
                         .row_stride = array->stride[WF_ROWS],
                         .column_stride = array->stride[WF_COLUMNS],
                         .batch = {1, 0, {array->batches}, {array->batch_stride}}};
}

static void multiply_floats(const wf_call *call, job self) {
    if (self.c.major == WF_COLUMNS)
        self = (job){self.alpha, self.beta, wf_transposed(self.b), wf_transposed(self.a),
                     wf_transposed(self.c)};
    wf_cpu_multiply(wf_host_pool_of(call->blas->device->backend),
                    &(wf_product){.batch = self.c.batches,
                                  .m = self.c.size[WF_ROWS],
                                  .n = self.c.size[WF_COLUMNS],
                                  .k = self.a.size[WF_COLUMNS],
                                  .a = matrices_of(&self.a),
                                  .b = matrices_of(&self.b),
                                  .result = {NULL, finish_block, &self}});
}

static void multiply_plainly(const wf_call *call, job self) {
    const int64_t *size = self.c.size, lines = self.c.batches * size[WF_ROWS];
    share(call, multiply_strip, &self, lines * wf_ceil_div(size[WF_COLUMNS], STRIP),
          (double)(lines * size[WF_COLUMNS]) * (double)self.a.size[WF_COLUMNS]);
}

static void product(wf_call *call, wf_scalar alpha, wf_array a, wf_array b, wf_scalar beta,
                    wf_array c) {
    if (call->status != WEFT_OK || wf_is_empty(&c))
        return;
    if (alpha == 0)
        scaling(call, beta, &c);
    else if (a.element_bytes == sizeof(float) && a.structure == WF_GENERAL)
        multiply_floats(call, (job){alpha, beta, a, b, c});
    else
        multiply_plainly(call, (job){alpha, beta, a, b, c});
}

/* Its callers have taken the structure apart. */
static void matvec(wf_call *call, wf_scalar alpha, wf_array a, wf_array x, wf_scalar beta,
                   wf_array y) {
    a.structure = WF_GENERAL;
    if (alpha == 0 || wf_is_empty(&a))
        scaling(call, beta, &y);
    else if (call->status == WEFT_OK)
        multiply_plainly(call, (job){alpha, beta, a, x, y});
}

static void solve_column(void *argument, int64_t column, int thread) {
    (void)thread;
    const wf_array *a = &((const job *)argument)->a, *b = &((const job *)argument)->b;
    const int64_t rows = b->size[WF_ROWS];
    for (int64_t done = 0; done < rows; done++) {
        int64_t row = a->highest > 0 ? rows - 1 - done : done;
        wf_scalar rest = get(b, 0, row, column);
        for (wf_span k = columns_of(a, row); k.begin < k.end; k.begin++)
            if (k.begin != row)
                rest -= times(get(a, 0, row, k.begin), get(b, 0, k.begin, column));
        put(b, 0, row, column, over(rest, coefficient(a, 0, row, row)));
    }
}

static void solve(wf_call *call, wf_array a, wf_array b) {
    share(call, solve_column, &(job){.a = a, .b = b}, b.size[WF_COLUMNS],
          (double)(b.size[WF_ROWS] * b.size[WF_COLUMNS]) * (double)b.size[WF_ROWS]);
}

/* Its products leave out what is not there, so it needs no triangle_repair. */
const wf_blas_kernels wf_blas_on_cpu = {
    .axpby = axpby,
    .scal = scal,
    .copy = copy,
    .swap = swap,
    .rotation = rotation,
    .total = total,
    .scaling = scaling,
    .scratch_copy = scratch_copy,
    .outer_product = outer_product,
    .matvec = matvec,
    .product = product,
    .solve = solve,
};

/* Solves a x = b by conjugate gradients, in double precision.
 *
 * The sums that steer the iteration stay on the device, so the host waits only once in ten
 * iterations, to learn whether it is done. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/blas.h>

enum {
    N = 1000,
    ITERATIONS_PER_READBACK = 10,
    MOST_ITERATIONS = 500
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((call) != WEFT_OK) {                                                                   \
            fprintf(stderr, "%s\n", weft_last_error());                                            \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static weft_buffer *buffer_of(weft_device *device, const double *values, size_t count) {
    weft_buffer *buffer;
    TRY(weft_buffer_create(device, count * sizeof *values, &buffer));
    if (values)
        TRY(weft_buffer_write(buffer, 0, values, count * sizeof *values));
    return buffer;
}

/* x starts as zeros and r as b. */
static void solve(weft_device *device, weft_blas *blas, weft_matrix a, weft_vector x,
                  weft_vector r) {
    const double tolerance = 1e-10;
    const weft_ratio one = {.value = 1};
    weft_vector p = {buffer_of(device, NULL, N)};
    weft_vector ap = {buffer_of(device, NULL, N)};
    weft_buffer *sums = buffer_of(device, NULL, 3);
    weft_vector pap = {sums, 0}, rr = {sums, 1}, next_rr = {sums, 2};

    TRY(weft_blas_copy(blas, N, r, p));
    TRY(weft_blas_dot(blas, N, r, r, rr));
    double squared = INFINITY;
    for (int i = 1; i <= MOST_ITERATIONS && sqrt(squared) > tolerance; i++) {
        TRY(weft_blas_gemv(blas, WEFT_ROW_MAJOR, WEFT_NO_TRANS, N, N, 1, a, p, 0, ap));
        TRY(weft_blas_dot(blas, N, p, ap, pap));
        TRY(weft_blas_axpby(blas, N, (weft_ratio){1, rr, pap}, p, one, x));   /* x += rr / pap p */
        TRY(weft_blas_axpby(blas, N, (weft_ratio){-1, rr, pap}, ap, one, r)); /* r -= rr / pap ap */
        TRY(weft_blas_dot(blas, N, r, r, next_rr));
        TRY(weft_blas_axpby(blas, N, one, r, (weft_ratio){1, next_rr, rr}, p));
        weft_vector spare = rr;
        rr = next_rr;
        next_rr = spare;
        if (i % ITERATIONS_PER_READBACK == 0) {
            TRY(weft_buffer_read(sums, (uint64_t)rr.offset * sizeof squared, &squared,
                                 sizeof squared));
            printf("iteration %d: residual %.1e\n", i, sqrt(squared));
        }
    }
    weft_buffer_destroy(p.buffer);
    weft_buffer_destroy(ap.buffer);
    weft_buffer_destroy(sums);
}

int main(void) {
    /* A symmetric, positive definite matrix, and the b for which x[i] is sin(i). */
    static double a[N][N], b[N], found[N];
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            a[i][j] = 1.0 / (1 + abs(i - j));
            b[i] += a[i][j] * sin(j);
        }
    }

    weft_device *device;
    weft_blas *blas;
    TRY(weft_device_open(NULL, &device));
    TRY(weft_blas_create(device, &(weft_blas_options){.precision = WEFT_BLAS_DOUBLE}, &blas));
    bool native = weft_blas_get_precision(blas) == WEFT_BLAS_DOUBLE;
    printf("%s, in %s\n", weft_device_describe(device)->name, native ? "f64" : "double-double");

    weft_matrix matrix = {buffer_of(device, (const double *)a, (size_t)N * N)};
    weft_vector x = {buffer_of(device, NULL, N)};
    weft_vector r = {buffer_of(device, b, N)};
    solve(device, blas, matrix, x, r);
    TRY(weft_blas_wait(blas));
    TRY(weft_buffer_read(x.buffer, 0, found, sizeof found));

    double error = 0;
    for (int i = 0; i < N; i++)
        error = fmax(error, fabs(found[i] - sin(i)));
    printf("greatest error in x: %.1e\n", error);

    weft_buffer_destroy(matrix.buffer);
    weft_buffer_destroy(x.buffer);
    weft_buffer_destroy(r.buffer);
    weft_blas_destroy(blas);
    weft_device_close(device);
    return 0;
}

/* The host's memory runs out in a BLAS call. The call must write nothing, and work when it is made
 * again. */
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "faults/faults.h"
#include "weft/blas.h"

#define ROWS WEFT_ROW_MAJOR
#define PLAIN WEFT_NO_TRANS

enum {
    N = 36, /* past one block of a solve */
    DEPTH = 4096,
    BYTES = sizeof(double) * N * DEPTH
};

typedef weft_status routine(weft_blas *blas, weft_buffer *in, weft_buffer *out);

typedef struct job {
    weft_device *device;
    weft_blas_precision precision;
    weft_buffer *in, *out;
    routine *const *routines;
} job;

static weft_status short_dot(weft_blas *blas, weft_buffer *in, weft_buffer *out) {
    return weft_blas_dot(blas, N, (weft_vector){in}, (weft_vector){in}, (weft_vector){out});
}

/* After the short one, it outgrows the handle's scratch. */
static weft_status long_norm(weft_blas *blas, weft_buffer *in, weft_buffer *out) {
    return weft_blas_nrm2(blas, DEPTH + 1, (weft_vector){in}, (weft_vector){out, 1});
}

static weft_status scale_by_ratio(weft_blas *blas, weft_buffer *in, weft_buffer *out) {
    return weft_blas_axpby(blas, N, (weft_ratio){2, {in, 1}, {in, 2}}, (weft_vector){in},
                           (weft_ratio){1}, (weft_vector){out});
}

static weft_status deep_product(weft_blas *blas, weft_buffer *in, weft_buffer *out) {
    return weft_blas_gemm(blas, ROWS, PLAIN, WEFT_TRANS, 4, 4, DEPTH, 1, (weft_matrix){in},
                          (weft_matrix){in}, 1, (weft_matrix){out});
}

static weft_status solve(weft_blas *blas, weft_buffer *in, weft_buffer *out) {
    return weft_blas_trsv(blas, ROWS, WEFT_UPPER, PLAIN, WEFT_UNIT, N, (weft_matrix){in},
                          (weft_vector){out});
}

static void read_result(const job *self, double result[N]) {
    pause_faults();
    assert_ok(weft_buffer_read(self->out, 0, result, N * sizeof *result));
    resume_faults();
}

static void call_until_done(const job *self, weft_blas *blas, routine *call) {
    double before[N], after[N];
    read_result(self, before);
    weft_status status = call(blas, self->in, self->out);
    if (status == WEFT_OK)
        return;
    assert_fails(status, WEFT_ERROR_MEMORY, "memory");
    read_result(self, after);
    assert_memory_equal(before, after, sizeof after);
    assert_ok(call(blas, self->in, self->out));
}

static weft_status call_each(void *user) {
    const job *self = user;
    double result[N] = {0};
    pause_faults();
    assert_ok(weft_buffer_write(self->out, 0, result, sizeof result));
    resume_faults();
    weft_blas *blas;
    WF_TRY(weft_blas_create(self->device, &(weft_blas_options){self->precision}, &blas));
    for (routine *const *call = self->routines; *call; call++)
        call_until_done(self, blas, *call);
    read_result(self, result);
    note_result(result, sizeof result);
    weft_blas_destroy(blas);
    return WEFT_OK;
}

static void sweep(const char *name, job self) {
    static union {
        float singles[BYTES / sizeof(float)];
        double doubles[BYTES / sizeof(double)];
    } values;
    for (size_t i = 0; i < WF_COUNT(values.doubles); i++) {
        if (self.precision == WEFT_BLAS_SINGLE)
            values.singles[i] = (float)(i % N) / DEPTH;
        else
            values.doubles[i] = (double)(i % N) / DEPTH;
    }
    assert_ok(weft_buffer_create(self.device, BYTES, &self.in));
    assert_ok(weft_buffer_create(self.device, BYTES, &self.out));
    assert_ok(weft_buffer_write(self.in, 0, &values, BYTES));
    sweep_allocations(name, call_each, &self, (sweep_options){.by_stack = true});
    weft_buffer_destroy(self.in);
    weft_buffer_destroy(self.out);
}

static void in_single_precision(void **state) {
    routine *const routines[] = {short_dot, long_norm, scale_by_ratio, deep_product, solve, NULL};
    sweep("BLAS", (job){*state, WEFT_BLAS_SINGLE, .routines = routines});
}

static void in_double_double(void **state) {
    routine *const routines[] = {scale_by_ratio, NULL};
    sweep("BLAS in double-double", (job){*state, WEFT_BLAS_DOUBLE_DOUBLE, .routines = routines});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_single_precision),
                                       cmocka_unit_test(in_double_double)};
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

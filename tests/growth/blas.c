/* Makes BLAS calls of changing sizes: growth_blas ROUNDS. Now and then it prints the device's bytes
 * and pipelines. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "support/support.h"
#include "weft/blas.h"

#define ROWS WEFT_ROW_MAJOR
#define PLAIN WEFT_NO_TRANS

enum {
    MOST_SIDE = 24,
    ROUNDS_A_LINE = 100
};

int main(int argc, char **argv) {
    if (argc != 2)
        fail_with("usage: growth_blas ROUNDS");
    weft_device *device = open_device((weft_device_options){0});
    weft_blas *blas;
    weft_buffer *in, *out;
    assert_ok(weft_blas_create(device, NULL, &blas));
    assert_ok(weft_buffer_create(device, sizeof(float) * MOST_SIDE * MOST_SIDE, &in));
    assert_ok(weft_buffer_create(device, sizeof(float) * MOST_SIDE * MOST_SIDE, &out));
    const weft_matrix a = {in}, c = {out};
    const weft_vector x = {in}, y = {out};
    wf_random random = {1};
    for (long round = 1, rounds = strtol(argv[1], NULL, 10); round <= rounds; round++) {
        int64_t m = 1 + (int64_t)wf_random_below(&random, MOST_SIDE);
        int64_t n = 1 + (int64_t)wf_random_below(&random, MOST_SIDE);
        double alpha = wf_random_uniform(&random);
        assert_ok(weft_blas_gemm(blas, ROWS, PLAIN, PLAIN, m, n, m, alpha, a, a, 0, c));
        assert_ok(
            weft_blas_trmm(blas, ROWS, WEFT_LEFT, WEFT_UPPER, PLAIN, WEFT_UNIT, m, n, alpha, a, c));
        assert_ok(weft_blas_gemv(blas, ROWS, PLAIN, m, n, alpha, a, x, 0, y));
        assert_ok(weft_blas_dot(blas, m * n, x, x, y));
        if (round % ROUNDS_A_LINE != 0)
            continue;
        assert_ok(weft_blas_wait(blas));
        weft_device_usage usage = weft_device_get_usage(device);
        printf("usage %" PRIu64 " %d\n", usage.bytes, usage.pipelines);
        fflush(stdout);
    }
    weft_buffer_destroy(in);
    weft_buffer_destroy(out);
    weft_blas_destroy(blas);
    weft_device_close(device);
    return 0;
}

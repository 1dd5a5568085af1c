/* What a call of BLAS costs: a product of 16 by 16 on device buffers, which waits for the last. */
#include "weft/blas.h"

#include "bench/workloads.h"

enum {
    SIDE = 16,
    OPERANDS = 3
};

typedef struct product {
    weft_blas *blas;
    weft_buffer *buffers[OPERANDS];
} product;

static weft_status queue_call(void *user) {
    const product *self = user;
    return weft_blas_gemm(self->blas, WEFT_ROW_MAJOR, WEFT_NO_TRANS, WEFT_NO_TRANS, SIDE, SIDE,
                          SIDE, 1, (weft_matrix){self->buffers[0]}, (weft_matrix){self->buffers[1]},
                          0, (weft_matrix){self->buffers[2]});
}

/* Each element of both operands is the number of its row. */
static weft_status measure(cli_trial *trial, product *self) {
    float values[SIDE][SIDE];
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            values[row][column] = (float)row;
    for (int i = 0; i < OPERANDS; i++) {
        WF_TRY(weft_buffer_create(trial->device, sizeof values, &self->buffers[i]));
        WF_TRY(weft_buffer_write(self->buffers[i], 0, values, sizeof values));
    }
    WF_TRY(cli_time(trial, queue_call, self));
    WF_TRY(weft_buffer_read(self->buffers[2], 0, values, sizeof values));
    trial->work = 1;
    const int sum_of_rows = SIDE * (SIDE - 1) / 2;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            if (values[row][column] != (float)(row * sum_of_rows))
                return wf_fail(WEFT_ERROR_DEVICE, "row %d of the result has %g, not %d", row,
                               values[row][column], row * sum_of_rows);
    return WEFT_OK;
}

weft_status cli_bench_blas_call(cli_trial *trial) {
    product self = {0};
    WF_TRY(weft_blas_create(trial->device, NULL, &self.blas));
    weft_status status = measure(trial, &self);
    for (int i = 0; i < OPERANDS; i++)
        weft_buffer_destroy(self.buffers[i]);
    weft_blas_destroy(self.blas);
    return status;
}

/* Memory runs out in a CBLAS call, or the device is lost. The call must leave the arrays to the
 * host's BLAS as they were, so that its result is the same. The front's source is included, so that
 * each run can start it anew. */
#include "blas/cblas/device.c" /* NOLINT(bugprone-suspicious-include) */

#include "faults/device_faults.h"
#include "weft/cblas.h"

enum {
    N = 3,
    LEADING = 5,
    COUNT = N * LEADING
};

static void forget_all_but_the_device(void) {
    for (slot *self = shared.slots; self < shared.slots + MOST_ARRAYS; self++)
        empty(self);
    weft_blas_destroy(shared.handles[WEFT_BLAS_SINGLE]);
    shared.handles[WEFT_BLAS_SINGLE] = NULL;
}

/* Two results, one with gaps and one with none. */
static void rotate(float x[COUNT], float y[COUNT]) {
    cblas_srot(N, x, 1, y, LEADING, 2, 3);
}

/* Its operands outgrow the room that the rotation left. */
static void multiply(float x[COUNT], float y[COUNT]) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, x, LEADING, x, N, 1, y,
                LEADING);
}

static weft_status call_each(void *user) {
    (void)user;
    float arrays[2][COUNT];
    for (int i = 0; i < COUNT; i++)
        arrays[1][i] = 1 - (arrays[0][i] = (float)i);
    rotate(arrays[0], arrays[1]);
    multiply(arrays[0], arrays[1]);
    note_result(arrays, sizeof arrays);
    forget_all_but_the_device();
    return WEFT_OK;
}

static void from_the_first_call(void **state) {
    shared.device = *state;
    sweep_allocations("CBLAS", call_each, NULL, (sweep_options){0});
    sweep_buffers("CBLAS on a full device", call_each, NULL);
}

/* The host must finish the tiles that the device has not, and no others. */
static weft_status update_in_tiles(void *user) {
    (void)user;
    enum {
        SIDE = 34
    };
    static float a[SIDE * N], c[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        a[i % (SIDE * N)] = c[i] = (float)(i % 7);
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, SIDE, N, 2, a, N, 3, c, SIDE);
    note_result(c, sizeof c);
    return WEFT_OK;
}

static void among_tiles(void **state) {
    shared.device = *state;
    shared.device->info.free_bytes = 1; /* so that tiles are the smallest */
    update_in_tiles(NULL);
    assert_true(shared.is_tiled);
    sweep_allocations("CBLAS in tiles", update_in_tiles, NULL, (sweep_options){0});
    sweep_buffers("CBLAS in tiles on a full device", update_in_tiles, NULL);
    forget_all_but_the_device();
}

static weft_status on_a_new_device(void *user) {
    pause_faults();
    assert_ok(weft_device_open(NULL, &shared.device));
    resume_faults();
    shared.device->info.free_bytes = 1;
    shared.has_given_up[WEFT_BLAS_SINGLE] = false;
    update_in_tiles(user);
    call_each(user);
    pause_faults();
    weft_device_close(shared.device);
    resume_faults();
    return WEFT_OK;
}

static void a_lost_device_leaves_the_call_to_the_host(void **state) {
    (void)state;
    sweep_losses("CBLAS on a device that is lost", on_a_new_device, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(from_the_first_call),
                                       cmocka_unit_test(among_tiles),
                                       cmocka_unit_test(a_lost_device_leaves_the_call_to_the_host)};
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}

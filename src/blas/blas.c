/* Handles, and the beginning and end of a call. */
#include <math.h>
#include <stdlib.h>

#include "blas/elements.wgsl.h"
#include "blas/kernels.h"
#include "blas/step.h"

static const wf_blas_kernels shaders = {
    .axpby = wf_add_axpby,
    .scal = wf_add_scal,
    .copy = wf_add_copy,
    .swap = wf_add_swap,
    .rotation = wf_add_rotation,
    .total = wf_add_total,
    .scaling = wf_add_scaling,
    .scratch_copy = wf_add_scratch_copy,
    .triangle_repair = wf_add_triangle_repair,
    .outer_product = wf_add_outer_product,
    .matvec = wf_add_matvec,
    .product = wf_add_product,
    .solve = wf_add_solve,
};

wf_call wf_begin_call(weft_blas *blas, const char *routine) {
    wf_call call = {blas, routine};
    call.kernels = blas && blas->device->target.is_host ? &wf_blas_on_cpu : &shaders;
    if (!blas) {
        call.status = wf_fail(WEFT_ERROR_ARGUMENT, "%s: blas is NULL", routine);
        return call;
    }
    call.element_bytes = wf_number_bytes(blas->numbers);
    call.target = &blas->device->target;
    return call;
}

weft_status wf_end_call(wf_call *call) {
    if (call->status == WEFT_OK && call->launches.count > 0)
        call->status = wf_queue_steps(call);
    for (int i = 0; i < call->outgrown.count; i++)
        weft_buffer_destroy(call->outgrown.items[i]);
    wf_arena_free(&call->arena);
    return call->status;
}

/* Gives whether a sum, a product and a quotient come out with twice a float's bits. */
static weft_status try_arithmetic(weft_blas *blas, bool *right) {
    const double a = 1.2345678901234567;
    const double b = 3.0987654321098765e-3;
    const double tolerance = 0x1p-44;
    const double expected[] = {a + b, a * b, a / b};
    double found[WF_COUNT(expected)];

    wf_call call = wf_begin_call(blas, "weft_blas_create");
    wf_array results = wf_in_scratch(&call, WF_SCRATCH_PARTS, wf_vector_array(WF_COUNT(found), 1));
    wf_step step =
        wf_begin_step(&call, blas->numbers.fused ? "blas_trial_fused" : "blas_trial_split");
    wf_step_operand(&step, "results", &results, (wf_view_as){.written = true});
    wf_step_scalar(&step, "a", a);
    wf_step_scalar(&step, "b", b);
    if (wf_step_is_new(&step, 1)) {
        wf_begin_main(&step.kernel, 1, 1);
        wf_emit(&step.kernel, trial_wgsl);
    }
    wf_end_step(&step);
    WF_TRY(wf_end_call(&call));
    WF_TRY(weft_buffer_read(results.buffer, 0, found, sizeof found));
    *right = true;
    for (size_t i = 0; i < WF_COUNT(found); i++)
        *right = *right && fabs(found[i] / expected[i] - 1) < tolerance;
    return WEFT_OK;
}

/* WGSL does not promise that fma is fused; without it, products are split into exact pieces. */
static weft_status prepare_double_double(weft_blas *blas) {
    WF_TRY(weft_buffer_create(blas->device, sizeof(uint32_t), &blas->outside));
    bool right;
    blas->numbers.fused = true;
    WF_TRY(try_arithmetic(blas, &right));
    if (!right) {
        blas->numbers.fused = false;
        WF_TRY(try_arithmetic(blas, &right));
    }
    if (!right)
        return wf_fail(
            WEFT_ERROR_UNSUPPORTED,
            "weft_blas_create: the driver of %s rounds so that double-double cannot work",
            blas->device->info.name);
    return WEFT_OK;
}

weft_status weft_blas_create(weft_device *device, const weft_blas_options *options,
                             weft_blas **blas) {
    WF_REQUIRE(device);
    WF_REQUIRE(blas);
    *blas = NULL;
    weft_blas_precision precision = options ? options->precision : WEFT_BLAS_SINGLE;
    if ((unsigned)precision > WEFT_BLAS_DOUBLE_DOUBLE)
        return wf_fail(WEFT_ERROR_ARGUMENT, "weft_blas_create: there is no precision %d",
                       (int)precision);
    if (precision == WEFT_BLAS_DOUBLE && !(device->info.features & WEFT_FEATURE_F64))
        precision = WEFT_BLAS_DOUBLE_DOUBLE;
    if (precision == WEFT_BLAS_DOUBLE_DOUBLE && device->target.is_host)
        precision = WEFT_BLAS_DOUBLE;
    weft_blas *self = malloc(sizeof *self);
    if (!self)
        return wf_fail_memory();
    *self = (weft_blas){device, {precision}};
    weft_status status =
        precision == WEFT_BLAS_DOUBLE_DOUBLE ? prepare_double_double(self) : WEFT_OK;
    self->numbers.is_complex = options && options->is_complex;
    if (status == WEFT_OK)
        *blas = self;
    else
        weft_blas_destroy(self);
    return status;
}

void weft_blas_destroy(weft_blas *blas) {
    if (!blas)
        return;
    weft_buffer_destroy(blas->outside);
    for (int i = 0; i < WF_SCRATCH_COUNT; i++)
        weft_buffer_destroy(blas->scratch[i]);
    wf_text_free(&blas->key);
    wf_arena_free(&blas->arena);
    free(blas);
}

weft_blas_precision weft_blas_get_precision(const weft_blas *blas) {
    return blas ? blas->numbers.precision : WEFT_BLAS_SINGLE;
}

weft_status weft_blas_wait(weft_blas *blas) {
    WF_REQUIRE(blas);
    if (!blas->outside)
        return weft_device_wait(blas->device);
    uint32_t outside;
    WF_TRY(weft_buffer_read(blas->outside, 0, &outside, sizeof outside));
    if (!outside)
        return WEFT_OK;
    WF_TRY(weft_buffer_write(blas->outside, 0, &(uint32_t){0}, sizeof outside));
    return wf_fail(WEFT_ERROR_LIMIT, "an element or a result is outside " WF_DOUBLE_DOUBLE_RANGE);
}

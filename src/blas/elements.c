/* Kernels that give each element of a matrix a thread. */
#include "blas/elements.wgsl.h"
#include "blas/kernels.h"
#include "blas/step.h"

/* Neighbouring threads get neighbouring elements if the matrix is by rows. */
static void finish_step(wf_step *step, const wf_array *c, const char *body) {
    wf_kernel *kernel = &step->kernel;
    int threads = wf_step_threads(step->call);
    int64_t count = c->batches * c->size[WF_ROWS] * c->size[WF_COLUMNS];
    int64_t groups = wf_ceil_div(count, threads);
    wf_size_u32(kernel, "rows", c->size[WF_ROWS]);
    wf_size_u32(kernel, "columns", c->size[WF_COLUMNS]);
    wf_size_u32(kernel, "batches", c->batches);
    if (wf_step_is_new(step, groups)) {
        wf_begin_main(kernel, groups, threads);
        wf_define(kernel, "threads", "%d", threads);
        wf_emit(kernel, element_place_wgsl);
        wf_emit(kernel, body);
        wf_line(kernel, "}");
    }
    wf_end_step(step);
}

static wf_array by_rows_of(const wf_array *array, const wf_array *guide) {
    return guide->major == WF_ROWS ? *array : wf_transposed(*array);
}

void wf_add_sum_of_parts(wf_call *call, wf_scalar alpha, const wf_array *parts, int64_t count,
                         wf_scalar beta, const wf_array *c) {
    wf_array to = by_rows_of(c, c);
    wf_array from = by_rows_of(parts, c);
    wf_step step = wf_begin_step(call, "blas_sum_of_parts");
    wf_step_operand(&step, "c", &to, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_operand(&step, "parts", &from, (wf_view_as){.matrix = true, .plain = true});
    wf_step_scalar(&step, "alpha", alpha);
    wf_step_scalar(&step, "beta", beta);
    wf_size_u32(&step.kernel, "count", count);
    wf_size_u32(&step.kernel, "width", from.size[WF_COLUMNS]);
    finish_step(&step, &to, sum_of_parts_wgsl);
}

void wf_add_triangle_repair(wf_call *call, wf_scalar alpha, const wf_array *a, const wf_array *b,
                            const wf_array *c) {
    wf_array to = by_rows_of(c, c);
    wf_step step = wf_begin_step(call, "blas_triangle_repair");
    wf_step_operand(&step, "c", &to, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_operand(&step, "a", a, (wf_view_as){.matrix = true, .plain = true});
    wf_step_operand(&step, "b", b, (wf_view_as){.matrix = true, .plain = true});
    wf_step_scalar(&step, "alpha", alpha);
    wf_size_u32(&step.kernel, "turned", c->major != WF_ROWS);
    wf_size_u32(&step.kernel, "order", a->size[WF_ROWS]);
    wf_size_u32(&step.kernel, "upper", a->highest > 0);
    wf_size_u32(&step.kernel, "unit", a->structure == WF_UNIT_TRIANGULAR);
    finish_step(&step, &to, triangle_repair_wgsl);
}

void wf_add_scaling(wf_call *call, wf_scalar beta, const wf_array *c) {
    if (beta == 1 || wf_is_empty(c))
        return;
    if (!wf_fits_binding(call, c) && c->batches == 1 && c->size[c->major] > 1) {
        wf_span halves[2];
        wf_halve(c->size[c->major], halves);
        for (int i = 0; i < 2; i++) {
            wf_array half = wf_slice_of(*c, c->major, halves[i]);
            wf_add_scaling(call, beta, &half);
        }
        return;
    }
    wf_array to = by_rows_of(c, c);
    wf_step step = wf_begin_step(call, "blas_scale");
    wf_step_operand(&step, "c", &to, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_scalar(&step, "beta", beta);
    finish_step(&step, &to, scale_wgsl);
}

static void add_both_triangles(wf_call *call, const wf_array *a, const wf_array *c) {
    wf_step step = wf_begin_step(call, "blas_both_triangles");
    wf_step_operand(&step, "c", c, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_operand(&step, "a", a, (wf_view_as){.matrix = true, .plain = true});
    wf_size_u32(&step.kernel, "order", a->size[WF_COLUMNS]);
    wf_size_u32(&step.kernel, "symmetric", a->structure == WF_SYMMETRIC);
    wf_size_u32(&step.kernel, "hermitian", a->hermitian);
    wf_size_u32(&step.kernel, "unit", a->structure == WF_UNIT_TRIANGULAR);
    finish_step(&step, c, both_triangles_wgsl);
}

wf_array wf_copy_of(const wf_call *call, const wf_array *array, bool padded) {
    int64_t rows = array->size[array->major];
    int64_t columns = wf_round_up(array->size[1 - array->major], padded ? WF_VECTOR : 1);
    wf_array copy = wf_dense_array(rows, columns, columns);
    copy.name = array->name;
    copy.element_bytes = call->element_bytes;
    copy.is_complex = call->blas->numbers.is_complex;
    if (array->batch_stride != 0) {
        copy.batches = array->batches;
        copy.batch_stride = rows * columns;
    }
    return copy;
}

wf_array wf_add_scratch_copy(wf_call *call, wf_scratch purpose, const wf_array *array,
                             bool padded) {
    wf_array from = by_rows_of(array, array);
    wf_array copy = wf_in_scratch(call, purpose, wf_copy_of(call, array, padded));
    if (from.structure == WF_GENERAL)
        wf_add_sum_of_parts(call, 1, &from, 1, 0, &copy);
    else
        add_both_triangles(call, &from, &copy);
    return by_rows_of(&copy, array);
}

/* For a matrix that is too large to bind. */
static void add_halves(wf_call *call, wf_scalar alpha, const wf_array *x, const wf_array *y,
                       const wf_array *a) {
    wf_span halves[2];
    wf_halve(a->size[a->major], halves);
    for (int i = 0; i < 2; i++) {
        wf_array half = wf_slice_of(*a, a->major, halves[i]);
        wf_array vectors[] = {*x, *y};
        vectors[a->major] = wf_slice_of(vectors[a->major], WF_ROWS, halves[i]);
        wf_add_outer_product(call, alpha, &vectors[0], &vectors[1], false, &half);
    }
}

void wf_add_outer_product(wf_call *call, wf_scalar alpha, const wf_array *x, const wf_array *y,
                          bool mirrored, const wf_array *a) {
    if (!wf_fits_binding(call, a) && a->size[a->major] > 1) {
        add_halves(call, alpha, x, y, a);
        wf_array left = a->hermitian ? wf_conjugated(*y) : *y;
        wf_array right = a->hermitian ? wf_conjugated(*x) : *x;
        if (mirrored)
            add_halves(call, a->hermitian ? conj(alpha) : alpha, &left, &right, a);
        return;
    }
    wf_array to = by_rows_of(a, a);
    wf_step step = wf_begin_step(call, "blas_outer_product");
    wf_step_operand(&step, "c", &to, (wf_view_as){.written = true, .matrix = true});
    wf_step_operand(&step, "x", a->major == WF_ROWS ? x : y, (wf_view_as){0});
    wf_step_operand(&step, "y", a->major == WF_ROWS ? y : x, (wf_view_as){0});
    wf_step_scalar(&step, "alpha", alpha);
    wf_size_u32(&step.kernel, "mirrored", mirrored);
    wf_size_u32(&step.kernel, "hermitian", a->hermitian);
    finish_step(&step, &to, outer_product_wgsl);
}

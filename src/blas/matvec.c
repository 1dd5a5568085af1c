/* A matrix times a vector, through the engine's generator. What is particular to BLAS is the part
 * of k that a band leaves out. Where rows are too few to fill the device, they are cut into parts.
 */
#include "kernels/matmul/matvec.h"

#include "blas/kernels.h"
#include "blas/matvec.wgsl.h"
#include "blas/step.h"

enum {
    LEAST_WIDE = 64 * 64, /* elements of a matrix that is worth a kernel of its own */
    LEAST_IN_A_PART = 32, /* loads of a thread, where that costs one more kernel */
    MOST_PARTS = 64
};

typedef struct plan {
    wf_matvec way;
    int64_t side_by_side; /* rows whose elements neighbouring threads read */
    int64_t share;        /* of k, in a part */
} plan;

static plan make_plan(const wf_call *call, const wf_array *a, const wf_array *x,
                      const wf_array *y) {
    bool by_rows = a->major == WF_ROWS;
    int64_t rows = a->size[WF_ROWS], columns = a->size[WF_COLUMNS];
    bool wide = rows * columns >= LEAST_WIDE && wf_can_widen(call, a, y) &&
                (!by_rows || wf_can_widen(call, x, y));
    int64_t length = wf_min(columns, a->highest - a->lowest + 1);
    wf_matvec way =
        wf_plan_matvec(call->target, &WEFT_SHAPE(1, length, rows), by_rows, wide ? WF_VECTOR : 1);
    if (call->element_bytes > (int)sizeof(float)) {
        way.total.type = way.total.width > 1 ? "quad" : "number";
        way.total.function = way.total.width > 1 ? "add4" : "add";
    }
    int64_t lanes = way.reducers.lanes, side_by_side = by_rows ? 1 : way.reducers.spacing;
    length = wf_min(columns, length + side_by_side);
    int64_t wanted = lanes > 1 ? wf_busy_threads(call->target) / way.columns : 0;
    way.batches = wf_max(wf_min(wf_min(wanted, length / LEAST_IN_A_PART) / lanes, MOST_PARTS), 1);
    return (plan){way, side_by_side,
                  wf_round_up(wf_ceil_div(length, way.batches), lanes * way.width)};
}

static void write_kernel(wf_kernel *kernel, const plan *self) {
    const wf_matvec *way = &self->way;
    const char *term = "if holds_a(column, k) { sum0 = mad(get_a(0, column, k), get_x(k), sum0); }";
    if (way->width > 1)
        term = way->along_k ? "sum0 = fma(get_a(0, column, k / 4), get_x(k / 4), sum0);"
                            : "sum0 = mad4(get_x(k), get_a(0, column / 4, k), sum0);";
    wf_define(kernel, "term", "%s", term);
    wf_define(kernel, "sum", "%s", way->width > 1 ? "quad" : "number");
    wf_define(kernel, "step", "%d", way->along_k ? way->width : 1);
    wf_emit(kernel, finish_wgsl);
    wf_emit(kernel, way->total.width > 1 ? store_four_wgsl : store_one_wgsl);
    wf_begin_matvec(kernel, way);
    wf_emit(kernel, sums_wgsl);
    wf_end_matvec(kernel, way, 1);
}

static void add_sums(wf_call *call, const plan *self, wf_scalar alpha, const wf_array *a,
                     const wf_array *x, wf_scalar beta, const wf_array *y) {
    const wf_matvec *way = &self->way;
    wf_step step = wf_begin_step(call, way->along_k ? "blas_matvec_rows" : "blas_matvec_columns");
    wf_kernel *kernel = &step.kernel;
    int width = way->width > 1 ? way->width : 0;
    wf_step_operand(&step, "y", y, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_operand(&step, "a", a,
                    (wf_view_as){.matrix = true, .plain = width > 0, .width = width});
    wf_step_operand(&step, "x", x, (wf_view_as){.width = way->along_k ? width : 0});
    wf_step_scalar(&step, "alpha", alpha);
    wf_step_scalar(&step, "beta", beta);
    wf_size_u32(kernel, "k", a->size[WF_COLUMNS]);
    wf_size_u32(kernel, "share", self->share);
    wf_define(kernel, "lanes", "%d", way->reducers.lanes);
    wf_define(kernel, "side_by_side", "%d", (int)self->side_by_side);
    if (wf_step_is_new(&step, wf_size_matvec(kernel, way)))
        write_kernel(kernel, self);
    wf_end_step(&step);
}

void wf_add_matvec(wf_call *call, wf_scalar alpha, wf_array a, wf_array x, wf_scalar beta,
                   wf_array y) {
    if (alpha == 0 || wf_is_empty(&a)) {
        wf_add_scaling(call, beta, &y);
        return;
    }
    /* A matrix that is too large to bind goes by halves. */
    if (!wf_fits_binding(call, &a) && a.size[a.major] > 1) {
        wf_span halves[2];
        wf_halve(a.size[a.major], halves);
        for (int i = 0; i < 2; i++) {
            wf_array half = wf_slice_of(a, a.major, halves[i]);
            if (a.major == WF_ROWS)
                wf_add_matvec(call, alpha, half, x, beta, wf_slice_of(y, WF_ROWS, halves[i]));
            else
                wf_add_matvec(call, alpha, half, wf_slice_of(x, WF_ROWS, halves[i]),
                              i == 0 ? beta : 1, y);
        }
        return;
    }
    plan self = make_plan(call, &a, &x, &y);
    if (self.way.batches == 1) {
        add_sums(call, &self, alpha, &a, &x, beta, &y);
        return;
    }
    wf_array parts = wf_vector_array(y.size[WF_ROWS], 1);
    parts.batches = self.way.batches;
    parts.batch_stride = y.size[WF_ROWS];
    parts = wf_in_scratch(call, WF_SCRATCH_PARTS, parts);
    add_sums(call, &self, 1, &a, &x, 0, &parts);
    wf_add_sum_of_parts(call, alpha, &parts, self.way.batches, beta, &y);
}

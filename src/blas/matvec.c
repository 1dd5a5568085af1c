/* A matrix times a vector.
 *
 * A reduction group of `lanes` threads sums one row. Neighbouring threads read neighbouring
 * elements: they are of one reduction group if the matrix is by rows, and of neighbouring reduction
 * groups if it is by columns. Where rows are too few to fill the device, they are cut into parts.
 */
#include "blas/kernels.h"
#include "blas/step.h"

enum {
    LEAST_WIDE = 64 * 64, /* elements of a matrix that is worth a kernel of its own */
    LEAST_LOADS = 8,      /* of a thread */
    LEAST_IN_A_PART = 32, /* the same, where that costs one more kernel */
    COALESCED = 32,
    MOST_PARTS = 64
};

/* The threads to aim for: a few times what a device runs at once, so that none idles at the end. */
static const int64_t wanted_threads[] = {
    [WF_CLASS_PORTABLE] = 1 << 16, [WF_CLASS_DISCRETE] = 1 << 20, [WF_CLASS_CPU] = 0};

typedef enum reading {
    ONE_BY_ONE,
    QUADS_OF_A_ROW,
    QUADS_OF_A_COLUMN
} reading;

typedef struct plan {
    reading way;
    int64_t rows, columns; /* in loads */
    int64_t lanes;
    int64_t row_groups; /* of a workgroup */
    int64_t parts, share;
} plan;

static plan make_plan(const wf_call *call, const wf_array *a, const wf_array *x,
                      const wf_array *y) {
    bool by_rows = a->major == WF_ROWS;
    plan self = {ONE_BY_ONE, a->size[WF_ROWS], a->size[WF_COLUMNS]};
    if (self.rows * self.columns >= LEAST_WIDE && wf_can_widen(call, a, y) &&
        (!by_rows || wf_can_widen(call, x, y))) {
        self.way = by_rows ? QUADS_OF_A_ROW : QUADS_OF_A_COLUMN;
        *(by_rows ? &self.columns : &self.rows) /= WF_VECTOR;
    }
    int threads = wf_step_threads(call);
    int64_t wanted = wanted_threads[call->blas->device->target.device_class];
    int64_t per_row = wf_max(wanted / self.rows, 1);
    int64_t length = wf_min(self.columns, a->highest - a->lowest + 1);
    int64_t lanes = wf_min(per_row, length / LEAST_LOADS);
    if (by_rows && wanted > 0)
        lanes = wf_max(lanes, wf_min(length, COALESCED));
    int64_t least_groups = by_rows ? 1 : wf_min(wf_next_power_of_two(self.rows), COALESCED);
    self.lanes = wf_min(wf_next_power_of_two(lanes), threads / least_groups);
    self.row_groups = threads / self.lanes;

    /* All reduction groups of a workgroup start where its first row does. */
    length = wf_min(self.columns, length + self.row_groups);
    self.parts = wf_min(wf_min(per_row, length / LEAST_IN_A_PART) / self.lanes, MOST_PARTS);
    self.parts = wf_max(self.parts, 1);
    self.share = wf_round_up(wf_ceil_div(length, self.parts), self.lanes);
    return self;
}

static void write_kernel(wf_kernel *kernel, reading way, int64_t groups, int threads) {
    static const char *const terms[] = {
        [ONE_BY_ONE] =
            "if a_holds(row, column) {\n"
            "    sum = mad(unpack($a[a_at(0, row, column)]), unpack($x[x_at(column)]), sum);\n"
            "}\n",
        [QUADS_OF_A_ROW] = "sum += dot($a[a_at(0, row, column)], $x[x_at(column)]);\n",
        [QUADS_OF_A_COLUMN] = "sum = mad4($x[x_at(column)], $a[a_at(0, row, column)], sum);\n",
    };
    bool four_rows = way == QUADS_OF_A_COLUMN;
    wf_define(kernel, "sum", "%s", four_rows ? "quad" : "real");
    wf_define(kernel, "w", "%s", four_rows ? "4" : "");
    wf_define(kernel, "threads", "%d", threads);
    wf_emit(kernel, "var<workgroup> shares: array<$sum, $threads>;\n\n"
                    "fn finish(part: u32, row: u32, sum: real) {\n"
                    "    let at = y_at(row) + part * sizes.part_stride;\n"
                    "    var value = mul($alpha, sum);\n"
                    "    if !is_zero($beta) { value = mad($beta, unpack($y[at]), value); }\n"
                    "    $y[at] = pack(value);\n"
                    "}\n\n");
    wf_begin_main(kernel, groups, threads);
    wf_emit(
        kernel,
        "let part = group / sizes.blocks;\n"
        "let first_row = group % sizes.blocks * sizes.row_groups;\n"
        "let row = first_row + thread / sizes.group_spacing % sizes.row_groups;\n"
        "let lane = thread / sizes.lane_spacing % sizes.lanes;\n"
        "let begin = u32(max(i32(first_row + sizes.a_lowest), 0)) + part * sizes.share;\n"
        "let last = min(i32(row + sizes.a_highest), i32(sizes.columns) - 1);\n"
        "let end = select(0, min(u32(max(last + 1, 0)), begin + sizes.share), row < sizes.rows);\n"
        "var sum = $sum();\n"
        "for (var column = begin + lane; column < end; column += sizes.lanes) {\n");
    wf_emit(kernel, terms[way]);
    wf_emit(kernel,
            "}\n"
            "for (var gap = sizes.lanes / 2; gap > 0; gap /= 2) {\n"
            "    if lane >= gap && lane < 2 * gap { shares[thread] = sum; }\n"
            "    workgroupBarrier();\n"
            "    if lane < gap { sum = add$w(sum, shares[thread + gap * sizes.lane_spacing]); }\n"
            "}\n"
            "if lane > 0 || row >= sizes.rows { return; }\n");
    wf_emit(kernel, four_rows
                        ? "for (var i = 0u; i < 4; i++) { finish(part, row * 4 + i, sum[i]); }\n"
                        : "finish(part, row, sum);\n");
    wf_line(kernel, "}");
}

static void add_sums(wf_call *call, const plan *self, double alpha, const wf_array *a,
                     const wf_array *x, double beta, const wf_array *y) {
    wf_step step = wf_begin_step(call, "blas_matvec");
    wf_kernel *kernel = &step.kernel;
    bool wide = self->way != ONE_BY_ONE;
    wf_step_operand(&step, "y", y, (wf_view_as){.written = true});
    wf_step_operand(&step, "a", a, (wf_view_as){.matrix = true, .plain = wide, .wide = wide});
    wf_step_operand(&step, "x", x, (wf_view_as){.wide = self->way == QUADS_OF_A_ROW});
    wf_step_scalar(&step, "alpha", alpha);
    wf_step_scalar(&step, "beta", beta);
    int64_t blocks = wf_ceil_div(self->rows, self->row_groups);
    wf_size_u32(kernel, "rows", self->rows);
    wf_size_u32(kernel, "columns", self->columns);
    wf_size_u32(kernel, "blocks", blocks);
    wf_size_u32(kernel, "row_groups", self->row_groups);
    wf_size_u32(kernel, "lanes", self->lanes);
    wf_size_u32(kernel, "group_spacing", a->major == WF_ROWS ? self->lanes : 1);
    wf_size_u32(kernel, "lane_spacing", a->major == WF_ROWS ? 1 : self->row_groups);
    wf_size_u32(kernel, "share", self->share);
    wf_size_u32(kernel, "part_stride", y->batch_stride);
    if (wf_step_is_new(&step, blocks * self->parts))
        write_kernel(kernel, self->way, blocks * self->parts, wf_step_threads(call));
    wf_end_step(&step);
}

void wf_add_matvec(wf_call *call, double alpha, wf_array a, wf_array x, double beta, wf_array y) {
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
    if (self.parts == 1) {
        add_sums(call, &self, alpha, &a, &x, beta, &y);
        return;
    }
    wf_array parts = wf_vector_array(y.size[WF_ROWS], 1);
    parts.batches = self.parts;
    parts.batch_stride = y.size[WF_ROWS];
    parts = wf_in_scratch(call, WF_SCRATCH_PARTS, parts);
    add_sums(call, &self, 1, &a, &x, 0, &parts);
    wf_add_sum_of_parts(call, alpha, &parts, self.parts, beta, &y);
}

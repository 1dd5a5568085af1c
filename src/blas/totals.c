/* One number from one or two vectors. Each workgroup leaves a part in scratch, and one more kernel
 * combines the parts. The order is fixed, so results repeat. */
#include "blas/kernels.h"
#include "blas/step.h"
#include "blas/totals.wgsl.h"
#include "kernels/reduction_group.h"

enum {
    MOST_GROUPS = 2048, /* for one piece of a vector */
    LEAST_LOADS = 8,    /* of a thread */
    TOTAL_BYTES = 16    /* the most that a Total takes */
};

typedef struct kind {
    const char *name, *definition;
    bool on_bits;
    const char *term, *wide_term; /* at `i`; NULL if it takes no quads */
    const char *result;           /* of `total` */
} kind;

static const char first_of_greatest[] = "select(~total.rank, 0, total.rank == 0)";

static const kind kinds[] = {
    [WF_TOTAL_DOT] = {"blas_dot", sum_wgsl, false, "mul(get_x(i), get_y(i))",
                      "dot(get_x(i), get_y(i))", "pack(total)"},
    [WF_TOTAL_FLOAT_DOT] = {"blas_dsdot", sum_wgsl, false,
                            "mul(real_from_float(get_x(i)), real_from_float(get_y(i)))", NULL,
                            "pack(total)"},
    [WF_TOTAL_MAGNITUDES] = {"blas_asum", real_sum_wgsl, false, "magnitude(get_x(i))",
                             "dot(abs(get_x(i)), quad(1))", "real_pack(total)"},
    [WF_TOTAL_NORM] = {"blas_nrm2", norm_wgsl, true, "square(wide_bits(get_x(i)))",
                       "squares(get_x(i))", "narrow_bits(root(total))"},
    [WF_TOTAL_GREATEST] = {"blas_iamax", greatest_wgsl, true,
                           "entry(wide_bits(get_x(i)), sizes.first + i)", NULL, first_of_greatest},
};

static kind kind_of(const wf_call *call, wf_total total) {
    kind self = kinds[total];
    wf_numbers numbers = call->blas->numbers;
    if (numbers.is_complex && total == WF_TOTAL_GREATEST)
        return (kind){self.name, greatest_complex_wgsl,
                      false,     "entry(magnitude(get_x(i)), sizes.first + i)",
                      NULL,      first_of_greatest};
    if (numbers.is_complex && total == WF_TOTAL_NORM)
        self.term = numbers.precision == WEFT_BLAS_SINGLE
                        ? "combine(square(wide_bits(get_x(i).x)), square(wide_bits(get_x(i).y)))"
                        : "combine(square(wide_bits(get_x(i).xy)), square(wide_bits(get_x(i).zw)))";
    return self;
}

/* Opens main(), in which $total is `own` combined over the workgroup. */
static void begin_kernel(wf_step *step, const kind *self, int64_t groups) {
    wf_kernel *kernel = &step->kernel;
    int threads = wf_step_threads(step->call);
    const wf_reduction_group all = {threads, 1, threads};
    const wf_reduction totals = {.width = 1, .type = "Total", .function = "combine"};
    if (self->on_bits)
        wf_declare_once(kernel, step->call->blas->numbers.precision == WEFT_BLAS_SINGLE
                                    ? float_bits_wgsl
                                    : double_bits_wgsl);
    wf_declare_once(kernel, self->definition);
    wf_declare_reducers(kernel, all, totals);
    wf_define(kernel, "threads", "%d", threads);
    wf_define(kernel, "total", "%s", wf_group_total(kernel, all, totals, "own"));
    wf_begin_main(kernel, groups, threads);
}

static int64_t groups_for(const wf_call *call, wf_span piece, bool wide) {
    int64_t loads = (piece.end - piece.begin) / (wide ? WF_VECTOR : 1);
    return wf_min(wf_ceil_div(loads, (int64_t)wf_step_threads(call) * LEAST_LOADS), MOST_GROUPS);
}

typedef struct job {
    wf_total total;
    kind kind;
    const wf_array *x, *y;
    wf_array parts;
    int64_t part_count;
} job;

static void add_parts(wf_call *call, const job *self, wf_span piece, bool wide) {
    const kind *of = &self->kind;
    wf_step step = wf_begin_step(call, of->name);
    wf_kernel *kernel = &step.kernel;
    wf_view_as as = {.width = wide ? WF_VECTOR : 0};
    if (self->total == WF_TOTAL_FLOAT_DOT)
        as.type = "f32";
    else if (of->on_bits && !wide)
        as.type = wf_bits_type(call->element_bytes);
    wf_step_operand(&step, "parts", &self->parts, (wf_view_as){.written = true, .type = "Total"});
    wf_array x = wf_slice_of(*self->x, WF_ROWS, piece);
    wf_step_operand(&step, "x", &x, as);
    if (self->y) {
        wf_array y = wf_slice_of(*self->y, WF_ROWS, piece);
        wf_step_operand(&step, "y", &y, as);
    }
    int threads = wf_step_threads(call);
    int64_t groups = groups_for(call, piece, wide);
    int64_t count = x.size[WF_ROWS] / (wide ? WF_VECTOR : 1);
    wf_size_u32(kernel, "count", count);
    wf_size_u32(kernel, "share", wf_round_up(wf_ceil_div(count, groups), threads));
    wf_size_u32(kernel, "first", piece.begin);
    wf_size_u32(kernel, "first_part", self->part_count);
    wf_define(kernel, "term", "%s", wide ? of->wide_term : of->term);
    if (wf_step_is_new(&step, groups)) {
        begin_kernel(&step, of, groups);
        if (self->total == WF_TOTAL_NORM && wide)
            wf_declare_once(kernel, wide_squares_wgsl);
        wf_emit(kernel, own_part_wgsl);
    }
    wf_end_step(&step);
}

static void add_result(wf_call *call, const job *self, double addend, const wf_array *result) {
    const kind *of = &self->kind;
    wf_step step = wf_begin_step(call, "blas_total");
    wf_kernel *kernel = &step.kernel;
    wf_numbers numbers = call->blas->numbers;
    numbers.is_complex = numbers.is_complex && self->total == WF_TOTAL_DOT;
    wf_view_as as = {.written = true, .type = wf_stored_type(numbers, false)};
    wf_define(kernel, "value", "%s", of->result);
    if (self->total == WF_TOTAL_FLOAT_DOT && result->element_bytes == sizeof(float)) {
        as.type = "f32";
        wf_define(kernel, "value", "real_to_float(add(total, real_from_float(%s)))",
                  wf_size_f32(kernel, "addend", addend));
    } else if (self->total == WF_TOTAL_NORM || self->total == WF_TOTAL_GREATEST) {
        as.type = wf_bits_type(result->element_bytes);
    }
    wf_step_operand(&step, "result", result, as);
    wf_step_operand(&step, "parts", &self->parts, (wf_view_as){.type = "Total"});
    wf_size_u32(kernel, "count", self->part_count);
    if (wf_step_is_new(&step, 1)) {
        begin_kernel(&step, of, 1);
        if (self->total == WF_TOTAL_NORM)
            wf_declare_once(kernel, root_wgsl);
        wf_emit(kernel, all_parts_wgsl);
    }
    wf_end_step(&step);
}

/* Counts the parts, and if they have a buffer adds the steps that make them. */
static void visit_pieces(wf_call *call, job *self) {
    /* Bits of four doubles are no WGSL type. */
    bool takes_quads = self->kind.wide_term &&
                       (!self->kind.on_bits || call->blas->numbers.precision == WEFT_BLAS_SINGLE);
    self->part_count = 0;
    for (wf_span piece = {0}; piece.end < self->x->size[WF_ROWS] && call->status == WEFT_OK;) {
        bool wide = takes_quads;
        piece = wf_next_piece(call, self->x, self->y, piece.end, &wide);
        if (self->parts.buffer)
            add_parts(call, self, piece, wide);
        self->part_count += groups_for(call, piece, wide);
    }
}

void wf_add_total(wf_call *call, wf_total total, const wf_array *x, const wf_array *y,
                  double addend, const wf_array *result) {
    job self = {total, kind_of(call, total), x, y};
    visit_pieces(call, &self);
    self.parts = wf_vector_array(wf_max(self.part_count, 1), 1);
    self.parts.element_bytes = TOTAL_BYTES;
    self.parts = wf_in_scratch(call, WF_SCRATCH_PARTS, self.parts);
    visit_pieces(call, &self);
    add_result(call, &self, addend, result);
}

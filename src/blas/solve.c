/* Triangular systems. They are halved until a block fits a workgroup, so nearly all the work is in
 * products. Blocks are solved by substitution and never inverted, which keeps its accuracy. */
#include "blas/kernels.h"
#include "blas/solve.wgsl.h"
#include "blas/step.h"

enum {
    BLOCK = 64,
    SMALL_BLOCK = 32, /* where workgroup memory is short, or barriers are slow */
    QUADS = 4         /* of b's columns in a workgroup */
};

static int block_size(const wf_call *call) {
    const wf_target *target = call->target;
    int elements = BLOCK * (BLOCK + 1) / 2 + 2 * QUADS * WF_VECTOR;
    bool fits = elements * call->element_bytes <= target->max_workgroup_bytes;
    return fits && target->device_class != WF_CLASS_CPU ? BLOCK : SMALL_BLOCK;
}

static bool is_upper(const wf_array *a) {
    return a->highest > 0;
}

/* How far from the diagonal the elements go. */
static int64_t reach_of(const wf_array *a) {
    return is_upper(a) ? a->highest : -a->lowest;
}

static void add_block(wf_call *call, const wf_array *a, const wf_array *b) {
    wf_step step = wf_begin_step(call, "blas_solve");
    wf_kernel *kernel = &step.kernel;
    wf_step_operand(&step, "b", b, (wf_view_as){.written = true, .matrix = true, .plain = true});
    wf_step_operand(&step, "a", a, (wf_view_as){.matrix = true});
    wf_size_u32(kernel, "rows", b->size[WF_ROWS]);
    wf_size_u32(kernel, "columns", b->size[WF_COLUMNS]);
    wf_size_u32(kernel, "upper", is_upper(a));
    wf_size_u32(kernel, "reach", reach_of(a));
    wf_size_u32(kernel, "unit", a->structure == WF_UNIT_TRIANGULAR);
    int block = block_size(call);
    wf_define(kernel, "block", "%d", block);
    wf_define(kernel, "quads", "%d", QUADS);
    int64_t groups = wf_ceil_div(b->size[WF_COLUMNS], (int64_t)QUADS * WF_VECTOR);
    if (wf_step_is_new(&step, groups)) {
        wf_emit(kernel, block_declarations_wgsl);
        wf_begin_main(kernel, groups, block * QUADS);
        wf_emit(kernel, block_body_wgsl);
    }
    wf_end_step(&step);
}

/* Takes what is now known out of the rows that a band lets it reach. */
static void add_update(wf_call *call, const wf_array *a, const wf_array *b, wf_span known,
                       wf_span rest) {
    int64_t reach = reach_of(a);
    if (reach == 0)
        return;
    wf_span near = {wf_max(known.begin, rest.begin - reach), wf_min(known.end, rest.end + reach)};
    wf_span rows = {wf_max(rest.begin, known.begin - reach), wf_min(rest.end, known.end + reach)};
    wf_array block = wf_block_of(*a, rows, near);
    wf_array from = wf_slice_of(*b, WF_ROWS, near);
    wf_array to = wf_slice_of(*b, WF_ROWS, rows);
    if (b->size[WF_COLUMNS] == 1)
        wf_add_matvec(call, -1, block, from, 1, to);
    else
        wf_add_product(call, -1, block, from, 1, to);
}

static void add_rows(wf_call *call, const wf_array *a, const wf_array *b, wf_span rows) {
    int64_t block = block_size(call);
    int64_t count = rows.end - rows.begin;
    if (call->status != WEFT_OK)
        return;
    if (count <= block) {
        wf_array diagonal = wf_block_of(*a, rows, rows);
        wf_array part = wf_slice_of(*b, WF_ROWS, rows);
        add_block(call, &diagonal, &part);
        return;
    }
    int64_t middle = rows.begin + wf_round_up(count / 2, block);
    const wf_span halves[] = {{rows.begin, middle}, {middle, rows.end}};
    wf_span first = halves[is_upper(a)];
    wf_span second = halves[!is_upper(a)];
    add_rows(call, a, b, first);
    add_update(call, a, b, first, second);
    add_rows(call, a, b, second);
}

void wf_add_solve(wf_call *call, wf_array a, wf_array b) {
    add_rows(call, &a, &b, (wf_span){0, b.size[WF_ROWS]});
}

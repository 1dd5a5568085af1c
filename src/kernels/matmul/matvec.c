/* A reduction group of threads takes one column of b [batch, k, n], or four, reads it once and sums
 * it against every row of a [batch, m, k]. Neighbouring threads read neighbouring elements of b. */
#include "kernels/matmul/matvec.h"

enum {
    MOST_ROWS = 4,
    MOST_LENGTH = 1 << 15, /* a longer sum needs more threads than one reduction group has */
    SUBGROUP = 32,         /* a reduction group of this size needs no barrier */
    LOADS_PER_LANE = 4,
    FEWEST_COLUMNS = 4 /* of vectors side by side, which fill a memory transaction */
};

bool wf_suits_matvec(const wf_node *matmul) {
    const int64_t *a = matmul->inputs[0]->shape.dims;
    return a[1] <= MOST_ROWS && a[2] <= MOST_LENGTH;
}

static wf_reduction_group choose_reducers(const wf_target *target, bool along_k,
                                          int64_t reduction_groups, int64_t loads) {
    if (target->device_class == WF_CLASS_CPU)
        return wf_row_reducers(target, reduction_groups, loads);
    int64_t filling = wf_ceil_div(wf_busy_threads(target), reduction_groups);
    int64_t lanes = along_k ? wf_min(wf_max(filling, SUBGROUP), loads)
                            : wf_min(filling, wf_ceil_div(loads, LOADS_PER_LANE));
    lanes = wf_min(wf_next_power_of_two(lanes), WF_THREADS / (along_k ? 1 : FEWEST_COLUMNS));
    return (wf_reduction_group){(int)lanes, along_k ? 1 : WF_THREADS / (int)lanes, WF_THREADS};
}

wf_matvec wf_plan_matvec(const wf_target *target, const weft_shape *b, bool along_k, int width) {
    int64_t batches = b->dims[0], k = b->dims[1], columns = b->dims[2] / (along_k ? 1 : width);
    return (wf_matvec){along_k,
                       width,
                       batches,
                       columns,
                       choose_reducers(target, along_k, batches * columns, along_k ? k / width : k),
                       {WF_COMBINE_SUM, WEFT_F32, along_k ? 1 : width}};
}

static int64_t workgroups_of(const wf_matvec *way) {
    return wf_ceil_div(way->batches * way->columns, way->reducers.threads / way->reducers.lanes);
}

int64_t wf_size_matvec(wf_kernel *kernel, const wf_matvec *way) {
    wf_size_groups(kernel, workgroups_of(way));
    wf_size_u32(kernel, "reduction_groups", way->batches * way->columns);
    wf_size_u32(kernel, "columns", way->columns);
    return workgroups_of(way);
}

/* Threads past the end repeat the last column, so that all reach the barriers. */
void wf_begin_matvec(wf_kernel *kernel, const wf_matvec *way) {
    int reduction_groups = way->reducers.threads / way->reducers.lanes;
    wf_declare_reducers(kernel, way->reducers, way->total);
    wf_begin_main(kernel, wf_size_matvec(kernel, way), way->reducers.threads);
    wf_line(kernel, "let lane = thread / %d %% %d;", way->reducers.spacing, way->reducers.lanes);
    if (way->reducers.spacing == 1)
        wf_line(kernel, "let own_group = group * %d + thread / %d;", reduction_groups,
                way->reducers.lanes);
    else
        wf_line(kernel, "let own_group = group * %d + thread %% %d;", reduction_groups,
                reduction_groups);
    wf_line(kernel, "let reducers = min(own_group, sizes.reduction_groups - 1);");
    wf_line(kernel, "let batch = reducers / sizes.columns;");
    wf_line(kernel, "let column = reducers %% sizes.columns * %d;", way->along_k ? 1 : way->width);
}

void wf_end_matvec(wf_kernel *kernel, const wf_matvec *way, int64_t rows) {
    wf_reduction own = way->total;
    own.width = way->width;
    for (int row = 0; row < rows; row++) {
        const char *sum = wf_string(kernel, "sum%d", row);
        if (way->along_k)
            sum = wf_combine_lanes(kernel, own, sum);
        wf_line(kernel, "let total%d = %s;", row,
                wf_group_total(kernel, way->reducers, way->total, sum));
    }
    wf_line(kernel, "if lane != 0 || own_group != reducers { return; }");
    for (int row = 0; row < rows; row++)
        wf_line(kernel, "store(batch, %d, column, total%d);", row, row);
    wf_line(kernel, "}");
}

static void emit_sums(wf_kernel *kernel, const wf_matvec *way, const wf_node *node,
                      const wf_operand *b) {
    const int64_t *right = node->inputs[1]->shape.dims;
    const weft_shape *left = &WEFT_SHAPE(right[0], node->shape.dims[1], right[1]);
    wf_operand a = wf_node_operand(kernel, node->inputs[0]);
    int step = way->along_k ? way->width : 1;
    for (int row = 0; row < left->dims[1]; row++)
        wf_line(kernel, "var sum%d = %s();", row, wf_value_type(WEFT_F32, way->width));
    wf_line(kernel, "for (var k = lane * %d; k < %s; k += %d) {", step,
            wf_size_u32(kernel, "k", left->dims[2]), way->reducers.lanes * step);
    wf_position in_b = {
        node->inputs[1]->shape, {"batch", "k", "column"}, way->width, way->along_k ? 1 : 2};
    wf_line(kernel, "let b = %s;", wf_read(kernel, b, &in_b));
    for (int row = 0; row < left->dims[1]; row++) {
        wf_position in_a = {*left, {"batch", wf_string(kernel, "%du", row), "k"}, step, 2};
        wf_line(kernel, "sum%d += %s * b;", row, wf_read(kernel, &a, &in_a));
    }
    wf_line(kernel, "}");
}

void wf_generate_matvec(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const weft_shape *right = &node->inputs[1]->shape;
    wf_operand b = wf_node_operand(kernel, node->inputs[1]);
    bool along_k = wf_stride_along(&b.view, right, 2) != 1;
    wf_matvec way =
        wf_plan_matvec(kernel->target, right, along_k, wf_width_for(right->dims[along_k ? 1 : 2]));
    kernel->operations += 2 * (double)node->count * (double)right->dims[1];
    wf_emit_store(kernel, group, "store",
                  &(wf_position){node->shape, {"batch", "row", "column"}, way.total.width, 2});
    wf_begin_matvec(kernel, &way);
    emit_sums(kernel, &way, node, &b);
    wf_end_matvec(kernel, &way, node->shape.dims[1]);
}

/* A reduction group of threads takes one column of b [batch, k, n], or four, reads it once and sums
 * it against every row of a [batch, m, k]. Neighbouring threads read neighbouring elements of b. */
#include "kernels/matmul/matvec.h"

#include "kernels/reduction_group.h"

enum {
    MOST_ROWS = 4,
    MOST_LENGTH = 1 << 15, /* a longer sum needs more threads than one reduction group has */
    SUBGROUP = 32,         /* a reduction group of this size needs no barrier */
    LOADS_PER_LANE = 4,
    FEWEST_COLUMNS = 4 /* of vectors side by side, which fill a memory transaction */
};

typedef struct layout {
    bool along_k; /* how b lies, and so its vectors */
    int width;
    int64_t columns; /* of one batch, as reduction groups take them */
    wf_reduction_group reducers;
} layout;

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

static layout choose_layout(const wf_target *target, const wf_operand *b, const weft_shape *shape) {
    int64_t k = shape->dims[1], n = shape->dims[2];
    layout chosen = {.along_k = wf_stride_along(&b->view, shape, 2) != 1};
    chosen.width = wf_width_for(chosen.along_k ? k : n);
    chosen.columns = chosen.along_k ? n : n / chosen.width;
    chosen.reducers = choose_reducers(target, chosen.along_k, shape->dims[0] * chosen.columns,
                                      chosen.along_k ? k / chosen.width : k);
    return chosen;
}

/* Defines `lane`, `batch` and `column`. Threads past the end repeat the last column, so that all
 * reach the barriers. */
static void emit_place(wf_kernel *kernel, const layout *way, int64_t batches) {
    int reduction_groups = way->reducers.threads / way->reducers.lanes;
    wf_begin_main(kernel, wf_ceil_div(batches * way->columns, reduction_groups),
                  way->reducers.threads);
    wf_line(kernel, "let lane = thread / %d %% %d;", way->reducers.spacing, way->reducers.lanes);
    if (way->reducers.spacing == 1)
        wf_line(kernel, "let own_group = group * %d + thread / %d;", reduction_groups,
                way->reducers.lanes);
    else
        wf_line(kernel, "let own_group = group * %d + thread %% %d;", reduction_groups,
                reduction_groups);
    wf_line(kernel, "let reducers = min(own_group, %s - 1);",
            wf_size_u32(kernel, "reduction_groups", batches * way->columns));
    wf_line(kernel, "let batch = reducers / %s;", wf_size_u32(kernel, "columns", way->columns));
    wf_line(kernel, "let column = reducers %% sizes.columns * %d;", way->along_k ? 1 : way->width);
}

static void emit_sums(wf_kernel *kernel, const layout *way, const wf_node *node,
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
    layout way = choose_layout(kernel->target, &b, right);
    wf_reduction own = {WF_COMBINE_SUM, WEFT_F32, way.width};
    wf_reduction shared = {WF_COMBINE_SUM, WEFT_F32, way.along_k ? 1 : way.width};
    kernel->operations += 2 * (double)node->count * (double)right->dims[1];

    wf_emit_store(kernel, group, "store",
                  &(wf_position){node->shape, {"batch", "row", "column"}, shared.width, 2});
    wf_declare_reducers(kernel, way.reducers, shared);
    emit_place(kernel, &way, right->dims[0]);
    emit_sums(kernel, &way, node, &b);
    for (int row = 0; row < node->shape.dims[1]; row++) {
        const char *sum = wf_string(kernel, "sum%d", row);
        if (way.along_k)
            sum = wf_combine_lanes(kernel, own, sum);
        wf_line(kernel, "let total%d = %s;", row,
                wf_group_total(kernel, way.reducers, shared, sum));
    }
    wf_line(kernel, "if lane != 0 || own_group != reducers { return; }");
    for (int row = 0; row < node->shape.dims[1]; row++)
        wf_line(kernel, "store(batch, %d, column, total%d);", row, row);
    wf_line(kernel, "}");
}

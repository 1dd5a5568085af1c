/* Reductions of x [outer, length, inner] along its middle axis. */
#include "kernels/fused.h"
#include "kernels/reduction_group.h"

enum {
    /* A second kernel pays only if each thread of the first would do more loads than this. */
    LOADS_WORTH_CUTTING = 32,
    LOADS_WORTH_CUTTING_ON_A_CPU = 1024,
    FEWEST_LOADS_IN_A_PART = 8,
    /* Longer runs of additions lose precision. */
    MOST_LOADS_IN_A_PART = 2048
};

typedef struct layout {
    wf_reduction_group reducers;
    int width;
    int64_t loads;   /* to cover the length once */
    int64_t results; /* vectors or scalars, for each part */
} layout;

static layout lay_out(const wf_target *target, const weft_shape *shape, int64_t parts) {
    int64_t outer = shape->dims[0];
    int64_t length = shape->dims[1];
    int64_t inner = shape->dims[2];
    if (inner == 1) {
        int width = wf_width_for(length);
        int64_t loads = wf_ceil_div(length / width, parts);
        return (layout){wf_row_reducers(target, outer * parts, loads), width, loads, outer};
    }
    int width = wf_width_for(inner);
    int64_t loads = wf_ceil_div(length, parts);
    return (layout){wf_column_reducers(target, inner / width, loads), width, loads,
                    outer * inner / width};
}

int64_t wf_reduce_parts(const wf_target *target, const weft_shape *shape) {
    layout whole = lay_out(target, shape, 1);
    int64_t loads = whole.loads / whole.reducers.lanes;
    bool is_cpu = target->device_class == WF_CLASS_CPU;
    if (loads <= (is_cpu ? LOADS_WORTH_CUTTING_ON_A_CPU : LOADS_WORTH_CUTTING))
        return 1;
    int64_t to_fill = wf_busy_threads(target) / (whole.results * whole.reducers.lanes);
    return wf_max(wf_min(to_fill, loads / FEWEST_LOADS_IN_A_PART),
                  wf_ceil_div(loads, MOST_LOADS_IN_A_PART));
}

/* Defines outer, part, begin and end from `slot`, which counts the parts of all outer rows. */
static void emit_share(wf_kernel *kernel, const wf_node *node, int64_t share) {
    wf_size_u32(kernel, "length", node->inputs[0]->shape.dims[1]);
    wf_size_u32(kernel, "parts", node->attributes.parts);
    wf_size_u32(kernel, "share", share);
    wf_emit(kernel, "let outer = slot / sizes.parts;\n"
                    "let part = slot % sizes.parts;\n"
                    "let begin = part * sizes.share;\n"
                    "let end = min(begin + sizes.share, sizes.length);\n");
}

static void generate_rows(wf_kernel *kernel, const wf_group *group, layout plan,
                          wf_reduction reduction) {
    const wf_node *node = group->anchor;
    wf_reduction_group reducers = plan.reducers;
    weft_shape rows = wf_shape_front(&node->inputs[0]->shape, 2);
    wf_emit_input(kernel, group, 0, "x", &(wf_position){rows, {"outer", "column"}, plan.width, 1});
    wf_emit_store(kernel, group, "store", &(wf_position){WEFT_SHAPE(node->count), {"slot"}, 1});
    wf_declare_reducers(kernel, reducers, (wf_reduction){reduction.combiner, reduction.dtype, 1});

    int reduction_groups = reducers.threads / reducers.lanes;
    wf_begin_main(kernel, wf_ceil_div(node->count, reduction_groups), reducers.threads);
    wf_line(kernel, "let lane = thread %% %d;", reducers.lanes);
    wf_line(kernel, "let own_slot = group * %d + thread / %d;", reduction_groups, reducers.lanes);
    wf_line(kernel, "let slot = min(own_slot, %s - 1);", wf_size_u32(kernel, "slots", node->count));
    emit_share(kernel, node, plan.loads * plan.width);
    wf_emit_row_total(kernel, reducers, reduction, "total", "x(outer, column)", "begin", "end");
    wf_line(kernel, "if lane == 0 && own_slot == slot { store(slot, total); }");
    wf_line(kernel, "}");
}

static void generate_columns(wf_kernel *kernel, const wf_group *group, layout plan,
                             wf_reduction reduction) {
    const wf_node *node = group->anchor;
    wf_reduction_group reducers = plan.reducers;
    int64_t inner = node->shape.dims[2];
    weft_shape slots = WEFT_SHAPE(node->count / inner, inner);
    wf_emit_input(
        kernel, group, 0, "x",
        &(wf_position){node->inputs[0]->shape, {"outer", "row", "column"}, plan.width, 2});
    wf_emit_store(kernel, group, "store", &(wf_position){slots, {"slot", "column"}, plan.width, 1});
    wf_declare_reducers(kernel, reducers, reduction);

    /* The columns of all slots are counted through, so that narrow ones still fill a workgroup. */
    wf_begin_main(kernel, wf_ceil_div(node->count / plan.width, reducers.spacing),
                  reducers.threads);
    wf_size_u32(kernel, "inner", inner);
    wf_line(kernel, "let lane = thread / %d;", reducers.spacing);
    wf_line(kernel, "let own_result = (group * %d + thread %% %d) * %d;", reducers.spacing,
            reducers.spacing, plan.width);
    wf_line(kernel, "let result = min(own_result, %s - %d);",
            wf_size_u32(kernel, "results", node->count), plan.width);
    wf_line(kernel, "let slot = result / sizes.inner;");
    wf_line(kernel, "let column = result %% sizes.inner;");
    emit_share(kernel, node, plan.loads);
    wf_line(kernel, "var own = %s;", wf_identity(kernel, reduction));
    wf_line(kernel, "for (var row = begin + lane; row < end; row += %d) {", reducers.lanes);
    wf_line(kernel, "own = %s;", wf_combine(kernel, reduction, "own", "x(outer, row, column)"));
    wf_line(kernel, "}");
    wf_line(kernel, "let total = %s;", wf_group_total(kernel, reducers, reduction, "own"));
    wf_line(kernel, "if lane == 0 && own_result == result { store(slot, column, total); }");
    wf_line(kernel, "}");
}

void wf_generate_reduce(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_node *x = node->inputs[0];
    layout plan = lay_out(kernel->target, &x->shape, node->attributes.parts);
    wf_reduction reduction = {node->attributes.combiner, node->dtype, plan.width};
    kernel->operations += (double)x->count;
    if (x->shape.dims[2] == 1)
        generate_rows(kernel, group, plan, reduction);
    else
        generate_columns(kernel, group, plan, reduction);
}

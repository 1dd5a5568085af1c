/* Running totals of x [outer, length, inner] along its middle axis, which one thread walks. Its
 * vectors lie across the walk or, where `inner` is 1, along it. */
#include "kernels/fused.h"
#include "kernels/reduction_group.h"

static void emit_step_along(wf_kernel *kernel, wf_reduction scalar) {
    for (int lane = 0; lane < WF_VECTOR; lane++) {
        const char *next = wf_string(kernel, "next[%d]", lane);
        wf_line(kernel, "total = %s;", wf_combine(kernel, scalar, "total", next));
        wf_line(kernel, "%s = total;", next);
    }
    wf_line(kernel, "store(outer, row, column, next);");
}

void wf_generate_scan(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    int64_t length = node->shape.dims[1];
    int64_t inner = node->shape.dims[2];
    int along = inner == 1 ? wf_width_for(length) : 1;
    int across = wf_width_for(inner);
    const wf_position position = {
        node->shape, {"outer", "row", "column"}, along * across, along > 1 ? 1 : 2};
    const wf_reduction total = {node->attributes.combiner, node->dtype, across};
    wf_emit_input(kernel, group, 0, "x", &position);
    wf_emit_store(kernel, group, "store", &position);
    wf_size_u32(kernel, "walks", node->count / length);
    wf_size_u32(kernel, "length", length);
    wf_size_u32(kernel, "inner", inner);
    kernel->operations += (double)node->count;

    wf_begin_main(kernel, wf_ceil_div(node->count / length / across, WF_THREADS), WF_THREADS);
    wf_line(kernel, "let walk = (group * %d + thread) * %d;", WF_THREADS, across);
    wf_emit(kernel, "if walk >= sizes.walks { return; }\n"
                    "let outer = walk / sizes.inner;\n"
                    "let column = walk % sizes.inner;\n");
    wf_line(kernel, "var total = %s;", wf_identity(kernel, total));
    wf_line(kernel, "for (var row = 0u; row < sizes.length; row += %d) {", along);
    wf_line(kernel, "var next = x(outer, row, column);");
    if (along > 1) {
        emit_step_along(kernel, total);
    } else {
        wf_line(kernel, "total = %s;", wf_combine(kernel, total, "total", "next"));
        wf_line(kernel, "store(outer, row, column, total);");
    }
    wf_line(kernel, "}");
    wf_line(kernel, "}");
}

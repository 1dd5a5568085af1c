/* Joins the parts of attention's result. A reduction group takes one vector of a head, and each of
 * its threads one part. A part whose total is 0 may have left its sum unwritten. */
#include "kernels/attention/join.wgsl.h"
#include "kernels/attention/paged.h"
#include "kernels/reduction_group.h"

enum {
    THREADS = 128
};

void wf_generate_join(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    int64_t width = node->shape.dims[2], heads = node->count / width;
    int64_t parts = weft_dim(node->inputs[0], 2) / (width + WF_VECTOR);
    const weft_shape in_parts = WEFT_SHAPE(heads, parts, width + WF_VECTOR);
    wf_emit_input(kernel, group, 0, "partial",
                  &(wf_position){in_parts, {"head", "part", "column"}, WF_VECTOR, 2});
    wf_emit_store(kernel, group, "store",
                  &(wf_position){WEFT_SHAPE(heads, width), {"head", "column"}, WF_VECTOR, 1});
    wf_size_u32(kernel, "count", node->count);
    wf_size_u32(kernel, "width", width);
    wf_size_u32(kernel, "parts", parts);

    const wf_reduction_group reducers = {(int)wf_next_power_of_two(parts), 1, THREADS};
    const wf_reduction greatest = {WF_COMBINE_MAX, WEFT_F32, 1};
    const wf_reduction sums = {WF_COMBINE_SUM, WEFT_F32, WF_VECTOR};
    wf_declare_reducers(kernel, reducers, greatest);
    wf_declare_reducers(kernel, reducers, sums);
    wf_define(kernel, "threads", "%d", THREADS);
    wf_define(kernel, "across", "%d", reducers.lanes);
    wf_define(kernel, "peak", "%s", wf_group_total(kernel, reducers, greatest, "softmax.x"));
    wf_define(kernel, "sum", "%s", wf_group_total(kernel, reducers, sums, "own_sum"));
    wf_define(kernel, "total", "%s", wf_group_total(kernel, reducers, sums, "own_total"));
    wf_begin_main(kernel, wf_ceil_div(node->count / WF_VECTOR * reducers.lanes, THREADS), THREADS);
    wf_emit(kernel, join_wgsl);
    wf_line(kernel, "}");
}

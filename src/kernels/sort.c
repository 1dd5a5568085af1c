/* Sorting, searching, and the sums by sorted index that stand in for a scatter with float atomics.
 */
#include <math.h>

#include "kernels/fused.h"
#include "kernels/sort.wgsl.h"

static void declare_rank(wf_kernel *kernel, weft_dtype dtype) {
    wf_declare_once(kernel, dtype == WEFT_F32 ? float_rank_wgsl
                                              : "fn rank(key: i32) -> i32 { return key; }\n");
}

void wf_generate_search(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_node *sorted = node->inputs[1];
    const wf_position element = {WEFT_SHAPE(node->count), {"element"}, 1};
    wf_emit_input(kernel, group, 0, "values", &element);
    wf_emit_input(kernel, group, 1, "sorted", &(wf_position){sorted->shape, {"row", "column"}, 1});
    wf_emit_store(kernel, group, "store", &element);
    declare_rank(kernel, sorted->dtype);
    wf_size_u32(kernel, "count", node->count);
    wf_size_u32(kernel, "columns", node->shape.dims[1]);
    wf_size_u32(kernel, "length", sorted->shape.dims[1]);
    kernel->operations += (double)node->count * log2((double)sorted->shape.dims[1] + 1);

    wf_begin_main(kernel, wf_ceil_div(node->count, WF_THREADS), WF_THREADS);
    wf_define(kernel, "threads", "%d", WF_THREADS);
    wf_define(kernel, "before", "%s", node->attributes.counts_equals ? "<=" : "<");
    wf_emit(kernel, search_wgsl);
}

void wf_generate_merge(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const wf_position here = {node->shape, {"row", "column"}, 1};
    const wf_position there = {node->shape, {"row", "place"}, 1};
    bool has_order = node->input_count > 1;
    wf_emit_input(kernel, group, 0, "keys", &here);
    if (has_order)
        wf_emit_input(kernel, group, 1, "order", &here);
    declare_rank(kernel, node->dtype);
    int64_t length = node->shape.dims[1];
    wf_size_u32(kernel, "count", node->count);
    wf_size_u32(kernel, "length", length);
    wf_size_u32(kernel, "run", node->attributes.length);
    wf_size_u32(kernel, "block", wf_min(node->attributes.length * node->attributes.step, length));
    kernel->operations += (double)node->count * (double)node->attributes.step;

    wf_begin_main(kernel, wf_ceil_div(node->count, WF_THREADS), WF_THREADS);
    wf_define(kernel, "threads", "%d", WF_THREADS);
    wf_emit(kernel, merge_wgsl);
    wf_operand sorted = wf_node_operand(kernel, node);
    wf_operand order = wf_node_operand(kernel, node->graph->nodes.items[node->id + 1]);
    wf_write(kernel, &sorted, &there, "key");
    wf_write(kernel, &order, &there, has_order ? "order(row, column)" : "i32(column)");
    wf_line(kernel, "}");
}

void wf_generate_segment_sum(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const weft_shape *from = &node->inputs[0]->shape;
    int width = wf_width_for(from->dims[2]);
    const wf_position entry = {WEFT_SHAPE(from->dims[1]), {"entry"}, 1};
    wf_emit_input(kernel, group, 0, "x",
                  &(wf_position){*from, {"outer", "row", "column"}, width, 2});
    wf_emit_input(kernel, group, 1, "indices", &entry);
    wf_emit_input(kernel, group, 2, "order", &entry);
    wf_emit_store(kernel, group, "store",
                  &(wf_position){WEFT_SHAPE(node->count), {"element"}, width});
    wf_declare_once(kernel, first_at_least_wgsl);
    wf_size_u32(kernel, "count", node->count);
    wf_size_u32(kernel, "outer", from->dims[0]);
    wf_size_u32(kernel, "length", from->dims[1]);
    wf_size_u32(kernel, "inner", from->dims[2]);
    wf_size_u32(kernel, "rows", node->shape.dims[1]);
    wf_size_u32(kernel, "parts", node->attributes.parts);
    kernel->operations += (double)node->inputs[0]->count;

    wf_begin_main(kernel, wf_ceil_div(node->count / width, WF_THREADS), WF_THREADS);
    wf_define(kernel, "threads", "%d", WF_THREADS);
    wf_define(kernel, "lanes", "%d", width);
    wf_define(kernel, "Sum", "%s", wf_value_type(node->dtype, width));
    wf_emit(kernel, segment_wgsl);
}

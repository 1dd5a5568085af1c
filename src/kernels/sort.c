/* Sorting, searching, and the sums by sorted index that stand in for a scatter with float atomics.
 */
#include <math.h>

#include "kernels/fused.h"

/* Each element counts those before it in every run of its block, by bisection, and so finds its own
 * place. Equal keys count if their run is an earlier one, which keeps the sort stable. */
static const char merge_source[] =
    "let element = group * $threads + thread;\n"
    "if element >= sizes.count { return; }\n"
    "let row = element / sizes.length;\n"
    "let column = element % sizes.length;\n"
    "let key = keys(row, column);\n"
    "let own_run = column / sizes.run * sizes.run;\n"
    "let block = column / sizes.block * sizes.block;\n"
    "var place = block + column - own_run;\n"
    "for (var run = block; run < min(block + sizes.block, sizes.length); run += sizes.run) {\n"
    "    var low = run;\n"
    "    var high = select(min(run + sizes.run, sizes.length), run, run == own_run);\n"
    "    while low < high {\n"
    "        let middle = (low + high) / 2;\n"
    "        let other = rank(keys(row, middle));\n"
    "        if other < rank(key) || (other == rank(key) && run < own_run) {\n"
    "            low = middle + 1;\n"
    "        } else {\n"
    "            high = middle;\n"
    "        }\n"
    "    }\n"
    "    place += low - run;\n"
    "}\n";

/* Integers in the order of the floats, with -0 equal to 0 and NaN last. */
static const char float_rank[] = "fn rank(key: f32) -> i32 {\n"
                                 "    let size = bitcast<i32>(key) & 0x7fffffff;\n"
                                 "    if size > 0x7f800000 { return 0x7fffffff; }\n"
                                 "    return select(size, -size, bitcast<i32>(key) < 0);\n"
                                 "}\n";

static const char first_at_least[] = "fn first_at_least(wanted: i32) -> u32 {\n"
                                     "    var low = 0u;\n"
                                     "    var high = sizes.length;\n"
                                     "    while low < high {\n"
                                     "        let middle = (low + high) / 2;\n"
                                     "        if indices(middle) < wanted {\n"
                                     "            low = middle + 1;\n"
                                     "        } else {\n"
                                     "            high = middle;\n"
                                     "        }\n"
                                     "    }\n"
                                     "    return low;\n"
                                     "}\n";

static const char segment_source[] =
    "let element = (group * $threads + thread) * $lanes;\n"
    "if element >= sizes.count { return; }\n"
    "let column = element % sizes.inner;\n"
    "let row = element / sizes.inner % sizes.rows;\n"
    "let slot = element / sizes.inner / sizes.rows;\n"
    "let end = first_at_least(i32(row) + 1);\n"
    "var total = $Sum();\n"
    "for (var i = first_at_least(i32(row)) + slot / sizes.outer; i < end; i += sizes.parts) {\n"
    "    total += x(slot % sizes.outer, u32(order(i)), column);\n"
    "}\n"
    "store(element, total);\n"
    "}\n";

static const char search_source[] = "let element = group * $threads + thread;\n"
                                    "if element >= sizes.count { return; }\n"
                                    "let row = element / sizes.columns;\n"
                                    "let wanted = rank(values(element));\n"
                                    "var low = 0u;\n"
                                    "var high = sizes.length;\n"
                                    "while low < high {\n"
                                    "    let middle = (low + high) / 2;\n"
                                    "    if rank(sorted(row, middle)) $before wanted {\n"
                                    "        low = middle + 1;\n"
                                    "    } else {\n"
                                    "        high = middle;\n"
                                    "    }\n"
                                    "}\n"
                                    "store(element, i32(low));\n"
                                    "}\n";

static void declare_rank(wf_kernel *kernel, weft_dtype dtype) {
    wf_declare_once(kernel,
                    dtype == WEFT_F32 ? float_rank : "fn rank(key: i32) -> i32 { return key; }\n");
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
    wf_define(kernel, "before", "%s", node->attributes.mode ? "<=" : "<");
    wf_emit(kernel, search_source);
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
    wf_emit(kernel, merge_source);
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
    wf_declare_once(kernel, first_at_least);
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
    wf_emit(kernel, segment_source);
}

/* Overwrites some rows of a variable, and leaves the others untouched. */
#include "kernels/blocks/write_q8_0.wgsl.h"
#include "kernels/fused.h"

void wf_generate_assign_rows(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    wf_operand variable = wf_node_operand(kernel, node);
    bool in_blocks = variable.storage == WEFT_STORAGE_Q8_0;
    int64_t count = node->inputs[1]->count;
    int64_t length = node->shape.dims[1];
    int width = wf_width_for(length), share = in_blocks ? WF_ASSIGNED_VALUES : width;
    wf_emit_input(kernel, group, 1, "part", &(wf_position){WEFT_SHAPE(count), {"element"}, width});
    if (in_blocks) {
        wf_define(kernel, "words", "%s",
                  wf_bind(kernel, (wf_binding){variable.buffer, 1, WF_READ_WRITE, "u32"}));
        wf_emit(kernel, write_q8_0_wgsl);
    }
    wf_begin_main(kernel, wf_ceil_div(count / share, WF_THREADS), WF_THREADS);
    wf_line(kernel, "let element = (group * %d + thread) * %d;", WF_THREADS, share);
    wf_line(kernel, "if element >= %s { return; }", wf_size_u32(kernel, "count", count));

    wf_line(kernel, "let source = element / %s;", wf_size_u32(kernel, "length", length));
    wf_line(kernel, "let row = u32(%s);",
            wf_read_node(kernel, node->inputs[2],
                         (wf_position){WEFT_SHAPE(count / length), {"source"}, 1}));
    wf_line(kernel, "if row >= %s { return; }", wf_size_u32(kernel, "rows", node->shape.dims[0]));
    wf_line(kernel, "let place = row * sizes.length + element %% sizes.length;");
    if (in_blocks) {
        wf_line(kernel, "write_two_blocks(element, place);");
    } else {
        wf_line(kernel, "let value = part(element);");
        wf_write(kernel, &variable, &(wf_position){WEFT_SHAPE(node->count), {"place"}, width},
                 "value");
    }
    wf_line(kernel, "}");
}

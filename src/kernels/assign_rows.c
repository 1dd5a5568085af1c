/* Overwrites some rows of a variable, and leaves the others untouched. */
#include "kernels/fused.h"

void wf_generate_assign_rows(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    int64_t count = node->inputs[1]->count;
    int64_t length = node->shape.dims[1];
    int width = wf_width_for(length);
    wf_emit_input(kernel, group, 1, "part", &(wf_position){WEFT_SHAPE(count), {"element"}, width});
    wf_begin_main(kernel, wf_ceil_div(count / width, WF_THREADS), WF_THREADS);
    wf_line(kernel, "let element = (group * %d + thread) * %d;", WF_THREADS, width);
    wf_line(kernel, "if element >= %s { return; }", wf_size_u32(kernel, "count", count));

    wf_line(kernel, "let row = u32(%s) + element / %s;",
            wf_read_node(kernel, node->inputs[2], (wf_position){WEFT_SHAPE(1), {"0u"}, 1}),
            wf_size_u32(kernel, "length", length));
    wf_line(kernel, "if row >= %s { return; }", wf_size_u32(kernel, "rows", node->shape.dims[0]));
    wf_line(kernel, "let place = row * sizes.length + element %% sizes.length;");
    wf_line(kernel, "let value = part(element);");
    wf_operand variable = wf_node_operand(kernel, node);
    wf_write(kernel, &variable, &(wf_position){WEFT_SHAPE(node->count), {"place"}, width}, "value");
    wf_line(kernel, "}");
}

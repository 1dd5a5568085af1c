/* What the ways of doing flash attention's arithmetic share. */
#include <math.h>

#include "kernels/attention/flash.h"

void wf_define_flash_extremes(wf_kernel *kernel) {
    wf_define(kernel, "LOWEST", "-0x1.fffffep127f");
    wf_define(kernel, "HIDDEN", "-%s", wf_size_f32(kernel, "infinity", INFINITY));
}

/* Under a causal mask the blocks differ in length, and the longest start first. */
void wf_begin_flash(wf_kernel *kernel, const wf_flash *flash, int rows, int shares, int threads) {
    const wf_node *node = flash->node;
    int64_t blocks = wf_ceil_div(node->shape.dims[1], rows);
    wf_begin_main(kernel, node->shape.dims[0] * blocks * shares, threads);
    wf_define(kernel, "rows", "%d", rows);
    wf_line(kernel, "let batch = group / %d %% %s;", shares,
            wf_size_u32(kernel, "batches", node->shape.dims[0]));
    wf_line(kernel, "let first = %s / %d / sizes.batches * %d;",
            flash->owns_keys ? "group" : "(sizes.groups - 1 - group)", shares, rows);
    bool causal = node->attributes.mode;
    wf_line(kernel, "let begin = %s;",
            causal && flash->owns_keys ? "max(first + sizes.queries, sizes.keys) - sizes.keys"
                                       : "0u");
    if (causal && !flash->owns_keys)
        wf_emit(kernel, "let last = min(first + $rows, sizes.queries) + sizes.keys;\n"
                        "let end = max(last, sizes.queries) - sizes.queries;\n");
    else
        wf_line(kernel, "let end = sizes.others;");
}

static void emit_halves(wf_kernel *kernel, const wf_node *tensor, const char *name,
                        const char *row) {
    wf_operand operand = wf_node_operand(kernel, tensor);
    const char *halves = wf_read_halves(
        kernel, &operand, &(wf_position){tensor->shape, {"batch", "row", "column"}, WF_HALVES, 2});
    if (!halves) {
        wf_declare_halves(kernel);
        halves = wf_string(kernel, "halves(%s(batch, row, column), %s(batch, row, column + 4))",
                           name, name);
    }
    wf_line(kernel, "fn %s_halves(batch: u32, wanted: u32, column: u32) -> vec4u {", name);
    wf_line(kernel, "let row = %s;", row);
    wf_line(kernel, "return %s;", halves);
    wf_line(kernel, "}\n");
}

void wf_emit_flash_halves(wf_kernel *kernel, const wf_flash *flash, bool clamps_others) {
    const weft_tensor *inputs = flash->node->inputs;
    for (int i = 0; i < 2; i++) {
        emit_halves(kernel, inputs[flash->other_inputs[i]], i ? "other1" : "other0",
                    clamps_others ? "min(wanted, sizes.others - 1)" : "wanted");
        if (i <= flash->backward)
            emit_halves(kernel, inputs[flash->own_inputs[i]], i ? "own1" : "own0",
                        "min(wanted, sizes.own - 1)");
    }
}

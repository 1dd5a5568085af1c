/* The CPU's kernels for products and some other anchors read plain memory. An operand that is
 * generated, or whose view is too intricate for them, gets a copy. */
#include "compile/passes.h"
#include "cpu/cpu.h"

static void copy_operands(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    for (int i = 0; i < node->input_count; i++)
        if (!wf_cpu_can_read(rewriter->original, i))
            node->inputs[i] = wf_unary(WF_COPY, node->inputs[i]);
    wf_keep(rewriter, node, results);
}

bool wf_has_cpu_operand_to_copy(const wf_node *node, const wf_target *target) {
    (void)target;
    for (int i = 0; i < node->input_count; i++)
        if (!wf_cpu_can_read(node, i))
            return true;
    return false;
}

weft_graph *wf_copy_cpu_operands(const weft_graph *graph, const wf_target *target) {
    (void)target;
    return wf_rewrite(graph, copy_operands, NULL, NULL);
}

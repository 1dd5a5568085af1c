/* In decoding a norm is one short row, and its kernel costs as much as the product after it. So
 * each reduction group of that product works the norm out for itself. */
#include "compile/passes.h"
#include "kernels/matmul/matvec.h"

enum {
    MOST_COLUMNS = 8192 /* beyond these, repeating the norm costs more than a launch */
};

/* The op behind `x`, if that is an `op` whose elements x has in order. */
static const wf_node *made_by(const wf_node *x, wf_op op) {
    x = x ? wf_unshaped(x) : NULL;
    return x && x->op == op ? x : NULL;
}

static bool suits(const wf_node *node) {
    const wf_node *b = node->inputs[1];
    wf_view view = wf_view_of(b);
    return wf_suits_matvec(node) && node->count == node->shape.dims[2] &&
           node->count <= MOST_COLUMNS && wf_stride_along(&view, &b->shape, 2) != 1;
}

static void absorb_norm(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    if (node->op == WF_MATMUL && suits(node)) {
        const wf_node *shifted = made_by(node->inputs[0], WF_ADD);
        const wf_node *scaled = made_by(shifted ? shifted->inputs[0] : node->inputs[0], WF_MUL);
        const wf_node *norm = made_by(scaled ? scaled->inputs[0] : NULL, WF_STANDARDIZE);
        if (norm && norm->shape.dims[0] == 1) {
            node->op = WF_NORMED_MATVEC;
            node->attributes = norm->attributes;
            node->inputs[0] = norm->inputs[0];
            node->inputs[2] = scaled->inputs[1];
            node->inputs[3] = shifted ? shifted->inputs[1] : NULL;
        }
    }
    wf_keep(rewriter, node, results);
}

weft_graph *wf_absorb_norms(const weft_graph *graph, const wf_target *target) {
    (void)target;
    return wf_rewrite(graph, absorb_norm, NULL, NULL);
}

/* An adapter adds a product of low rank to a large one, forward and backward. Alone, such a product
 * takes as long as writing its result and reading it back. On tensor cores it is one more step in
 * the large one's sums. */
#include "compile/patterns.h"
#include "kernels/matmul/matvec.h"

enum {
    MOST_RANK = 128,
    LEAST_RATIO = 4 /* of the large product's k to the rank */
};

bool wf_has_low_rank(const wf_node *node, const wf_target *target) {
    (void)target;
    return node->op == WF_MATMUL && weft_dim(node->inputs[0], 2) <= MOST_RANK;
}

/* The op whose elements a term has in order, if it is an `op` that nothing else uses. */
static const wf_node *own(const wf_facts *facts, const wf_node *term, wf_op op) {
    const wf_node *node = wf_unshaped(term);
    return node && node->op == op && wf_is_private(facts, term, node) ? node : NULL;
}

static const wf_node *plain_product(const wf_facts *facts, const wf_node *term) {
    const wf_node *node = own(facts, term, WF_MATMUL);
    return node && node->attributes.parts == 1 && node->attributes.triangle == WF_FULL &&
                   !wf_suits_matvec(node)
               ? node
               : NULL;
}

/* The sum of two terms as one node, or NULL. */
static weft_tensor joined(const wf_rewriter *rewriter, const wf_facts *facts, const wf_node *first,
                          const wf_node *second) {
    const wf_node *products[] = {plain_product(facts, first), plain_product(facts, second)};
    if (!products[0] || !products[1] || !wf_shape_equal(&products[0]->shape, &products[1]->shape))
        return NULL;
    const int64_t ks[] = {weft_dim(products[0]->inputs[0], 2), weft_dim(products[1]->inputs[0], 2)};
    const int low = ks[1] < ks[0];
    if (ks[low] > MOST_RANK || ks[!low] < LEAST_RATIO * ks[low])
        return NULL;
    wf_node both = *products[!low];
    for (int i = 0; i < 2; i++) {
        both.inputs[i] = wf_replacement(rewriter, products[!low]->inputs[i]);
        both.inputs[WF_ADDED_A + i] = wf_replacement(rewriter, products[low]->inputs[i]);
    }
    return wf_add(rewriter->graph, &both);
}

/* A third term, such as a bias or another gradient, may have been added to one of the two. */
static weft_tensor match_sum(const wf_rewriter *rewriter, const wf_facts *facts) {
    const wf_node *sum = rewriter->original;
    if (sum->op != WF_ADD)
        return NULL;
    weft_tensor both = joined(rewriter, facts, sum->inputs[0], sum->inputs[1]);
    for (int i = 0; i < 2 && !both; i++) {
        const wf_node *inner = own(facts, sum->inputs[i], WF_ADD);
        for (int j = 0; j < 2 && inner; j++) {
            both = joined(rewriter, facts, inner->inputs[j], sum->inputs[!i]);
            if (both)
                return weft_add(weft_reshape(both, inner->shape),
                                wf_replacement(rewriter, inner->inputs[!j]));
        }
    }
    return both;
}

weft_graph *wf_absorb_low_rank(const weft_graph *graph, const wf_target *target) {
    (void)target;
    return wf_rewrite_matches(graph, (wf_matcher *const[]){match_sum, NULL});
}

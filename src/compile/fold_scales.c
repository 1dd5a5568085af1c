/* After a convolution with frozen weights, any chain of known factors and terms for each channel,
 * such as a BatchNorm, comes to other weights and one bias. wf_precompute then works those out. */
#include "compile/patterns.h"
#include "graph/window.h"

/* A value as conv * scale + shift. */
typedef struct affine {
    const wf_node *conv;      /* in the old graph; NULL if the value is not of this form */
    weft_tensor scale, shift; /* [channels] in the new graph; NULL for ones and for zeros */
} affine;

typedef struct folder {
    const wf_facts *facts;
    affine *forms; /* by the ids of the old graph */
} folder;

/* The operand as [channels], if it is known and depends on the channel alone; or NULL. */
static weft_tensor per_channel(const wf_rewriter *rewriter, const wf_node *conv,
                               weft_tensor operand) {
    const folder *self = rewriter->context;
    const wf_node *source = wf_source_of(operand);
    weft_shape channels = WEFT_SHAPE(conv->shape.dims[1]);
    if (self->facts[source->id].knowledge == WF_VARIES)
        return NULL;
    if (source->op == WF_CONSTANT)
        return weft_full(rewriter->graph, WEFT_F32, channels, source->attributes.value);
    wf_view view = wf_view_of(operand);
    wf_aligned_view aligned;
    if (!wf_view_align(&view, &conv->shape, &aligned))
        return NULL;
    view.rank = 0;
    for (int i = 0; i < aligned.view.rank; i++) {
        if (i >= aligned.first[1] && i < aligned.first[2]) {
            view.sizes[view.rank] = aligned.view.sizes[i];
            view.strides[view.rank++] = aligned.view.strides[i];
        } else if (aligned.view.strides[i] != 0) {
            return NULL;
        }
    }
    return wf_add_view(wf_replacement(rewriter, source), channels, &view);
}

static affine followed_by(affine form, wf_op op, weft_tensor values) {
    if (op == WF_ADD || op == WF_SUB) {
        weft_tensor term = op == WF_ADD ? values : weft_neg(values);
        form.shift = form.shift ? weft_add(form.shift, term) : term;
        return form;
    }
    weft_tensor factor = op == WF_MUL ? values : weft_reciprocal(values);
    form.scale = form.scale ? weft_mul(form.scale, factor) : factor;
    form.shift = form.shift ? weft_mul(form.shift, factor) : NULL;
    return form;
}

static affine form_of(const wf_rewriter *rewriter, const wf_node *node) {
    const folder *self = rewriter->context;
    if (node->op == WF_CONV || node->op == WF_CONV_TRANSPOSED)
        return (affine){self->facts[node->inputs[1]->id].knowledge == WF_FROZEN ? node : NULL};
    bool is_reshape = node->op == WF_VIEW && wf_unshaped(node);
    bool commutes = node->op == WF_ADD || node->op == WF_MUL;
    if (!is_reshape && !commutes && node->op != WF_SUB && node->op != WF_DIV)
        return (affine){0};
    int chained = commutes && !self->forms[node->inputs[0]->id].conv;
    affine form = self->forms[node->inputs[chained]->id];
    if (!form.conv || self->facts[node->inputs[chained]->id].uses > 1)
        return (affine){0};
    if (is_reshape)
        return form;
    weft_tensor values = per_channel(rewriter, form.conv, node->inputs[!chained]);
    return values ? followed_by(form, node->op, values) : (affine){0};
}

static weft_tensor scaled_conv(const wf_rewriter *rewriter, affine form) {
    const wf_window *window = form.conv->attributes.window;
    weft_tensor x = wf_replacement(rewriter, form.conv->inputs[0]);
    weft_tensor weight = wf_replacement(rewriter, form.conv->inputs[1]);
    if (form.conv->op == WF_CONV)
        return wf_conv(x, weft_mul(weight, weft_reshape(form.scale, WEFT_SHAPE(-1, 1, 1))), window);
    const int64_t *dims = weight->shape.dims;
    weft_tensor grouped =
        weft_mul(weft_reshape(weight, WEFT_SHAPE(window->groups, -1, dims[1], dims[2])),
                 weft_reshape(form.scale, WEFT_SHAPE(window->groups, 1, dims[1], 1)));
    return wf_conv_transposed(x, weft_reshape(grouped, weight->shape), window);
}

/* Each link of a chain gets a convolution of its own. Only that of the last is used. */
static void fold_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const folder *self = rewriter->context;
    affine form = self->forms[node->id] = form_of(rewriter, rewriter->original);
    if (!form.conv || wf_class_of(node) != WF_CLASS_ELEMENTWISE) {
        wf_keep(rewriter, node, results);
        return;
    }
    weft_tensor y = form.scale ? scaled_conv(rewriter, form) : wf_replacement(rewriter, form.conv);
    if (form.shift)
        y = weft_add(y, wf_per_channel(form.shift, y));
    results[0] = weft_reshape(y, node->shape);
}

weft_graph *wf_fold_scales(const weft_graph *graph, const wf_target *target) {
    (void)target;
    wf_arena scratch = {0};
    folder self = {wf_gather_facts(graph, &scratch), WF_NEW(&scratch, affine, graph->nodes.count)};
    weft_graph *result = scratch.failed ? NULL : wf_rewrite(graph, fold_node, &self, NULL);
    wf_arena_free(&scratch);
    return result;
}

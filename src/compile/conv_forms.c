/* Puts convolutions in the form whose kernel is fastest. */
#include "compile/patterns.h"
#include "kernels/conv/window.h"

enum {
    /* Up to this many multiply-adds, it is faster that each image reads the weights for itself. */
    MOST_FOR_EACH_ALONE = 1 << 21
};

typedef struct chooser {
    const wf_target *target;
    const wf_facts *facts;
} chooser;

/* On images of one element, as in squeeze-and-excitation, it is a linear layer. */
static weft_tensor as_linear(weft_tensor x, weft_tensor weight) {
    int64_t images = x->shape.dims[0];
    weft_tensor matrix =
        weft_transpose(weft_reshape(weight, WEFT_SHAPE(1, -1, weft_dim(x, 1))), 1, 2);
    int64_t batches = images * weight->count <= MOST_FOR_EACH_ALONE ? images : 1;
    return weft_matmul(weft_reshape(x, WEFT_SHAPE(batches, -1, weft_dim(x, 1))), matrix);
}

/* Shaders are fastest with the weights of four output channels side by side. Only the blocked one
 * gains enough to pay for a copy on each run. */
static weft_tensor conv_with_best_order(const wf_rewriter *rewriter, weft_tensor x,
                                        weft_tensor weight, const wf_window *window) {
    const chooser *self = rewriter->context;
    bool is_frozen = self->facts[rewriter->original->inputs[1]->id].knowledge == WF_FROZEN;
    weft_tensor plain = wf_conv(x, weight, window);
    if (plain->op == WF_FAILED || self->target->is_host ||
        weft_dim(weight, 0) / window->groups % WF_VECTOR != 0 ||
        !(is_frozen || wf_choose_block(self->target, plain).channels))
        return plain;
    weft_tensor packed = wf_unary(WF_COPY, weft_permute(weight, WEFT_AXES(1, 2, 0)));
    return wf_conv(x, weft_permute(packed, WEFT_AXES(2, 0, 1)), window);
}

/* Whether the windows of a transposed convolution cover its result with no overlap or gap. */
static bool is_tiling(const wf_window *window) {
    for (int axis = 0; axis < WF_WINDOW_RANK; axis++)
        if (window->kernel[axis] != window->stride[axis] || window->dilation[axis] != 1 ||
            window->padding[axis] != 0 ||
            window->input[axis] != window->output[axis] * window->stride[axis])
            return false;
    return window->groups == 1;
}

/* Then each tap is a channel of a pointwise convolution, which a view moves to its place. */
static weft_tensor as_pointwise(const wf_rewriter *rewriter, weft_tensor y, weft_tensor weight,
                                const wf_window *window) {
    const int64_t *taps = window->kernel;
    const int64_t *extent = window->output;
    int64_t places = wf_volume(extent);
    wf_window pointwise = {{1, 1, places}, {1, 1, 1}, {1, 1, places},
                           {1, 1, 1},      {1, 1, 1}, .groups = 1};
    weft_tensor rows = weft_reshape(weight, WEFT_SHAPE(weft_dim(weight, 0), -1, 1));
    weft_tensor planes = conv_with_best_order(rewriter, y, weft_transpose(rows, 0, 1), &pointwise);
    planes = weft_reshape(
        planes, WEFT_SHAPE(-1, taps[0], taps[1], taps[2], extent[0], extent[1], extent[2]));
    return wf_unary(WF_COPY, weft_permute(planes, WEFT_AXES(0, 4, 1, 5, 2, 6, 3)));
}

static void choose_form(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const chooser *self = rewriter->context;
    const wf_window *window = node->attributes.window;
    weft_tensor x = node->inputs[0];
    weft_tensor weight = node->inputs[1];
    bool has_forms = node->op == WF_CONV || (node->op == WF_CONV_TRANSPOSED && is_tiling(window));
    /* wf_split cuts the plain forms best. */
    if (!has_forms || node->attributes.has_channels_last ||
        wf_max(wf_bytes_of(node), wf_bytes_of(weight)) > self->target->max_binding_bytes)
        wf_keep(rewriter, node, results);
    else if (node->op == WF_CONV_TRANSPOSED)
        results[0] = weft_reshape(as_pointwise(rewriter, x, weight, window), node->shape);
    else if (wf_is_pointwise(window) && window->groups == 1 && weft_dim(x, 2) == 1)
        results[0] = weft_reshape(as_linear(x, weight), node->shape);
    else
        results[0] = conv_with_best_order(rewriter, x, weight, window);
}

weft_graph *wf_choose_conv_forms(const weft_graph *graph, const wf_target *target) {
    wf_arena scratch = {0};
    chooser self = {target, wf_gather_facts(graph, &scratch)};
    weft_graph *result = self.facts ? wf_rewrite(graph, choose_form, &self, NULL) : NULL;
    wf_arena_free(&scratch);
    return result;
}

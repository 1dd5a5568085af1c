/* Tensor cores outrun a convolution that gathers single elements, so large ones get their images as
 * [batch, positions, channels]. Turning an image costs about as much as a small convolution. So the
 * layout spreads to the elementwise ops and the sums over positions that follow, and a network is
 * turned only where it meets some other op. */
#include "compile/passes.h"
#include "graph/window.h"

enum {
    /* Multiply-adds for each element of an input, from which turning it pays. */
    LEAST_WORK = 512
};

/* What the new graph has for a node of the old. */
typedef struct forms {
    weft_tensor last;   /* its elements with their channels last */
    bool is_made_last;  /* and that is how it is computed */
    weft_tensor first;  /* a copy of those in the old order */
    weft_tensor summed; /* if it is the total of each channel of each image: those images */
} forms;

typedef struct turner {
    const wf_target *target;
    forms *nodes; /* by id */
} turner;

static const wf_node *without_reshapes(const wf_node *node) {
    while (node->op == WF_RESHAPE || (node->op == WF_VIEW && wf_unshaped(node)))
        node = node->inputs[0];
    return node;
}

static forms *forms_of(const wf_rewriter *rewriter, int input) {
    const turner *self = rewriter->context;
    return &self->nodes[without_reshapes(rewriter->original->inputs[input])->id];
}

/* x, which has the elements of [batch, channels, positions], as a view of the shape `last`. */
static weft_tensor turned(weft_tensor x, weft_shape last) {
    return weft_transpose(weft_reshape(x, WEFT_SHAPE(last.dims[0], last.dims[2], last.dims[1])), 1,
                          2);
}

static weft_tensor as_last(const wf_rewriter *rewriter, const wf_node *node, int input,
                           weft_shape last) {
    weft_tensor known = forms_of(rewriter, input)->last;
    return known && wf_shape_equal(&known->shape, &last) ? known
                                                         : turned(node->inputs[input], last);
}

/* An image of a convolution, which must lie so in memory. */
static weft_tensor stored_last(const wf_rewriter *rewriter, const wf_node *node, int input) {
    const int64_t *dims = node->inputs[input]->shape.dims;
    forms *known = forms_of(rewriter, input);
    weft_tensor x = as_last(rewriter, node, input, WEFT_SHAPE(dims[0], dims[2], dims[1]));
    if (x == known->last)
        return x;
    x = wf_unary(WF_COPY, x);
    if (!known->last && x->op != WF_FAILED)
        known->last = x;
    return x;
}

/* Weights that were copied into another order are taken from before that. */
static weft_tensor ordered_weights(const wf_node *conv) {
    weft_tensor weights = conv->inputs[1];
    const wf_node *source = without_reshapes(weights);
    if (source->op == WF_COPY)
        weights = weft_reshape(source->inputs[0], weights->shape);
    return wf_unary(WF_COPY, weft_permute(weights, conv->op == WF_CONV ? WEFT_AXES(0, 2, 1)
                                                                       : WEFT_AXES(1, 2, 0)));
}

/* Gives the result in the old order, as a view. */
static weft_tensor made_last(const wf_rewriter *rewriter, weft_tensor last) {
    const turner *self = rewriter->context;
    if (last->op != WF_FAILED)
        self->nodes[rewriter->original->id] = (forms){last, true};
    return weft_reshape(weft_transpose(last, 1, 2), rewriter->original->shape);
}

static bool is_worth_turning(const wf_rewriter *rewriter, const wf_node *conv) {
    const turner *self = rewriter->context;
    const wf_window *window = conv->attributes.window;
    const wf_node *weights = conv->op == WF_CONV_WEIGHTS ? conv : conv->inputs[1];
    int64_t outputs = weights->shape.dims[0], inputs = weights->shape.dims[1];
    int64_t bytes = wf_max(wf_bytes_of(conv),
                           wf_max(wf_bytes_of(conv->inputs[0]), wf_bytes_of(conv->inputs[1])));
    if (window->groups > 1 || (inputs | outputs) % WF_HALVES != 0 || conv->count == 0 ||
        conv->inputs[0]->count == 0 || bytes > self->target->max_binding_bytes)
        return false;
    for (int axis = 0; axis < WF_WINDOW_RANK && conv->op == WF_CONV_TRANSPOSED; axis++)
        if (window->stride[axis] > window->input[axis] ||
            window->stride[axis] * window->dilation[axis] > INT32_MAX)
            return false;
    return forms_of(rewriter, 0)->is_made_last ||
           (!wf_is_pointwise(window) &&
            wf_volume(window->kernel) * wf_min(inputs, outputs) >= LEAST_WORK);
}

static weft_tensor turn_conv(const wf_rewriter *rewriter, const wf_node *node) {
    wf_node conv = {.op = node->op, .attributes = node->attributes};
    conv.attributes.has_channels_last = true;
    conv.inputs[0] = stored_last(rewriter, node, 0);
    conv.inputs[1] =
        node->op == WF_CONV_WEIGHTS ? stored_last(rewriter, node, 1) : ordered_weights(node);
    weft_tensor result = wf_add(rewriter->graph, &conv);
    return node->op == WF_CONV_WEIGHTS ? weft_transpose(result, 1, 2) : made_last(rewriter, result);
}

/* The first input that is computed with its channels last; NULL if there is none. */
static weft_tensor leading_input(const wf_rewriter *rewriter) {
    for (int i = 0; i < rewriter->original->input_count; i++)
        if (forms_of(rewriter, i)->is_made_last)
            return forms_of(rewriter, i)->last;
    return NULL;
}

static weft_tensor turn_elementwise(const wf_rewriter *rewriter, const wf_node *node,
                                    weft_shape last) {
    wf_node turned_node = *node;
    turned_node.shape = last;
    for (int i = 0; i < node->input_count; i++)
        turned_node.inputs[i] = as_last(rewriter, node, i, last);
    return made_last(rewriter, wf_add(rewriter->graph, &turned_node));
}

/* A reduction over the positions, or of such totals over the batch too; NULL for any other. */
static weft_tensor turn_reduction(const wf_rewriter *rewriter, const wf_node *node) {
    const turner *self = rewriter->context;
    const forms *input = forms_of(rewriter, 0);
    weft_tensor images = input->is_made_last ? input->last : input->summed;
    if (!images)
        return NULL;
    const int64_t *dims = images->shape.dims;
    wf_combiner combiner = node->attributes.combiner;
    weft_shape fitting =
        input->summed ? WEFT_SHAPE(1, dims[0], dims[2]) : WEFT_SHAPE(dims[0] * dims[2], dims[1], 1);
    if (!wf_shape_equal(&node->inputs[0]->shape, &fitting) ||
        (input->summed &&
         without_reshapes(rewriter->original->inputs[0])->attributes.combiner != combiner))
        return NULL;
    if (input->summed)
        images = weft_reshape(images, WEFT_SHAPE(1, -1, dims[2]));
    else
        self->nodes[rewriter->original->id].summed = images;
    return weft_reshape(wf_reduce(images, combiner, 1), node->shape);
}

/* A kernel that reads each element several times gets a copy in the order that it expects. */
static void turn_back(const wf_rewriter *rewriter, wf_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        forms *known = forms_of(rewriter, i);
        if (!known->is_made_last)
            continue;
        if (!known->first)
            known->first = wf_unary(WF_COPY, node->inputs[i]);
        node->inputs[i] = weft_reshape(known->first, node->inputs[i]->shape);
    }
}

static weft_tensor turn(const wf_rewriter *rewriter, const wf_node *node) {
    if (wf_is_conv(node))
        return is_worth_turning(rewriter, node) ? turn_conv(rewriter, node) : NULL;
    if (node->op == WF_REDUCE)
        return turn_reduction(rewriter, node);
    weft_tensor leading = leading_input(rewriter);
    if (leading && node->op == WF_VIEW && wf_unshaped(rewriter->original))
        return weft_reshape(node->inputs[0], node->shape);
    bool is_plain = wf_class_of(node) == WF_CLASS_ELEMENTWISE && !wf_ops[node->op].special_inputs &&
                    node->op != WF_OUTPUT && !wf_overwrites(node);
    return leading && is_plain ? turn_elementwise(rewriter, node, leading->shape) : NULL;
}

static void turn_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    results[0] = turn(rewriter, node);
    if (results[0])
        return;
    if (wf_class_of(node) == WF_CLASS_ANCHOR)
        turn_back(rewriter, node);
    wf_keep(rewriter, node, results);
}

weft_graph *wf_put_channels_last(const weft_graph *graph, const wf_target *target) {
    wf_arena scratch = {0};
    turner self = {target, WF_NEW(&scratch, forms, graph->nodes.count)};
    weft_graph *result = self.nodes ? wf_rewrite(graph, turn_node, &self, NULL) : NULL;
    wf_arena_free(&scratch);
    return result;
}

#include <math.h>

#include "graph/ops/compose.h"
#include "nn/layers.h"
#include "weft/nn.h"

enum {
    FOLDING_ROWS = 2 /* for each output of a layer */
};

weft_tensor wf_layer_parameter(weft_graph *graph, const char *layer, const char *name,
                               weft_shape shape, weft_init given, weft_init standard) {
    if (!layer || !layer[0])
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "a layer's name is empty");
    weft_scope_begin(graph, layer, -1);
    weft_tensor result =
        weft_parameter(graph, name, shape, given.kind == WEFT_INIT_DEFAULT ? &standard : &given);
    weft_scope_end(graph);
    return result;
}

/* The vector along the last axis that is the second operand of x, if x is such an `op`. */
static weft_tensor vector_in(weft_tensor x, wf_op op) {
    if (x->op != op || x->inputs[1]->op != WF_BROADCAST)
        return NULL;
    weft_tensor vector = x->inputs[1]->inputs[0];
    return vector->shape.rank == 1 && vector->count == weft_dim(x, -1) ? vector : NULL;
}

/* With far more rows than the layer is wide, the scale and the shift of a norm before it go into
 * its weight. Then the backward pass keeps one tensor of those rows, and not two. */
static weft_tensor project(weft_tensor x, weft_tensor weight) {
    weft_tensor shift = vector_in(x, WF_ADD);
    weft_tensor scaled = shift ? x->inputs[0] : x;
    weft_tensor scale = vector_in(scaled, WF_MUL);
    weft_tensor standard = scale ? scaled->inputs[0] : x;
    bool normed = scale && (standard->op == WF_RESHAPE ? standard->inputs[0] : standard)->op ==
                               WF_STANDARDIZE;
    /* A weight of fewer bits would be copied in f32. */
    if (!normed || weight->storage != WEFT_STORAGE_PLAIN ||
        x->count < FOLDING_ROWS * weft_shape_count(weft_shape_of(weight)))
        return weft_matmul(x, weft_transpose(weight, 0, 1));
    weft_tensor y = weft_matmul(standard, weft_transpose(weft_mul(weight, scale), 0, 1));
    return shift ? weft_add(y, weft_sum(weft_mul(weight, shift), WEFT_AXES(1), false)) : y;
}

weft_tensor weft_linear(weft_tensor x, const char *name, int64_t width,
                        const weft_linear_options *options) {
    WF_OPERANDS("linear", x);
    const weft_linear_options given = options ? *options : (weft_linear_options){0};
    int last = -1;
    if (!wf_check_dtype("linear", "x", x, WEFT_F32) || !wf_check_axis("linear", x, &last))
        return &x->graph->failed;
    WF_CHECK(x, wf_check_count(x->graph, "linear", "width", width));
    int64_t from = weft_dim(x, last);
    weft_init standard = {WEFT_INIT_UNIFORM, 1 / sqrt((double)wf_max(from, 1))};
    weft_tensor weight = wf_layer_parameter(x->graph, name, "weight", WEFT_SHAPE(width, from),
                                            given.weight, standard);
    weft_tensor y = project(x, weight);
    if (given.no_bias)
        return y;
    return weft_add(
        y, wf_layer_parameter(x->graph, name, "bias", WEFT_SHAPE(width), given.bias, standard));
}

weft_tensor weft_embedding(weft_tensor indices, const char *name, int64_t count, int64_t width,
                           const weft_init *init) {
    WF_OPERANDS("embedding", indices);
    if (!wf_check_dtype("embedding", "indices", indices, WEFT_I32))
        return &indices->graph->failed;
    WF_CHECK(indices, wf_check_count(indices->graph, "embedding", "count", count) &&
                          wf_check_count(indices->graph, "embedding", "width", width));
    weft_tensor table =
        wf_layer_parameter(indices->graph, name, "weight", WEFT_SHAPE(count, width),
                           init ? *init : (weft_init){0}, (weft_init){WEFT_INIT_NORMAL, 1});
    return weft_gather(table, 0, indices);
}

/* x over the deviation of its last axis, times `offset` plus the layer's weight. */
static weft_tensor scaled_norm(const char *op, weft_tensor x, const char *name, double epsilon,
                               wf_centring centring, double offset) {
    WF_OPERAND(op, x, WF_FLOATS);
    int last = -1;
    WF_AXIS(op, x, last);
    if (!(epsilon >= 0))
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: epsilon cannot be %g", op, epsilon);
    wf_node node = {.op = WF_STANDARDIZE,
                    .inputs = {wf_as_rows(x)},
                    .attributes = {.centring = centring,
                                   .value = epsilon != 0 ? epsilon : WF_DEFAULT_NORM_EPSILON}};
    weft_tensor y = weft_reshape(wf_add(x->graph, &node), x->shape);
    weft_tensor weight =
        wf_layer_parameter(x->graph, name, "weight", WEFT_SHAPE(weft_dim(x, last)), (weft_init){0},
                           (weft_init){WEFT_INIT_CONSTANT, 1 - offset});
    return weft_mul(y, offset != 0 ? weft_add_scalar(weight, offset) : weight);
}

weft_tensor weft_layer_norm(weft_tensor x, const char *name, const weft_norm_options *options) {
    WF_OPERANDS("layer_norm", x);
    const weft_norm_options given = options ? *options : (weft_norm_options){0};
    weft_tensor y = scaled_norm("layer_norm", x, name, given.epsilon, WF_ABOUT_MEAN, 0);
    if (given.no_bias)
        return y;
    return weft_add(y, wf_layer_parameter(x->graph, name, "bias", WEFT_SHAPE(weft_dim(x, -1)),
                                          (weft_init){0}, (weft_init){0}));
}

weft_tensor weft_rms_norm(weft_tensor x, const char *name, const weft_norm_options *options) {
    return scaled_norm("rms_norm", x, name, options ? options->epsilon : 0, WF_ABOUT_ZERO, 0);
}

weft_tensor wf_offset_rms_norm(weft_tensor x, const char *name, double epsilon) {
    return scaled_norm("rms_norm", x, name, epsilon, WF_ABOUT_ZERO, 1);
}

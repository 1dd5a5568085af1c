#include <math.h>

#include "graph/graph.h"
#include "weft/nn.h"

#define DEFAULT_NORM_EPSILON 1e-5

/* The parameter "<layer>.<name>". */
static weft_tensor parameter(weft_graph *graph, const char *layer, const char *name,
                             weft_shape shape, weft_init given, weft_init standard) {
    if (!layer || !layer[0])
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "a layer's name is empty");
    weft_scope_begin(graph, layer, -1);
    weft_tensor result =
        weft_parameter(graph, name, shape, given.kind == WEFT_INIT_DEFAULT ? &standard : &given);
    weft_scope_end(graph);
    return result;
}

weft_tensor weft_linear(weft_tensor x, const char *name, int64_t width,
                        const weft_linear_options *options) {
    WF_OPERANDS("linear", x);
    const weft_linear_options given = options ? *options : (weft_linear_options){0};
    int last = -1;
    if (!wf_check_dtype("linear", "x", x, WEFT_F32) || !wf_check_axis("linear", x, &last))
        return &x->graph->failed;
    int64_t from = weft_dim(x, last);
    weft_init standard = {WEFT_INIT_UNIFORM, 1 / sqrt((double)wf_max(from, 1))};
    weft_tensor weight =
        parameter(x->graph, name, "weight", WEFT_SHAPE(width, from), given.weight, standard);
    weft_tensor y = weft_matmul(x, weft_transpose(weight, 0, 1));
    if (given.no_bias)
        return y;
    return weft_add(y, parameter(x->graph, name, "bias", WEFT_SHAPE(width), given.bias, standard));
}

weft_tensor weft_embedding(weft_tensor indices, const char *name, int64_t count, int64_t width,
                           const weft_init *init) {
    WF_OPERANDS("embedding", indices);
    if (!wf_check_dtype("embedding", "indices", indices, WEFT_I32))
        return &indices->graph->failed;
    weft_tensor table = parameter(indices->graph, name, "weight", WEFT_SHAPE(count, width),
                                  init ? *init : (weft_init){0}, (weft_init){WEFT_INIT_NORMAL, 1});
    return weft_gather(table, 0, indices);
}

weft_tensor weft_layer_norm(weft_tensor x, const char *name, const weft_norm_options *options) {
    WF_OPERANDS("layer_norm", x);
    const weft_norm_options given = options ? *options : (weft_norm_options){0};
    const weft_init zeros = {0};
    const weft_init ones = {WEFT_INIT_CONSTANT, 1};
    weft_shape row = WEFT_SHAPE(weft_dim(x, -1));
    weft_tensor y = weft_standardize(x, given.epsilon != 0 ? given.epsilon : DEFAULT_NORM_EPSILON);
    y = weft_mul(y, parameter(x->graph, name, "weight", row, zeros, ones));
    return given.no_bias ? y : weft_add(y, parameter(x->graph, name, "bias", row, zeros, zeros));
}

weft_tensor weft_split_heads(weft_tensor x, int64_t heads) {
    WF_OPERANDS("split_heads", x);
    if (x->shape.rank < 2 || heads < 1 || weft_dim(x, -1) % heads != 0)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "split_heads: the shape %s does not split into %lld heads",
                          wf_shape_text(&x->shape).text, (long long)heads);
    weft_shape shape = wf_shape_append(wf_shape_front(&x->shape, x->shape.rank - 1), heads);
    return weft_transpose(weft_reshape(x, wf_shape_append(shape, weft_dim(x, -1) / heads)), -3, -2);
}

weft_tensor weft_merge_heads(weft_tensor x) {
    WF_OPERANDS("merge_heads", x);
    int heads = -3;
    if (!wf_check_axis("merge_heads", x, &heads))
        return &x->graph->failed;
    weft_shape shape = wf_shape_append(wf_shape_front(&x->shape, heads), weft_dim(x, -2));
    return weft_reshape(weft_transpose(x, -3, -2),
                        wf_shape_append(shape, weft_dim(x, heads) * weft_dim(x, -1)));
}

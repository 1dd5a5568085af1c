/* Heads, rotary position embeddings and the attention layer. */
#include <inttypes.h>
#include <math.h>

#include "graph/ops/compose.h"
#include "nn/layers.h"
#include "weft/nn.h"

#define DEFAULT_ROPE_BASE 10000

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

/* ---- Rotary position embeddings ---- */

/* The angle of each pair, as [positions' shape..., pairs]. */
static weft_tensor angles_of(weft_tensor positions, int64_t pairs, const weft_rope_options *rope) {
    weft_graph *graph = positions->graph;
    weft_tensor frequencies = rope->frequencies;
    if (!frequencies) {
        float *values = WF_NEW(&graph->arena, float, pairs);
        if (!values)
            return wf_out_of_memory(graph);
        double base = rope->base != 0 ? rope->base : DEFAULT_ROPE_BASE;
        for (int64_t i = 0; i < pairs; i++)
            values[i] = (float)pow(base, -(double)i / (double)pairs);
        frequencies = weft_constant(graph, WEFT_F32, WEFT_SHAPE(pairs), values);
    }
    weft_tensor column = weft_reshape(positions, wf_shape_append(positions->shape, 1));
    return weft_mul(weft_cast(column, WEFT_F32), frequencies);
}

/* With a last axis of `pairs` split in two: one axis for the pair, and one of `members` within it.
 */
static weft_tensor as_pairs(weft_tensor x, int64_t pairs, int64_t members, bool interleaved) {
    WF_OPERANDS("rope", x);
    weft_shape shape = wf_shape_front(&x->shape, x->shape.rank - 1);
    shape = wf_shape_append(shape, interleaved ? pairs : members);
    return weft_reshape(x, wf_shape_append(shape, interleaved ? members : pairs));
}

/* (a, b) becomes (a, b) cos + (-b, a) sin, which is views and elementwise ops alone. */
weft_tensor wf_turn_pairs(weft_tensor x, weft_tensor cosines, weft_tensor sines, bool interleaved) {
    WF_OPERANDS("rope", x, cosines, sines);
    int64_t pairs = weft_dim(x, -1) / 2;
    int members = interleaved ? -1 : -2;
    weft_tensor both = as_pairs(x, pairs, 2, interleaved);
    cosines = as_pairs(cosines, pairs, 1, interleaved);
    sines = as_pairs(sines, pairs, 1, interleaved);
    weft_tensor is_first = wf_is(as_pairs(weft_arange(x->graph, 2), 1, 2, interleaved), 0);
    weft_tensor across =
        weft_mul(weft_flip(both, members), weft_where(is_first, weft_neg(sines), sines));
    return weft_reshape(weft_add(weft_mul(both, cosines), across), x->shape);
}

static weft_tensor rotate(weft_tensor x, weft_tensor angles, bool interleaved) {
    weft_tensor sines = weft_sin(angles);
    return wf_turn_pairs(x, weft_cos(angles), sines, interleaved);
}

static bool check_rope(weft_tensor x, int64_t width, const weft_rope_options *rope) {
    weft_graph *graph = x->graph;
    weft_tensor frequencies = rope->frequencies;
    if (x->shape.rank < 2 || x->shape.rank == WEFT_MAX_RANK)
        wf_mistake(graph, WEFT_ERROR_SHAPE,
                   "rope: x must be [..., positions, width] with at most %d axes, not %s",
                   WEFT_MAX_RANK - 1, wf_shape_text(&x->shape).text);
    else if (width < 2 || width % 2 != 0 || width > weft_dim(x, -1))
        wf_mistake(graph, WEFT_ERROR_SHAPE,
                   "rope: a width of %" PRId64 " is not whole pairs of the last axis of x %s",
                   width, wf_shape_text(&x->shape).text);
    else if (!(rope->base >= 0))
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, "rope: base cannot be %g", rope->base);
    else if (frequencies && (frequencies->dtype != WEFT_F32 ||
                             !wf_shape_equal(&frequencies->shape, &WEFT_SHAPE(width / 2))))
        wf_mistake(graph, WEFT_ERROR_SHAPE,
                   "rope: frequencies must be f32 [%" PRId64 "], not %s %s", width / 2,
                   weft_dtype_name(frequencies->dtype), wf_shape_text(&frequencies->shape).text);
    return graph->status == WEFT_OK;
}

weft_tensor weft_rope(weft_tensor x, const weft_rope_options *options) {
    const weft_rope_options rope = options ? *options : (weft_rope_options){0};
    WF_OPERANDS("rope", x, rope.positions ? rope.positions : x,
                rope.frequencies ? rope.frequencies : x);
    WF_TYPES("rope", x, WF_FLOATS);
    int64_t whole = weft_dim(x, -1);
    int64_t width = rope.width != 0 ? rope.width : whole;
    WF_CHECK(x, check_rope(x, width, &rope));
    int last = x->shape.rank - 1;
    weft_tensor positions =
        rope.positions ? rope.positions : weft_arange(x->graph, weft_dim(x, -2));
    WF_TYPES("rope", positions, WF_NUMBERS);
    WF_CHECK(x,
             wf_check_broadcast("rope", "positions", positions, wf_shape_front(&x->shape, last)));

    weft_tensor angles = angles_of(positions, width / 2, &rope);
    WF_OPERANDS("rope", angles);
    if (width == whole)
        return rotate(x, angles, rope.interleaved);
    const weft_tensor parts[] = {rotate(wf_slice(x, last, 0, width), angles, rope.interleaved),
                                 wf_slice(x, last, width, whole - width)};
    return weft_concat(parts, 2, last);
}

/* ---- The attention layer ---- */

#define LAYER "multi_head_attention"

enum {
    QUERY,
    KEY,
    VALUE,
    PROJECTIONS
};

static bool check_layer(weft_tensor x, const char *name, int64_t heads,
                        const weft_multi_head_options *options) {
    weft_graph *graph = x->graph;
    weft_tensor source = options->source;
    if (!wf_check_dtype(LAYER, "x", x, WEFT_F32) ||
        !wf_check_dtype(LAYER, "source", source, WEFT_F32))
        return false;
    if (!name || !name[0])
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, LAYER ": the name is empty");
    else if (x->shape.rank < 2 || source->shape.rank != x->shape.rank)
        wf_mistake(graph, WEFT_ERROR_SHAPE,
                   LAYER ": x %s and source %s must be [..., positions, width], with equal ranks",
                   wf_shape_text(&x->shape).text, wf_shape_text(&source->shape).text);
    else if (heads < 1 || weft_dim(x, -1) < heads || weft_dim(x, -1) % heads != 0)
        wf_mistake(graph, WEFT_ERROR_SHAPE, LAYER ": x %s does not split into %" PRId64 " heads",
                   wf_shape_text(&x->shape).text, heads);
    else if (options->key_heads < 1 || heads % options->key_heads != 0)
        wf_mistake(graph, WEFT_ERROR_ARGUMENT,
                   LAYER ": key_heads is %" PRId64 ", which does not divide %" PRId64 " heads",
                   options->key_heads, heads);
    else if (options->packed && weft_dim(source, -1) != weft_dim(x, -1))
        wf_mistake(graph, WEFT_ERROR_SHAPE,
                   LAYER ": packed needs one width, but x is %s and source %s",
                   wf_shape_text(&x->shape).text, wf_shape_text(&source->shape).text);
    else if (options->rope && source != x)
        wf_mistake(graph, WEFT_ERROR_ARGUMENT, LAYER ": rope cannot go with a source");
    return graph->status == WEFT_OK;
}

/* Rows `first` on of the one matrix that PyTorch's MultiheadAttention has for all three. */
static weft_tensor packed_projection(weft_tensor x, int64_t first, int64_t width, int64_t all_rows,
                                     bool no_bias) {
    weft_tensor weight =
        weft_parameter(x->graph, "in_proj_weight", WEFT_SHAPE(all_rows, weft_dim(x, -1)),
                       &(weft_init){WEFT_INIT_XAVIER_UNIFORM});
    weft_tensor y =
        weft_matmul(x, weft_transpose(weft_slice(weight, 0, first, first + width, 1), 0, 1));
    if (no_bias)
        return y;
    weft_tensor bias = weft_parameter(x->graph, "in_proj_bias", WEFT_SHAPE(all_rows), NULL);
    return weft_add(y, weft_slice(bias, 0, first, first + width, 1));
}

/* [..., key heads, positions, width] with each head repeated for its group of queries. */
static weft_tensor repeat_heads(weft_tensor x, int64_t heads) {
    WF_OPERANDS(LAYER, x);
    weft_shape shape = x->shape;
    int axis = shape.rank - 3;
    weft_shape groups =
        WEFT_SHAPE(wf_shape_span(&shape, 0, axis + 1), 1, weft_dim(x, -2), weft_dim(x, -1));
    x = weft_reshape(x, groups);
    groups.dims[1] = heads / shape.dims[axis];
    shape.dims[axis] = heads;
    return weft_reshape(weft_broadcast(x, groups), shape);
}

/* The queries, keys and values, as [..., heads, positions, width]. */
static void project(weft_tensor x, int64_t heads, const weft_multi_head_options *options,
                    weft_tensor *results) {
    const char *const standard[PROJECTIONS] = {"q", "k", "v"};
    const char *const names[PROJECTIONS] = {options->names.query, options->names.key,
                                            options->names.value};
    int64_t head_width = weft_dim(x, -1) / heads;
    int64_t all_rows = (heads + 2 * options->key_heads) * head_width;
    int64_t first = 0;
    for (int i = 0; i < PROJECTIONS; i++) {
        weft_tensor from = i == QUERY ? x : options->source;
        int64_t own_heads = i == QUERY ? heads : options->key_heads;
        int64_t width = own_heads * head_width;
        weft_tensor y = options->packed
                            ? packed_projection(from, first, width, all_rows, options->no_bias)
                            : weft_linear(from, names[i] ? names[i] : standard[i], width,
                                          &(weft_linear_options){options->no_bias});
        first += width;
        y = weft_split_heads(y, own_heads);
        if (options->rope && i != VALUE)
            y = weft_rope(y, options->rope);
        results[i] = own_heads == heads ? y : repeat_heads(y, heads);
    }
}

/* Attention never stores its weights, but gives them for values that are the identity matrix. */
static void capture_weights(const weft_tensor *projected, weft_attention_options options,
                            const char *name) {
    int64_t keys = weft_dim(projected[KEY], -2);
    weft_tensor identity = weft_one_hot(weft_arange(weft_graph_of(projected[KEY]), keys), keys);
    options.dropout = 0;
    weft_output(weft_attention(projected[QUERY], projected[KEY], identity, &options), name);
}

weft_tensor weft_multi_head_attention(weft_tensor x, const char *name, int64_t heads,
                                      const weft_multi_head_options *options) {
    weft_multi_head_options given = options ? *options : (weft_multi_head_options){0};
    given.source = given.source ? given.source : x;
    given.key_heads = given.key_heads != 0 ? given.key_heads : heads;
    WF_OPERANDS(LAYER, x, given.source);
    WF_CHECK(x, check_layer(x, name, heads, &given));

    weft_scope_begin(x->graph, name, -1);
    weft_tensor projected[PROJECTIONS];
    project(x, heads, &given, projected);
    const weft_attention_options attention = {given.causal, given.scale, given.dropout, given.mask};
    weft_tensor y = weft_attention(projected[QUERY], projected[KEY], projected[VALUE], &attention);
    if (given.capture)
        capture_weights(projected, attention, given.capture);
    weft_linear_options out = {given.no_bias};
    out.bias.kind = given.packed ? WEFT_INIT_CONSTANT : WEFT_INIT_DEFAULT;
    const char *standard = given.packed ? "out_proj" : "out";
    y = weft_linear(weft_merge_heads(y), given.names.out ? given.names.out : standard,
                    weft_dim(x, -1), &out);
    weft_scope_end(x->graph);
    return y;
}

#include "lm/model/decoder.h"

#include <math.h>

#include "graph/ops/compose.h"
#include "graph/ops/routed.h"
#include "lm/config/rope.h"
#include "lm/model/experts.h"
#include "lm/model/lora.h"
#include "nn/layers.h"
#include "weft/nn.h"

#define WEIGHT_DEVIATION 0.02

enum {
    BRANCHES_PER_BLOCK = 2
};

typedef struct decoder {
    weft_lm_config config; /* with its defaults */
    wf_decoder_options options;
    weft_graph *graph;
    wf_rotation rotations[2]; /* of the layers with no window, and of those with one */
    wf_expert_load *load;     /* NULL unless the routers' balance is trained */
    int layer;
    int64_t window; /* of that layer */
} decoder;

static const weft_init usual_init = {WEFT_INIT_NORMAL, WEIGHT_DEVIATION};

static weft_tensor dropped(weft_tensor x, double rate) {
    return rate > 0 ? weft_dropout(x, rate) : x;
}

static weft_tensor scaled(weft_tensor x, double factor) {
    return factor != 1 ? weft_mul_scalar(x, factor) : x;
}

/* `y`, which a layer made of `x`, with the adapter's change to that layer. If `source` is not NULL,
 * the backward pass works x out from it again. */
static weft_tensor adapt(const decoder *self, weft_tensor x, weft_tensor y, const char *name,
                         weft_tensor source) {
    const wf_adapter *adapter = self->options.adapter;
    if (!adapter || !wf_adapter_changes(adapter, name))
        return y;
    wf_factors factors =
        wf_adapter_factors(adapter, self->graph, name, weft_dim(x, -1), weft_dim(y, -1));
    weft_tensor narrow =
        weft_matmul(dropped(x, self->options.adapter_dropout), weft_transpose(factors.a, 0, 1));
    narrow = weft_mul_scalar(narrow, wf_adapter_scale(adapter));
    if (source)
        narrow = wf_gradient_checkpoint(source, narrow);
    return weft_add(y, weft_matmul(narrow, weft_transpose(factors.b, 0, 1)));
}

static weft_tensor base_linear(weft_tensor x, const char *name, int64_t width, weft_init init,
                               bool bias) {
    return weft_linear(x, name, width,
                       &(weft_linear_options){!bias, init, {WEFT_INIT_CONSTANT, 0}});
}

static weft_tensor linear(const decoder *self, weft_tensor x, const char *name, int64_t width,
                          weft_init init, bool bias) {
    return adapt(self, x, base_linear(x, name, width, init, bias), name, NULL);
}

/* The last layer of a branch starts smaller, so that the sum of all branches keeps its size. */
static weft_init output_init(const decoder *self) {
    double count = (double)(BRANCHES_PER_BLOCK * self->config.layers);
    return (weft_init){WEFT_INIT_NORMAL, WEIGHT_DEVIATION / sqrt(count)};
}

static weft_tensor norm(const decoder *self, weft_tensor x, const char *name) {
    weft_norm_options options = {!self->config.bias, self->config.norm_epsilon};
    if (self->config.norm_offset)
        return wf_offset_rms_norm(x, name, options.epsilon);
    return self->config.norm == WEFT_LM_RMS_NORM ? weft_rms_norm(x, name, &options)
                                                 : weft_layer_norm(x, name, &options);
}

static void show(const decoder *self, weft_tensor x, const char *what) {
    if (self->graph)
        weft_output(x, wf_format(&self->graph->arena, "%s.%d", what, self->layer));
}

/* ---- Attention ---- */

/* [batch, positions, heads * head width] to [batch, positions, heads, head width]. */
static weft_tensor as_heads(const decoder *self, weft_tensor x) {
    int64_t width = self->config.head_width;
    return weft_reshape(x,
                        WEFT_SHAPE(weft_dim(x, 0), weft_dim(x, 1), weft_dim(x, 2) / width, width));
}

/* The same for queries or keys, with their norm. */
static weft_tensor normed_heads(const decoder *self, weft_tensor x, const char *norm_name) {
    if (self->config.qk_norm_across_heads)
        return as_heads(self, norm(self, x, norm_name));
    return self->config.qk_norm ? norm(self, as_heads(self, x), norm_name) : as_heads(self, x);
}

/* NULL if the layer has no RoPE. */
static const wf_rotation *rotation_of(const decoder *self) {
    return wf_layer_has_rope(&self->config, self->layer) ? &self->rotations[self->window > 0]
                                                         : NULL;
}

static weft_tensor rotated(const decoder *self, weft_tensor heads) {
    const wf_rotation *rotation = rotation_of(self);
    return rotation ? wf_rotate(heads, self->options.places, *rotation) : heads;
}

/* Heads to [batch, key heads, group, positions, head width], so that one key head broadcasts to
 * its group of queries. */
static weft_tensor in_groups(const decoder *self, weft_tensor heads) {
    int64_t groups = self->config.key_value_heads;
    return weft_reshape(weft_transpose(heads, 1, 2),
                        WEFT_SHAPE(weft_dim(heads, 0), groups, weft_dim(heads, 2) / groups,
                                   weft_dim(heads, 1), weft_dim(heads, 3)));
}

/* The first key that each query sees, as i32 [batch or 1, 1, 1, queries, 1]. NULL if all see from
 * the start. */
static weft_tensor first_keys(const decoder *self, int64_t positions) {
    weft_tensor reach = self->options.places; /* how far back */
    weft_tensor queries = weft_arange(self->graph, positions);
    if (self->window > 0 && self->window < positions)
        reach = weft_minimum(reach ? reach : queries,
                             weft_full_like(queries, (double)self->window - 1));
    return reach ? weft_reshape(weft_sub(queries, reach), WEFT_SHAPE(-1, 1, 1, positions, 1))
                 : NULL;
}

/* bool [..., queries, keys] */
static weft_tensor visible_keys(const decoder *self, int64_t positions) {
    weft_tensor keys = weft_arange(self->graph, positions), first = first_keys(self, positions);
    weft_tensor earlier = weft_less_equal(keys, weft_reshape(keys, WEFT_SHAPE(-1, 1)));
    return first ? weft_logical_and(earlier, weft_less_equal(first, keys)) : earlier;
}

/* Attention's weights, spelled out: weft_attention keeps none, and has no soft cap. */
static weft_tensor weights_of(const decoder *self, weft_tensor query, weft_tensor key) {
    weft_tensor scores = weft_mul_scalar(weft_matmul(query, weft_transpose(key, -2, -1)),
                                         self->config.attention_scale);
    scores = wf_soft_cap(scores, self->config.attention_cap);
    weft_tensor hidden = weft_logical_not(visible_keys(self, weft_dim(query, -2)));
    return weft_softmax(wf_fill(scores, hidden, -INFINITY), -1);
}

static weft_tensor attend(const decoder *self, weft_tensor query, weft_tensor key,
                          weft_tensor value) {
    weft_attention_options options = {true, self->config.attention_scale,
                                      self->options.trace.dropout};
    if (self->config.attention_cap > 0)
        return weft_matmul(dropped(weights_of(self, query, key), options.dropout), value);
    return wf_banded_attention(query, key, value, &options, first_keys(self, weft_dim(query, -2)));
}

static weft_tensor mix(const decoder *self, weft_tensor query, weft_tensor key, weft_tensor value) {
    const weft_lm_config *config = &self->config;
    int64_t positions = weft_dim(query, 1);
    query = in_groups(self, rotated(self, query));
    key = in_groups(self, rotated(self, key));
    if (self->options.show_attention)
        show(self, weights_of(self, query, key), "attention");
    weft_tensor mixed = attend(self, query, key, in_groups(self, value));
    return weft_merge_heads(weft_reshape(
        mixed, WEFT_SHAPE(weft_dim(mixed, 0), config->heads, positions, config->head_width)));
}

static weft_tensor without_batch(weft_tensor heads) {
    return weft_reshape(heads, WEFT_SHAPE(-1, weft_dim(heads, 2), weft_dim(heads, 3)));
}

static weft_tensor mix_with_cache(const decoder *self, weft_tensor query, weft_tensor key,
                                  weft_tensor value) {
    const wf_cache_view *cache = self->options.cache;
    const wf_rotation *rotation = rotation_of(self);
    const weft_tensor inputs[WF_PAGED_INPUTS] = {
        [WF_PAGED_POOL] = wf_cache_pool(&self->config, self->graph, cache->size, self->layer),
        [WF_PAGED_POSITIONS] = cache->positions,
        [WF_PAGED_TABLES] = cache->tables,
        [WF_PAGED_QUERY] = without_batch(query),
        [WF_PAGED_KEY] = without_batch(key),
        [WF_PAGED_VALUE] = without_batch(value),
        [WF_PAGED_TURNS] = rotation ? wf_turns_at(cache->positions, *rotation) : NULL};
    wf_paged_options options = {self->config.attention_scale, self->config.attention_cap,
                                self->window};
    return weft_reshape(wf_cached_attention(inputs, &options),
                        WEFT_SHAPE(1, weft_dim(query, 1), -1));
}

static weft_tensor columns(weft_tensor x, int64_t start, int64_t count) {
    return weft_slice(x, -1, start, start + count, 1);
}

/* The queries, the keys or the values: a layer of their own, or some columns of `joined`. */
static weft_tensor project(const decoder *self, weft_tensor x, const char *name, weft_tensor joined,
                           int64_t start, int64_t width) {
    return self->config.separate_qkv
               ? linear(self, x, name, width, usual_init, self->config.qkv_bias)
               : adapt(self, x, columns(joined, start, width), name, NULL);
}

static weft_tensor attention(const decoder *self, weft_tensor x) {
    const weft_lm_config *config = &self->config;
    int64_t queries = config->heads * config->head_width;
    int64_t keys = config->key_value_heads * config->head_width;
    weft_tensor joined = NULL;
    if (!config->separate_qkv)
        joined = linear(self, x, "attention.qkv", queries + 2 * keys, usual_init, config->qkv_bias);
    weft_tensor query = project(self, x, "attention.query", joined, 0, queries);
    query = normed_heads(self, query, "attention.query_norm");
    weft_tensor key = project(self, x, "attention.key", joined, queries, keys);
    key = normed_heads(self, key, "attention.key_norm");
    weft_tensor value = project(self, x, "attention.value", joined, queries + keys, keys);
    weft_tensor mixed =
        (self->options.cache ? mix_with_cache : mix)(self, query, key, as_heads(self, value));
    return linear(self, mixed, "attention.out", config->width, output_init(self), config->out_bias);
}

/* ---- The MLP ---- */

/* The backward pass works `opening` out again, which costs less than reading it. The factor of 1
 * puts the product inside the checkpoint. */
static weft_tensor gated(weft_tensor gate, weft_tensor opening, weft_tensor up) {
    return wf_gradient_checkpoint(gate, weft_mul_scalar(weft_mul(opening, up), 1));
}

/* `gate` is NULL unless the activation has one. */
static weft_tensor activate(const decoder *self, weft_tensor up, weft_tensor gate) {
    switch (self->config.activation) {
    case WEFT_LM_GELU_TANH:
        return weft_gelu_tanh(up);
    case WEFT_LM_SQUARED_RELU:
        return weft_square(weft_relu(up));
    case WEFT_LM_SWIGLU:
        return gated(gate, weft_silu(gate), up);
    case WEFT_LM_GEGLU:
        return gated(gate, weft_gelu_tanh(gate), up);
    default:
        return weft_gelu(up);
    }
}

static weft_tensor dense_mlp(const decoder *self, weft_tensor x) {
    const weft_lm_config *config = &self->config;
    int64_t width = config->mlp_width;
    bool bias = config->mlp_bias;
    weft_tensor up, gate = NULL;
    if (config->fused_projections) {
        weft_tensor both = linear(self, x, "mlp.gate_up", 2 * width, usual_init, bias);
        gate = columns(both, 0, width);
        up = columns(both, width, width);
    } else {
        up = linear(self, x, "mlp.up", width, usual_init, bias);
        if (wf_is_gated(config->activation))
            gate = linear(self, x, "mlp.gate", width, usual_init, bias);
    }
    /* An adapter would keep `hidden`, which is a fifth of all that the block does. */
    weft_tensor hidden = activate(self, up, gate);
    weft_tensor down = base_linear(hidden, "mlp.down", config->width, output_init(self), bias);
    return adapt(self, hidden, down, "mlp.down", gate);
}

/* One parameter holds this layer of every expert. */
static weft_tensor expert_linear(const decoder *self, const wf_routing *routing, weft_tensor x,
                                 const char *name, int64_t width, weft_init init) {
    weft_shape shape = WEFT_SHAPE(self->config.experts, width, weft_dim(x, -1));
    return wf_routed_matmul(wf_layer_parameter(self->graph, name, "weight", shape, init, init),
                            routing->choices, x);
}

static weft_tensor routed_mlp(const decoder *self, weft_tensor x) {
    WF_OPERANDS("experts", x);
    const weft_lm_config *config = &self->config;
    weft_tensor tokens = wf_as_rows(x);
    wf_routing routing =
        wf_route(config, linear(self, tokens, "mlp.router", config->experts, usual_init, false));
    if (self->load)
        wf_add_load(self->load, &routing);
    weft_tensor rows = wf_dispatch(&routing, tokens), gate = NULL;
    int64_t width = config->expert_width;
    weft_tensor up = expert_linear(self, &routing, rows, "mlp.experts.up", width, usual_init);
    if (wf_is_gated(config->activation))
        gate = expert_linear(self, &routing, rows, "mlp.experts.gate", width, usual_init);
    rows = expert_linear(self, &routing, activate(self, up, gate), "mlp.experts.down",
                         config->width, output_init(self));
    return weft_reshape(wf_collect(&routing, rows), x->shape);
}

static weft_tensor mlp(const decoder *self, weft_tensor x) {
    return wf_layer_has_experts(&self->config, self->layer) ? routed_mlp(self, x)
                                                            : dense_mlp(self, x);
}

/* ---- The rest ---- */

typedef struct branch {
    weft_tensor (*trace)(const decoder *self, weft_tensor x);
    const char *pre_norm, *post_norm;
} branch;

static const branch branches[BRANCHES_PER_BLOCK] = {
    {attention, "attention_norm", "attention_post_norm"},
    {mlp, "mlp_norm", "mlp_post_norm"},
};

static weft_tensor add_branch(const decoder *self, const branch *which, weft_tensor x,
                              weft_tensor kept) {
    weft_lm_norm_placement placement = self->config.norm_placement;
    weft_tensor y =
        which->trace(self, placement == WEFT_LM_POST_NORM ? x : norm(self, x, which->pre_norm));
    if (placement != WEFT_LM_PRE_NORM)
        y = norm(self, y, which->post_norm);
    y = scaled(dropped(y, self->options.trace.dropout), self->config.residual_scale);
    return weft_add(x, kept ? weft_mul(y, kept) : y);
}

static weft_tensor block(const decoder *self, weft_tensor input) {
    const weft_lm_trace_options *trace = &self->options.trace;
    weft_tensor kept = NULL; /* a factor for each sequence, which both branches share */
    if (trace->layer_drop > 0)
        kept = wf_dropout_factors(self->graph, "layer_drop", WEFT_SHAPE(weft_dim(input, 0), 1, 1),
                                  trace->layer_drop);
    weft_tensor x = input;
    for (int i = 0; i < BRANCHES_PER_BLOCK; i++)
        x = add_branch(self, &branches[i], x, kept);
    return trace->recompute ? wf_gradient_checkpoint(input, x) : x;
}

static weft_tensor token_table(const weft_lm_config *config, weft_graph *graph, const char *name) {
    return weft_parameter(graph, name, WEFT_SHAPE(config->vocabulary, config->width), &usual_init);
}

static weft_tensor embed(const decoder *self, weft_tensor tokens) {
    const weft_lm_config *config = &self->config;
    const wf_cache_view *cache = self->options.cache;
    weft_tensor meanings =
        weft_gather(token_table(config, self->graph, "tokens.weight"), 0, tokens);
    meanings = scaled(meanings, config->embedding_scale);
    if (config->positions == WEFT_LM_ROPE)
        return meanings;
    weft_shape shape = WEFT_SHAPE(config->context, config->width);
    weft_tensor places = weft_parameter(self->graph, "positions.weight", shape, &usual_init);
    weft_tensor chosen = cache ? cache->positions : self->options.places;
    return weft_add(meanings, chosen ? weft_gather(places, 0, chosen)
                                     : weft_slice(places, 0, 0, weft_dim(tokens, 1), 1));
}

static void choose_rotations(decoder *self, weft_tensor tokens) {
    weft_tensor length = self->options.text_length;
    if (!length && self->options.places)
        length = weft_add_scalar(weft_max(wf_flatten(self->options.places), WEFT_AXES(0), true), 1);
    if (!length)
        length = weft_full(self->graph, WEFT_I32, WEFT_SHAPE(1), (double)weft_dim(tokens, 1));
    for (int windowed = 0; windowed <= (self->config.window > 0); windowed++)
        self->rotations[windowed] = wf_rotation_of(&self->config, windowed, length);
}

weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens,
                            const wf_decoder_options *options) {
    decoder self = {wf_config_with_defaults(config), *options, weft_graph_of(tokens)};
    if (weft_shape_of(tokens).rank != 2)
        return weft_graph_fail(self.graph, "the decoder's tokens are not [batch, positions]");
    if (!options->cache && !options->places && weft_dim(tokens, 1) > config->context)
        return weft_graph_fail(self.graph, "the decoder got more positions than its context");
    if (config->positions == WEFT_LM_ROPE)
        choose_rotations(&self, tokens);
    wf_expert_load load;
    if (options->penalty && config->experts > 0 && config->balance_loss > 0) {
        load = wf_begin_load(config, options->targets);
        self.load = &load;
    }
    weft_tensor x = dropped(embed(&self, tokens), options->trace.dropout);
    for (; self.layer < config->layers; self.layer++) {
        if (options->show_hidden)
            show(&self, x, "hidden");
        self.window = wf_layer_window(config, self.layer);
        weft_scope_begin(self.graph, "blocks", self.layer);
        x = block(&self, x);
        weft_scope_end(self.graph);
    }
    x = norm(&self, x, "norm");
    if (options->show_hidden)
        show(&self, x, "hidden");
    if (options->penalty && self.load)
        *options->penalty = weft_mul_scalar(wf_balance_loss(self.load), config->balance_loss);
    return scaled(x, 1 / self.config.logit_divisor);
}

weft_tensor wf_decoder_head_table(const weft_lm_config *config, weft_graph *graph) {
    return token_table(config, graph, config->untied_head ? "head.weight" : "tokens.weight");
}

weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden) {
    weft_tensor table = wf_decoder_head_table(config, weft_graph_of(hidden));
    return wf_soft_cap(weft_matmul(hidden, weft_transpose(table, 0, 1)), config->logit_cap);
}

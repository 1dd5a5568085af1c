#include "lm/model/decoder.h"

#include <math.h>

#include "graph/ops/compose.h"
#include "lm/model/lora.h"
#include "weft/nn.h"

#define WEIGHT_DEVIATION 0.02
#define DEFAULT_NORM_EPSILON 1e-5
#define DEFAULT_ROPE_BASE 10000

enum {
    MLP_GROWTH = 4,
    BRANCHES_PER_BLOCK = 2
};

typedef struct decoder {
    weft_lm_config config; /* with its defaults */
    wf_decoder_options options;
    weft_graph *graph;
    weft_tensor frequencies; /* of scaled RoPE, or NULL */
    int layer;
} decoder;

static const weft_init usual_init = {WEFT_INIT_NORMAL, WEIGHT_DEVIATION};

weft_lm_config wf_config_with_defaults(const weft_lm_config *config) {
    weft_lm_config whole = *config;
    if (whole.key_value_heads == 0)
        whole.key_value_heads = whole.heads;
    if (whole.head_width == 0)
        whole.head_width = whole.width / whole.heads;
    if (whole.mlp_width == 0)
        whole.mlp_width = MLP_GROWTH * whole.width;
    if (whole.norm_epsilon == 0)
        whole.norm_epsilon = DEFAULT_NORM_EPSILON;
    if (whole.rope_base == 0)
        whole.rope_base = DEFAULT_ROPE_BASE;
    return whole;
}

int64_t wf_qkv_rows(const weft_lm_config *config, int part) {
    weft_lm_config whole = wf_config_with_defaults(config);
    return (part == 0 ? whole.heads : whole.key_value_heads) * whole.head_width;
}

static weft_tensor dropped(weft_tensor x, double rate) {
    return rate > 0 ? weft_dropout(x, rate) : x;
}

/* `y`, which a layer made of `x`, with the adapter's change to that layer. */
static weft_tensor adapt(const decoder *self, weft_tensor x, weft_tensor y, const char *name) {
    const wf_adapter *adapter = self->options.adapter;
    if (!adapter || !wf_adapter_changes(adapter, name))
        return y;
    wf_factors factors =
        wf_adapter_factors(adapter, self->graph, name, weft_dim(x, -1), weft_dim(y, -1));
    weft_tensor narrow =
        weft_matmul(dropped(x, self->options.adapter_dropout), weft_transpose(factors.a, 0, 1));
    return weft_add(y, weft_matmul(weft_mul_scalar(narrow, wf_adapter_scale(adapter)),
                                   weft_transpose(factors.b, 0, 1)));
}

static weft_tensor linear(const decoder *self, weft_tensor x, const char *name, int64_t width,
                          weft_init init) {
    weft_linear_options options = {
        .no_bias = !self->config.bias, .weight = init, .bias = {WEFT_INIT_CONSTANT, 0}};
    return adapt(self, x, weft_linear(x, name, width, &options), name);
}

/* The last layer of a branch starts smaller, so that the sum of all branches keeps its size. */
static weft_tensor branch_output(const decoder *self, weft_tensor x, const char *name) {
    double branches = (double)(BRANCHES_PER_BLOCK * self->config.layers);
    weft_init init = {WEFT_INIT_NORMAL, WEIGHT_DEVIATION / sqrt(branches)};
    return dropped(linear(self, x, name, self->config.width, init), self->options.trace.dropout);
}

static weft_tensor norm(const decoder *self, weft_tensor x, const char *name) {
    weft_norm_options options = {!self->config.bias, self->config.norm_epsilon};
    return self->config.norm == WEFT_LM_RMS_NORM ? weft_rms_norm(x, name, &options)
                                                 : weft_layer_norm(x, name, &options);
}

static void show(const decoder *self, weft_tensor x, const char *what) {
    if (self->graph)
        weft_output(x, wf_format(&self->graph->arena, "%s.%d", what, self->layer));
}

/* ---- Attention ---- */

weft_tensor wf_visible_keys(const weft_lm_config *config, weft_tensor query_positions,
                            int64_t keys) {
    weft_tensor distance = weft_sub(weft_reshape(query_positions, WEFT_SHAPE(-1, 1)),
                                    weft_arange(weft_graph_of(query_positions), keys));
    weft_tensor earlier = wf_above(distance, -1);
    if (config->window == 0)
        return earlier;
    return weft_logical_and(earlier, wf_below(distance, (double)config->window));
}

static weft_tensor scaled_frequencies(const weft_lm_config *config, weft_graph *graph) {
    int64_t pairs = config->head_width / 2;
    float *frequencies = WF_NEW(&graph->arena, float, pairs);
    if (!frequencies)
        return wf_out_of_memory(graph);
    for (int64_t i = 0; i < pairs; i++) {
        double plain = pow(config->rope_base, -(double)i / (double)pairs);
        double turns = plain * (double)config->rope_context / (2 * WF_PI);
        double kept =
            (turns - config->rope_low_turns) / (config->rope_high_turns - config->rope_low_turns);
        kept = fmin(fmax(kept, 0), 1);
        frequencies[i] = (float)(plain * (kept + (1 - kept) / config->rope_factor));
    }
    return weft_constant(graph, WEFT_F32, WEFT_SHAPE(pairs), frequencies);
}

/* Norms and turns the heads of queries or keys [batch, positions, heads * head width]. */
static weft_tensor prepare(const decoder *self, weft_tensor x, const char *norm_name) {
    const weft_lm_config *config = &self->config;
    int64_t positions = weft_dim(x, 1);
    weft_tensor heads =
        weft_reshape(x, WEFT_SHAPE(weft_dim(x, 0), positions, weft_dim(x, 2) / config->head_width,
                                   config->head_width));
    if (config->qk_norm)
        heads = norm(self, heads, norm_name);
    if (config->positions == WEFT_LM_ROPE) {
        const wf_cache_view *cache = self->options.cache;
        weft_tensor places = cache ? cache->positions : weft_arange(self->graph, positions);
        weft_rope_options options = {weft_reshape(places, WEFT_SHAPE(positions, 1)),
                                     config->rope_base, self->frequencies};
        heads = weft_rope(heads, &options);
    }
    return weft_reshape(heads, weft_shape_of(x));
}

/* Adds `fresh`, keys and values side by side, to the block's cache, and gives all of that. */
static weft_tensor remember(const decoder *self, weft_tensor fresh) {
    const wf_cache_view *view = self->options.cache;
    int64_t slots = weft_dim(view->visible, 1), width = weft_dim(fresh, -1);
    weft_tensor cache = weft_state(self->graph, "cache", WEFT_F32, WEFT_SHAPE(slots, width), NULL);
    cache = wf_assign_rows(cache, view->first_slot, weft_reshape(fresh, WEFT_SHAPE(-1, width)));
    return weft_reshape(cache, WEFT_SHAPE(1, slots, width));
}

/* [batch, positions, heads * head width] to [batch, key heads, group, positions, head width], so
 * that one key head broadcasts to its group of queries. */
static weft_tensor in_groups(const decoder *self, weft_tensor x) {
    int64_t groups = self->config.key_value_heads, width = self->config.head_width;
    int64_t heads = weft_dim(x, 2) / width;
    return weft_reshape(weft_split_heads(x, heads),
                        WEFT_SHAPE(weft_dim(x, 0), groups, heads / groups, weft_dim(x, 1), width));
}

/* weft_attention keeps no weights, so they are worked out again. */
static void show_weights(const decoder *self, weft_tensor query, weft_tensor key) {
    int64_t count = weft_dim(query, -2);
    weft_tensor scores = weft_mul_scalar(weft_matmul(query, weft_transpose(key, -2, -1)),
                                         1 / sqrt((double)self->config.head_width));
    weft_tensor visible = wf_visible_keys(&self->config, weft_arange(self->graph, count), count);
    show(self, weft_softmax(wf_fill(scores, weft_logical_not(visible), -INFINITY), -1),
         "attention");
}

static weft_tensor mix(const decoder *self, weft_tensor query, weft_tensor key, weft_tensor value) {
    const weft_lm_config *config = &self->config;
    int64_t positions = weft_dim(query, 1);
    weft_attention_options options = {.causal = !self->options.cache,
                                      .dropout = self->options.trace.dropout};
    if (self->options.cache)
        options.mask = self->options.cache->visible;
    else if (config->window > 0 && config->window < positions)
        options.mask = wf_visible_keys(config, weft_arange(self->graph, positions), positions);
    query = in_groups(self, query);
    key = in_groups(self, key);
    if (self->options.show_attention)
        show_weights(self, query, key);
    weft_tensor mixed = weft_attention(query, key, in_groups(self, value), &options);
    return weft_merge_heads(weft_reshape(
        mixed, WEFT_SHAPE(weft_dim(mixed, 0), config->heads, positions, config->head_width)));
}

static weft_tensor columns(weft_tensor x, int64_t start, int64_t count) {
    return weft_slice(x, -1, start, start + count, 1);
}

static weft_tensor attention(const decoder *self, weft_tensor x) {
    const weft_lm_config *config = &self->config;
    int64_t queries = config->heads * config->head_width;
    int64_t keys = config->key_value_heads * config->head_width;
    weft_tensor joined = linear(self, x, "attention.qkv", queries + 2 * keys, usual_init);
    weft_tensor query = adapt(self, x, columns(joined, 0, queries), "attention.query");
    query = prepare(self, query, "attention.query_norm");
    weft_tensor key = adapt(self, x, columns(joined, queries, keys), "attention.key");
    key = prepare(self, key, "attention.key_norm");
    weft_tensor value = adapt(self, x, columns(joined, queries + keys, keys), "attention.value");
    if (self->options.cache) {
        bool changed = config->qk_norm || config->positions == WEFT_LM_ROPE;
        weft_tensor all = remember(self, changed ? weft_concat((weft_tensor[]){key, value}, 2, -1)
                                                 : columns(joined, queries, 2 * keys));
        key = columns(all, 0, keys);
        value = columns(all, keys, keys);
    }
    return branch_output(self, mix(self, query, key, value), "attention.out");
}

/* ---- The rest ---- */

static weft_tensor widen(const decoder *self, weft_tensor x) {
    int64_t width = self->config.mlp_width;
    weft_tensor wide = linear(self, x, "mlp.up", width, usual_init);
    switch (self->config.activation) {
    case WEFT_LM_GELU_TANH:
        return weft_gelu_tanh(wide);
    case WEFT_LM_SQUARED_RELU:
        return weft_square(weft_relu(wide));
    case WEFT_LM_SWIGLU:
        return weft_mul(weft_silu(linear(self, x, "mlp.gate", width, usual_init)), wide);
    default:
        return weft_gelu(wide);
    }
}

static weft_tensor join(weft_tensor x, weft_tensor branch, weft_tensor factors) {
    return weft_add(x, factors ? weft_mul(branch, factors) : branch);
}

static weft_tensor block(const decoder *self, weft_tensor input) {
    const weft_lm_trace_options *trace = &self->options.trace;
    weft_tensor kept = NULL; /* a factor for each sequence, which both branches share */
    if (trace->layer_drop > 0)
        kept = wf_dropout_factors(self->graph, "layer_drop", WEFT_SHAPE(weft_dim(input, 0), 1, 1),
                                  trace->layer_drop);
    weft_tensor x = join(input, attention(self, norm(self, input, "attention_norm")), kept);
    x = join(x, branch_output(self, widen(self, norm(self, x, "mlp_norm")), "mlp.down"), kept);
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
    if (config->positions == WEFT_LM_ROPE)
        return meanings;
    weft_shape shape = WEFT_SHAPE(config->context, config->width);
    weft_tensor places = weft_parameter(self->graph, "positions.weight", shape, &usual_init);
    return weft_add(meanings, cache ? weft_gather(places, 0, cache->positions)
                                    : weft_slice(places, 0, 0, weft_dim(tokens, 1), 1));
}

weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens,
                            const wf_decoder_options *options) {
    decoder self = {wf_config_with_defaults(config), *options, weft_graph_of(tokens)};
    if (weft_shape_of(tokens).rank != 2)
        return weft_graph_fail(self.graph, "the decoder's tokens are not [batch, positions]");
    if (!options->cache && weft_dim(tokens, 1) > config->context)
        return weft_graph_fail(self.graph, "the decoder got more positions than its context");
    if (config->rope_factor > 0)
        self.frequencies = scaled_frequencies(&self.config, self.graph);
    weft_tensor x = dropped(embed(&self, tokens), options->trace.dropout);
    for (; self.layer < config->layers; self.layer++) {
        if (options->show_hidden)
            show(&self, x, "hidden");
        weft_scope_begin(self.graph, "blocks", self.layer);
        x = block(&self, x);
        weft_scope_end(self.graph);
    }
    x = norm(&self, x, "norm");
    if (options->show_hidden)
        show(&self, x, "hidden");
    return x;
}

weft_tensor wf_decoder_head_table(const weft_lm_config *config, weft_graph *graph) {
    return token_table(config, graph, config->untied_head ? "head.weight" : "tokens.weight");
}

weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden) {
    weft_tensor table = wf_decoder_head_table(config, weft_graph_of(hidden));
    return weft_matmul(hidden, weft_transpose(table, 0, 1));
}

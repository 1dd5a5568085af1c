#include "lm/decoder.h"

#include <math.h>

#include "weft/nn.h"

#define WEIGHT_DEVIATION 0.02

enum {
    MLP_GROWTH = 4,
    BRANCHES_PER_BLOCK = 2
};

static const weft_init usual_init = {WEFT_INIT_NORMAL, WEIGHT_DEVIATION};

static weft_tensor linear(const weft_lm_config *config, weft_tensor x, const char *name,
                          int64_t width, weft_init init) {
    weft_linear_options options = {
        .no_bias = !config->bias, .weight = init, .bias = {WEFT_INIT_CONSTANT, 0}};
    return weft_linear(x, name, width, &options);
}

/* The last layer of a branch starts smaller, so that the sum of all branches keeps its size. */
static weft_tensor branch_output(const weft_lm_config *config, weft_tensor x, const char *name) {
    double deviation = WEIGHT_DEVIATION / sqrt((double)(BRANCHES_PER_BLOCK * config->layers));
    return linear(config, x, name, config->width, (weft_init){WEFT_INIT_NORMAL, deviation});
}

static weft_tensor norm(const weft_lm_config *config, weft_tensor x, const char *name) {
    return weft_layer_norm(x, name, &(weft_norm_options){.no_bias = !config->bias});
}

static weft_tensor drop(weft_tensor x, double rate) {
    return rate > 0 ? weft_dropout(x, rate) : x;
}

static weft_tensor attention(const weft_lm_config *config, weft_tensor x, double dropout) {
    int64_t width = config->width;
    weft_tensor joined = linear(config, x, "attention.qkv", 3 * width, usual_init);
    weft_tensor parts[3]; /* query, key and value, each [batch, heads, positions, head width] */
    for (int i = 0; i < 3; i++) {
        weft_tensor part = weft_slice(joined, -1, i * width, (i + 1) * width, 1);
        parts[i] = weft_split_heads(part, config->heads);
    }
    weft_attention_options options = {.causal = true, .dropout = dropout};
    weft_tensor mixed = weft_attention(parts[0], parts[1], parts[2], &options);
    return branch_output(config, weft_merge_heads(mixed), "attention.out");
}

static weft_tensor mlp(const weft_lm_config *config, weft_tensor x) {
    weft_tensor wide = linear(config, x, "mlp.up", MLP_GROWTH * config->width, usual_init);
    return branch_output(config, weft_gelu(wide), "mlp.down");
}

static weft_tensor block(const weft_lm_config *config, weft_tensor x, double dropout) {
    x = weft_add(x, drop(attention(config, norm(config, x, "attention_norm"), dropout), dropout));
    return weft_add(x, drop(mlp(config, norm(config, x, "mlp_norm")), dropout));
}

static weft_tensor token_table(const weft_lm_config *config, weft_graph *graph) {
    weft_shape shape = WEFT_SHAPE(config->vocabulary, config->width);
    return weft_parameter(graph, "tokens.weight", shape, &usual_init);
}

static weft_tensor embed(const weft_lm_config *config, weft_tensor tokens) {
    weft_graph *graph = weft_graph_of(tokens);
    int64_t positions = weft_dim(tokens, -1);
    if (positions > config->context)
        return weft_graph_fail(graph, "the decoder got more positions than its context");
    weft_tensor meanings = weft_gather(token_table(config, graph), 0, tokens);
    weft_shape shape = WEFT_SHAPE(config->context, config->width);
    weft_tensor places = weft_parameter(graph, "positions.weight", shape, &usual_init);
    return weft_add(meanings, weft_slice(places, 0, 0, positions, 1));
}

weft_tensor wf_decoder_body(const weft_lm_config *config, weft_tensor tokens, double dropout) {
    weft_graph *graph = weft_graph_of(tokens);
    weft_tensor x = drop(embed(config, tokens), dropout);
    for (int layer = 0; layer < config->layers; layer++) {
        weft_scope_begin(graph, "blocks", layer);
        x = block(config, x, dropout);
        weft_scope_end(graph);
    }
    return norm(config, x, "norm");
}

weft_tensor wf_decoder_head(const weft_lm_config *config, weft_tensor hidden) {
    weft_tensor table = token_table(config, weft_graph_of(hidden));
    return weft_matmul(hidden, weft_transpose(table, 0, 1));
}

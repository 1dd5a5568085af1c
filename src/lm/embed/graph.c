#include "lm/embed/graph.h"

#include <math.h>
#include <stdlib.h>

#include "graph/ops/compose.h"
#include "weft/nn.h"

#define LEAST_LENGTH 1e-12 /* of a vector that is normalized */

enum {
    EXACT_DISTANCES = WF_DISTANCE_BUCKETS / 4
};

typedef struct encoder {
    const weft_encoder_config *config;
    weft_graph *graph;
    weft_tensor is_token; /* bool [texts, positions] */
    weft_tensor bias;     /* of attention's scores, [heads, positions, positions]; or NULL */
} encoder;

typedef struct attention_names {
    const char *query, *key, *value, *out, *norm;
} attention_names;

static const attention_names bert_names = {"self.query", "self.key", "self.value", "output.dense",
                                           "output.LayerNorm"};
static const attention_names mpnet_names = {"attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"};

static weft_tensor norm(const encoder *self, weft_tensor x, const char *name) {
    return weft_layer_norm(x, name, &(weft_norm_options){.epsilon = self->config->norm_epsilon});
}

/* Each direction has half of the buckets: one for each of the nearest keys, and then two for each
 * doubling of the distance. */
static int32_t bucket_of(int64_t key_after_query) {
    int64_t distance = llabs(key_after_query);
    int32_t bucket = (int32_t)wf_min(distance, EXACT_DISTANCES);
    for (int64_t square = (int64_t)2 * EXACT_DISTANCES * EXACT_DISTANCES;
         square <= distance * distance && bucket < WF_DISTANCE_BUCKETS / 2 - 1; square *= 2)
        bucket++;
    return key_after_query > 0 ? bucket + WF_DISTANCE_BUCKETS / 2 : bucket;
}

static weft_tensor relative_bias(const encoder *self, int64_t positions) {
    int64_t offsets = 2 * positions - 1;
    int32_t *buckets = WF_NEW(&self->graph->arena, int32_t, offsets);
    if (!buckets)
        return wf_out_of_memory(self->graph);
    for (int64_t i = 0; i < offsets; i++)
        buckets[i] = bucket_of(i - (positions - 1));
    weft_tensor by_offset = weft_embedding(
        weft_constant(self->graph, WEFT_I32, WEFT_SHAPE(offsets), buckets),
        "encoder.relative_attention_bias", WF_DISTANCE_BUCKETS, self->config->heads, NULL);
    weft_tensor places = weft_arange(self->graph, positions);
    weft_tensor offset = weft_sub(places, weft_reshape(places, WEFT_SHAPE(positions, 1)));
    return weft_gather(weft_transpose(by_offset, 0, 1), 1,
                       weft_add_scalar(offset, (double)positions - 1));
}

/* Every token is of the first type. */
static weft_tensor embed(const encoder *self, weft_tensor tokens) {
    const weft_encoder_config *config = self->config;
    weft_tensor places = weft_add_scalar(weft_arange(self->graph, weft_dim(tokens, 1)),
                                         (double)config->first_position);
    weft_scope_begin(self->graph, "embeddings", -1);
    weft_tensor x =
        weft_embedding(tokens, "word_embeddings", config->vocabulary, config->width, NULL);
    if (config->token_types > 0)
        x = weft_add(x, weft_embedding(weft_arange(self->graph, 1), "token_type_embeddings",
                                       config->token_types, config->width, NULL));
    x = weft_add(
        x, weft_embedding(places, "position_embeddings", config->positions, config->width, NULL));
    x = norm(self, x, "LayerNorm");
    weft_scope_end(self->graph);
    return x;
}

static weft_tensor heads_of(const encoder *self, weft_tensor x, const char *name) {
    return weft_split_heads(weft_linear(x, name, self->config->width, NULL), self->config->heads);
}

static weft_tensor mix(const encoder *self, weft_tensor query, weft_tensor key, weft_tensor value) {
    weft_tensor visible =
        weft_reshape(self->is_token, WEFT_SHAPE(-1, 1, 1, weft_dim(self->is_token, 1)));
    weft_tensor mask =
        self->bias ? wf_fill(self->bias, weft_logical_not(visible), -INFINITY) : visible;
    return weft_attention(query, key, value, &(weft_attention_options){.mask = mask});
}

static weft_tensor attention(const encoder *self, weft_tensor x) {
    const attention_names *names =
        self->config->family == WEFT_ENCODER_MPNET ? &mpnet_names : &bert_names;
    weft_scope_begin(self->graph, "attention", -1);
    weft_tensor query = heads_of(self, x, names->query);
    weft_tensor key = heads_of(self, x, names->key);
    weft_tensor mixed = weft_merge_heads(mix(self, query, key, heads_of(self, x, names->value)));
    x = norm(self, weft_add(x, weft_linear(mixed, names->out, self->config->width, NULL)),
             names->norm);
    weft_scope_end(self->graph);
    return x;
}

static weft_tensor mlp(const encoder *self, weft_tensor x) {
    weft_tensor wide = weft_linear(x, "intermediate.dense", self->config->mlp_width, NULL);
    wide = self->config->activation == WEFT_LM_GELU ? weft_gelu(wide) : weft_gelu_tanh(wide);
    return norm(self, weft_add(x, weft_linear(wide, "output.dense", self->config->width, NULL)),
                "output.LayerNorm");
}

/* Each token's weight in every pooling but the maximum, [texts, positions]. */
static weft_tensor pooling_weights(const encoder *self, weft_tensor lengths) {
    weft_tensor numbers = weft_add_scalar(weft_arange(self->graph, weft_dim(self->is_token, 1)), 1);
    weft_tensor ones = weft_cast(self->is_token, WEFT_F32);
    switch (self->config->pooling) {
    case WEFT_POOLING_CLS:
        return weft_mul(ones, weft_cast(wf_is(numbers, 1), WEFT_F32));
    case WEFT_POOLING_LAST_TOKEN:
        return weft_cast(weft_equal(numbers, lengths), WEFT_F32);
    case WEFT_POOLING_WEIGHTED_MEAN:
        return weft_mul(ones, weft_cast(numbers, WEFT_F32));
    default:
        return ones;
    }
}

static weft_tensor pool(const encoder *self, weft_tensor x, weft_tensor lengths) {
    weft_shape column = WEFT_SHAPE(-1, weft_dim(self->is_token, 1), 1);
    if (self->config->pooling == WEFT_POOLING_MAX) {
        weft_tensor is_padding = weft_logical_not(weft_reshape(self->is_token, column));
        return weft_max(wf_fill(x, is_padding, -INFINITY), WEFT_AXES(1), false);
    }
    weft_tensor weights = weft_reshape(pooling_weights(self, lengths), column);
    weft_tensor total = weft_sum(weights, WEFT_AXES(1), false);
    if (self->config->pooling == WEFT_POOLING_MEAN_SQRT_LENGTH)
        total = weft_sqrt(total);
    return weft_div(weft_sum(weft_mul(x, weights), WEFT_AXES(1), false), total);
}

weft_tensor wf_encoder_trace(const weft_encoder_config *config, weft_tensor tokens,
                             weft_tensor lengths) {
    WF_OPERANDS("encoder", tokens, lengths);
    int64_t positions = weft_dim(tokens, 1);
    encoder self = {config, tokens->graph,
                    weft_less(weft_arange(tokens->graph, positions), lengths)};
    weft_tensor x = embed(&self, tokens);
    if (config->family == WEFT_ENCODER_MPNET)
        self.bias = relative_bias(&self, positions);
    for (int layer = 0; layer < config->layers; layer++) {
        weft_scope_begin(self.graph, "encoder.layer", layer);
        x = mlp(&self, attention(&self, x));
        weft_scope_end(self.graph);
    }
    x = pool(&self, x, lengths);
    if (!config->normalize)
        return x;
    weft_tensor length = weft_sqrt(weft_sum(weft_square(x), WEFT_AXES(1), true));
    return weft_div(x, weft_maximum(length, weft_full_like(length, LEAST_LENGTH)));
}

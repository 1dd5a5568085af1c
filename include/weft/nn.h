/* Layers and losses. A layer declares its parameters as "<name>.weight" and "<name>.bias", laid
 * out and, by default, initialised as PyTorch does. */
#ifndef WEFT_NN_H
#define WEFT_NN_H

#include "weft/ops.h"

WEFT_BEGIN_DECLS

typedef struct weft_linear_options {
    bool no_bias;
    weft_init weight, bias; /* the default is uniform within 1 / sqrt(input width) */
} weft_linear_options;

/* x weight^T + bias on the last axis, with weight [width, input width]. */
WEFT_API weft_tensor weft_linear(weft_tensor x, const char *name, int64_t width,
                                 const weft_linear_options *options);

/* The rows of weight [count, width] that the i32 `indices` name. The default is normal(0, 1). */
WEFT_API weft_tensor weft_embedding(weft_tensor indices, const char *name, int64_t count,
                                    int64_t width, const weft_init *init);

typedef struct weft_norm_options {
    bool no_bias;
    double epsilon; /* the default is 1e-5 */
} weft_norm_options;

/* Over the last axis. */
WEFT_API weft_tensor weft_layer_norm(weft_tensor x, const char *name,
                                     const weft_norm_options *options);

/* x / sqrt(mean(x^2) + epsilon) * weight over the last axis. It never has a bias. */
WEFT_API weft_tensor weft_rms_norm(weft_tensor x, const char *name,
                                   const weft_norm_options *options);

/* ---- Attention ---- */

/* [..., positions, heads * width] to [..., heads, positions, width], and back. */
WEFT_API weft_tensor weft_split_heads(weft_tensor x, int64_t heads);
WEFT_API weft_tensor weft_merge_heads(weft_tensor x);

typedef struct weft_rope_options {
    /* i32 or f32, broadcast to the shape of x without its last axis. The default is 0, 1, 2 ... */
    weft_tensor positions;
    double base;             /* pair i turns base^(-2 i / width) a position; the default is 10000 */
    weft_tensor frequencies; /* f32 [width / 2], in place of those powers */
    int64_t width;           /* how many of the first features turn; the default is all */
    bool interleaved; /* pair 2 i with 2 i + 1, as GPT-J; the default is i with i + width / 2 */
} weft_rope_options;

/* Rotary position embedding of x [..., positions, features]. The defaults are those of Llama in
 * Hugging Face's Transformers. */
WEFT_API weft_tensor weft_rope(weft_tensor x, const weft_rope_options *options);

typedef struct weft_multi_head_options {
    /* As in weft_attention_options. The mask broadcasts to [..., heads, queries, keys]. */
    bool causal;
    double scale, dropout;
    weft_tensor mask;

    weft_tensor source; /* [..., keys, any width], which gives keys and values; the default is x */
    int64_t key_heads;  /* fewer than `heads` for grouped queries */
    const weft_rope_options *rope; /* turns the queries and the keys, if it is set */
    bool no_bias;
    struct {
        const char *query, *key, *value, *out;
    } names; /* of the four linear layers; the default is "q", "k", "v" and "out" */
    /* The parameters of PyTorch's MultiheadAttention: "in_proj_weight", "in_proj_bias" and the
     * linear layer "out_proj". */
    bool packed;
    /* Makes the weights [..., heads, queries, keys], before dropout, an output of this name. */
    const char *capture;
} weft_multi_head_options;

/* Attention between linear layers, such as "<name>.q", for x [..., positions, width]. The result
 * has the shape of x. */
WEFT_API weft_tensor weft_multi_head_attention(weft_tensor x, const char *name, int64_t heads,
                                               const weft_multi_head_options *options);

/* ---- Losses ---- */

typedef enum weft_reduction {
    WEFT_REDUCE_MEAN,
    WEFT_REDUCE_SUM,
    WEFT_REDUCE_NONE /* one loss for each position */
} weft_reduction;

typedef struct weft_cross_entropy_options {
    weft_reduction reduction;
    weft_tensor mask; /* bool, broadcast to the targets; a position where it is false is ignored */
    bool has_ignore_index;
    int32_t ignore_index;   /* a class whose positions are ignored, such as padding */
    double label_smoothing; /* the share of each target that is spread over all classes */
} weft_cross_entropy_options;

/* -log softmax(logits)[target], for logits [..., classes] and i32 targets [...]. A target that is
 * no class, such as -1, is ignored: its loss is 0 and the mean does not count it. A mean
 * of no position is 0. */
WEFT_API weft_tensor weft_cross_entropy(weft_tensor logits, weft_tensor targets,
                                        const weft_cross_entropy_options *options);

typedef struct weft_binary_loss_options {
    weft_reduction reduction;
    weft_tensor positive_weight; /* f32, broadcast to the target; multiplies the first term */
} weft_binary_loss_options;

/* -target log(chance) - (1 - target) log(1 - chance), for f32 tensors of one shape. As in PyTorch,
 * log(0) counts as -100. The second form takes chance = sigmoid(logit), and never saturates. */
WEFT_API weft_tensor weft_binary_cross_entropy(weft_tensor chance, weft_tensor target,
                                               const weft_binary_loss_options *options);
WEFT_API weft_tensor weft_binary_cross_entropy_with_logits(weft_tensor logit, weft_tensor target,
                                                           const weft_binary_loss_options *options);

/* The mean of (prediction - target)^2. The shapes must be equal. */
WEFT_API weft_tensor weft_mse(weft_tensor prediction, weft_tensor target);

WEFT_END_DECLS

#define WEFT_NN_DECLARED
#include "weft/sites.h"

#endif

/* The settings of a decoder and of its training, and their presets. */
#ifndef WEFT_LM_SETTINGS_H
#define WEFT_LM_SETTINGS_H

#include "weft/checkpoint.h"

WEFT_BEGIN_DECLS

typedef enum weft_lm_positions {
    WEFT_LM_LEARNED_POSITIONS,
    WEFT_LM_ROPE
} weft_lm_positions;

typedef enum weft_lm_norm {
    WEFT_LM_LAYER_NORM,
    WEFT_LM_RMS_NORM
} weft_lm_norm;

typedef enum weft_lm_activation {
    WEFT_LM_GELU,
    WEFT_LM_GELU_TANH, /* GPT-2's approximation */
    WEFT_LM_SQUARED_RELU,
    WEFT_LM_SWIGLU,
    WEFT_LM_GEGLU /* gated as SwiGLU is, by that approximation of GELU */
} weft_lm_activation;

/* Where each of a block's two branches is normed. */
typedef enum weft_lm_norm_placement {
    WEFT_LM_PRE_NORM,     /* at its input */
    WEFT_LM_POST_NORM,    /* at its output, before that joins the residual stream, as in OLMo 2 */
    WEFT_LM_SANDWICH_NORM /* at both, as in Gemma */
} weft_lm_norm_placement;

/* How RoPE's pairs are slowed for a longer context. The names are those of Transformers. */
typedef enum weft_lm_rope_scaling {
    WEFT_LM_SCALING_LLAMA3, /* or none, with no `rope_factor` */
    WEFT_LM_SCALING_LINEAR, /* all turn `rope_factor` times slower */
    WEFT_LM_SCALING_YARN,   /* as Llama 3's, but blended by the pair's index */
    /* Each is slowed by a factor of its own: a long one in a text longer than `rope_context`. */
    WEFT_LM_SCALING_LONGROPE
} weft_lm_rope_scaling;

enum {
    WEFT_LM_NAME_SIZE = 32,
    WEFT_LM_LIST_SIZE = 256,
    WEFT_LM_COMMIT_SIZE = 72,
    WEFT_LM_PATH_SIZE = 4096,
    WEFT_LM_MOST_END_TOKENS = 8,
    WEFT_LM_MOST_ROPE_FACTORS = 64
};

typedef struct weft_lm_end_tokens {
    int32_t ids[WEFT_LM_MOST_END_TOKENS];
    int count;
} weft_lm_end_tokens;

typedef struct weft_lm_rope_factors {
    double values[WEFT_LM_MOST_ROPE_FACTORS];
    int count;
} weft_lm_rope_factors;

/* The decoder: blocks of causal attention and an MLP. The first five must be set. */
typedef struct weft_lm_config {
    int64_t vocabulary;
    int64_t context; /* the most tokens that it sees at once */
    int64_t layers;
    int64_t heads;
    int64_t width;
    bool bias; /* in the blocks' linear layers and in LayerNorm */
    weft_lm_positions positions;
    weft_lm_norm norm;
    weft_lm_activation activation;
    int64_t key_value_heads; /* fewer than `heads` is grouped-query attention */
    int64_t head_width;      /* the default is width / heads */
    int64_t mlp_width;       /* the default is 4 * width */
    int64_t window;          /* a token sees this many, itself included; the default is all */
    bool qk_norm;            /* norms each head's queries and keys */
    bool untied_head;        /* the default head is the token embedding */
    double norm_epsilon;     /* the default is 1e-5 */
    double rope_base;        /* the default is 10000 */
    /* Llama 3's scaling, with all four set. Pairs that turn fewer than `rope_low_turns` times in
     * `rope_context` positions turn `rope_factor` times slower, those that turn more than
     * `rope_high_turns` times stay as they are, and those between are blended. */
    double rope_factor, rope_low_turns, rope_high_turns;
    int64_t rope_context;
    weft_lm_end_tokens end_tokens; /* generation ends with any of these */

    char family[WEFT_LM_NAME_SIZE];    /* the model_type that an export tries first */
    bool qkv_bias, out_bias, mlp_bias; /* `bias`, for some of the linear layers */
    bool fused_projections;            /* as in Phi-3: "qkv" and "gate_up" are one layer each */
    weft_lm_norm_placement norm_placement;
    bool norm_offset;          /* RMSNorm multiplies by 1 + weight */
    bool qk_norm_across_heads; /* `qk_norm` takes all heads as one row */
    /* Factors on the token embeddings, on each branch's output and on attention's scores, and a
     * divisor of the logits. The default is 1, but 1 / sqrt(head_width) for the scores. */
    double embedding_scale, residual_scale, attention_scale, logit_divisor;
    double attention_cap, logit_cap; /* soft caps: x becomes cap * tanh(x / cap) */
    /* Lists of layers, from 0, such as "3,7-9". */
    char full_layers[WEFT_LM_LIST_SIZE];    /* which have no window */
    char no_rope_layers[WEFT_LM_LIST_SIZE]; /* which have no RoPE */
    char dense_layers[WEFT_LM_LIST_SIZE];   /* which have one MLP in place of experts */
    weft_lm_rope_scaling rope_scaling;
    int64_t rope_width;      /* how many of a head's first features turn; the default is all */
    double rope_gain;        /* multiplies those; the default is YaRN's or LongRoPE's own, or 1 */
    bool rope_exact_ramp;    /* the ends of YaRN's blend are not rounded to whole pairs */
    double window_rope_base; /* layers with a window have this base, and no scaling */
    weft_lm_rope_factors rope_short_factors, rope_long_factors; /* LongRoPE's, one a pair */
    /* A router sends each token to `active_experts` of `experts` MLPs, each `expert_width` wide. */
    int64_t experts, active_experts, expert_width;
    bool normalize_routing; /* the weights of a token's active experts sum to 1 */
    double balance_loss;    /* the weight, in training, of the routers' load-balancing loss */
    /* Queries, keys and values are three layers in place of "qkv", so that each can have a storage
     * type of its own. An import sets it when they need that. */
    bool separate_qkv;
} weft_lm_config;

/* A LoRA adapter. Each weight that it targets acts as weight + alpha / rank * B A. */
typedef struct weft_lm_adapter {
    char name[WEFT_LM_NAME_SIZE]; /* the default is "default" */
    int64_t rank;
    double alpha;   /* the default is twice the rank */
    double dropout; /* of A's input, in training */
    /* Some of "query,key,value,out,gate,up,down", in every block; the default is all. With learned
     * positions or `fused_projections` the first three are one matrix, and any of them targets all
     * of it. With the latter so are gate and up. Routed experts are never targeted. */
    char targets[WEFT_LM_LIST_SIZE];
} weft_lm_adapter;

/* What the learning rate does after the warm-up. The kinds are those of weft_schedule. */
typedef enum weft_lm_schedule {
    WEFT_LM_SCHEDULE_COSINE,
    WEFT_LM_SCHEDULE_LINEAR,
    WEFT_LM_SCHEDULE_CONSTANT,
    WEFT_LM_SCHEDULE_WSD, /* falls in the last fifth of the steps */
    WEFT_LM_SCHEDULE_MILESTONES
} weft_lm_schedule;

/* How a decoder is trained. Start from a preset: here a zero means zero, or never. */
typedef struct weft_lm_recipe {
    char preset[WEFT_LM_NAME_SIZE]; /* the one that it started from */
    int64_t seed;                   /* of batches; give the model the same */
    int64_t steps;
    int64_t batch; /* sequences that the device holds at once */
    double learning_rate;
    int64_t warmup_steps;
    double final_fraction; /* of the learning rate, reached at the last step */
    double beta1, beta2;
    double weight_decay; /* of matrices and embeddings */
    double clip_norm;
    double dropout;
    double validation_fraction; /* of the tokens, held out at their end */
    /* The steps between a run's log lines, validations and checkpoints. */
    int64_t log_every, validate_every, save_every;
    int64_t sample_every; /* and between the texts that it writes into its log */
    int64_t sequence;     /* tokens a sequence, if that is less than the context */
    /* A step takes batch * accumulate * ranks sequences, with 1 for a zero. `ranks` is how many
     * processes the run was sized for; any number of them can carry it out. */
    int64_t accumulate, ranks;
    bool recompute; /* gradient checkpointing: keeps only the input of each block */
    /* The tokens are conversations, each sequence is one, and the loss is on the assistant's words
     * alone. The held-out share is then one of conversations. */
    bool replies_only;
    double label_smoothing;
    double layer_drop; /* the chance that a sequence skips a block */
    /* Trains only the parameters whose names start with one of these, such as "norm,blocks.8-11" or
     * "blocks.*.mlp". A number or a range alone stands for those blocks. */
    char only[WEFT_LM_LIST_SIZE];
    /* With a rank, this adapter is attached, and added first if the decoder has none of its name.
     * The attached adapter, if there is one, is all that is trained. */
    weft_lm_adapter adapter;
    weft_precision precision; /* f32 or mixed */
    /* About the most tokens that a validation reads: the same rows each time, evenly spread over
     * those held out. Zero is all of them. */
    int64_t validation_tokens;
    weft_optimizer optimizer; /* Muon leaves the embeddings, the head and routers to AdamW */
    bool quantize_moments;    /* as in weft_train_options */
    weft_lm_schedule schedule;
    char milestones[WEFT_LM_LIST_SIZE]; /* after each, such as "800,900", the rate is a tenth */
    /* With `replies_only`, a sequence holds as many conversations as fit. Each sees only itself. */
    bool pack;
    /* Above 0, the adapter learns preferences by DPO, with the bare decoder as the reference. It
     * needs `replies_only`. The conversations are pairs, first the chosen one and then the rejected
     * one. Each sequence is a pair, and a score's targets are pairs. */
    double dpo_beta;
    bool statistics; /* the log has each trained tensor's weft_parameter_statistics */
} weft_lm_recipe;

/* Fills in both from a preset, all but the vocabulary. */
WEFT_API weft_status weft_lm_preset(const char *name, weft_lm_config *config,
                                    weft_lm_recipe *recipe);

/* A recipe for going on from trained weights: all of them, or with `lora` an adapter's. */
WEFT_API weft_status weft_lm_tuning_recipe(const weft_lm_config *config, bool lora,
                                           weft_lm_recipe *recipe);

/* The presets' names, from 0 until NULL. */
WEFT_API const char *weft_lm_preset_name(int index);

/* Read and write config.json. */
WEFT_API weft_status weft_lm_config_read(const weft_host *host, const char *json, size_t size,
                                         weft_lm_config *config);
WEFT_API weft_status weft_lm_config_write(const weft_lm_config *config, weft_writer writer);

WEFT_END_DECLS

#endif

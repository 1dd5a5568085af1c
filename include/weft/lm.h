/* Language models: a GPT-style decoder, its training and generation from it. All of it works on
 * memory; weft/io.h keeps models and runs in folders.
 *
 * A decoder and its trainers belong with their device, to one thread at a time; generating and
 * scoring change a decoder too. Threads may share configs, recipes, tokens and tokenizers. */
#ifndef WEFT_LM_H
#define WEFT_LM_H

#include "weft/checkpoint.h"
#include "weft/schema.h"

WEFT_BEGIN_DECLS

/* ---- Settings ---- */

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

/* ---- The decoder ---- */

typedef struct weft_lm weft_lm;

/* A decoder with GPT-2's first values. Destroy its trainer before it. */
WEFT_API weft_status weft_lm_create(weft_device *device, const weft_lm_config *config,
                                    const weft_model_options *options, weft_lm **lm);
WEFT_API void weft_lm_destroy(weft_lm *lm);

/* The config as it was given, and the number of weights, with no adapter's. */
WEFT_API const weft_lm_config *weft_lm_get_config(const weft_lm *lm);
WEFT_API int64_t weft_lm_parameter_count(const weft_lm *lm);

/* While an adapter is attached this is another model, with the decoder's parameters and its own. */
WEFT_API weft_model *weft_lm_model(weft_lm *lm);

/* What `quantize` can be, from 0 until NULL: a storage type such as "q8_0", or one of llama.cpp's
 * mixes of them such as "q4_k_m". Letter case does not matter. */
WEFT_API const char *weft_lm_quantization_name(int index);

/* Converts the weights that the decoder has, one at a time. A context or a trainer must not be
 * using them. An import can do the same without ever holding the larger form. */
WEFT_API weft_status weft_lm_quantize(weft_lm *lm, const char *quantize);

/* The published weights that a decoder was imported from. Where it has such a base, a checkpoint of
 * LoRA names that in place of holding it. */
typedef struct weft_lm_base {
    char name[WEFT_LM_PATH_SIZE];     /* a path, or a name on the hub */
    char commit[WEFT_LM_COMMIT_SIZE]; /* there, if it is known */
    char quantize[WEFT_LM_NAME_SIZE]; /* of the import, if any */
    int64_t hash;                     /* of the weights, as their files have them */
} weft_lm_base;

/* Says where an imported decoder came from, as weft_lm_load does. `commit` may be NULL. */
WEFT_API weft_status weft_lm_name_base(weft_lm *lm, const char *name, const char *commit);

/* NULL unless it has been named, and the weights are still those of the import. */
WEFT_API const weft_lm_base *weft_lm_get_base(const weft_lm *lm);

/* The base of a checkpoint. Its name is empty if the checkpoint holds all weights. */
WEFT_API weft_status weft_lm_checkpoint_base(const weft_host *host, const weft_safetensors *file,
                                             weft_lm_base *base);

/* Sets the weights from a checkpoint of the same decoder. One that was trained with an adapter also
 * sets and attaches that. If it has a base, the decoder must have been imported from that. */
WEFT_API weft_status weft_lm_set_weights(weft_lm *lm, const weft_host *host,
                                         const weft_safetensors *file);

typedef struct weft_lm_trace_options {
    double dropout;    /* of the embeddings, the attention weights and both residual branches */
    double layer_drop; /* these two are as in a recipe */
    bool recompute;
} weft_lm_trace_options;

/* Traces the decoder in a graph of its model: i32 tokens [batch, positions] give the next token's
 * logits, [batch, positions, vocabulary]. */
WEFT_API weft_tensor weft_lm_logits(const weft_lm *lm, weft_tensor tokens,
                                    const weft_lm_trace_options *options);

typedef struct weft_lm_inspection {
    float *logits; /* [count, vocabulary] */
    float *hidden; /* [layers + 1, count, width]: each block's input, and the last norm's output */
    float *attention; /* [layers, heads, count, count]: each query's weights over the keys */
} weft_lm_inspection;

/* Runs the decoder once on at most a context of tokens, and fills in the results that are
 * not NULL. */
WEFT_API weft_status weft_lm_inspect(weft_lm *lm, const int32_t *tokens, size_t count,
                                     const weft_lm_inspection *results);

/* The tokens to learn from or to score. They are not copied, and must outlive a trainer. */
typedef struct weft_lm_data {
    const int32_t *tokens;
    size_t count;
    /* Optional: where the replies are, as weft_chat_encode_example gives them. Without these, they
     * are looked for in the built-in form of conversations. */
    const int32_t *reply_bounds;
    size_t reply_bound_count;
} weft_lm_data;

/* How well a decoder predicts tokens, with no dropout. */
typedef struct weft_lm_score {
    int64_t targets;   /* the tokens that were predicted */
    double loss;       /* their mean cross-entropy, in nats */
    double perplexity; /* e to that power */
    double accuracy;   /* the share of them that the decoder found likeliest */
} weft_lm_score;

typedef struct weft_lm_evaluate_options {
    int64_t sequence;                /* tokens a window; the default is the context, up to 1024 */
    int64_t batch;                   /* windows at once; the default is 1024 tokens' worth */
    bool replies_only;               /* as in a recipe */
    const weft_tokenizer *tokenizer; /* which that needs */
    void (*on_progress)(int64_t done, int64_t total, void *user); /* in batches; optional */
    void *user;
    weft_precision precision; /* as in generation */
} weft_lm_evaluate_options;

/* Scores each token but the first once, in windows that do not overlap. */
WEFT_API weft_status weft_lm_evaluate(weft_lm *lm, const weft_lm_data *data,
                                      const weft_lm_evaluate_options *options,
                                      weft_lm_score *score);

/* ---- LoRA ----
 * A decoder holds any number of adapters by name, and at most one is attached. That one takes part
 * in all that the decoder computes. One with a trainer or a sequence cannot be removed or merged.
 */

/* Adds an adapter and attaches it. B starts as zeros, so it changes nothing yet. */
WEFT_API weft_status weft_lm_adapter_add(weft_lm *lm, const weft_lm_adapter *adapter);

/* Frees an adapter. If it was attached, none is. */
WEFT_API weft_status weft_lm_adapter_remove(weft_lm *lm, const char *name);

/* NULL attaches none. */
WEFT_API weft_status weft_lm_adapter_attach(weft_lm *lm, const char *name);

/* Adds the adapter's change to the decoder's own weights, and removes the adapter. Those that it
 * changes become f32 first, since fewer bits would round the change away. */
WEFT_API weft_status weft_lm_adapter_merge(weft_lm *lm, const char *name);

/* The adapters from 0 until NULL, and the attached one or NULL. Their defaults are filled in. */
WEFT_API const weft_lm_adapter *weft_lm_adapter_at(const weft_lm *lm, int index);
WEFT_API const weft_lm_adapter *weft_lm_adapter_attached(const weft_lm *lm);

/* Adds and attaches an adapter from PEFT's adapter_config.json and adapter_model.safetensors.
 * `name` may be NULL. */
WEFT_API weft_status weft_lm_adapter_import(weft_lm *lm, const char *name, const weft_host *host,
                                            const char *json, size_t size,
                                            const weft_safetensors *weights);

/* Write those two files. `base_model` is where PEFT finds the decoder, or NULL. */
WEFT_API weft_status weft_lm_adapter_export_config(const weft_lm *lm, const char *name,
                                                   const char *base_model, weft_writer writer);
WEFT_API weft_status weft_lm_adapter_export_weights(weft_lm *lm, const char *name,
                                                    weft_writer writer);

/* ---- Hugging Face's Transformers: the model types that docs/models.md lists ---- */

/* Reads a config.json alone, and refuses all in it that weft_lm_import would. */
WEFT_API weft_status weft_lm_import_config(const weft_host *host, const char *json, size_t size,
                                           weft_lm_config *config);

/* Makes a decoder from a config.json and the files that hold its F32, F16 or BF16 weights. Each
 * matrix keeps its type. */
WEFT_API weft_status weft_lm_import(weft_device *device, const weft_host *host, const char *json,
                                    size_t size, const weft_safetensors *const *weights,
                                    int file_count, weft_lm **lm);

typedef struct weft_lm_import_options {
    const char *quantize; /* converts each weight on its way; see weft_lm_quantization_name */
} weft_lm_import_options;

/* The same with options, which may be NULL. */
WEFT_API weft_status weft_lm_import_with(weft_device *device, const weft_host *host,
                                         const char *json, size_t size,
                                         const weft_safetensors *const *weights, int file_count,
                                         const weft_lm_import_options *options, weft_lm **lm);

/* Write its config.json and its model.safetensors, in F32. For a decoder that is of none of those
 * types both are WEFT_ERROR_UNSUPPORTED, and write nothing. Merge or detach an adapter first. */
WEFT_API weft_status weft_lm_export_config(const weft_lm *lm, weft_writer writer);
WEFT_API weft_status weft_lm_export_weights(weft_lm *lm, weft_writer writer);

/* A decoder keeps its origin: the config.json that it was imported with, the types of its weights,
 * and the model's other small files, which have these names, from 0 until NULL. */
WEFT_API const char *weft_lm_origin_file_name(int index);

/* Adds one of those. generation_config.json gives the end tokens and the sampling defaults. */
WEFT_API weft_status weft_lm_origin_add(weft_lm *lm, const weft_host *host, const char *name,
                                        const char *data, size_t size);

/* If the tokenizer has no token to end documents with, names the decoder's first end token its
 * "eos_token". Call it before the tokenizer is shared. */
WEFT_API weft_status weft_lm_name_end_token(const weft_lm *lm, const weft_host *host,
                                            weft_tokenizer *tokenizer);

/* Write and read a run's origin.safetensors. For a decoder with no origin nothing is written. */
WEFT_API weft_status weft_lm_origin_write(const weft_lm *lm, weft_writer writer);
WEFT_API weft_status weft_lm_origin_read(weft_lm *lm, const weft_host *host,
                                         const weft_safetensors *file);

typedef enum weft_lm_dtype {
    WEFT_LM_DTYPE_ORIGIN, /* the type that each tensor had there; with no origin, F32 */
    WEFT_LM_DTYPE_F32,
    WEFT_LM_DTYPE_F16,
    WEFT_LM_DTYPE_BF16
} weft_lm_dtype;

typedef struct weft_lm_export_options {
    weft_lm_dtype dtype; /* of the weights */
    bool merge; /* adds the attached adapter to them as they are written; the decoder stays as it is
                 */
} weft_lm_export_options;

/* The files that a complete export may have, from 0 until NULL. */
WEFT_API const char *weft_lm_export_file_name(int index);

/* Writes one of them, or nothing if this model's export has no such file. The origin's files are
 * copied, but for what training has outdated. `options` may be NULL. */
WEFT_API weft_status weft_lm_export_file(weft_lm *lm, const weft_tokenizer *tokenizer,
                                         const weft_host *host, const char *name,
                                         const weft_lm_export_options *options, weft_writer writer);

/* ---- Training ---- */

typedef struct weft_lm_trainer weft_lm_trainer;

/* Each sequence of a batch starts at a random place, which depends only on the seed and on how many
 * sequences came before it. */
WEFT_API weft_status weft_lm_trainer_create(weft_lm *lm, const weft_lm_recipe *recipe,
                                            const weft_lm_data *data, weft_lm_trainer **trainer);
WEFT_API void weft_lm_trainer_destroy(weft_lm_trainer *trainer);

/* Processes that train one decoder together, each on its share of a step's sequences. All of them
 * must start from the same weights, and step, validate and score together. */
typedef struct weft_lm_team {
    int rank, size;
    /* Replaces each value by its sum over the process group, with the same result in every process.
     */
    weft_status (*sum)(float *values, size_t count, void *user);
    void *user;
} weft_lm_team;

/* The parts of a recipe that a trainer chooses by itself, in place of those that it is given.
 * docs/tuning.md has the rules. */
typedef struct weft_lm_choices {
    bool replies_only;   /* if the data is conversations */
    bool sequence;       /* for conversations, from their lengths */
    bool batch;          /* and `pack`, for conversations */
    bool steps;          /* from the size of the data */
    double epochs;       /* above 0, the steps are those that read the data this many times */
    bool warmup_steps;   /* is lowered to a tenth of the steps */
    bool validate_every; /* is lowered to a fifth of them */
    /* Where the step does not fit the device's free memory, `batch` is cut into passes, and then
     * `recompute` is set. If that is not enough, the failure says what would be. */
    bool memory;
} weft_lm_choices;

typedef struct weft_lm_trainer_options {
    const weft_tokenizer *tokenizer; /* which `replies_only` needs; it is not kept */
    weft_lm_team team;
    weft_lm_choices choose;
    const weft_device_info *target; /* what an estimate plans for, if the decoder has no device */
} weft_lm_trainer_options;

/* weft_lm_trainer_create for conversations, or in a process group. `options` may be NULL. */
WEFT_API weft_status weft_lm_trainer_create_with(weft_lm *lm, const weft_lm_recipe *recipe,
                                                 const weft_lm_data *data,
                                                 const weft_lm_trainer_options *options,
                                                 weft_lm_trainer **trainer);

/* Bytes on the device. */
typedef struct weft_lm_memory {
    uint64_t weights, gradients, optimizer;
    uint64_t activations; /* of a step and of validation */
    uint64_t total;
} weft_lm_memory;

/* What such a trainer would take. It plans the step, and allocates and compiles nothing. */
WEFT_API weft_status weft_lm_estimate_memory(const weft_lm *lm, const weft_lm_recipe *recipe,
                                             const weft_lm_data *data,
                                             const weft_lm_trainer_options *options,
                                             weft_lm_memory *memory);

/* Fails, and says what would do, if the device has too little memory for this recipe with one
 * sequence at a time. It needs no weights, so it can come before their download. They are taken to
 * have 16 bits, unless `quantize` names a type. */
WEFT_API weft_status weft_lm_check_memory(weft_device *device, const weft_lm_config *config,
                                          const char *quantize, const weft_lm_recipe *recipe);

typedef struct weft_lm_trainer_info {
    int64_t trained_parameters;
    int64_t sequences; /* a step, over the whole process group */
    int64_t length;    /* of a sequence; conversations get no more than the longest needs */
    int64_t passes;    /* that each process cuts its share of a step into */
    int64_t
        tokens; /* read by the whole process group since the trainer was created, with no padding */
    weft_lm_memory memory;
    weft_lm_score validation; /* the latest since then */
    double epoch_steps;       /* that read the data once */
} weft_lm_trainer_info;

/* It stays up to date for as long as the trainer lives. */
WEFT_API const weft_lm_trainer_info *weft_lm_trainer_describe(const weft_lm_trainer *trainer);

/* Its recipe, with all that it has chosen. */
WEFT_API const weft_lm_recipe *weft_lm_trainer_recipe(const weft_lm_trainer *trainer);

/* The trainer underneath, for its report and its programs. */
WEFT_API weft_trainer *weft_lm_trainer_base(weft_lm_trainer *trainer);

/* Uploads the next batch and queues a step. It waits only in a process group. */
WEFT_API weft_status weft_lm_trainer_step(weft_lm_trainer *trainer);

/* Measures the mean loss over all held-out tokens, with no dropout, and notes it in the progress.
 */
WEFT_API weft_status weft_lm_trainer_validate(weft_lm_trainer *trainer);

/* Scores the sequences that the next step will train on. The recipe must hold out some tokens. */
WEFT_API weft_status weft_lm_trainer_score_next(weft_lm_trainer *trainer, weft_lm_score *score);

typedef struct weft_lm_progress {
    int64_t step;
    int64_t sequences; /* drawn so far: the position in the data */
    int64_t data_hash; /* tells one list of tokens from another */
    /* The latest validation and the best one. Their steps are 0 before the first. */
    int64_t validated_step;
    double validation_loss;
    int64_t best_step;
    double best_loss;
} weft_lm_progress;

/* How far training has come. It stays up to date for as long as the trainer lives. */
WEFT_API const weft_lm_progress *weft_lm_trainer_progress(const weft_lm_trainer *trainer);

/* What happened in a stretch of steps. Its texts last until the next. */
typedef struct weft_lm_stretch {
    weft_train_report report; /* of its last step */
    double tokens_per_second;
    bool validated;       /* after that step; the progress has the loss */
    bool is_best;         /* no validation has been as good */
    bool should_save;     /* the recipe asks for a checkpoint */
    const char *log_line; /* for log.jsonl, with its line break; or NULL */
    const char *sample;   /* or NULL */
} weft_lm_stretch;

/* The training loop. Trains for about `seconds`, at least one step and at most to step `until`.
 * Then it waits once, and validates, samples and logs as the recipe asks. Storing is left to the
 * caller. A loss that is not finite is WEFT_ERROR_LIMIT. */
WEFT_API weft_status weft_lm_trainer_advance(weft_lm_trainer *trainer, int64_t until,
                                             double seconds, weft_lm_stretch *stretch);

/* Without this the loop writes no samples. They go on from `prompt`, which may be NULL, or with
 * `replies_only` reply to it. The tokenizer must outlive the trainer. */
WEFT_API weft_status weft_lm_trainer_prepare_samples(weft_lm_trainer *trainer,
                                                     const weft_tokenizer *tokenizer,
                                                     const weft_host *host, const char *prompt);

typedef enum weft_lm_saved {
    WEFT_LM_SAVE_ALL,    /* enough to resume */
    WEFT_LM_SAVE_WEIGHTS /* a third of the size */
} weft_lm_saved;

/* Writes a checkpoint, which also holds the config, the recipe and the progress. With LoRA on a
 * decoder that has a base, it has none of the decoder's own weights. */
WEFT_API weft_status weft_lm_trainer_save(weft_lm_trainer *trainer, weft_lm_saved what,
                                          weft_writer writer);

/* Goes on from a checkpoint. The data, the config and the recipe must be those that it was made
 * with. Only the number of steps, the intervals and `recompute` may differ, and how a step's
 * sequences are divided among `batch`, `accumulate` and `ranks`. */
WEFT_API weft_status weft_lm_trainer_resume(weft_lm_trainer *trainer, const weft_host *host,
                                            const weft_safetensors *file);

/* Reads what weft_lm_trainer_save noted in a checkpoint. Each result may be NULL. */
WEFT_API weft_status weft_lm_describe_checkpoint(const weft_host *host,
                                                 const weft_safetensors *file,
                                                 weft_lm_config *config, weft_lm_recipe *recipe,
                                                 weft_lm_progress *progress);

/* ---- Generation ---- */

enum {
    WEFT_LM_MOST_LIKELIEST = 128
};

/* How the KV cache is stored. */
typedef enum weft_lm_cache_type {
    WEFT_LM_CACHE_AUTO, /* f32 if that is the precision, and else f16 */
    WEFT_LM_CACHE_F32,
    WEFT_LM_CACHE_F16,
    WEFT_LM_CACHE_Q8_0
} weft_lm_cache_type;

typedef struct weft_lm_candidate {
    int32_t id;
    float log_probability;
} weft_lm_candidate;

typedef struct weft_lm_token {
    int32_t id;
    /* Whole UTF-8 characters, with no NUL after them. The start of a character, or of what may be a
     * stop string, is held back for a later token. Bytes that are not UTF-8 become U+FFFD. */
    const char *text;
    size_t size;
    double log_probability; /* under the model, before penalties, temperature and cuts */
    /* The tokens that the model found likeliest in its place, the best first. */
    const weft_lm_candidate *likeliest;
    int likeliest_count;
} weft_lm_token;

typedef struct weft_generate_options {
    const char *prompt;        /* UTF-8. With none the model starts after a line break. */
    const int32_t *prompt_ids; /* in place of `prompt` */
    size_t prompt_id_count;
    int64_t tokens; /* the most to add; the default is 256 */
    /* These three, `min_p` and `repetition_penalty` have the defaults of the model's
     * generation_config.json. Without one, the temperature is 1 and the others do nothing. */
    double temperature;
    int64_t top_k; /* draw among this many of the likeliest tokens; 1 is greedy, INT32_MAX all */
    double top_p;  /* and among the fewest of those whose probabilities reach this sum */
    uint64_t seed;
    /* Above 1, searches for the likeliest text and draws nothing. Its tokens come at the end. */
    int64_t beams;
    /* The text ends before the first of these that it comes to. */
    const char *const *stops;
    int stop_count;
    const int32_t *end_token; /* optional; the text also ends with this one, which has no text */
    bool ignore_end;          /* go on after the model's end tokens */
    /* When the context is full, this many of its oldest tokens are dropped and the rest are read
     * again. The default is an eighth of it. A prompt that is longer than the context is
     * WEFT_ERROR_LIMIT. */
    int64_t slide;
    /* The most tokens to draw between two waits for the device, up to 32, which is the default.
     * On a CPU it is always 1. */
    int64_t burst;
    bool no_cache; /* reads the whole text again for each token, to check the cache */
    /* Gets each new token. Return false to stop. It must not generate with this decoder. */
    bool (*on_token)(const weft_lm_token *token, void *user);
    void *user;
    /* Mixed and int8 read copies of the weights in f16 or in 8 bits, kept beside the originals. */
    weft_precision precision;
    /* The tokens are a text of their own, as a reply is, and not the rest of the prompt. So the
     * space that SentencePiece puts before a text is dropped. */
    bool new_text;
    /* Draw no token that is less likely than this share of the likeliest; DBL_MIN leaves out none.
     */
    double min_p;
    /* Divides the positive logits, and multiplies the negative ones, of the tokens that the prompt
     * or the text has; 1 changes nothing. */
    double repetition_penalty;
    /* Taken from the logit of a token that has been drawn: once, and for each time. */
    double presence_penalty, frequency_penalty;
    int likeliest; /* how many of those each token brings, up to WEFT_LM_MOST_LIKELIEST */
    weft_lm_cache_type cache_type;
    /* The text is JSON that follows this, and ends with its value. It takes no stops and no beams.
     * If `tokens` run out first, weft_lm_generate fails with WEFT_ERROR_LIMIT. It is not copied, so
     * it must last until the text has ended. */
    const weft_schema *schema;
} weft_generate_options;

/* Adds the ids that `prompt` stands for: the tokenizer's start token, if any, and the text's. */
WEFT_API weft_status weft_lm_encode_prompt(const weft_tokenizer *tokenizer, const char *prompt,
                                           weft_tokens *tokens);

/* With `prompt_ids` and no stops, `tokenizer` may be NULL; tokens then have no text. The decoder
 * keeps the programs and the cache's memory for the next call. weft/context.h also keeps what the
 * cache holds, and generates several texts at once. */
WEFT_API weft_status weft_lm_generate(weft_lm *lm, const weft_tokenizer *tokenizer,
                                      const weft_generate_options *options);

WEFT_END_DECLS

#define WEFT_LM_DECLARED
#include "weft/sites.h"

#endif

/* A decoder: its weights, its logits, its score on a text, and its adapters. */
#ifndef WEFT_LM_DECODER_H
#define WEFT_LM_DECODER_H

#include "weft/lm/settings.h"
#include "weft/tokenizer.h"

WEFT_BEGIN_DECLS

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

WEFT_END_DECLS

#define WEFT_DECODER_DECLARED
#include "weft/sites.h"

#endif

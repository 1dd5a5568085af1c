/* Sentence embeddings from BERT-like encoders, pooled as Sentence Transformers pools them. All of
 * it works on memory; weft_encoder_load, in weft/io.h, reads a folder or the hub. An encoder
 * belongs with its device, to one thread at a time. */
#ifndef WEFT_EMBED_H
#define WEFT_EMBED_H

#include "weft/lm.h"

WEFT_BEGIN_DECLS

typedef enum weft_encoder_family {
    WEFT_ENCODER_BERT,
    WEFT_ENCODER_ROBERTA, /* and XLM-RoBERTa */
    WEFT_ENCODER_MPNET
} weft_encoder_family;

/* How the vectors of a text's tokens become one. */
typedef enum weft_pooling {
    WEFT_POOLING_MEAN,
    WEFT_POOLING_CLS, /* the first token's */
    WEFT_POOLING_MAX,
    WEFT_POOLING_MEAN_SQRT_LENGTH, /* the sum over the root of their number */
    WEFT_POOLING_WEIGHTED_MEAN,    /* weighted by their positions, from 1 */
    WEFT_POOLING_LAST_TOKEN
} weft_pooling;

typedef struct weft_encoder_config {
    weft_encoder_family family;
    int64_t vocabulary, layers, heads, mlp_width;
    int64_t width;                  /* also that of an embedding */
    int64_t positions, token_types; /* the rows of those two tables */
    int64_t first_position;         /* the row of a text's first token */
    weft_lm_activation activation;  /* one of the two GELUs */
    double norm_epsilon;
    int64_t context; /* a longer text loses its end */
    weft_pooling pooling;
    bool normalize; /* embeddings have length 1 */
    bool lowercase; /* the tokenizer must ignore letter case */
} weft_encoder_config;

/* The files of settings that a model may have, from 0 until NULL. Only the first is required. */
WEFT_API const char *weft_encoder_file_name(int index);

typedef struct weft_encoder_file {
    const char *name; /* one of those */
    const char *json;
    size_t size;
} weft_encoder_file;

/* Reads the files that the model has. One with no modules.json is pooled by the mean. */
WEFT_API weft_status weft_encoder_import_config(const weft_host *host,
                                                const weft_encoder_file *files, int count,
                                                weft_encoder_config *config);

typedef struct weft_encoder weft_encoder;

/* Makes an encoder from the files that hold its F32, F16 or BF16 weights. */
WEFT_API weft_status weft_encoder_import(weft_device *device, const weft_encoder_config *config,
                                         const weft_safetensors *const *weights, int file_count,
                                         weft_encoder **encoder);
WEFT_API void weft_encoder_destroy(weft_encoder *encoder);
WEFT_API const weft_encoder_config *weft_encoder_get_config(const weft_encoder *encoder);

typedef struct weft_embed_options {
    int64_t batch; /* the most texts at once; the default is 4096 tokens' worth */
    void (*on_progress)(int64_t done, int64_t total, void *user); /* in texts; optional */
    /* Optional. Gets the index of each text that is longer than the context. */
    void (*on_truncated)(size_t index, void *user);
    void *user;
} weft_embed_options;

/* Fills `embeddings`, which has text_count * width floats, with one row for each UTF-8 text. */
WEFT_API weft_status weft_encoder_embed(weft_encoder *encoder, const weft_tokenizer *tokenizer,
                                        const char *const *texts, size_t text_count,
                                        const weft_embed_options *options, float *embeddings,
                                        size_t embedding_count);

WEFT_END_DECLS

#endif

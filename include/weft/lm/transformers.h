/* Decoders from and to Hugging Face's Transformers, of the types that docs/models.md lists. */
#ifndef WEFT_LM_TRANSFORMERS_H
#define WEFT_LM_TRANSFORMERS_H

#include "weft/lm/decoder.h"

WEFT_BEGIN_DECLS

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

WEFT_END_DECLS

#endif

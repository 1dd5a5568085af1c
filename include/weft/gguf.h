/* GGUF, the files of llama.cpp, in memory. weft/io.h loads and stores them by path. An open file
 * never changes, so any number of threads may read it at once. */
#ifndef WEFT_GGUF_H
#define WEFT_GGUF_H

#include "weft/lm.h"

WEFT_BEGIN_DECLS

typedef struct weft_gguf weft_gguf;

/* Keeps `bytes`, which hold a file of version 2 or 3. One that is cut short, or whose sizes do not
 * agree with each other, is refused. */
WEFT_API weft_status weft_gguf_open(weft_bytes bytes, weft_gguf **file);
WEFT_API void weft_gguf_close(weft_gguf *file);

/* The tensors in the file's order, with types such as "F16" and "Q4_K" and with the outermost axis
 * first, and the metadata as text, in which a long list is cut short. It lasts until the file is
 * closed. */
WEFT_API const weft_safetensors_contents *weft_gguf_list(const weft_gguf *file);

/* Makes a decoder and its tokenizer from a file, or from all parts of a split one in their order.
 * The tokenizer is NULL if the file has none. `options` may be NULL. */
WEFT_API weft_status weft_lm_import_gguf(weft_device *device, const weft_host *host,
                                         const weft_gguf *const *files, int file_count,
                                         const weft_lm_import_options *options, weft_lm **lm,
                                         weft_tokenizer **tokenizer);

typedef struct weft_gguf_export_options {
    const char *quantize; /* as in weft_lm_import_options; by default each weight keeps its type */
    /* Adds the attached adapter to the weights as they are written; the decoder stays as it is.
     * With no `quantize`, those that it changes are F16 unless they were F32. */
    bool merge;
} weft_gguf_export_options;

/* Writes a file that llama.cpp loads, a few rows at a time. For a decoder or a tokenizer that
 * llama.cpp does not have it is WEFT_ERROR_UNSUPPORTED, and writes nothing. Merge or detach an
 * adapter first. `tokenizer` and `options` may be NULL. */
WEFT_API weft_status weft_lm_export_gguf(weft_lm *lm, const weft_tokenizer *tokenizer,
                                         const weft_host *host,
                                         const weft_gguf_export_options *options,
                                         weft_writer writer);

/* Add and attach, and write, a LoRA adapter as llama.cpp's --lora takes it. The first one's `name`
 * may be NULL. */
WEFT_API weft_status weft_lm_adapter_import_gguf(weft_lm *lm, const char *name,
                                                 const weft_gguf *file);
WEFT_API weft_status weft_lm_adapter_export_gguf(weft_lm *lm, const char *name, weft_writer writer);

WEFT_END_DECLS

#endif

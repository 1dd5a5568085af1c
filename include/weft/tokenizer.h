/* Tokenizers: UTF-8 text to token ids, and back. */
#ifndef WEFT_TOKENIZER_H
#define WEFT_TOKENIZER_H

#include <stdint.h>

#include "weft/host.h"

WEFT_BEGIN_DECLS

typedef struct weft_tokenizer weft_tokenizer;

typedef enum weft_tokenizer_kind {
    WEFT_TOKENIZER_CHARACTERS /* a token for each code point of the text, in Unicode's order */
} weft_tokenizer_kind;

typedef struct weft_tokenizer_options {
    weft_tokenizer_kind kind;
} weft_tokenizer_options;

/* Learns a vocabulary from `size` bytes of text. */
WEFT_API weft_status weft_tokenizer_train(const char *text, size_t size,
                                          const weft_tokenizer_options *options,
                                          weft_tokenizer **tokenizer);
WEFT_API void weft_tokenizer_destroy(weft_tokenizer *tokenizer);

/* Read and write Hugging Face's tokenizer.json. */
WEFT_API weft_status weft_tokenizer_read(const weft_host *host, const char *json, size_t size,
                                         weft_tokenizer **tokenizer);
WEFT_API weft_status weft_tokenizer_write(const weft_tokenizer *tokenizer, weft_writer writer);

/* The ids run from 0 to one less than this. */
WEFT_API int32_t weft_tokenizer_size(const weft_tokenizer *tokenizer);

typedef struct weft_tokens {
    int32_t *ids;
    size_t count;
} weft_tokens;

/* Adds the ids of a text to `tokens`, which starts zeroed. A character that the vocabulary cannot
 * spell is an error that names it. */
WEFT_API weft_status weft_tokenizer_encode(const weft_tokenizer *tokenizer, const char *text,
                                           size_t size, weft_tokens *tokens);
WEFT_API void weft_tokens_free(weft_tokens *tokens);

/* The `size` bytes that an id stands for; NULL if there is no such id. */
WEFT_API const char *weft_tokenizer_spell(const weft_tokenizer *tokenizer, int32_t id,
                                          size_t *size);

WEFT_END_DECLS

#endif

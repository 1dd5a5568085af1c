/* A context: sequences of tokens that share a decoder's paged KV cache and are decoded as a batch.
 *
 * Give a sequence its tokens, start it, and call weft_lm_context_step while any sequence is live.
 * Its new tokens come to its `on_token`, and are appended to it. Tokens that the cache already
 * holds after the same beginning, and under the same adapter, are not read again. That includes
 * those of a sequence that is gone, until their pages are needed.
 *
 * A context and its sequences belong with their decoder, to one thread at a time. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include "weft/lm.h"

WEFT_BEGIN_DECLS

typedef struct weft_lm_context weft_lm_context;
typedef struct weft_lm_sequence weft_lm_sequence;

/* ---- Contexts ---- */

typedef struct weft_lm_context_options {
    /* The tokens that the cache holds, of all sequences together. By default it grows by need.
     * When it is short, the sequences that started last wait, and may have to be read again. */
    int64_t capacity;
    int64_t batch; /* the most sequences in one run, up to 256; the default is 32 */
    /* The most tokens of prompts that a step reads. The default suits the device. */
    int64_t chunk;
    weft_precision precision; /* as in generation */
    weft_lm_cache_type cache_type;
    /* Optional. Sees each program before it runs, with its inputs set, and may profile it. */
    void (*on_run)(weft_program *program, void *user);
    void *user;
} weft_lm_context_options;

/* The decoder and the tokenizer must outlive it. With no tokenizer, tokens have no text. */
WEFT_API weft_status weft_lm_context_create(weft_lm *lm, const weft_tokenizer *tokenizer,
                                            const weft_lm_context_options *options,
                                            weft_lm_context **context);

/* Also destroys its sequences. */
WEFT_API void weft_lm_context_destroy(weft_lm_context *context);

/* Reads a chunk of the live sequences' prompts, and draws for all whose prompts are read. It waits
 * for the device once for each batch, in which a sequence gets up to its `burst` of tokens. If it
 * fails, every sequence still has its tokens, and the step can be tried again. */
WEFT_API weft_status weft_lm_context_step(weft_lm_context *context);

typedef struct weft_lm_context_info {
    int64_t sequences, live;
    int64_t capacity; /* in tokens, at present */
    int64_t used;     /* of those, by the pages that sequences hold */
    uint64_t cache_bytes;
    /* Since it was created: the tokens of prompts that were read, those that were found in the
     * cache instead, and the tokens that were drawn. */
    int64_t read, reused, drawn;
} weft_lm_context_info;

/* It stays up to date for as long as the context lives. */
WEFT_API const weft_lm_context_info *weft_lm_context_describe(const weft_lm_context *context);

/* ---- Sequences ---- */

typedef struct weft_lm_sequence_options {
    /* The name of one of the decoder's adapters, or "" for none. The default is the attached one.
     * It cannot be removed or merged while the sequence lives. */
    const char *adapter;
} weft_lm_sequence_options;

/* An empty sequence. */
WEFT_API weft_status weft_lm_sequence_create(weft_lm_context *context,
                                             const weft_lm_sequence_options *options,
                                             weft_lm_sequence **sequence);
WEFT_API void weft_lm_sequence_destroy(weft_lm_sequence *sequence);

/* A sequence with the same tokens and adapter, which is not live. The two share their pages until
 * one of them writes to one. */
WEFT_API weft_status weft_lm_sequence_fork(const weft_lm_sequence *sequence,
                                           weft_lm_sequence **fork);

/* Adds tokens to one that is not live. More than the model's context or the cache's capacity in
 * all is WEFT_ERROR_LIMIT, and changes nothing. */
WEFT_API weft_status weft_lm_sequence_append(weft_lm_sequence *sequence, const int32_t *ids,
                                             size_t count);

/* Stops it, and keeps its first `length` tokens, or all if they are fewer. */
WEFT_API void weft_lm_sequence_truncate(weft_lm_sequence *sequence, size_t length);

/* Appends the options' prompt, if they have one, and makes the sequence live. The options are
 * copied, with their stop strings. They mean what they do in weft_lm_generate, but `precision` and
 * `cache_type` are the context's, `beams` is refused, and with no `slide` a full context ends the
 * text. `on_token` may be NULL. It may call weft_lm_sequence_allow and the _describe functions, and
 * nothing else of this context. */
WEFT_API weft_status weft_lm_sequence_start(weft_lm_sequence *sequence,
                                            const weft_generate_options *options);

/* Steps its context until it is not live. An end that leaves its text unfinished is an error: a
 * full cache or context, logits that are not finite, or JSON that is not whole. */
WEFT_API weft_status weft_lm_sequence_finish(weft_lm_sequence *sequence);

/* Limits the next draw to some tokens: id `i` is allowed if `mask[i / 32]` has bit `i % 32`. The
 * ids past its `count` words are not. The mask is copied, and must allow a token. A sequence with a
 * mask gets one token a step, so set the next one in `on_token`. NULL allows all again. A
 * sequence that follows a schema sets its own, and takes no other. */
WEFT_API weft_status weft_lm_sequence_allow(weft_lm_sequence *sequence, const uint32_t *mask,
                                            size_t count);

/* Reads what is unread of one that is not live, and gives the next token's logits. `count` is the
 * room in `logits`, which must be the model's vocabulary. */
WEFT_API weft_status weft_lm_sequence_logits(weft_lm_sequence *sequence, float *logits,
                                             size_t count);

typedef enum weft_lm_sequence_state {
    WEFT_LM_IDLE, /* it was never started, or has been changed since it ended */
    WEFT_LM_LIVE,
    WEFT_LM_ENDED_BY_TOKEN,   /* an end token, which is its last */
    WEFT_LM_ENDED_BY_STOP,    /* a stop string */
    WEFT_LM_ENDED_BY_COUNT,   /* it has drawn its `tokens` */
    WEFT_LM_ENDED_BY_CALLER,  /* `on_token` returned false */
    WEFT_LM_ENDED_FULL,       /* it fills the model's context, or the whole cache */
    WEFT_LM_ENDED_NOT_FINITE, /* the model's logits were not finite; this brings no token */
    WEFT_LM_ENDED_BY_SCHEMA,  /* its JSON is whole */
    WEFT_LM_ENDED_STUCK       /* its JSON cannot go on; weft_last_error tells why after that step */
} weft_lm_sequence_state;

typedef struct weft_lm_sequence_info {
    weft_lm_sequence_state state; /* in `on_token`, it already tells if that token is the last */
    const int32_t *tokens;        /* valid until the next call that changes the context */
    size_t length;
    int64_t read, reused, drawn; /* as a context's, since it was last started */
} weft_lm_sequence_info;

/* It stays up to date for as long as the sequence lives. */
WEFT_API const weft_lm_sequence_info *weft_lm_sequence_describe(const weft_lm_sequence *sequence);

WEFT_END_DECLS

#endif

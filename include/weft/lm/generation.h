/* Generating text from a decoder. weft/context.h does so for many texts at once. */
#ifndef WEFT_LM_GENERATION_H
#define WEFT_LM_GENERATION_H

#include "weft/lm/decoder.h"
#include "weft/schema.h"

WEFT_BEGIN_DECLS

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

#endif

/* The tokenizer in a GGUF file. It is read by way of a tokenizer.json, and written from one, so
 * that a run or an export of such a model has that file too. */
#ifndef WF_LM_GGUF_VOCABULARY_H
#define WF_LM_GGUF_VOCABULARY_H

#include "formats/gguf.h"

#define WF_VOCABULARY_KEY(name) "tokenizer.ggml." name
#define WF_TEMPLATE_KEY "tokenizer.chat_template"
#define WF_TOOL_TEMPLATE_KEY "tokenizer.chat_template.tool_use"
#define WF_SPACE_MARK "\xe2\x96\x81" /* SentencePiece's U+2581 */

/* These are the format's numbers. */
typedef enum wf_token_type {
    WF_TOKEN_NORMAL = 1,
    WF_TOKEN_UNKNOWN,
    WF_TOKEN_CONTROL,
    WF_TOKEN_USER_DEFINED,
    WF_TOKEN_UNUSED,
    WF_TOKEN_BYTE
} wf_token_type;

enum {
    WF_MOST_SPLITS = 5
};

/* A file of byte-level BPE only names how a text is split into words. */
typedef struct wf_pre_tokenizer {
    const char *names; /* with spaces between them; an export takes the first */
    const char *patterns[WF_MOST_SPLITS];
    bool
        ignores_merges; /* a word that is a token needs none; these start a text with a token too */
    bool composes;      /* the text is put into NFC first */
} wf_pre_tokenizer;

/* A token that Transformers has a name for. */
typedef struct wf_token_role {
    const char *name, *key;
    int32_t usual; /* in SentencePiece */
} wf_token_role;

/* A default of generation_config.json. */
typedef struct wf_sampling_key {
    const char *name, *key;
    size_t offset; /* in wf_generation_defaults */
} wf_sampling_key;

/* Each goes from 0 until NULL. */
const wf_pre_tokenizer *wf_pre_tokenizer_at(int index);
const wf_token_role *wf_token_role_at(int index);
const wf_sampling_key *wf_sampling_key_at(int index);

/* In read_vocabulary.c. The tokenizer is NULL if the file has none. After a failure the caller
 * destroys it. */
weft_status wf_gguf_read_tokenizer(const weft_host *host, const weft_gguf *file,
                                   weft_tokenizer **tokenizer, weft_lm_end_tokens *ends);

/* In write_vocabulary.c. The tokenizer may be NULL. */
weft_status wf_gguf_write_tokenizer(const weft_host *host, const weft_lm *lm,
                                    const weft_tokenizer *tokenizer, weft_gguf *file);

#endif

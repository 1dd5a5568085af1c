/* Tokenizers: UTF-8 text to token ids, and back. A tokenizer never changes once it is made and
 * configured, so threads may share one. A learner, a detokenizer or a list of tokens is for one
 * thread at a time. */
#ifndef WEFT_TOKENIZER_H
#define WEFT_TOKENIZER_H

#include <stdbool.h>
#include <stdint.h>

#include "weft/host.h"

WEFT_BEGIN_DECLS

typedef struct weft_tokenizer weft_tokenizer;

enum {
    WEFT_NO_TOKEN = -1
};

/* ---- Learning a vocabulary ---- */

typedef enum weft_tokenizer_kind {
    WEFT_TOKENIZER_CHARACTERS, /* a token for each code point of the text, in Unicode's order */
    WEFT_TOKENIZER_BPE         /* byte-level BPE, as GPT-2's; it can spell any text */
} weft_tokenizer_kind;

typedef struct weft_tokenizer_options {
    weft_tokenizer_kind kind;
    /* For BPE: the most tokens, with the 256 bytes and the special ones; the default is 4096. There
     * are fewer if the text runs out of pairs that occur twice. */
    int32_t vocabulary;
    const weft_host *host; /* for BPE, which needs its regular expressions */
} weft_tokenizer_options;

/* Learns a vocabulary from `size` bytes of text. */
WEFT_API weft_status weft_tokenizer_train(const char *text, size_t size,
                                          const weft_tokenizer_options *options,
                                          weft_tokenizer **tokenizer);
WEFT_API void weft_tokenizer_destroy(weft_tokenizer *tokenizer);

typedef struct weft_tokenizer_learner weft_tokenizer_learner;

/* Starts to learn from many texts. A learner keeps only their distinct words. */
WEFT_API weft_status weft_tokenizer_learner_create(const weft_tokenizer_options *options,
                                                   weft_tokenizer_learner **learner);
WEFT_API void weft_tokenizer_learner_destroy(weft_tokenizer_learner *learner);

/* Counts a UTF-8 text. No word goes on from one text into the next. */
WEFT_API weft_status weft_tokenizer_learner_add(weft_tokenizer_learner *learner, const char *text,
                                                size_t size);

/* Asks for a special token, of two characters or more. These get the last ids, in order. */
WEFT_API weft_status weft_tokenizer_learner_reserve(weft_tokenizer_learner *learner,
                                                    const char *spelling);

/* Makes a tokenizer of all that was added. The same texts always give the same one. */
WEFT_API weft_status weft_tokenizer_learner_finish(const weft_tokenizer_learner *learner,
                                                   weft_tokenizer **tokenizer);

/* ---- Files ---- */

/* Read and write Hugging Face's tokenizer.json, of BPE, WordPiece or Unigram. One with a part that
 * Weft lacks is WEFT_ERROR_UNSUPPORTED. One that was read is written as it was. The host's `user`
 * must outlive the tokenizer. */
WEFT_API weft_status weft_tokenizer_read(const weft_host *host, const char *json, size_t size,
                                         weft_tokenizer **tokenizer);
WEFT_API weft_status weft_tokenizer_write(const weft_tokenizer *tokenizer, weft_writer writer);

/* Takes the chat template and the named tokens, such as "eos_token", from Transformers'
 * tokenizer_config.json or special_tokens_map.json. They replace those of an earlier call. */
WEFT_API weft_status weft_tokenizer_configure(weft_tokenizer *tokenizer, const weft_host *host,
                                              const char *json, size_t size);

/* Takes the chat template from the text of a chat_template.jinja. A mistake in a template is
 * reported when a conversation is encoded, so that the tokenizer still serves for plain text. */
WEFT_API weft_status weft_tokenizer_set_chat_template(weft_tokenizer *tokenizer,
                                                      const weft_host *host, const char *source,
                                                      size_t size);

/* Makes each conversation fail with WEFT_ERROR_IO and this message, where a file that conversations
 * depend on could not be had. Plain text is still encoded. Setting a chat template undoes it. */
WEFT_API weft_status weft_tokenizer_refuse_chats(weft_tokenizer *tokenizer, const char *message);

/* Fails in that way if conversations are refused. Such a model is not saved either, since its
 * folder would pass for that of one with no template. */
WEFT_API weft_status weft_tokenizer_check_chats(const weft_tokenizer *tokenizer);

/* Writes a tokenizer_config.json with the named tokens and the model's own chat template. Ask for
 * the built-in template if the model has none and has been trained on conversations. */
WEFT_API weft_status weft_tokenizer_write_config(const weft_tokenizer *tokenizer,
                                                 bool with_builtin_template, weft_writer writer);

/* ---- The vocabulary ---- */

/* The ids run from 0 to one less than this. */
WEFT_API int32_t weft_tokenizer_size(const weft_tokenizer *tokenizer);

/* The `size` bytes that an id stands for within a text; NULL if there is no such id. They may be
 * part of a character; a weft_detokenizer gives whole ones. */
WEFT_API const char *weft_tokenizer_spell(const weft_tokenizer *tokenizer, int32_t id,
                                          size_t *size);

/* Special tokens, such as "<|endoftext|>", mark the structure around texts. The first function
 * gives the id of one, or WEFT_NO_TOKEN. */
WEFT_API int32_t weft_tokenizer_special(const weft_tokenizer *tokenizer, const char *spelling);
WEFT_API bool weft_tokenizer_is_special(const weft_tokenizer *tokenizer, int32_t id);

/* The spelling of the token with a name such as "bos_token", "eos_token" or "pad_token"; NULL if
 * the tokenizer's configuration has no such name. */
WEFT_API const char *weft_tokenizer_named_token(const weft_tokenizer *tokenizer, const char *name);

/* The token that the file puts before each sequence, as Llama 3's does, or WEFT_NO_TOKEN. Encoding
 * a text does not add it. */
WEFT_API int32_t weft_tokenizer_start_token(const weft_tokenizer *tokenizer);

/* The token that the file puts after each sequence, as BERT's does, or WEFT_NO_TOKEN. */
WEFT_API int32_t weft_tokenizer_final_token(const weft_tokenizer *tokenizer);

/* The token that ends each document of training data: "<|endoftext|>", "<|end_of_text|>" or "</s>",
 * or else the one named "eos_token", or else WEFT_NO_TOKEN. */
WEFT_API int32_t weft_tokenizer_end_token(const weft_tokenizer *tokenizer);

/* ---- Encoding ---- */

typedef struct weft_tokens {
    int32_t *ids;
    size_t count;
    size_t capacity; /* of `ids`; the library keeps it */
} weft_tokens;

/* Adds the ids of a text to `tokens`, which starts zeroed; a failure adds none. The spelling of a
 * special token stays text. A character that the vocabulary cannot spell gives its token for
 * unknown text; with no such token it is an error that names the character. */
WEFT_API weft_status weft_tokenizer_encode(const weft_tokenizer *tokenizer, const char *text,
                                           size_t size, weft_tokens *tokens);

/* The same, between the start token and the final token, as an encoder such as BERT takes it. */
WEFT_API weft_status weft_tokenizer_encode_sequence(const weft_tokenizer *tokenizer,
                                                    const char *text, size_t size,
                                                    weft_tokens *tokens);

/* The same as weft_tokenizer_encode for a text that goes on from the one before, so that it gets no
 * space before it, as a text's start does with SentencePiece's tokenizers. */
WEFT_API weft_status weft_tokenizer_encode_more(const weft_tokenizer *tokenizer, const char *text,
                                                size_t size, weft_tokens *tokens);

/* The same, but the spelling of a special token gives that token, as Hugging Face's does by
 * default. It is for text that the program wrote, never for a user's. */
WEFT_API weft_status weft_tokenizer_encode_markup(const weft_tokenizer *tokenizer, const char *text,
                                                  size_t size, weft_tokens *tokens);

/* Adds one id at the end. */
WEFT_API weft_status weft_tokens_append(weft_tokens *tokens, int32_t id);

/* Frees the ids, and leaves the list empty and ready. */
WEFT_API void weft_tokens_free(weft_tokens *tokens);

/* ---- Conversations ---- */

/* The Jinja that renders conversations: the model's own, or else that of the built-in form below
 * which the tokenizer has the tokens for, or else NULL. */
WEFT_API const char *weft_tokenizer_chat_template(const weft_tokenizer *tokenizer);
WEFT_API bool weft_tokenizer_has_own_template(const weft_tokenizer *tokenizer);

/* The special token with which that template closes a reply, or WEFT_NO_TOKEN. */
WEFT_API int32_t weft_tokenizer_reply_end(const weft_tokenizer *tokenizer);

typedef enum weft_chat_role {
    WEFT_CHAT_USER,
    WEFT_CHAT_ASSISTANT,
    WEFT_CHAT_SYSTEM
} weft_chat_role;

typedef struct weft_chat_message {
    weft_chat_role role;
    const char *text;
    size_t size;
} weft_chat_message;

/* What a chat template is given. No text in it can spell a special token; only the template can. */
typedef struct weft_chat {
    const weft_chat_message *messages;
    size_t message_count;
    /* Optional: a JSON object of the template's other variables, such as "tools" and
     * "enable_thinking". Its "messages", which may have any role and tool calls, come first. */
    const char *variables;
    /* For a template that prints the date, as the host's `local_time` gives it. The default is the
     * present, but for a training example it is 1 January 2025. */
    double time;
} weft_chat;

/* Writes the template's text, as Transformers' apply_chat_template gives it. With
 * `add_generation_prompt` it ends with the opening of the assistant's reply. */
WEFT_API weft_status weft_chat_render(const weft_tokenizer *tokenizer, const weft_host *host,
                                      const weft_chat *chat, bool add_generation_prompt,
                                      weft_writer writer);

/* Adds the ids that a model's reply goes on from; weft_tokenizer_reply_end gives the token to stop
 * at. If they would be more than `most_tokens`, the oldest whole turns are left out, and `dropped`
 * receives how many messages those have. The system's first message and the last turn always stay.
 * With 0 there is no limit, and `dropped` is optional. */
WEFT_API weft_status weft_chat_encode_prompt(const weft_tokenizer *tokenizer, const weft_host *host,
                                             const weft_chat *chat, size_t most_tokens,
                                             weft_tokens *tokens, size_t *dropped);

/* Adds a conversation as training data has it: the template's ids, and the token that ends
 * documents. For each reply it adds three places within `tokens` to `reply_bounds`: the start of
 * the conversation, that of the reply, and the end of the token that closes it. */
WEFT_API weft_status weft_chat_encode_example(const weft_tokenizer *tokenizer,
                                              const weft_host *host, const weft_chat *chat,
                                              weft_tokens *tokens, weft_tokens *reply_bounds);

/* ---- The built-in forms of conversations ----
 * These three never run a model's own template, so a published chat model needs those above. */

/* Adds a message to `tokens`, in the first of these forms that the tokenizer has the tokens for:
 *
 *     <|user|>TEXT<|end|>                    with <|assistant|> and <|system|>
 *     <|im_start|>user\nTEXT<|im_end|>\n     ChatML
 *     <|start_header_id|>user<|end_header_id|>\n\nTEXT<|eot_id|>      Llama 3
 *     User:\nTEXT<|endoftext|>               for GPT-2 and others with no tokens for roles
 *
 * With none it is WEFT_ERROR_UNSUPPORTED. No text can open or close a message, so the ids alone
 * tell which tokens are replies. */
WEFT_API weft_status weft_tokenizer_encode_message(const weft_tokenizer *tokenizer,
                                                   const weft_chat_message *message,
                                                   weft_tokens *tokens);

/* Adds a whole conversation as training data has it: the start token, if there is one, the messages
 * and the end token. */
WEFT_API weft_status weft_tokenizer_encode_conversation(const weft_tokenizer *tokenizer,
                                                        const weft_chat_message *messages,
                                                        size_t count, weft_tokens *tokens);

/* Adds the opening of the assistant's message, for a model to go on from. `end` receives the token
 * that closes it. */
WEFT_API weft_status weft_tokenizer_open_reply(const weft_tokenizer *tokenizer, weft_tokens *tokens,
                                               int32_t *end);

/* ---- Decoding ---- */

typedef struct weft_detokenizer weft_detokenizer;

/* Turns a stream of ids into well-formed UTF-8. Destroy it before its tokenizer. */
WEFT_API weft_status weft_detokenizer_create(const weft_tokenizer *tokenizer,
                                             weft_detokenizer **detokenizer);
WEFT_API void weft_detokenizer_destroy(weft_detokenizer *detokenizer);

/* Says that the ids go on from a text, so that the first one keeps the space which a SentencePiece
 * or WordPiece decoder drops from a text's start. */
WEFT_API void weft_detokenizer_continue(weft_detokenizer *detokenizer);

/* The `size` bytes of the characters that `id` completes, which last until the next call. The start
 * of a character is held back for its rest, and bytes that can be no character become U+FFFD.
 * WEFT_NO_TOKEN ends the text and gives up what is held; any other unknown id gives nothing. */
WEFT_API const char *weft_detokenizer_next(weft_detokenizer *detokenizer, int32_t id, size_t *size);

WEFT_END_DECLS

#endif

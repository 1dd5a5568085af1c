/* A conversation as the variables of a chat template, and the texts that come of it. */
#ifndef WF_TOKENIZER_CHAT_CONVERSATION_H
#define WF_TOKENIZER_CHAT_CONVERSATION_H

#include "tokenizer/encode.h"
#include "tokenizer/template/template.h"

typedef struct wf_conversation {
    const weft_tokenizer *tokenizer;
    const wf_chat_template *template;
    size_t size;         /* of its data, which the limits of a rendering follow */
    wf_rendering values; /* that the rest live in; its time is that of each text */
    wf_value variables;  /* a dict */
    wf_value *messages;
    size_t count;
} wf_conversation;

/* Close it after a failure too. */
weft_status wf_conversation_open(const weft_tokenizer *tokenizer, const weft_host *host,
                                 const weft_chat *chat, wf_conversation *conversation);
void wf_conversation_close(wf_conversation *conversation);

bool wf_has_role(wf_conversation *conversation, size_t index, const char *role);

/* The template's text for some of the messages. Each byte has its origin. */
typedef struct wf_rendered {
    wf_rendering run;
    wf_string text;
} wf_rendered;

/* Free the text after a failure too. */
weft_status wf_conversation_render(const wf_conversation *conversation, wf_values messages,
                                   bool add_generation_prompt, wf_rendered *rendered);
void wf_rendered_free(wf_rendered *rendered);

/* Adds the ids of the text from `start` to `end`. `landmarks` is optional. */
weft_status wf_rendered_encode(const weft_tokenizer *tokenizer, const wf_rendered *rendered,
                               size_t start, size_t end, weft_tokens *tokens,
                               wf_landmarks *landmarks);

/* The first special token that the tokenizer's template puts after a reply. It is left as it is if
 * there is none. */
weft_status wf_find_reply_end(const weft_tokenizer *tokenizer, const weft_host *host, int32_t *end);

#endif

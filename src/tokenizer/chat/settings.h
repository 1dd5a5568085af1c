/* What a tokenizer knows of conversations: its templates, and the special tokens that they name. */
#ifndef WF_TOKENIZER_CHAT_SETTINGS_H
#define WF_TOKENIZER_CHAT_SETTINGS_H

#include "base/arena.h"
#include "weft/tokenizer.h"

/* The date in training data, 1 January 2025, so that the same files always give the same tokens. */
#define WF_EXAMPLE_TIME 1735689600.0

/* Jinja for the text of `message` and its tool calls, in the form that Hermes and Qwen use. */
#define WF_MESSAGE_WITH_CALLS                                                                      \
    "{{- message.content or '' }}\n"                                                               \
    "{%- for call in message.tool_calls or [] %}\n"                                                \
    "    {%- set called = call.function or call %}\n"                                              \
    "    {{- '\\n' if message.content or not loop.first }}\n"                                      \
    "    {{- '<tool_call>\\n{\"name\": ' + called.name | tojson + ', \"arguments\": ' }}\n"        \
    "    {{- called.arguments if called.arguments is string\n"                                     \
    "        else called.arguments | default({}) | tojson }}\n"                                    \
    "    {{- '}\\n</tool_call>' }}\n"                                                              \
    "{%- endfor %}\n"

typedef struct wf_named_token {
    const char *name, *spelling; /* such as "eos_token" and "</s>" */
} wf_named_token;

typedef struct wf_chat_template {
    const char *source; /* NULL if there is none */
    const struct wf_syntax *parsed;
    weft_status status; /* of parsing it */
    const char *fault;  /* the message of that */
} wf_chat_template;

typedef struct wf_chat_settings {
    WF_LIST(wf_named_token) named;
    wf_chat_template usual, for_tools;
    const char *refusal; /* why no conversation is encoded, or NULL */
    bool own;            /* `usual` is the model's, and not that of a built-in form */
    int32_t reply_end;   /* or WEFT_NO_TOKEN */
} wf_chat_settings;

/* Brings the rest up to date with the tokens and the model's own template. */
weft_status wf_chat_settle(weft_tokenizer *tokenizer, const weft_host *host);

/* The first built-in form that the tokenizer has the tokens for, as Jinja in its arena; or NULL. */
const char *wf_builtin_template(weft_tokenizer *tokenizer, int32_t *reply_end);

#endif

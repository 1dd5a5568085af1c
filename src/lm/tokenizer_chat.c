/* Conversations as tokens. A message is an opening token, a heading, its text and a closing token.
 */
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "weft/tokenizer.h"

enum {
    ROLES = WEFT_CHAT_SYSTEM + 1
};

typedef struct chat_form {
    const char *opening[ROLES]; /* special tokens */
    const char *heading[ROLES]; /* text */
    const char *closing;        /* a special token */
    const char *gap;            /* text after it */
} chat_form;

static const chat_form forms[] = {
    {{"<|user|>", "<|assistant|>", "<|system|>"}, {"", "", ""}, "<|end|>", ""},
    {{"<|im_start|>", "<|im_start|>", "<|im_start|>"},
     {"user\n", "assistant\n", "system\n"},
     "<|im_end|>",
     "\n"}};

static bool has_tokens(const weft_tokenizer *tokenizer, const chat_form *form) {
    for (int role = 0; role < ROLES; role++)
        if (weft_tokenizer_special(tokenizer, form->opening[role]) == WEFT_NO_TOKEN)
            return false;
    return weft_tokenizer_special(tokenizer, form->closing) != WEFT_NO_TOKEN;
}

static weft_status find_form(const weft_tokenizer *tokenizer, const chat_form **form) {
    for (*form = forms; *form < forms + WF_COUNT(forms); ++*form)
        if (has_tokens(tokenizer, *form))
            return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "the tokenizer has no tokens for conversations, such as <|user|> or "
                   "<|im_start|>");
}

/* The heading and the text are encoded as one, since a token may span both. */
static weft_status open_message(const weft_tokenizer *tokenizer, const chat_form *form,
                                const weft_chat_message *message, weft_tokens *tokens) {
    int32_t opening = weft_tokenizer_special(tokenizer, form->opening[message->role]);
    WF_TRY(weft_tokens_append(tokens, opening));
    wf_text body = {0};
    wf_text_printf(&body, "%s", form->heading[message->role]);
    wf_text_append(&body, message->text, message->size);
    weft_status status = body.failed
                             ? wf_fail_memory()
                             : weft_tokenizer_encode(tokenizer, body.data, body.length, tokens);
    wf_text_free(&body);
    return status;
}

static weft_status close_message(const weft_tokenizer *tokenizer, const chat_form *form,
                                 weft_tokens *tokens) {
    WF_TRY(weft_tokens_append(tokens, weft_tokenizer_special(tokenizer, form->closing)));
    return weft_tokenizer_encode(tokenizer, form->gap, strlen(form->gap), tokens);
}

weft_status weft_tokenizer_encode_message(const weft_tokenizer *tokenizer,
                                          const weft_chat_message *message, weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(message);
    WF_REQUIRE(message->text);
    WF_REQUIRE(tokens);
    if ((unsigned)message->role >= ROLES)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no role %d", message->role);
    const chat_form *form;
    WF_TRY(find_form(tokenizer, &form));
    size_t before = tokens->count;
    weft_status status = open_message(tokenizer, form, message, tokens);
    if (status == WEFT_OK)
        status = close_message(tokenizer, form, tokens);
    if (status != WEFT_OK)
        tokens->count = before;
    return status;
}

weft_status weft_tokenizer_open_reply(const weft_tokenizer *tokenizer, weft_tokens *tokens,
                                      int32_t *end) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(tokens);
    WF_REQUIRE(end);
    const chat_form *form;
    WF_TRY(find_form(tokenizer, &form));
    *end = weft_tokenizer_special(tokenizer, form->closing);
    size_t before = tokens->count;
    weft_status status =
        open_message(tokenizer, form, &(weft_chat_message){WEFT_CHAT_ASSISTANT, ""}, tokens);
    if (status != WEFT_OK)
        tokens->count = before;
    return status;
}

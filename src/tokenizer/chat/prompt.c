/* A conversation as a prompt, without its oldest turns if it is too long. */
#include "tokenizer/chat/conversation.h"

typedef struct fitting {
    wf_conversation conversation;
    size_t kept_first; /* the system's messages at the start */
    wf_value *chosen;  /* room for all of the messages */
    weft_tokens *tokens;
    size_t before; /* their count when the call began */
} fitting;

/* Replaces the prompt with that of the first messages and all those from `start` on. */
static weft_status encode_from(fitting *self, size_t start) {
    const wf_conversation *conversation = &self->conversation;
    size_t count = 0;
    for (size_t i = 0; i < conversation->count; i++)
        if (i < self->kept_first || i >= start)
            self->chosen[count++] = conversation->messages[i];
    self->tokens->count = self->before;
    wf_rendered rendered;
    weft_status status =
        wf_conversation_render(conversation, (wf_values){self->chosen, count}, true, &rendered);
    if (status == WEFT_OK)
        status = wf_rendered_encode(conversation->tokenizer, &rendered, 0, rendered.text.size,
                                    self->tokens, NULL);
    wf_rendered_free(&rendered);
    return status;
}

/* A turn starts with a message of the user. The first one that lets the rest fit is found by
 * halving. */
static weft_status fit(fitting *self, size_t most_tokens, size_t *dropped) {
    wf_conversation *conversation = &self->conversation;
    self->chosen = wf_room(&conversation->values, conversation->count, sizeof *self->chosen);
    size_t *turns = wf_room(&conversation->values, conversation->count + 1, sizeof *turns);
    WF_TRY(conversation->values.status);
    WF_TRY(encode_from(self, 0));
    if (most_tokens == 0 || self->tokens->count - self->before <= most_tokens)
        return WEFT_OK;
    while (self->kept_first < conversation->count &&
           (wf_has_role(conversation, self->kept_first, "system") ||
            wf_has_role(conversation, self->kept_first, "developer")))
        self->kept_first++;
    size_t least = 0, last = 0;
    turns[0] = self->kept_first;
    for (size_t i = self->kept_first + 1; i < conversation->count; i++)
        if (wf_has_role(conversation, i, "user"))
            turns[++last] = i;
    while (least < last) {
        size_t middle = (least + last) / 2;
        WF_TRY(encode_from(self, turns[middle]));
        if (self->tokens->count - self->before <= most_tokens)
            last = middle;
        else
            least = middle + 1;
    }
    *dropped = turns[least] - self->kept_first;
    return encode_from(self, turns[least]);
}

weft_status weft_chat_encode_prompt(const weft_tokenizer *tokenizer, const weft_host *host,
                                    const weft_chat *chat, size_t most_tokens, weft_tokens *tokens,
                                    size_t *dropped) {
    WF_REQUIRE(tokens);
    if (most_tokens > 0)
        WF_REQUIRE(dropped);
    size_t count = 0;
    fitting self = {.tokens = tokens, .before = tokens->count};
    weft_status status = wf_conversation_open(tokenizer, host, chat, &self.conversation);
    if (status == WEFT_OK)
        status = fit(&self, most_tokens, &count);
    wf_conversation_close(&self.conversation);
    if (status != WEFT_OK)
        tokens->count = self.before;
    if (dropped)
        *dropped = count;
    return status;
}

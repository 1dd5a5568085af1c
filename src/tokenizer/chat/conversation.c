#include "tokenizer/chat/conversation.h"

#include <string.h>

#include "base/size.h"

enum {
    SIZE_OF_A_MESSAGE = 64 /* what each counts for, beside its text */
};

static wf_value text_value(const char *text) {
    return wf_string_value(wf_literal(text));
}

static void set(wf_rendering *run, wf_value dict, const char *name, wf_value value) {
    wf_dict_set(run, dict, text_value(name), value);
}

/* ---- The variables ---- */

/* Templates spell special tokens from roles, as in '<|' + role + '|>'. So the usual roles count as
 * the template's own text. */
static void trust_role(wf_rendering *run, wf_value message) {
    static const char *const roles[] = {"system", "user",    "assistant", "tool",       "developer",
                                        "model",  "ipython", "function",  "observation"};
    wf_value role = wf_dict_get(run, message, "role");
    for (size_t i = 0; role.kind == WF_VALUE_STRING && i < WF_COUNT(roles); i++)
        if (wf_string_is(role.string, roles[i]))
            set(run, message, "role", text_value(roles[i]));
}

static weft_status take_message(wf_rendering *run, const weft_chat_message *given, wf_origin origin,
                                wf_value *message) {
    static const char *const roles[] = {"user", "assistant", "system"};
    if ((unsigned)given->role >= WF_COUNT(roles))
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no role %d", given->role);
    WF_REQUIRE(given->text);
    WF_TRY(wf_check_utf8(given->text, given->size));
    *message = wf_new_dict(run, WF_VALUE_DICT);
    set(run, *message, "role", text_value(roles[given->role]));
    set(run, *message, "content",
        wf_string_value((wf_string){given->text, given->size, .origin = origin}));
    return run->status;
}

static weft_status take_messages(wf_conversation *self, const weft_chat *chat,
                                 const wf_json *listed) {
    wf_rendering *run = &self->values;
    if (listed && listed->kind != WEFT_JSON_ARRAY)
        return wf_fail(WEFT_ERROR_ARGUMENT, "\"messages\" is not a list");
    size_t first = listed ? listed->size : 0;
    self->count = first + chat->message_count;
    if (self->count > WF_MOST_MESSAGES)
        return wf_fail(WEFT_ERROR_LIMIT, "the conversation passes the limit of %d messages",
                       WF_MOST_MESSAGES);
    self->messages = wf_room(run, self->count, sizeof *self->messages);
    for (size_t i = 0; i < first && run->status == WEFT_OK; i++) {
        if (listed->items[i].kind != WEFT_JSON_OBJECT)
            return wf_fail(WEFT_ERROR_ARGUMENT, "message %zu is not an object", i + 1);
        self->messages[i] =
            wf_value_from_json(run, &listed->items[i], (wf_origin)(WF_FROM_MESSAGE + i));
        trust_role(run, self->messages[i]);
    }
    for (size_t i = 0; i < chat->message_count && run->status == WEFT_OK; i++)
        WF_TRY(take_message(run, &chat->messages[i], (wf_origin)(WF_FROM_MESSAGE + first + i),
                            &self->messages[first + i]));
    return run->status;
}

/* Transformers gives every template these, and then the caller's. */
static void take_variables(wf_conversation *self, const wf_json *given) {
    wf_rendering *run = &self->values;
    const wf_chat_settings *settings = &self->tokenizer->chat;
    self->variables = wf_new_dict(run, WF_VALUE_DICT);
    set(run, self->variables, "tools", WF_NONE);
    set(run, self->variables, "documents", WF_NONE);
    for (int i = 0; i < settings->named.count; i++)
        set(run, self->variables, settings->named.items[i].name,
            text_value(settings->named.items[i].spelling));
    for (size_t i = 0; given && i < given->size; i++)
        if (strcmp(given->items[i].key, "messages") != 0)
            set(run, self->variables, given->items[i].key,
                wf_value_from_json(run, &given->items[i], WF_FROM_DATA));
    bool has_tools = wf_is_given(wf_dict_get(run, self->variables, "tools"));
    self->template =
        has_tools && settings->for_tools.source ? &settings->for_tools : &settings->usual;
}

weft_status wf_conversation_open(const weft_tokenizer *tokenizer, const weft_host *host,
                                 const weft_chat *chat, wf_conversation *conversation) {
    *conversation = (wf_conversation){tokenizer};
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(chat);
    WF_TRY(weft_tokenizer_check_chats(tokenizer));
    if (chat->message_count > 0)
        WF_REQUIRE(chat->messages);
    size_t json_size = chat->variables ? strlen(chat->variables) : 0;
    conversation->size = json_size;
    for (size_t i = 0; i < chat->message_count; i++)
        conversation->size += SIZE_OF_A_MESSAGE + chat->messages[i].size;
    conversation->values = wf_rendering_start(host, conversation->size);
    conversation->values.time = chat->time;
    const wf_json *given = NULL;
    if (chat->variables)
        WF_TRY(
            wf_json_parse(host, chat->variables, json_size, &conversation->values.arena, &given));
    take_variables(conversation, given);
    WF_TRY(take_messages(conversation, chat, wf_json_member(given, "messages")));
    const wf_chat_template *template = conversation->template;
    if (!template->source)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "the tokenizer has no chat template, and no tokens for conversations, such "
                       "as <|user|> or <|im_start|>");
    return template->status == WEFT_OK ? WEFT_OK : wf_fail(template->status, "%s", template->fault);
}

void wf_conversation_close(wf_conversation *conversation) {
    wf_arena_free(&conversation->values.arena);
}

bool wf_has_role(wf_conversation *conversation, size_t index, const char *role) {
    wf_value found = wf_dict_get(&conversation->values, conversation->messages[index], "role");
    return found.kind == WF_VALUE_STRING && wf_string_is(found.string, role);
}

/* ---- Texts ---- */

weft_status wf_conversation_render(const wf_conversation *conversation, wf_values messages,
                                   bool add_generation_prompt, wf_rendered *rendered) {
    *rendered = (wf_rendered){wf_rendering_start(conversation->values.host, conversation->size)};
    wf_rendering *run = &rendered->run;
    run->time = conversation->values.time;
    wf_value variables = wf_new_dict(run, WF_VALUE_DICT);
    const wf_dict *shared = conversation->variables.dict;
    for (size_t i = 0; i < shared->count; i++)
        wf_dict_set(run, variables, shared->entries[i].key, shared->entries[i].value);
    set(run, variables, "messages", wf_list_value(WF_VALUE_LIST, messages.items, messages.count));
    set(run, variables, "add_generation_prompt", wf_bool_value(add_generation_prompt));
    wf_string *text = &rendered->text;
    WF_TRY(wf_template_render(run, conversation->template->parsed, variables, text));
    if (text->origins)
        return WEFT_OK;
    wf_origin *origins = wf_room(run, text->size, sizeof *origins);
    for (size_t i = 0; origins && i < text->size; i++)
        origins[i] = text->origin;
    text->origins = origins;
    return run->status;
}

void wf_rendered_free(wf_rendered *rendered) {
    wf_arena_free(&rendered->run.arena);
}

/* A character that the vocabulary lacks may be none that the user wrote. */
static weft_status blame_template(const weft_tokenizer *tokenizer, wf_string text) {
    weft_tokens unused = {0};
    weft_status status = WEFT_OK;
    for (size_t start = 0, end = 0; start < text.size && status == WEFT_OK; start = end) {
        while (end < text.size && text.origins[end] == text.origins[start])
            end++;
        if (text.origins[start] == WF_FROM_TEMPLATE)
            status = wf_encode_rendered(tokenizer, text.bytes + start, text.origins + start,
                                        end - start, WF_AFTER_A_CUT, &unused, NULL);
    }
    weft_tokens_free(&unused);
    if (status != WEFT_ERROR_ARGUMENT)
        return status;
    return wf_fail(status, "%s, which %s", weft_last_error(),
                   tokenizer->chat.own ? "the chat template writes"
                                       : "the built-in form of conversations needs; the model has "
                                         "no chat template of its own");
}

weft_status wf_rendered_encode(const weft_tokenizer *tokenizer, const wf_rendered *rendered,
                               size_t start, size_t end, weft_tokens *tokens,
                               wf_landmarks *landmarks) {
    wf_string part = wf_substring(rendered->text, start, end);
    weft_status status =
        wf_encode_rendered(tokenizer, part.bytes, part.origins, part.size,
                           start == 0 ? WF_AT_START : WF_AFTER_A_CUT, tokens, landmarks);
    if (status == WEFT_ERROR_ARGUMENT)
        WF_TRY(blame_template(tokenizer, part));
    return status;
}

static weft_status render_whole(const weft_tokenizer *tokenizer, const weft_host *host,
                                const weft_chat *chat, bool add_generation_prompt,
                                wf_conversation *conversation, wf_rendered *rendered) {
    WF_TRY(wf_conversation_open(tokenizer, host, chat, conversation));
    wf_values all = {conversation->messages, conversation->count};
    return wf_conversation_render(conversation, all, add_generation_prompt, rendered);
}

weft_status weft_chat_render(const weft_tokenizer *tokenizer, const weft_host *host,
                             const weft_chat *chat, bool add_generation_prompt,
                             weft_writer writer) {
    WF_REQUIRE(writer.write);
    wf_conversation conversation;
    wf_rendered rendered = {0};
    weft_status status =
        render_whole(tokenizer, host, chat, add_generation_prompt, &conversation, &rendered);
    if (status == WEFT_OK)
        status = writer.write(rendered.text.bytes, rendered.text.size, writer.user);
    wf_rendered_free(&rendered);
    wf_conversation_close(&conversation);
    return status;
}

static int32_t special_after_reply(const weft_tokenizer *tokenizer, wf_string text) {
    size_t at = text.size;
    while (at > 0 && wf_origin_at(text, at - 1) != WF_FROM_MESSAGE + 1)
        at--;
    int32_t found = WEFT_NO_TOKEN;
    for (; at > 0 && at < text.size && found == WEFT_NO_TOKEN; at++)
        found = wf_added_longest(&tokenizer->added_index, WF_ADDED_EVERY_SPECIAL, text.bytes + at,
                                 text.origins + at, text.size - at, &(size_t){0});
    return found;
}

/* A template that fails here fails again, with its reason, when it is used. */
weft_status wf_find_reply_end(const weft_tokenizer *tokenizer, const weft_host *host,
                              int32_t *end) {
    const weft_chat_message messages[] = {{WEFT_CHAT_USER, "a", 1}, {WEFT_CHAT_ASSISTANT, "b", 1}};
    const weft_chat chat = {messages, WF_COUNT(messages), .time = WF_EXAMPLE_TIME};
    wf_conversation conversation;
    wf_rendered rendered = {0};
    weft_status status = render_whole(tokenizer, host, &chat, false, &conversation, &rendered);
    int32_t found =
        status == WEFT_OK ? special_after_reply(tokenizer, rendered.text) : WEFT_NO_TOKEN;
    if (found != WEFT_NO_TOKEN)
        *end = found;
    wf_rendered_free(&rendered);
    wf_conversation_close(&conversation);
    return status == WEFT_ERROR_MEMORY ? status : WEFT_OK;
}

weft_status weft_tokenizer_check_chats(const weft_tokenizer *tokenizer) {
    WF_REQUIRE(tokenizer);
    const char *refusal = tokenizer->chat.refusal;
    return refusal ? wf_fail(WEFT_ERROR_IO, "%s", refusal) : WEFT_OK;
}

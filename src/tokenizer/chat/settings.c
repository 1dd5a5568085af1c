/* Transformers' tokenizer_config.json and chat_template.jinja. */
#include "tokenizer/chat/settings.h"

#include <string.h>

#include "base/utf8.h"
#include "formats/json.h"
#include "tokenizer/chat/conversation.h"

enum {
    MOST_NAMED_TOKENS = 256
};

static weft_status parse(weft_tokenizer *tokenizer, wf_chat_template *template) {
    if (template->source && !template->fault) {
        template->status =
            wf_template_parse(template->source, &tokenizer->arena, &template->parsed);
        template->fault = template->status == WEFT_OK
                              ? ""
                              : wf_format(&tokenizer->arena, "%s", weft_last_error());
    }
    bool no_memory = tokenizer->arena.failed || template->status == WEFT_ERROR_MEMORY;
    return no_memory ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_chat_settle(weft_tokenizer *tokenizer, const weft_host *host) {
    wf_chat_settings *chat = &tokenizer->chat;
    if (!chat->own)
        chat->usual = (wf_chat_template){wf_builtin_template(tokenizer, &chat->reply_end)};
    WF_TRY(parse(tokenizer, &chat->usual));
    WF_TRY(parse(tokenizer, &chat->for_tools));
    if (!chat->own)
        return WEFT_OK;
    const char *eos = weft_tokenizer_named_token(tokenizer, "eos_token");
    chat->reply_end = eos ? weft_tokenizer_special(tokenizer, eos) : WEFT_NO_TOKEN;
    return wf_find_reply_end(tokenizer, host, &chat->reply_end);
}

/* ---- Reading ---- */

/* A token is given as its spelling, or as an object with that as its "content". */
static weft_status read_named(weft_tokenizer *tokenizer, const wf_json *entry) {
    const wf_json *content = entry->string ? entry : wf_json_member(entry, "content");
    if (!wf_json_is(content, WEFT_JSON_STRING))
        return WEFT_OK;
    wf_arena *arena = &tokenizer->arena;
    wf_named_token token = {wf_format(arena, "%s", entry->key),
                            wf_format(arena, "%s", content->string)};
    wf_named_token *earlier = wf_find_named_token(tokenizer, token.name);
    if (earlier)
        *earlier = token;
    else if (tokenizer->chat.named.count == MOST_NAMED_TOKENS)
        return wf_fail(WEFT_ERROR_LIMIT, "it names more than %d tokens", MOST_NAMED_TOKENS);
    return earlier || WF_PUSH(arena, &tokenizer->chat.named, token) ? WEFT_OK : wf_fail_memory();
}

static weft_status keep_template(weft_tokenizer *tokenizer, wf_chat_template *place,
                                 const char *source, size_t size) {
    if (!wf_utf8_is_valid(source, size) || memchr(source, '\0', size))
        return wf_fail(WEFT_ERROR_FORMAT, "the chat template is not UTF-8 text");
    *place = (wf_chat_template){wf_format(&tokenizer->arena, "%.*s", (int)size, source)};
    tokenizer->chat.refusal = NULL;
    tokenizer->chat.own |= place == &tokenizer->chat.usual;
    return WEFT_OK;
}

/* There is one template, or a list of them with names. */
static weft_status read_templates(weft_tokenizer *tokenizer, const wf_json *given) {
    wf_chat_settings *chat = &tokenizer->chat;
    if (wf_json_is(given, WEFT_JSON_STRING))
        return keep_template(tokenizer, &chat->usual, given->string, given->size);
    if (!given || given->kind == WEFT_JSON_NULL)
        return WEFT_OK;
    bool has_default = false;
    for (size_t i = 0; given->kind == WEFT_JSON_ARRAY && i < given->size; i++) {
        const wf_json *name = wf_json_member(&given->items[i], "name");
        const wf_json *source = wf_json_member(&given->items[i], "template");
        bool usual = wf_json_equals(name, "default");
        if (!wf_json_is(source, WEFT_JSON_STRING) || !(usual || wf_json_equals(name, "tool_use")))
            continue;
        has_default |= usual;
        WF_TRY(keep_template(tokenizer, usual ? &chat->usual : &chat->for_tools, source->string,
                             source->size));
    }
    if (has_default)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_FORMAT,
                   "\"chat_template\" is neither a text nor a list with one named \"default\"");
}

static weft_status read_config(weft_tokenizer *tokenizer, const wf_json *root) {
    for (size_t i = 0; i < root->size; i++) {
        const char *last_word = strrchr(root->items[i].key, '_');
        if (last_word && strcmp(last_word, "_token") == 0)
            WF_TRY(read_named(tokenizer, &root->items[i]));
    }
    const wf_json *extra = wf_json_member(root, "extra_special_tokens");
    for (size_t i = 0; wf_json_is(extra, WEFT_JSON_OBJECT) && i < extra->size; i++)
        WF_TRY(read_named(tokenizer, &extra->items[i]));
    return read_templates(tokenizer, wf_json_member(root, "chat_template"));
}

weft_status weft_tokenizer_configure(weft_tokenizer *tokenizer, const weft_host *host,
                                     const char *json, size_t size) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(json);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = read_config(tokenizer, root);
    wf_arena_free(&arena);
    WF_TRY(status);
    return wf_chat_settle(tokenizer, host);
}

weft_status weft_tokenizer_set_chat_template(weft_tokenizer *tokenizer, const weft_host *host,
                                             const char *source, size_t size) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(source);
    size_t bom = wf_utf8_bom_size(source, size);
    WF_TRY(keep_template(tokenizer, &tokenizer->chat.usual, source + bom, size - bom));
    tokenizer->chat.for_tools = (wf_chat_template){0};
    return wf_chat_settle(tokenizer, host);
}

weft_status weft_tokenizer_refuse_chats(weft_tokenizer *tokenizer, const char *message) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(message);
    tokenizer->chat.refusal = wf_format(&tokenizer->arena, "%s", message);
    return tokenizer->arena.failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- What was read ---- */

const char *weft_tokenizer_chat_template(const weft_tokenizer *tokenizer) {
    return tokenizer->chat.usual.source;
}

bool weft_tokenizer_has_own_template(const weft_tokenizer *tokenizer) {
    return tokenizer->chat.own;
}

int32_t weft_tokenizer_reply_end(const weft_tokenizer *tokenizer) {
    return tokenizer->chat.reply_end;
}

/* ---- Writing ---- */

static void write_member(wf_text *text, const char *before, const char *key, const char *value) {
    wf_text_printf(text, "%s", before);
    wf_text_json_string(text, key, strlen(key));
    wf_text_printf(text, ": ");
    wf_text_json_string(text, value, strlen(value));
}

static void write_templates(const wf_chat_settings *chat, wf_text *text) {
    if (!chat->for_tools.source) {
        write_member(text, ",\n  ", "chat_template", chat->usual.source);
        return;
    }
    write_member(text, ",\n  \"chat_template\": [\n    {", "name", "default");
    write_member(text, ", ", "template", chat->usual.source);
    write_member(text, "},\n    {", "name", "tool_use");
    write_member(text, ", ", "template", chat->for_tools.source);
    wf_text_printf(text, "}\n  ]");
}

weft_status weft_tokenizer_write_config(const weft_tokenizer *tokenizer, bool with_builtin_template,
                                        weft_writer writer) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(writer.write);
    const wf_chat_settings *chat = &tokenizer->chat;
    wf_text text = {0};
    /* Without it Transformers would rebuild the tokenizer as that of the model's type. */
    write_member(&text, "{\n  ", "tokenizer_class", "PreTrainedTokenizerFast");
    for (int i = 0; i < chat->named.count; i++)
        write_member(&text, ",\n  ", chat->named.items[i].name, chat->named.items[i].spelling);
    if (chat->own || (with_builtin_template && chat->usual.source))
        write_templates(chat, &text);
    wf_text_printf(&text, "\n}\n");
    return wf_json_deliver(&text, writer);
}

/* The built-in forms of conversations, for tokenizers with no chat template. A message is an
 * opening token, a heading, its text and a closing token. */
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "tokenizer/tokenizer.h"

enum {
    ROLES = WEFT_CHAT_SYSTEM + 1
};

typedef struct chat_form {
    const char *opening[ROLES]; /* special tokens, if the form has them */
    const char *heading[ROLES]; /* text */
    const char *closing;        /* a special token; NULL for the one that ends documents */
    const char *gap;            /* text after it */
    const char *divider, *lead; /* a special token after the heading and text after that, if any */
} chat_form;

static const chat_form forms[] = {
    {{"<|user|>", "<|assistant|>", "<|system|>"}, {"", "", ""}, "<|end|>", ""},
    {{"<|im_start|>", "<|im_start|>", "<|im_start|>"},
     {"user\n", "assistant\n", "system\n"},
     "<|im_end|>",
     "\n"},
    {{"<|start_header_id|>", "<|start_header_id|>", "<|start_header_id|>"},
     {"user", "assistant", "system"},
     "<|eot_id|>",
     "",
     "<|end_header_id|>",
     "\n\n"},
    {{NULL}, {"User:\n", "Assistant:\n", "System:\n"}, NULL, ""}};

static bool lacks(const weft_tokenizer *tokenizer, const char *special) {
    return special && weft_tokenizer_special(tokenizer, special) == WEFT_NO_TOKEN;
}

static int32_t closing_token(const weft_tokenizer *tokenizer, const chat_form *form) {
    return form->closing ? weft_tokenizer_special(tokenizer, form->closing)
                         : weft_tokenizer_end_token(tokenizer);
}

static bool has_tokens(const weft_tokenizer *tokenizer, const chat_form *form) {
    for (int role = 0; role < ROLES; role++)
        if (lacks(tokenizer, form->opening[role]))
            return false;
    return closing_token(tokenizer, form) != WEFT_NO_TOKEN && !lacks(tokenizer, form->divider);
}

static const chat_form *first_form(const weft_tokenizer *tokenizer) {
    for (const chat_form *form = forms; form < forms + WF_COUNT(forms); form++)
        if (has_tokens(tokenizer, form))
            return form;
    return NULL;
}

static weft_status find_form(const weft_tokenizer *tokenizer, const chat_form **form) {
    *form = first_form(tokenizer);
    if (*form)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "the tokenizer has no tokens for conversations, such as <|user|> or "
                   "<|im_start|>");
}

static weft_status add_special(const weft_tokenizer *tokenizer, const char *special,
                               weft_tokens *tokens) {
    return special ? weft_tokens_append(tokens, weft_tokenizer_special(tokenizer, special))
                   : WEFT_OK;
}

/* The heading and the text are encoded as one, since a token may span both. */
static weft_status open_message(const weft_tokenizer *tokenizer, const chat_form *form,
                                const weft_chat_message *message, weft_tokens *tokens) {
    const char *heading = form->heading[message->role];
    WF_TRY(add_special(tokenizer, form->opening[message->role], tokens));
    if (form->divider) {
        WF_TRY(weft_tokenizer_encode(tokenizer, heading, strlen(heading), tokens));
        WF_TRY(add_special(tokenizer, form->divider, tokens));
    }
    wf_text body = {0};
    wf_text_printf(&body, "%s", form->divider ? form->lead : heading);
    wf_text_append(&body, message->text, message->size);
    weft_status status = body.failed
                             ? wf_fail_memory()
                             : weft_tokenizer_encode(tokenizer, body.data, body.length, tokens);
    wf_text_free(&body);
    return status;
}

static weft_status close_message(const weft_tokenizer *tokenizer, const chat_form *form,
                                 weft_tokens *tokens) {
    WF_TRY(weft_tokens_append(tokens, closing_token(tokenizer, form)));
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

weft_status weft_tokenizer_encode_conversation(const weft_tokenizer *tokenizer,
                                               const weft_chat_message *messages, size_t count,
                                               weft_tokens *tokens) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(messages);
    WF_REQUIRE(tokens);
    int32_t start = tokenizer->start_token, end = weft_tokenizer_end_token(tokenizer);
    size_t before = tokens->count;
    weft_status status = start == WEFT_NO_TOKEN ? WEFT_OK : weft_tokens_append(tokens, start);
    for (size_t i = 0; i < count && status == WEFT_OK; i++)
        status = weft_tokenizer_encode_message(tokenizer, &messages[i], tokens);
    if (status == WEFT_OK && end != WEFT_NO_TOKEN)
        status = weft_tokens_append(tokens, end);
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
    *end = closing_token(tokenizer, form);
    size_t before = tokens->count;
    weft_status status =
        open_message(tokenizer, form, &(weft_chat_message){WEFT_CHAT_ASSISTANT, ""}, tokens);
    if (status != WEFT_OK)
        tokens->count = before;
    return status;
}

/* ---- The same as a template ---- */

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* All that comes before a message's text. */
static const char *header(wf_arena *arena, const chat_form *form, weft_chat_role role) {
    return wf_format(arena, "%s%s%s%s", or_empty(form->opening[role]), form->heading[role],
                     or_empty(form->divider), or_empty(form->lead));
}

/* Jinja reads a JSON string as JSON does. */
static void write_literal(wf_text *text, const char *before, const char *literal) {
    wf_text_printf(text, "%s", before);
    wf_text_json_string(text, literal, strlen(literal));
}

static const char *spelling_of(const weft_tokenizer *tokenizer, int32_t id) {
    return id == WEFT_NO_TOKEN ? "" : or_empty(tokenizer->pieces.items[id].added);
}

const char *wf_builtin_template(weft_tokenizer *tokenizer, int32_t *reply_end) {
    static const char messages[] =
        "{%- if tools %}\n"
        "    {{- headers.system + '<tools>\\n' + tools | map('tojson') | join('\\n') }}\n"
        "    {{- '\\n</tools>' + closing }}\n"
        "{%- endif %}\n"
        "{%- for message in messages %}\n"
        "{%- if message.role == 'tool' %}\n"
        "    {{- headers.user + '<tool_response>\\n' + message.content + '\\n</tool_response>' }}\n"
        "{%- elif message.role in headers %}\n"
        "{{- headers[message.role] }}\n" WF_MESSAGE_WITH_CALLS "{%- else %}\n"
        "    {{- raise_exception('a role is system, user, assistant or tool') }}\n"
        "{%- endif %}\n"
        "{{- closing }}\n"
        "{%- endfor %}\n"
        "{{- headers.assistant if add_generation_prompt }}";
    const chat_form *form = first_form(tokenizer);
    *reply_end = form ? closing_token(tokenizer, form) : WEFT_NO_TOKEN;
    if (!form)
        return NULL;
    wf_arena *arena = &tokenizer->arena;
    wf_text text = {0};
    write_literal(&text, "{%- set headers = {'user': ", header(arena, form, WEFT_CHAT_USER));
    write_literal(&text, ", 'assistant': ", header(arena, form, WEFT_CHAT_ASSISTANT));
    write_literal(&text, ", 'system': ", header(arena, form, WEFT_CHAT_SYSTEM));
    write_literal(&text, "} %}\n{%- set closing = ",
                  wf_format(arena, "%s%s", spelling_of(tokenizer, *reply_end), form->gap));
    write_literal(&text, " %}\n{{- ", spelling_of(tokenizer, tokenizer->start_token));
    wf_text_printf(&text, " }}\n%s", messages);
    arena->failed |= text.failed;
    const char *source = wf_format(arena, "%s", wf_text_string(&text));
    wf_text_free(&text);
    return source;
}

/* ---- Finding the replies again ---- */

/* How many of the tokens it takes to spell `prefix`; 0 if they spell something else. */
static size_t spelling_length(const weft_tokenizer *tokenizer, const int32_t *ids, size_t count,
                              const char *prefix) {
    for (size_t used = 0; used < count;) {
        size_t size, left = strlen(prefix);
        const char *bytes = weft_tokenizer_spell(tokenizer, ids[used++], &size);
        if (!bytes || memcmp(bytes, prefix, size < left ? size : left) != 0)
            return 0;
        if (size >= left)
            return used;
        prefix += size;
    }
    return 0;
}

static size_t find(const int32_t *ids, size_t count, size_t at, int32_t id) {
    while (at < count && ids[at] != id)
        at++;
    return at;
}

weft_status wf_find_replies(const weft_tokenizer *tokenizer, const int32_t *ids, size_t count,
                            wf_arena *arena, wf_replies *replies) {
    const chat_form *form;
    WF_TRY(find_form(tokenizer, &form));
    const char *opening = form->opening[WEFT_CHAT_ASSISTANT];
    const char *prefix = header(arena, form, WEFT_CHAT_ASSISTANT);
    int32_t opener = opening ? weft_tokenizer_special(tokenizer, opening) : WEFT_NO_TOKEN;
    int32_t closer = closing_token(tokenizer, form);
    int32_t end = weft_tokenizer_end_token(tokenizer);
    size_t conversation = 0;
    for (size_t at = 0; at < count && !arena->failed; at++) {
        if (ids[at] == tokenizer->start_token || ids[at] == end) {
            conversation = ids[at] == tokenizer->start_token ? at : at + 1;
        } else if (!opening || ids[at] == opener) {
            size_t closed = find(ids, count, at, closer);
            size_t heading = spelling_length(tokenizer, ids + at, closed - at, prefix);
            if (heading > 0 && closed < count)
                (void)WF_PUSH(arena, replies, (wf_reply){conversation, at + heading, closed + 1});
            at = closed;
        }
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

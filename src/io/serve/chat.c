/* /v1/chat/completions. OpenAI's messages become those that Transformers gives a chat template. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/host/json_text.h"
#include "io/serve/endpoints.h"
#include "io/serve/tools.h"

/* ---- Messages ---- */

static weft_status refuse_message(wf_request *request, size_t index, const char *fault) {
    return wf_refuse_field(request, "messages", "has at index %zu %s", index, fault);
}

static weft_status settle_role(wf_request *request, size_t index, json_t *message) {
    static const char *const roles[] = {"system", "user", "assistant", "tool"};
    json_t *role = json_object_get(message, "role");
    if (wf_text_is(role, "developer"))
        return json_string_set(role, "system") ? wf_fail_memory() : WEFT_OK;
    for (size_t i = 0; i < WF_COUNT(roles); i++)
        if (wf_text_is(role, roles[i]))
            return WEFT_OK;
    return refuse_message(request, index, "no role of system, developer, user, assistant or tool");
}

/* Content in parts becomes one text, and an assistant's missing content an empty one. */
static weft_status settle_content(wf_request *request, size_t index, json_t *message) {
    const json_t *content = json_object_get(message, "content");
    if (json_is_string(content))
        return WEFT_OK;
    const bool may_lack = wf_text_is(json_object_get(message, "role"), "assistant");
    bool is_text = content ? json_is_array(content) : may_lack;
    wf_text joined = {0};
    for (size_t i = 0; i < json_array_size(content) && is_text; i++) {
        const json_t *text = json_object_get(json_array_get(content, i), "text");
        is_text = json_is_string(text);
        wf_text_append(&joined, "\n", i > 0);
        wf_text_append(&joined, is_text ? json_string_value(text) : "", json_string_length(text));
    }
    const bool failed =
        joined.failed || json_object_set_new(message, "content",
                                             json_stringn(wf_text_string(&joined), joined.length));
    wf_text_free(&joined);
    if (failed)
        return wf_fail_memory();
    return is_text ? WEFT_OK : refuse_message(request, index, "content that is not text");
}

/* In the API a call's arguments are JSON in a string, and for a template they are an object. */
static weft_status settle_calls(wf_request *request, size_t index, json_t *message) {
    const json_t *calls = json_object_get(message, "tool_calls");
    if (calls && !json_is_array(calls))
        return refuse_message(request, index, "\"tool_calls\" that are not a list");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *function = json_object_get(json_array_get(calls, i), "function"), *parsed = NULL;
        const char *text = wf_text_of(json_object_get(function, "arguments"));
        if (!text || !wf_text_of(json_object_get(function, "name")) ||
            wf_json_load_text(*text ? text : "{}", *text ? strlen(text) : 2, &parsed) != WEFT_OK)
            return refuse_message(request, index, "a call without a name or arguments in JSON");
        if (json_object_set_new(function, "arguments", parsed))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* Templates ask whether a message has a key, and clients send back the keys that were empty. */
static void drop_empty_members(json_t *message) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(message, next, key, value) {
        if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
            json_object_del(message, key);
    }
}

static weft_status take_messages(wf_request *request, json_t *variables) {
    json_t *messages = wf_take(request, "messages");
    if (json_array_size(messages) == 0)
        return wf_refuse_field(request, "messages", "must be a list of at least one message");
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        drop_empty_members(message);
        WF_TRY(settle_role(request, i, message));
        WF_TRY(settle_content(request, i, message));
        WF_TRY(settle_calls(request, i, message));
    }
    return json_object_set(variables, "messages", messages) ? wf_fail_memory() : WEFT_OK;
}

static weft_status encode_prompt(wf_request *request, json_t *variables) {
    json_t *given = wf_take(request, "chat_template_kwargs");
    if (given && json_object_update(variables, given))
        return wf_refuse_field(request, "chat_template_kwargs", "must be an object");
    WF_TRY(wf_take_tools(request, variables));
    WF_TRY(take_messages(request, variables));
    WF_TRY(wf_add_prompts(request, 1));
    char *text = json_dumps(variables, JSON_COMPACT);
    if (!text)
        return wf_fail_memory();
    weft_status status =
        weft_chat_encode_prompt(request->server->options.tokenizer, weft_native_host(),
                                &(weft_chat){.variables = text}, 0, request->job->prompts, NULL);
    free(text);
    if (status == WEFT_OK && request->job->prompts->count == 0)
        return wf_refuse_field(request, "messages", "give the model no prompt at all");
    return status;
}

/* ---- The other fields ---- */

static weft_status take_response_format(wf_request *request) {
    static const char any_object[] = "{\"type\": \"object\"}";
    weft_schema **schema = &request->job->rules.content;
    const json_t *format = wf_take(request, "response_format");
    const json_t *type = json_object_get(format, "type");
    const json_t *source = json_object_get(json_object_get(format, "json_schema"), "schema");
    if (!format || wf_text_is(type, "text"))
        return WEFT_OK;
    if (wf_text_is(type, "json_object"))
        return weft_schema_compile(weft_native_host(), any_object, strlen(any_object), schema);
    if (!wf_text_is(type, "json_schema") || !source)
        return wf_refuse_field(request, "response_format",
                               "must be of the type \"text\" or \"json_object\", or else "
                               "\"json_schema\" with a \"schema\"");
    weft_status status = wf_compile_schema(source, schema);
    if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
        return status;
    return wf_refuse_field(request, "response_format", "is refused: %s", weft_last_error());
}

/* Nothing may cut JSON short: no stop string, and no end token that is also ordinary text. */
static weft_status settle_endings(wf_request *request) {
    wf_job *job = request->job;
    const bool is_json = job->rules.must_call || job->rules.content;
    if (is_json || !job->options.ignore_end)
        job->options.end_token = &request->server->reply_end;
    job->options.ignore_end |= is_json;
    if (job->rules.must_call)
        job->options.stop_count = 0;
    else if (job->rules.content && job->options.stop_count > 0)
        return wf_refuse_field(request, "stop", "cannot be used with a response in JSON");
    else if (job->rules.content && job->rules.calls && request->server->tool_opener.count == 0)
        return wf_refuse_field(
            request, "response_format",
            "cannot be used with optional tools: this model's calls are JSON too");
    return WEFT_OK;
}

weft_status wf_serve_chat(wf_request *request) {
    WF_TRY(wf_open_generation(request));
    const weft_server *server = request->server;
    wf_job *job = request->job;
    job->is_chat = job->options.new_text = true;
    WF_TRY(wf_take_integer(request, "max_completion_tokens", 1, server->options.tokens,
                           &job->options.tokens));
    int64_t likeliest = 0;
    WF_TRY(wf_take_flag(request, "logprobs", &job->has_logprobs));
    WF_TRY(wf_take_integer(request, "top_logprobs", 0, WF_MOST_LOGPROBS, &likeliest));
    if (likeliest > 0 && !job->has_logprobs)
        return wf_refuse_field(request, "top_logprobs", "needs \"logprobs\" to be true");
    job->options.likeliest = (int)likeliest;
    WF_TRY(take_response_format(request));
    json_t *variables = json_object();
    weft_status status = variables ? encode_prompt(request, variables) : wf_fail_memory();
    json_decref(variables);
    WF_TRY(status);
    WF_TRY(settle_endings(request));
    return wf_generate(request);
}

/* Conversations, from the spellings of OpenAI's files and of ShareGPT's to that of Transformers. */
#include "io/data/messages.h"

#include <stdlib.h>

#include "io/host/json_text.h"

static bool has_calls(json_t *message) {
    return json_array_size(member(message, WF_WORDS("tool_calls"))) > 0;
}

bool wf_record_is_message(json_t *value) {
    return role_of(value) && (content_of(value) || has_calls(value));
}

/* ---- Tools ---- */

/* Templates know these keys in small letters alone. */
static weft_status respell(json_t *object, const char *const *keys) {
    for (; *keys; keys++) {
        void *at = find(object, WF_WORDS(*keys));
        if (!at || json_object_get(object, *keys))
            continue;
        if (json_object_set(object, *keys, json_object_iter_value(at)) != 0)
            return wf_fail_memory();
        json_object_del(object, json_object_iter_key(at));
    }
    return WEFT_OK;
}

weft_status wf_record_parse_member(cursor *state, json_t *object, const char *key) {
    json_t *text = json_object_get(object, key), *value = NULL;
    if (!json_is_string(text))
        return WEFT_OK;
    weft_status status = WEFT_OK;
    if (is_blank(text))
        value = json_object();
    else
        status = wf_json_load_text(json_string_value(text), json_string_length(text), &value);
    if (status == WEFT_ERROR_FORMAT)
        return fail_here(state, "the \"%s\" is a string that is not JSON: %s", key,
                         weft_last_error());
    WF_TRY(wf_data_blame(state->reader, state->at, status));
    return json_object_set_new(object, key, value) == 0 ? WEFT_OK : wf_fail_memory();
}

/* Moves one function, or a list of them, to the list `to`, where each is in OpenAI's wrapper. */
static weft_status wrap_functions(cursor *state, json_t *object, const char *from, const char *to) {
    WF_TRY(wf_record_parse_member(state, object, from));
    json_t *given = json_object_get(object, from), *list = json_array();
    size_t count = json_is_array(given) ? json_array_size(given) : json_object_size(given) > 0;
    bool failed = !list;
    for (size_t i = 0; i < count && !failed; i++) {
        json_t *item = json_is_array(given) ? json_array_get(given, i) : given;
        json_t *wrapped = json_object_get(item, "function")
                              ? json_incref(item)
                              : json_pack("{ss sO}", "type", "function", "function", item);
        failed = json_array_append_new(list, wrapped) != 0;
    }
    json_object_del(object, from);
    failed |= json_object_set_new(object, to, list) != 0;
    return failed ? wf_fail_memory() : WEFT_OK;
}

/* ShareGPT's files give a call a role of its own, and OpenAI's older ones another key. */
static weft_status settle_calls(cursor *state, json_t *message) {
    WF_TRY(respell(message, WF_WORDS("tool_calls", "function_call")));
    if (has_role(message, WF_WORDS("function_call")) && !is_blank(content_of(message)))
        WF_TRY(wrap_functions(state, message, json_object_iter_key(find(message, TEXT_KEYS)),
                              "tool_calls"));
    else if (!is_blank(json_object_get(message, "function_call")) && !has_calls(message))
        WF_TRY(wrap_functions(state, message, "function_call", "tool_calls"));
    else if (json_is_string(json_object_get(message, "tool_calls")))
        WF_TRY(wrap_functions(state, message, "tool_calls", "tool_calls"));
    json_t *calls = json_object_get(message, "tool_calls");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *call = json_array_get(calls, i), *function = json_object_get(call, "function");
        WF_TRY(wf_record_parse_member(state, function ? function : call, "arguments"));
    }
    return WEFT_OK;
}

static weft_status settle_tools(cursor *state, json_t *record) {
    WF_TRY(respell(record, WF_WORDS("tools", "functions", "chat_template_kwargs")));
    json_t *tools = json_object_get(record, "tools");
    if (json_is_string(tools))
        return wrap_functions(state, record, "tools", "tools");
    if (is_blank(tools) && !is_blank(json_object_get(record, "functions")))
        return wrap_functions(state, record, "functions", "tools");
    return WEFT_OK;
}

/* ---- Messages ---- */

weft_status wf_record_emit(cursor *state, wf_data_record record) {
    if (memchr(record.text, '\0', record.size))
        return fail_here(state, "a text has a NUL");
    return wf_data_emit(state->reader, state->at, record);
}

static weft_status read_role(cursor *state, json_t *message, size_t number, const char **role) {
    const char *name = json_string_value(role_of(message));
    if (is_one_of(name, WF_WORDS("user", "human")))
        *role = "user";
    else if (is_one_of(name, ASSISTANT_ROLES))
        *role = "assistant";
    else if (is_one_of(name, WF_WORDS("system", "developer")))
        *role = "system";
    else if (is_one_of(name, WF_WORDS("tool", "function", "observation", "ipython")))
        *role = "tool";
    else
        return fail_here(state,
                         "message %zu has the role \"%s\", not system, user, assistant or tool",
                         number, name ? name : "");
    return WEFT_OK;
}

/* The content is a string, or a list of parts that each have a "text". */
static weft_status join_content(cursor *state, json_t *content, size_t number) {
    size_t parts = json_is_array(content) ? json_array_size(content) : 1;
    state->joined.length = 0;
    for (size_t i = 0; i < parts; i++) {
        json_t *text =
            json_is_array(content) ? member(json_array_get(content, i), WF_WORDS("text")) : content;
        if (!json_is_string(text))
            return fail_here(state, "the \"content\" of message %zu is not text", number);
        wf_text_append(&state->joined, json_string_value(text), json_string_length(text));
    }
    return state->joined.failed ? wf_fail_memory() : WEFT_OK;
}

/* Gives a message the "role" and the "content" that templates expect. Its other members stay, but
 * for those that are null, as a table's columns leave them. */
static weft_status settle_message(cursor *state, json_t *message, size_t number, bool *has_tools) {
    const char *role = "";
    WF_TRY(read_role(state, message, number, &role));
    WF_TRY(settle_calls(state, message));
    json_t *content = content_of(message);
    state->joined.length = 0;
    if (!has_calls(message) || (content && !json_is_null(content)))
        WF_TRY(join_content(state, content, number));
    wf_data_tidy_lines(&state->joined);
    *has_tools |= has_calls(message) || strcmp(role, "tool") == 0;
    for (void *at = json_object_iter(message), *next; at; at = next) {
        next = json_object_iter_next(message, at);
        const char *key = json_object_iter_key(at);
        if (json_is_null(json_object_iter_value(at)) ||
            is_one_of(key, WF_WORDS("role", "from", "content", "value")) ||
            (strcmp(key, "tool_calls") == 0 && json_is_array(json_object_iter_value(at)) &&
             !has_calls(message)))
            json_object_del(message, key);
    }
    json_t *text = json_stringn_nocheck(wf_text_string(&state->joined), state->joined.length);
    bool failed = json_object_set_new(message, "content", text) != 0 ||
                  json_object_set_new(message, "role", json_string(role)) != 0;
    return failed ? wf_fail_memory() : WEFT_OK;
}

/* The template also gets the record's "tools" and, as in TRL, its "chat_template_kwargs". */
static char *write_variables(json_t *record, json_t *messages) {
    json_t *given = json_object_get(record, "chat_template_kwargs");
    json_t *tools = json_object_get(record, "tools");
    json_t *variables = json_is_object(given) ? json_copy(given) : json_object();
    bool failed = json_object_set(variables, "messages", messages) != 0 ||
                  (json_array_size(tools) > 0 && json_object_set(variables, "tools", tools) != 0);
    char *written = failed ? NULL : json_dumps(variables, JSON_COMPACT);
    json_decref(variables);
    return written;
}

weft_status wf_conversation_take(cursor *state, json_t *record, json_t *messages) {
    WF_TRY(settle_tools(state, record));
    size_t count = json_array_size(messages);
    bool has_tools = json_array_size(json_object_get(record, "tools")) > 0;
    for (size_t i = 0; i < count; i++)
        WF_TRY(settle_message(state, json_array_get(messages, i), i + 1, &has_tools));
    char *variables = write_variables(record, messages);
    weft_status status = variables ? WEFT_OK : wf_fail_memory();
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        json_t *text = json_object_get(json_array_get(messages, i), "content");
        bool last = i + 1 == count;
        status =
            wf_record_emit(state, (wf_data_record){WF_RECORD_MESSAGE, json_string_value(text),
                                                   json_string_length(text), i == 0, last,
                                                   last ? variables : NULL, last && has_tools});
    }
    free(variables);
    return status;
}

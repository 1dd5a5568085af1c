/* JSON and JSON Lines: a series of values, of which a list stands for its items. Each record is
 * parsed by itself, so a file may be larger than memory and a failure has its line. */
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "io/data/reader.h"
#include "io/host/json_text.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MOST_KEYS_SHOWN = 12
};

typedef struct cursor {
    wf_data_reader *reader;
    size_t at;       /* the next byte */
    size_t value_at; /* where the latest value starts */
    wf_text joined;
} cursor;

#define fail_here(state, ...) wf_data_fail((state)->reader, (state)->value_at, __VA_ARGS__)

/* ---- Records ---- */

static bool is_one_of(const char *found, const char *const *names) {
    for (; found && *names; names++)
        if (wf_data_name_is(found, strlen(found), *names))
            return true;
    return false;
}

/* The place of the next member with one of the names, from `at` on; NULL if there is none. */
static void *next_named(json_t *object, void *at, const char *const *names) {
    while (at && !is_one_of(json_object_iter_key(at), names))
        at = json_object_iter_next(object, at);
    return at;
}

static json_t *member(json_t *object, const char *const *names) {
    return json_object_iter_value(next_named(object, json_object_iter(object), names));
}

/* In the spelling of OpenAI's files, and of ShareGPT's. */
static json_t *role_of(json_t *message) {
    return member(message, NAMES("role", "from"));
}

static json_t *content_of(json_t *message) {
    return member(message, NAMES("content", "value"));
}

static bool has_calls(json_t *message) {
    return json_array_size(json_object_get(message, "tool_calls")) > 0;
}

static bool is_message(json_t *value) {
    return role_of(value) && (content_of(value) || has_calls(value));
}

static weft_status emit(cursor *state, wf_data_record record) {
    if (memchr(record.text, '\0', record.size))
        return fail_here(state, "a text has a NUL");
    return wf_data_emit(state->reader, state->value_at, record);
}

static weft_status read_role(cursor *state, json_t *message, size_t number, const char **role) {
    const char *name = json_string_value(role_of(message));
    if (is_one_of(name, NAMES("user", "human")))
        *role = "user";
    else if (is_one_of(name, NAMES("assistant", "gpt", "model")))
        *role = "assistant";
    else if (is_one_of(name, NAMES("system", "developer")))
        *role = "system";
    else if (is_one_of(name, NAMES("tool")))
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
            json_is_array(content) ? member(json_array_get(content, i), NAMES("text")) : content;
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
            is_one_of(key, NAMES("role", "from", "content", "value")) ||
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

static weft_status take_conversation(cursor *state, json_t *record, json_t *messages) {
    size_t count = json_array_size(messages);
    bool has_tools = json_array_size(json_object_get(record, "tools")) > 0;
    for (size_t i = 0; i < count; i++)
        WF_TRY(settle_message(state, json_array_get(messages, i), i + 1, &has_tools));
    char *variables = write_variables(record, messages);
    weft_status status = variables ? WEFT_OK : wf_fail_memory();
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        json_t *text = json_object_get(json_array_get(messages, i), "content");
        bool last = i + 1 == count;
        status = emit(state, (wf_data_record){WF_RECORD_MESSAGE, json_string_value(text),
                                              json_string_length(text), i == 0, last,
                                              last ? variables : NULL, last && has_tools});
    }
    free(variables);
    return status;
}

static weft_status take_text(cursor *state, json_t *value) {
    if (json_is_null(value))
        return WEFT_OK;
    if (!json_is_string(value))
        return fail_here(state, "the value is neither a text nor a list of texts or of messages");
    return emit(state, (wf_data_record){WF_RECORD_TEXT, .text = json_string_value(value),
                                        .size = json_string_length(value), true, true});
}

static bool is_conversation(json_t *value) {
    return json_is_object(json_array_get(value, 0));
}

static weft_status take_content(cursor *state, json_t *record, json_t *value) {
    if (!json_is_array(value))
        return take_text(state, value);
    if (is_conversation(value))
        return take_conversation(state, record, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        WF_TRY(take_text(state, json_array_get(value, i)));
    return WEFT_OK;
}

/* ShareGPT's and Anthropic's files have the system's message beside the others. Some have it in
 * both places. */
static weft_status add_system_message(json_t *record, json_t *messages) {
    json_t *system = member(record, NAMES("system"));
    bool blank = json_is_string(system)
                     ? wf_data_name_is(json_string_value(system), json_string_length(system), "")
                     : json_array_size(system) == 0;
    if (blank || json_equal(system, content_of(json_array_get(messages, 0))))
        return WEFT_OK;
    json_t *message = json_pack("{ss sO}", "role", "system", "content", system);
    return json_array_insert_new(messages, 0, message) == 0 ? WEFT_OK : wf_fail_memory();
}

/* The place of the next member that could be a record's content, from `at` on, or NULL. */
static void *next_content(const cursor *state, json_t *object, void *at) {
    const char *column = state->reader->options->column;
    return next_named(object, at,
                      column ? NAMES(column) : NAMES("text", "messages", "conversations"));
}

static weft_status fail_no_content(cursor *state, json_t *object) {
    const char *column = state->reader->options->column;
    wf_text keys = {0};
    void *at = json_object_iter(object);
    for (int i = 0; at && i < MOST_KEYS_SHOWN; i++, at = json_object_iter_next(object, at)) {
        wf_text_printf(&keys, "%s", i > 0 ? ", " : "");
        wf_text_json_string(&keys, json_object_iter_key(at), json_object_iter_key_len(at));
    }
    weft_status status =
        fail_here(state, "no key is named \"%s\" among %s; choose one as the column",
                  column ? column : "text\" or \"messages", wf_text_string(&keys));
    wf_text_free(&keys);
    return status;
}

/* A part of a preference is a list of messages, one message, or the text of one of this role. */
static bool add_messages(json_t *messages, json_t *part, const char *role) {
    if (json_is_string(part))
        return json_array_append_new(messages,
                                     json_pack("{ss sO}", "role", role, "content", part)) == 0;
    return (json_is_array(part) ? json_array_extend : json_array_append)(messages, part) == 0;
}

static bool has_role(json_t *message, const char *const *names) {
    return is_one_of(json_string_value(role_of(message)), names);
}

/* As in TRL, an answer either goes on from the prompt, or is a whole conversation. */
static weft_status take_answer(cursor *state, json_t *record, const char *key) {
    const char *const *assistant = NAMES("assistant", "gpt", "model");
    json_t *answer = member(record, NAMES(key));
    json_t *prompt = member(record, NAMES("prompt", "question", "instruction", "conversations"));
    if (!answer || json_is_null(answer))
        return fail_here(state, "DPO needs a \"%s\" answer in each record", key);
    bool is_whole = is_conversation(answer) && !has_role(json_array_get(answer, 0), assistant);
    if (!is_whole && (!prompt || json_is_null(prompt)))
        return fail_here(state, "the \"%s\" answer has no \"prompt\"", key);
    json_t *messages = json_array();
    bool joined = (is_whole || add_messages(messages, prompt, "user")) &&
                  add_messages(messages, answer, "assistant");
    weft_status status = joined ? add_system_message(record, messages) : wf_fail_memory();
    if (status == WEFT_OK &&
        !has_role(json_array_get(messages, json_array_size(messages) - 1), assistant))
        status = fail_here(state, "the \"%s\" answer does not end with the assistant", key);
    if (status == WEFT_OK)
        status = take_conversation(state, record, messages);
    json_decref(messages);
    return status;
}

static weft_status take_record(cursor *state, json_t *value) {
    if (state->reader->options->preferences) {
        WF_TRY(take_answer(state, value, "chosen"));
        return take_answer(state, value, "rejected");
    }
    if (!json_is_object(value))
        return take_content(state, NULL, value);
    void *first = next_content(state, value, json_object_iter(value));
    if (!first)
        return json_object_size(value) == 0 ? WEFT_OK : fail_no_content(state, value);
    void *second = next_content(state, value, json_object_iter_next(value, first));
    if (second)
        return fail_here(state, "there is both \"%s\" and \"%s\"; choose one as the column",
                         json_object_iter_key(first), json_object_iter_key(second));
    json_t *content = json_object_iter_value(first);
    if (is_conversation(content))
        WF_TRY(add_system_message(value, content));
    return take_content(state, value, content);
}

/* The records of a file such as {"version": 1, "data": [...]}, or NULL. Beside other members, a
 * list of strings is more likely to be tags than texts. */
static json_t *wrapped_records(const cursor *state, json_t *value) {
    if (next_content(state, value, json_object_iter(value)) || member(value, NAMES("chosen")))
        return NULL;
    json_t *found = NULL;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_t *list = json_object_iter_value(at);
        json_t *item = json_array_get(list, 0);
        if (!json_is_object(item) && !(item && json_object_size(value) == 1))
            continue;
        if (found)
            return NULL;
        found = list;
    }
    return found;
}

/* ---- The file ---- */

/* The next byte that is not blank, or NUL at the end. Files that were joined keep their BOMs. */
static char peek(cursor *state) {
    const wf_data_reader *reader = state->reader;
    while (state->at < reader->size) {
        const char *next = reader->text + state->at;
        size_t skipped = wf_is_blank(*next) ? 1 : wf_utf8_bom_size(next, reader->size - state->at);
        if (skipped == 0)
            return *next;
        state->at += skipped;
    }
    return '\0';
}

static weft_status parse_value(cursor *state, json_t **value) {
    peek(state);
    state->value_at = state->at;
    const char *text = state->reader->text + state->at;
    size_t left = state->reader->size - state->at;
    if (left > WF_MOST_RECORD_BYTES && !wf_json_measure(text, WF_MOST_RECORD_BYTES).ends)
        return fail_here(state, "one value passes the limit of 1 GiB");
    json_error_t error = {0};
    weft_status status = wf_json_load_bytes(text, left, JSON_DISABLE_EOF_CHECK, value, &error);
    state->at += (size_t)error.position;
    if (status != WEFT_ERROR_FORMAT || json_error_code(&error) == json_error_stack_overflow)
        return wf_data_blame(state->reader, state->value_at, status);
    if (error.line > 1)
        return fail_here(state, "bad JSON, %d lines into the value that starts here: %s",
                         error.line, error.text);
    return fail_here(state, "bad JSON: %s", error.text);
}

static weft_status read_record(cursor *state, bool starts_file) {
    json_t *value = NULL;
    WF_TRY(parse_value(state, &value));
    json_t *records = starts_file && !peek(state) ? wrapped_records(state, value) : NULL;
    weft_status status = records ? WEFT_OK : take_record(state, value);
    for (size_t i = 0; i < json_array_size(records) && status == WEFT_OK; i++) {
        status = take_record(state, json_array_get(records, i));
        if (status != WEFT_OK)
            wf_set_error("%s (in item %zu of the list)", weft_last_error(), i + 1);
    }
    json_decref(value);
    return status;
}

/* Whether the list at the cursor is of records, and not the messages of one conversation. */
static bool lists_records(cursor ahead) {
    ahead.at++;
    json_t *first = NULL;
    bool messages = !ahead.reader->options->column && peek(&ahead) == '{' &&
                    parse_value(&ahead, &first) == WEFT_OK && is_message(first);
    json_decref(first);
    return !messages;
}

static weft_status read_list(cursor *state) {
    state->at++;
    while (peek(state) != ']') {
        WF_TRY(read_record(state, false));
        if (peek(state) == ',')
            state->at++;
        else if (peek(state) != ']')
            return fail_here(state, "bad JSON: ',' or ']' must follow this item");
    }
    state->at++;
    return WEFT_OK;
}

bool wf_data_starts_as_json(wf_data_reader *reader) {
    cursor state = {reader};
    for (int depth = 0; depth < 2 && peek(&state) == '['; depth++)
        state.at++;
    bool opened = state.at > 0 && memchr(reader->text, '[', state.at);
    if (peek(&state) == '{') {
        state.at++;
        opened = true;
    }
    return opened && peek(&state) == '"';
}

weft_status wf_data_read_json(wf_data_reader *reader) {
    cursor state = {reader};
    weft_status status = WEFT_OK;
    for (bool first = true; status == WEFT_OK && peek(&state); first = false) {
        bool list = peek(&state) == '[' && lists_records(state);
        status = list ? read_list(&state) : read_record(&state, first);
    }
    wf_text_free(&state.joined);
    return status;
}

/* What a record holds, by the names of its keys: texts, a conversation, a prompt with its reply, or
 * a pair of answers. It comes from JSON, from Parquet or from a table's row. */
#include <math.h>
#include <string.h>

#include "io/data/messages.h"

#define CONTENT_KEYS WF_WORDS("text", "messages", "conversations")
#define PROMPT_KEYS WF_WORDS("prompt", "instruction", "question", "query")
#define INPUT_KEYS WF_WORDS("input", "context")
#define SYSTEM_KEYS WF_WORDS("system", "system_prompt")
#define FIRST_INEXACT_INTEGER 0x1p53

enum {
    MOST_KEYS_SHOWN = 12
};

const char *const wf_reply_keys[] = {"completion", "output", "response", "answer", NULL};

/* All the objects in a column of Parquet have the same members, with null for those that one was
 * written without. */
static void drop_nulls(json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_nulls(json_array_get(value, i));
    for (void *at = json_object_iter(value), *next; at; at = next) {
        next = json_object_iter_next(value, at);
        if (json_is_null(json_object_iter_value(at)))
            json_object_del(value, json_object_iter_key(at));
        else
            drop_nulls(json_object_iter_value(at));
    }
}

/* ---- Texts and conversations ---- */

static weft_status take_text(cursor *state, json_t *value) {
    if (json_is_null(value))
        return wf_record_emit(state, (wf_data_record){WF_RECORD_TEXT, .text = "", 0, true, true});
    if (!json_is_string(value))
        return fail_here(state, "the value is neither a text nor a list of texts or of messages");
    return wf_record_emit(state, (wf_data_record){WF_RECORD_TEXT, .text = json_string_value(value),
                                                  .size = json_string_length(value), true, true});
}

static bool is_conversation(json_t *value) {
    return json_is_object(json_array_get(value, 0));
}

static weft_status take_content(cursor *state, json_t *record, json_t *value) {
    if (!json_is_array(value))
        return take_text(state, value);
    if (is_conversation(value))
        return wf_conversation_take(state, record, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        WF_TRY(take_text(state, json_array_get(value, i)));
    return WEFT_OK;
}

/* ShareGPT's and Anthropic's files have the system's message beside the others. Some have it in
 * both places. */
static weft_status add_system_message(json_t *system, json_t *messages) {
    if (is_blank(system) || !(json_is_string(system) || json_is_array(system)) ||
        json_equal(system, content_of(json_array_get(messages, 0))))
        return WEFT_OK;
    json_t *message = json_pack("{ss sO}", "role", "system", "content", system);
    return json_array_insert_new(messages, 0, message) == 0 ? WEFT_OK : wf_fail_memory();
}

/* The place of the next member that could be a record's content, from `at` on, or NULL. */
static void *next_content(const weft_corpus_options *options, json_t *object, void *at) {
    return next_named(object, at, options->column ? WF_WORDS(options->column) : CONTENT_KEYS);
}

static weft_status fail_no_content(cursor *state, json_t *object) {
    const char *column = state->reader->options->column;
    wf_text keys = {0};
    void *at = json_object_iter(object);
    for (int i = 0; at && i < MOST_KEYS_SHOWN; i++, at = json_object_iter_next(object, at)) {
        wf_text_printf(&keys, "%s", i > 0 ? ", " : "");
        wf_text_json_string(&keys, json_object_iter_key(at), json_object_iter_key_len(at));
    }
    weft_status status = fail_here(
        state, "no key is named \"%s\" among %s; choose one as the column%s",
        column ? column : "text\" or \"messages", wf_text_string(&keys),
        member(object, WF_WORDS("rejected")) ? ", or train on the pairs with DPO"
                                             : ", or a prompt's and a reply's, as in a,b");
    wf_text_free(&keys);
    return status;
}

static weft_status fail_both(cursor *state, void *first, void *second, const char *advice) {
    return fail_here(state, "there is both \"%s\" and \"%s\"; choose %s",
                     json_object_iter_key(first), json_object_iter_key(second), advice);
}

/* ---- Prompts and replies ---- */

/* A part is a list of messages, one message, or the text of one of this role. Texts of one role
 * that follow each other become its paragraphs. */
static weft_status add_part(cursor *state, json_t *messages, json_t *part, const char *role,
                            bool goes_on) {
    if (json_is_object(part) || is_conversation(part)) {
        int failed = (json_is_array(part) ? json_array_extend : json_array_append)(messages, part);
        return failed ? wf_fail_memory() : WEFT_OK;
    }
    if (!json_is_string(part) && !json_is_number(part))
        return fail_here(state, "what the %s says is neither a text nor a list of messages", role);
    if (fabs(json_number_value(part)) >= FIRST_INEXACT_INTEGER)
        return fail_here(state, "the %s says a number that would lose digits; put it in quotes",
                         role);
    wf_text *text = &state->joined;
    size_t count = json_array_size(messages);
    json_t *last = json_array_get(messages, count - 1), *before = content_of(last);
    text->length = 0;
    if (goes_on && has_role(last, WF_WORDS(role)) && json_is_string(before)) {
        wf_text_append(text, json_string_value(before), json_string_length(before));
        wf_text_printf(text, "\n\n");
        json_array_remove(messages, count - 1);
    }
    if (json_is_number(part))
        wf_text_json_number(text, json_number_value(part));
    else
        wf_text_append(text, json_string_value(part), json_string_length(part));
    json_t *message =
        json_pack("{ss ss%}", "role", role, "content", wf_text_string(text), text->length);
    return json_array_append_new(messages, message) != 0 || text->failed ? wf_fail_memory()
                                                                         : WEFT_OK;
}

/* Alpaca's records may have earlier turns, as pairs of texts. */
static weft_status add_history(cursor *state, json_t *record, json_t *messages) {
    void *at = find(record, WF_WORDS("history"));
    if (is_blank(json_object_iter_value(at)))
        return WEFT_OK;
    WF_TRY(wf_record_parse_member(state, record, json_object_iter_key(at)));
    json_t *history = json_object_iter_value(at);
    if (!json_is_array(history))
        return fail_here(state, "the \"history\" is not a list of pairs of texts");
    for (size_t i = 0; i < json_array_size(history); i++) {
        json_t *pair = json_array_get(history, i);
        if (json_array_size(pair) != 2)
            return fail_here(state, "item %zu of the \"history\" is not a pair of texts", i + 1);
        WF_TRY(add_part(state, messages, json_array_get(pair, 0), "user", false));
        WF_TRY(add_part(state, messages, json_array_get(pair, 1), "assistant", false));
    }
    return WEFT_OK;
}

/* What is named "prompt" was often made from the record's input, and then has it already. */
static bool has_input(void *main, json_t *input) {
    json_t *prompt = json_object_iter_value(main);
    if (is_blank(prompt) ||
        !is_one_of(json_object_iter_key(main), WF_WORDS("prompt", "conversations")))
        return false;
    return !json_is_string(prompt) ||
           (json_is_string(input) && strstr(json_string_value(prompt), json_string_value(input)));
}

/* They also have an input beside the instruction. `main` is a member's place, or NULL. */
static weft_status add_prompt(cursor *state, json_t *record, void *main, json_t *messages) {
    WF_TRY(add_history(state, record, messages));
    if (!is_blank(json_object_iter_value(main)))
        WF_TRY(add_part(state, messages, json_object_iter_value(main), "user", false));
    for (void *at = find(record, INPUT_KEYS); at;
         at = next_named(record, json_object_iter_next(record, at), INPUT_KEYS))
        if (!is_blank(json_object_iter_value(at)) && !has_input(main, json_object_iter_value(at)))
            WF_TRY(add_part(state, messages, json_object_iter_value(at), "user", true));
    return WEFT_OK;
}

/* The member that the first name in a list with commas stands for, or NULL. */
static json_t *member_listed(json_t *record, const char *list) {
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at))
        if (wf_data_names_match(json_object_iter_key(at), json_object_iter_key_len(at), list,
                                strcspn(list, ",")))
            return json_object_iter_value(at);
    return NULL;
}

static const char *next_listed(const char *list) {
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : NULL;
}

static bool is_exchange(const weft_corpus_options *options, json_t *record) {
    if (!options->column)
        return find(record, wf_reply_keys) &&
               (find(record, PROMPT_KEYS) || find(record, WF_WORDS("input")));
    for (const char *name = options->column; name; name = next_listed(name))
        if (!member_listed(record, name))
            return false;
    return true;
}

static weft_status find_one(cursor *state, json_t *record, const char *const *names, void **at) {
    *at = find(record, names);
    void *second = *at ? next_named(record, json_object_iter_next(record, *at), names) : NULL;
    return second ? fail_both(state, *at, second, "a prompt's columns and a reply's, as in a,b")
                  : WEFT_OK;
}

/* Gives the prompt's messages, and the reply. Of the columns that were named, that is the last. */
static weft_status split_exchange(cursor *state, json_t *record, json_t *messages, json_t **reply) {
    const char *name = state->reader->options->column;
    if (!name) {
        void *prompt_at, *reply_at;
        WF_TRY(find_one(state, record, PROMPT_KEYS, &prompt_at));
        WF_TRY(find_one(state, record, wf_reply_keys, &reply_at));
        *reply = json_object_iter_value(reply_at);
        return add_prompt(state, record, prompt_at, messages);
    }
    for (; next_listed(name); name = next_listed(name))
        if (!is_blank(member_listed(record, name)))
            WF_TRY(add_part(state, messages, member_listed(record, name), "user", true));
    *reply = member_listed(record, name);
    return WEFT_OK;
}

/* As a blank text is, a record with a blank reply is skipped. */
static weft_status take_exchange(cursor *state, json_t *record, json_t *messages) {
    json_t *reply = NULL;
    WF_TRY(split_exchange(state, record, messages, &reply));
    if (is_blank(reply))
        return WEFT_OK;
    if (json_array_size(messages) == 0) /* a template expects the user first */
        WF_TRY(json_array_append_new(messages, json_pack("{ss ss}", "role", "user", "content", ""))
                   ? wf_fail_memory()
                   : WEFT_OK);
    WF_TRY(add_part(state, messages, reply, "assistant", false));
    WF_TRY(add_system_message(member(record, SYSTEM_KEYS), messages));
    return wf_conversation_take(state, record, messages);
}

/* As in TRL, an answer either goes on from the prompt, or is a whole conversation. */
static weft_status take_answer(cursor *state, json_t *record, const char *key, json_t *messages) {
    json_t *answer = member(record, WF_WORDS(key));
    if (!answer || json_is_null(answer))
        return fail_here(state, "DPO needs a \"%s\" answer in each record", key);
    json_array_clear(messages);
    if (!is_conversation(answer) || has_role(json_array_get(answer, 0), ASSISTANT_ROLES)) {
        void *prompt = find(record, PROMPT_KEYS);
        WF_TRY(add_prompt(state, record, prompt ? prompt : find(record, WF_WORDS("conversations")),
                          messages));
        if (json_array_size(messages) == 0)
            return fail_here(state, "the \"%s\" answer has no \"prompt\"", key);
    }
    WF_TRY(add_part(state, messages, answer, "assistant", false));
    WF_TRY(add_system_message(member(record, SYSTEM_KEYS), messages));
    if (!has_role(json_array_get(messages, json_array_size(messages) - 1), ASSISTANT_ROLES))
        return fail_here(state, "the \"%s\" answer does not end with the assistant", key);
    return wf_conversation_take(state, record, messages);
}

/* ---- Records ---- */

/* `messages` is an empty list, for a conversation that has to be put together. */
static weft_status take_record(cursor *state, json_t *value, json_t *messages) {
    const weft_corpus_options *options = state->reader->options;
    if (options->preferences) {
        WF_TRY(take_answer(state, value, "chosen", messages));
        return take_answer(state, value, "rejected", messages);
    }
    if (!json_is_object(value))
        return take_content(state, NULL, value);
    void *first = next_content(options, value, json_object_iter(value));
    if (!first && is_exchange(options, value))
        return take_exchange(state, value, messages);
    if (!first)
        return json_object_size(value) == 0 ? WEFT_OK : fail_no_content(state, value);
    void *second = next_content(options, value, json_object_iter_next(value, first));
    if (second)
        return fail_both(state, first, second, "one as the column");
    json_t *content = json_object_iter_value(first);
    if (is_conversation(content))
        WF_TRY(add_system_message(member(value, SYSTEM_KEYS), content));
    return take_content(state, value, content);
}

weft_status wf_record_take(wf_data_reader *reader, size_t at, json_t *value) {
    for (void *column = json_object_iter(value); column && reader->file->pads_with_nulls;
         column = json_object_iter_next(value, column))
        drop_nulls(json_object_iter_value(column));
    cursor state = {reader, at};
    json_t *messages = json_array();
    weft_status status = messages ? take_record(&state, value, messages) : wf_fail_memory();
    json_decref(messages);
    wf_text_free(&state.joined);
    return status;
}

bool wf_record_key_is_read(const weft_corpus_options *options, const char *key) {
    const char *const *others = WF_WORDS("system", "system_prompt", "history", "tools", "functions",
                                         "chat_template_kwargs");
    for (const char *name = options->column; name; name = next_listed(name))
        if (wf_data_names_match(key, strlen(key), name, strcspn(name, ",")))
            return true;
    if (options->preferences && is_one_of(key, WF_WORDS("chosen", "rejected")))
        return true;
    if (options->column && !options->preferences)
        return is_one_of(key, WF_WORDS(options->column)) || is_one_of(key, others);
    return is_one_of(key, CONTENT_KEYS) || is_one_of(key, PROMPT_KEYS) ||
           is_one_of(key, INPUT_KEYS) || is_one_of(key, wf_reply_keys) || is_one_of(key, others);
}

/* Beside other members, a list of strings is more likely to be tags than texts. */
json_t *wf_records_within(const weft_corpus_options *options, json_t *value) {
    if (next_content(options, value, json_object_iter(value)) || is_exchange(options, value) ||
        member(value, WF_WORDS("chosen")))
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

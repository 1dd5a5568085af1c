/* What records.c and messages.c share: finding a member by its name in any letter case, and
 * handing over a conversation. */
#ifndef WF_IO_DATA_MESSAGES_H
#define WF_IO_DATA_MESSAGES_H

#include <string.h>

#include "io/data/reader.h"
#include "io/host/words.h"

#define TEXT_KEYS WF_WORDS("content", "value") /* of a message */
#define ASSISTANT_ROLES WF_WORDS("assistant", "gpt", "model", "function_call")

typedef struct cursor {
    wf_data_reader *reader;
    size_t at; /* where the record starts */
    wf_text joined;
} cursor;

#define fail_here(state, ...) wf_data_fail((state)->reader, (state)->at, __VA_ARGS__)

static inline bool is_one_of(const char *found, const char *const *names) {
    for (; found && *names; names++)
        if (wf_data_name_is(found, strlen(found), *names))
            return true;
    return false;
}

/* The place of the next member with one of the names, from `at` on; NULL if there is none. */
static inline void *next_named(json_t *object, void *at, const char *const *names) {
    while (at && !is_one_of(json_object_iter_key(at), names))
        at = json_object_iter_next(object, at);
    return at;
}

static inline void *find(json_t *object, const char *const *names) {
    return next_named(object, json_object_iter(object), names);
}

static inline json_t *member(json_t *object, const char *const *names) {
    return json_object_iter_value(find(object, names));
}

/* In the spelling of OpenAI's files, and of ShareGPT's. */
static inline json_t *role_of(json_t *message) {
    return member(message, WF_WORDS("role", "from"));
}

static inline json_t *content_of(json_t *message) {
    return member(message, TEXT_KEYS);
}

static inline bool has_role(json_t *message, const char *const *names) {
    return is_one_of(json_string_value(role_of(message)), names);
}

static inline bool is_blank(json_t *value) {
    if (json_is_string(value))
        return wf_data_name_is(json_string_value(value), json_string_length(value), "");
    return !value || json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0);
}

/* Many files hold tools, calls and arguments as JSON within a string. Templates expect the value,
 * and would write the string with its quotes. This puts the value in its place. */
weft_status wf_record_parse_member(cursor *state, json_t *object, const char *key);

/* As wf_data_emit, for a text that may have a NUL. */
weft_status wf_record_emit(cursor *state, wf_data_record record);

/* Brings the messages, and the tools of their `record` if there is one, into the form that chat
 * templates expect, and hands them over. */
weft_status wf_conversation_take(cursor *state, json_t *record, json_t *messages);

#endif

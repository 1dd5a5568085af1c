/* JSON and JSON Lines: a series of values, of which a list stands for its items. Each record is
 * parsed by itself, so a file may be larger than memory and a failure has its line. */
#include <string.h>

#include "base/utf8.h"
#include "io/data/reader.h"
#include "io/host/json_text.h"

typedef struct cursor {
    wf_data_reader *reader;
    size_t at;       /* the next byte */
    size_t value_at; /* where the latest value starts */
} cursor;

#define fail_here(state, ...) wf_data_fail((state)->reader, (state)->value_at, __VA_ARGS__)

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
    wf_data_reader *reader = state->reader;
    json_t *records =
        starts_file && !peek(state) ? wf_records_within(reader->options, value) : NULL;
    weft_status status = records ? WEFT_OK : wf_record_take(reader, state->value_at, value);
    for (size_t i = 0; i < json_array_size(records) && status == WEFT_OK; i++) {
        status = wf_record_take(reader, state->value_at, json_array_get(records, i));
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
                    parse_value(&ahead, &first) == WEFT_OK && wf_record_is_message(first);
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
    return status;
}

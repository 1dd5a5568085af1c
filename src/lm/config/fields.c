#include "lm/config/fields.h"

#include <inttypes.h>
#include <string.h>

static const void *place_of(const wf_field *field, const void *values) {
    return (const char *)values + field->offset;
}

double wf_field_number(const wf_field *field, const void *values) {
    const void *place = place_of(field, values);
    switch (field->kind) {
    case WF_FIELD_INTEGER:
        return (double)*(const int64_t *)place;
    case WF_FIELD_NUMBER:
        return *(const double *)place;
    case WF_FIELD_BOOL:
        return *(const bool *)place;
    case WF_FIELD_CHOICE:
        return *(const int *)place;
    case WF_FIELD_TEXT:
        return (double)strlen(place);
    case WF_FIELD_FACTORS:
        return ((const weft_lm_rope_factors *)place)->count;
    default:
        return ((const weft_lm_end_tokens *)place)->count;
    }
}

static void write_tokens(const weft_lm_end_tokens *tokens, wf_text *text) {
    wf_text_printf(text, "[");
    for (int i = 0; i < tokens->count; i++)
        wf_text_printf(text, "%s%" PRId32, i > 0 ? ", " : "", tokens->ids[i]);
    wf_text_printf(text, "]");
}

bool wf_read_end_tokens(const wf_json *value, weft_lm_end_tokens *tokens) {
    bool is_list = wf_json_is(value, WEFT_JSON_ARRAY);
    for (size_t i = 0; i < (is_list ? value->size : 1); i++) {
        int64_t id;
        if (i == WEFT_LM_MOST_END_TOKENS ||
            !wf_json_count(is_list ? &value->items[i] : value, &id) || id > INT32_MAX)
            return false;
        tokens->ids[i] = (int32_t)id;
        tokens->count = (int)i + 1;
    }
    return true;
}

static void write_factors(const weft_lm_rope_factors *factors, wf_text *text) {
    wf_text_printf(text, "[");
    for (int i = 0; i < factors->count; i++) {
        wf_text_printf(text, "%s", i > 0 ? ", " : "");
        wf_text_json_number(text, factors->values[i]);
    }
    wf_text_printf(text, "]");
}

bool wf_read_rope_factors(const wf_json *value, weft_lm_rope_factors *factors) {
    if (!wf_json_is(value, WEFT_JSON_ARRAY) || value->size > WEFT_LM_MOST_ROPE_FACTORS)
        return false;
    for (size_t i = 0; i < value->size; i++) {
        if (value->items[i].kind != WEFT_JSON_NUMBER)
            return false;
        factors->values[i] = value->items[i].number;
    }
    factors->count = (int)value->size;
    return true;
}

static void write_value(const wf_field *field, const void *values, wf_text *text) {
    const void *place = place_of(field, values);
    switch (field->kind) {
    case WF_FIELD_INTEGER:
        wf_text_printf(text, "%" PRId64, *(const int64_t *)place);
        break;
    case WF_FIELD_NUMBER:
        wf_text_json_number(text, *(const double *)place);
        break;
    case WF_FIELD_BOOL:
        wf_text_printf(text, *(const bool *)place ? "true" : "false");
        break;
    case WF_FIELD_CHOICE:
        wf_text_printf(text, "\"%s\"", field->choices[*(const int *)place]);
        break;
    case WF_FIELD_TEXT:
        wf_text_json_string(text, place, strlen(place));
        break;
    case WF_FIELD_TOKENS:
        write_tokens(place, text);
        break;
    case WF_FIELD_FACTORS:
        write_factors(place, text);
        break;
    }
}

bool wf_field_read(const wf_field *field, const wf_json *value, void *values) {
    void *place = (char *)values + field->offset;
    switch (field->kind) {
    case WF_FIELD_INTEGER:
        return wf_json_count(value, place);
    case WF_FIELD_NUMBER:
        *(double *)place = value->number;
        return value->kind == WEFT_JSON_NUMBER;
    case WF_FIELD_BOOL:
        *(bool *)place = value->number != 0;
        return value->kind == WEFT_JSON_BOOL;
    case WF_FIELD_CHOICE:
        for (int choice = 0; choice <= (int)field->most; choice++) {
            *(int *)place = choice;
            if (wf_json_equals(value, field->choices[choice]))
                return true;
        }
        return false;
    case WF_FIELD_TEXT:
        if (value->kind != WEFT_JSON_STRING || value->size > (size_t)field->most)
            return false;
        memcpy(place, value->string, value->size);
        return true;
    case WF_FIELD_TOKENS:
        return wf_read_end_tokens(value, place);
    case WF_FIELD_FACTORS:
        return wf_read_rope_factors(value, place);
    }
    return false;
}

weft_status wf_record_check(const wf_record *record, const void *values) {
    for (size_t i = 0; i < record->field_count; i++) {
        const wf_field *field = &record->fields[i];
        const void *place = place_of(field, values);
        if (field->kind == WF_FIELD_TEXT && !memchr(place, '\0', (size_t)field->most + 1))
            return wf_fail(WEFT_ERROR_ARGUMENT, "%s does not end with a NUL", field->name);
        if (field->kind == WF_FIELD_BOOL)
            continue;
        double value = wf_field_number(field, values);
        if (!(value >= field->least && value <= field->most))
            return wf_fail(WEFT_ERROR_ARGUMENT, "%s must be from %.16g to %.16g, not %.16g",
                           field->name, field->least, field->most, value);
    }
    return WEFT_OK;
}

weft_status wf_record_compare(const wf_record *record, const void *stored, const void *wanted) {
    return wf_record_compare_as(record, "the checkpoint", stored, wanted);
}

weft_status wf_record_compare_as(const wf_record *record, const char *holder, const void *stored,
                                 const void *wanted) {
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < record->field_count && status == WEFT_OK; i++) {
        const wf_field *field = &record->fields[i];
        wf_text before = {0}, now = {0};
        write_value(field, stored, &before);
        write_value(field, wanted, &now);
        if (before.failed || now.failed)
            status = wf_fail_memory();
        else if (!field->may_change && strcmp(wf_text_string(&before), wf_text_string(&now)) != 0)
            status = wf_fail(WEFT_ERROR_ARGUMENT, "%s has %s %s, not %s", holder, field->name,
                             wf_text_string(&before), wf_text_string(&now));
        wf_text_free(&before);
        wf_text_free(&now);
    }
    return status;
}

void wf_record_write(const wf_record *record, const void *values, wf_text *text) {
    wf_text_printf(text, "{\n  \"format\": \"%s\",\n  \"format_version\": %d", record->format,
                   record->version);
    for (size_t i = 0; i < record->field_count; i++) {
        if (record->fields[i].optional && wf_field_number(&record->fields[i], values) == 0)
            continue;
        wf_text_printf(text, ",\n  \"%s\": ", record->fields[i].name);
        write_value(&record->fields[i], values, text);
    }
    wf_text_printf(text, "\n}\n");
}

static const wf_field *find_field(const wf_record *record, const char *name) {
    for (size_t i = 0; i < record->field_count; i++)
        if (strcmp(record->fields[i].name, name) == 0)
            return &record->fields[i];
    return NULL;
}

static weft_status read_object(const wf_record *record, const wf_json *object, void *values) {
    const wf_json *format = wf_json_member(object, "format");
    const wf_json *stored_version = wf_json_member(object, "format_version");
    int64_t version;
    if (!wf_json_equals(format, record->format) || !wf_json_count(stored_version, &version))
        return wf_fail(WEFT_ERROR_FORMAT, "it does not have \"format\": \"%s\" and a version",
                       record->format);
    if (version > record->version)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "it has format version %" PRId64 ", and this Weft reads up to %d", version,
                       record->version);
    memset(values, 0, record->size);
    for (size_t i = 0; i < object->size; i++) {
        const wf_json *value = &object->items[i];
        if (value == format || value == stored_version)
            continue;
        const wf_field *field = find_field(record, value->key);
        if (!field)
            return wf_fail(WEFT_ERROR_UNSUPPORTED, "this Weft does not know the setting \"%s\"",
                           value->key);
        if (!wf_field_read(field, value, values))
            return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" has a value of the wrong kind", value->key);
    }
    return wf_record_check(record, values) == WEFT_OK ? WEFT_OK : WEFT_ERROR_FORMAT;
}

weft_status wf_record_read(const wf_record *record, const weft_host *host, const char *json,
                           size_t size, void *values) {
    wf_arena arena = {0};
    const wf_json *object;
    weft_status status = wf_json_parse(host, json, size, &arena, &object);
    if (status == WEFT_OK)
        status = read_object(record, object, values);
    wf_arena_free(&arena);
    return status;
}

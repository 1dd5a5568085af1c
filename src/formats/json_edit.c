#include "formats/json_edit.h"

#include <string.h>

#define BLANKS " \t\r\n"

static const char *skip_string(const char *at) {
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

/* Gives the end of the value that starts at `at`. */
static const char *skip_value(const char *at) {
    if (!strchr("\"[{", *at))
        return at + strcspn(at, ",}" BLANKS);
    int depth = 0;
    do {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        at = *at == '"' ? skip_string(at) : at + 1;
    } while (depth > 0);
    return at;
}

static void splice(wf_text *text, const char *start, const char *end, const wf_text *middle) {
    wf_text result = {.failed = middle->failed};
    wf_text_append(&result, text->data, (size_t)(start - text->data));
    wf_text_append(&result, wf_text_string(middle), middle->length);
    wf_text_append(&result, end, strlen(end));
    wf_text_free(text);
    *text = result;
}

void wf_json_set_member(wf_text *object, const char *key, const char *value) {
    if (object->failed)
        return;
    const char *first = strchr(object->data, '{') + 1, *start = first, *end = first;
    size_t length = strlen(key);
    bool found = false;
    for (const char *name; !found && *(name = end + strspn(end, "," BLANKS)) == '"';) {
        found = strncmp(name + 1, key, length) == 0 && name[length + 1] == '"';
        start = skip_string(name);
        start += strspn(start, ":" BLANKS);
        end = skip_value(start);
    }
    wf_text middle = {0};
    if (!found)
        wf_text_printf(&middle, "%s\n  \"%s\": ", end == first ? "" : ",", key);
    wf_text_printf(&middle, "%s", value);
    splice(object, found ? start : end, end, &middle);
    wf_text_free(&middle);
}

void wf_json_set_string(wf_text *object, const char *key, const char *string, size_t size) {
    wf_text value = {0};
    wf_text_json_string(&value, string, size);
    object->failed |= value.failed;
    wf_json_set_member(object, key, wf_text_string(&value));
    wf_text_free(&value);
}

#include "io/host/json_text.h"

#include <errno.h>

#include "base/utf8.h"
#include "io/os/file.h"

enum {
    MOST_VALUES = 1 << 24
};

wf_json_extent wf_json_measure(const char *text, size_t size) {
    wf_json_extent extent = {1};
    size_t depth = 0;
    bool quoted = false, opened = false;
    for (size_t at = 0; at < size && !extent.ends; at++) {
        char byte = text[at];
        if (quoted) {
            at += byte == '\\';
            quoted = byte != '"';
        } else if ((unsigned char)byte > ' ') {
            bool closes = byte == ']' || byte == '}';
            extent.values += byte == ',' || (opened && !closes);
            opened = byte == '[' || byte == '{';
            depth = depth + opened - (closes && depth > 0);
            quoted = byte == '"';
        } else {
            continue;
        }
        extent.ends = depth == 0 && !quoted;
        extent.size = at + 1;
    }
    return extent;
}

/* Where jansson runs out of memory it may give no reason, or blame the token that it was reading.
 */
weft_status wf_json_load_bytes(const char *text, size_t size, size_t flags, json_t **value,
                               json_error_t *error) {
    flags |= JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    *value = NULL;
    if (size > MOST_VALUES && wf_json_measure(text, size).values > MOST_VALUES)
        return wf_fail(WEFT_ERROR_LIMIT, "the JSON passes the limit of %d values", MOST_VALUES);
    errno = 0;
    *value = json_loadb(text, size, flags, error);
    if (*value)
        return WEFT_OK;
    if (errno == ENOMEM || json_error_code(error) == json_error_out_of_memory)
        return wf_fail_memory();
    if (json_error_code(error) == json_error_stack_overflow)
        return wf_fail(WEFT_ERROR_FORMAT, "the JSON is nested deeper than the limit of %d",
                       JSON_PARSER_MAX_DEPTH);
    return wf_fail(WEFT_ERROR_FORMAT, "bad JSON at line %d, column %d: %s", error->line,
                   error->column, error->text);
}

weft_status wf_json_load_text(const char *text, size_t size, json_t **root) {
    return wf_json_load_bytes(text, size, 0, root, &(json_error_t){0});
}

weft_status wf_json_load_file(const char *path, json_t **root) {
    *root = NULL;
    wf_text text = {0};
    weft_status status = wf_file_read(path, WF_MOST_SETTINGS_BYTES, &text);
    if (status == WEFT_OK) {
        size_t bom = wf_utf8_bom_size(text.data, text.length);
        status = wf_blame_file(path, wf_json_load_text(text.data + bom, text.length - bom, root));
    }
    wf_text_free(&text);
    return status;
}

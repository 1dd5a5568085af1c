/* A JSON document as a tree in an arena. The host does the parsing. */
#ifndef WF_FORMATS_JSON_H
#define WF_FORMATS_JSON_H

#include <stdint.h>

#include "base/arena.h"
#include "base/text.h"
#include "weft/host.h"

/* The largest whole number that every JSON reader holds exactly. */
#define WF_JSON_MOST_INTEGER ((INT64_C(1) << 53) - 1)

typedef struct wf_json {
    weft_json_kind kind;
    const char *key; /* of a member of an object */
    double number;
    const char *string; /* `size` bytes and a NUL */
    size_t size;        /* or the number of `items` */
    struct wf_json *items;
    struct wf_json *parent;
} wf_json;

/* Refuses a text with more values than the limit, since a tree takes many times its bytes. */
weft_status wf_json_check_values(const char *text, size_t size);

/* Parses a document, which must be an object. */
weft_status wf_json_parse(const weft_host *host, const char *text, size_t size, wf_arena *arena,
                          const wf_json **root);

/* The same for a document of any kind. */
weft_status wf_json_parse_value(const weft_host *host, const char *text, size_t size,
                                wf_arena *arena, const wf_json **root);

/* Each of these takes NULL as a value that is missing. */
const wf_json *wf_json_member(const wf_json *object, const char *key);
bool wf_json_is(const wf_json *value, weft_json_kind kind);
bool wf_json_equals(const wf_json *value, const char *string);

/* True if `value` is a whole number from 0 to WF_JSON_MOST_INTEGER. */
bool wf_json_count(const wf_json *value, int64_t *count);

/* Hands a finished text to a writer, and frees it. */
weft_status wf_json_deliver(wf_text *text, weft_writer writer);

#endif

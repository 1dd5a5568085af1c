#include "base/error.h"
#include "io/host/json_text.h"
#include "io/host/regex.h"
#include "io/host/unicode.h"
#include "io/os/clock.h"
#include "weft/io.h"

static weft_json_value describe(json_t *json, const char *key) {
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        return (weft_json_value){WEFT_JSON_OBJECT, key, .size = json_object_size(json)};
    case JSON_ARRAY:
        return (weft_json_value){WEFT_JSON_ARRAY, key, .size = json_array_size(json)};
    case JSON_STRING:
        return (weft_json_value){WEFT_JSON_STRING, key, .string = json_string_value(json),
                                 .size = json_string_length(json)};
    case JSON_INTEGER:
    case JSON_REAL:
        return (weft_json_value){WEFT_JSON_NUMBER, key, json_number_value(json)};
    case JSON_TRUE:
    case JSON_FALSE:
        return (weft_json_value){WEFT_JSON_BOOL, key, json_is_true(json)};
    default:
        return (weft_json_value){WEFT_JSON_NULL, key};
    }
}

/* jansson bounds the depth of what it parses, and so of this recursion. */
static weft_status walk(json_t *json, const char *key, weft_json_visitor visit, void *state) {
    weft_json_value value = describe(json, key);
    WF_TRY(visit(&value, state));
    for (size_t i = 0; i < json_array_size(json); i++)
        WF_TRY(walk(json_array_get(json, i), NULL, visit, state));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        WF_TRY(walk(json_object_iter_value(at), json_object_iter_key(at), visit, state));
    return WEFT_OK;
}

static weft_status parse_json(const char *text, size_t size, weft_json_visitor visit, void *state,
                              void *user) {
    (void)user;
    json_t *root;
    WF_TRY(wf_json_load_text(text, size, &root));
    weft_status status = walk(root, NULL, visit, state);
    json_decref(root);
    return status;
}

static double local_time(void *user) {
    (void)user;
    return wf_clock_local_time();
}

const weft_host *weft_native_host(void) {
    static const weft_host host = {.parse_json = parse_json,
                                   .compile_regex = wf_regex_compile,
                                   .match_regex = wf_regex_match,
                                   .free_regex = wf_regex_free,
                                   .normalize = wf_unicode_normalize,
                                   .local_time = local_time};
    return &host;
}

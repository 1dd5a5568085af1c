/* What libweft asks of the program around it. It works on memory alone and has no parser of its
 * own, so that it also builds to WebAssembly. Native programs use weft_native_host of weft/io.h. */
#ifndef WEFT_HOST_H
#define WEFT_HOST_H

#include <stddef.h>

#include "weft/status.h"

WEFT_BEGIN_DECLS

typedef enum weft_json_kind {
    WEFT_JSON_NULL,
    WEFT_JSON_BOOL,
    WEFT_JSON_NUMBER,
    WEFT_JSON_STRING,
    WEFT_JSON_ARRAY,
    WEFT_JSON_OBJECT
} weft_json_kind;

/* One value of a document. Its strings are UTF-8, and need last only while it is visited. */
typedef struct weft_json_value {
    weft_json_kind kind;
    const char *key;    /* of a member of an object, ending with a NUL; otherwise NULL */
    double number;      /* 0 or 1 for a bool */
    const char *string; /* `size` bytes */
    size_t size;        /* for an array or an object, how many values it holds */
} weft_json_value;

typedef weft_status (*weft_json_visitor)(const weft_json_value *value, void *state);

/* A match of a regular expression: the bytes from `start` up to `end`. */
typedef weft_status (*weft_match_visitor)(size_t start, size_t end, void *state);

/* Unicode's normal forms, and its two letter cases. A letter's case changes without regard to its
 * neighbours or to any language. */
typedef enum weft_text_form {
    WEFT_TEXT_NFC,
    WEFT_TEXT_NFD,
    WEFT_TEXT_NFKC,
    WEFT_TEXT_NFKD,
    WEFT_TEXT_LOWERCASE,
    WEFT_TEXT_UPPERCASE
} weft_text_form;

/* `size` bytes of UTF-8, which need last only while they are visited. */
typedef weft_status (*weft_text_visitor)(const char *text, size_t size, void *state);

typedef struct weft_host {
    /* Parses a document and visits each value, an array or an object before what it holds. Stops
     * at a visit that fails. Bad JSON is WEFT_ERROR_FORMAT, with weft_set_last_error. */
    weft_status (*parse_json)(const char *text, size_t size, weft_json_visitor visit, void *state,
                              void *user);
    /* Regular expressions over Unicode, with classes such as \p{L}; the pattern \X matches a
     * grapheme cluster. Only tokenizers use them. `match_regex` visits, in order, each match that
     * is not empty, and stops at a visit that fails. Its text is well-formed UTF-8. A visit may
     * match another expression. */
    weft_status (*compile_regex)(const char *pattern, void **regex, void *user);
    weft_status (*match_regex)(void *regex, const char *text, size_t size, weft_match_visitor visit,
                               void *state, void *user);
    void (*free_regex)(void *regex, void *user);
    void *user;
    /* Puts well-formed UTF-8 into a form, and visits the result once. Only tokenizers with a
     * normalizer and chat templates use it. */
    weft_status (*normalize)(weft_text_form form, const char *text, size_t size,
                             weft_text_visitor visit, void *state, void *user);
    /* What the local clock shows, as the seconds since it showed the start of 1970. Only chat
     * templates that print the date use it. */
    double (*local_time)(void *user);
} weft_host;

/* Takes a file's bytes, piece by piece. A failure ends the writing. */
typedef struct weft_writer {
    weft_status (*write)(const void *bytes, size_t size, void *user);
    void *user;
} weft_writer;

/* A file's bytes, which are not copied. A function that keeps them calls `release`, if it is set,
 * when it is done with them, and also when it fails. */
typedef struct weft_bytes {
    const void *data;
    size_t size;
    void (*release)(const struct weft_bytes *bytes);
    void *user;
} weft_bytes;

WEFT_END_DECLS

#endif

/* Structs as JSON objects. One table for each struct drives its writing, reading, checking and
 * comparing. A field that a file lacks is zero, so a new field's zero must mean what was done
 * before it existed. A field that a table lacks is refused, since it would change the result. */
#ifndef WF_LM_CONFIG_FIELDS_H
#define WF_LM_CONFIG_FIELDS_H

#include "formats/json.h"
#include "weft/lm.h"

typedef enum wf_field_kind {
    WF_FIELD_INTEGER, /* int64_t */
    WF_FIELD_NUMBER,  /* double */
    WF_FIELD_BOOL,
    WF_FIELD_CHOICE, /* an enum */
    WF_FIELD_TEXT,   /* char[most + 1] */
    WF_FIELD_TOKENS, /* weft_lm_end_tokens */
    WF_FIELD_FACTORS /* weft_lm_rope_factors */
} wf_field_kind;

typedef struct wf_field {
    const char *name;
    size_t offset;
    wf_field_kind kind;
    double least, most;
    bool may_change;            /* when a run resumes */
    bool optional;              /* left out of a file when it is zero */
    const char *const *choices; /* the names of an enum's values, from 0 to `most` */
} wf_field;

typedef struct wf_record {
    const char *format; /* stored, with the version, as "format" and "format_version" */
    int version;
    size_t size;
    const wf_field *fields;
    size_t field_count;
} wf_record;

/* Fails, naming the field, if one is out of its range. */
weft_status wf_record_check(const wf_record *record, const void *values);

/* Fails, naming the field, if one that may not change differs. */
weft_status wf_record_compare(const wf_record *record, const void *stored, const void *wanted);

/* The same, with a message that starts with `holder` in place of "the checkpoint". */
weft_status wf_record_compare_as(const wf_record *record, const char *holder, const void *stored,
                                 const void *wanted);

void wf_record_write(const wf_record *record, const void *values, wf_text *text);
weft_status wf_record_read(const wf_record *record, const weft_host *host, const char *json,
                           size_t size, void *values);

/* The field's value, where a text or a list counts as its length. */
double wf_field_number(const wf_field *field, const void *values);

/* Sets the field; false if the value is of the wrong kind. */
bool wf_field_read(const wf_field *field, const wf_json *value, void *values);

/* Reads a list of numbers. */
bool wf_read_rope_factors(const wf_json *value, weft_lm_rope_factors *factors);

/* Reads one id, or a list of them. */
bool wf_read_end_tokens(const wf_json *value, weft_lm_end_tokens *tokens);

#endif

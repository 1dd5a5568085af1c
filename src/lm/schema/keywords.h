/* The vocabulary of JSON Schema: which keywords there are, and what their names and references
 * stand for. */
#ifndef WF_LM_SCHEMA_KEYWORDS_H
#define WF_LM_SCHEMA_KEYWORDS_H

#include "formats/json.h"

/* Sets of types have a bit for each weft_json_kind. That of numbers stands for the integers, and
 * this one for the others. */
enum {
    WF_FRACTIONS = 1 << (WEFT_JSON_OBJECT + 1),
    WF_ALL_TYPES = 2 * WF_FRACTIONS - 1
};

/* Fails with a message that starts with the place of `value` in its schema. */
weft_status wf_fail_at(const wf_json *value, weft_status status, const char *format, ...)
    WF_PRINTF(3, 4);

/* Checks that `schema` is a boolean, or an object whose own keywords are all well-formed, and
 * either enforced or annotations. */
weft_status wf_check_keywords(const wf_json *schema);

/* The types that a schema allows by its "type". */
unsigned wf_allowed_types(const wf_json *schema);

/* The first of a schema's keywords that constrains values of this kind alone, or NULL. */
const wf_json *wf_keyword_for(const wf_json *schema, weft_json_kind kind);

/* The pattern that enforces a "format", or NULL. */
const char *wf_format_pattern(const char *format);

/* Finds what a "$ref" points to. */
weft_status wf_resolve_reference(const wf_json *reference, const wf_json **target);

#endif

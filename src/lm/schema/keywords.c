#include "lm/schema/keywords.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* ---- Places ---- */

static void write_pointer(wf_text *text, const wf_json *value) {
    if (!value->parent)
        return;
    write_pointer(text, value->parent);
    if (value->key)
        wf_text_printf(text, "/%s", value->key);
    else
        wf_text_printf(text, "/%td", value - value->parent->items);
}

weft_status wf_fail_at(const wf_json *value, weft_status status, const char *format, ...) {
    if (status == WEFT_ERROR_MEMORY)
        return wf_fail_memory();
    wf_text message = {0};
    wf_text_printf(&message, "in the schema at #");
    write_pointer(&message, value);
    wf_text_printf(&message, ": ");
    va_list arguments;
    va_start(arguments, format);
    wf_text_vprintf(&message, format, arguments);
    va_end(arguments);
    status = message.failed ? wf_fail_memory() : wf_fail(status, "%s", message.data);
    wf_text_free(&message);
    return status;
}

/* ---- Types ---- */

static unsigned named_type(const wf_json *name) {
    static const char *const names[] = {"null", "boolean", "integer", "string", "array", "object"};
    for (size_t kind = 0; kind < WF_COUNT(names); kind++)
        if (wf_json_equals(name, names[kind]))
            return 1U << kind;
    return wf_json_equals(name, "number") ? 1U << WEFT_JSON_NUMBER | WF_FRACTIONS : 0;
}

/* 0 if one of the names is no type's. */
static unsigned named_types(const wf_json *names) {
    unsigned types = named_type(names);
    for (size_t i = 0; names->kind == WEFT_JSON_ARRAY && i < names->size; i++) {
        if (!named_type(&names->items[i]))
            return 0;
        types |= named_type(&names->items[i]);
    }
    return types;
}

unsigned wf_allowed_types(const wf_json *schema) {
    const wf_json *names = wf_json_member(schema, "type");
    return names ? named_types(names) : WF_ALL_TYPES;
}

/* ---- Keywords ---- */

typedef enum form {
    ANYTHING, /* or a schema, which is checked where it is used */
    TYPES,
    COUNT,
    NUMBER,
    TEXT,
    TEXTS,
    LIST,
    MAP
} form;

typedef struct keyword {
    const char *name;
    form form;
    weft_json_kind kind; /* of the values that it constrains; null if that is all of them */
} keyword;

static const keyword keywords[] = {
    {"type", TYPES},
    {"enum", LIST},
    {"const", ANYTHING},
    {"$ref", TEXT},
    {"anyOf", LIST},
    {"oneOf", LIST},
    {"allOf", LIST},
    {"minimum", NUMBER, WEFT_JSON_NUMBER},
    {"maximum", NUMBER, WEFT_JSON_NUMBER},
    {"exclusiveMinimum", NUMBER, WEFT_JSON_NUMBER},
    {"exclusiveMaximum", NUMBER, WEFT_JSON_NUMBER},
    {"multipleOf", NUMBER, WEFT_JSON_NUMBER},
    {"minLength", COUNT, WEFT_JSON_STRING},
    {"maxLength", COUNT, WEFT_JSON_STRING},
    {"pattern", TEXT, WEFT_JSON_STRING},
    {"format", TEXT, WEFT_JSON_STRING},
    {"items", ANYTHING, WEFT_JSON_ARRAY},
    {"prefixItems", LIST, WEFT_JSON_ARRAY},
    {"additionalItems", ANYTHING, WEFT_JSON_ARRAY},
    {"minItems", COUNT, WEFT_JSON_ARRAY},
    {"maxItems", COUNT, WEFT_JSON_ARRAY},
    {"properties", MAP, WEFT_JSON_OBJECT},
    {"required", TEXTS, WEFT_JSON_OBJECT},
    {"additionalProperties", ANYTHING, WEFT_JSON_OBJECT},
    {"propertyNames", ANYTHING, WEFT_JSON_OBJECT},
};

static const keyword *find_keyword(const char *name) {
    for (size_t i = 0; i < WF_COUNT(keywords); i++)
        if (strcmp(name, keywords[i].name) == 0)
            return &keywords[i];
    return NULL;
}

static bool is_annotation(const wf_json *member) {
    static const char *const names[] = {
        "$schema",      "$id",        "$comment",        "$defs",
        "definitions",  "title",      "default",         "examples",
        "example",      "deprecated", "description",     "discriminator",
        "readOnly",     "writeOnly",  "contentEncoding", "contentMediaType",
        "contentSchema"};
    for (size_t i = 0; i < WF_COUNT(names); i++)
        if (strcmp(member->key, names[i]) == 0)
            return true;
    bool asks_nothing = member->kind == WEFT_JSON_BOOL && member->number == 0;
    return strncmp(member->key, "x-", 2) == 0 ||
           (asks_nothing && strcmp(member->key, "uniqueItems") == 0);
}

static bool is_text(const wf_json *value) {
    return value->kind == WEFT_JSON_STRING && strlen(value->string) == value->size;
}

/* What a value that does not have its form should be; NULL if it has it. */
static const char *misfit(const wf_json *value, form wanted) {
    switch (wanted) {
    case TYPES:
        return named_types(value) ? NULL : "the name of a type, or a list of them";
    case COUNT:
        return wf_json_count(value, &(int64_t){0}) ? NULL : "a whole number, at least 0";
    case NUMBER:
        return value->kind == WEFT_JSON_NUMBER ? NULL : "a number";
    case TEXT:
        return is_text(value) ? NULL : "a string";
    case TEXTS:
        for (size_t i = 0; value->kind == WEFT_JSON_ARRAY && i < value->size; i++)
            if (!is_text(&value->items[i]))
                return "a list of strings";
        return misfit(value, LIST);
    case LIST:
        return value->kind == WEFT_JSON_ARRAY ? NULL : "a list";
    case MAP:
        return value->kind == WEFT_JSON_OBJECT ? NULL : "an object";
    default:
        return NULL;
    }
}

weft_status wf_check_keywords(const wf_json *schema) {
    if (schema->kind != WEFT_JSON_OBJECT && schema->kind != WEFT_JSON_BOOL)
        return wf_fail_at(schema, WEFT_ERROR_FORMAT, "a schema must be an object or a boolean");
    for (size_t i = 0; i < schema->size; i++) {
        const wf_json *member = &schema->items[i];
        const keyword *known = find_keyword(member->key);
        if (!known && !is_annotation(member))
            return wf_fail_at(schema, WEFT_ERROR_UNSUPPORTED,
                              "the keyword \"%s\" cannot be enforced", member->key);
        const char *wanted = known ? misfit(member, known->form) : NULL;
        if (wanted)
            return wf_fail_at(schema, WEFT_ERROR_FORMAT, "\"%s\" must be %s", member->key, wanted);
    }
    return WEFT_OK;
}

const wf_json *wf_keyword_for(const wf_json *schema, weft_json_kind kind) {
    for (size_t i = 0; kind != WEFT_JSON_NULL && i < schema->size; i++) {
        const keyword *known = find_keyword(schema->items[i].key);
        if (known && known->kind == kind)
            return &schema->items[i];
    }
    return NULL;
}

/* ---- Formats ---- */

#define FOURTH "(0[48]|[2468][048]|[13579][26])" /* two digits that divide by 4, but for 00 */
#define DAY "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define YEAR "([1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])"
#define DATE "(" YEAR "-" DAY "|(\\d\\d" FOURTH "|" FOURTH "00)-02-29)"
#define MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME MINUTE ":[0-5]\\d(\\.\\d{1,6})?(Z|[+-]" MINUTE ")"
#define N "\\d{1,5}"
#define HOURS "T(" N "H(" N "M(" N "S)?)?|" N "M(" N "S)?|" N "S)"
#define DURATION "P((" N "Y(" N "M(" N "D)?)?|" N "M(" N "D)?|" N "D)(" HOURS ")?|" HOURS "|" N "W)"
#define LABEL "[A-Za-z0-9]{1,24}(-[A-Za-z0-9]{1,12}){0,2}"
#define HOST "(" LABEL "\\.){0,3}" LABEL
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define HEX "[0-9a-fA-F]"
#define GROUP HEX "{1,4}"
#define GROUPS(most) "(" GROUP "(:" GROUP "){0," #most "})?"
#define URI_CHARACTER "([\\w.~!$&'()*+,;=:@/?-]|%" HEX "{2})"

/* Each matches the usual spellings of its format, and nothing that is not of it. */
const char *wf_format_pattern(const char *format) {
    static const char *const formats[][2] = {
        {"date", "^" DATE "$"},
        {"time", "^" TIME "$"},
        {"date-time", "^" DATE "T" TIME "$"},
        {"duration", "^" DURATION "$"},
        {"hostname", "^" HOST "$"},
        {"email", "^[\\w+-]{1,20}(\\.[\\w+-]{1,20}){0,2}@(" LABEL "\\.){1,3}[A-Za-z]{2,20}$"},
        {"ipv4", "^(" OCTET "\\.){3}" OCTET "$"},
        {"ipv6", "^((" GROUP ":){7}" GROUP "|" GROUPS(3) "::" GROUPS(2) ")$"},
        {"uuid", "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$"},
        {"uri", "^[a-z]{1,10}://" HOST "(:[1-9]\\d{0,3})?([/?]" URI_CHARACTER "*)?(#" URI_CHARACTER
                "*)?$"},
    };
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (strcmp(format, formats[i][0]) == 0)
            return formats[i][1];
    return NULL;
}

/* ---- References ---- */

/* Takes one step of a JSON Pointer in a URI, and undoes its escapes. */
static void take_step(const char **pointer, wf_text *step) {
    const char *at = *pointer + 1;
    for (step->length = 0; *at && *at != '/'; at++) {
        char byte = *at;
        if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
            byte = *++at == '0' ? '~' : '/';
        } else if (at[0] == '%' && at[1] && at[2]) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        wf_text_append(step, &byte, 1);
    }
    wf_text_append(step, "", 1);
    *pointer = at;
}

static const wf_json *child(const wf_json *value, const char *step) {
    if (value->kind != WEFT_JSON_ARRAY)
        return wf_json_member(value, step);
    char *end;
    unsigned long index = strtoul(step, &end, 10);
    return end > step && !*end && index < value->size ? &value->items[index] : NULL;
}

/* "#" is the innermost schema that has an "$id", or else the whole document. */
weft_status wf_resolve_reference(const wf_json *reference, const wf_json **target) {
    const char *pointer = reference->string + 1;
    if (reference->string[0] != '#' || (*pointer && *pointer != '/'))
        return wf_fail_at(reference->parent, WEFT_ERROR_UNSUPPORTED,
                          "\"$ref\" must point into the schema, as \"#/$defs/name\" does");
    const wf_json *at = reference->parent;
    while (at->parent && !wf_json_is(wf_json_member(at, "$id"), WEFT_JSON_STRING))
        at = at->parent;
    wf_text step = {0};
    while (at && *pointer) {
        take_step(&pointer, &step);
        at = child(at, wf_text_string(&step));
    }
    bool failed = step.failed;
    wf_text_free(&step);
    *target = at;
    if (failed)
        return wf_fail_memory();
    return at ? WEFT_OK
              : wf_fail_at(reference->parent, WEFT_ERROR_FORMAT, "there is no %s",
                           reference->string);
}

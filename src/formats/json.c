#include "formats/json.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

enum {
    MOST_VALUES = 1 << 24 /* enough for the largest tokenizer that Weft writes */
};

typedef struct builder {
    wf_arena *arena;
    wf_json *next; /* where the next value goes; NULL once the document is whole */
} builder;

/* The place of the first value after `node` and all that it holds. */
static wf_json *after(wf_json *node) {
    for (; node->parent; node = node->parent)
        if (node + 1 < node->parent->items + node->parent->size)
            return node + 1;
    return NULL;
}

static const char *copy_string(wf_arena *arena, const char *bytes, size_t size) {
    char *copy = WF_NEW(arena, char, size + 1);
    if (copy && size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

static weft_status add_value(const weft_json_value *value, void *state) {
    builder *tree = state;
    wf_json *node = tree->next;
    if (!node || wf_json_is(node->parent, WEFT_JSON_OBJECT) != (value->key != NULL))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the host's JSON parser gave a value out of place");
    node->kind = value->kind;
    node->number = value->number;
    node->size = value->size;
    if (value->key)
        node->key = copy_string(tree->arena, value->key, strlen(value->key));
    if (value->kind == WEFT_JSON_STRING)
        node->string = copy_string(tree->arena, value->string, value->size);
    if ((value->kind == WEFT_JSON_ARRAY || value->kind == WEFT_JSON_OBJECT) && value->size > 0)
        node->items = WF_NEW(tree->arena, wf_json, value->size);
    if (tree->arena->failed)
        return wf_fail_memory();
    for (size_t i = 0; node->items && i < node->size; i++)
        node->items[i].parent = node;
    tree->next = node->items ? node->items : after(node);
    return WEFT_OK;
}

weft_status wf_json_check_values(const char *text, size_t size) {
    size_t values = 0;
    bool in_string = false;
    for (size_t at = 0; size > MOST_VALUES && at < size; at++) {
        if (text[at] == '\\')
            at++;
        else if (text[at] == '"')
            in_string = !in_string;
        else if (!in_string && (text[at] == ',' || text[at] == '[' || text[at] == '{') &&
                 ++values > MOST_VALUES)
            return wf_fail(WEFT_ERROR_LIMIT, "the JSON is past the limit of %d values",
                           MOST_VALUES);
    }
    return WEFT_OK;
}

weft_status wf_json_parse_value(const weft_host *host, const char *text, size_t size,
                                wf_arena *arena, const wf_json **root) {
    if (!host || !host->parse_json)
        return wf_fail(WEFT_ERROR_ARGUMENT, "reading JSON needs a host with parse_json");
    WF_TRY(wf_json_check_values(text, size));
    wf_json *top = WF_NEW(arena, wf_json, 1);
    if (!top)
        return wf_fail_memory();
    builder tree = {arena, top};
    size_t bom = wf_utf8_bom_size(text, size);
    WF_TRY(host->parse_json(text + bom, size - bom, add_value, &tree, host->user));
    if (tree.next)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the host's JSON parser left values out");
    *root = top;
    return WEFT_OK;
}

weft_status wf_json_parse(const weft_host *host, const char *text, size_t size, wf_arena *arena,
                          const wf_json **root) {
    WF_TRY(wf_json_parse_value(host, text, size, arena, root));
    return (*root)->kind == WEFT_JSON_OBJECT
               ? WEFT_OK
               : wf_fail(WEFT_ERROR_FORMAT, "the JSON is not an object");
}

const wf_json *wf_json_member(const wf_json *object, const char *key) {
    for (size_t i = 0; wf_json_is(object, WEFT_JSON_OBJECT) && i < object->size; i++)
        if (strcmp(object->items[i].key, key) == 0)
            return &object->items[i];
    return NULL;
}

bool wf_json_is(const wf_json *value, weft_json_kind kind) {
    return value && value->kind == kind;
}

bool wf_json_equals(const wf_json *value, const char *string) {
    return wf_json_is(value, WEFT_JSON_STRING) && value->size == strlen(string) &&
           strcmp(value->string, string) == 0;
}

bool wf_json_count(const wf_json *value, int64_t *count) {
    if (!wf_json_is(value, WEFT_JSON_NUMBER) || value->number != floor(value->number) ||
        value->number < 0 || value->number > (double)WF_JSON_MOST_INTEGER)
        return false;
    *count = (int64_t)value->number;
    return true;
}

weft_status wf_json_deliver(wf_text *text, weft_writer writer) {
    weft_status status =
        text->failed ? wf_fail_memory() : writer.write(text->data, text->length, writer.user);
    wf_text_free(text);
    return status;
}

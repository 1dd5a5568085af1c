#include "tokenizer/template/value.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/template/text.h"

/* A template comes from a file, so its work is bounded. docs/limits.md states these. */
enum {
    BASE_STEPS = 1 << 21,
    BASE_BYTES = 16 << 20,
    BASE_TEXT = 1 << 20,
    STEPS_FOR_A_BYTE = 256, /* of data; and as many bytes of memory */
    TEXT_FOR_A_BYTE = 16,
    MOST_BYTES = 1 << 30,
    MOST_DEPTH = 256,
    BYTES_IN_A_STEP = 16,
    FIRST_CAPACITY = 4
};

/* ---- The rendering ---- */

wf_rendering wf_rendering_start(const weft_host *host, size_t data_size) {
    int64_t size = (int64_t)(data_size < MOST_BYTES ? data_size : MOST_BYTES);
    return (wf_rendering){.host = host,
                          .steps_left = wf_min(BASE_STEPS + size * STEPS_FOR_A_BYTE, MOST_BYTES),
                          .bytes_left = wf_min(BASE_BYTES + size * STEPS_FOR_A_BYTE, MOST_BYTES),
                          .most_text = wf_min(BASE_TEXT + size * TEXT_FOR_A_BYTE, MOST_BYTES)};
}

wf_value wf_raise(wf_rendering *run, weft_status status, const char *format, ...) {
    if (run->status != WEFT_OK)
        return WF_UNDEFINED;
    char reason[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (status == WEFT_ERROR_MEMORY)
        run->status = wf_fail_memory();
    else if (run->line > 0)
        run->status = wf_fail(status, "line %d of the chat template: %s", run->line, reason);
    else
        run->status = wf_fail(status, "in the conversation: %s", reason);
    return WF_UNDEFINED;
}

wf_value wf_cannot(wf_rendering *run, const char *use, wf_value value) {
    static const char *const kinds[] = {
        "an undefined value", "none",   "a boolean", "an integer",  "a float",
        "a string",           "a list", "a tuple",   "a generator", "a dict",
        "a namespace",        "a loop", "a macro",   "a function"};
    if (value.kind == WF_VALUE_UNDEFINED && value.missing)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "\"%s\" is undefined", value.missing);
    return wf_raise(run, WEFT_ERROR_ARGUMENT, "cannot %s %s", use, kinds[value.kind]);
}

bool wf_spend(wf_rendering *run, size_t steps) {
    if (steps > (uint64_t)run->steps_left)
        wf_raise(run, WEFT_ERROR_LIMIT, "it passes the limit of steps");
    else
        run->steps_left -= (int64_t)steps;
    return run->status == WEFT_OK;
}

bool wf_spend_bytes(wf_rendering *run, size_t bytes) {
    return wf_spend(run, 1 + bytes / BYTES_IN_A_STEP);
}

bool wf_descend(wf_rendering *run) {
    if (run->depth == MOST_DEPTH)
        wf_raise(run, WEFT_ERROR_LIMIT, "it is nested deeper than the limit of %d", MOST_DEPTH);
    if (!wf_spend(run, 1))
        return false;
    run->depth++;
    return true;
}

void *wf_room(wf_rendering *run, size_t count, size_t item_size) {
    size_t size = 0;
    if (!wf_size_mul(count, item_size, &size) || size > (uint64_t)run->bytes_left)
        wf_raise(run, WEFT_ERROR_LIMIT, "it passes the limit of memory");
    if (!wf_spend(run, 1))
        return NULL;
    run->bytes_left -= (int64_t)size;
    void *room = wf_arena_alloc(&run->arena, count, item_size);
    if (!room)
        wf_raise(run, WEFT_ERROR_MEMORY, "no memory");
    return room;
}

/* Makes room for one more item in an array, which may move. NULL after a failure. */
static void *with_room(wf_rendering *run, void *items, size_t count, size_t *capacity,
                       size_t item_size) {
    if (count < *capacity)
        return items;
    size_t wanted = 2 * count + FIRST_CAPACITY;
    void *larger = wf_room(run, wanted, item_size);
    if (larger && count > 0)
        memcpy(larger, items, count * item_size);
    if (larger)
        *capacity = wanted;
    return larger;
}

wf_value wf_argument(const wf_arguments *arguments, int position, const char *name) {
    for (int i = 0; i < arguments->count; i++)
        if (arguments->names[i] ? name && strcmp(arguments->names[i], name) == 0 : i == position)
            return arguments->values[i];
    return WF_UNDEFINED;
}

/* ---- Making values ---- */

wf_value wf_bool_value(bool truth) {
    return (wf_value){WF_VALUE_BOOL, .integer = truth};
}

wf_value wf_integer_value(int64_t integer) {
    return (wf_value){WF_VALUE_INTEGER, .integer = integer};
}

wf_value wf_float_value(double real) {
    return (wf_value){WF_VALUE_FLOAT, .real = real};
}

wf_value wf_string_value(wf_string string) {
    return (wf_value){WF_VALUE_STRING, .string = string};
}

wf_value wf_list_value(wf_value_kind kind, const wf_value *items, size_t count) {
    return (wf_value){kind, .list = {items, items ? count : 0}};
}

wf_string wf_literal(const char *text) {
    return (wf_string){text, strlen(text)};
}

static wf_value container_from_json(wf_rendering *run, const wf_json *json, wf_origin origin) {
    if (json->kind == WEFT_JSON_ARRAY) {
        wf_value *items = wf_room(run, json->size, sizeof *items);
        for (size_t i = 0; items && i < json->size; i++)
            items[i] = wf_value_from_json(run, &json->items[i], origin);
        return wf_list_value(WF_VALUE_LIST, items, json->size);
    }
    wf_value dict = wf_new_dict(run, WF_VALUE_DICT);
    struct wf_entry *entries = wf_room(run, json->size, sizeof *entries);
    if (!entries)
        return WF_UNDEFINED;
    for (size_t i = 0; i < json->size; i++) {
        const char *key = json->items[i].key;
        entries[i].key = wf_string_value((wf_string){key, strlen(key), .origin = origin});
        entries[i].value = wf_value_from_json(run, &json->items[i], origin);
    }
    *dict.dict = (wf_dict){entries, json->size, json->size};
    return dict;
}

wf_value wf_value_from_json(wf_rendering *run, const wf_json *json, wf_origin origin) {
    double number = json->number;
    switch (json->kind) {
    case WEFT_JSON_NULL:
        return WF_NONE;
    case WEFT_JSON_BOOL:
        return wf_bool_value(number != 0);
    case WEFT_JSON_NUMBER:
        if (number == floor(number) && fabs(number) <= (double)WF_JSON_MOST_INTEGER)
            return wf_integer_value((int64_t)number);
        return wf_float_value(number);
    case WEFT_JSON_STRING:
        return wf_string_value((wf_string){json->string, json->size, .origin = origin});
    default:
        if (!wf_descend(run))
            return WF_UNDEFINED;
        wf_value container = container_from_json(run, json, origin);
        run->depth--;
        return container;
    }
}

/* ---- Asking about values ---- */

bool wf_is_integer(wf_value value) {
    return value.kind == WF_VALUE_BOOL || value.kind == WF_VALUE_INTEGER;
}

bool wf_is_number(wf_value value) {
    return wf_is_integer(value) || value.kind == WF_VALUE_FLOAT;
}

bool wf_is_list(wf_value value) {
    return value.kind >= WF_VALUE_LIST && value.kind <= WF_VALUE_GENERATOR;
}

bool wf_is_given(wf_value value) {
    return value.kind != WF_VALUE_UNDEFINED && value.kind != WF_VALUE_NONE;
}

double wf_real_of(wf_value number) {
    return number.kind == WF_VALUE_FLOAT ? number.real : (double)number.integer;
}

bool wf_is_true(wf_value value) {
    if (wf_is_number(value))
        return wf_real_of(value) != 0;
    if (value.kind == WF_VALUE_STRING)
        return value.string.size > 0;
    if (value.kind == WF_VALUE_LIST || value.kind == WF_VALUE_TUPLE)
        return value.list.count > 0;
    return value.kind == WF_VALUE_DICT ? value.dict->count > 0 : wf_is_given(value);
}

int64_t wf_need_integer(wf_rendering *run, wf_value value) {
    if (wf_is_integer(value))
        return value.integer;
    wf_cannot(run, "take an integer from", value);
    return 0;
}

wf_string wf_need_string(wf_rendering *run, wf_value value) {
    if (value.kind == WF_VALUE_STRING)
        return value.string;
    wf_cannot(run, "take a string from", value);
    return wf_literal("");
}

static bool containers_equal(wf_rendering *run, wf_value a, wf_value b) {
    if (a.kind != WF_VALUE_DICT) {
        bool equal = a.list.count == b.list.count;
        for (size_t i = 0; equal && i < a.list.count; i++)
            equal = wf_values_equal(run, a.list.items[i], b.list.items[i]);
        return equal;
    }
    bool equal = a.dict->count == b.dict->count;
    for (size_t i = 0; equal && i < a.dict->count; i++) {
        const wf_value *other = wf_dict_find(run, b.dict, a.dict->entries[i].key);
        equal = other && wf_values_equal(run, a.dict->entries[i].value, *other);
    }
    return equal;
}

bool wf_values_equal(wf_rendering *run, wf_value a, wf_value b) {
    if (!wf_spend(run, 1))
        return false;
    if (wf_is_number(a) && wf_is_number(b))
        return wf_is_integer(a) && wf_is_integer(b) ? a.integer == b.integer
                                                    : wf_real_of(a) == wf_real_of(b);
    if (a.kind != b.kind)
        return false;
    if (a.kind == WF_VALUE_STRING)
        return a.string.size == b.string.size && wf_values_order(run, a, b) == 0;
    if (!wf_is_list(a) && a.kind != WF_VALUE_DICT)
        return a.kind == WF_VALUE_NAMESPACE ? a.dict == b.dict : !wf_is_given(a);
    if (!wf_descend(run))
        return false;
    bool equal = containers_equal(run, a, b);
    run->depth--;
    return equal;
}

#define SIGN_OF(a, b) (((a) > (b)) - ((a) < (b)))

int wf_values_order(wf_rendering *run, wf_value a, wf_value b) {
    if (wf_is_integer(a) && wf_is_integer(b))
        return SIGN_OF(a.integer, b.integer);
    if (wf_is_number(a) && wf_is_number(b))
        return SIGN_OF(wf_real_of(a), wf_real_of(b));
    if (a.kind == WF_VALUE_STRING && b.kind == WF_VALUE_STRING) {
        size_t shared = a.string.size < b.string.size ? a.string.size : b.string.size;
        int order =
            wf_spend_bytes(run, shared) ? memcmp(a.string.bytes, b.string.bytes, shared) : 0;
        return order != 0 ? order : SIGN_OF(a.string.size, b.string.size);
    }
    if (!wf_is_list(a) || a.kind != b.kind) {
        wf_cannot(run, "compare this with", wf_is_given(a) ? b : a);
        return 0;
    }
    if (!wf_descend(run))
        return 0;
    size_t i = 0, shared = a.list.count < b.list.count ? a.list.count : b.list.count;
    while (i < shared && wf_values_equal(run, a.list.items[i], b.list.items[i]))
        i++;
    int order = i < shared ? wf_values_order(run, a.list.items[i], b.list.items[i])
                           : SIGN_OF(a.list.count, b.list.count);
    run->depth--;
    return order;
}

wf_string wf_substring(wf_string text, size_t start, size_t end) {
    text.bytes += start;
    text.size = end - start;
    if (text.origins)
        text.origins += start;
    return text;
}

wf_values wf_items_of(wf_rendering *run, wf_value value) {
    if (wf_is_list(value))
        return wf_spend_bytes(run, value.list.count) ? value.list : (wf_values){0};
    wf_growing items = {0};
    if (value.kind == WF_VALUE_DICT) {
        for (size_t i = 0; i < value.dict->count && run->status == WEFT_OK; i++)
            wf_grow(run, &items, value.dict->entries[i].key);
    } else if (value.kind == WF_VALUE_STRING) {
        wf_string text = value.string;
        for (size_t at = 0, next; at < text.size && run->status == WEFT_OK; at = next) {
            next = wf_next_character(text.bytes, text.size, at);
            wf_grow(run, &items, wf_string_value(wf_substring(text, at, next)));
        }
    } else if (value.kind != WF_VALUE_UNDEFINED) {
        wf_cannot(run, "loop over", value);
    }
    return (wf_values){items.items, run->status == WEFT_OK ? items.count : 0};
}

/* ---- Lists and dicts ---- */

void wf_grow(wf_rendering *run, wf_growing *list, wf_value item) {
    wf_value *items = with_room(run, list->items, list->count, &list->capacity, sizeof *items);
    if (!items)
        return;
    list->items = items;
    items[list->count++] = item;
}

wf_value wf_grown(const wf_growing *list, wf_value_kind kind) {
    return wf_list_value(kind, list->items, list->count);
}

wf_value wf_new_dict(wf_rendering *run, wf_value_kind kind) {
    wf_dict *dict = wf_room(run, 1, sizeof *dict);
    return dict ? (wf_value){kind, .dict = dict} : WF_UNDEFINED;
}

wf_value *wf_dict_find(wf_rendering *run, const wf_dict *dict, wf_value key) {
    for (size_t i = 0; i < dict->count && run->status == WEFT_OK; i++)
        if (wf_values_equal(run, dict->entries[i].key, key))
            return &dict->entries[i].value;
    return NULL;
}

void wf_dict_set(wf_rendering *run, wf_value dict, wf_value key, wf_value value) {
    if (run->status != WEFT_OK)
        return;
    wf_dict *self = dict.dict;
    wf_value *earlier = wf_dict_find(run, self, key);
    if (earlier) {
        *earlier = value;
        return;
    }
    struct wf_entry *entries =
        with_room(run, self->entries, self->count, &self->capacity, sizeof *entries);
    if (!entries)
        return;
    self->entries = entries;
    entries[self->count++] = (struct wf_entry){key, value};
}

wf_value wf_dict_get(wf_rendering *run, wf_value dict, const char *key) {
    const wf_value *found = dict.kind == WF_VALUE_DICT
                                ? wf_dict_find(run, dict.dict, wf_string_value(wf_literal(key)))
                                : NULL;
    return found ? *found : WF_UNDEFINED;
}

wf_value wf_dict_pairs(wf_rendering *run, wf_value dict) {
    if (dict.kind != WF_VALUE_DICT)
        return wf_cannot(run, "take items from", dict);
    size_t count = dict.dict->count;
    wf_value *pairs = wf_room(run, count, sizeof *pairs);
    wf_value *halves = wf_room(run, count, 2 * sizeof *halves);
    for (size_t i = 0; halves && i < count; i++) {
        halves[2 * i] = dict.dict->entries[i].key;
        halves[2 * i + 1] = dict.dict->entries[i].value;
        pairs[i] = wf_list_value(WF_VALUE_TUPLE, &halves[2 * i], 2);
    }
    return wf_list_value(WF_VALUE_LIST, halves ? pairs : NULL, count);
}

/* Merges runs of places that double in length. */
wf_values wf_sorted(wf_rendering *run, wf_values items, const wf_value *keys, bool reversed) {
    size_t count = items.count;
    size_t *order = wf_room(run, count, sizeof *order),
           *merged = wf_room(run, count, sizeof *order);
    wf_value *result = wf_room(run, count, sizeof *result);
    if (!result)
        return (wf_values){0};
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    for (size_t width = 1; width < count && wf_spend(run, count); width *= 2) {
        for (size_t start = 0; start < count; start += 2 * width) {
            size_t middle = start + width < count ? start + width : count;
            size_t end = middle + width < count ? middle + width : count;
            for (size_t a = start, b = middle, at = start; at < end; at++) {
                int sign = a < middle && b < end
                               ? wf_values_order(run, keys[order[a]], keys[order[b]])
                               : 0;
                merged[at] = order[a == middle || (reversed ? sign < 0 : sign > 0) ? b++ : a++];
            }
        }
        memcpy(order, merged, count * sizeof *order);
    }
    for (size_t i = 0; i < count; i++)
        result[i] = items.items[order[i]];
    return (wf_values){result, count};
}

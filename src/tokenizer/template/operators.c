/* Arithmetic, comparisons, attributes, items and slices, as Python has them. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/template/functions.h"

static bool is(const char *symbol, const char *spelling) {
    return strcmp(symbol, spelling) == 0;
}

/* ---- Arithmetic ---- */

static wf_value operate_on_floats(wf_rendering *run, const char *symbol, double a, double b) {
    if ((symbol[0] == '/' || symbol[0] == '%') && b == 0)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "it divides by zero");
    switch (symbol[0]) {
    case '+':
        return wf_float_value(a + b);
    case '-':
        return wf_float_value(a - b);
    case '*':
        return wf_float_value(symbol[1] ? pow(a, b) : a * b);
    case '/':
        return wf_float_value(symbol[1] ? floor(a / b) : a / b);
    default: {
        double rest = fmod(a, b);
        return wf_float_value(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
    }
    }
}

/* A double holds each result exactly up to 2^53, and anything larger is refused. */
static wf_value operate_on_numbers(wf_rendering *run, const char *symbol, wf_value a, wf_value b) {
    wf_value result = operate_on_floats(run, symbol, wf_real_of(a), wf_real_of(b));
    if (run->status != WEFT_OK || !wf_is_integer(a) || !wf_is_integer(b) || is(symbol, "/") ||
        (is(symbol, "**") && b.integer < 0))
        return result;
    if (!(fmax(fabs(result.real), fmax(fabs(wf_real_of(a)), fabs(wf_real_of(b)))) <=
          (double)WF_JSON_MOST_INTEGER))
        return wf_raise(run, WEFT_ERROR_LIMIT, "an integer passes the limit of 2^53");
    return wf_integer_value(llround(result.real));
}

static wf_value concatenate(wf_rendering *run, wf_string a, wf_string b) {
    wf_builder text = {run};
    wf_put(&text, a);
    wf_put(&text, b);
    return wf_built(&text);
}

static wf_value add_strings(wf_rendering *run, wf_string a, wf_string b) {
    if (!a.is_markup && !b.is_markup)
        return concatenate(run, a, b);
    wf_value sum = concatenate(run, wf_escaped_for_html(run, a), wf_escaped_for_html(run, b));
    sum.string.is_markup = true;
    return sum;
}

static void grow_by(wf_rendering *run, wf_growing *list, wf_values more) {
    for (size_t i = 0; i < more.count && wf_spend(run, 1); i++)
        wf_grow(run, list, more.items[i]);
}

static wf_value repeat(wf_rendering *run, wf_value sequence, int64_t times) {
    wf_builder text = {run};
    wf_growing list = {0};
    for (int64_t i = 0; i < times && wf_spend(run, 1); i++) {
        if (sequence.kind == WF_VALUE_STRING)
            wf_put(&text, sequence.string);
        else
            grow_by(run, &list, sequence.list);
    }
    return sequence.kind == WF_VALUE_STRING ? wf_built(&text) : wf_grown(&list, sequence.kind);
}

static bool is_sequence(wf_value value) {
    return value.kind >= WF_VALUE_STRING && value.kind <= WF_VALUE_TUPLE;
}

wf_value wf_operate(wf_rendering *run, const char *symbol, wf_value a, wf_value b) {
    if (is(symbol, "~"))
        return concatenate(run, wf_string_of(run, a), wf_string_of(run, b));
    if (wf_is_number(a) && wf_is_number(b))
        return operate_on_numbers(run, symbol, a, b);
    if (is(symbol, "+") && a.kind == b.kind && is_sequence(a)) {
        if (a.kind == WF_VALUE_STRING)
            return add_strings(run, a.string, b.string);
        wf_growing list = {0};
        grow_by(run, &list, a.list);
        grow_by(run, &list, b.list);
        return wf_grown(&list, a.kind);
    }
    if (is(symbol, "*") && is_sequence(a) && wf_is_integer(b))
        return repeat(run, a, b.integer);
    if (is(symbol, "*") && is_sequence(b) && wf_is_integer(a))
        return repeat(run, b, a.integer);
    if (is(symbol, "%") && a.kind == WF_VALUE_STRING)
        return wf_percent_format(run, a.string,
                                 b.kind == WF_VALUE_TUPLE ? b.list : (wf_values){&b, 1});
    return wf_cannot(run, is(symbol, "+") ? "add this and" : "calculate with this and",
                     is_sequence(a) || wf_is_number(a) ? b : a);
}

/* ---- Comparisons ---- */

static bool contains(wf_rendering *run, wf_value whole, wf_value part) {
    if (whole.kind == WF_VALUE_STRING) {
        wf_string sought = wf_need_string(run, part);
        return sought.size == 0 || wf_string_find(run, whole.string, 0, sought) < whole.string.size;
    }
    if (whole.kind == WF_VALUE_DICT)
        return wf_dict_find(run, whole.dict, part) != NULL;
    wf_values items = wf_items_of(run, whole);
    for (size_t i = 0; i < items.count; i++)
        if (wf_values_equal(run, items.items[i], part))
            return true;
    return false;
}

bool wf_compare(wf_rendering *run, const char *symbol, wf_value a, wf_value b) {
    if (is(symbol, "==") || is(symbol, "!="))
        return wf_values_equal(run, a, b) == is(symbol, "==");
    if (is(symbol, "in") || is(symbol, "not in"))
        return contains(run, b, a) == is(symbol, "in");
    int order = wf_values_order(run, a, b);
    return order == 0 ? symbol[1] == '=' : (order < 0) == (symbol[0] == '<');
}

/* ---- Attributes and items ---- */

static wf_value attribute_of_loop(wf_value loop, wf_string name) {
    int64_t index = (int64_t)loop.loop.index, length = (int64_t)loop.loop.list.count;
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {{"index0", index},
                   {"index", index + 1},
                   {"revindex0", length - index - 1},
                   {"revindex", length - index},
                   {"length", length},
                   {"depth0", 0},
                   {"depth", 1}};
    for (size_t i = 0; i < WF_COUNT(numbers); i++)
        if (wf_string_is(name, numbers[i].name))
            return wf_integer_value(numbers[i].value);
    if (wf_string_is(name, "first"))
        return wf_bool_value(index == 0);
    if (wf_string_is(name, "last"))
        return wf_bool_value(index == length - 1);
    if (wf_string_is(name, "previtem") && index > 0)
        return loop.loop.list.items[index - 1];
    if (wf_string_is(name, "nextitem") && index < length - 1)
        return loop.loop.list.items[index + 1];
    return WF_UNDEFINED;
}

static wf_value method_of(wf_rendering *run, wf_value owner, wf_string name) {
    wf_callable *method = wf_find_method(owner.kind, name);
    wf_value *self = method ? wf_room(run, 1, sizeof *self) : NULL;
    if (!self)
        return WF_UNDEFINED;
    *self = owner;
    return (wf_value){WF_VALUE_FUNCTION, .function = {method, self}};
}

static wf_value character_at(wf_rendering *run, wf_string text, int64_t index) {
    size_t at = index < 0 ? text.size : 0;
    for (; index < 0 && at > 0 && wf_spend(run, 1); index++)
        at = wf_previous_character(text.bytes, at);
    for (; index > 0 && at < text.size && wf_spend(run, 1); index--)
        at = wf_next_character(text.bytes, text.size, at);
    if (index != 0 || at == text.size)
        return WF_UNDEFINED;
    return wf_string_value(wf_substring(text, at, wf_next_character(text.bytes, text.size, at)));
}

/* Undefined if there is none. */
static wf_value find_item(wf_rendering *run, wf_value owner, wf_value key) {
    if (owner.kind == WF_VALUE_UNDEFINED)
        return wf_cannot(run, "look into", owner);
    if (owner.kind == WF_VALUE_DICT || owner.kind == WF_VALUE_NAMESPACE) {
        const wf_value *found = wf_dict_find(run, owner.dict, key);
        return found ? *found : WF_UNDEFINED;
    }
    if (owner.kind == WF_VALUE_LOOP && key.kind == WF_VALUE_STRING)
        return attribute_of_loop(owner, key.string);
    if (!is_sequence(owner) || !wf_is_integer(key))
        return WF_UNDEFINED;
    if (owner.kind == WF_VALUE_STRING)
        return character_at(run, owner.string, key.integer);
    int64_t count = (int64_t)owner.list.count, index = key.integer + (key.integer < 0 ? count : 0);
    return index >= 0 && index < count ? owner.list.items[index] : WF_UNDEFINED;
}

wf_value wf_attribute_of(wf_rendering *run, wf_value owner, const char *name) {
    wf_value found = method_of(run, owner, wf_literal(name));
    if (found.kind == WF_VALUE_UNDEFINED)
        found = find_item(run, owner, wf_string_value(wf_literal(name)));
    if (found.kind == WF_VALUE_UNDEFINED)
        found.missing = name;
    return found;
}

wf_value wf_item_of(wf_rendering *run, wf_value owner, wf_value key) {
    wf_value found = find_item(run, owner, key);
    bool named = found.kind == WF_VALUE_UNDEFINED && key.kind == WF_VALUE_STRING;
    return named ? method_of(run, owner, key.string) : found;
}

/* ---- Slices ---- */

static int64_t clamp_bound(wf_rendering *run, wf_value bound, int64_t count, bool backwards,
                           bool is_start) {
    int64_t least = backwards ? -1 : 0, most = backwards ? count - 1 : count;
    if (bound.kind == WF_VALUE_NONE)
        return is_start == backwards ? most : least;
    int64_t index = wf_need_integer(run, bound);
    return wf_max(least, wf_min(index < 0 ? index + count : index, most));
}

static size_t skip_characters(wf_string text, size_t at, int64_t count) {
    for (; count > 0; count--)
        at = wf_next_character(text.bytes, text.size, at);
    return at;
}

wf_value wf_sliced(wf_rendering *run, wf_value whole, wf_value start, wf_value stop,
                   wf_value step) {
    if (!is_sequence(whole))
        return wf_cannot(run, "slice", whole);
    bool is_text = whole.kind == WF_VALUE_STRING;
    int64_t count = (int64_t)(is_text ? wf_character_count(run, whole.string) : whole.list.count);
    int64_t stride = step.kind == WF_VALUE_NONE ? 1 : wf_need_integer(run, step);
    if (stride == 0)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "the step of a slice is zero");
    stride = wf_max(-count - 1, wf_min(stride, count + 1));
    int64_t first = clamp_bound(run, start, count, stride < 0, true);
    int64_t end = clamp_bound(run, stop, count, stride < 0, false);
    if (stride == 1 && is_text) {
        size_t at = skip_characters(whole.string, 0, first);
        return wf_string_value(
            wf_substring(whole.string, at, skip_characters(whole.string, at, end - first)));
    }
    if (stride == 1 && first < end)
        return wf_list_value(whole.kind, whole.list.items + first, (size_t)(end - first));
    wf_values items = wf_items_of(run, whole);
    wf_growing chosen = {0};
    for (int64_t i = first; (stride > 0 ? i < end : i > end) && wf_spend(run, 1); i += stride)
        wf_grow(run, &chosen, items.items[i]);
    return is_text ? wf_join(run, (wf_values){chosen.items, chosen.count}, wf_literal(""))
                   : wf_grown(&chosen, whole.kind);
}

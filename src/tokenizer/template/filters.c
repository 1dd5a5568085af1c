/* Jinja's filters, and Transformers' own `tojson`. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "tokenizer/template/functions.h"
#include "tokenizer/template/syntax.h"

enum {
    DEFAULT_INDENT = 4,
    DECIMAL = 10
};

static wf_value as_list(wf_values items) {
    return wf_list_value(WF_VALUE_LIST, items.items, items.count);
}

/* ---- Texts ---- */

WF_FUNCTION(string) {
    return wf_string_value(wf_string_of(run, self));
}

WF_FUNCTION(safe) {
    wf_value text = string(run, self, arguments);
    text.string.is_markup = true;
    return text;
}

WF_FUNCTION(escape) {
    return wf_string_value(wf_escaped_for_html(run, wf_string_of(run, self)));
}

WF_FUNCTION(trim) {
    return wf_string_value(
        wf_strip(run, wf_string_of(run, self), wf_argument(arguments, 0, "chars"), true, true));
}

static bool divides_title(uint32_t letter) {
    return wf_is_python_space(letter) ||
           (letter > 0 && letter <= SCHAR_MAX && strchr("-({[<", (int)letter));
}

WF_FUNCTION(title) {
    return wf_title_case(run, wf_string_of(run, self), divides_title);
}

WF_FUNCTION(format) {
    return wf_percent_format(run, wf_string_of(run, self),
                             (wf_values){arguments->values, (size_t)arguments->count});
}

/* An indent is a string, or a number of spaces. */
static wf_string indent_of(wf_rendering *run, wf_value width) {
    if (width.kind != WF_VALUE_STRING)
        width = wf_operate(run, "*", wf_string_value(wf_literal(" ")), width);
    return wf_need_string(run, width);
}

WF_FUNCTION(indent) {
    wf_value width = wf_argument(arguments, 0, "width");
    wf_string margin =
        indent_of(run, wf_is_given(width) ? width : wf_integer_value(DEFAULT_INDENT));
    bool first = wf_is_true(wf_argument(arguments, 1, "first"));
    bool blank = wf_is_true(wf_argument(arguments, 2, "blank"));
    wf_value ended = wf_operate(run, "~", wf_string_value(wf_need_string(run, self)),
                                wf_string_value(wf_literal("\n")));
    wf_values lines = wf_split_lines(run, ended.string);
    wf_builder text = {run};
    for (size_t i = 0; i < lines.count; i++) {
        wf_put_literal(&text, i > 0 ? "\n" : "");
        if (i == 0 ? first : blank || lines.items[i].string.size > 0)
            wf_put(&text, margin);
        wf_put(&text, lines.items[i].string);
    }
    return wf_built(&text);
}

WF_FUNCTION(tojson) {
    wf_value width = wf_argument(arguments, 1, "indent");
    wf_value separators = wf_argument(arguments, 2, "separators");
    wf_json_style style = {wf_is_true(wf_argument(arguments, 0, "ensure_ascii")),
                           wf_is_true(wf_argument(arguments, 3, "sort_keys")), wf_is_given(width),
                           .colon = wf_literal(": ")};
    style.comma = wf_literal(style.indented ? "," : ", ");
    if (style.indented)
        style.indent = indent_of(run, width);
    if (wf_is_given(separators)) {
        style.comma = wf_need_string(run, wf_item_of(run, separators, wf_integer_value(0)));
        style.colon = wf_need_string(run, wf_item_of(run, separators, wf_integer_value(1)));
    }
    wf_builder text = {run};
    wf_put_json(&text, self, &style);
    return wf_built(&text);
}

/* ---- Numbers ---- */

/* The number that a value is or spells; otherwise undefined. */
static wf_value number_in(wf_rendering *run, wf_value value) {
    if (value.kind == WF_VALUE_UNDEFINED)
        return wf_cannot(run, "take a number from", value);
    if (value.kind != WF_VALUE_STRING)
        return wf_is_number(value) ? value : WF_UNDEFINED;
    wf_string text = wf_strip(run, value.string, WF_NONE, true, true);
    bool negative = text.size > 0 && text.bytes[0] == '-';
    text = wf_substring(text, negative || (text.size > 0 && text.bytes[0] == '+'), text.size);
    if (text.size == 0 || !wf_spend_bytes(run, text.size) ||
        wf_read_number(text.bytes, text.size, true, &value) != text.size)
        return WF_UNDEFINED;
    return negative ? wf_operate(run, "-", wf_integer_value(0), value) : value;
}

static wf_value fallback_or(const wf_arguments *arguments, wf_value otherwise) {
    wf_value given = wf_argument(arguments, 0, "default");
    return given.kind == WF_VALUE_UNDEFINED ? otherwise : given;
}

WF_FUNCTION(to_integer) {
    wf_value number = number_in(run, self);
    if (wf_is_integer(number))
        return wf_integer_value(number.integer);
    if (number.kind == WF_VALUE_FLOAT && fabs(number.real) <= (double)WF_JSON_MOST_INTEGER)
        return wf_integer_value((int64_t)number.real);
    return fallback_or(arguments, wf_integer_value(0));
}

WF_FUNCTION(to_float) {
    wf_value number = number_in(run, self);
    return wf_is_number(number) ? wf_float_value(wf_real_of(number))
                                : fallback_or(arguments, wf_float_value(0));
}

WF_FUNCTION(absolute) {
    wf_value zero = wf_integer_value(0);
    return wf_operate(run, wf_values_order(run, self, zero) < 0 ? "-" : "+", zero, self);
}

WF_FUNCTION(rounded) {
    wf_value digits = wf_argument(arguments, 0, "precision");
    wf_string method = wf_string_of(run, wf_argument(arguments, 1, "method"));
    if (!wf_is_number(self))
        return wf_cannot(run, "round", self);
    bool up = wf_string_is(method, "ceil"), down = wf_string_is(method, "floor");
    double scale = pow(DECIMAL, wf_is_given(digits) ? (double)wf_need_integer(run, digits) : 0);
    if (wf_is_integer(self) && scale >= 1 && !up && !down)
        return wf_integer_value(self.integer);
    return wf_float_value((up ? ceil : down ? floor : rint)(wf_real_of(self) * scale) / scale);
}

/* ---- Any value ---- */

WF_FUNCTION(or_default) {
    wf_value fallback = wf_argument(arguments, 0, "default_value");
    bool when_false = wf_is_true(wf_argument(arguments, 1, "boolean"));
    if (when_false ? wf_is_true(self) : self.kind != WF_VALUE_UNDEFINED)
        return self;
    return arguments->count > 0 ? fallback : wf_string_value(wf_literal(""));
}

WF_FUNCTION(length) {
    if (self.kind == WF_VALUE_STRING)
        return wf_integer_value((int64_t)wf_character_count(run, self.string));
    if (self.kind == WF_VALUE_NONE || self.kind == WF_VALUE_GENERATOR || wf_is_number(self))
        return wf_cannot(run, "take the length of", self);
    size_t count = self.kind == WF_VALUE_DICT ? self.dict->count : wf_items_of(run, self).count;
    return wf_integer_value((int64_t)count);
}

/* ---- Lists ---- */

/* Follows a path such as "function.name". With no path it gives the item. */
static wf_value follow(wf_rendering *run, wf_value item, wf_value path) {
    if (path.kind != WF_VALUE_STRING)
        return wf_is_given(path) ? wf_item_of(run, item, path) : item;
    for (size_t at = 0, end; at <= path.string.size && run->status == WEFT_OK; at = end + 1) {
        end = wf_string_find(run, path.string, at, wf_literal("."));
        wf_value key = wf_string_value(wf_substring(path.string, at, end)), index;
        bool numbered =
            end > at && wf_read_number(key.string.bytes, end - at, false, &index) == end - at;
        item = wf_item_of(run, item, numbered ? index : key);
    }
    return item;
}

/* What each item is sorted by. Strings are in small letters unless their case counts. */
static wf_values keys_of(wf_rendering *run, wf_values items, wf_value path, bool case_counts) {
    wf_value *keys = wf_room(run, items.count, sizeof *keys);
    for (size_t i = 0; keys && i < items.count; i++) {
        keys[i] = follow(run, items.items[i], path);
        if (keys[i].kind == WF_VALUE_STRING && !case_counts)
            keys[i].string = wf_string_in_case(run, keys[i].string, WEFT_TEXT_LOWERCASE);
    }
    return (wf_values){keys, keys ? items.count : 0};
}

static wf_values sort_by(wf_rendering *run, wf_value list, wf_value path, wf_value case_counts,
                         bool reversed) {
    wf_values items = wf_items_of(run, list);
    return wf_sorted(run, items, keys_of(run, items, path, wf_is_true(case_counts)).items,
                     reversed);
}

WF_FUNCTION(sort) {
    return as_list(sort_by(run, self, wf_argument(arguments, 2, "attribute"),
                           wf_argument(arguments, 1, "case_sensitive"),
                           wf_is_true(wf_argument(arguments, 0, "reverse"))));
}

WF_FUNCTION(dictsort) {
    bool by_value = wf_string_is(wf_string_of(run, wf_argument(arguments, 1, "by")), "value");
    return as_list(sort_by(run, wf_dict_pairs(run, self), wf_integer_value(by_value),
                           wf_argument(arguments, 0, "case_sensitive"),
                           wf_is_true(wf_argument(arguments, 2, "reverse"))));
}

static wf_value extreme(wf_rendering *run, wf_value list, const wf_arguments *arguments,
                        bool greatest) {
    wf_values items = sort_by(run, list, wf_argument(arguments, 1, "attribute"),
                              wf_argument(arguments, 0, "case_sensitive"), greatest);
    return items.count > 0 ? items.items[0] : WF_UNDEFINED;
}

WF_FUNCTION(least) {
    return extreme(run, self, arguments, false);
}

WF_FUNCTION(greatest) {
    return extreme(run, self, arguments, true);
}

WF_FUNCTION(unique) {
    wf_values items = wf_items_of(run, self);
    wf_values keys = keys_of(run, items, wf_argument(arguments, 1, "attribute"),
                             wf_is_true(wf_argument(arguments, 0, "case_sensitive")));
    wf_growing kept = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (!wf_compare(run, "in", keys.items[i], wf_list_value(WF_VALUE_LIST, keys.items, i)))
            wf_grow(run, &kept, items.items[i]);
    return wf_grown(&kept, WF_VALUE_GENERATOR);
}

WF_FUNCTION(sum) {
    wf_values terms =
        keys_of(run, wf_items_of(run, self), wf_argument(arguments, 0, "attribute"), true);
    wf_value total = wf_argument(arguments, 1, "start");
    total = wf_is_given(total) ? total : wf_integer_value(0);
    for (size_t i = 0; i < terms.count; i++)
        total = wf_operate(run, "+", total, terms.items[i]);
    return total;
}

WF_FUNCTION(join) {
    return wf_join(
        run, keys_of(run, wf_items_of(run, self), wf_argument(arguments, 1, "attribute"), true),
        wf_string_of(run, wf_argument(arguments, 0, "d")));
}

WF_FUNCTION(list) {
    return as_list(wf_items_of(run, self));
}

WF_FUNCTION(items) {
    wf_values pairs =
        wf_items_of(run, self.kind == WF_VALUE_UNDEFINED ? self : wf_dict_pairs(run, self));
    return wf_list_value(WF_VALUE_GENERATOR, pairs.items, pairs.count);
}

static wf_value as_sequence(wf_rendering *run, wf_value value) {
    return value.kind == WF_VALUE_STRING ? value : as_list(wf_items_of(run, value));
}

WF_FUNCTION(first) {
    return wf_item_of(run, as_sequence(run, self), wf_integer_value(0));
}

WF_FUNCTION(last) {
    return wf_item_of(run, as_sequence(run, self), wf_integer_value(-1));
}

WF_FUNCTION(reverse) {
    return wf_sliced(run, as_sequence(run, self), WF_NONE, WF_NONE, wf_integer_value(-1));
}

/* The arguments after the first `count`, in the arena, since filters that take them may nest. */
static const wf_arguments *later_arguments(wf_rendering *run, const wf_arguments *arguments,
                                           int count) {
    static const wf_arguments none = {0};
    wf_arguments *later = arguments->count > count ? wf_room(run, 1, sizeof *later) : NULL;
    for (int i = count; later && i < arguments->count; i++) {
        later->names[later->count] = arguments->names[i];
        later->values[later->count++] = arguments->values[i];
    }
    return later ? later : &none;
}

WF_FUNCTION(map) {
    wf_values all = wf_items_of(run, wf_is_true(self) ? self : WF_UNDEFINED);
    wf_value filter = wf_argument(arguments, 0, NULL),
             fallback = wf_argument(arguments, -1, "default");
    const wf_arguments *later = later_arguments(run, arguments, 1);
    wf_growing mapped = {0};
    for (size_t i = 0; i < all.count && wf_spend(run, 1); i++) {
        wf_value item = wf_is_given(filter)
                            ? wf_apply_filter(run, wf_need_string(run, filter), all.items[i], later)
                            : follow(run, all.items[i], wf_argument(arguments, -1, "attribute"));
        wf_grow(run, &mapped, item.kind == WF_VALUE_UNDEFINED ? fallback : item);
    }
    return wf_grown(&mapped, WF_VALUE_GENERATOR);
}

static wf_value choose(wf_rendering *run, wf_value list, const wf_arguments *arguments,
                       bool by_attribute, bool wanted) {
    wf_values all = wf_items_of(run, wf_is_true(list) ? list : WF_UNDEFINED);
    wf_value path = by_attribute ? wf_argument(arguments, 0, NULL) : WF_NONE;
    wf_value test = wf_argument(arguments, by_attribute, NULL);
    const wf_arguments *later = later_arguments(run, arguments, by_attribute + 1);
    wf_growing chosen = {0};
    for (size_t i = 0; i < all.count && wf_spend(run, 1); i++) {
        wf_value tested = follow(run, all.items[i], path);
        if (wanted == (wf_is_given(test)
                           ? wf_apply_test(run, wf_need_string(run, test), tested, later)
                           : wf_is_true(tested)))
            wf_grow(run, &chosen, all.items[i]);
    }
    return wf_grown(&chosen, WF_VALUE_GENERATOR);
}

WF_FUNCTION(select_items) {
    return choose(run, self, arguments, false, true);
}

WF_FUNCTION(reject) {
    return choose(run, self, arguments, false, false);
}

WF_FUNCTION(selectattr) {
    return choose(run, self, arguments, true, true);
}

WF_FUNCTION(rejectattr) {
    return choose(run, self, arguments, true, false);
}

wf_value wf_apply_filter(wf_rendering *run, wf_string name, wf_value self,
                         const wf_arguments *arguments) {
    static const wf_named_function filters[] = {{"abs", absolute},
                                                {"count", length},
                                                {"d", or_default},
                                                {"default", or_default},
                                                {"dictsort", dictsort},
                                                {"e", escape},
                                                {"escape", escape},
                                                {"first", first},
                                                {"float", to_float},
                                                {"format", format},
                                                {"indent", indent},
                                                {"int", to_integer},
                                                {"items", items},
                                                {"join", join},
                                                {"last", last},
                                                {"length", length},
                                                {"list", list},
                                                {"map", map},
                                                {"max", greatest},
                                                {"min", least},
                                                {"reject", reject},
                                                {"rejectattr", rejectattr},
                                                {"reverse", reverse},
                                                {"round", rounded},
                                                {"safe", safe},
                                                {"select", select_items},
                                                {"selectattr", selectattr},
                                                {"sort", sort},
                                                {"string", string},
                                                {"sum", sum},
                                                {"title", title},
                                                {"tojson", tojson},
                                                {"trim", trim},
                                                {"unique", unique},
                                                {0}};
    wf_callable *filter = wf_function_named(filters, name);
    if (filter)
        return filter(run, self, arguments);
    if (wf_string_is(name, "lower") || wf_string_is(name, "upper") ||
        wf_string_is(name, "capitalize") || wf_string_is(name, "replace"))
        return wf_find_method(WF_VALUE_STRING, name)(run, string(run, self, arguments), arguments);
    return wf_raise(run, WEFT_ERROR_UNSUPPORTED, "Weft has no filter \"%.*s\"", (int)name.size,
                    name.bytes);
}

/* Python's methods. Transformers' sandbox forbids those that change a list or a dict. */
#include <limits.h>
#include <string.h>

#include "tokenizer/template/functions.h"
#include "tokenizer/template/syntax.h"

wf_callable *wf_function_named(const wf_named_function *table, wf_string name) {
    for (; name.size > 0 && table->name; table++)
        if (table->name[0] == name.bytes[0] && wf_string_is(name, table->name))
            return table->call;
    return NULL;
}

static wf_value part_of(wf_string text, size_t start, size_t end) {
    return wf_string_value(wf_substring(text, start, end));
}

static int64_t most_times(wf_rendering *run, wf_value limit) {
    int64_t most = wf_is_given(limit) ? wf_need_integer(run, limit) : -1;
    return most < 0 ? INT64_MAX : most;
}

/* ---- Stripping ---- */

static bool is_stripped(wf_rendering *run, wf_string letter, wf_value characters) {
    if (!wf_is_given(characters))
        return wf_spend(run, 1) && wf_leading(letter.bytes, letter.size, wf_is_python_space) > 0;
    wf_string set = wf_need_string(run, characters);
    return wf_string_find(run, set, 0, letter) < set.size;
}

wf_string wf_strip(wf_rendering *run, wf_string text, wf_value characters, bool start, bool end) {
    while (start && text.size > 0) {
        size_t next = wf_next_character(text.bytes, text.size, 0);
        if (!is_stripped(run, wf_substring(text, 0, next), characters))
            break;
        text = wf_substring(text, next, text.size);
    }
    while (end && text.size > 0) {
        size_t last = wf_previous_character(text.bytes, text.size);
        if (!is_stripped(run, wf_substring(text, last, text.size), characters))
            break;
        text.size = last;
    }
    return text;
}

WF_FUNCTION(strip) {
    return wf_string_value(wf_strip(run, self.string, wf_argument(arguments, 0, NULL), true, true));
}

WF_FUNCTION(lstrip) {
    return wf_string_value(
        wf_strip(run, self.string, wf_argument(arguments, 0, NULL), true, false));
}

WF_FUNCTION(rstrip) {
    return wf_string_value(
        wf_strip(run, self.string, wf_argument(arguments, 0, NULL), false, true));
}

static bool has_affix(wf_rendering *run, wf_string text, wf_value affix, bool at_start) {
    wf_values choices = affix.kind == WF_VALUE_TUPLE ? affix.list : (wf_values){&affix, 1};
    for (size_t i = 0; i < choices.count; i++) {
        wf_string part = wf_need_string(run, choices.items[i]);
        if (wf_spend_bytes(run, part.size) && part.size <= text.size &&
            memcmp(text.bytes + (at_start ? 0 : text.size - part.size), part.bytes, part.size) == 0)
            return true;
    }
    return false;
}

/* The one argument of a method that Python lets take bounds too. */
static wf_value only_argument(wf_rendering *run, const wf_arguments *arguments) {
    if (arguments->count != 1)
        return wf_raise(run, WEFT_ERROR_UNSUPPORTED, "in Weft this method takes one argument");
    return arguments->values[0];
}

WF_FUNCTION(startswith) {
    return wf_bool_value(has_affix(run, self.string, only_argument(run, arguments), true));
}

WF_FUNCTION(endswith) {
    return wf_bool_value(has_affix(run, self.string, only_argument(run, arguments), false));
}

WF_FUNCTION(removeprefix) {
    wf_string part = wf_need_string(run, only_argument(run, arguments));
    bool found = has_affix(run, self.string, wf_string_value(part), true);
    return found ? part_of(self.string, part.size, self.string.size) : self;
}

WF_FUNCTION(removesuffix) {
    wf_string part = wf_need_string(run, only_argument(run, arguments));
    bool found = has_affix(run, self.string, wf_string_value(part), false);
    return found ? part_of(self.string, 0, self.string.size - part.size) : self;
}

/* ---- Searching, splitting and joining ---- */

/* Where a part last occurs, or the text's size. */
static size_t find_last(wf_rendering *run, wf_string text, wf_string part) {
    for (size_t end = text.size; end >= part.size && end > 0 && run->status == WEFT_OK; end--)
        if (has_affix(run, wf_substring(text, 0, end), wf_string_value(part), false))
            return end - part.size;
    return text.size;
}

static wf_value place_of(wf_rendering *run, wf_string text, wf_value sought, bool last) {
    wf_string part = wf_need_string(run, sought);
    size_t at = last        ? find_last(run, text, part)
                : part.size ? wf_string_find(run, text, 0, part)
                            : 0;
    if (at == text.size && part.size > 0)
        return wf_integer_value(-1);
    return wf_integer_value((int64_t)wf_character_count(run, wf_substring(text, 0, at)));
}

WF_FUNCTION(find) {
    return place_of(run, self.string, only_argument(run, arguments), false);
}

WF_FUNCTION(rfind) {
    return place_of(run, self.string, only_argument(run, arguments), true);
}

static bool is_not_space(uint32_t code_point) {
    return !wf_is_python_space(code_point);
}

/* Cuts one piece off the start or the end of `rest`; false if that has only one left. */
static bool cut_piece(wf_rendering *run, wf_string *rest, wf_value separator, bool from_end,
                      wf_value *piece) {
    size_t at, gap = 0, size = rest->size;
    if (wf_is_given(separator)) {
        gap = separator.string.size;
        at = from_end ? find_last(run, *rest, separator.string)
                      : wf_string_find(run, *rest, 0, separator.string);
    } else {
        size_t word = (from_end ? wf_trailing : wf_leading)(rest->bytes, size, is_not_space);
        at = word == size || !wf_spend_bytes(run, word) ? size : from_end ? size - word : word;
    }
    if (at == size)
        return false;
    *piece = from_end ? part_of(*rest, at + gap, size) : part_of(*rest, 0, at);
    *rest = from_end ? wf_substring(*rest, 0, at) : wf_substring(*rest, at + gap, size);
    return true;
}

static wf_value split_text(wf_rendering *run, wf_string rest, wf_value separator, wf_value limit,
                           bool from_end) {
    bool by_spaces = !wf_is_given(separator);
    if (!by_spaces && wf_need_string(run, separator).size == 0)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "a separator is empty");
    wf_growing pieces = {0};
    for (int64_t left = most_times(run, limit); wf_spend_bytes(run, 0); left--) {
        if (by_spaces)
            rest = wf_strip(run, rest, WF_NONE, !from_end, from_end);
        wf_value piece;
        if (left == 0 || !cut_piece(run, &rest, separator, from_end, &piece))
            break;
        wf_grow(run, &pieces, piece);
    }
    if (wf_spend_bytes(run, rest.size) && (rest.size > 0 || !by_spaces))
        wf_grow(run, &pieces, wf_string_value(rest));
    for (size_t i = 0; from_end && i < pieces.count / 2; i++) {
        wf_value last = pieces.items[pieces.count - 1 - i];
        pieces.items[pieces.count - 1 - i] = pieces.items[i];
        pieces.items[i] = last;
    }
    return wf_grown(&pieces, WF_VALUE_LIST);
}

WF_FUNCTION(split) {
    return split_text(run, self.string, wf_argument(arguments, 0, "sep"),
                      wf_argument(arguments, 1, "maxsplit"), false);
}

WF_FUNCTION(rsplit) {
    return split_text(run, self.string, wf_argument(arguments, 0, "sep"),
                      wf_argument(arguments, 1, "maxsplit"), true);
}

wf_values wf_split_lines(wf_rendering *run, wf_string text) {
    static const char *const breaks[] = {"\r\n", "\n",   "\r",       "\v",     "\f",     "\x1c",
                                         "\x1d", "\x1e", "\xc2\x85", "\u2028", "\u2029", NULL};
    wf_growing lines = {0};
    size_t start = 0;
    for (size_t at = 0; at < text.size && wf_spend(run, 1); at++) {
        const char *const *found = breaks;
        while (*found && (strlen(*found) > text.size - at ||
                          memcmp(text.bytes + at, *found, strlen(*found)) != 0))
            found++;
        if (*found) {
            wf_grow(run, &lines, part_of(text, start, at));
            start = at + strlen(*found);
            at = start - 1;
        }
    }
    if (start < text.size)
        wf_grow(run, &lines, part_of(text, start, text.size));
    return (wf_values){lines.items, lines.count};
}

WF_FUNCTION(splitlines) {
    if (wf_is_true(wf_argument(arguments, 0, "keepends")))
        return wf_raise(run, WEFT_ERROR_UNSUPPORTED, "in Weft splitlines keeps no line breaks");
    wf_values lines = wf_split_lines(run, self.string);
    return wf_list_value(WF_VALUE_LIST, lines.items, lines.count);
}

wf_value wf_join(wf_rendering *run, wf_values items, wf_string between) {
    wf_builder text = {run};
    for (size_t i = 0; i < items.count && wf_spend(run, 1); i++) {
        if (i > 0)
            wf_put(&text, between);
        wf_put_value(&text, items.items[i]);
    }
    return wf_built(&text);
}

WF_FUNCTION(join) {
    return wf_join(run, wf_items_of(run, wf_argument(arguments, 0, NULL)), self.string);
}

WF_FUNCTION(replace) {
    wf_value old = wf_argument(arguments, 0, "old"), limit = wf_argument(arguments, 2, "count");
    wf_string new = wf_need_string(run, wf_argument(arguments, 1, "new"));
    if (wf_need_string(run, old).size > 0)
        return wf_join(run, wf_items_of(run, split_text(run, self.string, old, limit, false)), new);
    wf_builder text = {run};
    wf_values letters = wf_items_of(run, self);
    for (size_t i = 0; i <= letters.count; i++) {
        if ((int64_t)i < most_times(run, limit))
            wf_put(&text, new);
        if (i < letters.count)
            wf_put(&text, letters.items[i].string);
    }
    return wf_built(&text);
}

WF_FUNCTION(count_parts) {
    wf_value part = wf_string_value(wf_need_string(run, only_argument(run, arguments)));
    wf_values pieces = wf_items_of(run, split_text(run, self.string, part, WF_NONE, false));
    return wf_integer_value((int64_t)pieces.count - 1);
}

/* ---- Letters ---- */

WF_FUNCTION(lower) {
    return wf_string_value(wf_string_in_case(run, self.string, WEFT_TEXT_LOWERCASE));
}

WF_FUNCTION(upper) {
    return wf_string_value(wf_string_in_case(run, self.string, WEFT_TEXT_UPPERCASE));
}

wf_value wf_title_case(wf_rendering *run, wf_string text, bool (*divides)(uint32_t)) {
    wf_builder titled = {run};
    bool starts = true;
    for (size_t at = 0, next; at < text.size && run->status == WEFT_OK; at = next) {
        next = wf_next_character(text.bytes, text.size, at);
        wf_put(&titled, wf_string_in_case(run, wf_substring(text, at, next),
                                          starts ? WEFT_TEXT_UPPERCASE : WEFT_TEXT_LOWERCASE));
        starts = divides && wf_leading(text.bytes + at, next - at, divides) > 0;
    }
    return wf_built(&titled);
}

static bool is_digit(uint32_t letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_no_letter(uint32_t letter) {
    uint32_t small = letter | ('a' - 'A');
    return letter <= SCHAR_MAX ? small < 'a' || small > 'z' : wf_is_space(letter);
}

WF_FUNCTION(title) {
    return wf_title_case(run, self.string, is_no_letter);
}

WF_FUNCTION(capitalize) {
    return wf_title_case(run, self.string, NULL);
}

static wf_value is_all(wf_rendering *run, wf_string text, bool (*test)(uint32_t)) {
    return wf_bool_value(text.size > 0 && wf_spend_bytes(run, text.size) &&
                         wf_leading(text.bytes, text.size, test) == text.size);
}

WF_FUNCTION(all_digits) {
    return is_all(run, self.string, is_digit);
}

WF_FUNCTION(all_spaces) {
    return is_all(run, self.string, wf_is_python_space);
}

/* ---- Formatting ---- */

wf_value wf_percent_format(wf_rendering *run, wf_string text, wf_values values) {
    wf_builder result = {run};
    size_t used = 0;
    for (size_t at = 0, mark; run->status == WEFT_OK; at = mark + 2) {
        mark = wf_string_find(run, text, at, wf_literal("%"));
        wf_put(&result, wf_substring(text, at, mark));
        if (mark == text.size)
            break;
        int letter = mark + 1 < text.size ? text.bytes[mark + 1] : 0;
        if (letter == '%')
            wf_put(&result, wf_substring(text, mark, mark + 1));
        else if (used == values.count)
            wf_raise(run, WEFT_ERROR_ARGUMENT, "a format has too few values");
        else if (letter == 's' || (letter == 'd' && values.items[used].kind == WF_VALUE_INTEGER))
            wf_put_value(&result, values.items[used++]);
        else if (letter == 'r')
            wf_put_repr(&result, values.items[used++]);
        else
            wf_raise(run, WEFT_ERROR_UNSUPPORTED, "Weft formats only with %%s, %%r and %%d");
    }
    if (used < values.count)
        wf_raise(run, WEFT_ERROR_ARGUMENT, "a format has too many values");
    return wf_built(&result);
}

/* What stands between braces: nothing, a position or a name. */
static wf_value field_of(wf_rendering *run, wf_string field, const wf_arguments *arguments,
                         int64_t *next) {
    wf_value position = wf_integer_value(field.size == 0 ? (*next)++ : -1);
    bool numbered = wf_read_number(field.bytes, field.size, false, &position) == field.size;
    for (int i = 0; i < arguments->count; i++)
        if (arguments->names[i] ? wf_string_is(field, arguments->names[i])
                                : numbered && position.integer == i)
            return arguments->values[i];
    return wf_raise(run, WEFT_ERROR_UNSUPPORTED, "a field of a format names no argument");
}

WF_FUNCTION(format) {
    wf_string text = self.string;
    wf_builder result = {run};
    size_t done = 0;
    int64_t next = 0;
    for (size_t at = 0; at < text.size && wf_spend(run, 1); at++) {
        if (text.bytes[at] != '{' && text.bytes[at] != '}')
            continue;
        bool doubled = at + 1 < text.size && text.bytes[at + 1] == text.bytes[at];
        size_t end = doubled ? at + 1 : wf_string_find(run, text, at, wf_literal("}"));
        if (end == at || end == text.size)
            return wf_raise(run, WEFT_ERROR_ARGUMENT, "a format has a single brace");
        wf_put(&result, wf_substring(text, done, at + doubled));
        if (!doubled)
            wf_put_value(&result, field_of(run, wf_substring(text, at + 1, end), arguments, &next));
        at = end;
        done = end + 1;
    }
    wf_put(&result, wf_substring(text, done, text.size));
    return wf_built(&result);
}

/* ---- Dicts, lists and loops ---- */

WF_FUNCTION(get) {
    const wf_value *found = wf_dict_find(run, self.dict, wf_argument(arguments, 0, NULL));
    return found ? *found : arguments->count > 1 ? arguments->values[1] : WF_NONE;
}

WF_FUNCTION(items) {
    return wf_dict_pairs(run, self);
}

WF_FUNCTION(keys) {
    wf_values all = wf_items_of(run, self);
    return wf_list_value(WF_VALUE_LIST, all.items, all.count);
}

WF_FUNCTION(values) {
    wf_growing all = {0};
    for (size_t i = 0; i < self.dict->count && wf_spend(run, 1); i++)
        wf_grow(run, &all, self.dict->entries[i].value);
    return wf_grown(&all, WF_VALUE_LIST);
}

WF_FUNCTION(copy) {
    return self;
}

WF_FUNCTION(count_items) {
    int64_t count = 0;
    for (size_t i = 0; i < self.list.count && run->status == WEFT_OK; i++)
        count += wf_values_equal(run, self.list.items[i], only_argument(run, arguments));
    return wf_integer_value(count);
}

WF_FUNCTION(index_of) {
    for (size_t i = 0; i < self.list.count && run->status == WEFT_OK; i++)
        if (wf_values_equal(run, self.list.items[i], only_argument(run, arguments)))
            return wf_integer_value((int64_t)i);
    return wf_raise(run, WEFT_ERROR_ARGUMENT, "the list has no such item");
}

WF_FUNCTION(cycle) {
    if (arguments->count == 0)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "there is nothing to cycle through");
    return arguments->values[self.loop.index % (size_t)arguments->count];
}

wf_callable *wf_find_method(wf_value_kind kind, wf_string name) {
    static const wf_named_function of_strings[] = {{"capitalize", capitalize},
                                                   {"count", count_parts},
                                                   {"endswith", endswith},
                                                   {"find", find},
                                                   {"format", format},
                                                   {"isdigit", all_digits},
                                                   {"isspace", all_spaces},
                                                   {"join", join},
                                                   {"lower", lower},
                                                   {"lstrip", lstrip},
                                                   {"removeprefix", removeprefix},
                                                   {"removesuffix", removesuffix},
                                                   {"replace", replace},
                                                   {"rfind", rfind},
                                                   {"rsplit", rsplit},
                                                   {"rstrip", rstrip},
                                                   {"split", split},
                                                   {"splitlines", splitlines},
                                                   {"startswith", startswith},
                                                   {"strip", strip},
                                                   {"title", title},
                                                   {"upper", upper},
                                                   {0}};
    static const wf_named_function of_dicts[] = {
        {"copy", copy}, {"get", get}, {"items", items}, {"keys", keys}, {"values", values}, {0}};
    static const wf_named_function of_lists[] = {
        {"copy", copy}, {"count", count_items}, {"index", index_of}, {0}};
    switch (kind) {
    case WF_VALUE_STRING:
        return wf_function_named(of_strings, name);
    case WF_VALUE_DICT:
        return wf_function_named(of_dicts, name);
    case WF_VALUE_LIST:
    case WF_VALUE_TUPLE:
        return wf_function_named(of_lists, name);
    default:
        return kind == WF_VALUE_LOOP && wf_string_is(name, "cycle") ? cycle : NULL;
    }
}

/* The functions that every template has: Jinja's, and the two that Transformers adds. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/template/functions.h"

enum {
    MOST_RANGE = 100000 /* as in Jinja's sandbox */
};

WF_FUNCTION(range) {
    double bounds[] = {0, 0, 1};
    for (int i = 0; i < arguments->count && i < (int)WF_COUNT(bounds); i++)
        bounds[i + (arguments->count == 1)] = (double)wf_need_integer(run, arguments->values[i]);
    if (bounds[2] == 0)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "the step of a range is zero");
    double count = fmax(ceil((bounds[1] - bounds[0]) / bounds[2]), 0);
    if (count > MOST_RANGE || fmax(fabs(bounds[0]), fabs(bounds[1])) > (double)WF_JSON_MOST_INTEGER)
        return wf_raise(run, WEFT_ERROR_LIMIT, "a range passes the limit of %d items", MOST_RANGE);
    wf_value *items = wf_room(run, (size_t)count, sizeof *items);
    for (size_t i = 0; items && i < (size_t)count; i++)
        items[i] = wf_integer_value((int64_t)(bounds[0] + (double)i * bounds[2]));
    return wf_list_value(WF_VALUE_LIST, items, (size_t)count);
}

static wf_value gather(wf_rendering *run, wf_value_kind kind, const wf_arguments *arguments) {
    wf_value made = wf_new_dict(run, kind), given = wf_argument(arguments, 0, NULL);
    wf_values pairs =
        wf_items_of(run, given.kind == WF_VALUE_DICT ? wf_dict_pairs(run, given) : given);
    for (size_t i = 0; i < pairs.count; i++) {
        wf_value key = wf_item_of(run, pairs.items[i], wf_integer_value(0));
        wf_dict_set(run, made, key, wf_item_of(run, pairs.items[i], wf_integer_value(1)));
    }
    for (int i = 0; i < arguments->count; i++)
        if (arguments->names[i])
            wf_dict_set(run, made, wf_string_value(wf_literal(arguments->names[i])),
                        arguments->values[i]);
    return made;
}

WF_FUNCTION(new_dict) {
    return gather(run, WF_VALUE_DICT, arguments);
}

WF_FUNCTION(new_namespace) {
    return gather(run, WF_VALUE_NAMESPACE, arguments);
}

WF_FUNCTION(raise_exception) {
    wf_string reason = wf_string_of(run, wf_argument(arguments, 0, "message"));
    if (run->status == WEFT_OK)
        run->status =
            wf_fail(WEFT_ERROR_ARGUMENT, "the chat template refuses the conversation: %.*s",
                    (int)reason.size, reason.bytes);
    return WF_UNDEFINED;
}

/* ---- Dates, in English whatever the process's locale is ---- */

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    HALF_DAY_HOURS = 12,
    WEEK = 7,
    USUAL_YEAR = 365,
    CENTURY = 100,
    LEAP_CYCLE = 400,
    FIRST_YEAR = 1970,
    FIRST_WEEKDAY = 4, /* a Thursday */
    SHORT_NAME = 3,
    FIELD_SIZE = 32
};

typedef struct date {
    int year, month, day, day_of_year, weekday; /* all but the year count from 0 */
    int hour, minute, second;
} date;

static bool is_leap(int year) {
    return year % 4 == 0 && (year % CENTURY != 0 || year % LEAP_CYCLE == 0);
}

static date date_of(double time) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t seconds = (int64_t)fmin(fmax(time, 0), (double)INT32_MAX * CENTURY);
    int days = (int)(seconds / DAY), rest = (int)(seconds % DAY);
    date now = {FIRST_YEAR, .weekday = (days + FIRST_WEEKDAY) % WEEK, rest / HOUR,
                rest % HOUR / MINUTE, rest % MINUTE};
    for (; days >= USUAL_YEAR + is_leap(now.year); now.year++)
        days -= USUAL_YEAR + is_leap(now.year);
    now.day_of_year = days;
    for (int length; days >= (length = lengths[now.month] + (now.month == 1 && is_leap(now.year)));
         now.month++)
        days -= length;
    now.day = days;
    return now;
}

/* False if there is no such field. */
static bool write_field(const date *now, int letter, bool padded, char field[FIELD_SIZE]) {
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
    const struct {
        int letter, value, width;
    } numbers[] = {{'Y', now->year, 4},
                   {'y', now->year % CENTURY, 2},
                   {'m', now->month + 1, 2},
                   {'d', now->day + 1, 2},
                   {'j', now->day_of_year + 1, 3},
                   {'H', now->hour, 2},
                   {'I', (now->hour + HALF_DAY_HOURS - 1) % HALF_DAY_HOURS + 1, 2},
                   {'M', now->minute, 2},
                   {'S', now->second, 2}};
    for (size_t i = 0; i < WF_COUNT(numbers); i++)
        if (numbers[i].letter == letter)
            return snprintf(field, FIELD_SIZE, "%0*d", padded ? numbers[i].width : 0,
                            numbers[i].value) > 0;
    const struct {
        int letter;
        const char *name;
    } names[] = {{'B', months[now->month]},
                 {'b', months[now->month]},
                 {'A', days[now->weekday]},
                 {'a', days[now->weekday]},
                 {'p', now->hour < HALF_DAY_HOURS ? "AM" : "PM"},
                 {'%', "%"}};
    for (size_t i = 0; i < WF_COUNT(names); i++)
        if (names[i].letter == letter)
            return snprintf(field, FIELD_SIZE, "%.*s", letter >= 'a' ? SHORT_NAME : FIELD_SIZE - 1,
                            names[i].name) > 0;
    return false;
}

WF_FUNCTION(strftime_now) {
    wf_string format = wf_need_string(run, wf_argument(arguments, 0, "format"));
    if (run->time == 0 && (!run->host || !run->host->local_time))
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "the date needs a host with local_time");
    if (run->time == 0)
        run->time = run->host->local_time(run->host->user);
    date now = date_of(run->time);
    wf_builder text = {run};
    for (size_t at = 0, mark; wf_spend(run, FIELD_SIZE); at = mark + 2) {
        mark = wf_string_find(run, format, at, wf_literal("%"));
        wf_put(&text, wf_substring(format, at, mark));
        if (mark == format.size)
            break;
        bool padded = mark + 1 == format.size || format.bytes[mark + 1] != '-';
        mark += !padded;
        char field[FIELD_SIZE];
        if (mark + 1 == format.size || !write_field(&now, format.bytes[mark + 1], padded, field))
            return wf_raise(run, WEFT_ERROR_UNSUPPORTED,
                            "a date's format has a field that Weft lacks");
        wf_put_literal(&text, field);
    }
    return wf_built(&text);
}

wf_callable *wf_find_global(const char *name) {
    static const wf_named_function globals[] = {{"range", range},
                                                {"dict", new_dict},
                                                {"namespace", new_namespace},
                                                {"raise_exception", raise_exception},
                                                {"strftime_now", strftime_now},
                                                {0}};
    return wf_function_named(globals, wf_literal(name));
}

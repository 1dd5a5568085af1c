/* Jinja's tests, as in `x is string`. */
#include "base/size.h"
#include "tokenizer/template/functions.h"

#define KIND(name) (1U << WF_VALUE_##name)
#define SEQUENCES (KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT))

/* Those that ask only for a value's kind. */
static const struct {
    const char *name;
    unsigned kinds;
} by_kind[] = {{"defined", ~KIND(UNDEFINED)},
               {"undefined", KIND(UNDEFINED)},
               {"none", KIND(NONE)},
               {"string", KIND(STRING)},
               {"mapping", KIND(DICT)},
               {"boolean", KIND(BOOL)},
               {"integer", KIND(INTEGER)},
               {"float", KIND(FLOAT)},
               {"number", KIND(BOOL) | KIND(INTEGER) | KIND(FLOAT)},
               {"sequence", SEQUENCES},
               {"iterable", SEQUENCES | KIND(GENERATOR) | KIND(LOOP)},
               {"callable", KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(FUNCTION)}};

/* Those that stand for an operator, which comes first. */
static const char *const comparisons[][3] = {
    {"==", "eq", "equalto"},    {"!=", "ne", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le", "le"},
    {">", "gt", "greaterthan"}, {">=", "ge", "ge"}, {"in", "in", "in"}};

static bool divides(wf_rendering *run, wf_value divisor, wf_value value) {
    return !wf_is_true(wf_operate(run, "%", value, divisor));
}

static bool is_in_case(wf_rendering *run, wf_value value, bool upper) {
    wf_string text = wf_string_of(run, value);
    wf_value small = wf_string_value(wf_string_in_case(run, text, WEFT_TEXT_LOWERCASE));
    wf_value large = wf_string_value(wf_string_in_case(run, text, WEFT_TEXT_UPPERCASE));
    return wf_values_equal(run, wf_string_value(text), upper ? large : small) &&
           !wf_values_equal(run, small, large);
}

bool wf_apply_test(wf_rendering *run, wf_string name, wf_value self,
                   const wf_arguments *arguments) {
    wf_value other = wf_argument(arguments, 0, NULL);
    for (size_t i = 0; i < WF_COUNT(by_kind); i++)
        if (wf_string_is(name, by_kind[i].name))
            return by_kind[i].kinds >> self.kind & 1;
    for (size_t i = 0; i < WF_COUNT(comparisons); i++)
        for (size_t j = 0; j < WF_COUNT(comparisons[i]); j++)
            if (wf_string_is(name, comparisons[i][j]))
                return wf_compare(run, comparisons[i][0], self, other);
    if (wf_string_is(name, "true") || wf_string_is(name, "false"))
        return self.kind == WF_VALUE_BOOL && self.integer == wf_string_is(name, "true");
    if (wf_string_is(name, "even") || wf_string_is(name, "odd"))
        return divides(run, wf_integer_value(2), self) == wf_string_is(name, "even");
    if (wf_string_is(name, "upper") || wf_string_is(name, "lower"))
        return is_in_case(run, self, wf_string_is(name, "upper"));
    if (wf_string_is(name, "divisibleby"))
        return divides(run, other, self);
    if (wf_string_is(name, "sameas"))
        return self.kind == other.kind && wf_values_equal(run, self, other);
    wf_raise(run, WEFT_ERROR_UNSUPPORTED, "Weft has no test \"%.*s\"", (int)name.size, name.bytes);
    return false;
}

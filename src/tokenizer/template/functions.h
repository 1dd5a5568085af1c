/* What a template can do with values. */
#ifndef WF_TOKENIZER_TEMPLATE_FUNCTIONS_H
#define WF_TOKENIZER_TEMPLATE_FUNCTIONS_H

#include "tokenizer/template/text.h"

/* Defines a wf_callable, which need not use all of its parameters. */
#define WF_FUNCTION(name)                                                                          \
    static wf_value name(wf_rendering *run WF_MAYBE_UNUSED, wf_value self WF_MAYBE_UNUSED,         \
                         const wf_arguments *arguments WF_MAYBE_UNUSED)

/* The table ends with an entry that has no name. */
wf_callable *wf_function_named(const wf_named_function *table, wf_string name);

/* ---- operators.c ---- */

wf_value wf_operate(wf_rendering *run, const char *symbol, wf_value a, wf_value b);
bool wf_compare(wf_rendering *run, const char *symbol, wf_value a, wf_value b);

/* `a.name` looks for a method first, and `a[key]` for an item. Each then tries the other. */
wf_value wf_attribute_of(wf_rendering *run, wf_value owner, const char *name);
wf_value wf_item_of(wf_rendering *run, wf_value owner, wf_value key);
wf_value wf_sliced(wf_rendering *run, wf_value whole, wf_value start, wf_value stop, wf_value step);

/* ---- methods.c ---- */

/* NULL if values of this kind have no such method. */
wf_callable *wf_find_method(wf_value_kind kind, wf_string name);

/* The method `strip` and its kin. With no `characters` they take spaces. */
wf_string wf_strip(wf_rendering *run, wf_string text, wf_value characters, bool start, bool end);
wf_value wf_join(wf_rendering *run, wf_values items, wf_string between);
wf_values wf_split_lines(wf_rendering *run, wf_string text);

/* Gives each word a capital, and small letters after it. `divides` tells where words end. */
wf_value wf_title_case(wf_rendering *run, wf_string text, bool (*divides)(uint32_t));

/* Python's `text % values`, with %s, %d, %r and %%. */
wf_value wf_percent_format(wf_rendering *run, wf_string text, wf_values values);

/* ---- filters.c ---- */

wf_value wf_apply_filter(wf_rendering *run, wf_string name, wf_value self,
                         const wf_arguments *arguments);

/* ---- tests.c and globals.c ---- */

bool wf_apply_test(wf_rendering *run, wf_string name, wf_value self, const wf_arguments *arguments);
wf_callable *wf_find_global(const char *name);

#endif

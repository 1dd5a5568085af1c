/* A template's strings, which keep the origin of each byte, and values as text. */
#ifndef WF_TOKENIZER_TEMPLATE_TEXT_H
#define WF_TOKENIZER_TEMPLATE_TEXT_H

#include "tokenizer/template/value.h"
#include "tokenizer/unicode.h"

/* A string that grows in the rendering's arena. */
typedef struct wf_builder {
    wf_rendering *run;
    char *bytes;
    wf_origin *origins, origin;
    size_t size, capacity;
} wf_builder;

void wf_put(wf_builder *text, wf_string more);
void wf_put_literal(wf_builder *text, const char *more);
wf_value wf_built(const wf_builder *text);

/* Write a value as Python's `str` does, and as its `repr` does. */
void wf_put_value(wf_builder *text, wf_value value);
void wf_put_repr(wf_builder *text, wf_value value);
wf_string wf_string_of(wf_rendering *run, wf_value value);

/* The arguments of Python's json.dumps. */
typedef struct wf_json_style {
    bool ascii_only, sorted, indented;
    wf_string indent, comma, colon;
} wf_json_style;

void wf_put_json(wf_builder *text, wf_value value, const wf_json_style *style);

wf_origin wf_origin_at(wf_string text, size_t at);
bool wf_string_is(wf_string text, const char *literal);
size_t wf_character_count(wf_rendering *run, wf_string text);

/* Where a part that is not empty first occurs from `at` on, or the text's size. */
size_t wf_string_find(wf_rendering *run, wf_string text, size_t at, wf_string part);

wf_string wf_string_in_case(wf_rendering *run, wf_string text, weft_text_form form);
wf_string wf_escaped_for_html(wf_rendering *run, wf_string text);

/* Python's str.isspace, which also takes four control characters. */
bool wf_is_python_space(uint32_t code_point);

#endif

/* The Jinja that chat templates use, as Transformers sets it up. docs/data.md lists it. */
#ifndef WF_TOKENIZER_TEMPLATE_TEMPLATE_H
#define WF_TOKENIZER_TEMPLATE_TEMPLATE_H

#include "tokenizer/template/text.h"

typedef struct wf_syntax wf_template;

/* The source is well-formed UTF-8. The template lasts as long as the arena. */
weft_status wf_template_parse(const char *source, wf_arena *arena, const wf_template **parsed);

/* `variables` is a dict. The text lasts as long as the rendering. */
weft_status wf_template_render(wf_rendering *run, const wf_template *parsed, wf_value variables,
                               wf_string *text);

#endif

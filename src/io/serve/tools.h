/* Tools: how a model's family writes a call, and the schema that calls must follow. */
#ifndef WF_IO_SERVE_TOOLS_H
#define WF_IO_SERVE_TOOLS_H

#include "io/serve/job.h"

/* In each form a call is {"name": NAME, "arguments": {...}}. */
struct wf_tool_form {
    const char *sign;      /* by which a chat template is known to use it */
    const char *opener;    /* with none, a call is the whole reply */
    const char *arguments; /* the key's spelling */
    const char *closer;    /* NULL unless the opener comes again for each call */
    bool is_list;          /* all of a reply's calls are in one array */
    const char *prelude;   /* a special token that may come before a call with no opener */
};

/* The form that a chat template has, or NULL. */
const wf_tool_form *wf_find_tool_form(const weft_tokenizer *tokenizer);

/* Reads the fields about tools into the job's rules, and gives `variables` the "tools". */
weft_status wf_take_tools(wf_request *request, json_t *variables);

/* OpenAI's "tool_calls" for a text that follows the schema of calls, after any opener. */
weft_status wf_parse_calls(const char *text, json_t **calls);

/* Compiles a schema that is part of a request. */
weft_status wf_compile_schema(const json_t *source, weft_schema **schema);

#endif

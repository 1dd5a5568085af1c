#include "io/serve/tools.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/host/json_text.h"
#include "io/serve/id.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    MOST_TOOLS = 128,
    MOST_NAME_LENGTH = 64,
    CALL_ID_LENGTH = 9 /* Mistral's templates take no other */
};

/* ---- Forms ---- */

const wf_tool_form *wf_find_tool_form(const weft_tokenizer *tokenizer) {
    /* Templates with one of these share an opener with a form below, but write no JSON after it. */
    static const char *const others[] = {"<function=", "<arg_key>", "[ARGS]"};
    static const wf_tool_form forms[] = {
        /* Qwen, Hermes, SmolLM3 and Granite 4; Mistral; Granite 3; Llama 3.1 and later */
        {"<tool_call>", "<tool_call>", "arguments", .closer = "</tool_call>"},
        {"[TOOL_CALLS]", "[TOOL_CALLS]", "arguments", .is_list = true},
        {"<|tool_call|>", "<|tool_call|>", "arguments", .is_list = true},
        {"{\"name\": function name, \"parameters\":", "", "parameters",
         .prelude = "<|python_tag|>"},
    };
    const char *source = weft_tokenizer_chat_template(tokenizer);
    for (size_t i = 0; source && i < WF_COUNT(others); i++)
        if (strstr(source, others[i]))
            return NULL;
    for (size_t i = 0; source && i < WF_COUNT(forms); i++)
        if (strstr(source, forms[i].sign))
            return &forms[i];
    return NULL;
}

/* The schema fixes the order of the keys, and no opener has a brace. The arguments are handed on as
 * they were written, so that no number is rounded. */
weft_status wf_parse_calls(const char *text, json_t **calls) {
    *calls = json_array();
    for (text = strchr(text, '{'); text; text = strchr(text, '{')) {
        char name[MOST_NAME_LENGTH + 1], id[CALL_ID_LENGTH + 1];
        if (sscanf(text, "{ \"name\" : \"%64[^\"]", name) != 1)
            return wf_fail(WEFT_ERROR_FORMAT, "a call of a tool has no name");
        text = strchr(text + 1, '{');
        const size_t size = wf_json_measure(text, strlen(text)).size;
        WF_TRY(wf_random_id(id, CALL_ID_LENGTH));
        if (json_array_append_new(*calls,
                                  json_pack("{ss ss s{ss ss%}}", "id", id, "type", "function",
                                            "function", "name", name, "arguments", text, size)))
            return wf_fail_memory();
        text += size;
    }
    return WEFT_OK;
}

/* ---- Schemas ---- */

weft_status wf_compile_schema(const json_t *source, weft_schema **schema) {
    char *text = json_dumps(source, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text)
        return wf_fail_memory();
    weft_status status = weft_schema_compile(weft_native_host(), text, strlen(text), schema);
    free(text);
    return status;
}

/* The schema of a function's arguments, or of any object if it is not strict and its own cannot be
 * enforced. An "$id" keeps its references pointing into it once it is part of a larger schema. */
static weft_status arguments_of(wf_request *request, json_t *function, json_t **arguments) {
    const char *name = wf_text_of(json_object_get(function, "name"));
    json_t *given = json_object_get(function, "parameters");
    *arguments =
        json_is_object(given) ? json_copy(given) : json_pack("{sb}", "additionalProperties", false);
    if (json_object_set_new(*arguments, "$id", json_string(name)) ||
        json_object_set_new(*arguments, "type", json_string("object")))
        return wf_fail_memory();
    weft_schema *schema = NULL;
    weft_status status = wf_compile_schema(*arguments, &schema);
    weft_schema_destroy(schema);
    if (status == WEFT_OK || status == WEFT_ERROR_MEMORY)
        return status;
    if (json_is_true(json_object_get(function, "strict")) || status != WEFT_ERROR_UNSUPPORTED)
        return wf_refuse_field(request, "tools", "has parameters for %s that are refused: %s", name,
                               weft_last_error());
    json_object_clear(*arguments);
    return json_object_set_new(*arguments, "type", json_string("object")) ? wf_fail_memory()
                                                                          : WEFT_OK;
}

static weft_status add_call_schema(wf_request *request, json_t *function, json_t *calls) {
    const char *key = request->server->tool_form->arguments;
    json_t *arguments;
    weft_status status = arguments_of(request, function, &arguments);
    if (status == WEFT_OK &&
        json_array_append_new(calls,
                              json_pack("{ss s{s{sO} sO} s[ss]}", "type", "object", "properties",
                                        "name", "const", json_object_get(function, "name"), key,
                                        arguments, "required", "name", key)))
        status = wf_fail_memory();
    json_decref(arguments);
    return status;
}

static weft_status compile_calls(wf_request *request, json_t *calls) {
    wf_reply_rules *rules = &request->job->rules;
    json_t *source = json_pack("{sO}", "anyOf", calls);
    if (request->server->tool_form->is_list)
        source = json_pack("{ss so si si}", "type", "array", "items", source, "minItems", 1,
                           "maxItems", rules->may_call_again ? MOST_TOOLS : 1);
    weft_status status = source ? wf_compile_schema(source, &rules->calls) : wf_fail_memory();
    json_decref(source);
    return status;
}

/* ---- The request ---- */

static const json_t *name_of(const json_t *tool) {
    return json_object_get(json_object_get(tool, "function"), "name");
}

static weft_status check_tools(wf_request *request, const json_t *tools) {
    if (tools && (!json_is_array(tools) || json_array_size(tools) > MOST_TOOLS))
        return wf_refuse_field(request, "tools", "must be a list of at most %d", MOST_TOOLS);
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        const json_t *parameters = json_object_get(json_object_get(tool, "function"), "parameters");
        const char *name = wf_text_of(name_of(tool));
        if (!wf_text_is(json_object_get(tool, "type"), "function") || !name || !*name ||
            name[strspn(name, NAME_CHARACTERS)] || strlen(name) > MOST_NAME_LENGTH)
            return wf_refuse_field(request, "tools",
                                   "must be of the type \"function\", with names of at most %d "
                                   "letters, digits, underscores and hyphens",
                                   MOST_NAME_LENGTH);
        if (parameters && !json_is_null(parameters) && !json_is_object(parameters))
            return wf_refuse_field(request, "tools", "has parameters for %s that are no object",
                                   name);
    }
    if (json_array_size(tools) > 0 && !request->server->tool_form)
        return wf_refuse_field(request, "tools",
                               "cannot be used: this model's chat template has no form of calls "
                               "that the server knows");
    return WEFT_OK;
}

/* Lists the schemas of the calls that `choice` allows. */
static weft_status choose_calls(wf_request *request, const json_t *tools, const json_t *choice,
                                json_t *calls) {
    const json_t *named = name_of(choice);
    wf_reply_rules *rules = &request->job->rules;
    rules->must_call = named || wf_text_is(choice, "required");
    rules->may_call_again &= !named;
    if (wf_text_is(choice, "none"))
        return WEFT_OK;
    if (choice && !rules->must_call && !wf_text_is(choice, "auto"))
        return wf_refuse_field(request, "tool_choice",
                               "must be \"none\", \"auto\", \"required\" or one function");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        if (!named || json_equal(named, name_of(tool)))
            WF_TRY(add_call_schema(request, json_object_get(tool, "function"), calls));
    }
    if (json_array_size(calls) > 0)
        return compile_calls(request, calls);
    return rules->must_call ? wf_refuse_field(request, "tool_choice",
                                              "asks for a tool that is not "
                                              "among \"tools\"")
                            : WEFT_OK;
}

weft_status wf_take_tools(wf_request *request, json_t *variables) {
    json_t *tools = wf_take(request, "tools");
    WF_TRY(check_tools(request, tools));
    request->job->rules.may_call_again = true;
    WF_TRY(wf_take_flag(request, "parallel_tool_calls", &request->job->rules.may_call_again));
    json_t *calls = json_array();
    weft_status status = choose_calls(request, tools, wf_take(request, "tool_choice"), calls);
    json_decref(calls);
    /* A model that may call none is not told of them, or it would write calls as content. */
    if (status == WEFT_OK && request->job->rules.calls &&
        json_object_set(variables, "tools", tools))
        return wf_fail_memory();
    return status;
}

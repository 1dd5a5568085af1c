/* Usage: ask_tokenizer TOKENIZER.json < REQUESTS
 * Answers each of a JSON list of requests with a line of JSON. asking.py describes them. */
#include <stdio.h>
#include <string.h>

#include "io/host/json_text.h"
#include "io/load/tokenizer_file.h"
#include "io/os/file.h"

static json_t *take_ids(weft_tokens *tokens) {
    json_t *ids = json_array();
    for (size_t i = 0; i < tokens->count; i++)
        json_array_append_new(ids, json_integer(tokens->ids[i]));
    weft_tokens_free(tokens);
    return ids;
}

static weft_status decode(const weft_tokenizer *tokenizer, json_t *ids, json_t *answer) {
    weft_detokenizer *detokenizer;
    WF_TRY(weft_detokenizer_create(tokenizer, &detokenizer));
    wf_text text = {0};
    for (size_t i = 0, size; i <= json_array_size(ids); i++) {
        json_t *id = json_array_get(ids, i);
        const char *characters = weft_detokenizer_next(
            detokenizer, id ? (int32_t)json_integer_value(id) : WEFT_NO_TOKEN, &size);
        wf_text_append(&text, characters, size);
    }
    json_object_set_new(answer, "decoded", json_stringn(text.data, text.length));
    wf_text_free(&text);
    weft_detokenizer_destroy(detokenizer);
    return WEFT_OK;
}

static weft_status answer_text(const weft_tokenizer *tokenizer, json_t *text, json_t *answer) {
    static const struct {
        const char *name;
        __typeof__(weft_tokenizer_encode) *encode;
    } ways[] = {{"plain", weft_tokenizer_encode},
                {"markup", weft_tokenizer_encode_markup},
                {"more", weft_tokenizer_encode_more},
                {"sequence", weft_tokenizer_encode_sequence}};
    for (size_t i = 0; i < WF_COUNT(ways); i++) {
        weft_tokens tokens = {0};
        weft_status status =
            ways[i].encode(tokenizer, json_string_value(text), json_string_length(text), &tokens);
        json_object_set_new(answer, ways[i].name, take_ids(&tokens));
        WF_TRY(status);
    }
    return decode(tokenizer, json_object_get(answer, "markup"), answer);
}

static weft_status answer_chat(const weft_tokenizer *tokenizer, json_t *request, json_t *answer) {
    const weft_host *host = weft_native_host();
    const weft_chat chat = {.variables = json_string_value(json_object_get(request, "variables")),
                            .time = json_number_value(json_object_get(request, "time"))};
    wf_text text = {0};
    weft_status status =
        weft_chat_render(tokenizer, host, &chat, json_is_true(json_object_get(request, "prompt")),
                         wf_text_writer(&text));
    if (status == WEFT_OK)
        json_object_set_new(answer, "text", json_stringn(wf_text_string(&text), text.length));
    wf_text_free(&text);
    if (status != WEFT_OK || !json_is_true(json_object_get(request, "encode")))
        return status;
    weft_tokens ids = {0}, bounds = {0};
    size_t dropped = 0, most = (size_t)json_integer_value(json_object_get(request, "most"));
    status = json_is_true(json_object_get(request, "prompt"))
                 ? weft_chat_encode_prompt(tokenizer, host, &chat, most, &ids, &dropped)
                 : weft_chat_encode_example(tokenizer, host, &chat, &ids, &bounds);
    json_object_set_new(answer, "ids", take_ids(&ids));
    json_object_set_new(answer, "bounds", take_ids(&bounds));
    json_object_set_new(answer, "dropped", json_integer((json_int_t)dropped));
    json_object_set_new(answer, "end", json_integer(weft_tokenizer_reply_end(tokenizer)));
    json_object_set_new(answer, "template", json_string(weft_tokenizer_chat_template(tokenizer)));
    return status;
}

static weft_status answer_request(weft_tokenizer *tokenizer, json_t *request, json_t *answer) {
    if (json_is_string(request))
        return answer_text(tokenizer, request, answer);
    json_t *source = json_object_get(request, "template");
    if (source)
        WF_TRY(weft_tokenizer_set_chat_template(
            tokenizer, weft_native_host(), json_string_value(source), json_string_length(source)));
    return answer_chat(tokenizer, request, answer);
}

int main(int argc, char **argv) {
    weft_tokenizer *tokenizer;
    if (argc != 2 || wf_tokenizer_load(argv[1], &tokenizer) != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_last_error());
        return 1;
    }
    json_t *requests = json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        json_t *answer = json_object();
        if (answer_request(tokenizer, json_array_get(requests, i), answer) != WEFT_OK)
            json_object_set_new(answer, "error", json_string_nocheck(weft_last_error()));
        char *line = json_dumps(answer, JSON_COMPACT);
        puts(line ? line : "{\"error\": \"the answer is not UTF-8\"}");
        free(line);
        json_decref(answer);
    }
    json_decref(requests);
    weft_tokenizer_destroy(tokenizer);
    return 0;
}

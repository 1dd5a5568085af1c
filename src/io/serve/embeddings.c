/* /v1/embeddings. */
#include <inttypes.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "io/serve/endpoints.h"

enum {
    MOST_TEXTS = 2048
};

/* The encoder would cut a text that is too long, and the client would never know. */
static weft_status count_tokens(wf_request *request, int index) {
    const weft_server_options *options = &request->server->options;
    const int64_t context = weft_encoder_get_config(options->encoder)->context;
    const char *text = request->job->texts[index];
    weft_tokens tokens = {0};
    weft_status status =
        weft_tokenizer_encode_sequence(options->encoder_tokenizer, text, strlen(text), &tokens);
    const int64_t count = (int64_t)tokens.count;
    weft_tokens_free(&tokens);
    request->job->usage.prompt += count;
    if (status == WEFT_OK && count > context)
        return wf_refuse(request, WF_HTTP_BAD_REQUEST, "context_length_exceeded",
                         "the text at index %d has %" PRId64 " tokens, past the maximum context "
                         "length of %" PRId64,
                         index, count, context);
    return status;
}

static weft_status take_texts(wf_request *request, wf_job *job) {
    const json_t *input = wf_take(request, "input");
    const size_t count = json_is_array(input) ? json_array_size(input) : 1;
    if (count == 0 || count > MOST_TEXTS)
        return wf_refuse_field(request, "input", "must have from 1 to %d texts", MOST_TEXTS);
    job->texts = WF_NEW(&job->arena, const char *, count);
    if (!job->texts)
        return wf_fail_memory();
    job->text_count = (int)count;
    for (int i = 0; i < job->text_count; i++) {
        job->texts[i] = wf_text_of(json_is_array(input) ? json_array_get(input, (size_t)i) : input);
        if (!job->texts[i])
            return wf_refuse_field(request, "input", "must be a text or a list of texts, not ids");
        WF_TRY(count_tokens(request, i));
    }
    return WEFT_OK;
}

static json_t *describe_vector(const float *values, size_t width, bool as_base64) {
    if (as_base64) {
        unsigned char *text = malloc(2 * width * sizeof *values + 1);
        if (text)
            EVP_EncodeBlock(text, (const unsigned char *)values, (int)(width * sizeof *values));
        json_t *string = json_string((const char *)text);
        free(text);
        return string;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < width; i++)
        json_array_append_new(list, json_real(values[i]));
    return list;
}

static weft_status respond(wf_request *request, size_t width, bool as_base64) {
    const wf_job *job = request->job;
    for (size_t i = 0; i < (size_t)job->text_count * width; i++)
        if (!isfinite(job->embeddings[i]))
            return wf_refuse(request, WF_HTTP_SERVER_ERROR, NULL, "an embedding is not finite");
    json_t *data = json_array();
    for (int i = 0; i < job->text_count && data; i++) {
        json_t *vector = describe_vector(job->embeddings + (size_t)i * width, width, as_base64);
        const bool is_whole = as_base64 || json_array_size(vector) == width;
        json_t *entry =
            json_pack("{ss si so}", "object", "embedding", "index", i, "embedding", vector);
        if (json_array_append_new(data, entry) || !is_whole) {
            json_decref(data);
            data = NULL;
        }
    }
    const json_int_t tokens = job->usage.prompt;
    return wf_respond_json(request, WF_HTTP_OK,
                           json_pack("{ss so ss s{sI sI}}", "object", "list", "data", data, "model",
                                     job->model->name, "usage", "prompt_tokens", tokens,
                                     "total_tokens", tokens));
}

weft_status wf_serve_embeddings(wf_request *request) {
    WF_TRY(wf_job_open(request));
    wf_job *job = request->job;
    WF_TRY(wf_take_model(request, true, &job->model));
    const int64_t width = weft_encoder_get_config(request->server->options.encoder)->width;
    const json_t *dimensions = wf_take(request, "dimensions");
    if (dimensions && json_number_value(dimensions) != (double)width)
        return wf_refuse_field(request, "dimensions", "must be %" PRId64 " for this model", width);
    const json_t *format = wf_take(request, "encoding_format");
    if (format && !wf_text_is(format, "float") && !wf_text_is(format, "base64"))
        return wf_refuse_field(request, "encoding_format", "must be \"float\" or \"base64\"");
    WF_TRY(take_texts(request, job));
    WF_TRY(wf_refuse_the_rest(request));
    job->embeddings = WF_NEW(&job->arena, float, job->text_count *width);
    WF_TRY(job->embeddings ? wf_job_submit(request) : wf_fail_memory());
    WF_TRY(wf_job_wait(request, &(wf_piece *){NULL}, &(bool){false}));
    return respond(request, (size_t)width, wf_text_is(format, "base64"));
}

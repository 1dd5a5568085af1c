#include "io/serve/request.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "io/host/json_text.h"

weft_status wf_refuse_field(wf_request *request, const char *name, const char *format, ...) {
    wf_text rest = {0};
    va_list arguments;
    va_start(arguments, format);
    wf_text_vprintf(&rest, format, arguments);
    va_end(arguments);
    wf_set_error("\"%s\" %s", name, wf_text_string(&rest));
    wf_text_free(&rest);
    request->problem = (wf_problem){WF_HTTP_BAD_REQUEST, .param = name};
    return WEFT_ERROR_ARGUMENT;
}

/* ---- The body ---- */

weft_status wf_parse_body(wf_request *request) {
    const wf_text *body = &request->exchange->body;
    const size_t bom = wf_utf8_bom_size(wf_text_string(body), body->length);
    WF_TRY(wf_json_load_text(wf_text_string(body) + bom, body->length - bom, &request->body));
    if (!json_is_object(request->body))
        return wf_fail(WEFT_ERROR_FORMAT, "the body must be a JSON object");
    request->unread = json_copy(request->body);
    return request->unread ? WEFT_OK : wf_fail_memory();
}

json_t *wf_take(wf_request *request, const char *name) {
    json_t *value = json_object_get(request->body, name);
    json_object_del(request->unread, name);
    return json_is_null(value) ? NULL : value;
}

weft_status wf_take_flag(wf_request *request, const char *name, bool *flag) {
    const json_t *value = wf_take(request, name);
    if (value && !json_is_boolean(value))
        return wf_refuse_field(request, name, "must be true or false");
    *flag = value ? json_is_true(value) : *flag;
    return WEFT_OK;
}

static bool is_within(const json_t *value, double least, double most) {
    return json_is_number(value) && json_number_value(value) >= least &&
           json_number_value(value) <= most;
}

weft_status wf_take_number(wf_request *request, const char *name, double least, double most,
                           double *number) {
    const json_t *value = wf_take(request, name);
    if (value && !is_within(value, least, most))
        return wf_refuse_field(request, name, "must be a number from %g to %g", least, most);
    *number = value ? json_number_value(value) : *number;
    return WEFT_OK;
}

weft_status wf_take_integer(wf_request *request, const char *name, int64_t least, int64_t most,
                            int64_t *integer) {
    const json_t *value = wf_take(request, name);
    const double number = json_number_value(value);
    if (value && (!is_within(value, (double)least, (double)most) || number != floor(number)))
        return wf_refuse_field(request, name, "must be a whole number from %" PRId64 " to %" PRId64,
                               least, most);
    if (value)
        *integer = number < (double)most ? (int64_t)number : most;
    return WEFT_OK;
}

weft_status wf_take_model(wf_request *request, bool encoder, const wf_served_model **model) {
    const json_t *name = wf_take(request, "model");
    const weft_server *server = request->server;
    if (name && !wf_text_of(name))
        return wf_refuse_field(request, "model", "must be a string");
    for (int i = 0; i < server->models.count; i++) {
        *model = &server->models.items[i];
        if ((*model)->is_encoder == encoder && (!name || wf_text_is(name, (*model)->name)))
            return WEFT_OK;
    }
    return wf_refuse(request, WF_HTTP_NOT_FOUND, "model_not_found",
                     "this server has no %s model%s%.200s; see /v1/models",
                     encoder ? "embedding" : "language", name ? " named " : "",
                     name ? wf_text_of(name) : "");
}

/* Clients send many fields with their defaults. */
static bool asks_nothing(const char *name, const json_t *value) {
    static const char *const labels[] = {
        "user",         "metadata",         "safety_identifier",
        "service_tier", "prompt_cache_key", "prompt_cache_retention"};
    for (size_t i = 0; i < WF_COUNT(labels); i++)
        if (strcmp(name, labels[i]) == 0)
            return true;
    if (strcmp(name, "best_of") == 0)
        return json_number_value(value) == 1;
    if (strcmp(name, "modalities") == 0)
        return json_array_size(value) == 1 && wf_text_is(json_array_get(value, 0), "text");
    return !json_is_true(value) && !json_is_number(value) && json_string_length(value) == 0 &&
           json_array_size(value) == 0 && json_object_size(value) == 0;
}

weft_status wf_refuse_the_rest(wf_request *request) {
    const char *name;
    const json_t *value;
    json_object_foreach(request->unread, name, value) {
        if (asks_nothing(name, value))
            continue;
        wf_refuse_field(request, name, "is not supported");
        request->problem.code = "unsupported_parameter";
        return WEFT_ERROR_UNSUPPORTED;
    }
    return WEFT_OK;
}

const char *wf_text_of(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool wf_text_is(const json_t *value, const char *text) {
    return wf_text_of(value) && strcmp(json_string_value(value), text) == 0;
}

/* ---- Responses ---- */

json_t *wf_json_bytes(const char *bytes, size_t size) {
    if (wf_utf8_is_valid(bytes, size))
        return json_stringn_nocheck(bytes, size);
    wf_text text = {0};
    wf_text_printf(&text, "bytes:");
    for (size_t i = 0; i < size; i++)
        wf_text_printf(&text, "\\x%02x", (unsigned char)bytes[i]);
    json_t *string = text.failed ? NULL : json_string(text.data);
    wf_text_free(&text);
    return string;
}

static int append(const char *bytes, size_t size, void *text) {
    wf_text_append(text, bytes, size);
    return 0;
}

void wf_write_json(wf_text *text, json_t *value) {
    enum {
        FLOAT_DIGITS = 9
    };
    if (json_dump_callback(value, append, text, JSON_COMPACT | JSON_REAL_PRECISION(FLOAT_DIGITS)))
        text->failed = true;
    json_decref(value);
}

weft_status wf_respond_json(wf_request *request, wf_http_status status, json_t *value) {
    wf_text text = {0};
    wf_write_json(&text, value);
    const bool failed = text.failed;
    if (!failed)
        wf_http_respond(request->exchange, status, "application/json", text.data, text.length);
    wf_text_free(&text);
    return failed ? wf_fail_memory() : WEFT_OK;
}

json_t *wf_describe_failure(wf_request *request, weft_status status) {
    wf_problem *problem = &request->problem;
    if (status == WEFT_ERROR_MEMORY)
        *problem = (wf_problem){WF_HTTP_SERVER_ERROR};
    else if (!problem->status)
        problem->status = WF_HTTP_BAD_REQUEST;
    const char *type = problem->status >= WF_HTTP_SERVER_ERROR        ? "server_error"
                       : problem->status == WF_HTTP_TOO_MANY_REQUESTS ? "rate_limit_error"
                                                                      : "invalid_request_error";
    /* It may have been cut within a character, or quote a header that is not UTF-8. */
    const char *message = weft_last_error();
    return json_pack("{s{ss% ss ss? ss?}}", "error", "message", message,
                     wf_utf8_valid_size(message, strlen(message)), "type", type, "param",
                     problem->param, "code", problem->code);
}

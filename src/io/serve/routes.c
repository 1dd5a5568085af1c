/* The way of a request: its headers are checked, its route serves it, and a failure of either
 * becomes an error in OpenAI's form. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/serve/endpoints.h"
#include "io/serve/guard.h"
#include "io/serve/page/chat.css.h"
#include "io/serve/page/chat.html.h"
#include "io/serve/page/chat.js.h"

#define MODEL_PATH "/v1/models/"

/* ---- The routes that need no device ---- */

static json_t *describe_model(const weft_server *server, const wf_served_model *model) {
    return json_pack("{ss ss sI ss ss}", "id", model->name, "object", "model", "created",
                     (json_int_t)server->started, "owned_by", "weft", "task",
                     model->is_encoder ? "embed" : "generate");
}

static weft_status serve_models(wf_request *request) {
    const weft_server *server = request->server;
    json_t *data = json_array();
    for (int i = 0; i < server->models.count; i++)
        json_array_append_new(data, describe_model(server, &server->models.items[i]));
    return wf_respond_json(request, WF_HTTP_OK,
                           json_pack("{ss so}", "object", "list", "data", data));
}

static weft_status serve_model(wf_request *request) {
    const weft_server *server = request->server;
    const char *name = request->exchange->path + strlen(MODEL_PATH);
    for (int i = 0; i < server->models.count; i++)
        if (strcmp(server->models.items[i].name, name) == 0)
            return wf_respond_json(request, WF_HTTP_OK,
                                   describe_model(server, &server->models.items[i]));
    return wf_refuse(request, WF_HTTP_NOT_FOUND, "model_not_found",
                     "this server has no model named %.200s; see /v1/models", name);
}

static weft_status serve_health(wf_request *request) {
    if (request->server->is_stopping)
        return wf_refuse_for_stopping(request);
    return wf_respond_json(request, WF_HTTP_OK, json_pack("{ss}", "status", "ok"));
}

static weft_status serve_metrics(wf_request *request) {
    weft_server *server = request->server;
    pthread_mutex_lock(&server->lock);
    const wf_metrics metrics = server->metrics;
    pthread_mutex_unlock(&server->lock);
    wf_text text = {0};
    wf_metrics_write(&metrics, &text);
    const bool failed = text.failed;
    if (!failed)
        wf_http_respond(request->exchange, WF_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                        text.data, text.length);
    wf_text_free(&text);
    return failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- Routing ---- */

typedef struct route {
    const char *method, *path;
    weft_status (*serve)(wf_request *request);
    bool needs_no_key;
    const char *file, *type; /* in place of `serve` */
} route;

static const route routes[] = {
    {"POST", "/v1/chat/completions", wf_serve_chat},
    {"POST", "/v1/completions", wf_serve_completion},
    {"POST", "/v1/embeddings", wf_serve_embeddings},
    {"GET", "/v1/models", serve_models},
    {"GET", MODEL_PATH, serve_model},
    {"GET", "/metrics", serve_metrics},
    {"GET", "/health", serve_health, true},
    {"GET", "/", NULL, true, chat_html, "text/html; charset=utf-8"},
    {"GET", "/chat.css", NULL, true, chat_css, "text/css; charset=utf-8"},
    {"GET", "/chat.js", NULL, true, chat_js, "text/javascript; charset=utf-8"},
};

static const route *find_route(const char *path) {
    if (strncmp(path, MODEL_PATH, strlen(MODEL_PATH)) == 0)
        path = MODEL_PATH;
    for (size_t i = 0; i < WF_COUNT(routes); i++)
        if (strcmp(path, routes[i].path) == 0)
            return &routes[i];
    return NULL;
}

static weft_status check_headers(wf_request *request) {
    wf_exchange *exchange = request->exchange;
    WF_TRY(wf_check_host_and_origin(request));
    const route *found = find_route(exchange->path);
    if (!found)
        return wf_refuse(
            request, WF_HTTP_NOT_FOUND, "unknown_url",
            "this server has no %.200s; it has /v1/chat/completions, /v1/completions, /v1/embeddings and /v1/models",
            exchange->path);
    if (strcmp(exchange->method, "OPTIONS") == 0) { /* a browser asks before it sends the key */
        wf_http_respond(exchange, WF_HTTP_NO_CONTENT, NULL, "", 0);
        return WEFT_OK;
    }
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    if (strcmp(method, found->method) != 0)
        return wf_refuse(request, WF_HTTP_WRONG_METHOD, NULL, "%s takes %s", found->path,
                         found->method);
    return found->needs_no_key ? WEFT_OK : wf_check_api_key(request);
}

/* Answers a failure, and completes the headers of any response. */
static void conclude(wf_request *request, weft_status status) {
    wf_exchange *exchange = request->exchange;
    if (status != WEFT_OK) {
        json_t *body = wf_describe_failure(request, status);
        wf_respond_json(request, request->problem.status, body);
    }
    if (exchange->status == WF_HTTP_UNAUTHORIZED)
        wf_http_add_header(exchange, "WWW-Authenticate", "Bearer");
    if (exchange->status == WF_HTTP_WRONG_METHOD)
        wf_http_add_header(exchange, "Allow", find_route(exchange->path)->method);
    if (exchange->status == WF_HTTP_TOO_MANY_REQUESTS)
        wf_http_add_header(exchange, "Retry-After", "1");
    wf_add_browser_headers(request->server, exchange);
}

void wf_on_headers(wf_exchange *exchange) {
    wf_request request = {exchange->user, exchange};
    weft_status status = check_headers(&request);
    if (status != WEFT_OK && !request.problem.status)
        request.problem.status = WF_HTTP_SERVER_ERROR;
    conclude(&request, status);
    if (status != WEFT_OK) /* a refusal holds even if there was no memory to word it */
        exchange->status = request.problem.status;
}

void wf_on_too_large(wf_exchange *exchange) {
    wf_request request = {exchange->user, exchange};
    conclude(&request, wf_refuse(&request, WF_HTTP_TOO_LARGE, "request_too_large",
                                 "the body passes the limit of %" PRId64 " bytes",
                                 request.server->options.body_bytes));
    exchange->status = WF_HTTP_TOO_LARGE;
}

void wf_on_body(wf_exchange *exchange) {
    wf_request *request = exchange->state = calloc(1, sizeof *request);
    if (!request)
        return;
    *request = (wf_request){exchange->user, exchange};
    const route *found = find_route(exchange->path);
    if (found->file)
        wf_http_respond(exchange, WF_HTTP_OK, found->type, found->file, strlen(found->file));
    conclude(request, found->file ? WEFT_OK : found->serve(request));
}

void wf_on_end(wf_exchange *exchange) {
    weft_server *server = exchange->user;
    pthread_mutex_lock(&server->lock);
    server->metrics.responses[exchange->status] += exchange->status != 0;
    pthread_mutex_unlock(&server->lock);
    wf_request *request = exchange->state;
    if (!request)
        return;
    if (request->job) {
        wf_transcripts_free(request->job);
        wf_job_close(request->job);
    }
    json_decref(request->body);
    json_decref(request->unread);
    free(request);
}

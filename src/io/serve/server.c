/* Opening and closing a server. */
#include "io/serve/server.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/size.h"
#include "base/utf8.h"
#include "io/os/socket.h"
#include "io/serve/tools.h"

#define DEFAULT_HOST "127.0.0.1"

enum {
    DEFAULT_PORT = 8000,
    LAST_PORT = 65535,
    DEFAULT_BATCH = 32,
    DEFAULT_QUEUE = 256,
    DEFAULT_BODY_BYTES = 4 << 20,
    DEFAULT_TIMEOUT = 60,
    MOST_OF_ANY_LIMIT = 1 << 30,
    SPARE_CONNECTIONS = 640, /* for idle clients, and for those that are to be refused */
    WORD_BITS = 32
};

weft_status weft_server_check(const weft_server_options *options) {
    WF_REQUIRE(options);
    const int64_t limits[] = {options->queue, options->tokens, options->body_bytes,
                              options->timeout};
    for (size_t i = 0; i < WF_COUNT(limits); i++)
        if (limits[i] < 0 || limits[i] > MOST_OF_ANY_LIMIT)
            return wf_fail(WEFT_ERROR_ARGUMENT, "a limit of the server must be from 0 to 2^30");
    if (options->port < WEFT_ANY_PORT || options->port > LAST_PORT)
        return wf_fail(WEFT_ERROR_ARGUMENT, "there is no port %d", options->port);
    if (options->api_key && !options->api_key[0])
        return wf_fail(WEFT_ERROR_ARGUMENT, "the API key is empty");
    for (int i = 0; i < options->allowed_origin_count; i++) {
        const char *origin = options->allowed_origins[i], *site = strstr(origin, "://");
        if (strcmp(origin, "*") != 0 && (!site || strchr(site + strlen("://"), '/')))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "\"%s\" is not an origin, such as https://example.com", origin);
    }
    bool loopback = true;
    WF_TRY(options->host ? wf_is_loopback(options->host, &loopback) : WEFT_OK);
    if (!loopback && !options->api_key && !options->no_api_key)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "other machines can reach %s, so it needs an API key: set WEFT_API_KEY, or "
                       "waive it with --no-api-key",
                       options->host);
    return WEFT_OK;
}

static weft_server_options with_defaults(weft_server_options options) {
    options.host = options.host ? options.host : DEFAULT_HOST;
    options.port = options.port ? options.port : DEFAULT_PORT;
    options.context.batch = options.context.batch ? options.context.batch : DEFAULT_BATCH;
    options.queue = options.queue ? options.queue : DEFAULT_QUEUE;
    options.body_bytes = options.body_bytes ? options.body_bytes : DEFAULT_BODY_BYTES;
    options.timeout = options.timeout ? options.timeout : DEFAULT_TIMEOUT;
    return options;
}

static weft_status add_model(weft_server *server, wf_served_model model) {
    if (!model.name || !model.name[0] || !wf_utf8_is_valid(model.name, strlen(model.name)))
        return wf_fail(WEFT_ERROR_ARGUMENT, "each model of a server needs a name in UTF-8");
    for (int i = 0; i < server->models.count; i++)
        if (strcmp(server->models.items[i].name, model.name) == 0)
            return wf_fail(WEFT_ERROR_ARGUMENT, "two models have the name %s", model.name);
    return WF_PUSH(&server->arena, &server->models, model) ? WEFT_OK : wf_fail_memory();
}

static weft_status open_decoder(weft_server *server) {
    weft_server_options *options = &server->options;
    WF_REQUIRE(options->tokenizer);
    WF_TRY(add_model(server, (wf_served_model){options->name}));
    const weft_lm_adapter *adapter;
    for (int i = 0; (adapter = weft_lm_adapter_at(options->lm, i)); i++)
        if (adapter != weft_lm_adapter_attached(options->lm))
            WF_TRY(add_model(server, (wf_served_model){adapter->name, adapter->name}));
    server->longest = weft_lm_get_config(options->lm)->context;
    if (options->context.capacity > 0)
        server->longest = wf_min(server->longest, options->context.capacity);
    options->tokens = options->tokens ? options->tokens : server->longest;
    server->reply_end = weft_tokenizer_reply_end(options->tokenizer);
    server->tool_form = wf_find_tool_form(options->tokenizer);
    if (server->tool_form)
        WF_TRY(weft_tokenizer_encode_markup(options->tokenizer, server->tool_form->opener,
                                            strlen(server->tool_form->opener),
                                            &server->tool_opener));
    server->mask_words = (size_t)wf_ceil_div(weft_tokenizer_size(options->tokenizer), WORD_BITS);
    server->mask = WF_NEW(&server->arena, uint32_t, server->mask_words);
    WF_TRY(server->mask ? weft_token_trie_create(options->tokenizer, &server->trie)
                        : wf_fail_memory());
    return weft_lm_context_create(options->lm, options->tokenizer, &options->context,
                                  &server->context);
}

static weft_status start_listening(weft_server *server) {
    const weft_server_options *options = &server->options;
    wf_listener listener;
    WF_TRY(wf_listen(options->host, options->port == WEFT_ANY_PORT ? 0 : options->port, &listener));
    const bool bracketed = strchr(options->host, ':');
    server->url = wf_format(&server->arena, "http://%s%s%s:%d", bracketed ? "[" : "", options->host,
                            bracketed ? "]" : "", listener.port);
    const wf_http_options http = {
        .socket = listener.socket,
        .most_body_bytes = (size_t)options->body_bytes,
        .most_connections = (unsigned)(options->context.batch + options->queue + SPARE_CONNECTIONS),
        .timeout_seconds = (unsigned)options->timeout,
        .on_headers = wf_on_headers,
        .on_too_large = wf_on_too_large,
        .on_body = wf_on_body,
        .on_end = wf_on_end,
        .user = server};
    WF_TRY(wf_http_start(&http, &server->http));
    return server->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status open_server(weft_server *server) {
    const weft_server_options *options = &server->options;
    server->started = time(NULL);
    if (!options->lm && !options->encoder)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a server needs a decoder or an encoder");
    if (options->lm)
        WF_TRY(open_decoder(server));
    if (options->encoder) {
        WF_REQUIRE(options->encoder_tokenizer);
        WF_TRY(add_model(server, (wf_served_model){options->encoder_name, .is_encoder = true}));
    }
    return start_listening(server);
}

weft_status weft_server_create(const weft_server_options *options, weft_server **server) {
    WF_REQUIRE(server);
    *server = NULL;
    WF_TRY(weft_server_check(options));
    weft_server *made = calloc(1, sizeof *made);
    if (!made)
        return wf_fail_memory();
    made->options = with_defaults(*options);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->has_work, NULL);
    weft_status status = open_server(made);
    if (status == WEFT_OK)
        *server = made;
    else
        weft_server_destroy(made);
    return status;
}

const char *weft_server_url(const weft_server *server) {
    return server->url;
}

void weft_server_stop(weft_server *server) {
    server->is_stopping = true;
}

void weft_server_destroy(weft_server *server) {
    if (!server)
        return;
    if (server->http)
        wf_fail_all_jobs(server, WEFT_ERROR_IO, "the server has closed");
    wf_http_stop(server->http);
    weft_lm_context_destroy(server->context);
    weft_token_trie_destroy(server->trie);
    weft_tokens_free(&server->tool_opener);
    pthread_cond_destroy(&server->has_work);
    pthread_mutex_destroy(&server->lock);
    wf_arena_free(&server->arena);
    free(server);
}

#include "io/serve/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/os/library.h"
#include "io/os/socket.h"

static const wf_library LIBRARY = {"libmicrohttpd.so.12", "libmicrohttpd.12.dylib",
                                   "libmicrohttpd.dll"};

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(start_daemon) X(stop_daemon) X(lookup_connection_value) X(get_connection_info)               \
    X(create_response_from_buffer) X(create_response_from_callback)       \
    X(add_response_header) X(queue_response) X(destroy_response)
/* clang-format on */

enum {
    CHUNK_BYTES = 16 * 1024,
    /* Many clients read no response until they have sent all. So a body that is refused is read and
     * dropped, unless it is larger than this. */
    MOST_DROPPED_BYTES = 64 << 20
};

struct wf_http {
#define DECLARE(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    FUNCTIONS(DECLARE)                              /* first, since they are loaded as a table */
    wf_http_options options;
    struct MHD_Daemon *daemon;
};

struct wf_http_link {
    wf_exchange exchange;
    const wf_http *http;
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    size_t dropped;
    wf_http_producer *produce; /* NULL once it has given its last */
    wf_text output;
    size_t sent; /* of that */
};

/* ---- For handlers ---- */

const char *wf_http_header(const wf_exchange *exchange, const char *name) {
    const wf_http_link *link = exchange->link;
    return link->http->lookup_connection_value(link->connection, MHD_HEADER_KIND, name);
}

bool wf_http_client_left(const wf_exchange *exchange) {
    const wf_http_link *link = exchange->link;
    return wf_socket_hung_up(
        link->http->get_connection_info(link->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd);
}

void wf_http_add_header(wf_exchange *exchange, const char *name, const char *value) {
    if (exchange->link->response && value)
        exchange->link->http->add_response_header(exchange->link->response, name, value);
}

void wf_http_respond(wf_exchange *exchange, wf_http_status status, const char *type,
                     const void *bytes, size_t size) {
    exchange->status = status;
    exchange->link->response = exchange->link->http->create_response_from_buffer(
        size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    wf_http_add_header(exchange, "Content-Type", type);
}

static ssize_t read_output(void *user, uint64_t position, char *buffer, size_t room) {
    (void)position;
    wf_http_link *link = user;
    wf_text *output = &link->output;
    while (link->sent == output->length && link->produce && !output->failed) {
        link->sent = output->length = 0;
        if (!link->produce(&link->exchange, output))
            link->produce = NULL;
    }
    if (output->failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const size_t size = (size_t)wf_min((int64_t)(output->length - link->sent), (int64_t)room);
    if (size == 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(buffer, output->data + link->sent, size);
    link->sent += size;
    return (ssize_t)size;
}

void wf_http_stream(wf_exchange *exchange, const char *type, wf_http_producer *produce) {
    wf_http_link *link = exchange->link;
    exchange->status = WF_HTTP_OK;
    link->produce = produce;
    link->response = link->http->create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES,
                                                               read_output, link, NULL);
    wf_http_add_header(exchange, "Content-Type", type);
}

/* ---- For the library ---- */

static enum MHD_Result send_response(const wf_http_link *link) {
    return link->response
               ? link->http->queue_response(link->connection, link->exchange.status, link->response)
               : MHD_NO;
}

static enum MHD_Result take_headers(wf_http_link *link) {
    const wf_http_options *options = &link->http->options;
    wf_exchange *exchange = &link->exchange;
    const char *length = wf_http_header(exchange, "Content-Length");
    const unsigned long long size = length ? strtoull(length, NULL, 10) : 0;
    options->on_headers(exchange);
    if (!exchange->status && size > options->most_body_bytes)
        options->on_too_large(exchange);
    const bool at_once = wf_http_header(exchange, "Expect") || size > MOST_DROPPED_BYTES;
    return exchange->status && at_once ? send_response(link) : MHD_YES;
}

static enum MHD_Result take_data(wf_http_link *link, const char *data, size_t size) {
    const wf_http_options *options = &link->http->options;
    wf_exchange *exchange = &link->exchange;
    if (!exchange->status && size > options->most_body_bytes - exchange->body.length)
        options->on_too_large(exchange);
    if (exchange->status)
        link->dropped += size;
    else
        wf_text_append(&exchange->body, data, size);
    return exchange->body.failed || link->dropped > MOST_DROPPED_BYTES ? MHD_NO : MHD_YES;
}

/* It is called for the headers, for each part of the body, and once more at its end. */
static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **state) {
    (void)version;
    const wf_http *http = user;
    wf_http_link *link = *state;
    if (!link) {
        *state = link = calloc(1, sizeof *link);
        if (!link)
            return MHD_NO;
        *link = (wf_http_link){
            {method, path, .user = http->options.user, .link = link}, http, connection};
        return take_headers(link);
    }
    if (*size > 0) {
        const enum MHD_Result result = take_data(link, data, *size);
        *size = 0;
        return result;
    }
    if (!link->exchange.status)
        http->options.on_body(&link->exchange);
    wf_text_free(&link->exchange.body);
    return send_response(link);
}

static void on_completed(void *user, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason) {
    (void)connection;
    (void)reason;
    const wf_http *http = user;
    wf_http_link *link = *state;
    if (!link)
        return;
    http->options.on_end(&link->exchange);
    if (link->response)
        http->destroy_response(link->response);
    wf_text_free(&link->exchange.body);
    wf_text_free(&link->output);
    free(link);
    *state = NULL;
}

static weft_status start(wf_http *http, const wf_http_options *options) {
#define NAME(name) "MHD_" #name,
    static const char *const names[] = {FUNCTIONS(NAME) NULL};
    http->options = *options;
    WF_TRY(wf_library_load(&LIBRARY, names, http, "a server"));
    const MHD_socket listener = options->socket;
    http->daemon = http->start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, http, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        options->most_connections, MHD_OPTION_CONNECTION_TIMEOUT, options->timeout_seconds,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, http, MHD_OPTION_END);
    return http->daemon ? WEFT_OK : wf_fail(WEFT_ERROR_IO, "the HTTP server could not start");
}

weft_status wf_http_start(const wf_http_options *options, wf_http **http) {
    *http = calloc(1, sizeof **http);
    weft_status status = *http ? start(*http, options) : wf_fail_memory();
    if (status == WEFT_OK)
        return WEFT_OK;
    if (!*http || !(*http)->destroy_response) /* otherwise the library has closed it */
        wf_socket_close(options->socket);
    free(*http);
    *http = NULL;
    return status;
}

void wf_http_stop(wf_http *http) {
    if (http)
        http->stop_daemon(http->daemon);
    free(http);
}

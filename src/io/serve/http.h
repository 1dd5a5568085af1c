/* HTTP, by libmicrohttpd, which is loaded only when a server starts. Each connection has a thread
 * of its own, so a handler may wait, and a slow client holds up nobody else. */
#ifndef WF_IO_SERVE_HTTP_H
#define WF_IO_SERVE_HTTP_H

#include "base/text.h"

typedef enum wf_http_status {
    WF_HTTP_OK = 200,
    WF_HTTP_NO_CONTENT = 204,
    WF_HTTP_BAD_REQUEST = 400,
    WF_HTTP_UNAUTHORIZED = 401,
    WF_HTTP_FORBIDDEN = 403,
    WF_HTTP_NOT_FOUND = 404,
    WF_HTTP_WRONG_METHOD = 405,
    WF_HTTP_TOO_LARGE = 413,
    WF_HTTP_TOO_MANY_REQUESTS = 429,
    WF_HTTP_CLIENT_LEFT = 499, /* as nginx logs it; nobody receives it */
    WF_HTTP_SERVER_ERROR = 500,
    WF_HTTP_UNAVAILABLE = 503,
    WF_HTTP_STATUSES = 600
} wf_http_status;

typedef struct wf_http wf_http;
typedef struct wf_http_link wf_http_link;

/* One request and its response. */
typedef struct wf_exchange {
    const char *method, *path;
    wf_text body;
    wf_http_status status; /* 0 until there is a response */
    void *user;            /* the handler's, for the whole server */
    void *state;           /* and for this request */
    wf_http_link *link;
} wf_exchange;

typedef struct wf_http_options {
    int socket; /* which listens; it becomes the library's */
    size_t most_body_bytes;
    unsigned most_connections, timeout_seconds;
    /* If the first responds, the body is not kept. Otherwise one of the next two must respond. */
    void (*on_headers)(wf_exchange *exchange);
    void (*on_too_large)(wf_exchange *exchange);
    void (*on_body)(wf_exchange *exchange);
    void (*on_end)(wf_exchange *exchange); /* always, even if the client has left */
    void *user;
} wf_http_options;

weft_status wf_http_start(const wf_http_options *options, wf_http **http);

/* Closes all connections, and waits for their handlers. It accepts NULL. */
void wf_http_stop(wf_http *http);

/* A header of the request, or NULL. */
const char *wf_http_header(const wf_exchange *exchange, const char *name);

bool wf_http_client_left(const wf_exchange *exchange);

/* Responds with a copy of some bytes. With no memory the connection is closed instead. */
void wf_http_respond(wf_exchange *exchange, wf_http_status status, const char *type,
                     const void *bytes, size_t size);

/* Responds in chunks. `produce` adds to its text, and is called again until it gives false. It
 * must add something within the timeout. */
typedef bool wf_http_producer(wf_exchange *exchange, wf_text *text);
void wf_http_stream(wf_exchange *exchange, const char *type, wf_http_producer *produce);

/* Adds to the response that has just been made. */
void wf_http_add_header(wf_exchange *exchange, const char *name, const char *value);

#endif

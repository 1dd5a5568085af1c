/* A server of OpenAI's API, in libweft_io. docs/serving.md describes what it answers. It loads
 * libmicrohttpd when it is created, and has a thread for each connection. */
#ifndef WEFT_SERVE_H
#define WEFT_SERVE_H

#include "weft/context.h"
#include "weft/io.h"

WEFT_BEGIN_DECLS

typedef struct weft_server weft_server;

enum {
    WEFT_ANY_PORT = -1 /* a free one, which the system chooses */
};

/* All that it points to must outlive the server. */
typedef struct weft_server_options {
    /* A decoder, an encoder or both, with the names that requests ask for. The decoder answers to
     * its name with the attached adapter, if any, and to that of each other adapter with that. */
    weft_lm *lm;
    const weft_tokenizer *tokenizer;
    const char *name;
    weft_encoder *encoder;
    const weft_tokenizer *encoder_tokenizer;
    const char *encoder_name;
    weft_lm_context_options context; /* its `batch` is how many replies are written at once */

    const char *host; /* the default is 127.0.0.1 */
    int port;         /* the default is 8000 */
    /* Requests must bring this. A host that other machines can reach needs one, or `no_api_key`. */
    const char *api_key;
    bool no_api_key;
    /* The names that a Host header may have beside `host`, "localhost" and any address, and the
     * origins of other sites whose pages may call the server. "*" allows all. */
    const char *const *allowed_hosts;
    int allowed_host_count;
    const char *const *allowed_origins;
    int allowed_origin_count;

    int64_t queue;      /* the most requests beyond a batch of them; the default is 256 */
    int64_t tokens;     /* the most of one reply; the default is the model's context */
    int64_t body_bytes; /* the most of one request; the default is 4 MiB */
    int64_t timeout;    /* the seconds after which a silent client is dropped; the default is 60 */
} weft_server_options;

/* Checks all of the options but the models, which may take long to load. */
WEFT_API weft_status weft_server_check(const weft_server_options *options);

/* Starts to listen. Requests that need the device wait for weft_server_run. */
WEFT_API weft_status weft_server_create(const weft_server_options *options, weft_server **server);
WEFT_API void weft_server_destroy(weft_server *server);

/* Such as "http://127.0.0.1:8000". */
WEFT_API const char *weft_server_url(const weft_server *server);

/* Does the device's work in this thread, until the server is stopped and the requests that it had
 * accepted are answered. It fails only if the device does. */
WEFT_API weft_status weft_server_run(weft_server *server);

/* Refuses new requests from now on. Any thread may call it, and so may a handler of signals. */
WEFT_API void weft_server_stop(weft_server *server);

WEFT_END_DECLS

#endif

#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/serve/guard.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "io/os/socket.h"

#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

enum {
    HOST_NAME_SIZE = 256
};

static bool is_listed(const char *text, const char *const *list, int count) {
    for (int i = 0; i < count; i++)
        if (strcasecmp(list[i], text) == 0 || strcmp(list[i], "*") == 0)
            return true;
    return false;
}

/* What follows a prefix in any letter case, or NULL. */
static const char *after(const char *text, const char *prefix) {
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* An address cannot be rebound, so only names need to be known. */
static bool is_own_host(const weft_server_options *options, const char *header) {
    const bool bracketed = header[0] == '[';
    char name[HOST_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(header + bracketed, bracketed ? "]" : ":"),
             header + bracketed);
    return wf_is_ip_address(name) || strcasecmp(name, "localhost") == 0 ||
           strcasecmp(name, options->host) == 0 ||
           is_listed(name, options->allowed_hosts, options->allowed_host_count);
}

static bool is_allowed_origin(const weft_server_options *options, const char *origin) {
    return origin && is_listed(origin, options->allowed_origins, options->allowed_origin_count);
}

weft_status wf_check_host_and_origin(wf_request *request) {
    const weft_server_options *options = &request->server->options;
    const char *host = wf_http_header(request->exchange, "Host");
    if (!host || !is_own_host(options, host))
        return wf_refuse(request, WF_HTTP_FORBIDDEN, "host_not_allowed",
                         "the host \"%.200s\" is not allowed; see --allow-host", host ? host : "");
    const char *origin = wf_http_header(request->exchange, "Origin");
    const char *site =
        after(origin, "http://") ? after(origin, "http://") : after(origin, "https://");
    if (origin && !(site && strcasecmp(site, host) == 0) && !is_allowed_origin(options, origin))
        return wf_refuse(request, WF_HTTP_FORBIDDEN, "origin_not_allowed",
                         "the origin \"%.200s\" is not allowed; see --allow-origin", origin);
    return WEFT_OK;
}

weft_status wf_check_api_key(wf_request *request) {
    const char *key = request->server->options.api_key;
    const char *given = after(wf_http_header(request->exchange, "Authorization"), "Bearer ");
    if (!key ||
        (given && strlen(given) == strlen(key) && CRYPTO_memcmp(given, key, strlen(key)) == 0))
        return WEFT_OK;
    return wf_refuse(request, WF_HTTP_UNAUTHORIZED, "invalid_api_key", "%s",
                     given ? "the API key is wrong"
                           : "this server needs an API key, as \"Authorization: Bearer KEY\"");
}

void wf_add_browser_headers(const weft_server *server, wf_exchange *exchange) {
    wf_http_add_header(exchange, "Content-Security-Policy", POLICY);
    wf_http_add_header(exchange, "X-Content-Type-Options", "nosniff");
    wf_http_add_header(exchange, "Cache-Control", "no-store");
    const char *origin = wf_http_header(exchange, "Origin");
    if (!is_allowed_origin(&server->options, origin))
        return;
    wf_http_add_header(exchange, "Access-Control-Allow-Origin", origin);
    wf_http_add_header(exchange, "Access-Control-Allow-Headers",
                       wf_http_header(exchange, "Access-Control-Request-Headers"));
}

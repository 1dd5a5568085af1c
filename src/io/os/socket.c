#include "io/os/socket.h"

#include <stdio.h>

#include "base/error.h"
#include "bsd_sockets.h" /* of the platform's folder */

enum {
    LOOPBACK_NETWORK = 127
};

typedef union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

/* A name stands for its first address. */
static weft_status resolve(const char *host, int port, address *found, socklen_t *size) {
    char service[sizeof "-2147483648"];
    snprintf(service, sizeof service, "%d", port);
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list;
    start_sockets();
    int failure = getaddrinfo(host, service, &wanted, &list);
    if (failure)
        return wf_fail(WEFT_ERROR_IO, "cannot listen on %s: %s", host, gai_strerror(failure));
    *size = list->ai_addrlen;
    memcpy(found, list->ai_addr, list->ai_addrlen);
    freeaddrinfo(list);
    return WEFT_OK;
}

weft_status wf_is_loopback(const char *host, bool *loopback) {
    address found;
    WF_TRY(resolve(host, 0, &found, &(socklen_t){0}));
    *loopback = found.any.sa_family == AF_INET6
                    ? IN6_IS_ADDR_LOOPBACK(&found.v6.sin6_addr)
                    : ntohl(found.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == LOOPBACK_NETWORK;
    return WEFT_OK;
}

bool wf_is_ip_address(const char *text) {
    struct in6_addr room;
    return inet_pton(AF_INET, text, &room) == 1 || inet_pton(AF_INET6, text, &room) == 1;
}

weft_status wf_listen(const char *host, int port, wf_listener *listener) {
    address own;
    socklen_t size;
    WF_TRY(resolve(host, port, &own, &size));
    const int made = socket(own.any.sa_family, SOCK_STREAM, 0);
    if (made < 0 || !make_private(made) || bind(made, &own.any, size) != 0 ||
        listen(made, SOMAXCONN) != 0 || getsockname(made, &own.any, &size) != 0) {
        wf_set_error("cannot listen on %s, port %d: %s", host, port, socket_failure());
        wf_socket_close(made);
        return WEFT_ERROR_IO;
    }
    const uint16_t bound = own.any.sa_family == AF_INET6 ? own.v6.sin6_port : own.v4.sin_port;
    *listener = (wf_listener){made, ntohs(bound)};
    return WEFT_OK;
}

void wf_socket_close(int socket) {
    if (socket >= 0)
        close_socket(socket);
}

bool wf_socket_hung_up(int socket) {
    return has_hung_up(socket);
}

/* What a server needs of TCP sockets. */
#ifndef WF_IO_OS_SOCKET_H
#define WF_IO_OS_SOCKET_H

#include <stdbool.h>

#include "weft/status.h"

typedef struct wf_listener {
    int socket;
    int port;
} wf_listener;

/* Whether a name or an address, as wf_listen takes it, is one that only this machine reaches. */
weft_status wf_is_loopback(const char *host, bool *loopback);

/* Whether a text is an IPv4 or an IPv6 address, and not a name. */
bool wf_is_ip_address(const char *text);

/* With a port of 0 the system chooses a free one. */
weft_status wf_listen(const char *host, int port, wf_listener *listener);
void wf_socket_close(int socket);

/* Whether the other side has closed a connection. It does not wait. */
bool wf_socket_hung_up(int socket);

#endif

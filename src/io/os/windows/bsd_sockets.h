/* The headers of Winsock, and the calls that differ from Unix's. A socket's value fits an int. */
#ifndef WF_IO_OS_WINDOWS_BSD_SOCKETS_H
#define WF_IO_OS_WINDOWS_BSD_SOCKETS_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include "wide.h"

/* Winsock counts these calls, and stays until the process ends. */
static inline void start_sockets(void) {
    WSADATA details;
    WSAStartup(MAKEWORD(2, 2), &details);
}

/* No child program inherits it, and no other program can take its port. */
static inline bool make_private(int socket) {
    const BOOL on = TRUE;
    return SetHandleInformation((HANDLE)(intptr_t)socket, HANDLE_FLAG_INHERIT, 0) &&
           setsockopt((SOCKET)socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, (const char *)&on,
                      sizeof on) == 0;
}

static inline void close_socket(int socket) {
    closesocket((SOCKET)socket);
}

static inline const char *socket_failure(void) {
    return wf_windows_error((DWORD)WSAGetLastError());
}

static inline bool has_hung_up(int socket) {
    WSAPOLLFD watched = {(SOCKET)socket, POLLRDNORM};
    char byte;
    if (WSAPoll(&watched, 1, 0) <= 0)
        return false;
    const int size = recv(watched.fd, &byte, 1, MSG_PEEK);
    return size == 0 || (size < 0 && WSAGetLastError() != WSAEWOULDBLOCK);
}

#endif

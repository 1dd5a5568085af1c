/* The headers of sockets, and the calls that differ from Windows's. */
#ifndef WF_IO_OS_UNIX_BSD_SOCKETS_H
#define WF_IO_OS_UNIX_BSD_SOCKETS_H

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static inline void start_sockets(void) {
}

/* No child program inherits it, and its port is free again as soon as it closes. */
static inline bool make_private(int socket) {
    return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0;
}

static inline void close_socket(int socket) {
    close(socket);
}

static inline const char *socket_failure(void) {
    return strerror(errno);
}

static inline bool has_hung_up(int socket) {
    char byte;
    ssize_t size = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

#endif

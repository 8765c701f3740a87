/* Network addresses as users write them, and sockets that listen on them. */
#ifndef SERVE_OUTPUT_ADDRESS_H
#define SERVE_OUTPUT_ADDRESS_H

#include "core/error.h"

#include <sys/socket.h>

enum { ADDRESS_HOST_BYTES = 256, ADDRESS_NAME_BYTES = 128, ADDRESS_PORT_REQUIRED = -1 };

struct address {
    char host[ADDRESS_HOST_BYTES];
    int port;
};

struct endpoint {
    struct sockaddr_storage socket_address;
    socklen_t bytes;
};

/* Whether it names a Unix socket: it has a slash, and is no URL. */
bool address_is_path(const char *text);

/* HOST:PORT or [IPV6]:PORT; PORT or :PORT, which mean 127.0.0.1; and HOST, unless usual_port is ADDRESS_PORT_REQUIRED.
 * Port 0 is accepted: to listen there is to let the system choose. */
bool address_parse(struct address *address, const char *text, int usual_port, struct error *err);

/* May wait for a name server. Of a name's addresses it takes the IPv4 one, which is where most clients look. */
bool address_resolve(const struct address *address, struct endpoint *endpoint, struct error *err);

/* A listening socket that does not block, or -1. */
int address_listen(const struct address *address, struct error *err);

/* The same at a path. It replaces a socket that nobody listens on any more, and nothing else. */
int address_listen_unix(const char *path, struct error *err);

/* Whether a descriptor that has just been opened is one of the process's last few. Clients must leave those to the
 * microphone, the store and /health. */
bool address_descriptors_run_low(int newest_fd);

/* Where a socket listens: 127.0.0.1:7466, [::1]:7466 or a path. */
void address_of_socket(int fd, char name[ADDRESS_NAME_BYTES]);

#endif

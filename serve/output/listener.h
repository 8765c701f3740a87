/* Lines to everyone who connects to a TCP or Unix socket. Nothing that a client sends is read. */
#ifndef SERVE_OUTPUT_LISTENER_H
#define SERVE_OUTPUT_LISTENER_H

#include "serve/output/output.h"

/* part names its condition. address is a path, or else as for address_parse. It must outlive the output. */
struct output *listener_open(const char *part, const char *address, struct health *health, struct error *err);

/* Takes over a socket that the service manager has opened. */
struct output *listener_adopt(int fd, struct health *health, struct error *err);

#endif

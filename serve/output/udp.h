/* A datagram per line to one address, which may be a broadcast or multicast one. */
#ifndef SERVE_OUTPUT_UDP_H
#define SERVE_OUTPUT_UDP_H

#include "serve/output/output.h"

/* address is as for address_parse. A name that cannot be found yet is no failure: it is looked up until it is. */
struct output *udp_open(const char *address, struct health *health, struct error *err);

#endif

/* The page's connections. The library would stop accepting when they are all taken, even by ones that say nothing, and
 * would spin without descriptors. So they are accepted here, and a newcomer takes the place of the oldest idle one. */
#ifndef SERVE_PAGE_GUESTS_H
#define SERVE_PAGE_GUESTS_H

#include "core/limits.h"

#include <microhttpd.h>
#include <stdbool.h>

enum { GUESTS_MOST = 3 * LIMIT_VIEWERS };

/* Start from {0}. */
struct guests {
    size_t count;
    struct MHD_Connection *passing[GUESTS_MOST]; /* those that may be sent away, oldest first */
};

/* For MHD_OPTION_NOTIFY_CONNECTION, with the guests as its context. */
void guests_note(void *context, struct MHD_Connection *connection, void **socket_context,
                 enum MHD_ConnectionNotificationCode code);

/* Hands the daemon some of the connections that wait on the socket, and runs it after each. */
void guests_admit(struct guests *guests, int listening_fd, struct MHD_Daemon *daemon);

/* Lets a connection stay for as long as it likes. False if there is no descriptor to spare for that. */
bool guests_lodge(struct guests *guests, struct MHD_Connection *connection);

#endif

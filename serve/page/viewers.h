/* The open streams of server-sent events. A connection is suspended while it has nothing to send. */
#ifndef SERVE_PAGE_VIEWERS_H
#define SERVE_PAGE_VIEWERS_H

#include <microhttpd.h>

/* Start from {0}. */
struct viewers {
    struct viewer *first;
    size_t count;
};

/* A response that streams events until the connection ends: all of them, or one a second if its address
 * ends in ?slow. NULL if out of memory. */
struct MHD_Response *viewers_admit(struct viewers *viewers, struct MHD_Connection *connection);

/* data is one line. A viewer that is still sending an earlier event misses this one. Run the daemon afterwards. */
void viewers_send(struct viewers *viewers, const char *data);

/* Resumes every connection, as must be done before the daemon is stopped. */
void viewers_dismiss(struct viewers *viewers);

#endif

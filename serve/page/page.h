/* The live page and its JSON, over HTTP. It only answers GET and HEAD, and changes nothing.
 * The page asks for each update, because a browser gives a host six connections, and a stream would keep one for each
 * tab. So a slow link also sets its own pace. */
#ifndef SERVE_PAGE_PAGE_H
#define SERVE_PAGE_PAGE_H

#include "serve/output/output.h"

#include <systemd/sd-event.h>

struct page_config {
    const char *address; /* as for address_parse */
    const char *name;    /* one more host name under which the page may be asked for, or NULL */
};

/* Requests are answered from the loop. */
struct output *page_open(const struct page_config *config, struct frame frame, sd_event *loop, struct health *health,
                         struct error *err);

#endif

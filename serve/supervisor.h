/* What the service tells systemd. Without it, none of this has any effect. */
#ifndef SERVE_SUPERVISOR_H
#define SERVE_SUPERVISOR_H

#include "serve/health.h"

/* Start from {0}. */
struct supervisor {
    bool ready;
    double feed_every_s, fed_s; /* 0 if there is no watchdog */
};

/* Call for each reading and for nothing else, so that the watchdog starves when the audio thread hangs. The first
 * call says that the service is ready. */
void supervisor_beat(struct supervisor *supervisor);

void supervisor_show(const struct health *health);
void supervisor_take_leave(void);

#endif

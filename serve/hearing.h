/* The audio thread. It turns the source's sound into readings, and keeps them coming while there is no sound to be
 * had. Between opening the source and losing it, it does not allocate, take a lock, or wait for anything else,
 * except to ask a sound server now and then which microphone it records. */
#ifndef SERVE_HEARING_H
#define SERVE_HEARING_H

#include "serve/mailbox.h"
#include "serve/source.h"
#include "serve/store_watch.h"

struct hearing;

/* Everything that it points to is borrowed until the hearing stops. */
struct hearing_config {
    struct source *source;
    struct store_watch *watch;
    const struct mailbox *readings; /* gets each struct reading */
    double readings_per_s;          /* at least 1; counted by the source's clock while there is one */
    bool with_likelihood;
};

struct hearing *hearing_start(const struct hearing_config *config, struct health *health, struct error *err);
void hearing_stop(struct hearing *hearing);

#endif

/* The audio thread. It turns the source's sound into readings, and keeps them coming while there is no sound to be
 * had. Between opening the source and losing it, it does not allocate, take a lock, or wait for anything else, but
 * to look for a board while it has no model for the microphone in use. */
#ifndef SERVE_HEARING_H
#define SERVE_HEARING_H

#include "serve/mailbox.h"
#include "serve/model_watch.h"
#include "serve/source.h"

struct hearing;

/* What to make of a board whose channels may start turned half round. */
enum half_turn { HALF_TURN_DOUBTED, HALF_TURN_BY_FIRST_TALKER, HALF_TURN_AS_HEARD };

/* Everything that it points to is borrowed until the hearing stops. */
struct hearing_config {
    struct source *source;
    struct model_watch *watch;
    struct mailbox *readings;   /* gets each struct reading, and is hung up at the end of a recording */
    const struct mailbox *yaws; /* NULL, or gives each struct yaw_reading, with its time as a date in seconds */
    struct voice_sink *voice;   /* may be NULL */
    double readings_per_s;      /* at least 1; counted by the source's clock while there is one */
    bool with_likelihood;
    enum half_turn half_turn;
};

struct hearing *hearing_start(const struct hearing_config *config, struct health *health, struct error *err);

/* Fails if a recording could not be read to its end. */
bool hearing_stop(struct hearing *hearing, struct error *err);

#endif

/* The sound that the echo cue has been fed. It is analysed only when asked about, since most sounds are placed by
 * another cue. Use a history from one thread at a time; only create allocates. */
#ifndef CORE_ECHO_HISTORY_H
#define CORE_ECHO_HISTORY_H

#include "core/echo/lags.h"

enum { ECHO_MEMORY_S = 6 };

struct echo_history;

/* A live history keeps the last ECHO_MEMORY_S, in pieces. Any other keeps the sum of all its sound. */
struct echo_history *echo_history_create(bool live, struct error *err);
void echo_history_destroy(struct echo_history *history);

void echo_history_restart(struct echo_history *history, double bandwidth_hz);
void echo_history_feed(struct echo_history *history, const float *samples, size_t frames);

struct recollection {
    struct lags lags;
    bool steady;
    double seconds; /* that it covers */
};

/* Of about the newest span_s. False if that holds no sound. */
bool echo_history_recall(struct echo_history *history, double span_s, struct recollection *recollection);

#endif

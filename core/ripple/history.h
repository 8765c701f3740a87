/* The sound that the cue remembers: all of a recording, or the newest hops of a live stream. Spans are as in struct
 * question. Only create allocates. */
#ifndef CORE_RIPPLE_HISTORY_H
#define CORE_RIPPLE_HISTORY_H

#include "core/ripple/spectrum.h"

enum { HISTORY_HOPS = 48 };

/* The time that so many hops' windows cover. */
#define HISTORY_SPAN_S(hops) ((double)(SPECTRUM_WINDOW_FRAMES + ((hops)-1) * SPECTRUM_HOP_FRAMES) / CUE_RATE_HZ)

struct history;

struct history *history_create(bool live, struct error *err);
void history_destroy(struct history *history);

void history_restart(struct history *history);
void history_feed(struct history *history, const float *samples, size_t frames);
void history_finish(struct history *history);

/* Both give NULL if the span holds no sound. A result lasts until more sound comes or, unless it is of all that is
 * remembered, until another span is asked for. */
const struct spectrum_sum *history_sum(struct history *history, double span_s);
const struct spectrum *history_spectrum(struct history *history, double span_s, enum emphasis emphasis);

/* How long ago a live span held a pattern of the ripple, which has a value per bin: the mean age of its windows, each
 * weighted by how much of the pattern it brought to the span's spectrum. */
double history_age_s(struct history *history, double span_s, enum emphasis emphasis, const float *pattern);

#endif

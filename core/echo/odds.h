/* What one sound's lags say for or against a source's place, in nats.
 *
 * Each mirror predicts a peak of some height at some delay. The real peak may be hidden by furniture, or be much
 * weaker or stronger because the talker has turned, so a missing peak counts against a place only a little. */
#ifndef CORE_ECHO_ODDS_H
#define CORE_ECHO_ODDS_H

#include "core/echo/room.h"

enum {
    ODDS_HEIGHTS = 9, /* classes of expected height */
    ODDS_BLURS = 6,   /* blur b averages the odds over the lags within 2^b / 2 */
    ODDS_BATCH = 256,
};

struct odds {
    struct lags lags;
    float clarity; /* the heights to expect, over the sweep's: less than 1 for a brief sound */
    float log_odds[ODDS_BLURS][ODDS_HEIGHTS][ECHO_LAGS]; /* for an echo against none */
};

/* Fills the tables from the lags. */
void odds_prepare(struct odds *odds);

/* A source's place, and the speed of sound over the calibration's, less 1. */
struct echo_spot {
    float place_m[3], stretch;
    float log_odds;
};

struct mirrors {
    const struct mirror *items;
    size_t count;
};

/* Adds to each spot's log odds those for a source somewhere in a cube about it, taking the mirrors one by one.
 * blur suits the cube: 2^blur lags are about twice its side. */
void odds_add_for_cubes(const struct odds *odds, struct mirrors mirrors, size_t blur, struct echo_spot *spots,
                        size_t count);

/* The log odds for a source exactly here. Two mirrors cannot claim the same peak. */
float odds_at(const struct odds *odds, struct mirrors mirrors, const struct echo_spot *spot);

/* The log odds that the tall peaks which a spot leaves unclaimed are echoes too, and not noise. */
float odds_unexplained(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot);

/* The deviation of a spot's azimuth about the microphone, from the sharpness of the peaks that it claims. */
double odds_azimuth_sigma_deg(const struct odds *odds, struct mirrors mirrors, const struct echo_spot *spot);

#endif

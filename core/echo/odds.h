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
float odds_at(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot);

/* The heights that were heard at the mirrors' delays, over those that were expected: the least of four classes of
 * echoes from the upright walls. A microphone that has moved along a pair of walls keeps the echoes that
 * meet the other pair an even number of times, and those that meet it an odd number then come as from another place. */
struct echo_gains {
    float weakest;
    float faint_sigmas; /* how far the faint echoes stand out together. They do little to steer the search */
};

struct echo_gains odds_gains(const struct lags *lags, const struct echo_room *room, const struct echo_spot *spot);

/* The log odds of a spot's mirror image, heard by a microphone that has moved towards a wall or away from it, against
 * the spot. Only the echoes that cross the room that way an odd number of times can tell the two apart. */
float odds_of_moved_image(const struct odds *odds, const struct echo_room *room, size_t wall,
                          const struct echo_spot *spot);

/* The log odds that the tall peaks which a spot leaves unclaimed are echoes too, and not noise. */
float odds_unexplained(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot);

/* The deviation of a spot's azimuth about the microphone, from the sharpness of the peaks that it claims. */
double odds_azimuth_sigma_deg(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot);

#endif

/* The delays of capsules on a round body, in a handful of numbers.
 *
 * In free air a capsule at radius r hears a source after r u, where u is the cosine of the angle between the capsule
 * and the point of the body that is farthest from the source. Round a sphere the way to the far side is longer, by r
 * (asin u - u) (Woodworth 1938), and a body has some share of that detour. That so few numbers suffice is what fixes
 * the azimuths between the pivots, which the order of the clouds alone leaves open. */
#ifndef TRAIN_ARRAY_WALK_BODY_H
#define TRAIN_ARRAY_WALK_BODY_H

#include "core/array/response.h"

struct round_body {
    size_t channels;
    double x_s[ARRAY_MOST_CHANNELS], y_s[ARRAY_MOST_CHANNELS]; /* each capsule's delay from 0 and from 90 degrees */
    double late_s[ARRAY_MOST_CHANNELS];                        /* its own, from any direction */
    double detour;                                             /* 0 in free air, and about 1 on a sphere */
};

/* Delays of mean 0 from a direction, and how much they count. */
struct sighting {
    const float *delays_s;
    struct direction direction;
    double weight;
};

/* One step towards the least squares, from a body that may at first be zeroed but for its channels. */
bool round_body_fit(struct round_body *body, const struct sighting *sightings, size_t count, bool with_detour,
                    struct error *err);

/* Moves a direction to the nearest that best explains the delays. Returns what is left of them, as a share of the
 * body's own. With level, the spread stays as it is. */
double round_body_locate(const struct round_body *body, const float *delays_s, bool level, struct direction *direction);

/* The spread that best explains the delays, at a known azimuth. */
double round_body_spread(const struct round_body *body, const float *delays_s, double azimuth_deg);

#endif

/* The delays of capsules on a round body, in a handful of numbers.
 *
 * A capsule at radius r and bearing b hears a source at azimuth a after spread r (cos(a - b) + bulge cos 2(a - b)).
 * The bulge is 0 in free air. Round a sphere the way to the far side is longer, alike for every capsule. That so few
 * numbers suffice is what fixes the azimuths between the pivots, which the order of the clouds alone leaves open. */
#ifndef TRAIN_ARRAY_WALK_BODY_H
#define TRAIN_ARRAY_WALK_BODY_H

#include "core/array/response.h"

struct round_body {
    size_t channels;
    double x_s[ARRAY_MOST_CHANNELS], y_s[ARRAY_MOST_CHANNELS]; /* r cos b and r sin b */
    double bulge;
};

/* Delays of mean 0 from a direction, and how much they count. */
struct sighting {
    const float *delays_s;
    struct direction direction;
    double weight;
};

/* One step towards the least squares, from a body that may be zeroed but for its channels. */
void round_body_fit(struct round_body *body, const struct sighting *sightings, size_t count, bool with_bulge);

/* Moves a direction to the nearest that best explains the delays. Returns what is left of them, as a share of the
 * body's own. With level, the spread stays as it is. */
double round_body_locate(const struct round_body *body, const float *delays_s, bool level, struct direction *direction);

/* The spread that best explains the delays, at a known azimuth. */
double round_body_spread(const struct round_body *body, const float *delays_s, double azimuth_deg);

#endif

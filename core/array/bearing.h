/* From a match to an azimuth and an elevation, with what the array cannot hear left to what is usual.
 *
 * A match is a Gaussian over vectors. That of a line of capsules is a sheet, and that of a flat array a rod, so where
 * it meets the sphere of directions there may be a ring, two places or one. Nothing here allocates. */
#ifndef CORE_ARRAY_BEARING_H
#define CORE_ARRAY_BEARING_H

#include "core/array/search.h"

struct bearing {
    double azimuth_deg;
    double elevation_deg; /* NaN if the array cannot hear it */
    double sigma_deg;     /* of the azimuth at that elevation, as the match's information has it */
    double width_deg;     /* the turn that changes the responses by about their own size: the less, the sharper */
    double unheard_deg;   /* the deviation that the azimuth has for not knowing the elevation, with talkers as usual */
    double reach_deg;     /* how far off it is at the most, for a talker up to 45 degrees from level */
    double mirror_deg;    /* another azimuth that sounds the same, */
    double mirror_probability; /* which may be 0 */
};

struct bearing bearing_resolve(const struct array_model *model, const struct array_match *match);

/* For a match without noise from a level source there. */
struct bearing bearing_of_model(const struct steering *steering, double azimuth_deg);

#endif

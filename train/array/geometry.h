/* Where the capsules are, from when sound of known directions reached them. */
#ifndef TRAIN_ARRAY_GEOMETRY_H
#define TRAIN_ARRAY_GEOMETRY_H

#include "train/array/clouds.h"

#define MOST_LEAD_MISFIT 0.35 /* of the leads, as a share of their size */

/* A cloud, and the direction that it is taken to have come from. */
struct sighting {
    size_t index;
    const struct array_cloud *cloud;
    float s[3];
    float weight; /* that it has been given */
    float trust;  /* 0 to 1: what the last fit left of that, for how far its leads stray */
};

/* Of a cloud, with full weight and trust. */
struct sighting sighting_of(const struct array_clouds *clouds, size_t index, double azimuth_deg, double elevation_deg);

double sighting_azimuth_deg(const struct sighting *sighting);

/* Capsules on a round body. Round a sphere the way to the far side is longer by asin c - c radii, where c is the cosine
 * from the far pole (Woodworth 1938), and a body has some share of that detour. It holds for the first arrival, but not
 * for the phases near the far pole, so the model leaves the detour to its remainder. */
struct round_body {
    struct geometry geometry; /* from the body's middle */
    float shell;              /* 0 in free air, and about 1 on a rigid sphere */
    double deviation_m;       /* of the leads that it was fitted to */
    bool is_known;            /* the places were given, and the sound bears them out */
    struct geometry known;    /* those, in the sightings' frame; or else all 0 */
};

/* Starts from the given places, which are all 0 if none are known. They are turned about the vertical, and mirrored if
 * need be, to fit sightings from two or more directions. They are not used unless they then explain the leads, as they
 * do not with capsules in another order or with another device. */
struct round_body round_body_assume(struct geometry given, const struct sighting *sightings, size_t count);

/* A robust fit of the places, the latencies and the shell. Heights are fitted only if the sightings differ in height.
 * It keeps the known places as far as the sightings do not say otherwise. */
bool round_body_fit(struct round_body *body, struct sighting *sightings, size_t count, struct error *err);

/* Whether round_body_fit can tell the heights from these sightings. */
bool sightings_differ_in_height(const struct sighting *sightings, size_t count);

/* Moves s to where it best explains a cloud's leads, and returns the root mean square of what is left of them. What the
 * geometry cannot hear of s stays as it is. */
double round_body_locate(const struct round_body *body, const struct array_cloud *cloud, float s[3]);

/* The level azimuth whose leads are most like a sighting's. A wrong label, or a slip, stands out. */
double round_body_hear(const struct round_body *body, const struct sighting *sighting, double *sigma_deg);

#endif

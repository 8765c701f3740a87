/* The clouds that have been given an azimuth, in order around the circle. */
#ifndef TRAIN_PLACE_SITES_H
#define TRAIN_PLACE_SITES_H

#include "core/memory.h"

#include <stdint.h>

#define NO_SITE SIZE_MAX

struct site {
    size_t cloud; /* in the corpus */
    double azimuth_deg, sigma_deg;
    const float *mean; /* NULL, but in a copy that a cue has filled with its features */
    size_t takes;
    bool labelled; /* its azimuth is its label */
};

struct sites {
    struct site *sites; /* by rising azimuth, within 360 degrees of the first */
    size_t count;
    bool closed;     /* or else an arc, with the uncalibrated part of the circle after its last site */
    double step_deg; /* the median gap, but for those between repeats of one angle */
};

/* Sorts the sites, and sets the other members. scratch has room for a number per site. Returns how many
 * directions differ. */
size_t sites_arrange(struct sites *sites, double *scratch);

/* Arranges the sites, fills site_of for each of the clouds, and needs as much scratch. With merge, it makes one of
 * those that are at the same place, such as 0 and 360 degrees, which then goes by its first cloud. Fails if fewer than
 * three directions differ. */
bool sites_number(struct sites *sites, bool merge, size_t clouds, size_t *site_of, double *scratch, struct error *err);

/* A site with its azimuth unwound: on a circle the index may lie up to a turn before the first or after the last. */
struct site sites_at(const struct sites *sites, long index);

/* The index of the last site at or before an azimuth that is under a turn from the first; -1 if there is none. */
long sites_before(const struct sites *sites, double azimuth_deg);

/* From a site to the next, which on an arc may be across its open side. */
double sites_gap_deg(const struct sites *sites, long index);

/* Whether the gap after a site is so much wider than those beside it that nothing is known there. */
bool sites_hole_after(const struct sites *sites, size_t index);

#endif

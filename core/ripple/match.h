/* From the evidence for a run of classes to an azimuth: the extension (the review, eqs. 8, 9) places the sound on the
 * diffusion map, and the pivot calibration turns that place into an angle. Nothing here allocates. */
#ifndef CORE_RIPPLE_MATCH_H
#define CORE_RIPPLE_MATCH_H

#include "core/ripple/model.h"

enum { MATCH_MOST_CLASSES = 192 };

struct match {
    double azimuth_deg;
    double spread_deg;            /* of the whole run's likelihood about that azimuth */
    double displacement_deg;      /* see displacement.h */
    double calibration_sigma_deg; /* negative if nothing was calibrated there */
    size_t likeliest_class;
    float coordinates[MAP_COORDINATES]; /* of the extension */
    double evidence, expected;          /* nats; see likelihood.h */
};

/* Extends within the highest peak of count classes from first on, which wrap round. Leaves expected and
 * displacement_deg alone. */
void match_resolve(const struct ripple_model *model, size_t first, size_t count, const float *evidence,
                   struct match *match);

/* Evidence over the root of what was to be expected. Chance matches reach about the same strength at every class. */
double match_strength(const struct match *match);

/* About 1 for sound that matches as well as the calibration's own; 0 for a stranger. */
double match_fit(const struct ripple_model *model, const struct match *match);

/* How much the azimuth would vary from one sound to the next, as cross-validation found it to follow from the spread.
 */
double match_noise_deg(const struct ripple_model *model, const struct match *match);

/* The deviation that more of the same sound would not lessen: the pivot calibration's and the displacement's. */
double match_bias_deg(const struct ripple_model *model, const struct match *match);

/* The sigma past which an answer is of no use: half a step, or 2.5 degrees if that is more. */
double match_most_sigma_deg(double step_deg);

/* The evidence that a match needs to be believed. */
double match_least_evidence(const struct ripple_model *model, const struct match *match);

/* Whether the match is strong enough to be believed. */
bool match_is_credible(const struct ripple_model *model, const struct match *match);

#endif

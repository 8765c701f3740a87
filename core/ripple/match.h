/* From the evidence for a run of classes to an azimuth: the extension (the review, eqs. 8, 9) places the sound on the
 * diffusion map, whose places the pivots have named. Nothing here allocates. */
#ifndef CORE_RIPPLE_MATCH_H
#define CORE_RIPPLE_MATCH_H

#include "core/manifold/extension.h"
#include "core/ripple/observation.h"

/* Whether a source is off the calibrated circle, which makes its azimuth less sure.
 *
 * How far the source is from the place of a class, as an angle along the arc, judged by how the
 * likeness fades with frequency and with the echoes' delay. Noise spares the high bands and the late echoes, or takes
 * all alike, and so reads as no distance. */
double displacement_deg(const struct observation *observation, size_t class_index);

enum { MATCH_MOST_CLASSES = 192 };

/* The share of sounds, from anywhere in the room or out of it, that may be taken for a source where there is none.
 * Every threshold of the cue follows from this. */
#define RIPPLE_FALSE_ALARM_RATE 0.005

/* In a room with echoes, a rival makes an answer ambiguous if it has this share of the best match's evidence, as the
 * mirror image of a source between two coarse steps has. */
#define RIPPLE_RIVAL_SHARE 0.6

/* A fit that leaves no room for another source in the same moments, or for a twin. */
#define RIPPLE_WHOLE_FIT 0.75

struct match {
    double azimuth_deg;
    double spread_deg;       /* of the whole run's likelihood about that azimuth */
    double displacement_deg; /* see displacement_deg() */
    struct ripple_class about;
    size_t likeliest_class;
    float coordinates[MAP_COORDINATES]; /* of the extension */
    double evidence, expected;          /* nats; see likelihood.h and observation.h */
};

/* Extends within the highest peak of a run of classes. Leaves expected and displacement_deg at 0. */
struct match match_resolve(const struct ripple_model *model, struct class_set run, const float *evidence);

/* Evidence over the root of what was to be expected. Chance matches reach about the same strength at every class. */
double match_strength(const struct match *match);

/* About 1 for sound that matches as well as the calibration's own; 0 for a stranger. */
double match_fit(const struct ripple_model *model, const struct match *match);

/* How much the azimuth would vary from one sound to the next, as cross-validation found it to follow from the spread.
 */
double match_noise_deg(const struct ripple_model *model, const struct match *match);

/* The deviation that more of the same sound would not lessen: the pivot calibration's and the displacement's. */
double match_bias_deg(const struct ripple_model *model, const struct match *match);

/* Two matches that are closer than this may be one source that moves, or that a moved microphone hears twice. */
double match_resolution_deg(const struct match *match);

/* The sigma past which an answer is of no use: half a step, or 2.5 degrees if that is more. */
double match_most_sigma_deg(double step_deg);

/* The evidence that a match needs to be believed. */
double match_least_evidence(const struct ripple_model *model, const struct match *match);

/* Whether the match is strong enough to be believed. */
bool match_is_credible(const struct ripple_model *model, const struct match *match);

#endif

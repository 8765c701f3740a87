/* The channels' delays as a few circular harmonics of the azimuth. Capsules in free air have only the first; a body
 * adds a little of the others. So the fit bridges wide steps, and reaches beyond a calibrated arc. */
#ifndef TRAIN_ARRAY_HARMONICS_H
#define TRAIN_ARRAY_HARMONICS_H

#include "core/array/delays.h"

enum { HARMONICS = 6, HARMONIC_TERMS = 1 + 2 * HARMONICS };

/* A cloud at a known place. */
struct array_site {
    size_t cloud;
    double azimuth_deg;
    double sigma_deg;
    struct cross_spectra cross;
    struct cloud_delays delays;
};

struct harmonics {
    size_t channels;
    double stray_s;                                      /* the sites that miss by more are strays */
    double terms_s[ARRAY_MOST_CHANNELS][HARMONIC_TERMS]; /* the constant, then a cosine and a sine for each order */
};

/* A robust fit, to which sites with stray delays add nothing. */
bool harmonics_fit(const struct array_site *sites, size_t count, struct harmonics *harmonics, struct error *err);

/* Whether a site is far from where its label says, or was misheard. */
bool harmonics_is_stray(const struct harmonics *harmonics, const struct array_site *site);

void harmonics_delays(const struct harmonics *harmonics, double azimuth_deg, float *delays_s);

/* The narrowest extent of the capsules in the plane over the widest: 0 for a line, and 1 for a ring. The widest lies
 * along axis_deg. */
double harmonics_roundness(const struct harmonics *harmonics, double *axis_deg);

#endif

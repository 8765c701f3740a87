#include "train/array/harmonics.h"

#include "core/angle.h"
#include "core/dense.h"
#include "core/quantile.h"

#include <stdlib.h>

enum { ROUNDS = 12 };

/* What it costs to use order n, in sites, is this times (n^2 - 1)^2. */
#define STIFFNESS 0.02
#define RIGID 10.0

#define STRAY_SHARE 0.15 /* of the delays' size, beyond the usual miss: about 9 degrees */

static void basis_at(double azimuth_deg, double *basis)
{
    basis[0] = 1;
    for (size_t order = 1; order <= HARMONICS; order++) {
        basis[2 * order - 1] = cos((double)order * azimuth_deg * RAD_PER_DEG);
        basis[2 * order] = sin((double)order * azimuth_deg * RAD_PER_DEG);
    }
}

void harmonics_delays(const struct harmonics *harmonics, double azimuth_deg, float *delays_s)
{
    double basis[HARMONIC_TERMS];
    basis_at(azimuth_deg, basis);
    for (size_t m = 0; m < harmonics->channels; m++) {
        double sum = 0;
        for (size_t term = 0; term < HARMONIC_TERMS; term++)
            sum += harmonics->terms_s[m][term] * basis[term];
        delays_s[m] = (float)sum;
    }
}

static bool fit_weighted(const struct array_site *sites, size_t count, const double *weights, double stiffness,
                         struct harmonics *harmonics, struct error *err)
{
    double normal[HARMONIC_TERMS][HARMONIC_TERMS] = {0}, basis[HARMONIC_TERMS];
    *harmonics = (struct harmonics){.channels = sites->cross.channels};
    for (size_t term = 0; term < HARMONIC_TERMS; term++) {
        const size_t order = (term + 1) / 2;
        normal[term][term] = order < 2 ? 1e-6 : stiffness * pow((double)(order * order - 1), 2);
    }
    for (size_t site = 0; site < count; site++) {
        basis_at(sites[site].azimuth_deg, basis);
        for (size_t term = 0; term < HARMONIC_TERMS; term++) {
            for (size_t other = 0; other < HARMONIC_TERMS; other++)
                normal[term][other] += weights[site] * basis[term] * basis[other];
            for (size_t m = 0; m < harmonics->channels; m++)
                harmonics->terms_s[m][term] += weights[site] * basis[term] * sites[site].delays.delay_s[m];
        }
    }
    return dense_solve(normal[0], HARMONIC_TERMS, harmonics->terms_s[0], harmonics->channels, err);
}

static double miss_s(const struct harmonics *harmonics, const struct array_site *site)
{
    float delays_s[ARRAY_MOST_CHANNELS];
    double squares = 0;
    harmonics_delays(harmonics, site->azimuth_deg, delays_s);
    for (size_t m = 0; m < harmonics->channels; m++)
        squares += pow(delays_s[m] - site->delays.delay_s[m], 2);
    return sqrt(squares);
}

bool harmonics_is_stray(const struct harmonics *harmonics, const struct array_site *site)
{
    return miss_s(harmonics, site) > harmonics->stray_s;
}

/* The root mean square length of the first harmonic. */
static double size_s(const struct harmonics *harmonics)
{
    double squares = 0;
    for (size_t m = 0; m < harmonics->channels; m++)
        squares += (pow(harmonics->terms_s[m][1], 2) + pow(harmonics->terms_s[m][2], 2)) / 2;
    return sqrt(squares);
}

bool harmonics_fit(const struct array_site *sites, size_t count, struct harmonics *harmonics, struct error *err)
{
    double *weights = NEW(double, 2 * count, err);
    if (!weights)
        return false;
    double *misses_s = weights + count;
    for (size_t site = 0; site < count; site++)
        weights[site] = 1;
    bool ok = true;
    /* The curve starts rigid, so that it cannot bend to the strays before they are known. */
    for (size_t round = 0; ok && round < ROUNDS; round++) {
        ok = fit_weighted(sites, count, weights, round < ROUNDS / 2 ? RIGID : STIFFNESS, harmonics, err);
        for (size_t site = 0; site < count; site++)
            weights[site] = misses_s[site] = miss_s(harmonics, &sites[site]);
        const double usual_s = 4 * quantile(misses_s, count, 0.5) + 0.02 * size_s(harmonics) + 1e-9;
        for (size_t site = 0; site < count; site++)
            weights[site] = pow(1 + pow(weights[site] / usual_s, 2), -2);
        harmonics->stray_s = usual_s + STRAY_SHARE * size_s(harmonics);
    }
    free(weights);
    return ok;
}

double harmonics_roundness(const struct harmonics *harmonics, double *axis_deg)
{
    double xx = 0, xy = 0, yy = 0;
    for (size_t m = 0; m < harmonics->channels; m++) {
        const double x = harmonics->terms_s[m][1], y = harmonics->terms_s[m][2];
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    const double mean = (xx + yy) / 2, half_gap = hypot((xx - yy) / 2, xy);
    *axis_deg = atan2(2 * xy, xx - yy) / 2 / RAD_PER_DEG;
    return sqrt(fmax(mean - half_gap, 0) / (mean + half_gap + 1e-30));
}

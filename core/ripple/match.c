#include "core/ripple/match.h"

#include "core/manifold/extension.h"
#include "core/vector.h"

#include <math.h>

/* A peak is often narrower than the classes are apart, so the evidence is interpolated at this many points to each. */
enum { SUBSTEPS = 8, MOST_POINTS = MATCH_MOST_CLASSES * SUBSTEPS };

/* The cells are not quite independent, so far tails are likelier than their evidence says. */
static const float SPREAD_TEMPERATURE = 2;

/* Some thousands of directions and stretches are tried, which is worth 8 nats to a stranger. */
static const double LEAST_EVIDENCE = 14;

/* A source that is off the circle is misplaced along it by about this share of the distance. One that is on
 * it also reads as a little off, since a class between two clouds is only a guess. */
static const double DISPLACEMENT_ERROR = 0.9, USUAL_DISPLACEMENT_STEPS = 0.2;

/* A fit under this may be of a room that has changed in ways that no band shows, such as a moved microphone. As it
 * falls to nothing, sigma grows to the width of this band's coherence. */
static const double POOR_FIT = 0.2, STALE_BAND_HZ = 1000;

/* By Catmull-Rom splines. Returns the number of points. */
static size_t interpolate(const float *evidence, size_t count, float *curve)
{
    for (size_t i = 0; i + 1 < count; i++) {
        const float from = evidence[i], rise = evidence[i + 1] - from;
        const float slope = i > 0 ? (evidence[i + 1] - evidence[i - 1]) / 2 : rise;
        const float next_slope = i + 2 < count ? (evidence[i + 2] - from) / 2 : rise;
        for (size_t s = 0; s < SUBSTEPS; s++) {
            const float t = (float)s / SUBSTEPS;
            curve[i * SUBSTEPS + s] =
                from + t * (slope + t * (3 * rise - 2 * slope - next_slope + t * (slope + next_slope - 2 * rise)));
        }
    }
    curve[(count - 1) * SUBSTEPS] = evidence[count - 1];
    return (count - 1) * SUBSTEPS + 1;
}

/* The last point, from the top in the given direction, before the curve climbs another peak. */
static size_t foot(const float *curve, size_t points, size_t top, int direction)
{
    size_t lowest = top;
    for (size_t at = top; at < points && curve[at] < curve[lowest] + 1; at += (size_t)direction)
        if (curve[at] < curve[lowest])
            lowest = at;
    return lowest;
}

/* Shares each point's likelihood between the classes on either side of it, and extends the map from those. */
static void extend(const struct ripple_model *model, size_t first, const float *curve, size_t points, size_t top,
                   float *psi)
{
    float affinity[MATCH_MOST_CLASSES + 1] = {0};
    const size_t from = foot(curve, points, top, -1), to = foot(curve, points, top, 1), skipped = from / SUBSTEPS;
    for (size_t at = from; at <= to; at++) {
        const float likelihood = quick_exp(larger(curve[at] - curve[top], -60)),
                    past = (float)(at % SUBSTEPS) / SUBSTEPS;
        affinity[at / SUBSTEPS - skipped] += likelihood * (1 - past);
        affinity[at / SUBSTEPS - skipped + 1] += likelihood * past;
    }
    const struct class_set classes = {.first = (first + skipped) % model->header->sizes.classes,
                                      .count = (to + SUBSTEPS - 1) / SUBSTEPS - skipped + 1};
    for (size_t i = 0; i < classes.count; i++)
        affinity[i] = quick_log(affinity[i] + 1e-30F);
    /* No division by the eigenvalues: that undoes the blur of the map's own kernel, which these affinities lack. */
    extension_extend(model->class_coordinates, NULL, classes, affinity, psi);
}

/* The calibration, read backwards: the place along the run whose coordinates are nearest to psi. All coordinates
 * count, since the first alone is flat at an arc's ends. */
static double invert(const struct ripple_model *model, size_t first, size_t count, const float *psi)
{
    const size_t classes = model->header->sizes.classes;
    double position = 0, least = INFINITY;
    for (size_t i = 0; i + 1 < count; i++) {
        const float *start = matrix_row(model->class_coordinates, (first + i) % classes);
        const float *end = matrix_row(model->class_coordinates, (first + i + 1) % classes);
        double length = 0, along = 0, offset = 0;
        for (size_t j = 0; j < MAP_COORDINATES; j++) {
            const double step = end[j] - start[j], away = psi[j] - start[j];
            length += step * step;
            along += step * away;
            offset += away * away;
        }
        const double share = length > 0 ? fmin(fmax(along / length, 0), 1) : 0;
        const double distance = offset - 2 * share * along + share * share * length;
        if (distance < least) {
            least = distance;
            position = (double)i + share;
        }
    }
    return position;
}

static double spread(const float *curve, size_t points, size_t top, double position)
{
    double mass = 0, moment = 0;
    for (size_t at = 0; at < points; at++) {
        const double likelihood = quick_exp((curve[at] - curve[top]) / SPREAD_TEMPERATURE);
        const double away = (double)at / SUBSTEPS - position;
        mass += likelihood;
        moment += likelihood * away * away;
    }
    return sqrt(moment / mass + 1. / (12 * SUBSTEPS * SUBSTEPS));
}

void match_resolve(const struct ripple_model *model, size_t first, size_t count, const float *evidence,
                   struct match *match)
{
    const size_t classes = model->header->sizes.classes;
    float curve[MOST_POINTS];
    const size_t points = interpolate(evidence, count, curve), top = vector_largest(curve, points);
    extend(model, first, curve, points, top, match->coordinates);
    const double position = invert(model, first, count, match->coordinates);
    match->azimuth_deg = ripple_model_azimuth_deg(model, (double)first + position);
    match->spread_deg = model->header->spacing_deg * spread(curve, points, top, position);
    match->calibration_sigma_deg = model->class_sigmas_deg[(first + (size_t)lround(position)) % classes];
    match->likeliest_class = (first + vector_largest(evidence, count)) % classes;
    match->evidence = curve[top];
}

double match_strength(const struct match *match)
{
    return match->evidence / sqrt(match->expected);
}

double match_fit(const struct ripple_model *model, const struct match *match)
{
    return match->calibration_sigma_deg < 0 ? 0 : fmax(match->evidence / match->expected / model->header->usual_fit, 0);
}

double match_noise_deg(const struct ripple_model *model, const struct match *match)
{
    return hypot(model->header->sigma_gain * match->spread_deg, model->header->sigma_floor_deg);
}

double match_bias_deg(const struct ripple_model *model, const struct match *match)
{
    const struct ripple_header *header = model->header;
    const double off_deg =
        sqrt(fmax(pow(match->displacement_deg, 2) - pow(USUAL_DISPLACEMENT_STEPS * header->step_deg, 2), 0));
    const double stale_deg = header->coherent_deg_hz / STALE_BAND_HZ * fmax(1 - match_fit(model, match) / POOR_FIT, 0);
    return hypot(match->calibration_sigma_deg, fmax(DISPLACEMENT_ERROR * off_deg, stale_deg));
}

double match_most_sigma_deg(double step_deg)
{
    return fmax(step_deg / 2, 2.5);
}

double match_least_evidence(const struct ripple_model *model, const struct match *match)
{
    return fmax(LEAST_EVIDENCE, model->header->least_strength * sqrt(match->expected));
}

bool match_is_credible(const struct ripple_model *model, const struct match *match)
{
    return match->evidence >= match_least_evidence(model, match);
}

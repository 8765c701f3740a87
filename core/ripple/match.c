#include "core/ripple/match.h"

#include "core/ripple/constants.h"

#include <math.h>

static const float DISPLACEMENT_COST = 3; /* nats, for each belief that there is any */

/* In one cell of the ripple: how much of the class the sound holds, as a share of what its energy would allow, and the
 * inverse variance of that. */
struct likeness {
    float centre_hz, share, weight;
    bool late; /* of the later half of the delays */
};

static void measure_likeness(const struct observation *observation, size_t class_index, struct likeness *cells)
{
    const struct ripple_model *model = observation->model;
    float products[CELLS] = {0};
    observation_products(observation, class_index, products);
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const float depth = observation_depth(observation, c);
        const float energy = matrix_row(model->class_energies, class_index)[c] + 1e-6F;
        cells[c] = (struct likeness){(float)model->shapes[c].centre_hz, products[c] / (depth * energy),
                                     depth * depth * energy / observation->variances[c],
                                     features_cell_is_late(model->shapes[c])};
    }
}

/* Fits share = gain coherence(distance, frequency) at each of some distances, and averages over them. Distances here
 * are in widths of the coherence at 1 Hz. */
VECTORISED static double distance_by_frequency(const struct likeness *cells, size_t count)
{
    enum { DISTANCES = 14, PADDED = 16 };
    float per_hz[PADDED] = {0, 1.35F / 30000}, observed[PADDED] = {0}, predicted[PADDED] = {0}, odds[DISTANCES];
    for (size_t i = 2; i < DISTANCES; i++)
        per_hz[i] = 1.35F * per_hz[i - 1];
    for (const struct likeness *cell = cells; cell < cells + count; cell++)
        for (size_t i = 0; i < PADDED; i++) {
            const float expected = coherence(per_hz[i] * cell->centre_hz);
            observed[i] += cell->weight * expected * cell->share;
            predicted[i] += cell->weight * expected * expected + 1e-9F;
        }
    for (size_t i = 0; i < DISTANCES; i++) {
        const float gain = smaller(larger(observed[i] / predicted[i], 0), 1);
        odds[i] = gain * observed[i] - gain * gain * predicted[i] / 2 - (i ? DISPLACEMENT_COST : 0);
        per_hz[i] *= per_hz[i];
    }
    extension_probabilities(odds, DISTANCES);
    return sqrtf(vector_dot(odds, per_hz, DISTANCES));
}

/* A microphone that has moved across the line to the source leaves the first echoes as they were from a neighbouring
 * angle, in every band. Only the later ones, which have crossed the room twice, give it away. */
static double distance_by_delay(const struct likeness *cells, size_t count)
{
    double shares[2] = {0}, weights[2] = {1e-9, 1e-9};
    for (const struct likeness *cell = cells; cell < cells + count; cell++) {
        shares[cell->late] += cell->weight * cell->share;
        weights[cell->late] += cell->weight;
    }
    const double early = shares[0] / weights[0], late = shares[1] / weights[1];
    const double fade = (early - late - sqrt(1 / weights[0] + 1 / weights[1]) / 2) / fmax(early, 0.1);
    return fmin(fmax((fade - RIPPLE_USUAL_FADE) / RIPPLE_FADE_RANGE, 0), 1) / RIPPLE_FADE_BAND_HZ;
}

double displacement_deg(const struct observation *observation, size_t class_index)
{
    struct likeness cells[CELLS];
    const size_t count = observation->ripple_end;
    measure_likeness(observation, class_index, cells);
    return observation->model->classes[class_index].coherent_deg_hz *
           fmax(distance_by_frequency(cells, count), distance_by_delay(cells, count));
}

/* A peak is often narrower than the classes are apart, so the evidence is interpolated at this many points to each. */
enum { SUBSTEPS = 8, MOST_POINTS = MATCH_MOST_CLASSES * SUBSTEPS };

/* The cells are not quite independent, so far tails are likelier than their evidence says. */
static const float SPREAD_TEMPERATURE = 2;

/* The directions and stretches that a search can tell apart. Unrelated sound has odds over x at one in x of them. */
static const double TRIES = 6000;

static const double RESOLVING_HZ = 280; /* whose coherence is 40 cm wide */

static const double LEAST_EXPECTED = 30; /* nats; so that next to nothing is no good fit where nothing is known */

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

/* Shares each point's likelihood between the classes on either side of it. These affinities extend the map, and the
 * azimuths that the pivots gave its places. Returns the latter, in classes from the run's first. */
static double extend(const struct ripple_model *model, size_t first, const float *curve, size_t points, size_t top,
                     float *coordinates)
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
    double mass = 0, moment = 0;
    for (size_t i = 0; i < classes.count; i++) {
        mass += affinity[i];
        moment += affinity[i] * (double)i;
        affinity[i] = quick_log(affinity[i] + 1e-30F);
    }
    /* No division by the eigenvalues: that undoes the blur of the map's own kernel, which these affinities lack. */
    extension_extend(model->class_coordinates, NULL, classes, affinity, coordinates);
    return (double)skipped + moment / mass;
}

VECTORISED static double spread(const float *curve, size_t points, size_t top, double position)
{
    float mass = 0, moment = 0;
#pragma omp simd reduction(+ : mass, moment)
    for (int at = 0; at < (int)points; at++) {
        const float likelihood = quick_exp(larger((curve[at] - curve[top]) / SPREAD_TEMPERATURE, -60));
        const float away = (float)at / SUBSTEPS - (float)position;
        mass += likelihood;
        moment += likelihood * away * away;
    }
    return sqrt(moment / mass + 1. / (12 * SUBSTEPS * SUBSTEPS));
}

struct match match_resolve(const struct ripple_model *model, struct class_set run, const float *evidence)
{
    const size_t classes = model->header->sizes.classes;
    float curve[MOST_POINTS];
    const size_t points = interpolate(evidence, run.count, curve), top = vector_largest(curve, points);
    struct match match = {.likeliest_class = (run.first + vector_largest(evidence, run.count)) % classes,
                          .evidence = curve[top]};
    const double position = fmax(extend(model, run.first, curve, points, top, match.coordinates), 0);
    match.azimuth_deg = ripple_model_azimuth_deg(model, (double)run.first + position);
    match.spread_deg = model->header->spacing_deg * spread(curve, points, top, position);
    match.about = model->classes[(run.first + (size_t)lround(position)) % classes];
    return match;
}

static double expected_nats(const struct match *match)
{
    return fmax(match->expected, LEAST_EXPECTED);
}

double match_strength(const struct match *match)
{
    return match->evidence / sqrt(expected_nats(match));
}

double match_fit(const struct ripple_model *model, const struct match *match)
{
    return match->about.sigma_deg < 0 ? 0 : fmax(match->evidence / expected_nats(match) / model->header->usual_fit, 0);
}

double match_noise_deg(const struct ripple_model *model, const struct match *match)
{
    return hypot(model->header->sigma_gain * match->spread_deg, match->about.least_noise_deg);
}

double match_bias_deg(const struct ripple_model *model, const struct match *match)
{
    const struct ripple_class about = match->about;
    const double off_deg =
        sqrt(fmax(pow(match->displacement_deg, 2) - pow(RIPPLE_USUAL_DISPLACEMENT_STEPS * about.step_deg, 2), 0));
    const double stale_deg =
        about.coherent_deg_hz / RIPPLE_STALE_BAND_HZ * fmax(1 - match_fit(model, match) / RIPPLE_POOR_FIT, 0);
    return hypot(about.sigma_deg, fmax(RIPPLE_DISPLACEMENT_ERROR * off_deg, stale_deg));
}

double match_resolution_deg(const struct match *match)
{
    return fmax(match->about.coherent_deg_hz / RESOLVING_HZ, 2 * match->about.step_deg);
}

double match_most_sigma_deg(double step_deg)
{
    return fmax(step_deg / 2, 2.5);
}

double match_least_evidence(const struct ripple_model *model, const struct match *match)
{
    return fmax(log(TRIES / RIPPLE_FALSE_ALARM_RATE), model->header->least_strength * sqrt(expected_nats(match)));
}

bool match_is_credible(const struct ripple_model *model, const struct match *match)
{
    return match->evidence >= match_least_evidence(model, match);
}

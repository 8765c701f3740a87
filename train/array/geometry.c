#include "train/array/geometry.h"

#include "core/angle.h"
#include "core/dense.h"

enum { LATENCY = 3, CAPSULE_UNKNOWNS, MOST_UNKNOWNS = CAPSULE_UNKNOWNS * ARRAY_MOST_CHANNELS + 1 };
enum { FIT_ROUNDS = 12, LOCATING_ROUNDS = 12 };

#define BLUNTNESS 0.99F /* of the detour's cusp at the far pole */
#define LARGEST_SHELL 1.2
#define TIMING_M 0.0005 /* the least deviation of a lead, since rooms bend them all */
#define STRAY_DEVIATIONS 3
#define HEIGHT_SPREAD 0.15 /* the deviation of sightings' z from which they differ in height */
/* Deviations before the fit: of a place that is unknown and of one that is known, of the capsules' mean from the body's
 * middle, of a latency, and of the shell. */
#define UNKNOWN_PLACE_M 0.3
#define KNOWN_PLACE_M 0.003
#define MIDDLE_M 0.01
#define LATENCY_M 0.01
#define SHELL 0.3
/* Of the leads: a talker 45 degrees up shortens them, and a sphere lengthens those of low notes. */
#define LEAST_STRETCH 0.7
#define MOST_STRETCH 1.5

struct sighting sighting_of(const struct array_clouds *clouds, size_t index, double azimuth_deg, double elevation_deg)
{
    struct sighting sighting = {index, &clouds->each[index], .weight = 1, .trust = 1};
    direction_vector(azimuth_deg, elevation_deg, sighting.s);
    return sighting;
}

double sighting_azimuth_deg(const struct sighting *sighting)
{
    return angle_from(0, atan2f(sighting->s[1], sighting->s[0]) / RAD_PER_DEG);
}

/* A capsule's lead, and its changes. */
struct lead {
    float m, by_place[3], by_direction[3], by_shell;
};

static struct lead lead_of(const struct round_body *body, size_t channel, const float s[3])
{
    const float *place_m = body->geometry.place_m[channel];
    const float along_m = vector_dot(place_m, s, 3), radius_m = sqrtf(vector_dot(place_m, place_m, 3)) + 1e-9F;
    const float cosine = BLUNTNESS * smaller(larger(-along_m / radius_m, 0), 1), detour = asinf(cosine) - cosine;
    const float steeper = body->shell * BLUNTNESS * (1 / sqrtf(1 - cosine * cosine) - 1);
    struct lead lead = {geometry_lead_m(&body->geometry, channel, s) - body->shell * radius_m * detour,
                        .by_shell = -radius_m * detour};
    for (size_t axis = 0; axis < 3; axis++) {
        lead.by_direction[axis] = (1 + steeper) * place_m[axis];
        lead.by_place[axis] =
            (1 + steeper) * s[axis] + (steeper * cosine / BLUNTNESS - body->shell * detour) * place_m[axis] / radius_m;
    }
    return lead;
}

/* The leads that the body leaves unexplained, with a mean of 0. Returns their root mean square. */
static double find_residuals(const struct round_body *body, const struct array_cloud *cloud, const float s[3],
                             struct lead *leads, float *residuals_m)
{
    const size_t channels = body->geometry.channels;
    for (size_t m = 0; m < channels; m++) {
        leads[m] = lead_of(body, m, s);
        residuals_m[m] = cloud->lead_m[m] - leads[m].m;
    }
    const float mean_m = vector_sum(residuals_m, channels) / (float)channels;
    for (size_t m = 0; m < channels; m++)
        residuals_m[m] -= mean_m;
    return sqrt(vector_dot(residuals_m, residuals_m, channels) / (double)channels);
}

bool sightings_differ_in_height(const struct sighting *sightings, size_t count)
{
    double sum = 0, squares = 0;
    for (size_t n = 0; n < count; n++) {
        sum += sightings[n].s[2] / (double)count;
        squares += sightings[n].s[2] * sightings[n].s[2] / (double)count;
    }
    return squares - sum * sum > HEIGHT_SPREAD * HEIGHT_SPREAD;
}

/* Gives each sighting its trust, and the body a deviation that strays hardly sway: the geometric mean of the misses. */
static void weigh_sightings(struct round_body *body, struct sighting *sightings, size_t count)
{
    double logs = 0, total = 0;
    for (struct sighting *sighting = sightings; sighting < sightings + count; sighting++) {
        struct lead leads[ARRAY_MOST_CHANNELS];
        float residuals_m[ARRAY_MOST_CHANNELS];
        sighting->trust = (float)find_residuals(body, sighting->cloud, sighting->s, leads, residuals_m);
        logs += sighting->weight * log(hypot(sighting->trust, TIMING_M));
        total += sighting->weight;
    }
    body->deviation_m = exp(logs / total);
    for (struct sighting *sighting = sightings; sighting < sightings + count; sighting++)
        sighting->trust = (float)(1 / (1 + pow(sighting->trust / (STRAY_DEVIATIONS * body->deviation_m), 4)));
}

/* The normal equations. The unknowns are each capsule's place and latency, and last the shell. */
struct equations {
    size_t size;
    double matrix[MOST_UNKNOWNS * MOST_UNKNOWNS], side[MOST_UNKNOWNS];
};

/* Asks that the row times the step be the residual. */
static void add_equation(struct equations *equations, const float *row, double residual, double weight)
{
    for (size_t i = 0; i < equations->size; i++) {
        for (size_t j = 0; row[i] != 0 && j < equations->size; j++)
            equations->matrix[i * equations->size + j] += weight * row[i] * row[j];
        equations->side[i] += weight * row[i] * residual;
    }
}

static void add_prior(struct equations *equations, size_t unknown, double residual, double deviation)
{
    equations->matrix[unknown * equations->size + unknown] += 1 / (deviation * deviation);
    equations->side[unknown] += residual / (deviation * deviation);
}

/* Only the differences between the leads are heard, so the equation of their mean is taken away again. */
static void add_sighting(struct equations *equations, const struct round_body *body, const struct sighting *sighting)
{
    const size_t channels = body->geometry.channels;
    const double weight = sighting->weight * sighting->trust / (body->deviation_m * body->deviation_m);
    struct lead leads[ARRAY_MOST_CHANNELS];
    float residuals_m[ARRAY_MOST_CHANNELS], sum[MOST_UNKNOWNS] = {0};
    find_residuals(body, sighting->cloud, sighting->s, leads, residuals_m);
    for (size_t m = 0; m < channels; m++) {
        float row[MOST_UNKNOWNS] = {0};
        memcpy(row + CAPSULE_UNKNOWNS * m, leads[m].by_place, sizeof leads[m].by_place);
        row[CAPSULE_UNKNOWNS * m + LATENCY] = -1;
        row[equations->size - 1] = leads[m].by_shell;
        add_equation(equations, row, residuals_m[m], weight);
        vector_add(sum, 1, row, equations->size);
    }
    add_equation(equations, sum, 0, -weight / (double)channels);
}

static void add_priors(struct equations *equations, const struct round_body *body, bool with_heights)
{
    const struct geometry *geometry = &body->geometry;
    for (size_t axis = 0; axis < 3; axis++) {
        const double deviation_m = axis == 2 && !with_heights ? 1e-9 : body->is_known ? KNOWN_PLACE_M : UNKNOWN_PLACE_M;
        float mean[MOST_UNKNOWNS] = {0}, mean_m = 0;
        for (size_t m = 0; m < geometry->channels; m++) {
            const float place_m = geometry->place_m[m][axis];
            add_prior(equations, CAPSULE_UNKNOWNS * m + axis, body->known.place_m[m][axis] - place_m, deviation_m);
            mean[CAPSULE_UNKNOWNS * m + axis] = 1 / (float)geometry->channels;
            mean_m += place_m / (float)geometry->channels;
        }
        add_equation(equations, mean, -mean_m, 1 / (MIDDLE_M * MIDDLE_M));
    }
    for (size_t m = 0; m < geometry->channels; m++)
        add_prior(equations, CAPSULE_UNKNOWNS * m + LATENCY, -geometry->latency_m[m], LATENCY_M);
    add_prior(equations, equations->size - 1, -body->shell, SHELL);
}

/* By Gauss and Newton's method. */
bool round_body_fit(struct round_body *body, struct sighting *sightings, size_t count, struct error *err)
{
    const uint32_t channels = body->geometry.channels;
    const bool with_heights = sightings_differ_in_height(sightings, count);
    *body = (struct round_body){body->known, 0, TIMING_M, body->is_known, body->known};
    for (size_t n = 0; n < count; n++)
        sightings[n].trust = 1;
    for (size_t round = 0; round < FIT_ROUNDS; round++) {
        struct equations equations = {.size = CAPSULE_UNKNOWNS * channels + 1};
        for (size_t n = 0; n < count; n++)
            add_sighting(&equations, body, &sightings[n]);
        add_priors(&equations, body, with_heights);
        if (!dense_solve(equations.matrix, equations.size, equations.side, 1, err))
            return false;
        for (size_t m = 0; m < channels; m++) {
            for (size_t axis = 0; axis < (with_heights ? 3 : 2); axis++)
                body->geometry.place_m[m][axis] += (float)equations.side[CAPSULE_UNKNOWNS * m + axis];
            body->geometry.latency_m[m] += (float)equations.side[CAPSULE_UNKNOWNS * m + LATENCY];
        }
        body->shell = (float)fmin(fmax(body->shell + equations.side[equations.size - 1], 0), LARGEST_SHELL);
        weigh_sightings(body, sightings, count);
    }
    return true;
}

static struct geometry turned(struct geometry geometry, double turn_deg, bool mirror)
{
    const double complex turn = cexp(I * turn_deg * RAD_PER_DEG);
    for (float(*place_m)[3] = geometry.place_m; place_m < geometry.place_m + geometry.channels; place_m++) {
        const double complex place = turn * CMPLX((*place_m)[0], mirror ? -(*place_m)[1] : (*place_m)[1]);
        (*place_m)[0] = (float)creal(place);
        (*place_m)[1] = (float)cimag(place);
    }
    return geometry;
}

/* The share of the leads that a geometry about its mean leaves unexplained, when stretched as suits them best. */
static double misfit_share(const struct geometry *geometry, const struct sighting *sightings, size_t count)
{
    double own = 1e-12, shared = 0, heard = 1e-12;
    for (const struct sighting *sighting = sightings; sighting < sightings + count; sighting++)
        for (size_t m = 0; m < geometry->channels; m++) {
            const double own_m = geometry_lead_m(geometry, m, sighting->s), heard_m = sighting->cloud->lead_m[m];
            own += sighting->weight * own_m * own_m;
            shared += sighting->weight * own_m * heard_m;
            heard += sighting->weight * heard_m * heard_m;
        }
    const double stretch = fmin(fmax(shared / own, LEAST_STRETCH), MOST_STRETCH);
    return sqrt(fmax(heard - 2 * stretch * shared + stretch * stretch * own, 0) / heard);
}

struct round_body round_body_assume(struct geometry given, const struct sighting *sightings, size_t count)
{
    enum { TURNS = 720 };
    struct geometry best = {.channels = given.channels};
    double least = MOST_LEAD_MISFIT;
    geometry_centre(&given);
    for (size_t step = 0; geometry_span_m(&given) > 0 && step < 2 * TURNS; step++) {
        const struct geometry tried = turned(given, 360.0 * (double)step / TURNS, step >= TURNS);
        const double misfit = misfit_share(&tried, sightings, count);
        best = misfit < least ? tried : best;
        least = fmin(misfit, least);
    }
    return (struct round_body){best, .is_known = least < MOST_LEAD_MISFIT, .known = best};
}

/* One axis at a time. */
double round_body_locate(const struct round_body *body, const struct array_cloud *cloud, float s[3])
{
    const size_t channels = body->geometry.channels;
    const float damping_m2 = (float)pow(geometry_span_m(&body->geometry) / 20, 2) + 1e-12F;
    struct lead leads[ARRAY_MOST_CHANNELS];
    float residuals_m[ARRAY_MOST_CHANNELS], changes[ARRAY_MOST_CHANNELS];
    for (size_t round = 0; round < 3 * LOCATING_ROUNDS; round++) {
        find_residuals(body, cloud, s, leads, residuals_m);
        for (size_t m = 0; m < channels; m++)
            changes[m] = leads[m].by_direction[round % 3];
        s[round % 3] +=
            vector_dot(changes, residuals_m, channels) / (vector_dot(changes, changes, channels) + damping_m2);
    }
    return find_residuals(body, cloud, s, leads, residuals_m);
}

/* The slight pull towards the label settles ties. */
double round_body_hear(const struct round_body *body, const struct sighting *sighting, double *sigma_deg)
{
    enum { STEPS = 720 };
    const size_t channels = body->geometry.channels;
    const double label_deg = sighting_azimuth_deg(sighting);
    struct lead leads[ARRAY_MOST_CHANNELS];
    float s[3], residuals_m[2][ARRAY_MOST_CHANNELS];
    double least_m = INFINITY, heard_deg = label_deg, miss_m = 0;
    for (size_t step = 0; step < STEPS; step++) {
        const double turn_deg = 360.0 * (double)step / STEPS - 180;
        direction_vector(label_deg + turn_deg, 0, s);
        const double cost_m = find_residuals(body, sighting->cloud, s, leads, residuals_m[0]) +
                              STRAY_DEVIATIONS * body->deviation_m * fabs(turn_deg) / 180;
        heard_deg = cost_m < least_m ? label_deg + turn_deg : heard_deg;
        least_m = fmin(cost_m, least_m);
    }
    for (size_t side = 0; side < 2; side++) {
        direction_vector(heard_deg + (double)side - 0.5, 0, s);
        miss_m += find_residuals(body, sighting->cloud, s, leads, residuals_m[side]) / 2;
    }
    const double m_per_deg = sqrtf(vector_squared_distance(residuals_m[0], residuals_m[1], channels)) + 1e-9;
    *sigma_deg = hypot(miss_m * sqrt((double)channels), STRAY_DEVIATIONS * body->deviation_m) / m_per_deg;
    return heard_deg;
}

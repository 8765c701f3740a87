#include "train/array/walk/body.h"

#include "core/angle.h"
#include "core/dense.h"

#define MOST_DETOUR 2.0
#define LONGEST_STEP 0.3 /* radians */

/* Beside all the sightings' weight. Capsules are seldom late, and an arc hardly shows it. */
#define LATENESS_COST 0.02

/* Sound creeps round both sides of a sphere, which blunts the detour's peak. */
#define HIGHEST_COSINE 0.95

enum { STEPS = 3 };

/* Of a source in the plane, without the capsules' own lateness. */
struct shape {
    double straight_s[ARRAY_MOST_CHANNELS], detour_s[ARRAY_MOST_CHANNELS];
    double delay_s[ARRAY_MOST_CHANNELS], slope_s[ARRAY_MOST_CHANNELS]; /* the whole, and its change in a radian */
};

static void remove_mean(double *values, size_t count)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
}

static struct shape shape_at(const struct round_body *body, double azimuth_deg)
{
    const double c = cos(azimuth_deg * RAD_PER_DEG), s = sin(azimuth_deg * RAD_PER_DEG);
    struct shape shape = {0};
    for (size_t m = 0; m < body->channels; m++) {
        const double along = body->x_s[m] * c + body->y_s[m] * s, across = body->y_s[m] * c - body->x_s[m] * s;
        const double radius = sqrt(along * along + across * across) + 1e-12;
        const double u = HIGHEST_COSINE * fmax(along / radius, 0);
        shape.straight_s[m] = along;
        shape.detour_s[m] = radius * (asin(u) - u);
        shape.delay_s[m] = along + body->detour * shape.detour_s[m];
        shape.slope_s[m] = across * (1 + body->detour * (1 / sqrt(1 - u * u) - 1));
    }
    remove_mean(shape.straight_s, body->channels);
    remove_mean(shape.detour_s, body->channels);
    remove_mean(shape.delay_s, body->channels);
    remove_mean(shape.slope_s, body->channels);
    return shape;
}

/* The channels' common delay cannot be heard, so neither can the body's centre. It is put where the capsules are most
 * nearly at one radius: |p - centre|^2 is then constant, which is linear in the centre (Kasa 1976). */
static void centre_on_circle(struct round_body *body)
{
    remove_mean(body->x_s, body->channels);
    remove_mean(body->y_s, body->channels);
    double xx = 1e-20, xy = 0, yy = 1e-20, xr = 0, yr = 0;
    for (size_t m = 0; m < body->channels; m++) {
        const double x = body->x_s[m], y = body->y_s[m];
        xx += 1.01 * x * x;
        xy += x * y;
        yy += 1.01 * y * y;
        xr += x * (x * x + y * y) / 2;
        yr += y * (x * x + y * y) / 2;
    }
    const double ridge = 0.01 * (xx + yy), determinant = (xx + ridge) * (yy + ridge) - xy * xy;
    for (size_t m = 0; m < body->channels; m++) {
        body->x_s[m] -= ((yy + ridge) * xr - xy * yr) / determinant;
        body->y_s[m] -= ((xx + ridge) * yr - xy * xr) / determinant;
    }
}

static bool fit_places(struct round_body *body, const struct sighting *sightings, size_t count, struct error *err)
{
    enum { X, Y, LATE, TERMS };
    double normal[TERMS][TERMS] = {{1e-9}, {0, 1e-9}, {0, 0, 1e-9}}, terms_s[ARRAY_MOST_CHANNELS][TERMS] = {0};
    for (const struct sighting *one = sightings; one < sightings + count; one++) {
        const struct shape shape = shape_at(body, one->direction.azimuth_deg);
        const double spread = one->direction.spread, turn = one->direction.azimuth_deg * RAD_PER_DEG;
        const double basis[TERMS] = {spread * cos(turn), spread * sin(turn), 1};
        normal[LATE][LATE] += LATENESS_COST * one->weight;
        for (size_t i = 0; i < TERMS; i++) {
            for (size_t j = 0; j < TERMS; j++)
                normal[i][j] += one->weight * basis[i] * basis[j];
            for (size_t m = 0; m < body->channels; m++)
                terms_s[m][i] +=
                    one->weight * basis[i] * (one->delays_s[m] - spread * body->detour * shape.detour_s[m]);
        }
    }
    if (!dense_solve(normal[0], TERMS, terms_s[0], body->channels, err))
        return false;
    for (size_t m = 0; m < body->channels; m++) {
        body->x_s[m] = terms_s[m][X];
        body->y_s[m] = terms_s[m][Y];
        body->late_s[m] = terms_s[m][LATE];
    }
    centre_on_circle(body);
    return true;
}

static void fit_detour(struct round_body *body, const struct sighting *sightings, size_t count)
{
    double shared = 0, squares = 1e-30;
    for (const struct sighting *one = sightings; one < sightings + count; one++) {
        const struct shape shape = shape_at(body, one->direction.azimuth_deg);
        const double spread = one->direction.spread;
        for (size_t m = 0; m < body->channels; m++) {
            const double detour_s = spread * shape.detour_s[m];
            shared += one->weight * detour_s * (one->delays_s[m] - body->late_s[m] - spread * shape.straight_s[m]);
            squares += one->weight * detour_s * detour_s;
        }
    }
    body->detour = fmin(fmax(shared / squares, 0), MOST_DETOUR);
}

bool round_body_fit(struct round_body *body, const struct sighting *sightings, size_t count, bool with_detour,
                    struct error *err)
{
    if (with_detour)
        fit_detour(body, sightings, count);
    return fit_places(body, sightings, count, err);
}

double round_body_spread(const struct round_body *body, const float *delays_s, double azimuth_deg)
{
    const struct shape shape = shape_at(body, azimuth_deg);
    double shared = 0, squares = 1e-30;
    for (size_t m = 0; m < body->channels; m++) {
        shared += shape.delay_s[m] * (delays_s[m] - body->late_s[m]);
        squares += shape.delay_s[m] * shape.delay_s[m];
    }
    return fmin(fmax(shared / squares, 0.3), 1.5);
}

double round_body_locate(const struct round_body *body, const float *delays_s, bool level, struct direction *direction)
{
    double left = 0, size = 1e-30;
    for (size_t step = 0; step < STEPS; step++) {
        if (!level)
            direction->spread = round_body_spread(body, delays_s, direction->azimuth_deg);
        const struct shape shape = shape_at(body, direction->azimuth_deg);
        double pull = 0, stiffness = 0;
        left = 0;
        size = 1e-30;
        for (size_t m = 0; m < body->channels; m++) {
            const double miss_s = delays_s[m] - body->late_s[m] - direction->spread * shape.delay_s[m];
            pull += miss_s * shape.slope_s[m];
            stiffness += direction->spread * shape.slope_s[m] * shape.slope_s[m];
            left += miss_s * miss_s;
            size += (shape.delay_s[m] * shape.delay_s[m] + shape.slope_s[m] * shape.slope_s[m]) / 2;
        }
        direction->azimuth_deg +=
            fmin(fmax(pull / (stiffness + 0.02 * size), -LONGEST_STEP), LONGEST_STEP) / RAD_PER_DEG;
    }
    return sqrt(left / size);
}

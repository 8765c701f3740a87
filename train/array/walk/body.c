#include "train/array/walk/body.h"

#include "core/angle.h"

#define MOST_BULGE 0.3
#define LONGEST_STEP 0.3 /* radians */

enum { STEPS = 3 };

struct shape {
    double first[ARRAY_MOST_CHANNELS], second[ARRAY_MOST_CHANNELS]; /* the two harmonics, before the bulge */
    double delay_s[ARRAY_MOST_CHANNELS], slope_s[ARRAY_MOST_CHANNELS];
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
        shape.first[m] = along;
        shape.second[m] = (along * along - across * across) / radius;
        shape.delay_s[m] = along + body->bulge * shape.second[m];
        shape.slope_s[m] = across * (1 + 4 * body->bulge * along / radius);
    }
    remove_mean(shape.second, body->channels);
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

static void fit_places(struct round_body *body, const struct sighting *sightings, size_t count)
{
    double cc = 1e-9, cs = 0, ss = 1e-9, on_c[ARRAY_MOST_CHANNELS] = {0}, on_s[ARRAY_MOST_CHANNELS] = {0};
    for (const struct sighting *one = sightings; one < sightings + count; one++) {
        const struct shape shape = shape_at(body, one->direction.azimuth_deg);
        const double spread = one->direction.spread, turn = one->direction.azimuth_deg * RAD_PER_DEG;
        const double c = spread * cos(turn), s = spread * sin(turn);
        cc += one->weight * c * c;
        cs += one->weight * c * s;
        ss += one->weight * s * s;
        for (size_t m = 0; m < body->channels; m++) {
            const double first_s = one->delays_s[m] - spread * spread * body->bulge * shape.second[m];
            on_c[m] += one->weight * c * first_s;
            on_s[m] += one->weight * s * first_s;
        }
    }
    for (size_t m = 0; m < body->channels; m++) {
        body->x_s[m] = (ss * on_c[m] - cs * on_s[m]) / (cc * ss - cs * cs);
        body->y_s[m] = (cc * on_s[m] - cs * on_c[m]) / (cc * ss - cs * cs);
    }
    centre_on_circle(body);
}

static void fit_bulge(struct round_body *body, const struct sighting *sightings, size_t count)
{
    double shared = 0, squares = 0, size = 1e-30;
    for (const struct sighting *one = sightings; one < sightings + count; one++) {
        const struct shape shape = shape_at(body, one->direction.azimuth_deg);
        const double spread = one->direction.spread;
        for (size_t m = 0; m < body->channels; m++) {
            const double second_s = spread * spread * shape.second[m];
            shared += one->weight * second_s * (one->delays_s[m] - spread * shape.first[m]);
            squares += one->weight * second_s * second_s;
            size += one->weight * shape.first[m] * shape.first[m];
        }
    }
    /* Delays count from the far side, so a longer way round makes the bulge positive. */
    body->bulge = fmin(fmax(shared / (squares + 0.001 * size), 0), MOST_BULGE);
}

void round_body_fit(struct round_body *body, const struct sighting *sightings, size_t count, bool with_bulge)
{
    fit_places(body, sightings, count);
    if (with_bulge)
        fit_bulge(body, sightings, count);
}

double round_body_spread(const struct round_body *body, const float *delays_s, double azimuth_deg)
{
    const struct shape shape = shape_at(body, azimuth_deg);
    double shared = 0, squares = 1e-30;
    for (size_t m = 0; m < body->channels; m++) {
        shared += shape.delay_s[m] * delays_s[m];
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
            const double miss_s = delays_s[m] - direction->spread * shape.delay_s[m];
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

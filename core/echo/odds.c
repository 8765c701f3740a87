#include "core/echo/odds.h"

#include "core/angle.h"
#include "core/dense.h"
#include "core/memory.h"

#include <stdlib.h>

/* Class c expects a height of c^2 / HEIGHT_SCALE. */
static const float HEIGHT_SCALE = 12;
static const float HIDDEN = 0.1F; /* the chance that an echo is not there at all */
static const float SPREAD = 0.4F; /* of an echo's height, as a share of what was expected */

/* The odds of a height, for an echo against none. Without one, heights are Gaussian but for a long tail: a stranger has
 * echoes too, at other delays, so no single peak can count for more than about 4 nats. */
static inline float echo_odds(float height, float expected)
{
    height = smaller(larger(height, -2), 7);
    const float variance = 1 + SPREAD * SPREAD * expected * expected, miss = height - expected;
    const float usual = quick_exp(-0.5F * height * height) + 0.01F * quick_exp(-0.02F * height * height);
    return HIDDEN + (1 - HIDDEN) * quick_exp(-0.5F * miss * miss / variance) / (sqrtf(variance) * usual);
}

VECTORISED static void prepare_class(struct odds *odds, size_t class)
{
    enum { EDGE = 1 << ODDS_BLURS };
    float first[ECHO_LAGS + 2 * EDGE], second[ECHO_LAGS + 2 * EDGE], *from = first, *to = second;
    const float expected = (float)(class * class) / HEIGHT_SCALE;
    for (size_t i = 0; i < COUNT_OF(first); i++)
        first[i] = second[i] = 1;
    for (size_t i = ECHO_FIRST_LAG; i < ECHO_LAGS - 1; i++)
        first[EDGE + i] = echo_odds(odds->lags.height[i], expected);
    for (size_t blur = 0; blur < ODDS_BLURS; blur++) {
        const size_t step = blur < 2 ? blur : (size_t)1 << (blur - 2);
        const float middle = blur < 2 ? 0.5F : blur == 2 ? 1 / 3.F : 0, side = (1 - middle) / 2;
        for (size_t i = EDGE; i < EDGE + ECHO_LAGS; i++)
            to[i] = middle * from[i] + side * (from[i - step] + from[i + step]);
        for (size_t i = 0; i < ECHO_LAGS; i++)
            odds->log_odds[blur][class][i] = quick_log(to[EDGE + i]);
        odds->log_odds[blur][class][0] = odds->log_odds[blur][class][ECHO_LAGS - 1] = 0;
        float *const done = to;
        to = from;
        from = done;
    }
}

void odds_prepare(struct odds *odds)
{
    for (size_t class = 0; class < ODDS_HEIGHTS; class ++)
        prepare_class(odds, class);
}

VECTORISED static void add_for_batch(const struct odds *odds, struct mirrors mirrors, size_t blur,
                                     struct echo_spot *spots, size_t count)
{
    float x[ODDS_BATCH], y[ODDS_BATCH], z[ODDS_BATCH], range_m[ODDS_BATCH], slowness[ODDS_BATCH], sum[ODDS_BATCH];
    int32_t at[ODDS_BATCH];
    for (size_t i = 0; i < count; i++) {
        x[i] = spots[i].place_m[0], y[i] = spots[i].place_m[1], z[i] = spots[i].place_m[2];
        range_m[i] = length_of(spots[i].place_m);
        slowness[i] = 1 / (1 + spots[i].stretch);
        sum[i] = 0;
    }
    const float *table = (const float *)odds->log_odds[blur];
    const int32_t sharper = blur > 1 ? -ODDS_HEIGHTS * ECHO_LAGS : 0;
    for (size_t m = 0; m < mirrors.count; m++) {
        const struct mirror mirror = mirrors.items[m];
        const float strength = mirror.strength_m * odds->clarity * HEIGHT_SCALE;
        for (size_t i = 0; i < count; i++) {
            /* An echo that leaves towards the microphone keeps its delay across the cube. */
            const struct echo echo = echo_from(mirror.place_m, x[i], y[i], z[i], range_m[i]);
            const int32_t class = (int32_t)smaller(sqrtf(strength * echo.gain) + 0.5F, ODDS_HEIGHTS - 1);
            at[i] = (echo.behind < 0.3F ? sharper : 0) + class * ECHO_LAGS + lag_of(echo.delay_m * slowness[i]);
        }
        for (size_t i = 0; i < count; i++)
            sum[i] += table[at[i]];
    }
    for (size_t i = 0; i < count; i++)
        spots[i].log_odds += sum[i];
}

void odds_add_for_cubes(const struct odds *odds, struct mirrors mirrors, size_t blur, struct echo_spot *spots,
                        size_t count)
{
    for (size_t first = 0; first < count; first += ODDS_BATCH)
        add_for_batch(odds, mirrors, blur, spots + first, MIN(count - first, ODDS_BATCH));
}

/* A peak's shape from its top outwards: sinc(lag / ECHO_LAGS_PER_FRAME), tapered. */
static const float PEAK_SHAPE[] = {1, 0.9F, 0.63F, 0.3F, 0, -0.16F, -0.18F, -0.1F};
enum { PEAK_REACH = COUNT_OF(PEAK_SHAPE) - 1, JITTER_LAGS = 2 };

/* The height of the lags about a place, through the filter that matches a mirror's peak. */
static inline float matched_height(const struct mirror *mirror, const float *height)
{
    float sum = 0;
    for (int tap = -ECHO_SHAPE_REACH; tap <= ECHO_SHAPE_REACH; tap++)
        sum += mirror->shape[ECHO_SHAPE_REACH + tap] * height[tap * ECHO_LAGS_PER_FRAME];
    return sum;
}

/* The odds of one mirror's echo, which may be a little early or late: more so if no wall holds the mirror in place. */
static inline float mirror_odds(const struct mirror *mirror, const float *height, float expected)
{
    static const float chances[2][2 * JITTER_LAGS + 1] = {{0.1F, 0.24F, 0.32F, 0.24F, 0.1F},
                                                          {0.02F, 0.23F, 0.5F, 0.23F, 0.02F}};
    float sum = 0;
    for (int off = -JITTER_LAGS; off <= JITTER_LAGS; off++)
        sum +=
            chances[mirror->bounces > 0][JITTER_LAGS + off] * echo_odds(matched_height(mirror, height + off), expected);
    return sum;
}

float odds_at(const struct odds *odds, struct mirrors mirrors, const struct echo_spot *spot)
{
    struct lags left = odds->lags;
    float sum = 0;
    for (const struct mirror *mirror = mirrors.items; mirror < mirrors.items + mirrors.count; mirror++) {
        const struct echo echo = echo_at(mirror->place_m, spot->place_m);
        const int32_t lag = lag_of(echo.delay_m / (1 + spot->stretch));
        if (lag < ECHO_FIRST_LAG || lag >= ECHO_LAGS - ECHO_SHAPE_REACH * ECHO_LAGS_PER_FRAME - JITTER_LAGS)
            continue;
        float *height = left.height + lag;
        const float expected = mirror->strength_m * odds->clarity * echo.gain;
        const float heard = mirror_odds(mirror, height, expected / mirror->shape[ECHO_SHAPE_REACH]);
        sum += quick_log(heard);
        /* Takes away as much of the peak as is likely to be this echo. */
        const float variance = SPREAD * SPREAD * expected * expected;
        const float claimed =
            larger(1 - HIDDEN / heard, 0) * larger((expected + variance * *height) / (1 + variance), 0);
        for (int off = -PEAK_REACH; off <= PEAK_REACH; off++)
            height[off] -= claimed * PEAK_SHAPE[abs(off)];
    }
    return sum;
}

float odds_unexplained(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot)
{
    struct lags left = *lags;
    for (size_t m = 0; m < mirrors.count; m++) {
        const int lag = lag_of(echo_at(mirrors.items[m].place_m, spot->place_m).delay_m / (1 + spot->stretch));
        for (int i = MAX(lag - ECHO_LAGS_PER_FRAME, 0); i <= MIN(lag + ECHO_LAGS_PER_FRAME, ECHO_LAGS - 1); i++)
            left.height[i] = 0;
    }
    float sum = 0;
    for (const float *height = left.height + 1; height < left.height + ECHO_LAGS - 1; height++)
        if (*height > 2 && *height > height[-1] && *height >= height[1])
            sum += log1pf(0.003F * expf(smaller(*height * *height / 2, 10))); /* one peak in 300 is an echo */
    return sum;
}

double odds_azimuth_sigma_deg(const struct odds *odds, struct mirrors mirrors, const struct echo_spot *spot)
{
    /* The information about x, y, z and the stretch, from priors of a metre and 1%. */
    double information[4][4] = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1e4}};
    const float *place_m = spot->place_m, range_m = length_of(place_m);
    for (size_t m = 0; m < mirrors.count; m++) {
        const float *mirror_m = mirrors.items[m].place_m;
        const struct echo echo = echo_at(mirror_m, place_m);
        const double heard = odds->lags.height[lag_of(echo.delay_m / (1 + spot->stretch))];
        const double power = fmax(heard, 0) * fmin(heard, mirrors.items[m].strength_m * odds->clarity * echo.gain);
        /* A peak of height h in a flat band of 8 kHz is placed to 12 mm / h, and its mirror to about 5 mm. */
        const double weight = power / (0.012 * 0.012 + power * 0.005 * 0.005);
        double slope[4] = {[3] = -echo.delay_m};
        for (size_t i = 0; i < 3; i++)
            slope[i] = (place_m[i] - mirror_m[i]) / (echo.delay_m + range_m + 1e-6) - place_m[i] / range_m;
        for (size_t i = 0; i < 16; i++)
            information[i / 4][i % 4] += weight * slope[i / 4] * slope[i % 4];
    }
    const double square_m2 = place_m[0] * place_m[0] + place_m[1] * place_m[1];
    const double turn[2] = {-place_m[1] / square_m2, place_m[0] / square_m2};
    double solved[4] = {turn[0], turn[1]};
    struct error unused;
    if (!dense_solve((double *)information, 4, solved, 1, &unused))
        return INFINITY;
    return sqrt(turn[0] * solved[0] + turn[1] * solved[1]) / RAD_PER_DEG;
}

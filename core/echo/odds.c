#include "core/echo/odds.h"

#include "core/angle.h"

#include <stdlib.h>

/* Class c expects a height of c^2 / HEIGHT_SCALE. */
static const float HEIGHT_SCALE = 12;
static const float TALLEST = 7;
static const float HIDDEN = 0.1F; /* the chance that an echo is not there at all */
static const float SPREAD = 0.4F; /* of an echo's height, as a share of what was expected */

static inline float clip(float height)
{
    return smaller(larger(height, -2), TALLEST);
}

/* The odds of a height, for an echo against none. Without one, heights are Gaussian but for a long tail: a stranger has
 * echoes too, at other delays, so no single peak can count for more than about 4 nats. */
static inline float echo_odds(float height, float expected)
{
    height = clip(height);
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
    for (size_t m = 0; m < mirrors.count; m++) {
        const struct mirror mirror = mirrors.items[m];
        const float strength = mirror.strength_m * odds->lags.clarity * HEIGHT_SCALE;
        for (size_t i = 0; i < count; i++) {
            const struct echo echo = echo_from(mirror.place_m, x[i], y[i], z[i], range_m[i]);
            const int32_t class = (int32_t)smaller(sqrtf(strength * echo.gain) + 0.5F, ODDS_HEIGHTS - 1);
            at[i] = class * ECHO_LAGS + lag_of(echo.delay_m * slowness[i]);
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

enum { PEAK_REACH = 2 * ECHO_LAGS_PER_FRAME - 1, JITTER_LAGS = 2 };

/* The height of the lags about a place, through the filter that matches a mirror's peak. */
static inline float matched_height(const struct mirror *mirror, const float *height)
{
    float sum = 0;
    for (int tap = -ECHO_SHAPE_REACH; tap <= ECHO_SHAPE_REACH; tap++)
        sum += mirror->shape[ECHO_SHAPE_REACH + tap] * height[tap * ECHO_LAGS_PER_FRAME];
    return sum;
}

/* The odds of one mirror's echo, which may be a little early or late. The chances of that are binomial. */
static inline float mirror_odds(const struct mirror *mirror, const float *height, float expected)
{
    const int reach = mirror->bounces ? 1 : JITTER_LAGS; /* more if no wall holds the mirror in place */
    float sum = 0, chance = 1 / (float)(1 << 2 * reach);
    for (int off = -reach; off <= reach; off++) {
        sum += chance * echo_odds(matched_height(mirror, height + off), expected);
        chance *= (float)(reach - off) / (float)(reach + off + 1);
    }
    return sum;
}

/* The lag of a mirror's echo from a spot, and the height to expect there. */
struct prediction {
    int32_t lag;
    float height;
};

static struct prediction predict(const struct lags *lags, const struct mirror *mirror, const struct echo_spot *spot)
{
    const struct echo echo = echo_at(mirror->place_m, spot->place_m);
    const int32_t lag = lag_of(echo.delay_m / (1 + spot->stretch));
    const bool audible =
        lag >= ECHO_FIRST_LAG && lag < ECHO_LAGS - ECHO_SHAPE_REACH * ECHO_LAGS_PER_FRAME - JITTER_LAGS;
    return (struct prediction){lag, audible ? mirror->strength_m * lags->clarity * echo.gain : 0};
}

float odds_at(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot)
{
    float peak[PEAK_REACH + 1] = {1}, sum = 0; /* from its top outwards: the band's sinc, tapered */
    for (int off = 1; off <= PEAK_REACH; off++) {
        const float angle = (float)(M_PI * off / ECHO_LAGS_PER_FRAME);
        peak[off] = sinf(angle) / angle * cosf(angle / 8);
    }
    struct lags left = *lags;
    for (const struct mirror *mirror = mirrors.items; mirror < mirrors.items + mirrors.count; mirror++) {
        const struct prediction echo = predict(lags, mirror, spot);
        if (echo.height == 0)
            continue;
        float *height = left.height + echo.lag;
        const float heard = mirror_odds(mirror, height, echo.height / mirror->shape[ECHO_SHAPE_REACH]);
        sum += quick_log(heard);
        /* Takes away as much of the peak as is likely to be this echo. */
        const float variance = SPREAD * SPREAD * echo.height * echo.height;
        const float claimed =
            larger(1 - HIDDEN / heard, 0) * larger((echo.height + variance * *height) / (1 + variance), 0);
        for (int off = -PEAK_REACH; off <= PEAK_REACH; off++)
            height[off] -= claimed * peak[abs(off)];
    }
    return sum;
}

/* Bit 0 is set if an echo meets the walls along the first upright one an odd number of times, and bit 1 for those
 * across it. -1 if it meets no upright wall. */
static int parity_of(const struct echo_room *room, const struct mirror *mirror)
{
    const float *first_m = NULL;
    for (size_t w = room->wall_count; w-- > 0;)
        first_m = wall_is_upright(room->walls_m[w]) ? room->walls_m[w] : first_m;
    int parity = -1;
    for (size_t i = 0; first_m && i < mirror->bounces; i++) {
        const float *wall_m = room->walls_m[mirror->walls[i]];
        const bool along =
            fabsf(vector_dot(wall_m, first_m, 2)) > fabsf(wall_m[0] * first_m[1] - wall_m[1] * first_m[0]);
        if (wall_is_upright(wall_m))
            parity = MAX(parity, 0) ^ (along ? 1 : 2);
    }
    return parity;
}

/* By least squares, drawn towards one half as if by four plain echoes. */
struct echo_gains odds_gains(const struct lags *lags, const struct echo_room *room, const struct echo_spot *spot)
{
    enum { CLASSES = 4, PRIOR_ECHOES = 4 };
    float observed[CLASSES] = {0}, predicted[CLASSES] = {0}, faint_observed = 0, faint_predicted = 1;
    for (const struct mirror *mirror = room->mirrors; mirror < room->mirrors + room->mirror_count; mirror++) {
        const struct prediction echo = predict(lags, mirror, spot);
        const int parity = parity_of(room, mirror);
        if (echo.height < 1) {
            faint_observed += echo.height * clip(lags->height[echo.lag]);
            faint_predicted += echo.height * echo.height;
        }
        if (parity >= 0) {
            observed[parity] += echo.height * clip(lags->height[echo.lag]);
            predicted[parity] += echo.height * clip(echo.height);
        }
    }
    struct echo_gains gains = {INFINITY, faint_observed / sqrtf(faint_predicted)};
    for (size_t parity = 0; parity < CLASSES; parity++)
        gains.weakest =
            smaller((observed[parity] + 0.5F * PRIOR_ECHOES) / (predicted[parity] + PRIOR_ECHOES), gains.weakest);
    return gains;
}

float odds_of_moved_image(const struct odds *odds, const struct echo_room *room, size_t wall,
                          const struct echo_spot *spot)
{
    enum { MOST_MIRRORS = 40, MOST_STEPS = 75, BLUR = 2 };
    float step_m[3] = {0}, drifts_m[MOST_MIRRORS][3]; /* of each mirror, as seen from the microphone */
    vector_add(step_m, ECHO_FINE_STEP_M / length_of(room->walls_m[wall]), room->walls_m[wall], 3);
    struct mirror odd[MOST_MIRRORS], moved[MOST_MIRRORS];
    size_t count = 0;
    for (size_t m = 0; m < room->mirror_count && count < MOST_MIRRORS; m++) {
        odd[count] = room->mirrors[m];
        mirror_place(room, &odd[count], step_m, drifts_m[count]);
        for (size_t i = 0; i < 3; i++)
            drifts_m[count][i] -= odd[count].place_m[i] + step_m[i];
        count += length_of(drifts_m[count]) > ECHO_FINE_STEP_M;
    }
    struct echo_spot unmoved = *spot;
    unmoved.log_odds = 0;
    struct echo_spot image = unmoved;
    wall_reflect_at_microphone(room->walls_m[wall], image.place_m);
    odds_add_for_cubes(odds, (struct mirrors){odd, count}, BLUR, &unmoved, 1);
    float best = -INFINITY;
    for (int steps = -MOST_STEPS; steps <= MOST_STEPS; steps++) {
        for (size_t m = 0; m < count; m++) {
            moved[m] = odd[m];
            vector_add(moved[m].place_m, (float)steps, drifts_m[m], 3);
        }
        image.log_odds = 0;
        odds_add_for_cubes(odds, (struct mirrors){moved, count}, BLUR, &image, 1);
        best = larger(image.log_odds, best);
    }
    return best - logf(2 * MOST_STEPS + 1) - unmoved.log_odds;
}

float odds_unexplained(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot)
{
    struct lags left = *lags;
    for (size_t m = 0; m < mirrors.count; m++) {
        const int lag = predict(lags, &mirrors.items[m], spot).lag;
        for (int i = MAX(lag - ECHO_LAGS_PER_FRAME, 0); i <= MIN(lag + ECHO_LAGS_PER_FRAME, ECHO_LAGS - 1); i++)
            left.height[i] = 0;
    }
    float sum = 0;
    for (const float *height = left.height + 1; height < left.height + ECHO_LAGS - 1; height++)
        if (*height > 2 && *height > height[-1] && *height >= height[1])
            sum += log1pf(0.003F * expf(smaller(*height * *height / 2, 10))); /* one peak in 300 is an echo */
    return sum;
}

double odds_azimuth_sigma_deg(const struct lags *lags, struct mirrors mirrors, const struct echo_spot *spot)
{
    /* A flat band places a peak of height h to sqrt(3) / (pi h) frames, which is 12 mm / h. */
    const double peak_m = sqrt(3) / M_PI * ECHO_LAGS_PER_FRAME / ECHO_LAGS_PER_M;
    const float *place_m = spot->place_m, range_m = length_of(place_m);
    const double square_m2 = place_m[0] * place_m[0] + place_m[1] * place_m[1];

    /* The information about x, y, z and the stretch, from priors of a metre and 1%; then the azimuth's gradient. */
    double rows[4][5] = {
        {1, 0, 0, 0, -place_m[1] / square_m2}, {0, 1, 0, 0, place_m[0] / square_m2}, {0, 0, 1}, {0, 0, 0, 1e4}};
    for (const struct mirror *mirror = mirrors.items; mirror < mirrors.items + mirrors.count; mirror++) {
        const struct prediction echo = predict(lags, mirror, spot);
        const double heard = lags->height[echo.lag], power = fmax(heard, 0) * fmin(heard, echo.height);
        const double weight = power / (peak_m * peak_m + power * ECHO_MIRROR_SIGMA_M * ECHO_MIRROR_SIGMA_M);
        const double delay_m = echo_at(mirror->place_m, place_m).delay_m;
        double slope[4] = {[3] = -delay_m};
        for (size_t i = 0; i < 3; i++)
            slope[i] = (place_m[i] - mirror->place_m[i]) / (delay_m + range_m + 1e-6) - place_m[i] / range_m;
        for (size_t i = 0; i < 16; i++)
            rows[i / 4][i % 4] += weight * slope[i / 4] * slope[i % 4];
    }
    /* gradient' information^-1 gradient, by elimination: LAPACK would map its buffers on the audio thread. */
    double variance = 0;
    for (size_t k = 0; k < 4; k++) {
        variance += rows[k][4] * rows[k][4] / rows[k][k];
        for (size_t i = k + 1; i < 4; i++)
            for (size_t j = k + 1; j < 5; j++)
                rows[i][j] -= rows[i][k] / rows[k][k] * rows[k][j];
    }
    return sqrt(variance) / RAD_PER_DEG;
}

#include "locate/motion.h"

#include "core/angle.h"

#include <stdbool.h>

/* How often a source changes from one mode to another, per second. */
static const double CHANGES_PER_S[MOTION_MODES][MOTION_MODES] = {{0, 0.05, 0.05}, {0.15, 0, 0.15}, {1, 5, 0}};

/* The variance that each second adds to the speed: a walker's changes by 6 degrees a second within a second, and a
 * robot's that starts to turn by 60 within a tenth. A source that stands still sways a little in azimuth instead. */
static const double ACCELERATION[MOTION_MODES] = {0, 40, 36000}, SWAY_VARIANCE_PER_S = 0.01;

/* Of a source that is heard for the first time. */
static const double MOVING_AT_FIRST = 0.25, FIRST_SPEED_DEG_S = 60;

/* A source that stopped during a long silence did so at an unknown place, which the other modes already cover. */
static const double LONGEST_STOPPING_S = 0.1;

static const double STRAY_SHARE = 0.1, STRAY_WIDTH = 3;
static const double COVERAGE = 0.954;

/* The Gaussian with the mean and the covariance of the modes so weighted. Its probability is the weights' sum. */
static struct motion_state blend(const struct motion_state *modes, const double *weights)
{
    struct motion_state sum = {.probability = 1e-300};
    for (int m = 0; m < MOTION_MODES; m++)
        sum.probability += weights[m];
    for (int m = 0; m < MOTION_MODES; m++) {
        sum.azimuth_deg += weights[m] / sum.probability * modes[m].azimuth_deg;
        sum.speed_deg_s += weights[m] / sum.probability * modes[m].speed_deg_s;
    }
    for (int m = 0; m < MOTION_MODES; m++) {
        const double share = weights[m] / sum.probability, off_deg = modes[m].azimuth_deg - sum.azimuth_deg,
                     off_deg_s = modes[m].speed_deg_s - sum.speed_deg_s;
        sum.azimuth_variance += share * (modes[m].azimuth_variance + off_deg * off_deg);
        sum.covariance += share * (modes[m].covariance + off_deg * off_deg_s);
        sum.speed_variance += share * (modes[m].speed_variance + off_deg_s * off_deg_s);
    }
    return sum;
}

static double transition(int from, int to, double dt_s)
{
    double rate = 0;
    for (int m = 0; m < MOTION_MODES; m++)
        rate += CHANGES_PER_S[from][m];
    const double stays = exp(-rate * dt_s);
    if (from == to)
        return stays;
    const double stopping = to == MOTION_STILL && dt_s > LONGEST_STOPPING_S ? LONGEST_STOPPING_S / dt_s : 1;
    return (1 - stays) * CHANGES_PER_S[from][to] / rate * stopping;
}

static void propagate(struct motion_state *state, int mode, double dt_s)
{
    if (mode == MOTION_STILL) {
        state->speed_deg_s = state->covariance = state->speed_variance = 0;
        state->azimuth_variance += SWAY_VARIANCE_PER_S * dt_s;
    }
    const double added = ACCELERATION[mode] * dt_s;
    state->azimuth_deg += state->speed_deg_s * dt_s;
    state->azimuth_variance += dt_s * (2 * state->covariance + dt_s * (state->speed_variance + added / 3));
    state->covariance += dt_s * (state->speed_variance + added / 2);
    state->speed_variance += added;
}

static void normalise(struct motion *motion)
{
    double total = 0;
    for (int m = 0; m < MOTION_MODES; m++)
        total += motion->modes[m].probability += 1e-30;
    for (int m = 0; m < MOTION_MODES; m++)
        motion->modes[m].probability /= total;
}

static struct motion advance(const struct motion *motion, double time_s)
{
    struct motion later = {fmax(time_s, motion->time_s), .first_s = motion->first_s};
    const double dt_s = later.time_s - motion->time_s;
    for (int to = 0; to < MOTION_MODES; to++) {
        double weights[MOTION_MODES];
        for (int from = 0; from < MOTION_MODES; from++)
            weights[from] = motion->modes[from].probability * transition(from, to, dt_s);
        later.modes[to] = blend(motion->modes, weights);
        propagate(&later.modes[to], to, dt_s);
    }
    normalise(&later);
    return later;
}

struct motion motion_start(struct fix fix)
{
    const struct motion_state still = {1 - MOVING_AT_FIRST, fix.azimuth_deg, .azimuth_variance = pow(fix.sigma_deg, 2)};
    struct motion motion = {fix.time_s, fix.time_s, {still, still, still}, MOVING_AT_FIRST};
    motion.modes[MOTION_STEADY].probability = MOVING_AT_FIRST;
    motion.modes[MOTION_STEADY].speed_variance = pow(FIRST_SPEED_DEG_S, 2);
    motion.modes[MOTION_SWERVING].probability = 0;
    normalise(&motion);
    return motion;
}

static double fix_variance(const struct motion *motion, const struct motion_state *state, struct fix fix)
{
    const bool still = state == &motion->modes[MOTION_STILL];
    return pow(fix.sigma_deg, 2) + (still ? 0 : pow(fix.moving_deg, 2) + pow(fix.timing_s * state->speed_deg_s, 2));
}

/* A Gaussian, with a wider one for the fixes that an echo has led astray. */
static double density_of(double off, double variance)
{
    const double square = off * off / (2 * variance);
    return ((1 - STRAY_SHARE) * exp(-square) + STRAY_SHARE / STRAY_WIDTH * exp(-square / pow(STRAY_WIDTH, 2))) /
           sqrt(2 * M_PI * variance);
}

double motion_likelihood(const struct motion *motion, struct fix fix)
{
    const struct motion then = advance(motion, fix.time_s);
    double density = 0;
    for (const struct motion_state *state = then.modes; state < then.modes + MOTION_MODES; state++)
        density += state->probability * density_of(angle_turn(state->azimuth_deg, fix.azimuth_deg),
                                                   state->azimuth_variance + fix_variance(&then, state, fix));
    return density;
}

void motion_update(struct motion *motion, struct fix fix)
{
    /* Only the part of its span that the last fix did not have is news. */
    const double repeats = fix.span_s / fmin(fmax(fix.time_s - motion->time_s, fix.span_s / 20), fix.span_s);
    const double near_deg = motion->modes[MOTION_STILL].azimuth_deg;
    const double was_moving = 1 - motion->modes[MOTION_STILL].probability;
    *motion = advance(motion, fix.time_s);
    motion->was_moving = was_moving;
    const double heard_deg = near_deg + angle_turn(near_deg, fix.azimuth_deg);
    for (struct motion_state *state = motion->modes; state < motion->modes + MOTION_MODES; state++) {
        const double off_deg = angle_turn(state->azimuth_deg, heard_deg),
                     variance = state->azimuth_variance + repeats * fix_variance(motion, state, fix);
        const double azimuth_gain = state->azimuth_variance / variance, speed_gain = state->covariance / variance;
        state->probability *= density_of(off_deg, variance);
        state->azimuth_deg = heard_deg - (1 - azimuth_gain) * off_deg;
        state->speed_deg_s += speed_gain * off_deg;
        state->speed_variance -= speed_gain * state->covariance;
        state->covariance *= 1 - azimuth_gain;
        state->azimuth_variance *= 1 - azimuth_gain;
    }
    normalise(motion);
    /* Spans that overlap the first may all have heard one syllable, which is no proof that the source stands still. */
    const double first_s = motion->first_s;
    if (fix.time_s - first_s < fix.span_s / 2 && motion->modes[MOTION_STILL].probability > 1 - MOVING_AT_FIRST) {
        *motion = motion_start(fix);
        motion->first_s = first_s;
    }
}

void motion_settle(struct motion *motion, double azimuth_deg, double sigma_deg)
{
    struct motion_state *still = &motion->modes[MOTION_STILL];
    if (still->probability < 0.5 || pow(sigma_deg, 2) > still->azimuth_variance)
        return;
    still->azimuth_deg += angle_turn(still->azimuth_deg, azimuth_deg);
    still->azimuth_variance = pow(sigma_deg, 2);
}

static double share_within(const struct motion *motion, double centre_deg, double reach_deg)
{
    double share = 0;
    for (const struct motion_state *state = motion->modes; state < motion->modes + MOTION_MODES; state++) {
        const double off_deg = centre_deg - state->azimuth_deg, scale_deg = sqrt(2 * state->azimuth_variance);
        share +=
            state->probability * (erf((off_deg + reach_deg) / scale_deg) - erf((off_deg - reach_deg) / scale_deg)) / 2;
    }
    return share;
}

static double mean_deg(const struct motion *motion)
{
    double sum_deg = 0;
    for (const struct motion_state *state = motion->modes; state < motion->modes + MOTION_MODES; state++)
        sum_deg += state->probability * state->azimuth_deg;
    return sum_deg;
}

struct fix motion_predict(const struct motion *motion, double time_s)
{
    const struct motion now = advance(motion, time_s);
    /* One step aside may be another source's taking over, so a speed counts only once a second fix bears it out. */
    const double trust = fmin(motion->was_moving / MOVING_AT_FIRST, 1);
    const double centre_deg = mean_deg(motion) + trust * (mean_deg(&now) - mean_deg(motion));
    double low_deg = 1e-3, high_deg = 180;
    while (high_deg > 1.02 * low_deg) {
        const double middle_deg = sqrt(low_deg * high_deg);
        *(share_within(&now, centre_deg, middle_deg) >= COVERAGE ? &high_deg : &low_deg) = middle_deg;
    }
    return (struct fix){time_s, 0, centre_deg, .sigma_deg = high_deg / 2};
}

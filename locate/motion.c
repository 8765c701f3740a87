#include "locate/motion.h"

#include "core/angle.h"

/* How often a source changes from one mode to another, per second. */
static const double CHANGES_PER_S[MOTION_MODES][MOTION_MODES] = {{0, 0.02, 0.005}, {0.06, 0, 0.01}, {1, 5, 0}};
/* The variance that each second adds to the speed: a walker's changes by 4 degrees a second within a second, and a
 * robot's that starts to turn by 60 within a tenth. A source that stands still sways a little in azimuth instead. */
static const double ACCELERATION[MOTION_MODES] = {0, 15, 36000};
static const double SWAY_VARIANCE_PER_S = 0.01;
/* Of a source that is heard for the first time, or after a rest. */
static const double MOVING_AT_FIRST = 0.25, FIRST_SPEED_DEG_S = 60;
static const double SEAT_DEG = 4.0;       /* how far someone leans or shifts between turns */
static const double LONGEST_WALK_S = 3.0; /* for which someone who falls silent is taken to walk on */
static const double LONGEST_STAND_S = 1.5, LOST_DEG = 20;
static const double COASTING_SHARE = 0.7; /* of a pause, in which a walker is taken to have gone on */
static const double DOUBT_PER_S = 4;      /* a speed is carried on only as far as it stands out from its own noise */
static const double STRAY_SHARE = 0.1, STRAY_WIDTH = 3; /* of the measurements that an echo has led astray */
static const double LONGEST_SWERVE_S =
    0.3; /* unheard. Whatever is heard far away after a longer gap is another source */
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

static struct motion_state blend_all(const struct motion *motion)
{
    const struct motion_state *modes = motion->modes;
    return blend(modes, (const double[]){modes[0].probability, modes[1].probability, modes[2].probability});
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
    struct motion later = *motion;
    later.time_s = fmax(time_s, motion->time_s);
    const double dt_s = later.time_s - motion->time_s;
    if (motion->is_fixed || dt_s == 0)
        return later;
    double weights[MOTION_MODES][MOTION_MODES];
    for (int from = 0; from < MOTION_MODES; from++) {
        const double *changes = CHANGES_PER_S[from], rate = changes[0] + changes[1] + changes[2],
                     stays = exp(-rate * dt_s);
        for (int to = 0; to < MOTION_MODES; to++)
            weights[to][from] =
                motion->modes[from].probability * (from == to ? stays : (1 - stays) * changes[to] / rate);
        weights[MOTION_SWERVING][from] *= dt_s < LONGEST_SWERVE_S;
    }
    for (int to = 0; to < MOTION_MODES; to++) {
        later.modes[to] = blend(motion->modes, weights[to]);
        propagate(&later.modes[to], to, dt_s);
    }
    normalise(&later);
    return later;
}

static struct motion start_at(double time_s, double azimuth_deg, double variance, bool may_move)
{
    const double moving = may_move ? MOVING_AT_FIRST : 0;
    const struct motion_state still = {1 - moving, azimuth_deg, .azimuth_variance = variance};
    struct motion motion = {time_s, {still, still, still}, !may_move, may_move};
    motion.modes[MOTION_STEADY].probability = moving;
    motion.modes[MOTION_STEADY].speed_variance = may_move ? FIRST_SPEED_DEG_S * FIRST_SPEED_DEG_S : 0;
    motion.modes[MOTION_SWERVING].probability = 0;
    normalise(&motion);
    return motion;
}

struct motion motion_start(struct measurement heard, bool may_move)
{
    struct motion motion = start_at(heard.time_s, heard.azimuth_deg, heard.sigma_deg * heard.sigma_deg, may_move);
    struct motion_state *moving = &motion.modes[MOTION_STEADY];
    moving->azimuth_variance += heard.timing_s * heard.timing_s * moving->speed_variance;
    return motion;
}

void motion_rest(struct motion *motion, double now_s)
{
    const double pause_s = now_s - motion->time_s;
    const struct motion_state *walking = &motion->modes[MOTION_STEADY];
    const bool is_lost = walking->speed_variance * pause_s * pause_s > LOST_DEG * LOST_DEG;
    if (motion->is_fixed || !(is_lost || pause_s > (walking->probability > 0.9 ? LONGEST_WALK_S : LONGEST_STAND_S)))
        return;
    const struct motion_state last = blend_all(motion);
    const double walked_deg =
        motion_predict_mean(motion, motion->time_s + COASTING_SHARE * pause_s).azimuth_deg - last.azimuth_deg;
    *motion = start_at(motion->time_s, last.azimuth_deg + walked_deg,
                       last.azimuth_variance + SEAT_DEG * SEAT_DEG + walked_deg * walked_deg / 3, true);
    motion->is_fixed = true;
}

/* A measurement may be older than the last one. */
static double residual_deg(const struct motion *motion, const struct motion_state *state, struct measurement heard)
{
    return angle_turn(state->azimuth_deg - state->speed_deg_s * (motion->time_s - heard.time_s), heard.azimuth_deg);
}

static double variance_of(const struct motion *motion, const struct motion_state *state, struct measurement heard)
{
    const double late_s = motion->time_s - heard.time_s, blur_deg = heard.timing_s * state->speed_deg_s;
    const double moving = heard.moving_deg * heard.moving_deg + blur_deg * blur_deg +
                          (late_s * late_s + heard.timing_s * heard.timing_s) * state->speed_variance;
    return heard.sigma_deg * heard.sigma_deg + (state == &motion->modes[MOTION_STILL] || motion->is_fixed ? 0 : moving);
}

/* Of a measurement with its own variance, so far off a state. The share of the density that the narrow one of its two
 * Gaussians has goes to usual. */
static double density_of(double off, const struct motion_state *state, double own, double *usual)
{
    const double narrow_variance = state->azimuth_variance + own,
                 wide_variance = state->azimuth_variance + STRAY_WIDTH * STRAY_WIDTH * own;
    const double narrow = (1 - STRAY_SHARE) * exp(-off * off / (2 * narrow_variance)) / sqrt(narrow_variance);
    const double both = narrow + STRAY_SHARE * exp(-off * off / (2 * wide_variance)) / sqrt(wide_variance);
    *usual = narrow / (both + 1e-300);
    return both / sqrt(2 * M_PI);
}

double motion_likelihood(const struct motion *motion, struct measurement heard)
{
    const struct motion then = advance(motion, heard.time_s);
    double density = 0, usual;
    for (const struct motion_state *state = then.modes; state < then.modes + MOTION_MODES; state++)
        density += state->probability *
                   density_of(residual_deg(&then, state, heard), state, variance_of(&then, state, heard), &usual);
    return density;
}

void motion_update(struct motion *motion, struct measurement heard, double share)
{
    *motion = advance(motion, heard.time_s);
    const double near_deg = motion->modes[MOTION_STILL].azimuth_deg;
    for (struct motion_state *state = motion->modes; state < motion->modes + MOTION_MODES; state++) {
        const double off_deg = residual_deg(motion, state, heard), own = variance_of(motion, state, heard) / share;
        double usual;
        /* A mode gains by having foretold a measurement closely only as far as that is news. A misfit counts in full.
         */
        state->probability *=
            density_of(off_deg, state, own, &usual) * pow(state->azimuth_variance + own, (1 - share) / 2);
        const double variance = state->azimuth_variance + own / (usual + (1 - usual) / (STRAY_WIDTH * STRAY_WIDTH));
        const double azimuth_gain = state->azimuth_variance / variance, speed_gain = state->covariance / variance;
        state->azimuth_deg = near_deg + angle_turn(near_deg, state->azimuth_deg + azimuth_gain * off_deg);
        state->speed_deg_s += speed_gain * off_deg;
        state->speed_variance -= speed_gain * state->covariance;
        state->covariance *= 1 - azimuth_gain;
        state->azimuth_variance *= 1 - azimuth_gain;
    }
    motion->is_fixed = !motion->may_move;
    normalise(motion);
}

struct position motion_predict_mean(const struct motion *motion, double time_s)
{
    const struct motion_state last = blend_all(motion);
    const double dt_s = motion->is_fixed ? 0 : fmax(time_s - motion->time_s, 0);
    const double square = last.speed_deg_s * last.speed_deg_s,
                 sure = square / (square + DOUBT_PER_S * last.speed_variance * dt_s + 1e-9);
    return (struct position){last.azimuth_deg + sure * last.speed_deg_s * dt_s, last.speed_deg_s, NAN};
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

struct position motion_predict(const struct motion *motion, double time_s)
{
    const struct motion now = advance(motion, time_s);
    struct position position = motion_predict_mean(motion, time_s);
    double low_deg = 1e-3, high_deg = 180;
    while (high_deg > 1.02 * low_deg) {
        const double middle_deg = sqrt(low_deg * high_deg);
        *(share_within(&now, position.azimuth_deg, middle_deg) >= COVERAGE ? &high_deg : &low_deg) = middle_deg;
    }
    position.sigma_deg = high_deg / 2;
    return position;
}

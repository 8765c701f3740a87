#include "core/array/climb.h"

#include "core/angle.h"
#include "core/array/odds.h"

enum { AZIMUTH, SPREAD, AXES };
enum { BAND_BINS = 4, BANDS = ARRAY_BINS / BAND_BINS }; /* an echo errs alike in the bins of a band */
#define MOST_STEPS 8

/* Steps are counted in these units, and are at most a few. */
static const double unit[AXES] = {1, 0.0175};
#define LONGEST_STEP 8.0
#define SETTLED_STEP 0.25
#define VOTES_ALIKE 2.0 /* since their windows overlap */
#define MOST_SPREAD 1.25

/* A response, and its change over one unit along each axis, less the part that is merely along itself. */
struct tangents {
    struct channel_spectra response, along[AXES];
    float metric[AXES][AXES][ARRAY_BINS]; /* the real inner products of those changes */
};

struct slope {
    double gain;
    double gradient[AXES], band_gradient[BANDS][AXES];
    double steepest[AXES][AXES]; /* the curvature if no vote changed its allegiance */
    double softening;            /* the share of that curvature which remains when they do */
    double pull;
};

VECTORISED static void find_tangents(const struct array_model *model, struct direction direction,
                                     struct tangents *tangents)
{
    const float nudge = 0.05F;
    const struct channel_spectra *a = &tangents->response;
    float re[ARRAY_BINS], im[ARRAY_BINS];
    response_white(model, direction, &tangents->response);
    for (size_t axis = 0; axis < AXES; axis++) {
        struct channel_spectra *d = &tangents->along[axis];
        struct direction nudged = direction;
        *(axis == AZIMUTH ? &nudged.azimuth_deg : &nudged.spread) += nudge * unit[axis];
        response_white(model, nudged, d);
        spectra_inner(a, d, model->channels, re, im);
        for (size_t m = 0; m < model->channels; m++)
#pragma omp simd
            for (size_t k = 0; k < ARRAY_BINS; k++) {
                d->re[m][k] = (d->re[m][k] - a->re[m][k] * re[k] + a->im[m][k] * im[k]) / nudge;
                d->im[m][k] = (d->im[m][k] - a->re[m][k] * im[k] - a->im[m][k] * re[k]) / nudge;
            }
        for (size_t other = 0; other <= axis; other++)
            spectra_inner(&tangents->along[other], d, model->channels, tangents->metric[axis][other], im);
    }
}

/* What the votes of one bin add up to, lane by lane. */
struct bin_sums {
    float gain[BALLOT_PACK], gradient[AXES][BALLOT_PACK], pull[BALLOT_PACK], give[BALLOT_PACK];
};

/* With f(L) = ln(1 + odds(L) / rest) and L = |a' x|^2, the gradient is f' dL, and the curvature is
 * f' (2 L |da|^2 - 2 |da' x|^2) - f'' dL^2. Its first term is the pull, and the others give way to it. */
static inline void add_pack(const struct ballot *ballot, const float *rest, const struct tangents *tangents, size_t bin,
                            size_t seat, struct bin_sums *sums)
{
    const struct odds_shape shape = odds_shape_of(ballot->model->channels);
    float re[BALLOT_PACK], im[BALLOT_PACK], d_re[AXES][BALLOT_PACK], d_im[AXES][BALLOT_PACK];
    ballot_project(ballot, bin, seat, &tangents->response, re, im);
    for (size_t axis = 0; axis < AXES; axis++)
        ballot_project(ballot, bin, seat, &tangents->along[axis], d_re[axis], d_im[axis]);
#pragma omp simd
    for (size_t i = 0; i < BALLOT_PACK; i++) {
        const float likeness = re[i] * re[i] + im[i] * im[i], ratio = odds_of(shape, likeness) / rest[seat + i];
        const float allegiance = ratio / (1 + ratio), rate = ODDS_CLARITY / (1 - ODDS_CLARITY * likeness);
        const float first = ballot->weight[seat + i] * allegiance * shape.channels * rate;
        const float second = first * rate * (1 + shape.channels * (1 - allegiance));
        const float turn = 2 * (re[i] * d_re[AZIMUTH][i] + im[i] * d_im[AZIMUTH][i]);
        sums->gain[i] += ballot->weight[seat + i] * quick_log(1 + ratio);
        sums->gradient[AZIMUTH][i] += first * turn;
        sums->gradient[SPREAD][i] += first * 2 * (re[i] * d_re[SPREAD][i] + im[i] * d_im[SPREAD][i]);
        sums->pull[i] += 2 * first * likeness;
        sums->give[i] += 2 * first * (d_re[AZIMUTH][i] * d_re[AZIMUTH][i] + d_im[AZIMUTH][i] * d_im[AZIMUTH][i]) +
                         second * turn * turn;
    }
}

VECTORISED static void find_slope(const struct ballot *ballot, const float *rest, struct direction direction,
                                  struct slope *slope)
{
    struct tangents tangents;
    double give = 0;
    find_tangents(ballot->model, direction, &tangents);
    *slope = (struct slope){0};
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        if (ballot->first_seat[k] == ballot->first_seat[k + 1])
            continue;
        struct bin_sums sums = {0};
        for (size_t seat = ballot->first_seat[k]; seat < ballot->first_seat[k + 1]; seat += BALLOT_PACK)
            add_pack(ballot, rest, &tangents, k, seat, &sums);
        const double pull = vector_sum(sums.pull, BALLOT_PACK);
        slope->gain += vector_sum(sums.gain, BALLOT_PACK);
        slope->pull += pull;
        give += vector_sum(sums.give, BALLOT_PACK);
        for (size_t axis = 0; axis < AXES; axis++) {
            const double gradient = vector_sum(sums.gradient[axis], BALLOT_PACK);
            slope->gradient[axis] += gradient;
            slope->band_gradient[k / BAND_BINS][axis] += gradient;
            for (size_t other = 0; other <= axis; other++)
                slope->steepest[axis][other] += pull * tangents.metric[axis][other][k];
        }
    }
    slope->softening = 1 - give / (slope->steepest[AZIMUTH][AZIMUTH] + 1e-30);
}

/* Newton's step for a gradient. The spread stays as it is unless it is free. */
static void solve(const struct slope *slope, const double *gradient, bool spread_is_free, double least_softening,
                  double *step)
{
    const double softening = fmax(slope->softening, least_softening);
    const double aa = slope->steepest[AZIMUTH][AZIMUTH] + 1e-9, ss = 1.001 * slope->steepest[SPREAD][SPREAD] + 1e-9;
    const double as = spread_is_free ? slope->steepest[SPREAD][AZIMUTH] : 0,
                 scale = 1 / ((aa * ss - as * as) * softening);
    step[AZIMUTH] = scale * (ss * gradient[AZIMUTH] - as * gradient[SPREAD]);
    step[SPREAD] = spread_is_free ? scale * (aa * gradient[SPREAD] - as * gradient[AZIMUTH]) : 0;
}

/* The sandwich estimate: each band alone would move the summit by its own step. */
static double sigma_deg(const struct slope *slope, bool spread_is_free)
{
    double squares = 0, step[AXES];
    for (size_t band = 0; band < BANDS; band++) {
        solve(slope, slope->band_gradient[band], spread_is_free, 0.1, step);
        squares += step[AZIMUTH] * step[AZIMUTH];
    }
    /* Few votes can agree by chance, so the deviation is no less than what independent ones would give. */
    return sqrt(squares + VOTES_ALIKE / (slope->steepest[AZIMUTH][AZIMUTH] * fmax(slope->softening, 0.1) + 1e-9));
}

struct summit climb(const struct ballot *ballot, const float *rest, struct direction start)
{
    const bool spread_is_free = !ballot->model->header->line;
    struct direction here = start;
    struct slope slope, there;
    double reach = 1;
    find_slope(ballot, rest, here, &slope);
    for (size_t steps = 0; steps < MOST_STEPS; steps++) {
        double step[AXES];
        solve(&slope, slope.gradient, spread_is_free, 0.25, step);
        const double length = hypot(step[AZIMUTH], step[SPREAD]), scale = reach / fmax(length / LONGEST_STEP, 1);
        const struct direction next = {here.azimuth_deg + scale * step[AZIMUTH],
                                       fmin(fmax(here.spread + scale * step[SPREAD] * unit[SPREAD], 0), MOST_SPREAD)};
        if (hypot(next.azimuth_deg - here.azimuth_deg, (next.spread - here.spread) / unit[SPREAD]) < SETTLED_STEP) {
            here = next;
            break;
        }
        find_slope(ballot, rest, next, &there);
        if (there.gain < slope.gain) {
            reach /= 3;
            continue;
        }
        here = next;
        slope = there;
    }
    const double curvature = slope.steepest[AZIMUTH][AZIMUTH] + 1e-9;
    return (struct summit){
        .direction = {angle_from(0, here.azimuth_deg), here.spread},
        .sigma_deg = sigma_deg(&slope, spread_is_free),
        .spread_deg = spread_is_free ? 0 : fabs(slope.steepest[SPREAD][AZIMUTH]) / curvature / unit[SPREAD],
        .width_deg = sqrt((slope.pull + 1e-3) / curvature),
    };
}

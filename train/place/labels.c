#include "train/place/labels.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/place/constants.h"

#include <string.h>

enum {
    REACH = 2,          /* pivots on either side, in the labels' order and in the chains', that each is compared with */
    RATE_REACH = 5,     /* gaps on either side, whose median gives the degrees per metre */
    END_RATE_REACH = 3, /* the same at an arc's end, where the gaps all lie on one side */
    FEWEST_RATES = 3,   /* for one of them to stand out */
    WIDEST_SLIP = 12,   /* pivots */
    MOST_SEEDS = 48,    /* outliers from which hypotheses are drawn in a round */
    MOST_UNFOLDINGS = 6,
    PLAIN_SLIP_STEPS = 6, /* from which a slip and a wrong label explain different constraints */
    SHORTEST_ROW = 3,
    SHORTEST_DRY_ROW = 9,
    FREEDOM = 14, /* of Student's distribution */
    OUTLIER_SIGMAS = 4,
    AGREEING_SIGMAS = 3,
};

/* The priors against the hypotheses, in nats. A slip's also counts the gaps at which it could have been. */
static const double LABEL_NATS = 7, SLIP_NATS = 5, SYMMETRY_NATS = 14;

/* The most that one constraint can cost. Where two pivots sound nearer than their labels say, it is a share of their
 * evidence: one may be the other's mirror image, as neighbours near a room's centre line nearly always are. */
static const double MOST_NATS = 12, STRANGER_SHARE = 0.2, NEIGHBOUR_SHARE = 0.07;

/* Lengths are compared as logarithms, with this much added to both for an arm's errors. */
static const double SLACK_M = 0.01;
static const double SET_DOWN_M =
    0.04; /* by which a loudspeaker may miss its place, and so sound unlike its neighbours */

/* Clouds are compared less their mean, which takes with it what a short arc has in common. So two that do not sound
 * alike need be no further apart than this share of their arc. */
static const double UNLIKE_ARC_SHARE = 0.2;

static const double ALIKE_STEP_M = 0.075; /* up to which neighbours sound alike in any room */

/* Measured rooms change faster in some directions than in others, by at least the first of these shares. */
static const double SPAN_ERROR = 0.05, MOST_RATE_ERROR = 0.45, UNKNOWN_RATE_ERROR = 0.25;

/* Without echoes lengths are short, and a head changes sound faster in some directions: in its shadow, no neighbours
 * are alike. */
static const double DRY_SLACK_M = 0.002, DRY_RATE_ERROR = 0.2, DRY_MOST_NATS = 1;

static const double DRIFT = 0.1, LABEL_ERROR_DEG = 1; /* of an array's azimuths: for each degree, and in any case */
static const double MIRROR_BLUR = 1.5, MIRROR_SLACK_DEG = 2; /* no microphone is quite on a centre line */

static const double SHORTEST_ARM_M = 0.45, LONGEST_ARM_M = 8, IMPOSSIBLE_ARM_M = 15;
static const double PLAINLY_SHORT_DEG = 120; /* two pivots typed this close mean the short way round */

/* Rooms are uneven by less than this share of a step. A slip lies within two sigma at so much sigma for each of its
 * degrees, and a wider sigma than the last would leave no answer. */
static const double LEAST_SLIP_STEPS = 0.7, SLIP_SIGMAS = 0.6, MOST_SLIP_SIGMA_DEG = 2;

enum constraint_kind {
    DISTANCE,       /* the two sound alike, or a chain joins them */
    LEAST_DISTANCE, /* they do not sound alike, and so are at least this far apart */
    TURN,           /* an array hears the second so far counter-clockwise of the first */
};

struct constraint {
    enum constraint_kind kind;
    size_t from, to;  /* pivots */
    double apart_deg; /* by their labels */
    double length_m;  /* a distance as it was measured */
    double heard_deg;
    double variance;    /* of a turn; or of the logarithm of a distance */
    double sigma;       /* the same, with what the other residuals show */
    double nearer_nats; /* the most that it costs if they sound nearer than they are */
    double nats;        /* its cost at the labels */
    bool explained;     /* by a symmetry or a slight slip, so that it costs nothing */
    struct span *span;  /* or NULL */
};

enum fault { WRONG_LABEL, SLIP, SYMMETRY };

struct hypothesis {
    enum fault fault;
    size_t pivot;     /* that is wrong, or that the slip comes after */
    double shift_deg; /* NaN if too far to tell. Of a symmetry, the sum of a place's azimuth and its image's */
    double nats;      /* by which it lowers the cost */
};

struct label_problem {
    struct circle_of_clouds *circle;
    struct label_fit *result;
    struct sites pivots;
    size_t *chain_counts; /* for each cloud, that of its chain */
    size_t *pivot_of;     /* for each cloud */
    bool long_way;        /* a chain from the first pivot to the last goes round the outside of the others */
    struct constraint *constraints;
    size_t count;
    double *deg_per_m;     /* about each pivot */
    size_t rates;          /* from which that was measured */
    double silence_nats;   /* the most that it costs if neighbours do not sound alike */
    double mirror_sum_deg; /* of the azimuths of a place and its image, if the room is symmetric; or else NaN */
    bool *slipped_after;   /* for each cloud */
    double *scratch;
};

static const struct corpus_cloud *cloud_of(const struct label_problem *fit, size_t pivot)
{
    return &fit->circle->clouds[fit->pivots.sites[pivot % fit->pivots.count].cloud];
}

static double pivots_arc_deg(const struct label_problem *fit)
{
    return fit->pivots.sites[fit->pivots.count - 1].azimuth_deg - fit->pivots.sites[0].azimuth_deg;
}

/* How many places counter-clockwise one pivot is from another. */
static size_t places_on(const struct label_problem *fit, size_t from, size_t to)
{
    return to < from ? to + fit->pivots.count - from : to - from;
}

static size_t places_apart(const struct label_problem *fit, size_t one, size_t other)
{
    return MIN(places_on(fit, one, other), places_on(fit, other, one));
}

static bool joins_neighbours(const struct label_problem *fit, const struct constraint *constraint)
{
    return places_apart(fit, constraint->from, constraint->to) == 1;
}

static bool sounds_nearer(const struct constraint *constraint)
{
    return constraint->kind == DISTANCE && constraint->heard_deg < fabs(constraint->apart_deg);
}

/* 1 if a constraint runs counter-clockwise across the gap after a pivot, -1 if clockwise, and 0 if it does not. */
static int crossing(const struct label_problem *fit, const struct constraint *constraint, size_t pivot)
{
    const bool forward = constraint->apart_deg >= 0;
    const size_t first = forward ? constraint->from : constraint->to, last = constraint->from + constraint->to - first;
    const size_t places = places_on(fit, first, last);
    return places > WIDEST_SLIP || places_on(fit, first, pivot) >= places ? 0 : forward ? 1 : -1;
}

static struct constraint *add_constraint(struct label_problem *fit, enum constraint_kind kind, size_t from, size_t to)
{
    struct constraint *added = &fit->constraints[fit->count++];
    *added = (struct constraint){
        kind, from, to,
        .apart_deg = angle_turn(fit->pivots.sites[from].azimuth_deg, fit->pivots.sites[to].azimuth_deg)};
    return added;
}

static double slack_m(const struct label_problem *fit)
{
    return fit->circle->separations.to_scale ? SLACK_M : DRY_SLACK_M;
}

static double stranger_nats(double evidence)
{
    return fmin(STRANGER_SHARE * evidence, MOST_NATS);
}

static void add_distance(struct label_problem *fit, size_t from, size_t to)
{
    const struct separations *separations = &fit->circle->separations;
    const struct separation pair =
        separation_between(separations, fit->pivots.sites[from].cloud, fit->pivots.sites[to].cloud);
    const bool alike = pair.evidence >= SEPARATION_LEAST_EVIDENCE, neighbours = places_apart(fit, from, to) <= REACH;
    if (!alike && (!neighbours || cloud_of(fit, from)->masked || cloud_of(fit, to)->masked))
        return;
    struct constraint *added = add_constraint(fit, alike ? DISTANCE : LEAST_DISTANCE, from, to);
    added->length_m = alike ? pair.length_m : fmax(pair.length_m - 2 * sqrtf(pair.variance_m2) - SET_DOWN_M, 0);
    added->variance = pow(GAP_ERROR, 2) + (alike ? pair.variance_m2 / pow(pair.length_m + slack_m(fit), 2) : 0);
    added->nearer_nats = neighbours ? fmin(NEIGHBOUR_SHARE * pair.evidence, MOST_NATS) : stranger_nats(pair.evidence);
}

static void add_turn(struct label_problem *fit, size_t from, size_t to)
{
    const struct cloud_place *one = &fit->circle->heard[fit->pivots.sites[from].cloud],
                             *other = &fit->circle->heard[fit->pivots.sites[to].cloud];
    if (!isfinite(one->azimuth_deg + one->sigma_deg + other->azimuth_deg + other->sigma_deg))
        return;
    struct constraint *added = add_constraint(fit, TURN, from, to);
    added->heard_deg = angle_turn(one->azimuth_deg, other->azimuth_deg);
    added->variance = pow(one->sigma_deg, 2) + pow(other->sigma_deg, 2) + 2 * pow(LABEL_ERROR_DEG, 2) +
                      pow(DRIFT * added->apart_deg, 2);
}

static void add_span(struct label_problem *fit, const struct chain *chain, size_t from, size_t to)
{
    struct span *span = &fit->result->spans[fit->result->span_count++];
    struct constraint *added = add_constraint(fit, DISTANCE, fit->pivot_of[chain_at(chain, from).cloud],
                                              fit->pivot_of[chain_at(chain, to).cloud]);
    const double arc_deg = pivots_arc_deg(fit);
    if (fit->long_way && arc_deg <= 180 && fabs(added->apart_deg) > arc_deg - 1e-3)
        added->apart_deg = added->from < added->to ? arc_deg - 360 : 360 - arc_deg;
    *span = (struct span){chain, from, to, .turn_deg = added->apart_deg};
    added->span = span;
    added->length_m = chain_at(chain, to).along_m - chain_at(chain, from).along_m;
    double weakest = INFINITY, variance_m2 = 0;
    for (size_t at = from; at < to; at++) {
        const struct link one = chain_at(chain, at), next = chain_at(chain, at + 1);
        const struct separation gap = separation_between(&fit->circle->separations, one.cloud, next.cloud);
        const double length_m = next.along_m - one.along_m;
        variance_m2 += fmin(gap.variance_m2, pow(length_m / 2, 2)) + pow(GAP_ERROR * length_m, 2);
        span->weakest = gap.evidence < weakest ? at : span->weakest;
        weakest = fmin(weakest, gap.evidence);
    }
    added->variance = variance_m2 / pow(added->length_m + 1e-9, 2);
    /* The link that closes a ring may be between the two ends of an arc that mirror each other. */
    added->nearer_nats = joins_neighbours(fit, added) && to < chain->count ? MOST_NATS : stranger_nats(2 * weakest);
}

static void add_chain(struct label_problem *fit, const struct chain *chain)
{
    for (size_t from = 0; from < chain->count; from++) {
        const size_t pivot = fit->pivot_of[chain->links[from].cloud];
        fit->chain_counts[chain->links[from].cloud] = chain->count;
        const size_t end = chain->round_m > 0 ? from + chain->count : chain->count;
        for (size_t to = from + 1, met = 0; pivot != NO_SITE && to < end && met < REACH; to++) {
            const size_t other = fit->pivot_of[chain_at(chain, to).cloud];
            if (other == NO_SITE)
                continue;
            if (!met++ && to > from + 1)
                add_span(fit, chain, from, to);
            else if (places_apart(fit, pivot, other) > REACH)
                add_distance(fit, pivot, other);
        }
    }
}

/* Two pivots alone do not say which way round the clouds between them lie; the length of the arc may. */
static bool choose_way_round(struct label_problem *fit, struct error *err)
{
    const double first_deg = cloud_of(fit, 0)->label_deg, last_deg = cloud_of(fit, fit->pivots.count - 1)->label_deg;
    const double short_deg = fabs(angle_turn(first_deg, last_deg));
    for (const struct span *span = fit->result->spans; span < fit->result->spans + fit->result->span_count; span++) {
        const double length_m = chain_at(span->chain, span->to).along_m - chain_at(span->chain, span->from).along_m;
        const double arm_deg_m = fit->circle->separations.to_scale ? length_m / RAD_PER_DEG : NAN;
        const bool short_fits = within(arm_deg_m / short_deg, SHORTEST_ARM_M, LONGEST_ARM_M);
        const bool long_fits = within(arm_deg_m / (360 - short_deg), SHORTEST_ARM_M, LONGEST_ARM_M);
        if (fabs(span->turn_deg) < short_deg / 2)
            continue;
        if (span->chain->round_m > 0 || (fabs(last_deg - first_deg) > PLAINLY_SHORT_DEG && short_fits == long_fits))
            return error_set(err,
                             "the pivots at %g and %g degrees do not say which way round the other clouds lie; give an "
                             "azimuth to a cloud in a third direction",
                             fmin(first_deg, last_deg), fmax(first_deg, last_deg));
        fit->long_way = long_fits && !short_fits;
    }
    return true;
}

/* The logarithm of a distance that was heard, over one that it should be. */
static double log_excess(const struct label_problem *fit, const struct constraint *constraint, double apart_deg)
{
    const double slack_deg = slack_m(fit) * fit->deg_per_m[constraint->from];
    return log((constraint->heard_deg + slack_deg) / (fabs(apart_deg) + slack_deg));
}

static bool is_rough(const struct label_problem *fit, const struct constraint *constraint)
{
    const size_t gaps = constraint->span ? constraint->span->to - constraint->span->from : 1;
    return constraint->kind != TURN && !fit->circle->separations.to_scale && gaps <= FEWEST_RATES;
}

/* By which an uneven room may part two neighbours, so that they no longer sound alike. */
static double uneven_deg(const struct label_problem *fit, size_t pivot)
{
    const double step_deg = fit->pivots.step_deg * (double)fit->pivots.count / (double)fit->circle->count;
    return fmin(fmax(2 * (step_deg - ALIKE_STEP_M * fit->deg_per_m[pivot]), 0), LEAST_SLIP_STEPS * step_deg);
}

/* In sigmas. Without a measured rate, the arm may be longer or shorter than the usual one. */
static double residual(const struct label_problem *fit, const struct constraint *constraint, double apart_deg)
{
    if (constraint->kind == TURN)
        return angle_turn(apart_deg, constraint->heard_deg) / constraint->sigma;
    if (constraint->kind == LEAST_DISTANCE)
        return fmax(log_excess(fit, constraint, fabs(apart_deg) + uneven_deg(fit, constraint->from)), 0) /
               constraint->sigma;
    const double excess = log_excess(fit, constraint, apart_deg),
                 leeway = fit->rates ? 0 : log(LONGEST_ARM_M / USUAL_ARM_M);
    return copysign(fdim(fabs(excess), leeway), excess) / constraint->sigma;
}

static double cost_nats(const struct label_problem *fit, const struct constraint *constraint, double apart_deg)
{
    const double sigmas = residual(fit, constraint, apart_deg);
    const double most_nats = constraint->kind == DISTANCE && sigmas < 0 ? constraint->nearer_nats
                             : is_rough(fit, constraint)                ? DRY_MOST_NATS
                             : constraint->kind == LEAST_DISTANCE       ? fit->silence_nats
                                                                        : MOST_NATS;
    /* Pivots that are neighbours are also compared past each other, which counts their gap about twice. */
    const double weight = constraint->span ? 2 : 1;
    return constraint->explained ? 0 : fmin(weight * (FREEDOM + 1) / 2. * log1p(sigmas * sigmas / FREEDOM), most_nats);
}

/* Whether a room with this symmetry makes two pivots sound so near. A square one has eight places that sound alike. */
static bool is_mirrored(const struct label_problem *fit, const struct constraint *constraint, double sum_deg)
{
    const double own_sum_deg =
        fit->pivots.sites[constraint->from].azimuth_deg + fit->pivots.sites[constraint->to].azimuth_deg;
    const double image_deg =
        fmin(fabs(remainder(own_sum_deg - sum_deg, 90)), fabs(remainder(constraint->apart_deg, 90)));
    return !isnan(sum_deg) && sounds_nearer(constraint) &&
           image_deg < MIRROR_BLUR * constraint->heard_deg + MIRROR_SLACK_DEG;
}

/* Along a row of measured places a degree is longer at the ends than in the middle, so the rate is a running median.
 * Where under two in five neighbours sound alike, too few to give one, a usual arm serves to tell that two clouds are
 * at one place. */
static void measure_rates(struct label_problem *fit)
{
    const size_t pivots = fit->pivots.count;
    size_t linked = 0;
    double *of_gap = fit->scratch, *known = of_gap + pivots;
    for (size_t i = 0; i < pivots; i++)
        of_gap[i] = NAN;
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++)
        if (one->kind == DISTANCE && joins_neighbours(fit, one)) {
            linked += one->span ? one->span->to - one->span->from : 1;
            if (fabs(one->apart_deg) > fit->pivots.step_deg / 10)
                of_gap[one->apart_deg > 0 ? one->from : one->to] = fabs(one->apart_deg) / (one->length_m + 1e-9);
        }
    fit->rates = 0;
    for (size_t i = 0; i < pivots; i++)
        fit->rates += !isnan(known[fit->rates] = of_gap[i]);
    if (5 * linked < 2 * fit->circle->count)
        fit->rates = 0;
    for (size_t i = 0, passed = 0; i < pivots; passed += !isnan(of_gap[i++])) {
        double window[2 * RATE_REACH + 1];
        const size_t inside = fit->pivots.closed ? RATE_REACH : MIN(passed, fit->rates - MIN(passed + 1, fit->rates));
        const size_t reach = MIN(MAX(inside, END_RATE_REACH), RATE_REACH), count = MIN(fit->rates, 2 * reach + 1);
        memcpy(window, known + MIN(passed - MIN(passed, reach), fit->rates - count), count * sizeof *window);
        fit->deg_per_m[i] = count ? quantile(window, count, 0.5) : 1 / (USUAL_ARM_M * RAD_PER_DEG);
    }
    fit->result->deg_per_m = fit->rates ? quantile(known, fit->rates, 0.5) : NAN;
}

/* Of the residuals between neighbours, of turns or of distances, by their present sigmas. 0 if they are too few. */
static double scatter(const struct label_problem *fit, enum constraint_kind kind)
{
    size_t count = 0;
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++)
        if (one->kind == kind && joins_neighbours(fit, one))
            fit->scratch[count++] = residual(fit, one, one->apart_deg);
    return count > FEWEST_RATES ? quantile_deviation(fit->scratch, count, 0) : 0;
}

static bool is_explained(const struct label_problem *fit, const struct constraint *constraint)
{
    const size_t first = constraint->apart_deg >= 0 ? constraint->from : constraint->to;
    for (size_t pivot = first; pivot < first + WIDEST_SLIP; pivot++)
        if (fit->slipped_after[fit->pivots.sites[pivot % fit->pivots.count].cloud] &&
            crossing(fit, constraint, pivot % fit->pivots.count))
            return true;
    return is_mirrored(fit, constraint, fit->mirror_sum_deg) &&
           !(constraint->span && joins_neighbours(fit, constraint));
}

/* A span that passes over the direction of another pivot has taken a wrong turn, however well its length fits. */
static void judge_span(const struct label_problem *fit, const struct constraint *constraint)
{
    const double excess = fabs(log_excess(fit, constraint, constraint->apart_deg));
    const bool skips = fabs(constraint->apart_deg) > fit->pivots.step_deg * 3 / 2 && !joins_neighbours(fit, constraint);
    constraint->span->heard_deg = constraint->heard_deg;
    constraint->span->error = fmax(fmax(sqrt(constraint->variance), fit->result->rate_error), excess);
    constraint->span->agrees = !skips && excess < AGREEING_SIGMAS * constraint->sigma &&
                               excess < MOST_RATE_ERROR * (fit->circle->separations.to_scale ? 1 : 2);
}

/* No sigma is less than the residuals' own scatter shows. */
static void weigh_constraints(struct label_problem *fit)
{
    struct constraint *const end = fit->constraints + fit->count;
    measure_rates(fit);
    for (struct constraint *one = fit->constraints; one < end; one++) {
        one->sigma = one->kind == TURN ? sqrt(one->variance) : 1;
        if (one->kind != TURN)
            one->heard_deg = one->length_m * (one->kind == DISTANCE || fit->rates ? fit->deg_per_m[one->from]
                                                                                  : 1 / (LONGEST_ARM_M * RAD_PER_DEG));
        if (one->kind == LEAST_DISTANCE)
            one->heard_deg = fmin(one->heard_deg, UNLIKE_ARC_SHARE * pivots_arc_deg(fit));
    }
    const double turn_gain = fmax(scatter(fit, TURN), 1);
    const double rate_error = fit->rates ? fmin(scatter(fit, DISTANCE), MOST_RATE_ERROR) : UNKNOWN_RATE_ERROR;
    fit->result->rate_error = fmax(rate_error, fit->circle->separations.to_scale ? 0 : DRY_RATE_ERROR);
    for (struct constraint *one = fit->constraints; one < end; one++) {
        /* A least distance has allowed for its noise already, which is about half of the scatter's variance. */
        const double least_error = is_rough(fit, one)
                                       ? MOST_RATE_ERROR
                                       : fit->result->rate_error * (one->kind == LEAST_DISTANCE ? M_SQRT1_2 : 1);
        one->sigma =
            one->kind == TURN ? turn_gain * one->sigma : fmax(hypot(sqrt(one->variance), SPAN_ERROR), least_error);
        one->explained = is_explained(fit, one);
        one->nats = cost_nats(fit, one, one->apart_deg);
        if (one->span)
            judge_span(fit, one);
    }
}

/* Returns the number of directions that the believed pivots lie in. */
static size_t constrain(struct label_problem *fit)
{
    const struct circle_of_clouds *circle = fit->circle;
    fit->count = fit->pivots.count = fit->result->span_count = 0;
    for (size_t n = 0; n < circle->count; n++) {
        fit->pivot_of[n] = NO_SITE;
        if (!isnan(circle->label_deg[n]))
            fit->pivots.sites[fit->pivots.count++] = (struct site){n, .azimuth_deg = circle->label_deg[n]};
    }
    const size_t pivots = fit->pivots.count, directions = sites_arrange(&fit->pivots, fit->scratch);
    if (directions < 2)
        return directions;
    fit->long_way |= directions > 2;
    for (size_t from = 0; from < pivots; from++) {
        fit->pivot_of[fit->pivots.sites[from].cloud] = from;
        for (size_t to = from + 1; to <= from + REACH && (to < pivots || pivots > 2 * REACH); to++) {
            if (circle->separations.clouds)
                add_distance(fit, from, to % pivots);
            add_turn(fit, from, to % pivots);
        }
    }
    for (size_t c = 0; c < circle->chains.count; c++)
        add_chain(fit, &circle->chains.chains[c]);
    weigh_constraints(fit);
    return directions;
}

static bool is_outlier(const struct label_problem *fit, const struct constraint *constraint)
{
    return !constraint->explained && fabs(residual(fit, constraint, constraint->apart_deg)) >
                                         (constraint->span ? AGREEING_SIGMAS : OUTLIER_SIGMAS);
}

/* Keeps the hypothesis in best if it explains more. */
static void try_hypothesis(const struct label_problem *fit, struct hypothesis tried, struct hypothesis *best)
{
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++) {
        const int moves = tried.fault == SLIP ? crossing(fit, one, tried.pivot)
                                              : (one->to == tried.pivot) - (one->from == tried.pivot);
        const double moved_deg = one->apart_deg + (isnan(tried.shift_deg) ? 180 : moves * tried.shift_deg);
        if (tried.fault == SYMMETRY)
            tried.nats += is_mirrored(fit, one, tried.shift_deg) && is_outlier(fit, one) ? one->nats : 0;
        else if (moves)
            tried.nats += one->nats - cost_nats(fit, one, angle_turn(0, moved_deg));
    }
    if (tried.nats > best->nats)
        *best = tried;
}

/* Tries each hypothesis of a fault that would put an outlier's second pivot apart_deg from its first. */
static void explain(const struct label_problem *fit, const struct constraint *outlier, double apart_deg,
                    enum fault fault, struct hypothesis *best)
{
    const struct site *pivots = fit->pivots.sites;
    const double shift_deg = outlier->kind == LEAST_DISTANCE ? NAN : apart_deg - outlier->apart_deg;
    if (fault == SYMMETRY) {
        const double sum_deg = pivots[outlier->from].azimuth_deg + pivots[outlier->to].azimuth_deg + apart_deg;
        try_hypothesis(fit, (struct hypothesis){fault, .shift_deg = sum_deg}, best);
    } else if (fabs(shift_deg) <
               fmax(LEAST_SLIP_DEG, LEAST_SLIP_STEPS * fmin(fit->pivots.step_deg, MOST_SLIP_SIGMA_DEG / SLIP_SIGMAS))) {
        return;
    } else if (fault == WRONG_LABEL) {
        try_hypothesis(fit, (struct hypothesis){fault, outlier->to, .shift_deg = shift_deg}, best);
        try_hypothesis(fit, (struct hypothesis){fault, outlier->from, .shift_deg = -shift_deg}, best);
    } else { /* a slip beside the end of an arc is one wrong label */
        const size_t first = !fit->pivots.closed, end = fit->pivots.count - 2 * first;
        for (size_t pivot = first; pivot < end; pivot++)
            if (crossing(fit, outlier, pivot))
                try_hypothesis(
                    fit, (struct hypothesis){fault, pivot, .shift_deg = crossing(fit, outlier, pivot) * shift_deg},
                    best);
    }
}

static struct hypothesis best_hypothesis(const struct label_problem *fit, enum fault fault)
{
    size_t outliers = 0, passed = 0;
    for (size_t i = 0; i < fit->count; i++)
        outliers += is_outlier(fit, &fit->constraints[i]);
    struct hypothesis best = {fault, .shift_deg = NAN};
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++)
        if (is_outlier(fit, one) && (one->kind != LEAST_DISTANCE || joins_neighbours(fit, one)) &&
            passed++ % (outliers / MOST_SEEDS + 1) == 0) {
            explain(fit, one, one->heard_deg, fault, &best);
            if (one->kind == DISTANCE)
                explain(fit, one, -one->heard_deg, fault, &best);
        }
    return best;
}

static bool is_likely(const struct label_problem *fit, struct hypothesis hypothesis)
{
    /* Measured rooms are uneven enough to move a cloud by a step or so, which a slip of the pen seldom does. */
    const bool slight = fabs(hypothesis.shift_deg) < 2 * fmin(fit->pivots.step_deg, 5);
    const double label_nats = slight ? MOST_NATS : LABEL_NATS, slip_nats = SLIP_NATS + log((double)fit->pivots.count);
    return hypothesis.nats > (hypothesis.fault == WRONG_LABEL ? label_nats
                              : hypothesis.fault == SLIP      ? slip_nats
                                                              : SYMMETRY_NATS);
}

/* Whether two pivots are in a row of clouds, and far nearer there than by their labels, or so near at all where no
 * neighbours are. Mirror images come in twos, but those of a head's front and back in longer rows, whose lengths say
 * little. */
static bool is_displaced(const struct label_problem *fit, const struct constraint *constraint)
{
    const size_t row = fit->chain_counts[fit->pivots.sites[constraint->from].cloud];
    const bool sure = fit->circle->separations.to_scale
                          ? row >= SHORTEST_ROW
                          : row >= SHORTEST_DRY_ROW && places_apart(fit, constraint->from, constraint->to) > REACH;
    const bool nearer = (fit->circle->separations.to_scale && !fit->rates) ||
                        log_excess(fit, constraint, constraint->apart_deg) < -MOST_RATE_ERROR;
    return sure && nearer && constraint->kind == DISTANCE && !constraint->explained;
}

/* Whether two in five pivots, and more than are confirmed, are not next to the one that their label says, or are surely
 * next to another. */
static bool is_disordered(const struct label_problem *fit)
{
    double *for_next = fit->scratch, *for_others = for_next + fit->pivots.count;
    memset(fit->scratch, 0, 2 * fit->pivots.count * sizeof *fit->scratch);
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++) {
        if (joins_neighbours(fit, one))
            for_next[one->apart_deg >= 0 ? one->from : one->to] +=
                is_outlier(fit, one) ? -1 : one->kind != LEAST_DISTANCE;
        else if (is_displaced(fit, one))
            for_others[one->from] = for_others[one->to] = 1;
    }
    size_t contradicted = 0, confirmed = 0;
    for (size_t i = 0; i < fit->pivots.count; i++) {
        contradicted += for_next[i] < for_others[i];
        confirmed += for_next[i] > 0;
    }
    return contradicted > MAX(confirmed, FEWEST_RATES) && 5 * contradicted > 2 * fit->pivots.count;
}

static bool refuse_disorder(const char *finding, struct error *err)
{
    return error_set(err,
                     "%s. Check that the azimuth column was not sorted on its own, and that the files are not in text "
                     "order (1, 10, 100, 2) against labels in number order. If the labels are right, move the "
                     "microphone off the room's middle, where mirror images sound alike",
                     finding);
}

/* One of about a step is named, and widens every sigma, since either side of it may be the wrong one. */
static bool accept_slip(struct label_problem *fit, struct hypothesis slip, struct suspects *suspects, struct error *err)
{
    const struct corpus_cloud *from = cloud_of(fit, slip.pivot), *to = cloud_of(fit, slip.pivot + 1);
    const double heard_deg = fabs(sites_gap_deg(&fit->pivots, (long)slip.pivot) + slip.shift_deg);
    const double sigma_deg = SLIP_SIGMAS * fabs(slip.shift_deg);
    if (fabs(slip.shift_deg) <= fmax(MOST_SLIP_SIGMA_DEG, fit->pivots.step_deg * 4 / 3)) {
        suspects_add(suspects, SUSPECT_PIVOT, to->id,
                     "Pivots %s and %s, labelled %g and %g degrees, sound %.1f degrees apart. If the turntable slipped "
                     "there, the clouds on one side are wrong by the difference: record the sweep again.",
                     from->name, to->name, from->label_deg, to->label_deg, heard_deg);
        fit->result->slip_sigma_deg = hypot(fit->result->slip_sigma_deg, sigma_deg);
        fit->slipped_after[fit->pivots.sites[slip.pivot].cloud] = true;
        if (fit->result->slip_sigma_deg <= MOST_SLIP_SIGMA_DEG)
            return true;
    }
    struct error sound = {"do not sound like neighbours"};
    if (!isnan(heard_deg))
        (void)error_set(&sound, "by the sound about them, those on one side are %.0f degrees out",
                        fabs(slip.shift_deg));
    return error_set(
        err,
        "clouds %s and %s are labelled %g and %g degrees, but %s. Either the turntable slipped or the "
        "microphone moved there, or the labels are wrong, as when files are in text order (10 comes before "
        "2). Record the sweep again, or mend the labels; if you know which side is right, remove the other "
        "with 'pinna drop'",
        from->name, to->name, from->label_deg, to->label_deg, sound.message);
}

/* A symmetry must explain most of the likenesses that the labels do not, and more than one fault does. Those of a wrong
 * label all share its pivot. Returns the symmetry's shift, or NaN. */
static double find_symmetry(const struct label_problem *fit)
{
    const struct hypothesis symmetry = best_hypothesis(fit, SYMMETRY), label = best_hypothesis(fit, WRONG_LABEL);
    double nearer_nats = 0, elsewhere_nats = 0;
    for (const struct constraint *one = fit->constraints; one < fit->constraints + fit->count; one++)
        if (is_outlier(fit, one) && sounds_nearer(one)) {
            nearer_nats += one->nats;
            elsewhere_nats += one->from != label.pivot && one->to != label.pivot ? one->nats : 0;
        }
    const bool found = is_likely(fit, symmetry) && 3 * symmetry.nats > 2 * nearer_nats && elsewhere_nats >= 1 &&
                       symmetry.nats > fmax(best_hypothesis(fit, SLIP).nats, 1.25 * label.nats) + 1;
    return found ? symmetry.shift_deg : NAN;
}

/* A wrong label is mended, so it must explain a third more than a slip of a few steps does. A few of them are slips of
 * the pen. More have a common cause, which may have shifted the others too. */
static bool descend(struct label_problem *fit, struct suspects *suspects, struct error *err)
{
    const size_t most_misplaced = MAX(fit->pivots.count / 20, FEWEST_RATES);
    fit->mirror_sum_deg = find_symmetry(fit);
    weigh_constraints(fit);
    if (is_disordered(fit))
        return refuse_disorder("by their sound the clouds lie in a row, but not in the order of their azimuths", err);
    for (size_t misplaced = 0; fit->pivots.count > FEWEST_RATES; constrain(fit)) {
        const struct hypothesis slip = best_hypothesis(fit, SLIP), label = best_hypothesis(fit, WRONG_LABEL);
        const double margin = fabs(slip.shift_deg) > PLAIN_SLIP_STEPS * fit->pivots.step_deg ? 1 : 4. / 3;
        if (is_likely(fit, slip) && label.nats < margin * slip.nats) {
            if (!accept_slip(fit, slip, suspects, err))
                return false;
            continue;
        }
        if (!is_likely(fit, label))
            break;
        const struct corpus_cloud *cloud = cloud_of(fit, label.pivot);
        fit->circle->label_deg[fit->pivots.sites[label.pivot].cloud] = NAN;
        if (!isnan(label.shift_deg) && ++misplaced > most_misplaced) {
            struct error finding;
            (void)error_set(&finding,
                            "%zu or more clouds sound like other directions than their own, such as %s at %g degrees",
                            misplaced, cloud->name, cloud->label_deg);
            return refuse_disorder(finding.message, err);
        }
    }
    return true;
}

static size_t count_agreeing(const struct label_fit *result)
{
    size_t agreeing = 0;
    for (size_t s = 0; s < result->span_count; s++)
        agreeing += result->spans[s].agrees;
    return agreeing;
}

/* In a room that is nearly symmetric, the clouds at two wide steps can sound more like each other's mirror images than
 * like their neighbours. That folds the chain, and only the pivots show it. So the weakest link of each span that they
 * contradict is forbidden, and the new chains are kept if all their spans agree and are no fewer. */
static bool unfold(struct pool *pool, struct label_problem *fit, struct error *err)
{
    struct circle_of_clouds *circle = fit->circle;
    const struct label_fit *result = fit->result;
    const struct chains first = circle->chains;
    const size_t spans = result->span_count;
    if (count_agreeing(result) == spans)
        return true;
    bool *forbidden = POOL_NEW(pool, bool, circle->count * circle->count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t round = 0; round < MOST_UNFOLDINGS && count_agreeing(result) < result->span_count; round++) {
        for (const struct span *span = result->spans; span < result->spans + result->span_count; span++) {
            const size_t one = chain_at(span->chain, span->weakest).cloud;
            const size_t other = chain_at(span->chain, span->weakest + 1).cloud;
            forbidden[one * circle->count + other] = forbidden[other * circle->count + one] |= !span->agrees;
        }
        if (!chains_find(pool, &circle->separations, forbidden, &circle->chains, err))
            return false;
        constrain(fit);
    }
    if (count_agreeing(result) < MAX(spans, result->span_count)) {
        circle->chains = first;
        constrain(fit);
    }
    return true;
}

static bool check_arm(const struct label_problem *fit, struct error *err)
{
    const double arm_m = 1 / (fit->result->deg_per_m * RAD_PER_DEG);
    return !fit->circle->separations.to_scale || !(arm_m > IMPOSSIBLE_ARM_M) ||
           error_set(err,
                     "the clouds sound so far apart for their labels that the loudspeaker would be %.0f m away; check "
                     "that the labels are right, and in degrees",
                     arm_m);
}

static bool labels_repeat(const struct sites *pivots)
{
    size_t repeats = 0;
    for (long i = 0; i < (long)pivots->count; i++)
        repeats += sites_gap_deg(pivots, i) < pivots->step_deg / 10;
    return 3 * repeats > pivots->count;
}

/* Little, if even the nearest clouds are barely alike. */
static double silence_nats(const struct separations *separations, double *scratch)
{
    for (size_t one = 0; one < separations->clouds; one++) {
        scratch[one] = 0;
        for (size_t other = 0; other < separations->clouds; other++)
            scratch[one] = fmax(scratch[one], separation_between(separations, one, other).evidence);
    }
    return fmin(quantile(scratch, separations->clouds, 0.5) / 3, MOST_NATS);
}

bool labels_fit(struct pool *pool, struct circle_of_clouds *circle, struct suspects *suspects, struct label_fit *result,
                struct error *err)
{
    const size_t count = circle->count;
    *result = (struct label_fit){POOL_NEW(pool, struct span, count), .deg_per_m = NAN};
    struct label_problem fit = {circle,
                                result,
                                {.sites = POOL_NEW(pool, struct site, count)},
                                POOL_NEW(pool, size_t, count),
                                POOL_NEW(pool, size_t, count),
                                .constraints = POOL_NEW(pool, struct constraint, count * 3 * REACH),
                                .deg_per_m = POOL_NEW(pool, double, count),
                                .mirror_sum_deg = NAN,
                                .slipped_after = POOL_NEW(pool, bool, count),
                                .scratch = POOL_NEW(pool, double, 2 * count + 1)};
    if (!pool_ok(pool, err))
        return false;
    fit.silence_nats = silence_nats(&circle->separations, fit.scratch);
    const size_t directions = constrain(&fit);
    if (directions < 2)
        return true;
    if (directions == 2 && !choose_way_round(&fit, err))
        return false;
    constrain(&fit);
    if (!unfold(pool, &fit, err))
        return false;
    const bool repeats = labels_repeat(&fit.pivots);
    if (descend(&fit, suspects, err))
        return check_arm(&fit, err);
    return repeats && error_prefix(err, "many clouds share an azimuth. If they are from several heights or distances, "
                                        "give elevation_deg or distance_m in the manifest. If not");
}

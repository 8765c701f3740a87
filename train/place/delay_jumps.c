#include "train/place/delay_jumps.h"

#include "core/quantile.h"
#include "train/place/slips.h"

#include <math.h>

enum { REACH = 2, FEWEST_GAPS = 6 }; /* REACH is in pivots, on either side of a gap */

static const double WIDEST_GAP_DEG = 45;
static const double LEAST_JUMP_DEG = 8, LEAST_JUMP_S = 15e-6;
static const double JUMP_DEVIATIONS = 7; /* of the bends at all the gaps, which rooms and bodies cause */

/* Of half a pair's range of delays. Beyond it one capsule is in the body's shadow, where sound comes round both sides
 * and the delay jumps by itself, as at 110 degrees on a KEMAR head. */
static const double UNSHADOWED_SHARE = 0.85;

struct capsule_pair {
    const struct pivot_row *row;
    struct matrix delays_s;
    size_t one, other;
};

static double delay_s(const struct capsule_pair *pair, long pivot)
{
    const float *delays_s = matrix_row(pair->delays_s, sites_at(&pair->row->pivots, pivot).cloud);
    return delays_s[pair->one] - delays_s[pair->other];
}

/* How fast the delay changes beside a gap; NaN if the sweep ends there, or repeats its angles. */
static double slope_s_per_deg(const struct capsule_pair *pair, long gap)
{
    double slopes[2 * REACH];
    size_t count = 0;
    for (long from = gap - REACH; from <= gap + REACH; from++) {
        const double width_deg = row_apart_deg(pair->row, from, from + 1), step_deg = pair->row->pivots.step_deg;
        if (width_deg > fmin(WIDEST_GAP_DEG, 3 * step_deg) || (from != gap && width_deg < step_deg / 2))
            return NAN;
        if (from != gap)
            slopes[count++] = (delay_s(pair, from + 1) - delay_s(pair, from)) / width_deg;
    }
    return (quantile(slopes, count, 0.4) + quantile(slopes, count, 0.6)) / 2; /* the middle two */
}

/* What the delay changes by between two pivots, beyond what that slope explains. */
static double bend_s(const struct capsule_pair *pair, long from, long to, double s_per_deg)
{
    return delay_s(pair, to) - delay_s(pair, from) - s_per_deg * row_apart_deg(pair->row, from, to);
}

/* The least bend of the spans across a gap, if they agree on it within a factor of 2; otherwise 0. */
static double jump_s(const struct capsule_pair *pair, long gap)
{
    const double s_per_deg = slope_s_per_deg(pair, gap);
    if (isnan(s_per_deg))
        return 0;
    double least_s = INFINITY, most_s = -INFINITY;
    for (long from = gap + 1 - REACH; from <= gap; from++)
        for (long to = gap + 1; to <= gap + REACH; to++) {
            least_s = fmin(least_s, bend_s(pair, from, to, s_per_deg));
            most_s = fmax(most_s, bend_s(pair, from, to, s_per_deg));
        }
    const double smallest_s = fmax(least_s, -most_s), largest_s = fmax(most_s, -least_s);
    return 2 * smallest_s > largest_s ? smallest_s : 0;
}

/* The least jump that only a wrong label explains. */
static double jump_limit_s(const struct capsule_pair *pair)
{
    double *values = pair->row->scratch;
    size_t count = 0;
    for (long gap = 0; gap < (long)pair->row->pivots.count; gap++)
        count += !isnan(values[count] = fabs(slope_s_per_deg(pair, gap)));
    if (count < FEWEST_GAPS)
        return INFINITY;
    const double steep_s_per_deg = quantile(values, count, 0.75);
    count = 0;
    for (long gap = 0; gap < (long)pair->row->pivots.count; gap++)
        count += !isnan(values[count] = bend_s(pair, gap, gap + 1, slope_s_per_deg(pair, gap)));
    return fmax(fmax(LEAST_JUMP_DEG * steep_s_per_deg, LEAST_JUMP_S),
                JUMP_DEVIATIONS * quantile_deviation(values, count, 0));
}

static bool check_pair(const struct capsule_pair *pair, struct error *err)
{
    const long count = (long)pair->row->pivots.count;
    double earliest_s = INFINITY, latest_s = -INFINITY;
    for (long i = 0; i < count; i++) {
        earliest_s = fmin(earliest_s, delay_s(pair, i));
        latest_s = fmax(latest_s, delay_s(pair, i));
    }
    const double middle_s = (earliest_s + latest_s) / 2, unshadowed_s = UNSHADOWED_SHARE * (latest_s - middle_s);
    const double limit_s = jump_limit_s(pair);
    for (long gap = 0; gap < count; gap++)
        if (fmax(fabs(delay_s(pair, gap) - middle_s), fabs(delay_s(pair, gap + 1) - middle_s)) < unshadowed_s &&
            jump_s(pair, gap) > limit_s)
            return slips_refuse(pair->row, gap, gap + 1, "the delays between the channels jump there", err);
    return true;
}

bool delay_jumps_check(const struct pivot_row *row, struct matrix delays_s, struct error *err)
{
    for (size_t one = 0; one < delays_s.cols; one++)
        for (size_t other = 0; other < one; other++)
            if (!check_pair(&(struct capsule_pair){row, delays_s, one, other}, err))
                return false;
    return true;
}
